"""The only door for front ends: one small service for each subject."""

import os
from functools import partial
from pathlib import Path
from typing import Any

import platformdirs

from ..runs.tidying import erase_expired
from ..runs.workspace_directory import WorkspaceDirectory
from .definitions import DefinitionService
from .files import FileService
from .history import HistoryService
from .notices import NoticeService
from .one_off import OneOffService
from .operations import OperationService
from .packages import PackageService
from .people import PeopleService
from .preferences import PreferenceService
from .processes import ProcessService
from .runs import RunService
from .schedules import ScheduleService
from .snapshots import SnapshotService
from .targets import TargetService
from .task_exports import ParcelService
from .undo import UndoService


def located(path: Path | None = None) -> Path:
    return path or Path(os.environ.get("BESOM_WORKSPACE") or platformdirs.user_data_path("besom"))


def _work(path: Path, parent_task_id: str, worker_input: Any) -> None:
    from .worker import main

    main(path, parent_task_id, worker_input)


class Workspace:
    def __init__(
        self, path: Path | None = None, guest: str | None = None, *, may_fork: bool = False
    ) -> None:
        """Opens it, and creates it on first use. A `guest` is held to their permissions, and creates none.

        `may_fork` is for a short-lived command, whose process can itself become the worker.
        """
        self._folder = folder = WorkspaceDirectory(located(path), create=guest is None, guest=guest)
        self.guest = guest
        if may_fork:
            folder.in_place = partial(_work, folder.path)
        self.path = folder.path
        self.definitions = DefinitionService(folder)
        self.targets = TargetService(folder)
        self.processes = ProcessService(folder)
        self.snapshots = SnapshotService(folder)
        self.runs = RunService(folder)
        self.history = HistoryService(folder)
        self.notices = NoticeService(folder)
        self.undo = UndoService(folder)
        self.one_off = OneOffService(folder)
        self.packages = PackageService(folder)
        self.parcels = ParcelService(folder)
        self.schedules = ScheduleService(folder)
        self.files = FileService(folder)
        self.preferences = PreferenceService(folder)
        self.people = PeopleService(folder)
        self.operations = OperationService(folder)
        self.people.own()  # Someone with no permission gets no further.
        erase_expired(folder)

    def close(self) -> None:
        self._folder.store.close()
