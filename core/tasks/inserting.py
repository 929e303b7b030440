"""Staged rows into their tables, inside a transaction: read back, and corrected where a trigger changed them."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from ..model.errors import Rejected
from ..model.schema import Entity, Link
from ..targets.base.conditions import joined
from ..targets.base.database import Database
from ..targets.base.scratch import NUMBER
from ..targets.base.sql import TRUE, all_of
from .halving import between, numbers, refused
from .stage import Stage

_MOST_NAMED = 1000


class RowsRejected(Exception):
    """Some rows cannot be inserted. `rows` has their stage, their condition and the reason."""

    def __init__(self, rows: list[tuple[Stage, str, str]]) -> None:
        self.rows = rows


class Inserting:
    def __init__(self, database: Database, entities: Collection[Entity]) -> None:
        """`entities` are all that have a stage."""
        self._database, self._entities = database, entities

    def insert(self, group: Sequence[Stage], cycle: Sequence[Link]) -> None:
        """One stage, or several that point to each other through `cycle`."""
        if not cycle:
            rejected = self._refused(group[0], ())
        else:
            try:
                with self._database.savepoint():
                    return self._insert_some(group, TRUE, cycle)
            except Rejected as error:
                # Only without their links can a cycle's rows be tried apart. That is rolled back with the rest.
                apart = all(map(self._database.catalog.nullable_columns, cycle))
                rejected = [
                    each for stage in group if apart for each in self._refused(stage, cycle)
                ]
                rejected = rejected or [
                    (stage, TRUE, f"the target refuses them: {error}") for stage in group
                ]
        if rejected:
            raise RowsRejected(rejected)

    def _refused(self, stage: Stage, without: Sequence[Link]) -> list[tuple[Stage, str, str]]:
        among = partial(between, self._database, stage.table)
        nulls = [
            name
            for link in without
            if link.child == stage.entity
            for name in self._database.catalog.nullable_columns(link)
        ]
        span = numbers(self._database, stage.table)
        bad = list(
            refused(
                self._database,
                span,
                lambda part: self._insert_some([stage], among(part), (), nulls),
            )
        )
        return [(stage, among(part), f"the target refuses them: {bad[0][1]}") for part, _ in bad]

    def _insert_some(
        self,
        group: Sequence[Stage],
        condition: str,
        cycle: Sequence[Link],
        nulls: Sequence[str] = (),
    ) -> None:
        database = self._database
        rows = {
            stage.entity: (
                dict(
                    zip(stage.names, database.dialect.columns(stage.name, stage.names), strict=True)
                )
                | dict.fromkeys(nulls, "NULL"),
                database.dialect.rows_where(stage.table, condition)
                + f" ORDER BY {stage.name}.{NUMBER.name}" * (condition != TRUE),
            )
            for stage in group
        }
        for statement in database.statements.inserting(
            rows, cycle, whole=not all(stage.key for stage in group)
        ):
            database.execute(statement)
        cut = (
            cycle and database.capabilities.checks_links_row_by_row
        )  # Its links have been left NULL.
        for stage in (
            stage for stage in group if stage.key and not nulls and (cut or stage.live.triggers)
        ):
            if database.exists(
                stage.table, all_of([condition, f"NOT {stage.has_live(stage.paired(stage.key))}"])
            ):
                raise Rejected("a trigger or rule drops them, or changes their key")
            self._correct(stage, condition)
            self._remove_offspring(stage, condition, [each.entity for each in group])

    def _remove_offspring(self, stage: Stage, condition: str, inserted: list[Entity]) -> None:
        """Children that its insert trigger has just made. Another stage has those that the rows really had."""
        database, catalog = self._database, self._database.catalog
        made = {
            e
            for trigger in stage.live.triggers
            if "insert" in trigger.events
            for e in catalog.only_inserted_by(trigger)
        }
        for link in catalog.links_into(stage.entity):
            if (
                link.enforced
                and link.child in made & set(self._entities) - {*inserted}
                and stage.has(link.references)
            ):
                child = joined(
                    database,
                    replace(link, parent_partitions=()),
                    database.dialect.name(link.child),
                    stage.name,
                )
                theirs = f"EXISTS (SELECT 1 FROM {stage.name} WHERE {all_of([condition, child])})"
                for statement in database.statements.deleting({link.child: theirs}):
                    database.execute(statement)

    def _differing(self, stage: Stage, among: str) -> str:
        return all_of([among, stage.paired(stage.key), f"NOT ({stage.alike(stage.names)})"])

    def _correct(self, stage: Stage, among: str) -> list[str]:
        """Returns the columns that differed."""
        database, differing = self._database, self._differing(stage, among)
        both = f"FROM {stage.name}, {database.dialect.source(stage.entity)} WHERE {differing}"
        if not database.rows(f"SELECT 1 {both} LIMIT 1"):
            return []
        names = [name for name in stage.names if name not in stage.key]
        counts = ", ".join(
            f"count(CASE WHEN NOT ({stage.alike([name])}) THEN 1 END)" for name in names
        )
        wrong = [
            name
            for name, rows in zip(
                names, database.rows(f"SELECT {counts or 0} {both}")[0], strict=False
            )
            if rows
        ]
        if values := dict(zip(wrong, database.dialect.columns(stage.name, wrong), strict=True)):
            database.execute(
                database.statements.updating(stage.entity, values, differing, using=stage.table)
            )
        return wrong or list(stage.key)

    def verify(self, stage: Stage) -> None:
        """A row that would be stored with another value is rejected."""
        database = self._database
        if stage.key and (wrong := self._correct(stage, TRUE)):
            with database.transfer.without_triggers() as possible:
                wrong = (possible and self._correct(stage, TRUE)) or wrong
            altered = stage.has_live(self._differing(stage, TRUE))
        elif not stage.key and stage.live.triggers:
            live = (
                f"SELECT {stage.digest(stage.entity)} FROM {database.dialect.source(stage.entity)}"
            )
            wrong, altered = ["a value"], f"{stage.digest(stage.table)} NOT IN ({live})"
        else:
            return
        number = f"{stage.name}.{NUMBER.name}"
        if found := [
            n
            for (n,) in database.rows(
                f"SELECT {number} FROM {stage.name} WHERE {altered} LIMIT {_MOST_NAMED}"
            )
        ]:
            condition = (
                f"{number} IN ({', '.join(map(str, found))})" if len(found) < _MOST_NAMED else TRUE
            )
            reason = f"a trigger insists on changing {', '.join(wrong)}. Disable it for a moment, and try again"
            raise RowsRejected([(stage, condition, reason)])
