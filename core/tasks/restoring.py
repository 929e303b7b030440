"""Putting staged rows back, inside a transaction: parents first, read back, and corrected."""

from collections import Counter
from dataclasses import replace
from functools import partial

from ..model.errors import Rejected
from ..model.schema import Entity
from ..selection.emptying import children_first, links_among
from ..targets.conditions import has_parent
from ..targets.scratch import NUMBER
from ..targets.sql import TRUE, all_of
from .halving import between, numbers, refused
from .removal import naming
from .staging import CutStage, Stage, Staging, holds


class RowsRejected(Exception):
    """The target refuses some rows. `rows` has their stage, their condition and the target's words."""

    def __init__(self, rows: list[tuple[Stage, str, str]]) -> None:
        self.rows = rows


class Restoring:
    def __init__(self, staging: Staging) -> None:
        self._staging, self._database = staging, staging.database
        self.relinked: Counter[Entity] = Counter()
        self.reactivated: Counter[Entity] = Counter()
        self.left_alone: Counter[Entity] = Counter()
        """Rows whose link or mark somebody has set since."""
        self.altered: Counter[Entity] = Counter()
        """Rows that are back, but with a value that a trigger insists on."""
        self.failures: list[tuple[Entity, str]] = []

    def run(self) -> None:
        database, stages, filled = self._database, self._staging.stages, self._staging.filled
        for group in reversed(children_first(database, [stage.entity for stage in filled])):
            with naming(group[0]):
                self._insert([stages[entity] for entity in group])
        for cut in (cut for cut in self._staging.cuts if cut.rows):
            with naming(cut.entity):
                self._relink(cut)
        for stage in reversed(filled):  # A child's trigger may have changed its parent.
            with naming(stage.entity):
                self.altered[stage.entity] = self._correct(stage, TRUE)

    def _insert(self, group: list[Stage]) -> None:
        database, first = self._database, group[0]
        if links_among(database, [stage.entity for stage in group]):
            try:
                return self._insert_some(group, TRUE)
            except Rejected as error:
                raise RowsRejected([(stage, TRUE, str(error)) for stage in group]) from None
        among = partial(between, database, first.table)
        bad = refused(database, numbers(database, first.table), lambda span: self._insert_some(group, among(span)))
        if rejected := [(first, among(span), str(error)) for span, error in bad]:
            raise RowsRejected(rejected)

    def _insert_some(self, group: list[Stage], condition: str) -> None:
        database = self._database
        rows = {
            stage.entity: (
                dict(zip(stage.names, database.columns(stage.name, stage.names), strict=True)),
                f"{stage.name} WHERE {condition} ORDER BY {stage.name}.{NUMBER.name}",
            )
            for stage in group
        }
        cycle = links_among(database, list(rows))
        for statement in database.transfer.inserting(rows, cycle):
            database.execute(statement)
        for stage in (stage for stage in group if stage.key and (cycle or stage.live.triggers)):
            if database.exists(stage.table, all_of([condition, f"NOT {stage.has_live(stage.paired(stage.key))}"])):
                raise Rejected("a trigger or rule drops them, or changes their key")
            self._correct(stage, condition)

    def _correct(self, stage: Stage, among: str) -> int:
        """Returns how many rows still differ from the archive."""
        database = self._database
        if not stage.key:
            live = f"SELECT {stage.digest(stage.entity)} FROM {database.source(stage.entity)}"
            there = f"{stage.digest(stage.table)} IN ({live})"
            return stage.rows - database.count(stage.table, there) if stage.live.triggers else 0
        differing = all_of([among, stage.paired(stage.key), f"NOT ({stage.alike(stage.names)})"])
        both = f"FROM {stage.name}, {database.source(stage.entity)} WHERE {differing}"
        if not database.value(f"SELECT count(*) {both}"):
            return 0
        names = [name for name in stage.names if name not in stage.key]
        counts = ", ".join(f"count(CASE WHEN NOT ({stage.alike([name])}) THEN 1 END)" for name in names)
        wrong = [
            name for name, rows in zip(names, database.rows(f"SELECT {counts or 0} {both}")[0], strict=False) if rows
        ]
        if values := dict(zip(wrong, database.columns(stage.name, wrong), strict=True)):
            database.execute(database.updating(stage.entity, values, differing, using=stage.table))
        return database.value(f"SELECT count(*) {both}")

    def _relink(self, cut: CutStage) -> None:
        """Only where the row still holds what the run left in it."""
        database, link, same_row = self._database, cut.link, cut.paired(cut.key)
        conditions = [same_row, *(holds(database, cut.entity, name, value) for name, value in cut.values.items())]
        if link:
            kept = [name for name in link.columns if name not in cut.values]
            conditions += [
                cut.alike(kept) if kept else TRUE,
                has_parent(database, replace(link, child=cut.table, where=None)),
            ]
        values = dict(zip(cut.values, database.columns(cut.name, list(cut.values)), strict=True))
        try:
            with database.savepoint():
                database.execute(database.updating(cut.entity, values, all_of(conditions), using=cut.table))
        except Rejected as error:
            self.failures.append((cut.entity, f"{', '.join(cut.values)} could not be restored: {error}"))
        back = database.count(
            cut.table, cut.has_live(all_of([same_row, cut.alike(link.columns if link else list(values))]))
        )
        (self.relinked if link else self.reactivated)[cut.entity] += back
        self.left_alone[cut.entity] += cut.rows - back
