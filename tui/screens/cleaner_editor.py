"""The editor of a cleaner."""

from collections.abc import Iterable, Sequence
from typing import Any

from textual.content import Content
from textual.widget import Widget

from ...core.model.base import NONE, validate
from ...core.model.definitions.address import DRIVERS
from ...core.model.definitions.cleaner import CleanerRow
from ...core.model.results.overview import ProcessState
from ...core.model.results.run import Plan
from ...core.model.wording import counted, listed
from ..background import ask, flow
from ..dialogs.keys import pick_undo
from ..dialogs.menu import Menu
from ..dialogs.picker import Option, Picker
from ..outcomes import warnings
from ..text import Cell, block, hanging, line, text
from ..view import key
from ..widgets.document import Document
from ..widgets.form import Buttons, Choice, Field, Form, Key
from ..widgets.row_list import HANDLE, RowList
from ..widgets.table import Column, Row, Table
from .page import panel
from .task_editor import Editing, TaskEditor

DRIVER, TARGET, REFRESH_TARGETS, ENTITY, REFRESH_ENTITIES, MODE, REMOVE = range(1, 8)
_ALL = Option(True, "All tables", "found at run time, in dependency order")
_MODES = [
    ("d", "Delete: an SQL DELETE; triggers fire", ("delete", False)),
    ("t", "Truncate: faster, locks out readers; never CASCADE", ("truncate", False)),
    ("D", "Delete, and restart its identity", ("delete", True)),
    ("T", "Truncate, and restart its identity", ("truncate", True)),
]


class _Rows(RowList):
    BINDINGS = [
        key("enter,space", "screen.edit_cell", "change", "Change the cell under the cursor"),
        key("a,plus", "screen.add", "add", "Add rows"),
        key("d,delete", "screen.remove", "remove", "Remove this row"),
        key("s", "screen.sort", "sort", "Sort by dependencies"),
        key(
            "A",
            "screen.add_referrers",
            "add referrers",
            "Add all that points to these entities, and sort",
        ),
        key("m", f"screen.edit_cell({MODE})", "mode", "Change this row's mode", bar=False),
        key(
            "r,ctrl+r",
            "screen.refresh",
            "refresh",
            "Read the targets and entities again",
            bar=False,
        ),
    ]


