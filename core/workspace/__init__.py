"""A `Workspace` is the only way for a front end to use the core.

It has one small service for each subject, and every service checks the caller's permissions.
"""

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
from .trust import TrustService
from .undo import UndoService


def workspace_path(path: Path | None = None) -> Path:
    """Return `path` if it is given, else $BESOM_WORKSPACE, else the user's data directory."""
    return path or Path(os.environ.get("BESOM_WORKSPACE") or platformdirs.user_data_path("besom"))


def _become_worker(path: Path, parent_task_id: str, worker_input: Any) -> None:
    """Run the worker in this process. Its modules are imported only now, as they are many."""
    from .worker import main

    main(path, parent_task_id, worker_input)


class Workspace:
    """A workspace holds definitions, history and archives. This is one person's access to it."""

    def __init__(
        self, path: Path | None = None, guest: str | None = None, *, may_fork: bool = False
    ) -> None:
        """Open the workspace, and create it on first use.

        A `guest` is limited to their permissions, and never creates a workspace. `may_fork` is for
        a short-lived command, whose process can fork the worker instead of starting a new one.
        """
        directory = WorkspaceDirectory(workspace_path(path), create=guest is None, guest=guest)
        self._directory = directory
        self.guest = guest
        if may_fork:
            directory.forked_worker = partial(_become_worker, directory.path)
        self.path = directory.path
        self.definitions = DefinitionService(directory)
        self.targets = TargetService(directory)
        self.trust = TrustService(directory)
        self.processes = ProcessService(directory)
        self.snapshots = SnapshotService(directory)
        self.runs = RunService(directory)
        self.history = HistoryService(directory)
        self.notices = NoticeService(directory)
        self.undo = UndoService(directory)
        self.one_off = OneOffService(directory)
        self.packages = PackageService(directory)
        self.task_exports = TaskExportService(directory)
        self.schedules = ScheduleService(directory)
        self.files = FileService(directory)
        self.preferences = PreferenceService(directory)
        self.people = PeopleService(directory)
        self.operations = OperationService(directory)
        self.people.my_permissions()  # This refuses a guest who has no permission.
        erase_expired(directory)

    def close(self) -> None:
        """Close the connections to the store."""
        self._directory.store.close()
