"""Which staged rows an undo cannot put back. A family comes back whole or not at all."""

from collections import Counter
from dataclasses import replace
from functools import cached_property

from ...model.schema import Entity, Link
from ...selection.keys import KeyCondition
from ...selection.samples import sample
from ...selection.walk import RowSet, Walk
from ...targets.base.conditions import dangling, has_parent
from ...targets.base.sql import TRUE, all_of
from ..stage import Stage
from .later_runs import LaterRuns
from .staging import CutStage, Staging

WITH_FAMILY = "they belong to a row that could not be put back"


class Refusals:
    """It lasts for a whole archive: a row that points to one refused in an earlier batch is refused too."""

    def __init__(self, staging: Staging, later: LaterRuns) -> None:
        self._staging, self._database, self._later = staging, staging.database, later
        self.reasons: Counter[tuple[Entity, str]] = Counter()
        self.examples: dict[tuple[Entity, str], str] = {}
        self._pending: Counter[Stage] = Counter()
        self._cut_off: dict[CutStage, KeyCondition] = {}

    def _staged(self, link: Link, child: Stage, parent: Entity) -> Link:
        where = None if isinstance(child, CutStage) else link.where
        return replace(
            link,
            child=child.table,
            parent=parent,
            where=where,
            child_partitions=(),
            parent_partitions=(),
        )

    @cached_property
    def _walk(self) -> tuple[Walk, RowSet]:
        """Made at the first refusal, which most undos never have."""
        staging, catalog, walk = (
            self._staging,
            self._database.catalog,
            Walk(self._database, lasting=True),
        )
        rows, stages = RowSet(walk), staging.stages
        for stage in stages.values():
            rows.pin(stage.table)
        family = [link.resolved(catalog) for link in staging.contents.family]
        present = (
            link for entity in stages for link in catalog.links_into(entity) if link.child in stages
        )
        for link in [*family, *present]:
            child, parent = stages[link.child], stages[link.parent]
            if child.has(link.columns) and parent.has(link.references):
                walk.down(rows, staged := self._staged(link, child, parent.table), rows)
                if link in family:
                    walk.up(rows, staged, rows)
        for cut in staging.cuts:
            if cut.link:
                self._cut_off[cut] = walk.down(
                    rows, self._staged(cut.link, cut, stages[cut.link.parent].table), None
                )
        walk.open()
        return walk, rows

    def refuse(self, stage: Stage, condition: str, reason: str) -> None:
        if not self._database.exists(stage.table, condition):
            return
        if stage.key and (stage.entity, reason) not in self.examples:
            (row,) = sample(self._database, stage.table, [condition], 1, stage.key).rows
            self.examples[stage.entity, reason] = ", ".join(
                f"{n} = {v}" for n, v in zip(stage.key, row[1:], strict=False)
            )
        added = self._walk[1].pin(stage.table).add_rows(stage.table, condition)
        self.reasons[stage.entity, reason] += added
        self._pending[stage] += added

    def find(self) -> None:
        """Rows whose place is taken, or whose parent is gone."""
        database = self._database
        for stage in self._staging.filled:
            for columns in stage.unique:
                self.refuse(
                    stage,
                    stage.has_live(stage.paired(columns)),
                    f"a different row has their {', '.join(columns)}",
                )
            for link in database.catalog.links_from(stage.entity):
                if stage.has(link.columns) and not link.child_partitions:
                    self._find_parentless(stage, link)

    def _find_parentless(self, stage: Stage, link: Link) -> None:
        database, parent = self._database, self._staging.stages.get(link.parent)
        alone = (
            dangling(database, self._staged(link, stage, parent.table))
            if parent and parent.rows
            else TRUE
        )
        if self._later.deleting_from(link.parent) and database.exists(stage.table, alone):
            for run_id, removed in self._later.removed(link.parent):
                if removed.rows:
                    theirs = all_of(
                        [alone, has_parent(database, self._staged(link, stage, removed.table))]
                    )
                    self.refuse(
                        stage,
                        theirs,
                        f"run {run_id} has since removed their row in {link.parent.name}. Undo that first",
                    )
        if link.enforced:
            gone = all_of([alone, dangling(database, self._staged(link, stage, link.parent))])
            self.refuse(stage, gone, f"their row in {link.parent.name} is gone")

    def unstage(self) -> Counter[Entity]:
        """Take out what is refused, with its family. Returns how many rows that were."""
        dropped: Counter[Entity] = Counter()
        if not self.reasons:
            return dropped
        walk, rows = self._walk
        walk.again()
        walk.spread()
        for stage in self._staging.filled:
            dropped[stage.entity] = sum(
                stage.drop(condition) for condition in rows.conditions(stage.table)
            )
            self.reasons[stage.entity, WITH_FAMILY] += max(
                0, dropped[stage.entity] - self._pending.pop(stage, 0)
            )
        for cut in (cut for cut in self._cut_off if cut.rows):
            dropped[cut.entity] += cut.drop(self._cut_off[cut].selects())
        return dropped
