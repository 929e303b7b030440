"""The archived rows that somebody else has put back, as parents of rows without a key."""

from dataclasses import replace

from ...model.schema import Link
from ...targets.base.conditions import has_parent
from ...targets.base.sql import Sql, any_of
from ...writes.staging import StagingTable
from .staged_batch import StagedBatch
from .staging import DeletedRows


class IdenticalParents:
    """Remembers those parents from batch to batch, since their children may come in a later one.

    Only a live child of such a parent stands for an archived row. Any other identical row is just
    another row, such as a twin that an earlier undo has restored.
    """

    def __init__(self, batch: StagedBatch) -> None:
        self._batch = batch
        self._database = batch.database
        self._by_link: dict[Link, StagingTable] = {}
        """For each link from a table without a key: the values that it references in them."""

    def __bool__(self) -> bool:
        return bool(self._by_link)

    def remember(self, parents: DeletedRows) -> None:
        """Note those of the staged rows that the live table has. Call it before unstaging them."""
        is_present = parents.present.is_present()
        for link in self._database.catalog.links_into(parents.entity):
            children = self._batch.deleted.get(link.child)
            if not children or children.key or not parents.has(link.references):
                continue
            if not self._database.exists(parents.table, is_present):
                return
            if link not in self._by_link:
                table = StagingTable(self._database, parents.entity, link.references)
                self._by_link[link] = table.create([link.references], base_types=True)
            values = ", ".join(parents.values(link.references).values())
            present = self._database.dialect.rows_where(parents.table, is_present)
            self._by_link[link].add_query(f"SELECT {values} FROM {present}")

    def unstage_children(self, children: DeletedRows) -> None:
        """Unstage one row for each identical live row that points to a remembered parent."""
        conditions: list[Sql] = [
            has_parent(self._database, replace(link, parent=parents.table, parent_partitions=()))
            for link, parents in self._by_link.items()
            if link.child == children.entity
        ]
        if conditions:
            children.present.unstage(any_of(conditions))
