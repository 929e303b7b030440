"""The editor of a route."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from textual.containers import Container
from textual.widget import Widget

from ...core.display.outcomes import dropping, result
from ...core.model.definitions.task import WEEK
from ...core.model.errors import BesomError, Invalid
from ...core.model.results.overview import ProcessState
from ...core.model.results.run import Plan
from ...core.model.schema import Column as SchemaColumn
from ..background import ask, flow
from ..dialogs import keys
from ..dialogs.entities import Subject
from ..dialogs.form import FormDialog
from ..dialogs.route_keys import edit_on_missing, on_missing_label, pick_origin
from ..outcomes import errors, warnings
from ..text import Cell, block, line, text
from ..view import key
from ..widgets.document import Document
from ..widgets.form import Choice, Field, Form, Input
from ..widgets.table import Column, Row, Table
from .page import panel
from .task_editor import Editing, TaskEditor


class _Columns(Table):
    BINDINGS = [key("enter,space", "screen.map", "change", "Choose what this column gets")]


class RouteEditor(TaskEditor):
    OFFER = "Route: keeps a destination in step with a source"
    PREVIEW = True
    HELP = (
        "A route writes the source's rows that pass its filter, and cleans up those it has sent once they leave it."
        " Columns go by name, until you change one."
    )

    def __init__(
        self, editing: Editing, processes: Sequence[ProcessState], *, unsaved: bool = False
    ) -> None:
        super().__init__(editing, processes, unsaved=unsaved)
        task, pick_target = editing.task, self.sources.pick_target
        source, destination = task.get("source", {}), task.get("destination", {})
        self._from = Subject(self, lambda: (self.form["source.target"], self.form["source.entity"]))
        self._into = Subject(
            self, lambda: (self.form["destination.target"], self.form["destination.entity"])
        )
        self._mapping: dict[str, str] = dict(task.get("columns", {}))
        self._pairs: dict[str, str] = {}
        leaving = Choice(task.get("on_missing"), self._edit_on_missing, on_missing_label, "choose…")
        guard = Choice(
            task.get("guard", {}),
            lambda now: keys.edit_guard(self, now),
            keys.guard_label,
            keys.guard_label({}),
        )
        entity = Choice(
            source.get("entity"),
            lambda now: self.sources.pick_entity(self._from.target, now),
            empty="choose…",
        )
        self.form = Form(
            *self.common_fields(),
            Field(
                "source.target", "From", Choice(source.get("target"), pick_target, empty="choose…")
            ),
            Field("source.entity", "Entity", entity, beside=True),
            Field(
                "where",
                "Filter",
                Choice(task.get("where", ""), self._from.edit_filter, empty="all rows"),
            ),
            Field(
                "destination.target",
                "To",
                Choice(destination.get("target"), pick_target, empty="choose…"),
            ),
            Field(
                "destination.entity",
                "Entity",
                Choice(destination.get("entity"), self._pick_destination, empty="choose…"),
                beside=True,
            ),
            Field(
                "key",
                "Key",
                Choice(task.get("key", []), self._from.pick_columns, ", ".join, "the primary key"),
            ),
            Field("on_missing", "On leaving", leaving, beside=True),
            Field(
                "undo",
                "Undo",
                Choice(task.get("undo", str(WEEK)), lambda now: keys.pick_undo(self, now)),
            ),
            Field("guard", "Guard", guard, beside=True),
            classes="slim",
        )
        columns = [
            Column("Destination", flexible=True),
            Column("Type", spare=1),
            Column("From the source", flexible=True),
        ]
        self._columns = _Columns(columns, "The columns show once both ends are chosen.")
        self._findings = Document(classes="brief")

    def body(self) -> Iterable[Widget]:
        yield panel(self.form, "Route")
        yield Container(
            panel(self._columns, "Columns", "list"),
            panel(self._findings, "Plan", "detail"),
            classes="split",
        )

    @property
    def _to_http(self) -> bool:
        target = self.sources.targets.get(self.form["destination.target"])
        return target is not None and target.address.driver.name == "http"

    def own_keys(self) -> dict[str, Any]:
        ends = {
            end: keys.given({part: self.form[f"{end}.{part}"] for part in ("target", "entity")})
            for end in ("source", "destination")
        }
        own = {name: self.form[name] for name in ("where", "key", "on_missing", "undo", "guard")}
        return ends | keys.given(own | {"columns": dict(self._mapping)})

    async def _pick_destination(self, current: str | None) -> str | None:
        if self._to_http:
            return await self._ask_name(
                "What the endpoint calls these rows", current or self.form["source.entity"]
            )
        return await self.sources.pick_entity(self._into.target, current)

    async def _ask_name(self, title: str, current: str | None, hint: str = "") -> str | None:
        async def submit(entries: dict[str, Any]) -> str:
            return entries["name"].strip()

        return await self.dialog(
            FormDialog(title, [Field("name", "Name", Input(current or ""), hint)], submit, "Keep")
        )

    async def _edit_on_missing(self, current: Any) -> Any:
        return await edit_on_missing(self, None if self._to_http else self._into, current)

    def show_problems(self, problems: list[tuple[str, str]], saving: bool) -> None:
        hints = {"source": "Choose the source.", "destination": "Choose the destination."}
        hints["on_missing"] = "Choose what happens to a row on leaving the scope."
        hint = hints.get(problems[0][0].partition(".")[0])
        self._findings.show(
            lambda _: (
                text(hint, "quiet") if hint else text(f"✗ {Invalid(problems)}", "bad", lines=True)
            )
        )
        super().show_problems(problems, saving)

    def show_plan(self, plan: Plan | None) -> None:
        self.form.complain([])
        self._findings.show(lambda width: _findings(plan, width))
        if plan is None:
            self._show_columns()

    @flow
    async def _show_columns(self) -> None:
        """Of an HTTP destination, the rows are the source's columns, each with the name that it is sent by."""
        rows: list[Row] = []
        mark = (
            leaving["deactivate"]["column"]
            if isinstance(leaving := self.form["on_missing"], dict)
            else None
        )
        with suppress(BesomError):  # The plan says why.
            origins = await self._columns_of(self._from)
            theirs = origins if self._to_http else await self._columns_of(self._into)
            by_name = {column.name.casefold(): column.name for column in origins}
            same = {
                column.name: by_name[column.name.casefold()]
                for column in theirs
                if column.name.casefold() in by_name
            }
            self._pairs = dict(self._mapping) or same
            sent_as = {origin: name for name, origin in self._pairs.items()}
            for column in theirs:
                name, origin = (
                    (sent_as.get(column.name), column.name)
                    if self._to_http
                    else (column.name, self._pairs.get(column.name))
                )
                cells = (
                    name or text("not sent", "quiet"),
                    text(column.type, "quiet"),
                    f"← {origin}"
                    if origin
                    else text("marks a row" if column.name == mark else "left alone", "quiet"),
                )
                rows.append(Row(column.name, cells, column.name))
        self._columns.show(rows)

    async def _columns_of(self, subject: Subject) -> Sequence[SchemaColumn]:
        table, _ = await ask(self.workspace.targets.describe, subject.target, subject.entity)
        return table.columns

    @flow
    async def action_map(self) -> None:
        if (column := self._columns.current) is None:
            return
        if self._to_http:
            old = next((name for name, origin in self._pairs.items() if origin == column), None)
            name, origin = (
                await self._ask_name(f"Send {column} as", old, "Leave it blank not to send it."),
                column,
            )
        else:
            old, name, origin = (
                column,
                column,
                await pick_origin(self, self._from, column, self._pairs.get(column)),
            )
        if name is not None and origin is not None:
            self._mapping = {own: each for own, each in self._pairs.items() if own != old} | (
                {name: origin} if name and origin else {}
            )
            self.on_edited()

    def on_table_clicked(self) -> None:
        self.action_map()


def _findings(plan: Plan | None, width: int) -> Cell:
    if plan is None:
        return text("Checking against the targets…", "quiet")
    if plan.errors:
        return block(errors(plan, width))
    if plan.transmitted is None:
        return block(
            [line(text("✓ ", "good"), "The checks pass. Comparing…"), *warnings(plan, width)]
        )
    drop = text(dropping(plan), "alert" if plan.removed else "")
    return block([line(text("✓ ", "good"), f"It {result(plan)}."), drop, *warnings(plan, width)])
