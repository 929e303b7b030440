"""The archived rows that an undo cannot put back.

A row that went together with others along links comes back only together with them.
"""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress

from ...model.errors import TargetError
from ...model.schema import Entity, Link
from ...selection.keys import KeyCondition
from ...selection.walk import RowSet, Walk
from ...targets.base.conditions import dangling, has_parent
from ...targets.base.sql import TRUE, Sql, all_of, any_of
from ...writes.staging import StagingTable, first_values
from .constraints import Violation, foreseeable_violations
from .later_runs import LaterRuns
from .links import (
    family_links,
    from_staging,
    has_equal_row,
    is_as_the_run_left_it,
    links_between_staged,
)
from .staged_batch import StagedBatch
from .staging import DeletedRows, UpdatedRows
from .strangers import rows_of_strangers

_BELONGS_TO_REFUSED_ROW = "they belong to a row that could not be put back"


def key_is_taken(columns: tuple[str, ...]) -> str:
    """Return the reason for refusing rows that a unique key forbids."""
    return f"a different row has their {', '.join(columns)}"


class _RefusedFamilies:
    """A walk over the staging tables, from refused rows to all the rows that depend on them."""

    def __init__(self, batch: StagedBatch) -> None:
        self.walk = Walk(batch.database, lasting=True)
        self.rows = RowSet(self.walk)
        for staging in batch.deleted.values():
            self.rows.pin(staging.table)

        followed_by_run = family_links(batch)
        for link, staged_link in links_between_staged(batch).items():
            self.walk.follow_down(self.rows, staged_link, self.rows)
            if link in followed_by_run:
                self.walk.follow_up(self.rows, staged_link, self.rows)

        self.cannot_be_relinked: dict[UpdatedRows, KeyCondition] = {}
        """For each table of unlinked rows: those whose parent is refused."""
        for updated in batch.updated:
            if updated.link:
                parent = batch.deleted[updated.link.parent]
                staged_link = from_staging(updated.link, updated, parent.table)
                children = self.walk.follow_down(self.rows, staged_link, None)
                self.cannot_be_relinked[updated] = children
        self.walk.open()


