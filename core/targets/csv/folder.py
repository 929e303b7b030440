"""A folder of CSV files as a target. No file name and no symbolic link can lead out of it."""

import os
import shutil
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO, TypeAlias

from ...model.definitions.address import Address
from ...model.definitions.target import Target
from ...model.errors import Refused, TargetError
from ...model.names import find
from ...model.schema import Column, Entity, Table
from ..base.documents import BeforeReplace, DocumentTarget, Place, document_entity
from ..base.replacing import check_replaceable, os_errors, replacing
from .reading import Header, read_header, read_rows
from .writing import new_header, to_csv

_LISTED_SUFFIXES = (".csv", ".tsv")
"""`all` stands for the files with these suffixes. Any other file has to be named."""
_MAX_CHARACTER_BYTES = 4

InputRows: TypeAlias = tuple[Sequence[str], Iterable[bytes]]
"""One input of a load gives the names of its columns, and its rows as chunks of lines."""


class CsvFolder(DocumentTarget):
    """A target whose entities are the files directly in one folder."""

    unit = "row"
    has_files = True

    def __init__(
        self,
        target: Target,
        address: Address,
        off_limits: Callable[[Path], bool],
        other_targets_files: Mapping[str, str],
    ) -> None:
        """Open the folder. Two kinds of file in it are never treated as CSV.

        `off_limits` tells whether a path belongs to the workspace. `other_targets_files` maps the
        real path of each file that a target of another driver opens to that target's name.
        """
        super().__init__(target)
        self._folder = Path(address.database).resolve()
        self._off_limits = off_limits
        self._other_targets_files = other_targets_files
        if not self._folder.is_dir():
            raise TargetError(f"There is no folder {address.database}.")

    def _file_names(self) -> list[str]:
        """List the names of the folder's files, apart from hidden ones."""
        with os_errors(self._folder):
            return sorted(
                path.name
                for path in self._folder.iterdir()
                if path.is_file() and not path.name.startswith(".")
            )

    def entities(self) -> list[Entity]:
        return [document_entity(name) for name in self._file_names() if _has_listed_suffix(name)]

    def entity(self, name: str, *, may_be_new: bool = False) -> Entity:
        if "/" in name or "\0" in name or name.startswith("."):
            raise Refused(
                f"'{name}' is not the name of a file in the folder."
                " An entity cannot leave its folder."
            )
        file_names = self._file_names()
        exists = name.casefold() in map(str.casefold, file_names)
        if exists or not may_be_new:
            name = find(name, file_names, "file", f"target '{self.target.name}'")
        entity = document_entity(name)
        self._checked_path(entity)
        return entity

    def _entity_even_if_missing(self, name: str) -> Entity:
        spellings = {file_name.casefold(): file_name for file_name in self._file_names()}
        return document_entity(spellings.get(name.casefold(), name))

    def _real_path(self, entity: Entity) -> str:
        return os.path.realpath(self._folder / entity.name)

    def _checked_path(self, entity: Entity) -> Path:
        """Return the real path of the entity's file. Refuse a file that this target may not use."""
        path = Path(self._real_path(entity))
        if not path.is_relative_to(self._folder):
            raise Refused(f"{entity.name} is a link to {path}. An entity cannot leave its folder.")
        if self._off_limits(path):
            raise Refused("The workspace's own files cannot be a target.")
        other_target = self._other_targets_files.get(str(path))
        if other_target:
            raise Refused(f"{entity.name} is the file of target '{other_target}', and no CSV file.")
        return path

    def place(self, entity: Entity) -> Place:
        return "file", self._real_path(entity), ""

    def holds(self, place: Place) -> bool:
        return Path(place[1]).parent == self._folder

    def listed_entity_at(self, place: Hashable) -> Entity | None:
        if not isinstance(place, tuple):
            return None
        entity = document_entity(Path(place[1]).name)
        if _has_listed_suffix(entity.name) and self.place(entity) == place:
            return entity
        return None

    def header(self, entity: Entity) -> Header | None:
        """Read the file's header. Return None if the file is missing or blank."""
        return read_header(self._checked_path(entity), self.target)

    def table(self, entity: Entity) -> Table:
        header = self.header(entity)
        if header is None:
            return Table(entity, ())
        return Table(entity, tuple(Column(name, "", "any") for name in header.names))

    def read(self, entity: Entity) -> Iterator[bytes]:
        """Return the file's rows as chunks of lines, in the format of `base.conversion`."""
        header = self.header(entity)
        if header is None:
            return iter(())
        return read_rows(self._checked_path(entity), header)

    def count(self, entity: Entity) -> int:
        return sum(chunk.count(b"\n") for chunk in self.read(entity))

    def check_writable(self, entity: Entity) -> list[str]:
        self.header(entity)  # This fails if the header cannot be read.
        path = self._checked_path(entity)
        warnings = check_replaceable(path)
        if not path.exists():
            warnings.append(f"{entity.name} does not exist yet, and is created.")
        return warnings

    def replace(
        self, entity: Entity, clear: bool, content: Iterable[InputRows], ready: BeforeReplace
    ) -> None:
        """Write the file anew, and keep its header byte for byte.

        A file without a header gets one with the columns of the first input.
        """
        path = self._checked_path(entity)
        with replacing(path) as file:
            header = self.header(entity)
            cleared = self.count(entity) if clear else 0
            last_line_is_open = False
            if header is not None:
                if clear:
                    file.write(header.raw)
                    last_bytes = header.raw
                else:
                    last_bytes = _copy_file(path, header, file)
                last_line_is_open = not _ends_with_line_break(last_bytes, header.encoding)
            written = 0
            for column_names, chunks in content:
                if header is None:
                    header = new_header(path, self.target, column_names)
                    file.write(header.raw)
                elif last_line_is_open:
                    file.write(header.line_end.encode(header.encoding))
                    last_line_is_open = False
                for chunk in chunks:
                    file.write(to_csv(chunk, column_names, header))
                    written += chunk.count(b"\n")
            file.flush()
            ready(cleared, written)


def _has_listed_suffix(file_name: str) -> bool:
    return file_name.lower().endswith(_LISTED_SUFFIXES)


def _ends_with_line_break(content: bytes, encoding: str) -> bool:
    return content.endswith(("\r".encode(encoding), "\n".encode(encoding)))


def _copy_file(path: Path, header: Header, destination: BinaryIO) -> bytes:
    """Check that a CSV file is well formed, and copy it. Return at least its last character."""
    # If the file left a quote open, the rows that are added would become part of the quoted text.
    for _chunk in read_rows(path, header):
        pass
    with path.open("rb") as source:
        shutil.copyfileobj(source, destination)
        source.seek(-min(_MAX_CHARACTER_BYTES, source.tell()), os.SEEK_END)
        return source.read()
