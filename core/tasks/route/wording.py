"""A route's plans and runs in words and columns."""

from ...model.results.run import Outcome, Plan, Run, Status
from ..kind import ENTITY_COLUMN, TARGET_COLUMN, TallyColumn, Wording, count_columns, undo_columns


class RouteWording(Wording):
    """A route speaks of the rows that it writes, and of those that have left its scope."""

    def plan_headline(self, plan: Plan) -> str:
        writes = f"writes {plan.rows(plan.total('written'))}"
        if plan.notice and plan.notice.stops_task:
            writes = f"asks before it {writes}, of which {plan.notice.rows:,} replace others' rows"
        if not plan.removed and not plan.may_delete_more:
            return writes
        verb = "deletes" if self.asks_to_delete(plan) else "deactivates"
        cleanup = f"{verb} {plan.bound.before(f'{plan.removed:,}')}"
        if plan.transmitted:
            cleanup += f" of the {plan.transmitted:,} that it has transmitted"
        if plan.notice and not plan.notice.stops_task:
            return f"{writes}, and asks before it {cleanup}"
        return f"{writes}, and {cleanup}"

    def run_headline(self, run: Run) -> str:
        parts = [
            f"{run.total(count):,} {count}"
            for count in ("written", "deactivated", "deleted")
            if run.total(count)
        ]
        if parts:
            return ", ".join(parts)
        return "in step: nothing to write" if run.status == Status.SUCCESS else "nothing written"

    def columns(self, outcome: Outcome) -> list[TallyColumn]:
        counts = count_columns(
            outcome,
            written="Written",
            overwritten="Of them never sent",
            deactivated="Deactivated",
            deleted="Deleted",
            spared="Kept",
            skipped="Another route's",
        )
        return [TARGET_COLUMN, ENTITY_COLUMN, *counts, *undo_columns(outcome)]

    def chart_size(self, run: Run) -> int | None:
        """Return the number of rows in the route's scope."""
        return run.size

    def undoable_rows(self, run: Run) -> int:
        return run.removed + run.total("overwritten")

    def missing_archive(self, run: Run) -> str:
        usual_reasons = super().missing_archive(run).removesuffix(".")
        return f"{usual_reasons}, or its destination is one that cannot be undone."
