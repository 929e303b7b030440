"""Keeping a table's sequence in step with its rows."""

from collections.abc import Callable, Iterable

from ..model.schema import Entity
from ..targets.base.database import Database
from ..targets.base.sql import Sql


def advance_sequences(database: Database, entity: Entity, warn: Callable[[str], None]) -> None:
    """Make the table number its next rows above those that it has. Call this after the commit."""
    for sequence in database.transfer.advance_sequences(entity):
        warn(
            f"The sequence {sequence} may be behind the ids in {entity.name},"
            " and the account may not move it."
        )


def restart_sequences(database: Database, statements: Iterable[Sql]) -> None:
    """Run the statements that restart the numbering of emptied tables.

    Call this after the commit, since on MySQL each of them would commit by itself.
    """
    for statement in statements:
        database.execute(statement)
