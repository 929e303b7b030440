"""What a person is asked before a run."""

from collections.abc import Sequence

from ..model.results.dependence import Bound
from ..model.results.run import Plan
from ..model.units import Duration
from ..model.wording import counted
from ..tasks.kind import earlier_tasks
from .evidence import uncascaded_tables
from .outcomes import wording_of

_DIRECTIONS = {Bound.AT_LEAST: "more", Bound.AT_MOST: "fewer", Bound.ABOUT: "more or fewer"}


def question(plans: Sequence[Plan]) -> str:
    """Return the question that asks a person to agree to the plans of one run."""
    confirmation = wording_of(plans[0]).confirmation(plans[0])
    if confirmation:
        return confirmation.question

    # A cleanup that the guard will suspend is asked about later, in its notice.
    unsuspended = [plan for plan in plans if not plan.notice]
    removing = [plan for plan in unsuspended if plan.removed or plan.may_delete_more]
    deleting = [plan for plan in unsuspended if wording_of(plan).asks_to_delete(plan)]
    unstopped = [plan for plan in plans if not (plan.notice and plan.notice.stops_task)]
    writing = [plan for plan in unstopped if plan.total("written") or plan.may_write_more]
    deactivating = [plan for plan in unsuspended if plan.total("deactivated")]

    actions = []
    if writing:
        actions.append(f"write {_rows(writing, 'written')}")
    if deactivating:
        actions.append(f"deactivate {_rows(deactivating, 'deactivated')}")
    if deleting:
        actions.append(_deletion(deleting))
    request = ", and ".join(actions) or "run it"

    sentences = [f"{request[0].upper()}{request[1:]}?"]
    bound = Bound.of_sum(plan.bound for plan in plans)
    if bound != Bound.EXACT:
        sentences.append(f"After {earlier_tasks(plans)}, there may be {_DIRECTIONS[bound]}.")
    if removing or deleting:
        sentences.append(_undo_promise(removing or deleting, also_writes=bool(writing)))
    if any(plan.needs_consent for plan in unsuspended):
        sentences.append(f"That includes {uncascaded_tables(unsuspended)}, now and in later runs.")
    if len(writing) < len(plans):
        sentences.append("The guard will suspend the writing until you release it.")
    elif any(plan.notice for plan in plans):
        sentences.append("The guard will suspend the cleanup until you release it.")
    return " ".join(sentences)


def button_label(plans: Sequence[Plan]) -> str:
    """Return the label of the button that agrees to the plans."""
    confirmation = wording_of(plans[0]).confirmation(plans[0])
    if confirmation:
        return confirmation.button
    deleting = [
        plan for plan in plans if not plan.notice and (plan.deleted or plan.may_delete_more)
    ]
    return f"Delete {_rows(deleting, 'deleted')}" if deleting else "Run"


def _rows(plans: Sequence[Plan], count: str) -> str:
    """Add up one of the plans' counts, with the words that say how far the sum holds."""
    rows = sum(plan.total(count) for plan in plans)
    return Bound.of_sum(plan.bound for plan in plans).before(counted(rows, "row"))


def _deletion(plans: Sequence[Plan]) -> str:
    """Add up what the plans delete and unlink, as a part of the question."""
    bound = Bound.of_sum(plan.bound for plan in plans)
    deletion = f"delete {_rows(plans, 'deleted')}"
    if bound == Bound.EXACT:  # Otherwise the number of entities is not known either.
        entities = sum(wording_of(plan).deleting_entities(plan) for plan in plans) or len(plans)
        deletion += f" from {counted(entities, 'entity', 'entities')}"
    unlinked = sum(plan.total("unlinked") for plan in plans)
    return f"{deletion}, and unlink {bound.before(f'{unlinked:,}')}" if unlinked else deletion


def _undo_promise(plans: Sequence[Plan], *, also_writes: bool) -> str:
    """Say whether, and for how long, all that the plans remove can be put back."""
    retentions = [plan.undo for plan in plans if plan.undo]
    if not retentions:
        return "This cannot be undone."
    has_gaps = any(tally.no_undo for plan in plans for tally in plan.entities)
    if has_gaps or len(retentions) < len(plans):
        return "Some of this cannot be undone."
    shortest = min(retentions, key=lambda retention: Duration.parse(retention).seconds)
    return f"{'The cleanup' if also_writes else 'It'} can be undone for {shortest}."
