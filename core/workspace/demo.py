"""A sample workspace, with real targets of its own."""

import shutil
from pathlib import Path

import platformdirs

from ..model.definitions import read_definitions
from ..model.errors import Refused
from ..targets.sqlite.database import create_file
from . import Workspace

_SAMPLES = Path(__file__).parent / "samples"
_MARK = ".besom-demo"


def build_demo(path: Path | None = None) -> Workspace:
    """Afresh, in an empty folder or over an earlier demo; never over anything else."""
    path = path or platformdirs.user_cache_path("besom") / "demo"
    if path.exists() and any(path.iterdir()):
        if not (path / _MARK).exists():
            raise Refused(f"{path} is not empty, and the demo needs a folder of its own.")
        _check_untouched(path)
        shutil.rmtree(path)
    workspace = Workspace(path)
    (path / _MARK).touch(mode=0o600)
    data = workspace.path / "data"
    data.mkdir(mode=0o700)
    for script in _SAMPLES.glob("*.sql"):
        create_file(data / f"{script.stem}.db", script.read_text(encoding="utf-8"))
    workspace.definitions.apply(read_definitions(Path(shutil.copy(_SAMPLES / "besom.yaml", data))))
    return workspace


def _check_untouched(path: Path) -> None:
    """Someone who went on to real work in the demo has history and undo archives there."""
    earlier = Workspace(path)
    targets = [state.definition for state in earlier.targets.all()]
    earlier.close()
    if own := [target.name for target in targets if not Path(target.address.database).is_relative_to(earlier.path)]:
        raise Refused(
            f"The demo in {path} now has a target of yours, '{own[0]}', so it is not built again."
            f" Open it with: besom --workspace {path}"
        )
