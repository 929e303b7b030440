"""Finding out whether the rows that a task deletes from a table can be kept for an undo."""

from ..model.errors import Contention, TargetError
from ..model.schema import Entity
from ..targets.base.database import Database


def why_not_archivable(database: Database, entity: Entity) -> str | None:
    """Return what keeps the table's rows out of an undo archive, as a clause, or else None."""
    if not database.catalog.table(entity).transactional:
        return "its engine cannot roll back"
    for column in database.large_objects.columns_of(entity):
        return f"its column '{column.name}' points to large objects"
    try:
        database.rights.check_all_columns_readable(entity)
    except Contention:
        raise
    except TargetError:
        return "the account may not read all its columns"
    return None
