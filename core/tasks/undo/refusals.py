"""The archived rows that an undo cannot put back.

A row that went together with others along links comes back only together with them.
"""

from collections import Counter
from dataclasses import replace

from ...model.schema import Entity, Link
from ...selection.keys import KeyCondition
from ...selection.walk import RowSet, Walk
from ...targets.base.conditions import dangling, has_parent
from ...targets.base.sql import TRUE, Sql, all_of
from ...writes.staging import StagingTable, first_values
from .later_runs import LaterRuns
from .staging import DeletedRows, StagedBatch, UpdatedRows

_BELONGS_TO_REFUSED_ROW = "they belong to a row that could not be put back"


def _from_staging(link: Link, child: StagingTable, parent: Entity) -> Link:
    """Return the link as it leads from a staging table to `parent`, a staging or a live table."""
    # Updated rows are staged without the columns that the link's condition may name.
    where = None if isinstance(child, UpdatedRows) else link.where
    return replace(
        link,
        child=child.table,
        parent=parent,
        where=where,
        child_partitions=(),
        parent_partitions=(),
    )


class _RefusedFamilies:
    """A walk over the staging tables, from refused rows to all the rows that depend on them."""

    def __init__(self, batch: StagedBatch) -> None:
        catalog, deleted = batch.database.catalog, batch.deleted
        self.walk = walk = Walk(batch.database, lasting=True)
        self.rows = RowSet(walk)
        for staging in deleted.values():
            self.rows.pin(staging.table)

        followed_by_run = [link.resolved(catalog) for link in batch.manifest.family]
        todays_links = [link for entity in deleted for link in catalog.links_into(entity)]
        for link in [*followed_by_run, *todays_links]:
            child, parent = deleted.get(link.child), deleted[link.parent]
            if child and child.has(link.columns) and parent.has(link.references):
                staged_link = _from_staging(link, child, parent.table)
                walk.follow_down(self.rows, staged_link, self.rows)
                if link in followed_by_run:
                    walk.follow_up(self.rows, staged_link, self.rows)

        self.cannot_be_relinked: dict[UpdatedRows, KeyCondition] = {}
        """For each table of unlinked rows: those whose parent is refused."""
        for updated in batch.updated:
            if updated.link:
                parent = deleted[updated.link.parent]
                staged_link = _from_staging(updated.link, updated, parent.table)
                self.cannot_be_relinked[updated] = walk.follow_down(self.rows, staged_link, None)
        walk.open()


class Refusals:
    """Collects the refused rows of a whole archive.

    It outlasts a batch, since a row that points to one refused in an earlier batch is refused too.
    """

    def __init__(self, batch: StagedBatch, later_runs: LaterRuns) -> None:
        self.reasons: Counter[tuple[Entity, str]] = Counter()
        """How many rows were refused, by table and reason."""
        self.examples: dict[tuple[Entity, str], str] = {}
        """The key of the first such row, in words."""
        self._batch = batch
        self._database = batch.database
        self._later_runs = later_runs
        self._still_staged: Counter[StagingTable] = Counter()
        self._families: _RefusedFamilies | None = None

    def refuse(self, staging: StagingTable, condition: Sql, reason: str) -> None:
        """Refuse the staged rows that meet the condition. They stay staged until `unstage`."""
        if not self._database.exists(staging.table, condition):
            return
        if staging.key and (staging.entity, reason) not in self.examples:
            values = first_values(self._database, staging.table, condition, staging.key)
            pairs = zip(staging.key, values, strict=True)
            self.examples[staging.entity, reason] = ", ".join(f"{k} = {v}" for k, v in pairs)
        if self._families is None:  # Most undos never need the walk and its temporary tables.
            self._families = _RefusedFamilies(self._batch)
        added = self._families.rows.pin(staging.table).add_rows(staging.table, condition)
        self.reasons[staging.entity, reason] += added
        self._still_staged[staging] += added

    def find(self) -> None:
        """Refuse the staged rows whose key is taken, or whose parent is gone."""
        for staging in self._batch.filled:
            for columns in staging.unique_keys:
                is_taken = staging.has_live_row(staging.collides_with_live(columns))
                self.refuse(staging, is_taken, f"a different row has their {', '.join(columns)}")
            for link in self._database.catalog.links_from(staging.entity):
                if staging.has(link.columns) and not link.child_partitions:
                    self._refuse_rows_without_parent(staging, link)

    def _refuse_rows_without_parent(self, child: DeletedRows, link: Link) -> None:
        database, parent_name = self._database, link.parent.name
        parent = self._batch.deleted.get(link.parent)
        parent_not_staged = TRUE
        if parent and parent.rows:
            parent_not_staged = dangling(database, _from_staging(link, child, parent.table))

        later_runs = self._later_runs
        if later_runs.deleting_from(link.parent) and database.exists(
            child.table, parent_not_staged
        ):
            for run_id, deleted_later in later_runs.stage_deleted_rows(link.parent).items():
                if not deleted_later.rows:
                    continue
                went_later = has_parent(database, _from_staging(link, child, deleted_later.table))
                self.refuse(
                    child,
                    all_of([parent_not_staged, went_later]),
                    f"run {run_id} has since removed their row in {parent_name}. Undo that first",
                )
        if link.always_checked:
            parent_not_live = dangling(database, _from_staging(link, child, link.parent))
            is_orphan = all_of([parent_not_staged, parent_not_live])
            self.refuse(child, is_orphan, f"their row in {parent_name} is gone")

    def unstage(self) -> Counter[Entity]:
        """Unstage the refused rows and all that depend on them. Return how many, by table."""
        removed: Counter[Entity] = Counter()
        families = self._families
        if families is None:
            return removed
        families.walk.rewind()
        families.walk.spread()
        for staging in self._batch.filled:
            conditions = families.rows.conditions(staging.table)
            removed[staging.entity] = sum(map(staging.remove, conditions))
            dependants = removed[staging.entity] - self._still_staged.pop(staging, 0)
            self.reasons[staging.entity, _BELONGS_TO_REFUSED_ROW] += max(0, dependants)
        for updated, has_refused_parent in families.cannot_be_relinked.items():
            if updated.rows:
                removed[updated.entity] += updated.remove(has_refused_parent.matching_rows())
        return removed
