"""A purge's plans and runs in words and columns."""

from ...model.results.run import Outcome, Plan, Run, Status
from ...model.wording import counted
from ..kind import ENTITY_COLUMN, TARGET_COLUMN, TallyColumn, Wording, count_columns


class PurgeWording(Wording):
    """A purge speaks of the rows that it deletes and unlinks, and of the roots that stay."""

    def plan_headline(self, plan: Plan) -> str:
        deletion = plan.rows(plan.deleted)
        if not plan.depends_on:  # Otherwise the number of entities is not known either.
            deletion += f" from {self._entities(plan)}"
        if plan.notice:
            return f"asks before it deletes {deletion}"
        unlinked = plan.total("unlinked")
        if unlinked:
            return f"deletes {deletion}, and unlinks {plan.bound.before(f'{unlinked:,}')}"
        return f"deletes {deletion}"

    def run_headline(self, run: Run) -> str:
        staying = _staying(run)
        if not run.removed:
            if run.status == Status.SUCCESS and not staying:
                return "nothing to delete"
            return f"nothing deleted{staying}"
        deletion = f"{counted(run.deleted, 'row')} deleted from {self._entities(run)}"
        unlinked = run.total("unlinked")
        if unlinked:
            deletion += f", {unlinked:,} unlinked"
        return deletion + staying

    def columns(self, outcome: Outcome) -> list[TallyColumn]:
        counts = count_columns(
            outcome,
            deleted="Deleted",
            unlinked="Unlinked",
            held="Held",
            spared="Spared",
            undated="Undated",
        )
        return [TARGET_COLUMN, ENTITY_COLUMN, *counts]

    def chart_size(self, run: Run) -> int | None:
        """Return the number of roots that the run counted."""
        return run.size

    def _entities(self, outcome: Outcome) -> str:
        """Count the entities that lose rows. If none does, the root entity counts."""
        return counted(self.deleting_entities(outcome) or 1, "entity", "entities")


def _staying(run: Run) -> str:
    """Return the end of a headline that counts the roots which are held or left, if any are."""
    counts = {"held": run.total("held"), "left": run.remaining}
    parts = [f"{counted(roots, 'root')} {word}" for word, roots in counts.items() if roots]
    return f"; {', '.join(parts)}" if parts else ""
