"""What a person is asked before a run."""

from collections.abc import Sequence

from ..model.results.dependence import Bound
from ..model.results.run import Plan, Tally
from ..model.units import Duration
from ..model.wording import counted, listed
from ..tasks.kind import Confirmation, earlier_tasks
from ..tasks.registry import kind_named
from .evidence import uncascaded_tables
from .outcomes import wording_of

_MOST_ENTITIES_NAMED = 5
_DIRECTIONS = {Bound.AT_LEAST: "more", Bound.AT_MOST: "fewer", Bound.ABOUT: "more or fewer"}


def question(plans: Sequence[Plan]) -> str:
    """Return the question that asks a person to agree to the plans of one run."""
    confirmation = _own_confirmation(plans)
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
    at_stake = [plan for plan in unsuspended if plan in removing or plan in deleting]
    if any(plan.entities for plan in at_stake):
        writes_stay = any(not _undo_takes_back_writes(plan) for plan in writing)
        sentences.append(_undo_promise(at_stake, writes_stay=writes_stay))
    overwriting = [plan for plan in writing if plan.total("overwritten")]
    if overwriting:
        sentences.append(_overwrites(overwriting))
    if any(plan.needs_consent for plan in unsuspended):
        sentences.append(f"That includes {uncascaded_tables(unsuspended)}, now and in later runs.")
    if len(unstopped) < len(plans):
        sentences.append("The guard will suspend the writing until you release it.")
    elif any(plan.notice for plan in plans):
        sentences.append("The guard will suspend the cleanup until you release it.")
    return " ".join(sentences)


def button_label(plans: Sequence[Plan]) -> str:
    """Return the label of the button that agrees to the plans."""
    confirmation = _own_confirmation(plans)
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


def _own_confirmation(plans: Sequence[Plan]) -> Confirmation | None:
    """Return the words of a kind that has its own. Several undos are asked about as one."""
    together = plans[0]
    if together.is_undo and len(plans) > 1:
        entities = tuple(tally for plan in plans for tally in plan.entities)
        together = together.replace(entities=entities, undoes=None)
    return wording_of(together).confirmation(together)


def _deletion(plans: Sequence[Plan]) -> str:
    """Add up what the plans delete and unlink, as a part of the question."""
    bound = Bound.of_sum(plan.bound for plan in plans)
    deletion = f"delete {_rows(plans, 'deleted')}"
    if bound == Bound.EXACT:  # Otherwise the number of entities is not known either.
        entities = sum(wording_of(plan).deleting_entities(plan) for plan in plans) or len(plans)
        deletion += f" from {counted(entities, 'entity', 'entities')}"
    unlinked = sum(plan.total("unlinked") for plan in plans)
    return f"{deletion}, and unlink {bound.before(f'{unlinked:,}')}" if unlinked else deletion


def _undo_takes_back_writes(plan: Plan) -> bool:
    """Return whether an undo removes what the task writes. That of a route leaves it."""
    is_archived = bool(plan.undo) and not any(tally.no_undo for tally in plan.entities)
    return is_archived and not kind_named(plan.kind).tracks_transmitted


def _overwrites(plans: Sequence[Plan]) -> str:
    """Say how many rows routes overwrite that they never sent, and whether there is a way back."""
    overwrites = f"It overwrites {_rows(plans, 'overwritten')} that it never sent"
    if all(plan.undo for plan in plans):
        return f"{overwrites}, which can be undone."
    return f"{overwrites}, and nothing brings back the old values."


def _undo_promise(plans: Sequence[Plan], *, writes_stay: bool) -> str:
    """Say which entities cannot be brought back, and for how long the others can."""
    lost: list[str] = []
    retentions: list[str] = []
    for plan in plans:
        for tally in _entities_that_lose_rows(plan):
            if plan.undo and not tally.no_undo:
                retentions.append(plan.undo)
            else:
                lost.append(f"{tally.target}.{tally.entity}")
    names = listed(list(dict.fromkeys(lost)), _MOST_ENTITIES_NAMED)
    if not retentions:
        return f"This cannot be undone, so nothing brings back the rows of {names}."
    shortest = min(retentions, key=lambda retention: Duration.parse(retention).seconds)
    if lost:
        return f"For {names} this cannot be undone. The rest can be undone for {shortest}."
    return f"{'The cleanup' if writes_stay else 'It'} can be undone for {shortest}."


def _entities_that_lose_rows(plan: Plan) -> Sequence[Tally]:
    """Return the entities at stake. A cleaner's empty ones count too, since they may yet fill."""
    changed = [
        tally for tally in plan.entities if tally.deleted or tally.unlinked or tally.deactivated
    ]
    if changed and len(changed) >= wording_of(plan).deleting_entities(plan):
        return changed
    return plan.entities
