"""The app opens the workspace, and provides the themes, the palette and the help.

Its first frame needs nothing of the core. The workspace, the screens and the dialogs are slow to
import, so this module imports them only where it uses them.
"""

import asyncio
import codecs
import functools
import sys
import traceback
from collections.abc import Callable, Mapping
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
from ..themes import DEFAULT_THEME, STYLESHEET, load_themes
from .background import call_in_thread
from .typeahead import Typeahead
from .view import View, key
from .widgets.bars import TopBar

if TYPE_CHECKING:  # The first frame must not wait for these to load.
    from ..core.workspace import Workspace
    from .dialogs.log import LogDialog
    from .dialogs.run import RunDialog

_EXIT_CRASHED = 1
_EXIT_REFUSED = 2
_PERMISSION_POLL_SECONDS = 1


class BesomApp(App[str]):
    """This is the Textual app. If it cannot go on, its result is a message for the terminal."""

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
        """Prepare to open the workspace at `path`, as its owner unless `guest` names a person."""
        super().__init__()
        self._workspace_path = path
        self._guest = guest
        self.permissions: frozenset[str] | None = None
        """The workspace's owner has None here, and may do everything."""
        self.typeahead = Typeahead(self)
        self._typeahead_task: asyncio.Task[None] | None = None
        self.animation_level = "none"
        self._besom_themes = load_themes()
        for theme in self._besom_themes:
            self.register_theme(theme)
        self.theme = DEFAULT_THEME

    def compose(self) -> ComposeResult:
        yield TopBar("Home")
        yield Static("Opening the workspace…", classes="hint")

    def on_mount(self) -> None:
        self.call_after_refresh(self._show_home)

    def on_unmount(self) -> None:
        if self._typeahead_task:
            self._typeahead_task.cancel()

    @work
    async def _show_home(self) -> None:
        """Open the workspace and show Home. Keys that were typed meanwhile then act on Home."""
        try:
            make_home, theme = await call_in_thread(self._open_workspace)
        except BesomError as error:
            self.exit(str(error), return_code=_EXIT_REFUSED)
            return
        self.theme = theme if theme in self.available_themes else DEFAULT_THEME
        await self.push_screen(make_home())
        self._typeahead_task = asyncio.create_task(self.typeahead.feed())
        if self._guest:
            self.set_interval(_PERMISSION_POLL_SECONDS, self._follow_permissions)

    def _open_workspace(self) -> tuple[Callable[[], View[Any]], str | None]:
        """Open the workspace. Return a function that builds Home, and the preferred theme.

        This runs in a thread, and leaves it to the event loop to build the widgets.
        """
        # These imports are slow, so they wait until the first frame is on show.
        from ..core.workspace import Workspace
        from .screens.home import HomeScreen

        self.workspace = Workspace(self._workspace_path, self._guest)
        self.permissions = self.workspace.people.my_permissions() if self._guest else None
        make_home = functools.partial(HomeScreen, self.workspace.processes.overview())
        return make_home, self.workspace.preferences.get("theme")

    @work(exclusive=True, group="permissions")
    async def _follow_permissions(self) -> None:
        """Tell the open views if the guest's permissions have changed, and exit if all are gone."""
        try:
            permissions = await call_in_thread(self.workspace.people.my_permissions)
        except Forbidden as error:
            self.exit(str(error), return_code=_EXIT_REFUSED)
            return
        except BesomError:
            return  # Whatever is on the screen says that the store is out of reach.
        if permissions == self.permissions:
            return
        self.permissions = permissions
        for screen in reversed(self.screen_stack):
            if isinstance(screen, View):
                screen.permissions_changed()
        self.notify("Your permissions have changed.")

    async def on_event(self, event: events.Event) -> None:
        if not self.typeahead.hold_back(event):
            await super().on_event(event)

    async def run_action(
        self,
        action: "str | ActionParseResult",
        default_namespace: DOMNode | None = None,
        namespaces: Mapping[str, DOMNode] | None = None,
    ) -> bool:
        """Run the action, or say why it cannot be used just now."""
        reason = None
        if isinstance(self.screen, View):
            reason = self.screen.permission_refusal(str(action))
        if not reason and isinstance(default_namespace, View):
            reason = default_namespace.why_not(str(action))
        if reason:
            self.notify(reason, severity="warning")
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
        """Show the message in place of any earlier one, and never read it as markup."""
        self.clear_notifications()
        super().notify(
            visible(message, lines=True), severity=severity, timeout=timeout, markup=False
        )

    def on_log_dialog_undo_requested(self, message: "LogDialog.UndoRequested") -> None:
        from .dialogs.undo import UndoDialog  # This is lazy to keep the first frame quick.

        self.push_screen(UndoDialog(message.run))

    def on_run_dialog_undo_requested(self, message: "RunDialog.UndoRequested") -> None:
        from .dialogs.undo import UndoDialog  # This is lazy to keep the first frame quick.

        self.push_screen(UndoDialog(message.run, whole_process=message.whole_process))

    def on_log_dialog_history_requested(self, message: "LogDialog.HistoryRequested") -> None:
        """Show the task's history, unless closing the log has just led back to a history."""
        from .screens.history import HistoryScreen  # This is lazy to keep the first frame quick.

        if not isinstance(self.screen, HistoryScreen):
            run = message.run
            self.push_screen(HistoryScreen(run.task, run.step, run.kind))

    def action_help(self) -> None:
        from .dialogs.help import HelpDialog  # This is lazy to keep the first frame quick.

        view = self.screen
        if isinstance(view, View) and not isinstance(view, HelpDialog):
            self.push_screen(HelpDialog(view))

    def action_help_quit(self) -> None:
        self.notify("To quit, press q on Home, or ctrl+q anywhere. Runs go on.")

    @work
    async def action_palette(self) -> None:
        """Let the user pick any command. Usable ones come first, the view's own before others."""
        from .dialogs.picker import Option, Picker  # This is lazy to keep the first frame quick.

        view = self.screen
        if not isinstance(view, View) or isinstance(view, Picker):
            return
        commands = [command for command in view.commands() if command.binding.action != "palette"]
        commands.sort(key=lambda command: (bool(command.why_not), command.node is not view))
        choices = [
            Option(command, command.title, f"{command.keys[0]}  {command.why_not or ''}")
            for command in commands
        ]
        picked = await view.dialog(Picker("Commands", choices))
        if picked:
            await self.run_action(picked.binding.action, picked.node)

    @work
    async def action_themes(self) -> None:
        """Let the user pick a theme, and remember it in the workspace."""
        from .dialogs.picker import Picker, options  # This is lazy to keep the first frame quick.

        view = self.screen
        if not isinstance(view, View):
            return
        choices = options(theme.name for theme in self._besom_themes)
        name = await view.dialog(Picker("Theme", choices, self.theme))
        if name:
            self.theme = name
            await call_in_thread(self.workspace.preferences.put, "theme", name)

    def _handle_exception(self, error: Exception) -> None:
        """End the app with a plain traceback.

        Textual's own report prints local variables, and those of a form hold passwords.
        """
        self._return_code = _EXIT_CRASHED
        self._exception = self._exception or error
        self._exception_event.set()
        cause = getattr(self._exception, "error", self._exception)  # A worker wraps its error.
        trace = "".join(traceback.format_exception(cause))
        self._return_value = f"{trace}\nBesom's app crashed. Runs go on, and drafts are kept."
        self._close_messages_no_wait()


def run_app(path: Path | None, guest: str | None = None) -> int:
    """Run the app in the terminal until it ends, and return the exit code."""
    _tolerate_undecodable_input()
    app = BesomApp(path, guest)
    message = app.run()
    if message:
        print(visible(message, lines=True), file=sys.stderr)
    return app.return_code or 0


def _tolerate_undecodable_input() -> None:
    """Make Textual replace bytes that are not UTF-8.

    One such byte, as from a terminal that is set to Latin-1, would otherwise end the app.
    """
    from textual.drivers import linux_driver  # Only a run in a real terminal needs the driver.

    def lenient_decoder(encoding: str) -> Callable[[], codecs.IncrementalDecoder]:
        return functools.partial(codecs.getincrementaldecoder(encoding), "replace")

    linux_driver.getincrementaldecoder = lenient_decoder  # pyright: ignore
