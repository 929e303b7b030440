"""One batch of a purge: lock, check the filter again, archive, delete children first."""

from collections import Counter
from collections.abc import Mapping

from ...model.errors import Contention, TargetError
from ...model.schema import Entity, Link
from ...selection.family import Family
from ...selection.keys import KeySet
from ...selection.walk import TooManyRows
from ...targets.base.sql import all_of
from ..changes import Change
from ..removal import Group, Removal, naming
from .scope import Scope


class Batcher:
    """On one connection. `tallies` says where each entity is counted."""

    def __init__(self, scope: Scope, tallies: Mapping[Entity, int], slow: list[Link]) -> None:
        self.scope, self._tallies = scope, tallies
        database, tree = scope.database, scope.tree
        database.wait_briefly()
        parents = {step.link.parent for step in tree.steps}
        self._ends = [
            link for link in tree.links("delete") if link.child not in parents
        ] + tree.links("unlink")
        self._ends = [link for link in self._ends if link not in slow]
        # A row counts as unlinked once, and not at all if a later batch deletes it.
        twice = Counter(
            [*(link.child for link in tree.links("unlink")), *tree.deleted, *tree.orphans]
        )
        self._unlinked = {
            entity: KeySet.of_rows(database, entity, distinct=True)
            for entity in tree.unlinked
            if twice[entity] > 1 and database.catalog.table(entity).key
        }
        for keys in self._unlinked.values():
            keys.create_table()

    def purge(self, change: Change, among: str, most: int | None) -> Counter[Entity]:
        """Raises `TooManyRows` if several roots reach more than `most` rows."""
        scope, family = self.scope, self.scope.family
        if family is None:
            deleted = Removal(change, [{scope.root: [all_of([among, scope.is_root])]}]).delete()
        elif roots := family.gather(among, lock=True, most=most):
            if most is not None and roots > 1:
                self._check_size(family, most)
            deleted = self._purge_family(change, family)
        else:
            deleted = Counter[Entity]()
        for entity, rows in deleted.items():
            change.counts[self._tallies[entity]]["deleted"] += rows
        return deleted

    def _check_size(self, family: Family, most: int) -> None:
        """The walk has not counted the rows that nothing points to."""
        for link in self._ends:
            most -= family.database.count(link.child, family.terms[link].selects(), most + 1)
            if most < 0:
                raise TooManyRows

    def _purge_family(self, change: Change, family: Family) -> Counter[Entity]:
        tree, database = family.tree, family.database
        groups: list[Group] = [
            {entity: family.rows.conditions(entity) for entity in group} for group in tree.groups
        ]
        removal = Removal(change, groups, tree.unlinked)
        for entity, keys in self._unlinked.items():
            for condition in family.rows.conditions(entity) if keys.size else ():
                again = database.count(entity, all_of([condition, keys.rows_of(entity).selects()]))
                change.counts[self._tallies[entity]]["unlinked"] -= again
        for number, link in enumerate(tree.links("unlink")):
            with naming(link.child):
                change.counts[self._tallies[link.child]]["unlinked"] += self._unlink(
                    change, family, link, number
                )
        return removal.delete()

    def _unlink(self, change: Change, family: Family, link: Link, number: int) -> int:
        database, entity, condition = family.database, link.child, family.unlinking(link)
        values, archived = family.tree.cutting(link), None
        if change.contents:
            fields = database.dialect.fields(
                entity, list(change.contents.cuts[number].table.columns)
            )
            archived = change.keep(
                {"cut": number}, database.transfer.read(entity, fields, condition, lock=True)
            )
        new = (
            self._unlinked[entity].add_rows(entity, condition) if entity in self._unlinked else None
        )
        changed = database.execute(database.statements.updating(entity, values, condition))
        may_stay = database.catalog.table(entity).triggers or set(values.values()) != {"NULL"}
        if may_stay and database.exists(entity, condition):
            raise TargetError(
                f"Rows still point through {link} after the UPDATE: a trigger or a default keeps them."
            )
        if archived is not None and changed > archived:
            raise Contention("New rows came between archiving and unlinking.")
        return changed if new is None else new
