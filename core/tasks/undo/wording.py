"""An undo's plans and runs in words and columns."""

from ...model.results.run import Outcome, Plan, Run
from ...model.wording import counted
from ..kind import ENTITY_COLUMN, TARGET_COLUMN, Confirmation, TallyColumn, Wording, count_columns


class UndoWording(Wording):
    """An undo speaks of the rows and links that it puts back."""

    def plan_headline(self, plan: Plan) -> str:
        if plan.deleted:
            return f"removes {_rows_of_run(plan)}{_old_rows(plan, ', and puts back {}')}"
        restored = f"puts back {_rows_and_links(plan)} of run {plan.undoes}"
        return restored + _other_rows(plan, skipped="cannot come back")

    def run_headline(self, run: Run) -> str:
        if run.deleted:
            return f"{_rows_of_run(run)} removed{_old_rows(run, ', {} put back')}"
        restored = f"{_rows_and_links(run)} of run {run.undoes} put back"
        return restored + _other_rows(run, skipped="not")

    def columns(self, outcome: Outcome) -> list[TallyColumn]:
        if outcome.deleted:
            counts = count_columns(outcome, deleted="Removed", written="Restored")
            return [TARGET_COLUMN, ENTITY_COLUMN, *counts]
        counts = count_columns(
            outcome,
            written="Restored",
            relinked="Relinked",
            present="Back already",
            skipped="Not restored",
        )
        return [TARGET_COLUMN, ENTITY_COLUMN, *counts]

    def chart_size(self, run: Run) -> None:
        """Return None, since an undo is listed among runs that it cannot be compared with."""
        return None

    def task_label(self, run: Run) -> str:
        """Return a neutral label, since the name is that of the task whose run is undone."""
        return "Task"

    def confirmation(self, plan: Plan) -> Confirmation:
        """A plan that names no run stands for the undos of several."""
        if plan.deleted and plan.undoes is None:
            return Confirmation(
                question=f"Put back {_rows_and_links(plan)}, and remove"
                f" {counted(plan.deleted, 'row')} that these runs wrote?",
                button="Undo these runs",
            )
        if plan.deleted:
            return Confirmation(
                question=f"Remove {_rows_of_run(plan)}{_old_rows(plan, ', and put back {}')}?"
                " The run's rows are still as it wrote them.",
                button=f"Remove {counted(plan.deleted, 'row')}",
            )
        promise = "No row that is there now is overwritten."
        if plan.total("overwritten"):
            promise = "Only values that the route wrote are overwritten."
        elif plan.total("relinked"):
            promise = "Apart from those links, no row that is there now is changed."
        return Confirmation(
            question=f"Put back {_rows_and_links(plan)}? {promise}",
            button=f"Put back {counted(plan.total('written'), 'row')}",
        )

    def undo_refusal(self, run: Run) -> str:
        return f"Run {run.id} is an undo. To remove its rows again, run {run.task}."


def _rows_of_run(undo: Outcome) -> str:
    return f"{counted(undo.deleted, 'row')} of run {undo.undoes}"


def _old_rows(undo: Outcome, phrase: str) -> str:
    """Return the phrase with the number of cleared rows that come back, if any do."""
    rows = undo.total("written")
    return phrase.format(counted(rows, "old row")) if rows else ""


def _rows_and_links(undo: Outcome) -> str:
    rows = counted(undo.total("written"), "row")
    links = undo.total("relinked")
    return f"{rows} and {counted(links, 'link')}" if links else rows


def _other_rows(undo: Outcome, skipped: str) -> str:
    """Return the end of a headline, which counts the rows that the undo does not write."""
    words = {"skipped": skipped, "present": "back already"}
    return "".join(
        f", {undo.total(count):,} {word}" for count, word in words.items() if undo.total(count)
    )
