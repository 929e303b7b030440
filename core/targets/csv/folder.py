"""The CSV files of one folder, which no name and no link can leave."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from ...model.address import Address
from ...model.errors import Refused, TargetError
from ...model.lines import rows_of
from ...model.names import find
from ...model.schema import Column, Entity, Table
from ...model.target import Target
from ..holder import Holder, Place, Ready, named
from ..replacing import check_replaceable, os_errors, replacing
from .reading import Header, header_of, read

Part = tuple[Sequence[str], Iterable[bytes]]
"""Rows as lines, with the names of their columns."""


class CsvFolder(Holder):
    unit = "row"

    def __init__(self, target: Target, address: Address, off_limits: Callable[[Path], bool]) -> None:
        super().__init__(target)
        self._folder, self._off_limits = Path(address.database).resolve(), off_limits
        if not self._folder.is_dir():
            raise TargetError(f"There is no folder {address.database}.")

    def _names(self) -> list[str]:
        with os_errors(self._folder):
            return sorted(path.name for path in self._folder.iterdir() if path.is_file() and path.name[0] != ".")

    def entities(self) -> list[Entity]:
        return [named(name) for name in self._names() if name.lower().endswith((".csv", ".tsv"))]

    def entity(self, name: str, *, may_be_new: bool = False) -> Entity:
        if "/" in name or "\0" in name or name.startswith("."):
            raise Refused(f"'{name}' is not the name of a file in the folder. An entity cannot leave its folder.")
        names = self._names()
        if not may_be_new or name.casefold() in map(str.casefold, names):
            name = find(name, names, "file", f"target '{self.target.name}'")
        self.path(entity := named(name))
        return entity

    def path(self, entity: Entity) -> Path:
        real = (self._folder / entity.name).resolve()
        if not real.is_relative_to(self._folder):
            raise Refused(f"{entity.name} is a link to {real}. An entity cannot leave its folder.")
        if self._off_limits(real):
            raise Refused("The workspace's own files cannot be a target.")
        return real

    def place(self, entity: Entity) -> Place:
        return "file", os.path.realpath(self._folder / entity.name), ""

    def protected(self, strict: bool) -> list[Entity]:
        known = {name.casefold(): name for name in self._names()}
        try:
            return [
                self.entity(name) if strict else named(known.get(name.casefold(), name))
                for name in self.target.protected
            ]
        except Refused as error:
            raise Refused(f"Target '{self.target.name}' protects something unknown: {error}") from None

    def header(self, entity: Entity) -> Header | None:
        return header_of(self.path(entity), self.target)

    def table(self, entity: Entity) -> Table:
        header = self.header(entity)
        return Table(entity, tuple(Column(name, "", "any") for name in (header.names if header else ())))

    def read(self, entity: Entity) -> Iterator[bytes]:
        header = self.header(entity)
        return read(self.path(entity), header) if header else iter(())

    def count(self, entity: Entity) -> int:
        return sum(chunk.count(b"\n") for chunk in self.read(entity))

    def check_writable(self, entity: Entity) -> list[str]:
        self.header(entity)
        new = [f"{entity.name} does not exist yet, and is created."] * (not self.path(entity).exists())
        return [*check_replaceable(self.path(entity)), *new]

    def replace(self, entity: Entity, clear: bool, content: Iterable[Part], ready: Ready) -> None:
        """The header keeps its bytes. A file without one gets that of the first part."""
        path, written = self.path(entity), 0
        with replacing(path) as file:
            header, cleared = self.header(entity), self.count(entity) if clear else 0
            tail = self._keep(path, header, clear, file) if header else b""
            for names, lines in content:
                if header is None:
                    header = self._new_header(path, names)
                    file.write(header.raw)
                elif tail and not tail.endswith(tuple(each.encode(header.encoding) for each in "\r\n")):
                    file.write(header.line_end.encode(header.encoding))
                tail = b""
                for chunk in lines:
                    file.write(_as_csv(chunk, names, header))
                    written += chunk.count(b"\n")
            ready(cleared, written)

    def _keep(self, path: Path, header: Header, clear: bool, file: BinaryIO) -> bytes:
        """Returns the last bytes of what it keeps."""
        if clear:
            file.write(header.raw)
            return header.raw
        for _ in read(path, header):  # Rows added after an open quote would become part of its text.
            pass
        with path.open("rb") as old:
            shutil.copyfileobj(old, file)
            old.seek(-min(4, old.tell()), os.SEEK_END)
            return old.read()

    def _new_header(self, path: Path, names: Sequence[str]) -> Header:
        separator = self.target.separator or ("\t" if path.suffix.lower() == ".tsv" else ",")
        quoted = (_quoted(name) if re.search(r'[",;|\t\r\n]', name) else name for name in names)
        raw, encoding = (separator.join(quoted) + "\n").encode(self.target.encoding), self.target.encoding
        # These two would put a byte order mark before every piece.
        plain = "".encode(encoding) and ("utf-8" if raw.startswith(b"\xef") else f"{encoding}-le")
        return Header(raw, tuple(names), separator, "\n", plain or encoding)


def _quoted(value: str) -> str:
    return '"' + value.replace('"', '""') + '"'


def _as_csv(chunk: bytes, names: Sequence[str], header: Header) -> bytes:
    special, text = re.compile(rf'["\r\n{re.escape(header.separator)}]|^[ \t]*$'), ""
    try:
        needs_care = re.search(
            rb'\\[^N]|["%b]|(?<![^\t\n])[ ]*[\t\n]' % re.escape(header.separator.replace("\t", '"').encode()), chunk
        )
        if tuple(names) == header.names and len(names) > 1 and not header.unnamed and not needs_care:
            text = chunk.replace(b"\\N", b"").decode().replace("\t", header.separator).replace("\n", header.line_end)
        else:
            places = [
                names.index(name) if name in names else None for name in (*header.names, *[None] * header.unnamed)
            ]
            rows = ((None if n is None else row[n] for n in places) for row in rows_of([chunk]))
            fields = (
                ("" if value is None else _quoted(value) if special.search(value) else value for value in row)
                for row in rows
            )
            text = "".join((header.separator.join(row) or '""') + header.line_end for row in fields)
        return text.encode(header.encoding)
    except UnicodeEncodeError as error:
        line = text[text.rfind("\n", 0, error.start) + 1 :].partition("\n")[0]
        raise TargetError(
            f"The row '{line[:60]}' holds '{text[error.start]}', which {header.encoding} has no code for."
        ) from None
    except UnicodeDecodeError as error:
        line = chunk[chunk.rfind(b"\n", 0, error.start) + 1 :][:60].decode(errors="replace").partition("\n")[0]
        raise TargetError(f"The row '{line}' holds text that is not UTF-8.") from None
