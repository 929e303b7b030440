"""Keeping a table's sequence in step with its rows."""

from collections.abc import Callable, Collection, Iterable

from ..model.schema import Entity
from ..targets.base.database import Database
from ..targets.base.sequences import Sequence
from ..targets.base.sql import Sql


def advance_sequences(database: Database, entity: Entity, warn: Callable[[str], None]) -> None:
    """Make the table number its next rows past those that it has. Call this after the commit.

    A sequence stays in its own series, which may be what keeps it apart from another database's.
    """
    for sequence in database.sequences.of(entity):
        furthest = database.sequences.furthest_id_ahead(sequence, entity)
        if furthest is None:
            continue
        if sequence.may_move:
            database.sequences.move_past(sequence, furthest)
        else:
            warn(_cannot_move(sequence, entity))


def announce_sequences(
    database: Database,
    entity: Entity,
    columns: Collection[str],
    warn: Callable[[str], None],
    staged: Entity | None = None,
) -> None:
    """Say in a plan which sequences will move when rows with these columns are inserted.

    `staged` is a table with those rows, if the plan has read them.
    """
    for sequence in database.sequences.of(entity):
        if sequence.column not in columns:
            continue
        ids = f"any id that is written to {entity.name}.{sequence.column}"
        if staged:
            furthest = database.sequences.furthest_id_ahead(sequence, staged)
            if furthest is None:
                continue
            ids = f"the id {furthest} in {entity.name}.{sequence.column}"
        if sequence.may_move:
            warn(f"The sequence {sequence.name} moves past {ids}, in steps of {sequence.step}.")
        else:
            warn(_cannot_move(sequence, entity))


def _cannot_move(sequence: Sequence, entity: Entity) -> str:
    return (
        f"The sequence {sequence.name} may be behind the ids in {entity.name},"
        " and the account may not move it."
    )


def restart_sequences(database: Database, statements: Iterable[Sql]) -> None:
    """Run the statements that restart the numbering of emptied tables.

    Call this after the commit, since on MySQL each of them would commit by itself.
    """
    for statement in statements:
        database.execute(statement)
