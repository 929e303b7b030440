"""This module marks the plans whose counts an earlier task of the same run may change."""

from collections.abc import Sequence
from dataclasses import replace

from ..model.results.dependence import Bound, RowFlow
from ..model.results.run import Plan


def with_dependence(plans: Sequence[Plan], flows: Sequence[RowFlow]) -> list[Plan]:
    """Return the plans, each with its bound and the tasks that it depends on.

    The plans are in the order in which they would run, and `flows` has an item for each.
    """
    marked: list[Plan] = []
    earlier_changes: dict[str, RowFlow] = {}
    for plan, flow in zip(plans, flows, strict=True):
        effects = {task: _effect(changes, flow, plan) for task, changes in earlier_changes.items()}
        bound = Bound.of_sum(effects.values())
        plan = plan.replace(
            bound=bound,
            depends_on=tuple(task for task, effect in effects.items() if effect != Bound.EXACT),
            may_delete_more=bound.may_rise and bool(flow.removes),
            may_write_more=bound.may_rise and bool(flow.adds),
        )
        marked.append(plan)
        earlier_changes[plan.task] = _possible_changes(plan, flow)
    return marked


def _effect(earlier: RowFlow, flow: RowFlow, plan: Plan) -> Bound:
    """Return what one earlier task's changes can do to the counts of a plan with this flow."""
    shrunk = earlier.removes | earlier.unlinks
    may_rise = bool(earlier.adds & flow.raised_by or shrunk & flow.lowered_by)
    may_fall = bool(earlier.adds & flow.lowered_by or earlier.removes & flow.raised_by)
    values_change = (
        earlier.updates & flow.filters or earlier.unlinks & flow.filters & flow.raised_by
    )
    if values_change or ((may_rise or may_fall) and not flow.moves_together):
        may_rise = may_fall = True
    if not plan.removed and not plan.total("written"):
        may_fall = False  # No count can fall below zero.
    return Bound.of(may_rise=may_rise, may_fall=may_fall)


def _possible_changes(plan: Plan, flow: RowFlow) -> RowFlow:
    """Leave out the kinds of change for which the plan is sure to find no row."""
    if plan.bound.may_rise:
        return flow
    written = plan.total("written")
    return replace(
        flow,
        adds=flow.adds if written else frozenset(),
        removes=flow.removes if plan.deleted else frozenset(),
        updates=flow.updates if written or plan.total("deactivated") else frozenset(),
        unlinks=flow.unlinks if plan.total("unlinked") else frozenset(),
    )
