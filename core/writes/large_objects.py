"""The checks that keep a task from losing or stranding large objects.

Besom archives and copies rows. A row holds only the id of a large object, and not its content.
"""

from collections.abc import Collection

from ..model.errors import Refused
from ..model.schema import Entity
from ..targets.base.database import Database


def check_objects_go_with_rows(
    database: Database, entity: Entity, *, keeps_undo: bool, truncates: bool = False
) -> None:
    """Raise if deleting the table's rows would strand large objects, or promise a false undo."""
    problems: list[str] = []
    for column in database.large_objects.columns_of(entity):
        problem = f"The column '{column.name}' points to large objects."
        advice: list[str] = []
        if not column.is_managed:
            advice.append(
                "Deleting its rows would leave them behind. If no two rows share one, have a"
                f" trigger remove them: {column.managing_sql}"
            )
        if truncates:
            advice.append("TRUNCATE would leave them behind. Set 'mode: delete'.")
        if keeps_undo:
            advice.append(
                "An undo could not bring them back. To delete them for good, set 'undo: none'."
            )
        if advice:
            problems.append(" ".join([problem, *advice]))
    if problems:
        raise Refused("\n".join(problems))


def check_no_objects_in(
    database: Database, entity: Entity, columns: Collection[str], advice: str
) -> None:
    """Raise if one of the columns, which are to be copied or overwritten, has large objects."""
    for column in database.large_objects.columns_of(entity):
        if column.name in columns:
            raise Refused(
                f"The column '{column.name}' of {entity.name} points to large objects,"
                f" whose content Besom cannot carry. {advice}"
            )
