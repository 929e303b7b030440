"""One batch of a purge: lock its roots, walk their links, unlink, and delete children first."""

from collections import Counter
from collections.abc import Mapping, Sequence

from ...model.schema import Entity, Link
from ...selection.family import Family
from ...selection.keys import KeySet
from ...selection.walk import TooManyRows
from ...targets.base.sql import Sql, all_of
from ...writes.delete import Deletion, Group
from ...writes.errors import errors_about
from ...writes.staging import column_holds
from ...writes.transaction import Transaction
from ...writes.update import update_rows
from .scope import Scope


class FamilyPurger:
    """Deletes roots with their families, on one connection."""

    def __init__(
        self, scope: Scope, tallies: Mapping[Entity, int], unindexed: Sequence[Link], first_cut: int
    ) -> None:
        """`tallies` gives the number of each table's tally in the log.

        `first_cut` is the position of the scope's first `unlink` link in the manifest.
        """
        self.scope = scope
        self.has_all_indexes = not unindexed
        self._tallies = tallies
        self._first_cut = first_cut
        database, tree = scope.database, scope.tree

        # The walk counts the rows that it goes on from. It does not count the rows at its ends.
        parents = {step.link.parent for step in tree.steps}
        ends = [link for link in tree.links("delete") if link.child not in parents]
        ends += tree.links("unlink")
        self._indexed_ends = [link for link in ends if link not in unindexed]

        # A row counts as unlinked once, and not at all if a later batch deletes it. So where a
        # table is changed in several ways, the keys of its unlinked rows are kept.
        ways = Counter([link.child for link in tree.links("unlink")])
        ways.update([*tree.deleted, *tree.orphans])
        self._unlinked_keys: dict[Entity, KeySet] = {}
        for entity in tree.unlinked:
            if ways[entity] > 1 and database.catalog.table(entity).key:
                self._unlinked_keys[entity] = KeySet.of_rows(database, entity, distinct=True)
                self._unlinked_keys[entity].create_table()

        # Where a trigger could rewrite an unlinked row, the row is found again by its key.
        self._keys_to_read_back: dict[Entity, KeySet] = {}
        for entity in tree.unlinked:
            table = database.catalog.table(entity)
            if table.key and table.triggers:
                self._keys_to_read_back[entity] = KeySet.of_rows(database, entity)
                self._keys_to_read_back[entity].create_table()

    def purge(self, transaction: Transaction, window: Sql, most_rows: int | None) -> int:
        """Purge the roots that meet the condition `window`. Return how many roots went.

        The purge's rule is evaluated again here, under the roots' locks. If several roots reach
        more than `most_rows` rows, this raises `TooManyRows`.
        """
        scope, family = self.scope, self.scope.family
        if family is None:
            deletion = Deletion(transaction, [{scope.root: [all_of([window, scope.is_root])]}])
            deletion.read_ahead()
        else:
            roots = family.gather(window, lock=True, most=most_rows)
            if not roots:
                return 0
            if most_rows is not None and roots > 1:
                self._check_size(family, most_rows)
            tree = family.tree
            groups: list[Group] = [
                {entity: family.rows.conditions(entity) for entity in cycle}
                for cycle in tree.groups
            ]
            deletion = Deletion(transaction, groups, also_updated=tree.unlinked)
            deletion.read_ahead()
            self._uncount_unlinked_rows_that_go(transaction, family)
            for number, link in enumerate(tree.links("unlink"), self._first_cut):
                with errors_about(link.child):
                    self._unlink(transaction, family, link, number)
        deleted = deletion.execute()
        for entity, rows in deleted.items():
            transaction.counts[self._tallies[entity]]["deleted"] += rows
        return deleted[scope.root]

    def _check_size(self, family: Family, most_rows: int) -> None:
        """Raise `TooManyRows` if the ends of the walk hold more than `most_rows` rows."""
        room = most_rows
        for link in self._indexed_ends:
            room -= family.database.count(link.child, family.terms[link].matching_rows(), room + 1)
            if room < 0:
                raise TooManyRows

    def _uncount_unlinked_rows_that_go(self, transaction: Transaction, family: Family) -> None:
        for entity, keys in self._unlinked_keys.items():
            if not keys.size:
                continue
            for condition in family.rows.conditions(entity):
                was_unlinked = all_of([condition, keys.rows_of(entity).matching_rows()])
                rows = family.database.count(entity, was_unlinked)
                transaction.counts[self._tallies[entity]]["unlinked"] -= rows

    def _unlink(self, transaction: Transaction, family: Family, link: Link, number: int) -> None:
        """Cut the link in the rows that stay. `number` is its position in the manifest."""
        entity = link.child
        condition = family.unlink_condition(link)
        values = family.tree.unlink_values(link)
        newly_unlinked: int | None = None
        if entity in self._unlinked_keys:
            newly_unlinked = self._unlinked_keys[entity].add_rows(entity, condition, lock=True)
        intended: Sql | None = None
        if entity in self._keys_to_read_back:
            keys = self._keys_to_read_back[entity]
            keys.clear()
            keys.add_rows(entity, condition, lock=True)
            is_cut: list[Sql] = [
                column_holds(family.database, entity, *pair) for pair in values.items()
            ]
            intended = all_of([keys.rows_of(entity).matching_rows(), *is_cut])
        updated = update_rows(
            transaction,
            entity,
            values,
            condition,
            intended=intended,
            archive_as=number,
            sets_defaults=any(value != "NULL" for value in values.values()),
        )
        unlinked = updated if newly_unlinked is None else newly_unlinked
        transaction.counts[self._tallies[entity]]["unlinked"] += unlinked