class CleanerEditor(TaskEditor):
    OFFER = "Cleaner: empties tables, in order"
    HELP = (
        "A cleaner empties entities in the listed order, each in its own transaction, and keeps their structure."
        " A table must come after those that point to it. Drag a row by its handle, or move it with K and J."
    )

    def __init__(
        self, editing: Editing, processes: Sequence[ProcessState], *, unsaved: bool = False
    ) -> None:
        super().__init__(editing, processes, unsaved=unsaved)
        undo = Choice(editing.task.get("undo", NONE), lambda now: pick_undo(self, now))
        self.form = Form(*self.common_fields(), Field("undo", "Undo", undo), classes="slim")
        self.rows = [validate(CleanerRow, row) for row in editing.task.get("entities", ())]
        self._plan: Plan | None = None
        columns = [
            Column(),
            Column("Driver"),
            Column("Target", flexible=True),
            Column(),
            Column("Entity", flexible=True),
        ]
        columns += [Column(), Column("Mode"), Column(), Column(flexible=True)]
        self._list = _Rows(
            columns,
            range(DRIVER, REMOVE + 1),
            "Nothing to clean yet. Tab here, and press a to add entities.",
        )
        self._list.column = ENTITY
        self._findings = Document(classes="findings")

    def body(self) -> Iterable[Widget]:
        keys = Key("+ Add row", "add"), Key("Sort by dependencies", "sort"), Key("Save", "save")
        return (
            panel(self.form, "Cleaner"),
            panel(self._list, "Entities to clean"),
            Buttons(*keys, classes="toolbar"),
            self._findings,
        )

    def own_keys(self) -> dict[str, Any]:
        return {"entities": [row.to_dict() for row in self.rows], "undo": self.form["undo"]}

    def show_plan(self, plan: Plan | None) -> None:
        self._plan = plan
        problems = {
            problem.row: problem.message for problem in reversed(plan.errors if plan else ())
        }
        drivers = {
            name: target.address.driver.label for name, target in self.sources.targets.items()
        }
        refresh, remove, digits = text("↻", "quiet"), text("✕", "quiet"), len(str(len(self.rows)))

        def cells(index: int, row: CleanerRow) -> list[Cell]:
            problem = text(f"✗ {problems[index]}", "bad") if index in problems else ""
            entity = text(row.label, "accent") if row.all else row.label
            handle, mode = (
                text(f"{HANDLE} {index + 1:>{digits}}", "quiet"),
                row.mode + " +restart" * row.restart_identity,
            )
            return [
                handle,
                drivers.get(row.target, "?"),
                row.target,
                refresh,
                entity,
                refresh,
                mode,
                remove,
                problem,
            ]

        self._list.show(
            [Row(index, cells(index, row), index) for index, row in enumerate(self.rows)]
        )

    def show_problems(self, problems: list[tuple[str, str]], saving: bool) -> None:
        if saving and not self.rows:
            self._list.show_empty(
                text("✗ A cleaner needs at least one entity. Press a to add some.", "bad")
            )
            self._list.focus()
        super().show_problems([problem for problem in problems if problem[0] != "entities"], saving)

    def on_table_highlighted(self) -> None:
        self._findings.show(self._draw_findings)

    def _draw_findings(self, width: int) -> Content:
        """In full, for the row under the cursor first."""
        plan = self._plan
        if plan is None:
            return text("Checking against the targets…" * bool(self.rows), "quiet")
        problems = sorted(plan.errors, key=lambda problem: problem.row != self._list.current)
        parts = [
            hanging(text(f"✗ Row {(p.row or 0) + 1}: ", "bad"), p.message, width)
            for p in problems[:50]
        ]
        passed = line(
            text("✓ ", "good"),
            f"The checks pass for {counted(len(plan.entities), 'entity', 'entities')}.",
        )
        return block([*(parts or [passed]), *warnings(plan, width)])

    def _change(self, rows: list[CleanerRow], cursor: int | None = None) -> None:
        self.rows = rows
        self.show_plan(None)
        if cursor is not None and not self._list.search:
            self._list.go_to(cursor)
        self.on_edited()

    def on_row_list_moved(self, event: RowList.Moved) -> None:
        self._change(event.applied(self.rows))

    def on_table_clicked(self, event: Table.Clicked) -> None:
        if DRIVER <= event.column <= REMOVE:
            self.action_edit_cell(event.column)

    @flow
    async def action_add(self) -> None:
        await self.sources.read_targets()
        targets, last = list(self.sources.targets), self.rows[-1].target if self.rows else None
        target = targets[0] if len(targets) == 1 else await self.sources.pick_target(last)
        if not target:
            return
        picker = Picker(
            f"Entities to clean in {target}",
            self.sources.entity_options(target, [_ALL]),
            several=True,
        )
        if picked := await self.dialog(picker):
            rows = [CleanerRow(target=target, entity=name) for name in picked if name is not True]
            if True in picked:
                kept = await self._pick_except(target, ())
                if kept is None:
                    return
                rows.append(CleanerRow(target=target, all=True).replace(except_=kept))
            self._change([*self.rows, *rows], len(self.rows))
            self._list.focus()

    def action_remove(self) -> None:
        if (index := self._list.current) is not None:
            self._change(self.rows[:index] + self.rows[index + 1 :])

    @flow
    async def action_sort(self) -> None:
        rows = self.rows
        order = await ask(self.workspace.runs.sort_by_dependencies, rows)
        if rows is self.rows:
            self._change([rows[index] for index in order])
            self.notify(
                "The order was right already."
                if order == sorted(order)
                else "Sorted by dependencies."
            )

    @flow
    async def action_add_referrers(self) -> None:
        rows = self.rows
        missing = await ask(self.workspace.runs.missing_referrers, rows)
        whole = [*rows, *missing]
        order = await ask(self.workspace.runs.sort_by_dependencies, whole)
        if rows is self.rows:
            self._change([whole[index] for index in order])
            self.notify(
                f"Added {listed([row.label for row in missing])}."
                if missing
                else "Nothing else points to them."
            )

    @flow
    async def action_refresh(self, entities: bool = True) -> None:
        await self.sources.read_targets()
        found = counted(len(self.sources.targets), "target")
        if entities and (index := self._list.current) is not None:
            target = self.rows[index].target
            found = f"{counted(len(await self.sources.entities(target, again=True)), 'entity', 'entities')} in {target}"
        self.notify(f"Refreshed: {found}.")
        self.check()

    @flow
    async def action_edit_cell(self, column: int | None = None) -> None:
        index, column = self._list.current, column or self._list.column
        if index is None:
            self.action_add()
        elif column == REMOVE:
            self.action_remove()
        elif column in (REFRESH_TARGETS, REFRESH_ENTITIES):
            self.action_refresh(entities=column == REFRESH_ENTITIES)
        elif row := await self._picked(self.rows[index], column):
            self._change([*self.rows[:index], row, *self.rows[index + 1 :]])

    async def _picked(self, row: CleanerRow, column: int) -> CleanerRow | None:
        if column == MODE:
            mode = await self.dialog(
                Menu("Mode", [(k, label, None, value) for k, label, value in _MODES])
            )
            return mode and row.replace(mode=mode[0], restart_identity=mode[1])
        if column == ENTITY:
            entity = await self.sources.pick_entity(row.target, row.entity or True, [_ALL])
            if entity is not True:
                return entity and row.replace(entity=entity, all=False, except_=())
            kept = await self._pick_except(row.target, row.except_)
            return None if kept is None else row.replace(entity=None, all=True, except_=kept)
        driver = column == DRIVER and await self.dialog(
            Picker("Driver", [Option(d, d.label) for d in DRIVERS if d.holds != "nothing"])
        )
        target = driver is not None and await self.sources.pick_target(row.target, driver or None)
        return row.replace(target=target) if target else None

    async def _pick_except(self, target: str, current: tuple[str, ...]) -> tuple[str, ...] | None:
        title = "All tables except: mark any to keep, then press enter"
        kept = await self.dialog(
            Picker(title, self.sources.entity_options(target), current, several=True, none=True)
        )
        return None if kept is None else tuple(kept)
