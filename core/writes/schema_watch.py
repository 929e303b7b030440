"""Noticing that a table was altered after a task checked it.

A column that is added during a run would be missing from the undo archive. A link or a trigger
that is added would change rows that the plan did not name.
"""

from collections.abc import Collection, Sequence

from ..model.errors import Refused
from ..model.schema import Entity
from ..model.wording import listed
from ..targets.base.database import Database


class SchemaWatch:
    """Remembers how some tables were defined, to compare that with how they are defined later."""

    def __init__(self) -> None:
        self._stamps: dict[tuple[str, Entity], object] = {}

    def watch(self, database: Database, entities: Sequence[Entity]) -> None:
        """Remember the columns, links and triggers that the tables have now."""
        for entity, stamp in database.catalog.fingerprints(entities).items():
            self._stamps[database.target.name, entity] = stamp
        # The task has read the catalog before these fingerprints, and it may have changed between.
        outdated = database.catalog.outdated(entities)
        if outdated:
            raise _altered_error(outdated)

    def confirm(self, database: Database, entities: Collection[Entity]) -> None:
        """Raise if any of these tables is watched and has been altered.

        Call this last in a transaction. Nobody can alter a table while a transaction that has
        written to it is open, so the answer still holds at the commit.
        """
        target = database.target.name
        watched = [entity for entity in entities if (target, entity) in self._stamps]
        if not watched:
            return
        altered = [
            entity
            for entity, stamp in database.catalog.fingerprints(watched).items()
            if stamp != self._stamps[target, entity]
        ]
        if altered:
            raise _altered_error(altered)


def _altered_error(entities: Sequence[Entity]) -> Refused:
    names = listed([entity.name for entity in entities])
    return Refused(
        f"A column, link or trigger of {names} was changed during the run. Run it again."
    )
