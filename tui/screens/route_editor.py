"""The editor of a route: its two ends, its scope, and which column goes where."""

from collections.abc import Iterable, Sequence
from typing import Any

from textual.widget import Widget

from ...core.display.outcomes import describe_dropped_rows, headline
from ...core.model.errors import BesomError, Invalid
from ...core.model.results.overview import ProcessOverview
from ...core.model.results.run import Plan
from ...core.model.schema import Column as SchemaColumn
from ..background import call_in_thread, exclusive_worker
from ..dialogs import keys
from ..dialogs.entities import ChosenEntity
from ..dialogs.form import FormDialog
from ..dialogs.route_keys import edit_on_missing, on_missing_label, pick_origin
from ..forecast import guard_lines
from ..outcomes import errors, warnings
from ..text import Cell, block, line, text
from ..view import key
from ..widgets.document import Document
from ..widgets.form import Choice, Field, Form, Input
from ..widgets.table import Column, Row, Table
from .page import list_with_detail, panel
from .task_editor import EditedTask, TaskEditor

_COLUMNS = [
    Column("Destination", flexible=True),
    Column("Type", drop_order=1),
    Column("From the source", flexible=True),
]
_HINTS_BY_KEY = {
    "source": "Choose the source.",
    "destination": "Choose the destination.",
    "on_missing": "Choose what happens to a row on leaving the scope.",
}


class _MappingTable(Table):
    BINDINGS = [key("enter,space", "screen.map", "change", "Choose what this column gets")]


