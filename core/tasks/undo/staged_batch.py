"""The batches of an undo archive, staged beside the tables that their rows came from."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeAlias

from ...archive.manifest import TargetManifest
from ...archive.positions import ALL_POSITIONS, Positions, RowsByPart
from ...archive.rowfile import Reader, reading
from ...archive.undo import Archive, Batch
from ...model.schema import Entity
from ...targets.base.database import Database
from ...writes.loading import load_stored
from .staging import ArchivedRows, DeletedRows, Fields, OverwrittenRows, UpdatedRows
from .strangers import Strangers

Wanted: TypeAlias = Callable[[str], Positions]
"""Returns the rows that are to be staged, given the name of their part."""


def every_row(_part: str) -> Positions:
    """This is the `Wanted` that leaves nothing out."""
    return ALL_POSITIONS


def part_name(heading: Mapping[str, int]) -> str:
    """Return the name by which the record knows the part with this heading, such as "table 0"."""
    ((kind, index),) = heading.items()
    return f"{kind} {index}"


@contextmanager
def reading_batch(archive: Archive, batch: Batch) -> Iterator[tuple[str, Reader]]:
    """Open a batch file. Yield the name that its target had, and a reader for its parts."""
    with reading(batch.path, archive.key) as reader:
        yield reader.read_heading()["target"], reader


class StagedBatch:
    """The staging tables for all that an archive holds of one target. Each batch reuses them."""

    def __init__(
        self,
        database: Database,
        manifest: TargetManifest,
        fills: Mapping[Entity, Fields] | None = None,
    ) -> None:
        self.database = database
        self.manifest = manifest
        self.deleted: dict[Entity, DeletedRows] = {}
        for index, table in enumerate(manifest.tables):
            entity = database.catalog.entity_at(*table.place)
            fill = fills.get(entity) if fills else None
            self.deleted[entity] = DeletedRows(database, part_name({"table": index}), table, fill)
        self.updated: list[UpdatedRows] = []
        self.overwritten: OverwrittenRows | None = None
        """Of the `updated` tables, the one with a route's first overwrites."""
        for index, change in enumerate(manifest.cuts):
            part = part_name({"cut": index})
            if change.overwrites:
                self.overwritten = OverwrittenRows(database, part, change)
                self.updated.append(self.overwritten)
            else:
                self.updated.append(UpdatedRows(database, part, change))
        self.parts: dict[str, ArchivedRows] = {
            rows.part: rows for rows in (*self.deleted.values(), *self.updated)
        }
        """Every staging table, by the name of its part."""
        self.roots = (
            self.deleted[database.catalog.entity_at(*manifest.root)] if manifest.root else None
        )
        self.strangers: dict[int, Strangers] = {}
        """What takes the fingerprints of kept rows. Without it, those parts are passed over."""
        self._tables_exist = False
        for rows in self.updated:
            if rows.entity in self.deleted and rows is not self.overwritten:
                self.deleted[rows.entity].present.unlinked_values.update(rows.values_set)

    @property
    def heirs_of_roots(self) -> list[DeletedRows]:
        """The tables of the roots that a purge with `inherited` took beside its entity's own."""
        if self.roots is None:
            return []
        related = {link.child for link in self.manifest.family if link.child != link.parent}
        return [
            self.deleted[heir]
            for heir in self.database.catalog.heirs(self.roots.entity)
            if heir in self.deleted and (heir.schema, heir.table) not in related
        ]

    @property
    def filled(self) -> list[DeletedRows]:
        """The tables of deleted rows that hold any rows now."""
        return [rows for rows in self.deleted.values() if rows.rows]

    def sizes(self) -> dict[str, int]:
        """Return how many rows each part has in the file, whether they are staged or not."""
        return {part: rows.size for part, rows in self.parts.items()}

    def positions(self) -> RowsByPart:
        """Return the rows that are staged now."""
        return {part: rows.positions() for part, rows in self.parts.items()}

    def load(self, reader: Reader, wanted: Wanted = every_row) -> None:
        """Replace the staged rows by those of a batch file, whose first heading has been read."""
        self._clear()
        self._add(reader, wanted)
        self._note_positions(wanted)

    def _clear(self) -> None:
        for rows in self.parts.values():
            if not self._tables_exist:
                rows.create_table()
            elif rows.rows or rows is self.overwritten:
                rows.clear()
            rows.size = 0
        self._tables_exist = True
        for strangers in self.strangers.values():
            strangers.start_batch()

    def _add(self, reader: Reader, wanted: Wanted) -> None:
        for heading, content in reader.parts():
            if self.overwritten and "written" in heading:
                load_stored(self.overwritten.new_values, content)
            elif "kept" not in heading:
                part = part_name(heading)
                self.parts[part].load(content, wanted(part))
            elif heading["kept"] in self.strangers:
                self.strangers[heading["kept"]].load(content)

    def _note_positions(self, wanted: Wanted) -> None:
        for part, rows in self.parts.items():
            rows.note_positions(wanted(part))


class StagedArchive(StagedBatch):
    """Several batches that are staged together. A part's positions run on from batch to batch."""

    def load_batches(self, archive: Archive, batches: Iterable[Batch], target: str) -> None:
        """Stage those of the batches that belong to the target, in the given order."""
        self._clear()
        self._starts: dict[int, dict[str, int]] = {}
        self.batch_sizes: dict[int, dict[str, int]] = {}
        """For each staged batch, by its number: how many rows each of its parts has."""
        for batch in batches:
            with reading_batch(archive, batch) as (batch_target, reader):
                if batch_target != target:
                    continue
                starts = self.sizes()
                self._add(reader, every_row)
            self._starts[batch.number] = starts
            self.batch_sizes[batch.number] = {
                part: size - starts[part] for part, size in self.sizes().items()
            }
        self._note_positions(every_row)

    def in_batch(self, batch: int, rows: RowsByPart) -> RowsByPart:
        """Return those of the rows that came from one batch, by their positions in its file."""
        starts = self._starts[batch]
        sizes = self.batch_sizes[batch]
        return {
            part: positions.window(starts[part], starts[part] + sizes[part])
            for part, positions in rows.items()
        }
