"""What a person is asked before a run."""

from collections.abc import Sequence

from ..model.results.run import Plan
from ..model.units import Duration
from ..model.wording import counted
from .evidence import uncascaded_tables
from .outcomes import wording_of


def question(plans: Sequence[Plan]) -> str:
    """Return the question that asks a person to agree to the plans of one run."""
    confirmation = wording_of(plans[0]).confirmation(plans[0])
    if confirmation:
        return confirmation.question

    # A cleanup that the guard will suspend is asked about later, in its notice.
    unsuspended = [plan for plan in plans if not plan.notice]
    removing = [plan for plan in unsuspended if plan.removed]
    deleting = [plan for plan in unsuspended if wording_of(plan).asks_to_delete(plan)]
    writing = [plan for plan in plans if not (plan.notice and plan.notice.stops_task)]
    written = sum(plan.total("written") for plan in writing)
    deactivated = sum(plan.total("deactivated") for plan in unsuspended)

    actions = []
    if written:
        actions.append(f"write {counted(written, 'row')}")
    if deactivated:
        actions.append(f"deactivate {counted(deactivated, 'row')}")
    if deleting:
        actions.append(_deletion(deleting))
    request = ", and ".join(actions) or "run it"

    sentences = [f"{request[0].upper()}{request[1:]}?"]
    if removing or deleting:
        sentences.append(_undo_promise(removing or deleting, also_writes=written > 0))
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
    rows = sum(plan.deleted for plan in plans if not plan.notice)
    return f"Delete {counted(rows, 'row')}" if rows else "Run"


def _deletion(plans: Sequence[Plan]) -> str:
    """Add up what the plans delete and unlink, as a part of the question."""
    rows = counted(sum(plan.deleted for plan in plans), "row")
    entities = sum(wording_of(plan).deleting_entities(plan) for plan in plans) or len(plans)
    deletion = f"delete {rows} from {counted(entities, 'entity', 'entities')}"
    unlinked = sum(plan.total("unlinked") for plan in plans)
    return f"{deletion}, and unlink {unlinked:,}" if unlinked else deletion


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
