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
from .task_exports import TaskExportService
from .undo import UndoService


def workspace_path(path: Path | None = None) -> Path:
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
        self._directory = directory = WorkspaceDirectory(
            workspace_path(path), create=guest is None, guest=guest
        )
        self.guest = guest
        if may_fork:
            directory.in_place = partial(_work, directory.path)
        self.path = directory.path
        self.definitions = DefinitionService(directory)
        self.targets = TargetService(directory)
        self.processes = ProcessService(directory)
        self.snapshots = SnapshotService(directory)
        self.runs = RunService(directory)
        self.history = HistoryService(directory)
        self.notices = NoticeService(directory)
        self.undo = UndoService(directory)
        self.one_off = OneOffService(directory)
        self.packages = PackageService(directory)
        self.parcels = TaskExportService(directory)
        self.schedules = ScheduleService(directory)
        self.files = FileService(directory)
        self.preferences = PreferenceService(directory)
        self.people = PeopleService(directory)
        self.operations = OperationService(directory)
        self.people.own()  # Someone with no permission gets no further.
        erase_expired(directory)

    def close(self) -> None:
        self._directory.store.close()
