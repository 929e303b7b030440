"""The form for the settings of the workspace."""

from typing import Any

from ...core.model.base import validate
from ...core.model.definitions.file import Definitions, Settings
from ..background import call_in_thread
from ..dialogs.form import FormDialog
from ..view import View
from ..widgets.form import Field, Input


async def edit_settings(view: View[Any]) -> None:
    """Show the form. Settings have no draft, so saving applies them at once."""
    service = view.workspace.definitions
    definitions = await call_in_thread(service.active)
    settings = definitions.settings or Settings()

    async def submit(entries: dict[str, Any]) -> None:
        await call_in_thread(service.apply, Definitions(settings=validate(Settings, entries)))

    fields = [
        Field(
            "keep_history",
            "Keep history",
            Input(str(settings.keep_history)),
            "Older logs are removed, but for each task's last. Write none to keep all.",
        ),
        Field(
            "max_processes",
            "Side by side",
            Input(str(settings.max_processes)),
            "While so many processes are running, the scheduler starts no other. Not with Celery.",
        ),
    ]
    await view.dialog(FormDialog("Settings", fields, submit))
