"""Making sure that tables are still as they were checked. A new column would miss the archive; a new link, the plan."""

from collections.abc import Sequence

from ..model.errors import Refused
from ..model.schema import Entity
from ..model.wording import listed
from ..targets.base.database import Database


class Structure:
    def __init__(self, database: Database, entities: Sequence[Entity]) -> None:
        self._stamps = database.catalog.stamps(entities)

    def confirm(self, database: Database, entities: Sequence[Entity]) -> None:
        """Last in a transaction, since from its first DELETE on nobody can alter these tables."""
        if changed := [
            e.name
            for e, stamp in database.catalog.stamps(entities).items()
            if stamp != self._stamps[e]
        ]:
            raise Refused(
                f"A column, link or trigger of {listed(changed)} was changed during the run. Run it again."
            )
