"""The CSV files of one folder, which no name and no link can leave."""

import os
import shutil
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

from ...model.definitions.address import Address
from ...model.definitions.target import Target
from ...model.errors import Refused, TargetError
from ...model.names import find
from ...model.schema import Column, Entity, Table
from ..base.documents import DocumentTarget, Place, Ready, named
from ..base.replacing import check_replaceable, os_errors, replacing
from .reading import Header, header_of, read
from .writing import as_csv, new_header

_IN_ALL = (".csv", ".tsv")
Part = tuple[Sequence[str], Iterable[bytes]]
"""Rows as lines, with the names of their columns."""


class CsvFolder(DocumentTarget):
    unit = "row"

    def __init__(
        self,
        target: Target,
        address: Address,
        off_limits: Callable[[Path], bool],
        taken: Mapping[str, str],
    ) -> None:
        """`taken` has the real paths of files that targets of other drivers open, with their names."""
        super().__init__(target)
        self._taken = taken
        self._folder, self._off_limits = Path(address.database).resolve(), off_limits
        if not self._folder.is_dir():
            raise TargetError(f"There is no folder {address.database}.")

    def _names(self) -> list[str]:
        with os_errors(self._folder):
            return sorted(
                path.name
                for path in self._folder.iterdir()
                if path.is_file() and path.name[0] != "."
            )

    def entities(self) -> list[Entity]:
        return [named(name) for name in self._names() if name.lower().endswith(_IN_ALL)]

    def entity(self, name: str, *, may_be_new: bool = False) -> Entity:
        if "/" in name or "\0" in name or name.startswith("."):
            raise Refused(
                f"'{name}' is not the name of a file in the folder. An entity cannot leave its folder."
            )
        names = self._names()
        if not may_be_new or name.casefold() in map(str.casefold, names):
            name = find(name, names, "file", f"target '{self.target.name}'")
        self.path(entity := named(name))
        return entity

    def path(self, entity: Entity) -> Path:
        real = Path(self.place(entity)[1])
        if not real.is_relative_to(self._folder):
            raise Refused(f"{entity.name} is a link to {real}. An entity cannot leave its folder.")
        if self._off_limits(real):
            raise Refused("The workspace's own files cannot be a target.")
        if other := self._taken.get(str(real)):
            raise Refused(f"{entity.name} is the file of target '{other}', and no CSV file.")
        return real

    def place(self, entity: Entity) -> Place:
        return "file", os.path.realpath(self._folder / entity.name), ""

    def in_all_at(self, place: Hashable) -> Entity | None:
        entity = named(Path(place[1]).name) if isinstance(place, tuple) else None
        return (
            entity
            if entity and entity.name.lower().endswith(_IN_ALL) and self.place(entity) == place
            else None
        )

    def _perhaps(self, name: str) -> Entity:
        return named({each.casefold(): each for each in self._names()}.get(name.casefold(), name))

    def header(self, entity: Entity) -> Header | None:
        return header_of(self.path(entity), self.target)

    def table(self, entity: Entity) -> Table:
        header = self.header(entity)
        return Table(
            entity, tuple(Column(name, "", "any") for name in (header.names if header else ()))
        )

    def read(self, entity: Entity) -> Iterator[bytes]:
        header = self.header(entity)
        return read(self.path(entity), header) if header else iter(())

    def count(self, entity: Entity) -> int:
        return sum(chunk.count(b"\n") for chunk in self.read(entity))

    def check_writable(self, entity: Entity) -> list[str]:
        self.header(entity)
        new = [f"{entity.name} does not exist yet, and is created."] * (
            not self.path(entity).exists()
        )
        return [*check_replaceable(self.path(entity)), *new]

    def replace(self, entity: Entity, clear: bool, content: Iterable[Part], ready: Ready) -> None:
        """The header keeps its bytes. A file without one gets that of the first part."""
        path, written = self.path(entity), 0
        with replacing(path) as file:
            header, cleared = self.header(entity), self.count(entity) if clear else 0
            tail = self._keep(path, header, clear, file) if header else b""
            for names, lines in content:
                if header is None:
                    header = new_header(path, self.target, names)
                    file.write(header.raw)
                elif tail and not tail.endswith(
                    tuple(each.encode(header.encoding) for each in "\r\n")
                ):
                    file.write(header.line_end.encode(header.encoding))
                tail = b""
                for chunk in lines:
                    file.write(as_csv(chunk, names, header))
                    written += chunk.count(b"\n")
            ready(cleared, written)

    def _keep(self, path: Path, header: Header, clear: bool, file: BinaryIO) -> bytes:
        """Returns the last bytes of what it keeps."""
        if clear:
            file.write(header.raw)
            return header.raw
        for _ in read(
            path, header
        ):  # Rows added after an open quote would become part of its text.
            pass
        with path.open("rb") as old:
            shutil.copyfileobj(old, file)
            old.seek(-min(4, old.tell()), os.SEEK_END)
            return old.read()
