"""The list of targets, from which each can be browsed, tested, edited and removed."""

from collections.abc import Iterable
from typing import NamedTuple

from textual.content import Content
from textual.widget import Widget

from ...core.model.errors import BesomError, Untrusted
from ...core.model.names import unused_name
from ...core.model.people import Permission
from ...core.model.results.overview import TargetOverview
from ...core.model.wording import counted, listed
from ..background import call_in_thread, exclusive_worker
from ..dialogs.target_form import TargetForm, add_target
from ..dialogs.trust import TRUST, offer_trust
from ..text import Cell, pairs, text
from ..view import key
from ..widgets.document import Document
from ..widgets.table import Column, Row, Table
from .entities import EntitiesScreen
from .page import BACK, Page, confirm_removal, list_with_detail

_MAX_USERS_LISTED = 20
_COLUMNS = [
    Column("Name", flexible=True),
    Column("Driver"),
    Column("Connection"),
    Column("Rules", drop_order=1),
    Column("URL", flexible=True),
]


class _ConnectionTest(NamedTuple):
    """The state of a target's connection test: a mark for the list, and a message for details."""

    mark: Content
    message: str = ""


_NOT_TESTED = _ConnectionTest(text("· not tested", "quiet"))


class TargetsScreen(Page[None]):
    """All targets, with details of the one under the cursor."""

    HELP = "A target is a named connection that tasks use. Changes to a target take effect at once."
    AUTO_FOCUS = "Table"
    NEEDS = {Permission.TARGETS: ("new", "edit", "test", "trust", "duplicate", "remove")}
    BINDINGS = [
        key("enter", "browse", "browse", "Browse its entities"),
        key("n", "new", "new", "New target"),
        key("e", "edit", "edit", "Edit this target"),
        key("t", "test", "test", "Test the connection"),
        TRUST,
        key("c", "duplicate", "duplicate", "Duplicate this target"),
        key("minus,delete", "remove", "remove", "Remove this target"),
        BACK,
    ]

    def __init__(self) -> None:
        super().__init__("Targets")
        self._table = Table(_COLUMNS, "No targets yet. Press n to add one.")
        self._detail = Document()
        self._targets: list[TargetOverview] = []
        self._tests: dict[str, _ConnectionTest] = {}

    def body(self) -> Iterable[Widget]:
        yield list_with_detail(self._table, "Targets", self._detail, "Details")

    def why_not(self, action: str) -> str | None:
        state: TargetOverview | None = self._table.current
        if state is None and action not in ("new", "back"):
            return "There is no target yet. Press n to add one."
        if action == "trust" and state and state.definition.address.driver.holds != "tables":
            return "Only a SQL target remembers its database."
        if action == "remove" and state and state.used_by:
            return f"It is used by {listed(state.used_by)}."
        return None

    def on_mount(self) -> None:
        self._reload()

    @exclusive_worker
    async def _reload(self, cursor: str | None = None) -> None:
        self._targets = await call_in_thread(self.workspace.targets.all)
        self._show(cursor)

    def _show(self, cursor: str | None = None) -> None:
        self._table.show([self._target_row(state) for state in self._targets], cursor)

    def _target_row(self, state: TargetOverview) -> Row:
        target = state.definition
        rules: list[Content] = []
        if target.production:
            rules.append(text("production", "danger"))
        if target.read_only:
            rules.append(text("read-only"))
        if not target.pin:
            rules.append(text("not pinned"))
        if target.protected:
            rules.append(text(f"{len(target.protected)} protected"))
        cells = (
            target.name,
            target.address.driver.label,
            self._tests.get(target.name, _NOT_TESTED).mark,
            Content(", ").join(rules),
            text(target.url, "quiet"),
        )
        return Row(target.name, cells, state)

    def on_table_highlighted(self) -> None:
        self.bottom_bar.update()
        state: TargetOverview | None = self._table.current
        facts = self._target_facts(state) if state else []
        self._detail.show(lambda width: pairs(facts, width))

    def _target_facts(self, state: TargetOverview) -> list[tuple[str, Cell]]:
        """Return the labels and values of the detail pane, without those that are empty."""
        target = state.definition
        facts = [
            ("Connection", self._tests.get(target.name, _NOT_TESTED).message),
            ("URL", target.url),
            ("Password", _describe_password(state)),
            ("Trusts" if target.pin else "Last reached", str(state.reached or "")),
            ("Production", text("yes", "danger") if target.production else ""),
            ("Read-only", "yes" if target.read_only else ""),
            ("Protected", ", ".join(target.protected)),
            ("Side effects", ", ".join(target.side_effects)),
            ("Links", counted(len(target.links), "declared link") if target.links else ""),
            ("Used by", listed(state.used_by, _MAX_USERS_LISTED) or "no task"),
        ]
        return [(label, value) for label, value in facts if value]

    def on_table_clicked(self, event: Table.Clicked) -> None:
        if event.double:
            self.action_browse()

    def action_browse(self) -> None:
        self.app.push_screen(EntitiesScreen(self._table.current.definition.name))

    def action_test(self) -> None:
        # This is no `exclusive_worker`, because one target's test must not cancel another's.
        self.run_worker(self._test_connection(self._table.current))

    async def _test_connection(self, state: TargetOverview) -> None:
        name = state.definition.name
        self._tests[name] = _ConnectionTest(text("◌ testing", "busy"))
        self._show()
        try:
            message = await call_in_thread(self.workspace.targets.test, state.definition, name)
        except Untrusted as error:
            self._tests[name] = _ConnectionTest(text("✗ not trusted", "bad"), str(error))
        except BesomError as error:
            self._tests[name] = _ConnectionTest(text("✗ failed", "bad"), str(error))
        else:
            self._tests[name] = _ConnectionTest(text("✓ connected", "good"), message)
        self._show()

    @exclusive_worker
    async def action_trust(self) -> None:
        name = self._table.current.definition.name
        if await offer_trust(self, name):
            self._tests.pop(name, None)
            self._reload(name)

    @exclusive_worker
    async def action_new(self) -> None:
        self._reload(await add_target(self))

    @exclusive_worker
    async def action_edit(self, copy_as: str | None = None) -> None:
        """Edit the target under the cursor or, with `copy_as`, a copy of it under that name."""
        state = self._table.current
        name = await self.dialog(TargetForm(state.definition.address.driver, state, copy_as))
        if name:
            self._tests.pop(name, None)
            self._reload(name)

    def action_duplicate(self) -> None:
        taken = [state.definition.name for state in self._targets]
        self.action_edit(copy_as=unused_name(self._table.current.definition.name, taken))

    @exclusive_worker
    async def action_remove(self) -> None:
        name = self._table.current.definition.name
        consequences = (
            "Besom forgets this connection and its password. The database itself is not touched."
        )
        if await confirm_removal(self, f"target {name}", consequences):
            await call_in_thread(self.workspace.targets.remove, name)
            self._reload()


def _describe_password(state: TargetOverview) -> str:
    if state.definition.password_env:
        return f"from ${state.definition.password_env}"
    return "stored, encrypted" if state.has_password else ""
