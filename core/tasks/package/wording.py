"""The plans and runs of exports and imports in words and columns."""

from ...model.results.run import Outcome, Plan, Run, Status, Tally
from ...model.wording import counted
from ..kind import (
    ENTITY_COLUMN,
    TARGET_COLUMN,
    Confirmation,
    TallyColumn,
    Wording,
    count_column,
    count_columns,
)

_FILTER_TITLES = {"tenant": "By tenant", "custom": "Custom", "entity": "Own filter"}
"""The title of the column for each key of `Tally.filters`."""

_FURTHER_COUNTS = {
    "held": "withheld",
    "unlinked": "with a link nulled",
    "attached": "attached to the target's rows",
    "present": "there already",
    "skipped": "skipped",
}
"""The fields of `Tally` that a headline mentions unless they are zero, and its words for them."""


class _PackageWording(Wording):
    """What exports and imports say alike. Their kind serves as the verb: exports, imported."""

    def plan_headline(self, plan: Plan) -> str:
        return f"{plan.kind}s {_amounts(plan)}"

    def run_headline(self, run: Run) -> str:
        if run.status == Status.SUCCESS or run.total("written"):
            return f"{run.kind}ed {_amounts(run)}"
        return f"nothing {run.kind}ed"

    def chart_size(self, run: Run) -> int:
        return run.total("written")


class ExportWording(_PackageWording):
    """An export shows how many of each entity's rows it takes, and which filters chose them."""

    def undo_refusal(self, run: Run) -> str:
        return f"Run {run.id} is an export, which removes nothing and cannot be undone."

    def columns(self, outcome: Outcome) -> list[TallyColumn]:
        columns = [ENTITY_COLUMN, count_column("Rows", "written"), count_column("Of", "total")]
        if outcome.total("held"):
            columns.append(TallyColumn("Withheld", _withheld, is_number=True))
        for filter_kind in _FILTER_TITLES:
            if any(filter_kind in tally.filters for tally in outcome.entities):
                columns.append(_filter_column(filter_kind))
        return columns


class ImportWording(_PackageWording):
    """An import shows the rows that it inserts, and marks the tables that it creates."""

    def columns(self, outcome: Outcome) -> list[TallyColumn]:
        counts = count_columns(
            outcome,
            written="Inserted",
            unlinked="Of them nulled",
            attached="Of them attached",
            present="There already",
            skipped="Skipped",
            conflicts="Of them conflicts",
        )
        return [TARGET_COLUMN, TallyColumn("Entity", _entity_marked_if_new), *counts]

    def undoable_rows(self, run: Run) -> int:
        return run.total("written")

    def confirmation(self, plan: Plan) -> Confirmation:
        rows = counted(plan.total("written"), "row")
        new_tables = sum(map(_is_new, plan.entities))
        action = f"Create {counted(new_tables, 'table')}, and insert" if new_tables else "Insert"
        return Confirmation(
            question=f"{action} {rows}? No row that is there now is changed.",
            button=f"Import {rows}",
        )


def _amounts(outcome: Outcome) -> str:
    """Return the numbers of a headline, such as '7 of 9 rows, 2 there already'."""
    parts = [f"{outcome.total('written'):,} of {counted(outcome.total('total'), 'row')}"]
    for count, words in _FURTHER_COUNTS.items():
        if outcome.total(count):
            parts.append(f"{outcome.total(count):,} {words}")
    return ", ".join(parts)


def _withheld(tally: Tally) -> str:
    return f"{tally.held:,}" if tally.held else ""


def _filter_column(filter_kind: str) -> TallyColumn:
    """Return the column that says in a word what one kind of filter does to each entity."""

    def cell(tally: Tally) -> str:
        word, _sentence = tally.filters.get(filter_kind, ("", ""))
        return word

    return TallyColumn(_FILTER_TITLES[filter_kind], cell)


def _is_new(tally: Tally) -> bool:
    return tally.mode == "create"


def _entity_marked_if_new(tally: Tally) -> str:
    return f"{tally.entity} (new)" if _is_new(tally) else tally.entity
