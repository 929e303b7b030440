"""The app: themes, the palette, help, and safety around Textual. Its first frame needs nothing of the core."""

import asyncio
import codecs
import functools
import sys
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textual import events, work
from textual.actions import ActionParseResult
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.dom import DOMNode
from textual.notifications import SeverityLevel
from textual.widgets import Static

from ..core.model.errors import BesomError, Forbidden
from ..core.model.wording import visible
from ..themes import DEFAULT, STYLESHEET, load_themes
from .background import ask
from .typeahead import Typeahead
from .view import View, key
from .widgets.bars import TopBar

if TYPE_CHECKING:  # The first frame must not wait for these to load.
    from ..core.workspace import Workspace
    from .dialogs.log import LogDialog


class BesomApp(App[str]):
    """Its result is a message for the terminal, if it could not go on."""

    TITLE = "Besom"
    CSS_PATH = STYLESHEET
    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]
    NOTIFICATION_TIMEOUT = 3
    BINDINGS = [
        key("question_mark,f1", "help", "help", "Help for what has the focus"),
        key("ctrl+p", "palette", "commands", "Find any command", bar=False, priority=True),
        key("f2", "themes", "theme", "Change the theme", bar=False),
        key(
            "ctrl+q",
            "quit",
            "quit",
            "Quit from anywhere. Unsaved edits of a task are kept",
            bar=False,
        ),
        Binding("ctrl+c", "help_quit", show=False),
    ]

    workspace: "Workspace"

    def __init__(self, path: Path | None = None, guest: str | None = None) -> None:
        super().__init__()
        self._path, self._guest = path, guest
        self.permissions: frozenset[str] | None = None
        """None for the workspace's owner, who has all."""
        self.typeahead = Typeahead(self)
        self._feeding: asyncio.Task[None] | None = None
        self.animation_level = "none"
        self._themes = load_themes()
        for theme in self._themes:
            self.register_theme(theme)
        self.theme = DEFAULT

    def compose(self) -> ComposeResult:
        yield TopBar("Home")
        yield Static("Opening the workspace…", classes="hint")

    def on_mount(self) -> None:
        self.call_after_refresh(self._open)

    @work
    async def _open(self) -> None:
        def load() -> tuple[Any, str | None]:
            # These imports are slow, so they wait until the first frame is on show.
            from ..core.workspace import Workspace
            from .screens.home import HomeScreen

            self.workspace = Workspace(self._path, self._guest)
            self.permissions = self.workspace.people.own() if self._guest else None
            return functools.partial(
                HomeScreen, self.workspace.processes.overview()
            ), self.workspace.preferences.get("theme")

        try:
            home, theme = await ask(load)
        except BesomError as error:
            self.exit(str(error), return_code=2)
            return
        self.theme = theme if theme in self.available_themes else DEFAULT
        await self.push_screen(home())
        self._feeding = asyncio.create_task(self.typeahead.feed())
        if self._guest:
            self.set_interval(1, self._follow_permissions)

    @work(exclusive=True, group="permissions")
    async def _follow_permissions(self) -> None:
        try:
            held = await ask(self.workspace.people.own)
        except Forbidden as error:
            self.exit(str(error), return_code=2)
            return
        except BesomError:
            return  # Whatever is on the screen says that the store is out of reach.
        if held != self.permissions:
            self.permissions = held
            for view in (screen for screen in self.screen_stack[::-1] if isinstance(screen, View)):
                view.permissions_changed()
            self.notify("Your permissions have changed.")

    async def on_event(self, event: events.Event) -> None:
        if not self.typeahead.holds(event):
            await super().on_event(event)

    def on_unmount(self) -> None:
        if self._feeding:
            self._feeding.cancel()

    async def run_action(
        self,
        action: "str | ActionParseResult",
        default_namespace: DOMNode | None = None,
        namespaces: Mapping[str, DOMNode] | None = None,
    ) -> bool:
        """An action that cannot be used says why."""
        view = self.screen if isinstance(self.screen, View) else None
        own = (
            default_namespace.why_not(str(action)) if isinstance(default_namespace, View) else None
        )
        if why := (view and view.refusal(str(action))) or own:
            self.notify(why, severity="warning")
            return True
        return await super().run_action(action, default_namespace, namespaces)

    def notify(
        self,
        message: str,
        *,
        title: str = "",
        severity: SeverityLevel = "information",
        timeout: float | None = None,
        markup: bool = False,
    ) -> None:
        """One at a time, and always as text."""
        self.clear_notifications()
        super().notify(
            visible(message, lines=True), severity=severity, timeout=timeout, markup=False
        )

    def on_log_dialog_undo_requested(self, message: "LogDialog.UndoRequested") -> None:
        from .dialogs.run import undo_dialog  # Lazy, for a quick first frame.

        self.push_screen(undo_dialog(self.workspace, message.run))

    def on_log_dialog_history_requested(self, message: "LogDialog.HistoryRequested") -> None:
        """Show the task's history, unless closing the log has just led back to a history."""
        from .screens.history import HistoryScreen  # Lazy, for a quick first frame.

        if not isinstance(self.screen, HistoryScreen):
            run = message.run
            self.push_screen(HistoryScreen(run.task, run.step, run.kind))

    def action_help(self) -> None:
        from .dialogs.help import HelpDialog  # Lazy, for a quick first frame.

        if isinstance(view := self.screen, View) and not isinstance(view, HelpDialog):
            self.push_screen(HelpDialog(view))

    def action_help_quit(self) -> None:
        self.notify("To quit, press q on Home, or ctrl+q anywhere. Runs go on.")

    @work
    async def action_palette(self) -> None:
        from .dialogs.picker import Option, Picker  # Lazy, for a quick first frame.

        if isinstance(view := self.screen, View) and not isinstance(view, Picker):
            commands = [
                command for command in view.commands() if command.binding.action != "palette"
            ]
            commands.sort(key=lambda command: (bool(command.why_not), command.node is not view))
            choices = [Option(c, c.title, f"{c.keys[0]}  {c.why_not or ''}") for c in commands]
            if command := await view.dialog(Picker("Commands", choices)):
                await self.run_action(command.binding.action, command.node)

    @work
    async def action_themes(self) -> None:
        from .dialogs.picker import Picker, options  # Lazy, for a quick first frame.

        if isinstance(view := self.screen, View) and (
            name := await view.dialog(
                Picker("Theme", options(theme.name for theme in self._themes), self.theme)
            )
        ):
            self.theme = name
            await ask(self.workspace.preferences.put, "theme", name)

    def _handle_exception(self, error: Exception) -> None:
        """Textual's own report prints local variables, and a form's hold passwords."""
        self._return_code, self._exception = 1, self._exception or error
        self._exception_event.set()
        trace = "".join(
            traceback.format_exception(getattr(self._exception, "error", self._exception))
        )
        self._return_value = f"{trace}\nBesom's app crashed. Runs go on, and drafts are kept."
        self._close_messages_no_wait()


def run_app(path: Path | None, guest: str | None = None) -> int:
    from textual.drivers import linux_driver

    # One byte that is not UTF-8, as from a terminal set to Latin-1, would end the app.
    linux_driver.getincrementaldecoder = lambda name: functools.partial(
        codecs.getincrementaldecoder(name), "replace"
    )  # pyright: ignore
    app = BesomApp(path, guest)
    if message := app.run():
        print(visible(message, lines=True), file=sys.stderr)
    return app.return_code or 0
