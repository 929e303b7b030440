"""Files that travel between workspaces: packages and exported tasks. Nothing in one is taken on trust."""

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
_COMMANDS = {"package": "besom import", "task": "besom task import"}


def check_destination(path: Path) -> None:
    """A slip of the name must not cost a database, or any other file but an earlier export."""
    with os_errors(path):
        if not path.resolve().parent.is_dir():
            raise Refused(f"There is no folder {path.parent}.")
        if path.exists() and not path.is_file():
            raise Refused(f"{path} is not a file. To write to standard output, use -o {TO_OUTPUT}")
        if path.exists():
            with path.open("rb") as file:
                if file.read(len(MAGIC)) not in (b"", MAGIC):
                    raise Refused(
                        f"{path} exists and is no export of Besom's, so it is not replaced."
                    )
    check_replaceable(path)


@contextmanager
def destination(file: str, output: int | None) -> Iterator[BinaryIO]:
    """`output` is the descriptor that stands for standard output. A file appears only if the block ends well."""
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
    return {"format": format_, "version": VERSION, **content}


@contextmanager
def opened(
    path: Path, password: str | None, format_: str, shape: type[T], most_rows: int = MOST_ROW_BYTES
) -> Iterator[tuple[Reader, T]]:
    with file_errors(f"read {path}"):
        if path.name == TO_OUTPUT or (path.exists() and not path.is_file()):
            raise Refused(
                f"{path.name} is not a file. It is read twice, so it cannot come through a pipe."
            )
        file = path.open("rb")
    with file:
        reader = Reader(
            file, Password(password) if password else None, path.name, most_rows, MOST_HEADING_BYTES
        )
        content = reader.heading()
        if (found := str(content.pop("format", None))) != format_:
            advice = (
                f"It holds a {found}. Use: {_COMMANDS[found]}"
                if found in _COMMANDS
                else "Its format is unknown."
            )
            raise ArchiveError(f"{path.name} holds no {format_}. {advice}")
        if (version := content.pop("version", None)) != VERSION:
            if isinstance(version, int) and version > VERSION:
                raise ArchiveError(
                    f"{path.name} was written by a newer Besom. Upgrade Besom to open it."
                )
            raise reader.damaged("it has no version")
        try:
            checked = validate(shape, content)
        except Invalid as error:
            raise reader.damaged(str(error).splitlines()[0][:300].rstrip(".")) from None
        yield reader, checked
