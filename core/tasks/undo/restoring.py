"""Putting staged rows back, inside a transaction: parents first, read back, and corrected."""

from collections import Counter
from dataclasses import replace

from ...model.errors import Rejected
from ...model.schema import Entity
from ...selection.emptying import children_first, links_among
from ...targets.base.conditions import has_parent
from ...targets.base.scratch import NUMBER
from ...targets.base.sql import TRUE, all_of
from ..inserting import Inserting
from ..removal import naming
from ..stage import holds
from .staging import CutStage, Staging


class Restoring:
    def __init__(self, staging: Staging) -> None:
        self._staging, self._database = staging, staging.database
        self.relinked: Counter[Entity] = Counter()
        self.reactivated: Counter[Entity] = Counter()
        self.left_alone: Counter[Entity] = Counter()
        """Rows whose link or mark somebody has set since, or that are gone."""
        self.failures: list[tuple[Entity, str]] = []

    def run(self) -> None:
        database, stages, filled = self._database, self._staging.stages, self._staging.filled
        inserting = Inserting(database, stages)
        for group in reversed(children_first(database, [stage.entity for stage in filled])):
            with naming(group[0]):
                inserting.insert([stages[entity] for entity in group], links_among(database, group))
        for cut in (cut for cut in self._staging.cuts if cut.rows):
            with naming(cut.entity):
                self._relink(cut)
        for stage in reversed(filled):  # A child's trigger may have changed its parent.
            with naming(stage.entity):
                inserting.verify(stage)

    def _relink(self, cut: CutStage) -> None:
        """Only where the row still holds what the run left in it."""
        database, link, same_row = self._database, cut.link, cut.paired(cut.key)
        conditions = [
            same_row,
            *(holds(database, cut.entity, name, value) for name, value in cut.values.items()),
        ]
        if link:
            kept = [name for name in link.columns if name not in cut.values]
            linkable = has_parent(database, replace(link, child=cut.table, where=None))
            if (
                link.parent == link.child
            ):  # MySQL reads the table that it changes only through a copy.
                found = f"SELECT DISTINCT {NUMBER.name} FROM {cut.name} WHERE {linkable}"
                linkable = (
                    f"{cut.name}.{NUMBER.name} IN (SELECT {NUMBER.name} FROM ({found}) AS linkable)"
                )
            conditions += [cut.alike(kept) if kept else TRUE, linkable]
        values = dict(
            zip(cut.values, database.dialect.columns(cut.name, list(cut.values)), strict=True)
        )
        try:
            with database.savepoint():
                database.execute(
                    database.statements.updating(
                        cut.entity, values, all_of(conditions), using=cut.table
                    )
                )
        except Rejected as error:
            self.failures.append(
                (cut.entity, f"{', '.join(cut.values)} could not be restored: {error}")
            )
        back = database.count(
            cut.table,
            cut.has_live(all_of([same_row, cut.alike(link.columns if link else list(values))])),
        )
        (self.relinked if link else self.reactivated)[cut.entity] += back
        self.left_alone[cut.entity] += cut.rows - back
