"""This module builds the demo: a sample workspace with real targets of its own."""

import shutil
import uuid
from pathlib import Path

import platformdirs

from ..model.definitions.file import read_definitions
from ..model.errors import Refused
from ..model.filters.parser import Filter
from ..runs import local
from ..runs.starting import queue_tasks
from ..runs.workspace_directory import DEMO_MARK, WorkspaceDirectory
from ..targets.sqlite.database import create_file
from . import Workspace
from .worker import work

_SAMPLES = Path(__file__).parent / "samples"
_PROCESS = "webshop"
_ROUTE = "price-export"
_USUAL_RUNS = 3


def build_demo(path: Path | None = None) -> Workspace:
    """Build the demo afresh, and return it opened.

    It goes into an empty directory or replaces an earlier demo, and never replaces anything else.
    """
    path = path or platformdirs.user_cache_path("besom") / "demo"
    if path.exists() and any(path.iterdir()):
        if not (path / DEMO_MARK).exists():
            raise Refused(f"{path} is not empty, and the demo needs a folder of its own.")
        _require_only_sample_targets(path)
        shutil.rmtree(path)
    WorkspaceDirectory(path, create=True, ignore_environment=True).store.close()
    (path / DEMO_MARK).touch(mode=0o600)
    workspace = Workspace(path)
    data = workspace.path / "data"
    _create_sample_targets(data)
    definitions_file = data / "besom.yaml"
    shutil.copy(_SAMPLES / "besom.yaml", definitions_file)
    workspace.definitions.apply(read_definitions(definitions_file))
    _suspend_a_cleanup(workspace)
    return workspace


def _create_sample_targets(data: Path) -> None:
    """Create the directory `data`, with the SQLite databases, the CSV file and the RDF file."""
    data.mkdir(mode=0o700)
    for script in _SAMPLES.glob("*.sql"):
        create_file(data / f"{script.stem}.db", script.read_text(encoding="utf-8"))
    (data / "exchange").mkdir(mode=0o700)
    shutil.copyfile(_SAMPLES / "suppliers.csv", data / "exchange" / "suppliers.csv")
    shutil.copyfile(_SAMPLES / "catalogue.trig", data / "catalogue.trig")


def _suspend_a_cleanup(workspace: Workspace) -> None:
    """Give the demo an open notice, by real runs.

    The prices are exported a few times. Then a change to the filter drops one of two price lists,
    and the guard suspends the cleanup of its rows.
    """
    directory = WorkspaceDirectory(workspace.path, create=False)
    for _ in range(_USUAL_RUNS):
        _run_route(directory)
    processes = {process.name: process for process in workspace.definitions.active().processes}
    process = processes[_PROCESS]
    narrowed = process.task(_ROUTE).replace(where=Filter.parse("list_id in (1)"))
    workspace.processes.save_task(_PROCESS, narrowed, process.step_of(_ROUTE), _ROUTE)
    workspace.processes.activate(_PROCESS)
    _run_route(directory)
    directory.store.close()


def _run_route(directory: WorkspaceDirectory) -> None:
    """Run the demo's route to its end in this process, which is quicker than starting a worker."""
    parent_task_id = str(uuid.uuid4())
    with local.launching(directory, parent_task_id):
        with directory.store.writing() as connection:
            store = directory.definitions(connection)
            process = store.processes(_PROCESS)[_PROCESS].current
            queue_tasks(store, process, [process.task(_ROUTE)], parent_task_id)
        work(directory, parent_task_id)


def _require_only_sample_targets(path: Path) -> None:
    """Refuse to replace a demo that has a target outside itself.

    Someone who went on to real work in the demo has history and undo archives there.
    """
    earlier_demo = Workspace(path)
    targets = [state.definition for state in earlier_demo.targets.all()]
    earlier_demo.close()
    for target in targets:
        if not Path(target.address.database).is_relative_to(earlier_demo.path):
            raise Refused(
                f"The demo in {path} now has a target of yours, '{target.name}', "
                f"so it is not built again. Open it with: besom --workspace {path}"
            )
