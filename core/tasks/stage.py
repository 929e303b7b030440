"""Rows in a temporary table, beside the table that they are meant for."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from ..model.schema import Entity, Link
from ..selection.keys import KeySet
from ..targets.base.database import Database
from ..targets.base.scratch import NUMBER, STEP
from ..targets.base.sql import TRUE, all_of, any_of, where


class Stage:
    def __init__(self, database: Database, entity: Entity, columns: Sequence[str]) -> None:
        self.database, self.entity, self.columns = database, entity, columns
        self.live = database.catalog.table(entity)
        self.names = [name for name in columns if not self.live.column(name).generated]
        self.key = self.live.key if self.has(self.live.key) else ()
        self.rows = 0
        self.cut_values: dict[str, str] = {}
        """For columns that a run may have set in rows which it deleted later: what it set them to."""

    def has(self, columns: Iterable[str]) -> bool:
        return set(columns) <= set(self.columns)

    @property
    def unique(self) -> list[tuple[str, ...]]:
        """The sets of columns that no two rows share."""
        return list(
            dict.fromkeys(i.columns for i in self.live.indexes if i.unique and self.has(i.columns))
        )

    @cached_property
    def table(self) -> Entity:
        return self.database.scratch.stage(self.entity, self.live.columns, self.unique)

    @property
    def name(self) -> str:
        return self.database.dialect.name(self.table)

    def clear(self) -> None:
        self.database.scratch.clear(self.table)
        self.rows = 0

    def drop(self, condition: str) -> int:
        dropped = sum(
            map(self.database.execute, self.database.statements.deleting({self.table: condition}))
        )
        self.rows -= dropped
        return dropped

    def paired(self, columns: Sequence[str]) -> str:
        """A staged row and a live one have these columns equal."""
        database = self.database
        staged = database.dialect.referring(
            Link(self.table, tuple(columns), self.entity, tuple(columns)), self.name
        )
        return all_of(
            f"{a} = {b}"
            for a, b in zip(
                database.dialect.columns(database.dialect.name(self.entity), columns),
                staged,
                strict=True,
            )
        )

    def alike(self, columns: Sequence[str]) -> str:
        """A staged row and a live one have these columns stored alike."""
        database = self.database
        live, staged = (
            database.transfer.exact(database.dialect.fields(e, columns))
            for e in (self.entity, self.table)
        )
        return f"{live} = {staged}"

    def has_live(self, condition: str) -> str:
        return (
            f"EXISTS (SELECT 1 FROM {self.database.dialect.source(self.entity)} WHERE {condition})"
        )

    def digest(self, entity: Entity) -> str:
        return self.database.transfer.digest(self.database.dialect.fields(entity, self.names))

    def drop_present(self, within: str = TRUE) -> int:
        """Unstage the rows that the target has, just as they were archived."""
        if not self.key:
            return self._drop_twins(within)
        plain = [name for name in self.names if name not in self.cut_values]
        # A link that was cut may have been restored since.
        cut = (
            any_of([self.alike([name]), holds(self.database, self.table, name, value)])
            for name, value in self.cut_values.items()
        )
        return self.drop(self.has_live(all_of([self.paired(self.key), self.alike(plain), *cut])))

    @cached_property
    def _twins(self) -> KeySet:
        return KeySet.of_rows(self.database, self.table)

    def _drop_twins(self, within: str) -> int:
        """Without a key, one live row stands for one staged row that is like it."""
        database, twins, staged = self.database, self._twins, self.digest(self.table)
        database.scratch.clear(twins.create_table())
        numbered = f"SELECT {NUMBER.name}, {staged} AS d, row_number() OVER (PARTITION BY {staged}) AS n FROM {self.name}"
        live = f"SELECT {self.digest(self.entity)} AS d, count(*) AS n FROM {database.dialect.source(self.entity)}{where(within)}"
        database.execute(
            f"INSERT INTO {database.dialect.name(twins.table)} ({NUMBER.name}, {STEP.name}) SELECT a.{NUMBER.name}, 1"
            f" FROM ({numbered}) AS a JOIN ({live} GROUP BY 1) AS b ON a.d = b.d WHERE a.n <= b.n"
        )
        return self.drop(twins.rows_of(self.table).selects())


def holds(database: Database, entity: Entity, column: str, value: str) -> str:
    ((name, _),) = database.dialect.fields(entity, [column])
    return f"{name} IS NULL" if value == "NULL" else f"{name} = {value}"
