"""Helpers that make an error name the table and the trigger behind it."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..model.errors import BesomError
from ..model.schema import Entity, Table
from ..model.wording import listed


@contextmanager
def errors_about(entity: Entity) -> Iterator[None]:
    """Attach the entity's name to any error in the block that does not name an entity yet."""
    try:
        yield
    except BesomError as error:
        if not error.entity:
            error.entity = entity.name
        raise


def suspected_triggers(table: Table, event: str) -> str:
    """Return words for whatever may have interfered with an insert, update or delete."""
    names = [trigger.name for trigger in table.triggers if event in trigger.events]
    if names:
        return f"a trigger or rule ({listed(names)})"
    return "a trigger or rule"
