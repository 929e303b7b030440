"""Asking the database what a transaction has changed, whatever Besom believes of its schema."""

from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TypeAlias

from ...model.errors import Refused
from ...model.schema import Entity
from .part import Part
from .sql import Sql

RowCounts: TypeAlias = Counter[str]
"""Numbers of rows by event: "insert", "update" and "delete"."""


def counts_by_table() -> dict[Entity, RowCounts]:
    """Return an empty mapping in which every table starts at zero."""
    return defaultdict(Counter)


@dataclass
class Changes:
    """What the database says that the open transaction has changed."""

    by_table: dict[Entity, RowCounts] | None
    """The counts of each table, or None if the engine does not say which table changed."""
    total: RowCounts = field(default_factory=Counter)
    """The counts of all tables together, where there are none by table."""
    truncated: Collection[Entity] = ()
    """The tables that were truncated. No count includes the rows that they had."""


class ChangeCounter(Part):
    """Counts the rows that one transaction changes, those of triggers and links included.

    Temporary tables and the upkeep of indexes are left out.
    """

    def blind_spot(self) -> str | None:
        """Return why this server counts nothing, if a setting has switched its counters off."""
        return None

    @abstractmethod
    def begin(self) -> None:
        """Start counting. Call this in the transaction, before it changes anything."""

    def execute(self, statement: Sql, entities: Collection[Entity]) -> int:
        """Run a statement that writes to these tables. Return the rows that it reports."""
        return self.connection.execute(statement)

    @abstractmethod
    def read(self) -> Changes:
        """Return the changes since `begin`. Deferred triggers are run first, so that they count."""

    def _entity_at(self, schema: str, table: str) -> Entity:
        """Return the entity of a table, even if it is newer than the catalog."""
        try:
            return self.catalog.entity_at(schema, table)
        except Refused:
            name = table if schema == self.catalog.default_schema else f"{schema}.{table}"
            return Entity(name, schema, table)
