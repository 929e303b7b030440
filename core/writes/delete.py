"""Deleting rows, so that exactly those rows go which the undo archive has."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from ..model.errors import Contention, Refused, TargetError
from ..model.schema import Entity, Link
from ..model.wording import listed
from ..selection.emptying import children_first, links_among
from ..targets.base.database import Database
from ..targets.base.dialect import Field
from ..targets.base.sql import FALSE, TRUE, Sql
from .errors import errors_about, suspected_triggers
from .kept_rows import archive_parents
from .link_check import first_link_in_use
from .transaction import Transaction

Group: TypeAlias = Mapping[Entity, Sequence[Sql]]
"""Rows that are deleted in one step.

A group is either one table, with conditions that no row meets twice, or several tables that point
to each other in a cycle, with one condition each.
"""

ExplainLink: TypeAlias = Callable[[Link], Refused]
"""Makes the error for a link that is in use, with the advice that fits the task."""


def whole_tables(database: Database, entities: Sequence[Entity]) -> list[Group]:
    """Return the groups that empty the tables, children first."""
    return [{entity: [TRUE] for entity in cycle} for cycle in children_first(database, entities)]


def delete_statements(database: Database, group: Group) -> list[Sql]:
    """Return the statements that delete a group. A plan shows what a run executes."""
    cycle = links_among(database, list(group))
    rows: list[tuple[Entity, Sql]] = [
        (entity, condition) for entity in group for condition in group[entity]
    ]
    if cycle:
        return database.statements.deleting(dict(rows), cycle)
    statements: list[Sql] = []
    for entity, condition in rows:
        statements += database.statements.deleting({entity: condition})
    return statements


def delete_rows(
    transaction: Transaction, groups: Sequence[Group], explain: ExplainLink, staying: Sql = FALSE
) -> Counter[Entity]:
    """Delete rows that nothing else points to. Return how many went from each table.

    The link check is made again here, under the lock, because rows may have come since the plan.
    To empty a whole table, open the transaction with that table as `exclusive`. `staying` selects
    the rows of these same tables that are not deleted, under the alias `REFERRER`.
    """
    database = transaction.database
    entities = [entity for group in groups for entity in group]
    for group in groups:
        for entity, conditions in group.items():
            for condition in conditions:
                if condition != TRUE and database.catalog.links_into(entity):
                    database.lock(entity, condition)
                link = first_link_in_use(database, entity, entities, condition, staying)
                if link:
                    raise explain(link)
    deletion = Deletion(transaction, groups)
    deletion.read_ahead()
    return deletion.execute()


def truncate_tables(
    transaction: Transaction,
    entities: Sequence[Entity],
    empty_referrers: Sequence[Entity],
    explain: ExplainLink,
) -> Counter[Entity]:
    """Truncate tables that nothing else points to. Return how many rows each had.

    `empty_referrers` are tables that the engine only lets these be truncated together with.
    """
    database = transaction.database
    for entity in entities:
        link = first_link_in_use(database, entity, entities)
        if link:
            raise explain(link)
    refilled = [entity.name for entity in empty_referrers if database.exists(entity)]
    if refilled:
        raise Refused(f"{listed(refilled)} has new rows, which truncating this would remove too.")
    transaction.expect_implicit_commit()
    counts = Counter({entity: database.count(entity) for entity in entities})
    # The plan's statements are not reused: MySQL's hold the table's counter as it was then.
    transaction.execute(database.statements.truncating(entities, empty_referrers), entities)
    transaction.audit.expect_truncation([*entities, *empty_referrers])
    return counts


class Deletion:
    """The deletion of some groups of rows, children first, in two steps.

    A caller that has walked the links itself uses this class directly. It calls `read_ahead`
    before it changes anything, since a trigger may alter rows that go later, and then `execute`.
    """

    def __init__(
        self, transaction: Transaction, groups: Sequence[Group], also_updated: Sequence[Entity] = ()
    ) -> None:
        """`also_updated` are the tables that the caller updates between the two steps."""
        self._transaction = transaction
        self._database = transaction.database
        self._groups: list[Group] = []
        for group in groups:
            with_rows = {entity: conditions for entity, conditions in group.items() if conditions}
            if with_rows:
                self._groups.append(with_rows)
        changed = [*(entity for group in self._groups for entity in group), *also_updated]
        self._tables = [self._database.catalog.table(entity) for entity in changed]
        self._has_triggers = any(
            trigger.events & {"delete", "update"}
            for table in self._tables
            for trigger in table.triggers
        )
        self._rows_read: Counter[Entity] = Counter()

    def read_ahead(self) -> None:
        """Archive or count the rows of each group for which its DELETE alone cannot do that."""
        for group in self._groups:
            for entity, conditions in group.items():
                for condition in conditions:
                    archive_parents(self._transaction, entity, condition)
        for group in filter(self._needs_reading_ahead, self._groups):
            for entity, conditions in group.items():
                with errors_about(entity):
                    for condition in conditions:
                        self._rows_read[entity] += self._archive_or_count(entity, condition)

    def execute(self) -> Counter[Entity]:
        """Delete the rows. Return how many went from each table."""
        if not all(table.transactional for table in self._tables):
            self._transaction.expect_implicit_commit()
        deleted: Counter[Entity] = Counter()
        for group in self._groups:
            first = next(iter(group))
            with errors_about(first):
                if self._needs_reading_ahead(group):
                    self._delete_as_read(group)
                    deleted.update({entity: self._rows_read[entity] for entity in group})
                else:
                    for condition in group[first]:
                        deleted[first] += self._delete_in_one_pass(first, condition)
        for entity, rows in deleted.items():
            self._transaction.audit.expect(entity, "delete", rows)
        self._note_written_tables(deleted)
        return deleted

    def _needs_reading_ahead(self, group: Group) -> bool:
        """Row counts and RETURNING leave out what a trigger or a cascade within a cycle takes."""
        if self._has_triggers or links_among(self._database, list(group)):
            return True
        keeps_undo = any(map(self._transaction.manifest_for, group))
        return keeps_undo and not self._database.capabilities.returns_deleted_rows

    def _archive_or_count(self, entity: Entity, condition: Sql) -> int:
        manifest = self._transaction.manifest_for(entity)
        if manifest is None and condition == TRUE:
            self._transaction.audit.expect_emptying(entity)
            return self._database.count(entity)
        if manifest is None:
            return self._database.lock(entity, condition)
        transfer = self._database.transfer
        # Locking rows takes the UPDATE right on PostgreSQL, which a cleaner does not need.
        is_locked = (
            entity in self._transaction.exclusive and self._database.capabilities.locks_whole_tables
        )
        rows = transfer.read(entity, self._archived_fields(entity), condition, lock=not is_locked)
        return self._transaction.archive({"table": manifest.table_number(entity)}, rows)

    def _delete_in_one_pass(self, entity: Entity, condition: Sql) -> int:
        """Take the fast path, on which the DELETE itself counts the rows or returns them."""
        manifest = self._transaction.manifest_for(entity)
        if manifest is None:
            statements = self._database.statements.deleting({entity: condition})
            return self._transaction.execute(statements, [entity])
        transfer = self._database.transfer
        rows = transfer.delete_and_read(entity, self._archived_fields(entity), condition)
        return self._transaction.archive({"table": manifest.table_number(entity)}, rows)

    def _archived_fields(self, entity: Entity) -> list[Field]:
        transfer = self._database.transfer
        return [*transfer.rowid_fields(entity), *transfer.all_fields(entity)]

    def _delete_as_read(self, group: Group) -> None:
        """Delete a group, and check that the rows which went are those that were read."""
        database = self._database
        read = sum(self._rows_read[entity] for entity in group)
        in_cycle = bool(links_among(database, list(group)))
        reported = self._transaction.execute(delete_statements(database, group), group)
        if in_cycle:
            self._transaction.audit.expect_cycle(group)
        elif reported > read and any(map(self._transaction.manifest_for, group)):
            raise Contention("New rows came between archiving and deleting.")
        elif reported > read:
            (entity,) = group
            self._rows_read[entity] = reported  # They meet the condition, and need no archive.
        if not (in_cycle or self._has_triggers or reported < read):
            return
        for entity, conditions in group.items():
            if any(database.exists(entity, condition) for condition in conditions):
                culprit = suspected_triggers(database.catalog.table(entity), "delete")
                raise TargetError(
                    f"{entity.name} still has rows after DELETE: {culprit} keeps them."
                )

    def _note_written_tables(self, deleted: Counter[Entity]) -> None:
        # Checking a table's definition is slow on MySQL, and a cleaner may meet hundreds of tables
        # that are empty already. Emptying such a table can have set off nothing.
        emptying = all(list(group[entity]) == [TRUE] for group in self._groups for entity in group)
        if deleted.total() or not emptying:
            self._transaction.written_tables.update(dict.fromkeys(deleted))
