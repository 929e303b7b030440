"""Opening the files that travel between workspaces: packages and exported tasks.

Both are row files whose first heading names their format and version. A file may come from anyone,
so nothing in it is taken on trust.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from ...archive.key import Password
from ...archive.rowfile import MAGIC, ArchiveError, Reader, file_errors
from ...model.base import validate
from ...model.definitions.package import TO_OUTPUT
from ...model.errors import Invalid, Refused
from ...targets.base.replacing import check_replaceable, os_errors, replacing

T = TypeVar("T")

VERSION = 1
MOST_ROW_BYTES = 64_000_000
MOST_HEADING_BYTES = 8_000_000

_IMPORT_COMMANDS = {"package": "besom import", "task": "besom task import"}
_MAX_PROBLEM_LENGTH = 300


def check_destination(path: Path) -> None:
    """Refuse a path that an export cannot write to, or where it would replace another kind of file.

    A slip of the name must not cost a database, so only an empty file or an earlier export is
    replaced.
    """
    with os_errors(path):
        if not path.resolve().parent.is_dir():
            raise Refused(f"There is no folder {path.parent}.")
        if path.exists():
            if not path.is_file():
                raise Refused(
                    f"{path} is not a file. To write to standard output, use -o {TO_OUTPUT}"
                )
            with path.open("rb") as file:
                start = file.read(len(MAGIC))
            if start not in (b"", MAGIC):
                raise Refused(f"{path} exists and is no export of Besom's, so it is not replaced.")
    check_replaceable(path)


@contextmanager
def open_for_writing(file: str, output: int | None) -> Iterator[BinaryIO]:
    """Open the stream that an export is written to.

    If `output` is given, it is the descriptor of the command's standard output, and is used in
    place of `file`. A file is private to its owner, and appears only if the block raises no error.
    """
    if output is not None:
        with (
            file_errors("write to standard output"),
            os.fdopen(output, "wb", closefd=False) as stream,
        ):
            yield stream
        return
    check_destination(Path(file))
    with replacing(Path(file), 0o600) as stream:
        yield stream


def heading(format_: str, content: dict[str, Any]) -> dict[str, Any]:
    """Return the first heading for a file of the format "package" or "task"."""
    return {"format": format_, "version": VERSION, **content}


@contextmanager
def open_for_reading(
    path: Path, password: str | None, format_: str, shape: type[T], most_rows: int = MOST_ROW_BYTES
) -> Iterator[tuple[Reader, T]]:
    """Open a file of that format. Give its reader, and its first heading validated as `shape`.

    `most_rows` limits how many bytes of rows one frame may unpack to.
    """
    with file_errors(f"read {path}"):
        if path.name == TO_OUTPUT or (path.exists() and not path.is_file()):
            raise Refused(
                f"{path.name} is not a file. It is read twice, so it cannot come through a pipe."
            )
        file = path.open("rb")
    with file:
        secret = Password(password) if password else None
        reader = Reader(file, secret, path.name, most_rows, MOST_HEADING_BYTES)
        content = reader.read_heading()
        _check_format(path, str(content.pop("format", None)), expected=format_)
        _check_version(path, reader, content.pop("version", None))
        try:
            validated = validate(shape, content)
        except Invalid as error:
            first_problem = str(error).splitlines()[0][:_MAX_PROBLEM_LENGTH]
            raise reader.damage_error(first_problem.rstrip(".")) from None
        yield reader, validated


def _check_format(path: Path, actual: str, expected: str) -> None:
    if actual == expected:
        return
    advice = "Its format is unknown."
    if actual in _IMPORT_COMMANDS:
        advice = f"It holds a {actual}. Use: {_IMPORT_COMMANDS[actual]}"
    raise ArchiveError(f"{path.name} holds no {expected}. {advice}")


def _check_version(path: Path, reader: Reader, version: object) -> None:
    if version == VERSION:
        return
    if isinstance(version, int) and version > VERSION:
        raise ArchiveError(f"{path.name} was written by a newer Besom. Upgrade Besom to open it.")
    raise reader.damage_error("it has no version")
