"""What a person is asked before a run."""

from collections.abc import Sequence

from ..model.results.run import Plan
from ..model.units import Duration
from ..model.wording import counted
from .outcomes import entities_in, restored_in, unlinked_in


def question(plans: Sequence[Plan]) -> str:
    """What a person agrees to."""
    if plans[0].kind == "undo":
        return f"Put back {restored_in(plans[0])}? No row that is there now is overwritten."
    if plans[0].kind == "import":
        new = sum(tally.mode == "create" for tally in plans[0].entities)
        creating = f"Create {counted(new, 'table')}, and insert" if new else "Insert"
        return f"{creating} {counted(plans[0].total('written'), 'row')}? No row that is there now is changed."
    going = [plan for plan in plans if plan.removed and not plan.notice]
    deleting = [
        plan for plan in plans if not plan.notice and (plan.deleted or plan.kind == "cleaner")
    ]
    amounts = {
        "write": sum(p.total("written") for p in plans),
        "deactivate": sum(p.total("deactivated") for p in going),
    }
    parts = [f"{word} {counted(rows, 'row')}" for word, rows in amounts.items() if rows]
    if deleting:
        rows = counted(sum(plan.deleted for plan in deleting), "row")
        parts.append(
            f"delete {rows} from {entities_in(deleting)}{unlinked_in(deleting, ', and unlink {}')}"
        )
    asked = ", and ".join(parts) or "run it"
    keeps = {plan.undo for plan in going or deleting}
    if None in keeps:
        back = " This cannot be undone." if len(keeps) == 1 else " Some of this cannot be undone."
    else:
        shortest = min(keeps, key=lambda keep: Duration.parse(str(keep)).seconds, default=None)
        back = (
            f" {'The cleanup' if amounts['write'] else 'It'} can be undone for {shortest}."
            * bool(shortest)
        )
    waiting = " The guard will suspend the cleanup until you release it." * any(
        plan.notice for plan in plans
    )
    return f"{asked[0].upper()}{asked[1:]}?{back}{waiting}"


def verb(plans: Sequence[Plan]) -> str:
    """The label of the button that agrees."""
    if plans[0].kind == "undo":
        return f"Put back {counted(plans[0].total('written'), 'row')}"
    if plans[0].kind == "import":
        return f"Import {counted(plans[0].total('written'), 'row')}"
    rows = sum(plan.deleted for plan in plans if not plan.notice)
    return f"Delete {counted(rows, 'row')}" if rows else "Run"