class RouteEditor(TaskEditor):
    """A form, the mapping of columns, and the plan from the live targets.

    A mapping leads from the name of each destination column to its column in the source.
    """

    MENU_LABEL = "Route: keeps a destination in step with a source"
    COUNTS_ROWS = True
    HELP = (
        "A route writes the source's rows that pass its filter, and cleans up those it has sent"
        " once they leave it. Columns go by name, until you change one."
    )

    def __init__(
        self, edited: EditedTask, processes: Sequence[ProcessOverview], *, unsaved: bool = False
    ) -> None:
        super().__init__(edited, processes, unsaved=unsaved)
        self._source = ChosenEntity(
            self, lambda: (self.form["source.target"], self.form["source.entity"])
        )
        self._destination = ChosenEntity(
            self, lambda: (self.form["destination.target"], self.form["destination.entity"])
        )
        # While the definition declares no mapping, the one that is shown matches columns by name.
        self._declared_mapping: dict[str, str] = dict(edited.task.get("columns", {}))
        self._shown_mapping: dict[str, str] = {}
        self.form = Form(
            *self.common_fields(),
            *self._source_fields(edited.task),
            *self._destination_fields(edited.task),
            *self.undo_and_guard_fields(),
            classes="slim",
        )
        self._table = _MappingTable(_COLUMNS, "The columns show once both ends are chosen.")
        self._findings = Document(classes="brief")

    def _source_fields(self, task: dict[str, Any]) -> list[Field]:
        source = task.get("source", {})
        target = Choice(source.get("target"), self.sources.pick_target, empty="choose…")
        entity = Choice(source.get("entity"), self._pick_source_entity, empty="choose…")
        where = Choice(task.get("where", ""), self._source.edit_filter, empty="all rows")
        return [
            Field("source.target", "From", target),
            Field("source.entity", "Entity", entity, beside=True),
            Field("where", "Filter", where),
        ]

    def _destination_fields(self, task: dict[str, Any]) -> list[Field]:
        destination = task.get("destination", {})
        target = Choice(destination.get("target"), self.sources.pick_target, empty="choose…")
        entity = Choice(destination.get("entity"), self._pick_destination_entity, empty="choose…")
        row_key = Choice(
            task.get("key", []), self._source.pick_columns, ", ".join, "the primary key"
        )
        on_missing = Choice(
            task.get("on_missing"), self._edit_on_missing, on_missing_label, "choose…"
        )
        return [
            Field("destination.target", "To", target),
            Field("destination.entity", "Entity", entity, beside=True),
            Field("key", "Key", row_key),
            Field("on_missing", "On leaving", on_missing, beside=True),
        ]

    def body(self) -> Iterable[Widget]:
        yield panel(self.form, "Route")
        yield list_with_detail(self._table, "Columns", self._findings, "Plan")

    @property
    def _sends_over_http(self) -> bool:
        """An HTTP destination has no entities or columns to pick from, so their names are typed."""
        target = self.sources.targets.get(self.form["destination.target"])
        return target is not None and target.address.driver.name == "http"

    def kind_specific_keys(self) -> dict[str, Any]:
        ends = {
            end: keys.without_blanks(
                {part: self.form[f"{end}.{part}"] for part in ("target", "entity")}
            )
            for end in ("source", "destination")
        }
        names = ("where", "key", "on_missing", "undo", "guard")
        entries = {name: self.form[name] for name in names}
        entries["columns"] = dict(self._declared_mapping)
        return ends | keys.without_blanks(entries)

    async def _pick_source_entity(self, current: str | None) -> str | None:
        return await self.sources.pick_entity(self._source.target, current)

    async def _pick_destination_entity(self, current: str | None) -> str | None:
        if self._sends_over_http:
            proposal = current or self.form["source.entity"]
            return await self._ask_name("What the endpoint calls these rows", proposal)
        return await self.sources.pick_entity(self._destination.target, current)

    async def _ask_name(self, title: str, current: str | None, hint: str = "") -> str | None:
        async def submit(entries: dict[str, Any]) -> str:
            return entries["name"].strip()

        field = Field("name", "Name", Input(current or ""), hint)
        return await self.dialog(FormDialog(title, [field], submit, "Keep"))

    async def _edit_on_missing(self, current: Any) -> Any:
        destination = None if self._sends_over_http else self._destination
        return await edit_on_missing(self, destination, current)

    def show_problems(self, problems: list[tuple[str, str]], saving: bool) -> None:
        first_place, _ = problems[0]
        hint = _HINTS_BY_KEY.get(first_place.partition(".")[0])
        finding = text(hint, "quiet") if hint else text(f"✗ {Invalid(problems)}", "bad", lines=True)
        self._findings.show(lambda _: finding)
        super().show_problems(problems, saving)

    def show_plan(self, plan: Plan | None) -> None:
        self.form.show_problems([])
        self._findings.show(lambda width: _draw_findings(plan, width))
        if plan is None:  # An edit has just been made, and it may have changed the mapping.
            self._show_mapping()

    # The mapping of columns

    @exclusive_worker
    async def _show_mapping(self) -> None:
        """List the destination's columns, each with its origin in the source.

        For an HTTP destination, list the source's columns, each with the name that it is sent by.
        """
        try:
            source_columns = await self._read_columns(self._source)
            if self._sends_over_http:
                columns = source_columns
            else:
                columns = await self._read_columns(self._destination)
        except BesomError:
            self._table.show([])  # The plan says why.
            return
        by_name = _match_by_name(columns, source_columns)
        self._shown_mapping = dict(self._declared_mapping) or by_name
        self._table.show([self._mapping_row(column) for column in columns])

    async def _read_columns(self, subject: ChosenEntity) -> Sequence[SchemaColumn]:
        table, _ = await call_in_thread(
            self.workspace.targets.describe, subject.target, subject.entity
        )
        return table.columns

    def _mapping_row(self, column: SchemaColumn) -> Row:
        if self._sends_over_http:
            sent_as = {origin: name for name, origin in self._shown_mapping.items()}
            name = sent_as.get(column.name)
            origin = column.name
        else:
            name = column.name
            origin = self._shown_mapping.get(column.name)
        if origin:
            content = f"← {origin}"
        elif column.name == self._deactivation_column():
            content = text("marks a row", "quiet")
        else:
            content = text("left alone", "quiet")
        cells = (name or text("not sent", "quiet"), text(column.type, "quiet"), content)
        return Row(column.name, cells, column.name)

    def _deactivation_column(self) -> str | None:
        """Return the column that marks a row as out of scope, if the route deactivates rows."""
        on_missing = self.form["on_missing"]
        return on_missing["deactivate"]["column"] if isinstance(on_missing, dict) else None

    @exclusive_worker
    async def action_map(self) -> None:
        """Change the mapping of the column under the cursor. A blank answer takes it out."""
        column: str | None = self._table.current
        if column is None:
            return
        if self._sends_over_http:
            names = [name for name, origin in self._shown_mapping.items() if origin == column]
            old_name = names[0] if names else None
            hint = "Leave it blank not to send it."
            new_name = await self._ask_name(f"Send {column} as", old_name, hint)
            if new_name is not None:
                self._remap(old_name, new_name, column)
        else:
            origin = await pick_origin(self, self._source, column, self._shown_mapping.get(column))
            if origin is not None:
                self._remap(column, column, origin)

    def _remap(self, old_name: str | None, new_name: str, origin: str) -> None:
        """Declare the mapping that is shown, with one destination column replaced or taken out."""
        mapping = {name: source for name, source in self._shown_mapping.items() if name != old_name}
        if new_name and origin:
            mapping[new_name] = origin
        self._declared_mapping = mapping
        self.on_edited()

    def on_table_clicked(self) -> None:
        self.action_map()


def _match_by_name(
    columns: Sequence[SchemaColumn], source_columns: Sequence[SchemaColumn]
) -> dict[str, str]:
    """Map each column to the source column of the same name, whatever its case, if there is one."""
    origins = {column.name.casefold(): column.name for column in source_columns}
    return {
        column.name: origins[column.name.casefold()]
        for column in columns
        if column.name.casefold() in origins
    }


def _draw_findings(plan: Plan | None, width: int) -> Cell:
    if plan is None:
        return text("Checking against the targets…", "quiet")
    if plan.errors:
        return block(errors(plan, width))
    parts: list[Cell] = []
    if plan.transmitted is None:
        parts.append(line(text("✓ ", "good"), "The checks pass. Comparing…"))
    else:
        parts.append(line(text("✓ ", "good"), f"It {headline(plan)}."))
        parts.append(text(describe_dropped_rows(plan), "alert" if plan.removed else ""))
    return block([*parts, *guard_lines(plan, width), *warnings(plan, width)])
