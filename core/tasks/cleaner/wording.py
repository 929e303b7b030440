"""A cleaner's plans and runs in words and columns."""

from ...model.results.run import Outcome, Plan, Run, Status
from ...model.wording import counted
from ..kind import ENTITY_COLUMN, TARGET_COLUMN, TallyColumn, Wording, count_column, undo_columns

_ORDER_COLUMN = TallyColumn("Order", lambda tally: str(tally.order), is_number=True)
_PLAN_COLUMNS = (
    _ORDER_COLUMN,
    TARGET_COLUMN,
    ENTITY_COLUMN,
    TallyColumn("Mode", lambda tally: tally.mode or ""),
    count_column("Rows", "deleted"),
)
_RUN_COLUMNS = (
    TARGET_COLUMN,
    ENTITY_COLUMN,
    _ORDER_COLUMN,
    TallyColumn("Cleaned", lambda tally: "✓ yes" if tally.cleaned else "– no"),
    TallyColumn(
        "Deleted", lambda tally: f"{tally.deleted:,}" if tally.cleaned else "", is_number=True
    ),
)


class CleanerWording(Wording):
    """A cleaner speaks of every entity that it lists, even of one that is empty already."""

    def plan_headline(self, plan: Plan) -> str:
        return f"deletes {plan.rows(plan.deleted)} from {_entities(plan)}"

    def run_headline(self, run: Run) -> str:
        rows = counted(run.deleted, "row")
        if run.status == Status.SUCCESS:
            return f"{rows} deleted from {_entities(run)}"
        cleaned = sum(tally.cleaned for tally in run.entities)
        if not cleaned:
            return "nothing cleaned"
        return f"{cleaned} of {_entities(run)} cleaned, {rows} deleted"

    def columns(self, outcome: Outcome) -> tuple[TallyColumn, ...]:
        columns = _RUN_COLUMNS if isinstance(outcome, Run) else _PLAN_COLUMNS
        return (*columns, *undo_columns(outcome))

    def chart_size(self, run: Run) -> int:
        return run.deleted

    def deleting_entities(self, outcome: Outcome) -> int:
        return len(outcome.entities)

    def asks_to_delete(self, plan: Plan) -> bool:
        return True


def _entities(outcome: Outcome) -> str:
    return counted(len(outcome.entities) or 1, "entity", "entities")
