"""A purge's entity together with the tables that inherit from it, which are called its *heirs*.

An heir has columns, keys and links of its own, so each table is purged in a scope of its own. The
guard and `keep_last` see the rows of all of them as the rows of one table.
"""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime

from ...model.definitions.purge import Purge
from ...model.errors import Refused, TargetError
from ...model.schema import Entity
from ...model.wording import counted, listed
from ...selection.roots import Roots
from ...targets.base.database import Database
from .scope import Scope


class Hierarchy:
    """The scopes of a purge on one connection. Without `inherited`, there is exactly one."""

    def __init__(self, purge: Purge, database: Database, instant: datetime) -> None:
        catalog = database.catalog
        self.database = database
        self.entity = catalog.entity(purge.entity)
        self.heirs = catalog.heirs(self.entity) if purge.inherited else []
        """The heirs that are purged."""
        self._purge = purge
        self._instant = instant
        tables = [self.entity, *self.heirs]
        self.scopes = [Scope(purge, database, instant, table, tables) for table in tables]
        self.whole = self.scopes[0]
        """A scope that reads the rows of all the tables at once. With heirs, it never deletes."""
        if self.heirs:
            self.whole = Scope(purge, database, instant, catalog.with_heirs(self.entity), tables)

    @property
    def changed_entities(self) -> list[Entity]:
        """The entities in which the purge may delete or unlink rows."""
        changed = (entity for scope in self.scopes for entity in scope.changed_entities)
        return list(dict.fromkeys(changed))

    def check(self) -> None:
        """Raise unless the tables can be purged one after the other."""
        if not self._purge.inherited:
            return
        foreign = self.database.catalog.foreign_heirs(self.entity)
        if foreign:
            raise Refused(
                f"Besom cannot purge the foreign tables that inherit from it: {listed(foreign)}."
                " Leave out 'inherited', and give each other table a purge of its own."
            )
        reached = Counter(entity for scope in self.scopes for entity in scope.changed_entities)
        shared = [entity.name for entity, scopes in reached.items() if scopes > 1]
        if shared:
            raise Refused(
                f"Several of the tables that 'inherited' takes would change {listed(shared)}."
                " Choose 'keep' for those links, or give each table a purge of its own."
            )

    def open(self, released: Iterable[bytes] | None) -> None:
        """Create and fill the temporary tables. `released` holds the keys of a released notice."""
        self.whole.narrow_roots(released)
        for scope in self.scopes:
            if scope is not self.whole:
                scope.roots.narrow_like(self.whole.roots)
            scope.open_walk()

    def check_release(self, roots: int) -> None:
        """Raise if the released keys select more roots than the notice counted.

        That happens when a row has become due whose key a counted row has in another table.
        """
        released = self.whole.roots.released
        if self.heirs and released and roots > self.database.count(released.keys.table):
            raise Refused(
                "More rows are due than the notice counted, and they share their keys with counted"
                " rows of other tables. Run the task, and decide anew."
            )

    def describe_heirs_left(self) -> str | None:
        """Count the due rows of the heirs that are not purged, and return a warning of any."""
        database, catalog = self.database, self.database.catalog
        if self._purge.inherited or not catalog.heirs(self.entity):
            return None
        whole = catalog.with_heirs(self.entity)
        is_due = Roots(database, whole, self._purge, self._instant).due
        try:
            rows = database.count(whole, is_due) - database.count(self.entity, is_due)
        except TargetError as error:  # The purge itself does not have to read the heirs.
            return f"The tables that inherit from {self.entity.name} cannot be counted: {error}"
        if rows <= 0:
            return None
        return (
            f"Due in the tables that inherit from {self.entity.name}, and left there:"
            f" {counted(rows, 'row')}. To take them too, add 'inherited: true'."
        )
