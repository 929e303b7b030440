"""A load's plans and runs in words and columns."""

from ...model.results.run import Outcome, Plan, Run, Status
from ..kind import ENTITY_COLUMN, TARGET_COLUMN, TallyColumn, Wording, count_columns, undo_columns


class LoadWording(Wording):
    """A load speaks of the rows that it writes, and calls those that it deletes cleared."""

    def plan_headline(self, plan: Plan) -> str:
        writes = f"writes {plan.rows(plan.total('written'))}"
        if plan.notice:
            return f"asks before it clears {plan.rows(plan.deleted)}, and {writes}"
        if self.asks_to_delete(plan):
            return f"clears {plan.rows(plan.deleted)}, and {writes}"
        return writes

    def run_headline(self, run: Run) -> str:
        written = run.total("written")
        if run.status != Status.SUCCESS and not written:
            return "nothing changed"
        parts = []
        if any(tally.cleaned for tally in run.entities):
            parts.append(f"{run.deleted:,} cleared")
        if written or not parts:
            parts.append(f"{written:,} written")
        return ", ".join(parts)

    def columns(self, outcome: Outcome) -> list[TallyColumn]:
        counts = count_columns(outcome, written="Written", deleted="Cleared")
        return [TARGET_COLUMN, ENTITY_COLUMN, *counts, *undo_columns(outcome)]

    def undoable_rows(self, run: Run) -> int:
        return run.deleted + run.total("written")

    def chart_size(self, run: Run) -> int:
        return run.total("written")
