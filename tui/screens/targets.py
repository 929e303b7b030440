"""The list of targets."""

from collections.abc import Iterable

from textual.containers import Container
from textual.content import Content
from textual.widget import Widget

from ...core.model.errors import BesomError
from ...core.model.names import unused
from ...core.model.people import Permission
from ...core.model.results.overview import TargetState
from ...core.model.wording import counted, listed
from ..background import ask, flow
from ..dialogs.dialog import Question
from ..dialogs.target_form import TargetForm, add_target
from ..text import Cell, pairs, text
from ..view import key
from ..widgets.document import Document
from ..widgets.table import Column, Row, Table
from .entities import EntitiesScreen
from .page import BACK, Page, panel


class TargetsScreen(Page[None]):
    HELP = "A target is a named connection that tasks use. Changes to a target take effect at once."
    AUTO_FOCUS = "Table"
    NEEDS = {Permission.TARGETS: ("new", "edit", "test", "duplicate", "remove")}
    BINDINGS = [
        key("enter", "browse", "browse", "Browse its entities"),
        key("n", "new", "new", "New target"),
        key("e", "edit", "edit", "Edit this target"),
        key("t", "test", "test", "Test the connection"),
        key("c", "duplicate", "duplicate", "Duplicate this target"),
        key("d,delete", "remove", "remove", "Remove this target"),
        BACK,
    ]

    def __init__(self) -> None:
        super().__init__("Targets")
        columns = [
            Column("Name", flexible=True),
            Column("Driver"),
            Column("Connection"),
            Column("Rules", spare=1),
            Column("URL", flexible=True),
        ]
        self._table = Table(columns, "No targets yet. Press n to add one.")
        self._detail = Document()
        self._states: list[TargetState] = []
        self._tests: dict[str, tuple[Content, str]] = {}

    def body(self) -> Iterable[Widget]:
        yield Container(
            panel(self._table, "Targets", "list"),
            panel(self._detail, "Details", "detail"),
            classes="split",
        )

    def why_not(self, action: str) -> str | None:
        state: TargetState | None = self._table.current
        if state is None:
            return (
                None if action in ("new", "back") else "There is no target yet. Press n to add one."
            )
        return (
            f"It is used by {listed(state.used_by)}."
            if action == "remove" and state.used_by
            else None
        )

    def on_mount(self) -> None:
        self._reload()

    @flow
    async def _reload(self, cursor: str | None = None) -> None:
        self._states = await ask(self.workspace.targets.all)
        self._show(cursor)

    def _show(self, cursor: str | None = None) -> None:
        def row(state: TargetState) -> Row:
            target = state.definition
            rules = ["read-only"] * target.read_only + [
                f"{len(target.protected)} protected"
            ] * bool(target.protected)
            tested = self._tests.get(target.name, (text("· not tested", "quiet"),))[0]
            cells = (
                target.name,
                target.address.driver.label,
                tested,
                ", ".join(rules),
                text(target.url, "quiet"),
            )
            return Row(target.name, cells, state)

        self._table.show([row(state) for state in self._states], cursor)

    def on_table_highlighted(self) -> None:
        self.bottom_bar.update()
        items: list[tuple[str, Cell]] = []
        if state := self._table.current:
            target = state.definition
            password = (
                f"from ${target.password_env}"
                if target.password_env
                else "stored, encrypted" * state.has_password
            )
            items = [
                ("Connection", self._tests.get(target.name, ("", ""))[1]),
                ("URL", target.url),
                ("Password", password),
                ("Read-only", "yes" * target.read_only),
                ("Protected", ", ".join(target.protected)),
                ("Links", counted(len(target.links), "declared link") if target.links else ""),
                ("Used by", listed(state.used_by, 20) or "no task"),
            ]
        self._detail.show(lambda width: pairs([item for item in items if item[1]], width))

    def on_table_clicked(self, event: Table.Clicked) -> None:
        if event.double:
            self.action_browse()

    def action_browse(self) -> None:
        self.app.push_screen(EntitiesScreen(self._table.current.definition.name))

    def action_test(self) -> None:
        self.run_worker(self._test(self._table.current))

    async def _test(self, state: TargetState) -> None:
        name = state.definition.name
        self._tests[name] = text("◌ testing", "busy"), ""
        self._show()
        try:
            self._tests[name] = (
                text("✓ connected", "good"),
                await ask(self.workspace.targets.test, state.definition, name),
            )
        except BesomError as error:
            self._tests[name] = text("✗ failed", "bad"), str(error)
        self._show()

    @flow
    async def action_new(self) -> None:
        self._reload(await add_target(self))

    @flow
    async def action_edit(self, copy_as: str | None = None) -> None:
        state = self._table.current
        if name := await self.dialog(TargetForm(state.definition.address.driver, state, copy_as)):
            self._tests.pop(name, None)
            self._reload(name)

    def action_duplicate(self) -> None:
        self.action_edit(
            unused(
                self._table.current.definition.name,
                [state.definition.name for state in self._states],
            )
        )

    @flow
    async def action_remove(self) -> None:
        name = self._table.current.definition.name
        body = "Besom forgets this connection and its password. The database itself is not touched."
        if await self.dialog(
            Question(f"Remove target {name}?", body, {"remove": "Remove"}, danger="remove")
        ):
            await ask(self.workspace.targets.remove, name)
            self._reload()