class Refusals:
    """Collects the refused rows of a whole archive.

    It outlasts a batch, since a row that points to one refused in an earlier batch is refused too.
    """

    def __init__(
        self, batch: StagedBatch, later_runs: LaterRuns, foreseen: Mapping[Entity, StagingTable]
    ) -> None:
        """`foreseen` has the rows that a dry run would have put back so far. They count as live."""
        self.reasons: Counter[tuple[Entity, str]] = Counter()
        """How many rows were refused, by table and reason."""
        self.examples: dict[tuple[Entity, str], str] = {}
        """The key of the first such row, in words."""
        self._batch = batch
        self._database = batch.database
        self._later_runs = later_runs
        self._foreseen = foreseen
        self._violations: dict[Entity, list[Violation]] = {}
        self._still_staged: Counter[StagingTable] = Counter()
        self._removed: Counter[Entity] = Counter()
        self._families: _RefusedFamilies | None = None

    def refuse(self, staging: StagingTable, condition: Sql, reason: str) -> None:
        """Refuse the staged rows that meet the condition. `unstage` has to follow."""
        if not self._database.exists(staging.table, condition):
            return
        if staging.key and (staging.entity, reason) not in self.examples:
            values = first_values(self._database, staging.table, condition, staging.key)
            pairs = zip(staging.key, values, strict=True)
            self.examples[staging.entity, reason] = ", ".join(f"{k} = {v}" for k, v in pairs)
        if isinstance(staging, UpdatedRows):  # No other row depends on these.
            removed = staging.remove(condition)
            self.reasons[staging.entity, reason] += removed
            self._removed[staging.entity] += removed
            return
        if self._families is None:  # Most undos never need the walk and its temporary tables.
            self._families = _RefusedFamilies(self._batch)
        added = self._families.rows.pin(staging.table).add_rows(staging.table, condition)
        self.reasons[staging.entity, reason] += added
        self._still_staged[staging] += added

    def find(self) -> None:
        """Refuse all the staged rows of which that can be told without writing them."""
        for staging in self._batch.filled:
            self._refuse_violations(staging)
            for columns in staging.unique_keys:
                self._refuse_taken_keys(staging, columns)
            for link in self._database.catalog.links_from(staging.entity):
                if staging.has(link.columns) and not link.child_partitions:
                    self._refuse_rows_without_parent(staging, link)
        for updated in self._batch.updated:
            if updated.rows:
                self._refuse_rows_of_later_runs(updated)
                is_unchanged = is_as_the_run_left_it(updated, updated.entity)
                to_itself = Link(updated.entity, updated.key, updated.entity, updated.key)
                self._refuse_rows_of_strangers(updated, to_itself, is_unchanged)
                if updated.link:
                    parent_not_staged = self._parent_is_not_staged(updated, updated.link)
                    among = all_of([is_unchanged, parent_not_staged])
                    self._refuse_rows_whose_parent_went_later(updated, updated.link, among)

    def refuse_keys_of_different_rows(self) -> None:
        """Refuse the deleted rows whose key a live row has, unless that row is identical."""
        for staging in self._batch.filled:
            if staging.key:
                is_taken = staging.has_live_row(staging.same_key_as_live())
                by_another = all_of([is_taken, f"NOT {staging.present.is_present()}"])
                self.refuse(staging, by_another, key_is_taken(tuple(staging.key)))

    def _refuse_violations(self, staging: DeletedRows) -> None:
        if staging.entity not in self._violations:
            self._violations[staging.entity] = foreseeable_violations(staging)
        violations = self._violations[staging.entity]
        # A check may raise an error for some values, as in a division. The insert then finds them.
        with suppress(TargetError):
            any_violation = any_of(violation.condition for violation in violations)
            if not violations or not self._database.exists(staging.table, any_violation):
                return
        for violation in violations:
            with suppress(TargetError):
                self.refuse(staging, violation.condition, violation.reason)

    def _refuse_taken_keys(self, staging: DeletedRows, columns: tuple[str, ...]) -> None:
        reason = key_is_taken(columns)
        self.refuse(staging, staging.has_live_row(staging.collides_with_live(columns)), reason)
        foreseen = self._foreseen.get(staging.entity)
        if foreseen:
            self.refuse(staging, has_equal_row(staging, columns, foreseen.table), reason)

    def _refuse_rows_without_parent(self, child: DeletedRows, link: Link) -> None:
        database = self._database
        parent_not_staged = self._parent_is_not_staged(child, link)
        self._refuse_rows_whose_parent_went_later(child, link, parent_not_staged)
        self._refuse_rows_of_strangers(child, link, parent_not_staged)
        if link.always_checked:
            is_orphan: list[Sql] = [parent_not_staged]
            for table in self.tables_with_rows_of(link.parent):
                is_orphan.append(dangling(database, from_staging(link, child, table)))
            self.refuse(child, all_of(is_orphan), f"their row in {link.parent.name} is gone")

    def _parent_is_not_staged(self, child: StagingTable, link: Link) -> Sql:
        parent = self._batch.deleted.get(link.parent)
        if parent and parent.rows:
            return dangling(self._database, from_staging(link, child, parent.table))
        return TRUE

    def _refuse_rows_whose_parent_went_later(
        self, child: StagingTable, link: Link, among: Sql
    ) -> None:
        """A key that a later run has freed may belong to a stranger by now."""
        database, later_runs = self._database, self._later_runs
        if not (later_runs.deleting_from(link.parent) and database.exists(child.table, among)):
            return
        parent_name = link.parent.name
        for run_id, deleted_later in later_runs.stage_deleted_rows(link.parent).items():
            if deleted_later.rows:
                went_later = has_parent(database, from_staging(link, child, deleted_later.table))
                self.refuse(
                    child,
                    all_of([among, went_later]),
                    f"run {run_id} has since removed their row in {parent_name}. Undo that first",
                )

    def _refuse_rows_of_strangers(self, rows: StagingTable, link: Link, among: Sql) -> None:
        """Refuse the rows that the link would attach to another row than the one they knew."""
        for condition, reason in rows_of_strangers(self._batch.strangers.values(), rows, link):
            self.refuse(rows, all_of([among, condition]), reason)

    def tables_with_rows_of(self, entity: Entity) -> list[Entity]:
        """Return the live table, and in a dry run the one with the rows that it would have got."""
        foreseen = self._foreseen.get(entity)
        return [entity, foreseen.table] if foreseen else [entity]

    def _refuse_rows_of_later_runs(self, updated: UpdatedRows) -> None:
        """Refuse the rows that a later run has deleted, or has updated in the same way.

        The later run's undo would bring them back without the value that this run took.
        """
        for run_id, deleted in self._later_runs.stage_deleted_rows(updated.entity).items():
            if deleted.rows and deleted.has(updated.key):
                self.refuse(
                    updated,
                    has_equal_row(updated, updated.key, deleted.table),
                    f"they have since been removed. Undo run {run_id} first, and then this again",
                )
        if updated is self._batch.overwritten:
            return  # The values themselves show whether a later run has changed them.
        verb = "unlinked" if updated.link else "deactivated"
        for run_id, later in self._later_runs.stage_updated_rows(updated):
            if later.rows and later.has(updated.key):
                updated_again = has_equal_row(updated, updated.key, later.table)
                self.refuse(
                    updated,
                    all_of([updated_again, is_as_the_run_left_it(updated, updated.entity)]),
                    f"run {run_id} has {verb} them again since. Undo run {run_id} first",
                )

    def unstage(self) -> Counter[Entity]:
        """Unstage the refused rows and all that depend on them. Return how many, by table."""
        removed = self._removed
        self._removed = Counter()
        families = self._families
        if families is None:
            return removed
        families.walk.rewind()
        families.walk.spread()
        for staging in self._batch.filled:
            unstaged = sum(map(staging.remove, families.rows.conditions(staging.table)))
            removed[staging.entity] += unstaged
            dependants = unstaged - self._still_staged.pop(staging, 0)
            self.reasons[staging.entity, _BELONGS_TO_REFUSED_ROW] += max(0, dependants)
        for updated, has_refused_parent in families.cannot_be_relinked.items():
            if updated.rows:
                removed[updated.entity] += updated.remove(has_refused_parent.matching_rows())
        return removed
