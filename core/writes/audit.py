"""The audit: before each commit, the database's own counts must equal what Besom meant to change.

Besom's picture of a schema will always have holes: a trigger that calls a function, a constraint
from next year's release. The audit does not depend on that picture.

- A change to a protected table rolls the transaction back.
- So does a deletion that Besom did not count, unless the target lists the table in `side_effects`.
- So does a change of fewer rows than Besom counted.
- Any other insert or update is committed, and reported as a side effect.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import partial

from ..model.errors import TargetError
from ..model.results.run import SideEffect
from ..model.schema import Entity, Trigger
from ..model.wording import counted, listed
from ..targets.base.change_counter import RowCounts, counts_by_table
from ..targets.base.database import Database
from ..targets.base.trigger_writes import unreadable_triggers, written_by
from .errors import suspected_triggers

_PAST_TENSE = {"insert": "inserted", "update": "updated", "delete": "deleted"}


class UncountedDeletion(TargetError):
    """A trigger or a link deleted rows that Besom had not counted, so nothing was committed."""

    def __init__(self, message: str, entities: Sequence[Entity]) -> None:
        super().__init__(message)
        self.entities = entities
        """The tables that lost, or may have lost, such rows."""


class Audit:
    """What one transaction is meant to change. The write operations fill it in as they go."""

    def __init__(self, database: Database, spared: Collection[Entity]) -> None:
        """`spared` are tables that this task must leave alone, although they are not protected."""
        self._database = database
        self._spared = spared
        self._intended = counts_by_table()
        self._truncated: set[Entity] = set()
        self._emptied: set[Entity] = set()
        self._in_cycles: set[Entity] = set()

    def expect(self, entity: Entity, event: str, rows: int) -> None:
        """Record that Besom has inserted, updated or deleted so many rows of the table."""
        self._intended[entity][event] += rows

    def expect_emptying(self, entity: Entity) -> None:
        """Record that all the table's rows go without undo, so their number does not matter."""
        self._emptied.add(entity)

    def expect_truncation(self, entities: Iterable[Entity]) -> None:
        self._truncated.update(entities)

    def expect_cycle(self, entities: Iterable[Entity]) -> None:
        """Record that rows of these tables may be updated before they are deleted.

        That is how some engines get past rows that point to each other.
        """
        self._in_cycles.update(entities)

    def check(self) -> list[SideEffect]:
        """Raise if the transaction must be rolled back. Otherwise return its side effects."""
        changes = self._database.changes.read()
        for entity in changes.truncated:
            if entity not in self._truncated:
                self._check_untouchable(entity)
                self._check_may_lose_rows([entity], f"truncated {entity.name}")
        if changes.by_table is None:
            return self._check_total(changes.total)
        side_effects: list[SideEffect] = []
        for entity in dict.fromkeys([*self._intended, *changes.by_table]):
            extra = self._check_table(entity, changes.by_table.get(entity, Counter()))
            if extra:
                side_effects.append(self._side_effect(entity.name, extra))
        return side_effects

    # Where the engine counts by table

    def _check_table(self, entity: Entity, observed: RowCounts) -> RowCounts:
        """Check the counts of one table. Return the changes beyond those that Besom meant."""
        intended = self._intended.get(entity, Counter())
        extra, missing = observed - intended, intended - observed
        # An UPDATE that moves a row to another partition counts as a DELETE and an INSERT.
        moved = min(missing["update"], extra["delete"], extra["insert"])
        extra -= Counter(insert=moved, delete=moved)
        missing -= Counter(update=moved)
        if entity in self._in_cycles:
            del extra["update"]
        if entity in self._emptied:
            del extra["delete"], missing["delete"]

        if extra:
            self._check_untouchable(entity)
        if extra["delete"]:
            rows = counted(extra["delete"], "more row" if intended["delete"] else "row")
            self._check_may_lose_rows([entity], f"deleted {rows} from {entity.name}")
        for event, rows in missing.items():
            culprit = suspected_triggers(self._database.catalog.table(entity), event)
            raise TargetError(
                f"Besom {_PAST_TENSE[event]} {counted(intended[event], 'row')} of {entity.name},"
                f" but the database counts {rows:,} fewer: {culprit} interferes."
                " The transaction was rolled back."
            )
        return extra

    def _check_untouchable(self, entity: Entity) -> None:
        if entity in self._database.catalog.protection.entities:
            why = "is protected"
        elif entity in self._spared:
            why = "'except' spares"
        else:
            return
        raise TargetError(
            f"The transaction also changed {entity.name}, which {why}, so it was rolled back."
            f" {self._name_the_cause()}"
        )

    def _check_may_lose_rows(self, entities: Sequence[Entity], what_happened: str) -> None:
        """Raise unless the target lists all these tables in `side_effects`."""
        accepted = self._database.catalog.protection.side_effect_tables()
        unlisted = [entity for entity in entities if entity not in accepted]
        if entities and not unlisted:
            return
        message = (
            f"The transaction also {what_happened}, which Besom did not count and no undo could"
            f" bring back, so it was rolled back. {self._name_the_cause()}"
        )
        if unlisted:
            names = ", ".join(entity.name for entity in [*accepted, *unlisted])
            message += (
                f" To have such rows counted and archived, declare a link from"
                f" {listed([entity.name for entity in unlisted])} in the target's 'links'."
                f" To let them go without undo, give target '{self._database.target.name}' this"
                f" line: side_effects: [{names}]"
            )
        else:
            message += (
                " This server does not say which table lost them. Let the account read the"
                " triggers and the routines that they call, so that Besom can tell."
            )
        raise UncountedDeletion(message, unlisted)

    # Where the engine gives only a total

    def _check_total(self, total: RowCounts) -> list[SideEffect]:
        """Check the counts of all tables together. The triggers' text says which tables they are.

        The checks before the run have refused any trigger whose text names a protected table.
        """
        extra = total - sum(self._intended.values(), Counter[str]())
        if self._in_cycles:
            del extra["update"]
        if extra["delete"] and self._only_replaces_rows():
            del extra["delete"]
        side_effects: list[SideEffect] = []
        for event, rows in extra.items():
            suspects = self._written_by_triggers(event)
            names = " or ".join(entity.name for entity in suspects) or "another table"
            if event == "delete":
                self._check_may_lose_rows(suspects, f"deleted {counted(rows, 'row')} from {names}")
            side_effects.append(self._side_effect(names, Counter({event: rows})))
        return side_effects

    def _only_replaces_rows(self) -> bool:
        """Return whether the triggers' deletions can only be those of REPLACE, as in a counter."""
        triggers = self._triggers()
        if not triggers or self._has_unreadable_trigger() or self._written_by_triggers("delete"):
            return False
        writes = [write for trigger in triggers for write in trigger.writes or ()]
        return all(write.on_conflict for write in writes if write.event == "delete")

    def _has_unreadable_trigger(self) -> bool:
        set_off_by = partial(unreadable_triggers, self._database.catalog)
        return any(trigger.body is None or any(set_off_by(trigger)) for trigger in self._triggers())

    def _written_by_triggers(self, event: str) -> list[Entity]:
        catalog = self._database.catalog
        if self._has_unreadable_trigger():
            return []
        tables = (written_by(catalog, trigger, event) for trigger in self._triggers())
        return list(dict.fromkeys(entity for written in tables for entity in written))

    # Wording

    def _triggers(self) -> list[Trigger]:
        """Return the triggers that Besom's own statements have fired."""
        catalog = self._database.catalog
        events = {entity: set(+counts) for entity, counts in self._intended.items()}
        events.update({entity: {"truncate"} for entity in self._truncated})
        return [
            trigger
            for entity in events
            for trigger in catalog.table(entity).triggers
            if trigger.events & events[entity]
        ]

    def _name_the_cause(self) -> str:
        names = list(dict.fromkeys(trigger.name for trigger in self._triggers()))
        if names:
            return f"The likely cause is the trigger {listed(names)}."
        return "The cause is a link or a trigger that Besom does not know."

    def _side_effect(self, entity: str, rows: RowCounts) -> SideEffect:
        return SideEffect(
            target=self._database.target.name,
            entity=entity,
            inserted=rows["insert"],
            updated=rows["update"],
            deleted=rows["delete"],
        )
