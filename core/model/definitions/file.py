"""A file of definitions: reading it, writing it, and comparing two."""

import difflib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from ..base import Definition, require_unique, validate
from ..errors import Invalid, Refused
from ..units import Duration
from .package import Package
from .process import Process
from .target import Target
from .task import Retention

MAX_BYTES = 5_000_000
MAX_DEPTH = 30
MAX_VALUES = 500_000


class Settings(Definition):
    keep_history: Retention = Duration.parse("2 years")
    """For how long the logs of runs are kept; `none` sets no limit."""
    max_processes: int = Field(default=8, ge=1, le=1000)
    """Without Celery: how many processes may be running for the scheduler to start another."""


class Definitions(Definition):
    settings: Settings | None = None
    targets: tuple[Target, ...] = ()
    processes: tuple[Process, ...] = ()
    packages: tuple[Package, ...] = ()

    @model_validator(mode="after")
    def _unique(self) -> Self:
        require_unique("target", (target.name for target in self.targets))
        require_unique("process", (process.name for process in self.processes))
        require_unique("package", (package.name for package in self.packages))
        return self


def read_definitions(path: Path) -> Definitions:
    """Relative paths in the file's URLs start from its folder."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise Refused(f"{path} is larger than the limit of {MAX_BYTES // 1_000_000} MB.")
    data = _load(content, path.name)
    if not isinstance(data, dict):
        raise Invalid(
            [
                (
                    path.name,
                    "it holds no definitions. Expected the keys 'targets', 'processes' or 'packages'",
                )
            ]
        )
    definitions = validate(Definitions, data)
    return definitions.replace(
        targets=tuple(target.anchored(path.parent) for target in definitions.targets)
    )


def json_schema() -> dict[str, Any]:
    """For editors. It knows the keys and their shapes; `apply` checks more."""
    schema = Definitions.model_json_schema()
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "title": "Besom's definitions",
    }


def _load(content: bytes, name: str) -> Any:
    from ruamel.yaml import YAML
    from ruamel.yaml.constructor import SafeConstructor
    from ruamel.yaml.error import MarkedYAMLError, YAMLError

    class AsWritten(SafeConstructor):
        """The model decides what is a number or a date, so that a table named 007 stays 007."""

        def check_mapping_key(
            self, node: Any, key_node: Any, mapping: Any, key: Any, value: Any
        ) -> bool:
            if key in mapping:  # The library's own message would repeat both values.
                raise MarkedYAMLError(
                    problem=f"the key '{key}' is given twice", problem_mark=key_node.start_mark
                )
            return True

    for tag in ("int", "float", "timestamp"):
        AsWritten.add_constructor(f"tag:yaml.org,2002:{tag}", SafeConstructor.construct_yaml_str)
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = AsWritten
    yaml.max_depth = MAX_DEPTH
    try:
        data = yaml.load(content)
    except MarkedYAMLError as error:
        # Not str(error): it quotes the line, which may hold a password.
        mark = error.problem_mark
        problem = (
            f"it nests deeper than {MAX_DEPTH}"
            if "depth" in str(error.problem)
            else str(error.problem)
        )
        problem = "a tab is used where YAML needs spaces" if "'\\t'" in problem else problem
        raise Invalid([(f"{name}, line {mark.line + 1}" if mark else name, problem)]) from None
    except YAMLError:
        raise Invalid([(name, "it is not text in UTF-8 or UTF-16. Save it as UTF-8")]) from None
    except (TypeError, ValueError, KeyError, AssertionError):
        raise Invalid(
            [(name, "it uses a YAML tag, directive or key that definitions have no use for")]
        ) from None
    for count, _ in enumerate(_values(data, name, 0)):
        if count > MAX_VALUES:
            raise Invalid([(name, f"its aliases expand to more than {MAX_VALUES:,} values")])
    return data


def _values(data: Any, name: str, depth: int) -> Iterator[Any]:
    if depth > MAX_DEPTH:
        raise Invalid([(name, f"it nests deeper than {MAX_DEPTH}")])
    yield data
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _values(item, name, depth + 1)


def to_yaml(data: Any) -> str:
    from ruamel.yaml import YAML
    from ruamel.yaml.comments import CommentedMap, CommentedSeq

    def styled(value: Any) -> Any:
        """Short things without a name stand on one line, so that a row is a line of a diff."""
        if not isinstance(value, dict | list):
            return value
        is_map = isinstance(value, dict)
        node = (
            CommentedMap({k: styled(v) for k, v in value.items()})
            if is_map
            else CommentedSeq(map(styled, value))
        )
        nested = any(isinstance(item, dict) for item in (value.values() if is_map else value))
        if value is not data and not nested and "name" not in value:
            node.fa.set_flow_style()
        return node

    yaml = YAML()
    yaml.width = 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    text = io.StringIO()
    yaml.dump(styled(data), text)
    return text.getvalue()


def difference(old: dict[str, Any] | None, new: dict[str, Any] | None) -> list[str]:
    """Lines of YAML that start with '+', '-' or a space; '…' stands for lines that are the same."""
    if old == new:
        return []
    before, after = (to_yaml(data).splitlines() if data else [] for data in (old, new))
    lines = list(difflib.unified_diff(before, after, lineterm="", n=3))[3:]
    return ["…" if line.startswith("@@") else line for line in lines]
