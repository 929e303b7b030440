"""The editor of a cleaner, which is an ordered list of the entities to empty."""

from collections.abc import Iterable, Sequence
from typing import Any

from textual.content import Content
from textual.widget import Widget

from ...core.model.base import validate
from ...core.model.definitions.address import DRIVERS, Driver
from ...core.model.definitions.cleaner import CleanerRow
from ...core.model.results.overview import ProcessOverview
from ...core.model.results.run import Plan
from ...core.model.wording import counted, listed
from ..background import call_in_thread, exclusive_worker
from ..dialogs.menu import Menu, MenuEntry
from ..dialogs.picker import Option, Picker
from ..outcomes import warnings
from ..text import Cell, block, hanging, line, text
from ..view import key
from ..widgets.document import Document
from ..widgets.form import ActionButton, Buttons, Form
from ..widgets.row_list import HANDLE, RowList
from ..widgets.table import Column, Row, Table
from .page import panel
from .task_editor import EditedTask, TaskEditor

_COLUMNS = [
    Column(),  # This column has the handle and the row's number.
    Column("Driver"),
    Column("Target", flexible=True),
    Column(),
    Column("Entity", flexible=True),
    Column(),
    Column("Mode"),
    Column(),
    Column(flexible=True),  # This column has the row's error.
]
# These are the positions in `_COLUMNS` of the cells that the cursor visits.
_DRIVER, _TARGET, _REFRESH_TARGETS, _ENTITY, _REFRESH_ENTITIES, _MODE, _REMOVE = range(1, 8)

_ALL_TABLES = Option(True, "All tables", "found at run time, in dependency order")
"""A picker answers with True for this option, and with a name for any other."""

# The value of each entry is a row's `mode` and its `restart_identity`.
_MODE_MENU = [
    MenuEntry("d", "Delete: an SQL DELETE; triggers fire", ("delete", False)),
    MenuEntry("t", "Truncate: faster, locks out readers; never CASCADE", ("truncate", False)),
    MenuEntry("D", "Delete, and restart its identity", ("delete", True)),
    MenuEntry("T", "Truncate, and restart its identity", ("truncate", True)),
]
_MAX_PROBLEMS_SHOWN = 50
_REFRESH_MARK = text("↻", "quiet")
_REMOVE_MARK = text("✕", "quiet")


class _EntityList(RowList):
    BINDINGS = [
        key("enter,space", "screen.edit_cell", "change", "Change the cell under the cursor"),
        key("a,plus", "screen.add", "add", "Add rows"),
        key("minus,delete", "screen.remove", "remove", "Remove this row"),
        key("s", "screen.sort", "sort", "Sort by dependencies"),
        key(
            "A",
            "screen.add_referrers",
            "add referrers",
            "Add all that points to these entities, and sort",
        ),
        key("m", f"screen.edit_cell({_MODE})", "mode", "Change this row's mode", bar=False),
        key(
            "r,ctrl+r",
            "screen.refresh",
            "refresh",
            "Read the targets and entities again",
            bar=False,
        ),
    ]


