"""These dialogs bring a removed task back."""

from typing import Any

from ...core.model.wording import absolute
from ...core.workspace.removed_tasks import BroughtBack
from ..background import call_in_thread
from ..view import View
from .activate import offer_activation
from .picker import Option, Picker


async def bring_back_task(view: View[Any]) -> BroughtBack | None:
    """Let the user pick a removed task, make its last snapshot a draft, and offer to activate."""
    service = view.workspace.snapshots
    removed = await call_in_thread(service.removed)
    choices = [
        Option(job, job, f"{last.body['kind']}, as of {absolute(last.at)}")
        for job, last in removed.items()
    ]
    picker = Picker("Bring back a removed task", choices, empty="No task has been removed.")
    job = await view.dialog(picker)
    if not job:
        return None
    back = await call_in_thread(service.bring_back, job, removed[job].number)
    await offer_activation(view, back.process, back.task)
    if back.notes:
        view.notify(" ".join(back.notes), severity="warning")
    return back
