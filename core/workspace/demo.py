"""A sample workspace, with real targets of its own."""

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
_PROCESS, _ROUTE = "webshop", "price-export"


def build_demo(path: Path | None = None) -> Workspace:
    """Afresh, in an empty folder or over an earlier demo; never over anything else."""
    path = path or platformdirs.user_cache_path("besom") / "demo"
    if path.exists() and any(path.iterdir()):
        if not (path / DEMO_MARK).exists():
            raise Refused(f"{path} is not empty, and the demo needs a folder of its own.")
        _check_untouched(path)
        shutil.rmtree(path)
    WorkspaceDirectory(path, create=True, apart=True).store.close()
    (path / DEMO_MARK).touch(mode=0o600)
    workspace = Workspace(path)
    data = workspace.path / "data"
    data.mkdir(mode=0o700)
    for script in _SAMPLES.glob("*.sql"):
        create_file(data / f"{script.stem}.db", script.read_text(encoding="utf-8"))
    (data / "exchange").mkdir(mode=0o700)
    shutil.copyfile(_SAMPLES / "suppliers.csv", data / "exchange" / "suppliers.csv")
    shutil.copyfile(_SAMPLES / "catalogue.trig", data / "catalogue.trig")
    workspace.definitions.apply(read_definitions(Path(shutil.copy(_SAMPLES / "besom.yaml", data))))
    _suspend_a_cleanup(workspace)
    return workspace


def _suspend_a_cleanup(workspace: Workspace) -> None:
    """By real runs: the prices are exported, and then a change to the filter drops one of two price lists."""
    directory = WorkspaceDirectory(workspace.path, create=False)

    def run() -> None:
        parent = str(uuid.uuid4())
        with local.launching(directory, parent):
            with directory.store.writing() as connection:
                store = directory.definitions(connection)
                process = store.processes(_PROCESS)[_PROCESS].current
                queue_tasks(store, process, [process.task(_ROUTE)], parent)
            work(directory, parent)

    for _ in range(3):
        run()
    (process,) = (
        each for each in workspace.definitions.active().processes if each.name == _PROCESS
    )
    narrowed = process.task(_ROUTE).replace(where=Filter.parse("list_id in (1)"))
    workspace.processes.save_task(_PROCESS, narrowed, process.step_of(_ROUTE), _ROUTE)
    workspace.processes.activate(_PROCESS)
    run()
    directory.store.close()


def _check_untouched(path: Path) -> None:
    """Someone who went on to real work in the demo has history and undo archives there."""
    earlier = Workspace(path)
    targets = [state.definition for state in earlier.targets.all()]
    earlier.close()
    if own := [
        target.name
        for target in targets
        if not Path(target.address.database).is_relative_to(earlier.path)
    ]:
        raise Refused(
            f"The demo in {path} now has a target of yours, '{own[0]}', so it is not built again."
            f" Open it with: besom --workspace {path}"
        )
