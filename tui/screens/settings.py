"""The settings of the workspace."""

from typing import Any

from ...core.model.base import validate
from ...core.model.definitions.file import Definitions, Settings
from ..background import ask
from ..dialogs.form import FormDialog
from ..view import View
from ..widgets.form import Field, Input


async def edit_settings(view: View[Any]) -> None:
    service = view.workspace.definitions
    old = (await ask(service.active)).settings or Settings()

    async def submit(entries: dict[str, Any]) -> None:
        await ask(service.apply, Definitions(settings=validate(Settings, entries)))

    hint = "Older logs are removed, but for each task's last. Write none to keep all."
    most = "While so many processes are running, the scheduler starts no other. Not with Celery."
    fields = [
        Field("keep_history", "Keep history", Input(str(old.keep_history)), hint),
        Field("max_processes", "Side by side", Input(str(old.max_processes)), most),
    ]
    await view.dialog(FormDialog("Settings", fields, submit))
