"""A file of definitions: reading it, writing it, and comparing two."""

import difflib
import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, model_validator

from ..base import Definition, require_unique, validate
from ..errors import Invalid, Refused
from ..units import Duration
from .package import Package
from .process import Process
from .target import Target
from .task import Retention

if TYPE_CHECKING:
    from ruamel.yaml import YAML

MAX_BYTES = 5_000_000
MAX_DEPTH = 30
MAX_VALUES = 500_000
_UNFOLDED_WIDTH = 4096


class Settings(Definition):
    """The settings of a workspace."""

    keep_history: Retention = Duration.parse("2 years")
    """For how long the logs of runs are kept. `none` sets no limit."""
    max_processes: int = Field(default=8, ge=1, le=1000)
    """Without Celery, the scheduler starts no further process while this many are running."""


class Definitions(Definition):
    """A file of definitions, as `besom apply` reads it and `besom dump` writes it."""

    settings: Settings | None = None
    targets: tuple[Target, ...] = ()
    processes: tuple[Process, ...] = ()
    packages: tuple[Package, ...] = ()

    @model_validator(mode="after")
    def _check_unique_names(self) -> Self:
        require_unique("target", (target.name for target in self.targets))
        require_unique("process", (process.name for process in self.processes))
        require_unique("package", (package.name for package in self.packages))
        return self


def read_definitions(path: Path) -> Definitions:
    """Read and validate a YAML file. Relative paths in its URLs start from the file's folder."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise Refused(f"{path} is larger than the limit of {MAX_BYTES // 1_000_000} MB.")
    data = _parse_yaml(content, path.name)
    _check_expanded_size(data, path.name)
    if not isinstance(data, dict):
        problem = "it holds no definitions. Expected the keys 'targets', 'processes' or 'packages'"
        raise Invalid([(path.name, problem)])
    definitions = validate(Definitions, data)
    targets = tuple(target.with_absolute_path(path.parent) for target in definitions.targets)
    return definitions.replace(targets=targets)


def json_schema() -> dict[str, Any]:
    """Return the JSON Schema for editors. It knows the keys and shapes; `apply` checks more."""
    schema = Definitions.model_json_schema()
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "title": "Besom's definitions",
    }


def _yaml_reader() -> "YAML":
    """Return a reader that leaves numbers and dates as text, and refuses a key given twice."""
    from ruamel.yaml import YAML
    from ruamel.yaml.constructor import SafeConstructor
    from ruamel.yaml.error import MarkedYAMLError

    class AsWritten(SafeConstructor):
        """The model decides what is a number or a date, so that a table named 007 stays 007."""

        def check_mapping_key(
            self, node: Any, key_node: Any, mapping: Any, key: Any, value: Any
        ) -> bool:
            # The library's own message would repeat both values, which may be passwords.
            if key in mapping:
                raise MarkedYAMLError(
                    problem=f"the key '{key}' is given twice", problem_mark=key_node.start_mark
                )
            return True

    for tag in ("int", "float", "timestamp"):
        AsWritten.add_constructor(f"tag:yaml.org,2002:{tag}", SafeConstructor.construct_yaml_str)
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = AsWritten
    yaml.max_depth = MAX_DEPTH
    return yaml


def _parse_yaml(content: bytes, file_name: str) -> Any:
    """Return the file's data, or raise `Invalid` with a message that quotes none of its lines."""
    from ruamel.yaml.error import MarkedYAMLError, YAMLError

    reader = _yaml_reader()
    try:
        return reader.load(content)
    except MarkedYAMLError as error:
        # `str(error)` would quote the line, which may hold a password.
        problem = str(error.problem)
        if "depth" in problem:
            problem = f"it nests deeper than {MAX_DEPTH}"
        elif "'\\t'" in problem:
            problem = "a tab is used where YAML needs spaces"
        mark = error.problem_mark
        place = f"{file_name}, line {mark.line + 1}" if mark else file_name
        raise Invalid([(place, problem)]) from None
    except YAMLError:
        problem = "it is not text in UTF-8 or UTF-16. Save it as UTF-8"
        raise Invalid([(file_name, problem)]) from None
    except (TypeError, ValueError, KeyError, AssertionError):
        problem = "it uses a YAML tag, directive or key that definitions have no use for"
        raise Invalid([(file_name, problem)]) from None


def _check_expanded_size(data: Any, file_name: str) -> None:
    """Raise `Invalid` if YAML aliases make a small file expand to very many or very deep values."""
    for count, depth in enumerate(_depths(data, 0)):
        if depth > MAX_DEPTH:
            raise Invalid([(file_name, f"it nests deeper than {MAX_DEPTH}")])
        if count > MAX_VALUES:
            raise Invalid([(file_name, f"its aliases expand to more than {MAX_VALUES:,} values")])


def _depths(data: Any, depth: int) -> Iterator[int]:
    """Yield the depth of a value, and that of every value inside it."""
    yield depth
    for item in _children(data):
        yield from _depths(item, depth + 1)


def _children(data: Any) -> Iterable[Any]:
    """Return the values of a dict or the items of a list. Other data has no children."""
    if isinstance(data, dict):
        return data.values()
    return data if isinstance(data, list) else ()


def to_yaml(data: Any) -> str:
    """Return plain data as YAML.

    A dict or list that has no name and holds no dict is written on one line, so that a cleaner's
    row, for example, is one line of a diff.
    """
    from ruamel.yaml import YAML
    from ruamel.yaml.comments import CommentedMap, CommentedSeq

    def styled(value: Any) -> Any:
        if isinstance(value, dict):
            node = CommentedMap({key: styled(item) for key, item in value.items()})
        elif isinstance(value, list):
            node = CommentedSeq(map(styled, value))
        else:
            return value
        holds_dict = any(isinstance(item, dict) for item in _children(value))
        if value is not data and not holds_dict and "name" not in value:
            node.fa.set_flow_style()
        return node

    yaml = YAML()
    yaml.width = _UNFOLDED_WIDTH
    yaml.indent(mapping=2, sequence=4, offset=2)
    text = io.StringIO()
    yaml.dump(styled(data), text)
    return text.getvalue()


def difference(old: dict[str, Any] | None, new: dict[str, Any] | None) -> list[str]:
    """Return the lines of a diff between two definitions as YAML.

    Each starts with '+', '-' or a space. A line '…' stands for lines that are the same.
    """
    if old == new:
        return []
    before = to_yaml(old).splitlines() if old else []
    after = to_yaml(new).splitlines() if new else []
    # The first three lines are the two file names and the header of the first hunk.
    lines = list(difflib.unified_diff(before, after, lineterm="", n=3))[3:]
    return ["…" if line.startswith("@@") else line for line in lines]
