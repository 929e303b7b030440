"""Temporary tables, in which the database keeps sets of keys, and rows on their way in.

The tables end with the connection.
"""

import os
import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import ClassVar

from ...model.errors import TargetError
from ...model.schema import Column, Entity, Index, Table
from .connection import Connection
from .dialect import Dialect
from .part import Part
from .sql import Sql, number, trusted

STEP_SQL: Sql = "besom_step"
STEP = Column(STEP_SQL, "integer", "integer", nullable=False)
"""In a set of keys, this column says which addition brought the key."""
NUMBER_SQL: Sql = "besom_row"
NUMBER = Column(NUMBER_SQL, "bigint", "integer", nullable=False)
"""This column numbers staged rows. A number is never used twice."""
DIGEST_SQL: Sql = "besom_digest"
DIGEST = Column(DIGEST_SQL, "varchar(32)", "text", nullable=False)
"""This column holds a hash that stands for a row which has no key."""
ROWID = Column("besom_rowid", "integer", "integer")
"""This column holds the rowid that a staged row had in its own table."""
UNBUILT = "unbuilt"
"""An index with this name only says what the key is, and is not created."""

_LONGEST_NAME_SUFFIX = 30


def temporary_name(table: Entity) -> Sql:
    """Return the name of a table that `Scratch` made. Such a name needs no quotes."""
    return trusted(table.table)  # `Scratch._new_entity` leaves only letters, digits and `_` in it.


class Scratch(Part):
    """Creates temporary tables, and makes them known to the catalog.

    Each table is modelled on an entity, `like`. Its columns have the types that they have there.
    """

    missing_right_advice: ClassVar[str] = ""
    """This advice is added to the error when the account may not create a temporary table."""

    def __init__(self, connection: Connection, dialect: Dialect) -> None:
        super().__init__(connection, dialect)
        self._table_numbers = count(1)
        self._token = os.urandom(4).hex()
        """This is in every name, so that no table of another connection is taken for ours."""

    # Creating tables

    def create_key_table(
        self, like: Entity, columns: Sequence[Column], *, distinct: bool, indexed: bool
    ) -> Entity:
        """Create a table for a set of keys, with a `STEP` column.

        A `distinct` set holds each key once. Any other set goes without an index if the engine
        hashes key sets, unless it is to be `indexed`.
        """
        names = tuple(column.name for column in columns)
        if distinct:
            indexes = [Index(names, unique=True), Index((STEP.name,))]
        elif indexed or not self.connection.capabilities.hashes_key_sets:
            indexes = [Index(names)]
        else:
            indexes = []
        return self._create(like, [*columns, STEP], indexes)

    def create_staging_table(
        self,
        like: Entity,
        columns: Sequence[Column],
        lookups: Sequence[Sequence[str]] = (),
        *,
        at_once: bool = False,
    ) -> Entity:
        """Create a table for rows of `like`, with a `NUMBER` column and without its constraints.

        `lookups` are the groups of columns that the rows will be found by. Rows that are only ever
        taken all `at_once` need no index, if the engine hashes key sets.
        """
        primary_key = Index((NUMBER.name,), unique=True, primary=True)
        if at_once and self.connection.capabilities.hashes_key_sets:
            indexes = [replace(primary_key, name=UNBUILT)]
        else:
            distinct_lookups = dict.fromkeys(tuple(lookup) for lookup in lookups)
            indexes = [primary_key, *map(Index, distinct_lookups)]
        nullable_columns = [replace(column, nullable=True) for column in columns]
        return self._create(like, [*nullable_columns, NUMBER], indexes)

    def create_plain_table(self, like: Entity, columns: Sequence[Column]) -> Entity:
        """Create a table with just these columns, and no index."""
        return self._create(like, list(columns), [])

    def create_declared_table(self, like: Table, declarations: Sequence[Sql]) -> Entity:
        """Create a table from column declarations, for a `like` that is not in the database."""
        table = replace(like, entity=self._new_entity(like.entity))
        name = temporary_name(table.entity)
        return self._run_ddl(table, [f"CREATE TEMPORARY TABLE {name} ({', '.join(declarations)})"])

    def _create(self, like: Entity, columns: list[Column], indexes: list[Index]) -> Entity:
        table = Table(self._new_entity(like), tuple(columns), tuple(indexes))
        return self._run_ddl(table, self._creating(table, like))

    def _new_entity(self, like: Entity) -> Entity:
        """Name a new table. The name ends like its model's, which helps whoever reads the SQL."""
        suffix = re.sub(r"^besom_[0-9]+_[0-9a-f]{8}_|[^A-Za-z0-9_]", "", like.table)
        prefix = f"besom_{next(self._table_numbers)}_{self._token}"
        name = f"{prefix}_{suffix[:_LONGEST_NAME_SUFFIX].lower()}"
        return Entity(f"temporary {name}", self._schema(), name)

    def _run_ddl(self, table: Table, statements: Sequence[Sql]) -> Entity:
        """Run the statements that create a table, and add the table to the catalog."""
        try:
            for statement in statements:
                self.connection.execute(statement)
        except TargetError as error:
            message = f"A temporary table cannot be made: {error}."
            if self.missing_right_advice and "denied" in str(error):
                message += f" {self.missing_right_advice}"
            raise TargetError(message) from error
        return self.catalog.register(table)

    @abstractmethod
    def _schema(self) -> str:
        """Return the schema that temporary tables are in."""

    @abstractmethod
    def _creating(self, table: Table, like: Entity) -> list[Sql]:
        """Return the statements that create the table and its indexes."""

    def _indexing(self, table: Table) -> list[Sql]:
        """Return the statements that create the table's indexes, apart from its primary key."""
        name = temporary_name(table.entity)
        statements: list[Sql] = []
        for position, index in enumerate(table.indexes):
            if not index.primary:
                kind = "UNIQUE INDEX" if index.unique else "INDEX"
                columns = self.dialect.quote_list(index.columns)
                statements.append(f"CREATE {kind} {name}_{number(position)} ON {name} ({columns})")
        return statements

    # Using tables

    @abstractmethod
    def inserting_new_keys(self, table: Entity, columns: Sql, query: Sql) -> Sql:
        """Return an INSERT of the query's rows that skips the keys a distinct set already has."""

    def analyze(self, table: Entity) -> None:
        """Tell the planner that the table has been filled, so that it can update its statistics."""

    def clear(self, table: Entity) -> None:
        """Remove all rows from a temporary table."""
        self.connection.execute(f"DELETE FROM {self.dialect.name(table)}")