class CleanerEditor(TaskEditor):
    """A form, the list of entities, and below them what the check against the targets found."""

    MENU_LABEL = "Cleaner: empties tables, in order"
    HELP = (
        "A cleaner empties entities in the listed order, each in its own transaction, and keeps"
        " their structure. A table must come after those that point to it. Drag a row by its"
        " handle, or move it with K and J."
    )

    def __init__(
        self, edited: EditedTask, processes: Sequence[ProcessOverview], *, unsaved: bool = False
    ) -> None:
        super().__init__(edited, processes, unsaved=unsaved)
        self.form = Form(*self.common_fields(), self.auto_undo_field(), classes="slim")
        self.rows = [validate(CleanerRow, row) for row in edited.task.get("entities", ())]
        self._plan: Plan | None = None
        self._list = _EntityList(
            _COLUMNS,
            range(_DRIVER, _REMOVE + 1),
            "Nothing to clean yet. Tab here, and press a to add entities.",
        )
        self._list.column = _ENTITY
        self._findings = Document(classes="findings")

    def body(self) -> Iterable[Widget]:
        yield panel(self.form, "Cleaner")
        yield panel(self._list, "Entities to clean")
        yield Buttons(
            ActionButton("+ Add row", "add"),
            ActionButton("Sort by dependencies", "sort"),
            ActionButton("Save", "save"),
            classes="toolbar",
        )
        yield self._findings

    def kind_specific_keys(self) -> dict[str, Any]:
        return {"entities": [row.to_dict() for row in self.rows], "undo": self.form["undo"]}

    # Showing

    def show_plan(self, plan: Plan | None) -> None:
        """Draw the list again, with the first error of each row beside it."""
        self._plan = plan
        first_errors: dict[int | None, str] = {}
        if plan:
            for problem in plan.errors:
                first_errors.setdefault(problem.row, problem.message)
        self._list.show(
            [self._list_row(index, first_errors.get(index)) for index in range(len(self.rows))]
        )

    def _list_row(self, index: int, error: str | None) -> Row:
        row = self.rows[index]
        target = self.sources.targets.get(row.target)
        digits = len(str(len(self.rows)))
        cells: list[Cell] = [
            text(f"{HANDLE} {index + 1:>{digits}}", "quiet"),
            target.address.driver.label if target else "?",
            row.target,
            _REFRESH_MARK,
            text(row.label, "accent") if row.all else row.label,
            _REFRESH_MARK,
            f"{row.mode} +restart" if row.restart_identity else row.mode,
            _REMOVE_MARK,
            "" if error is None else text(f"✗ {error}", "bad"),
        ]
        return Row(index, cells, index)

    def show_problems(self, problems: list[tuple[str, str]], saving: bool) -> None:
        if saving and not self.rows:
            self._list.show_empty(
                text("✗ A cleaner needs at least one entity. Press a to add some.", "bad")
            )
            self._list.focus()
        others = [(place, message) for place, message in problems if place != "entities"]
        super().show_problems(others, saving)

    def on_table_highlighted(self) -> None:
        self._findings.show(self._draw_findings)

    def _draw_findings(self, width: int) -> Content:
        """Draw the plan's errors in full, first those of the row under the cursor."""
        plan = self._plan
        if plan is None:
            return text("Checking against the targets…" if self.rows else "", "quiet")
        parts: list[Cell] = []
        problems = sorted(plan.errors, key=lambda problem: problem.row != self._list.current)
        for problem in problems[:_MAX_PROBLEMS_SHOWN]:
            label = text(f"✗ Row {(problem.row or 0) + 1}: ", "bad")
            parts.append(hanging(label, problem.message, width))
        if not problems:
            entities = counted(len(plan.entities), "entity", "entities")
            parts.append(line(text("✓ ", "good"), f"The checks pass for {entities}."))
        return block([*parts, *warnings(plan, width)])

    # Changing the list

    def _set_rows(self, rows: list[CleanerRow], cursor: int | None = None) -> None:
        """Replace the list. It is never changed in place, so a slow action can notice an edit."""
        self.rows = rows
        self.show_plan(None)
        if cursor is not None and not self._list.search:
            self._list.go_to(cursor)
        self.on_edited()

    def on_row_list_moved(self, event: RowList.Moved) -> None:
        self._set_rows(event.apply_to(self.rows))

    def on_table_clicked(self, event: Table.Clicked) -> None:
        if _DRIVER <= event.column <= _REMOVE:
            self.action_edit_cell(event.column)

    @exclusive_worker
    async def action_add(self) -> None:
        """Append the entities that the user picks from one target."""
        target = await self._pick_target_for_new_rows()
        if not target:
            return
        choices = self.sources.entity_options(target, [_ALL_TABLES])
        picked = await self.dialog(Picker(f"Entities to clean in {target}", choices, several=True))
        if not picked:
            return
        names = [name for name in picked if name is not _ALL_TABLES.value]
        added = [CleanerRow(target=target, entity=name) for name in names]
        if _ALL_TABLES.value in picked:
            exceptions = await self._pick_exceptions(target, ())
            if exceptions is None:
                return
            added.append(CleanerRow(target=target, all=True).replace(except_=exceptions))
        self._set_rows([*self.rows, *added], cursor=len(self.rows))
        self._list.focus()

    async def _pick_target_for_new_rows(self) -> str | None:
        await self.sources.read_targets()
        if len(self.sources.targets) == 1:
            return next(iter(self.sources.targets))
        return await self.sources.pick_target(self.rows[-1].target if self.rows else None)

    def action_remove(self) -> None:
        index = self._list.current
        if index is not None:
            self._set_rows(self.rows[:index] + self.rows[index + 1 :])

    @exclusive_worker
    async def action_sort(self) -> None:
        rows = self.rows
        order = await call_in_thread(self.workspace.runs.sort_by_dependencies, rows)
        if rows is not self.rows:
            return  # The user has edited the list in the meantime.
        self._set_rows([rows[index] for index in order])
        if order == sorted(order):
            self.notify("The order was right already.")
        else:
            self.notify("Sorted by dependencies.")

    @exclusive_worker
    async def action_add_referrers(self) -> None:
        rows = self.rows
        referrers = await call_in_thread(self.workspace.runs.missing_referrers, rows)
        all_rows = [*rows, *referrers]
        order = await call_in_thread(self.workspace.runs.sort_by_dependencies, all_rows)
        if rows is not self.rows:
            return  # The user has edited the list in the meantime.
        self._set_rows([all_rows[index] for index in order])
        if referrers:
            self.notify(f"Added {listed([row.label for row in referrers])}.")
        else:
            self.notify("Nothing else points to them.")

    @exclusive_worker
    async def action_refresh(self, with_entities: bool = True) -> None:
        """Read the targets again and, if asked, the entities of the current row's target."""
        await self.sources.read_targets()
        summary = counted(len(self.sources.targets), "target")
        index = self._list.current
        if with_entities and index is not None:
            target = self.rows[index].target
            entities = await self.sources.entities(target, again=True)
            summary = f"{counted(len(entities), 'entity', 'entities')} in {target}"
        self.notify(f"Refreshed: {summary}.")
        self.check_task()

    # Changing one row. Each `_edit_` method returns the new row, or None if the user cancels.

    @exclusive_worker
    async def action_edit_cell(self, column: int | None = None) -> None:
        """Act on a cell of the current row: that of `column`, or else the one under the cursor."""
        index = self._list.current
        column = column or self._list.column
        if index is None:
            self.action_add()
        elif column == _REMOVE:
            self.action_remove()
        elif column in (_REFRESH_TARGETS, _REFRESH_ENTITIES):
            self.action_refresh(with_entities=column == _REFRESH_ENTITIES)
        else:
            editors = {
                _DRIVER: self._edit_driver,
                _TARGET: self._edit_target,
                _ENTITY: self._edit_entity,
                _MODE: self._edit_mode,
            }
            row = await editors[column](self.rows[index])
            if row:
                self._set_rows([*self.rows[:index], row, *self.rows[index + 1 :]])

    async def _edit_driver(self, row: CleanerRow) -> CleanerRow | None:
        """Pick a driver, and then one of its targets: a row has no driver apart from its target."""
        choices = [Option(driver, driver.label) for driver in DRIVERS if driver.holds != "nothing"]
        driver = await self.dialog(Picker("Driver", choices))
        if driver is None:
            return None
        return await self._edit_target(row, driver)

    async def _edit_target(
        self, row: CleanerRow, driver: Driver | None = None
    ) -> CleanerRow | None:
        target = await self.sources.pick_target(row.target, driver)
        return row.replace(target=target) if target else None

    async def _edit_entity(self, row: CleanerRow) -> CleanerRow | None:
        current = row.entity or _ALL_TABLES.value
        entity = await self.sources.pick_entity(row.target, current, [_ALL_TABLES])
        if not entity:
            return None
        if entity is not _ALL_TABLES.value:
            return row.replace(entity=entity, all=False, except_=())
        exceptions = await self._pick_exceptions(row.target, row.except_)
        if exceptions is None:
            return None
        return row.replace(entity=None, all=True, except_=exceptions)

    async def _edit_mode(self, row: CleanerRow) -> CleanerRow | None:
        picked = await self.dialog(Menu("Mode", _MODE_MENU))
        if not picked:
            return None
        mode, restart_identity = picked
        return row.replace(mode=mode, restart_identity=restart_identity)

    async def _pick_exceptions(
        self, target: str, current: tuple[str, ...]
    ) -> tuple[str, ...] | None:
        """Ask which tables "All tables" should leave alone. Return None if the user cancels."""
        title = "All tables except: mark any to keep, then press enter"
        choices = self.sources.entity_options(target)
        picked = await self.dialog(Picker(title, choices, current, several=True, allow_empty=True))
        return None if picked is None else tuple(picked)
