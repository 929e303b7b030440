"""A file's rows in temporary tables, and what becomes of each: inserted, skipped, unlinked, or left as it is there."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property

from ...model.errors import TargetError
from ...model.graph import components
from ...model.schema import Entity, Link
from ...model.wording import counted
from ...selection.keys import KeySet
from ...targets.base.conditions import dangling, has_parent
from ...targets.base.sql import FALSE, all_of, any_of, unless
from ..intake import Intake
from ..removal import naming
from ..stage import Stage
from .destination import Destination


class Arrival(Stage):
    """The rows of one table."""

    def __init__(self, destination: Destination, entity: Entity) -> None:
        super().__init__(destination.database, entity, destination.columns[entity])
        self._destination, self.is_new = destination, entity in destination.new
        self.counts: Counter[str] = Counter()

    @cached_property
    def table(self) -> Entity:
        database = self.database
        like = database.builder.model(self.live) if self.is_new else self.entity
        return database.scratch.stage(
            like, list(map(self.live.column, self.columns)), self.unique, at_once=True
        )

    @cached_property
    def intake(self) -> Intake:
        columns = [self.live.column(name) for name in self.columns]
        intake = Intake(self.database, self.table, columns, self.key)
        intake.table = self.table
        return intake

    def load(self, content: Iterable[bytes], tell: Callable[[int], None]) -> None:
        database, destination, intake = self.database, self._destination, self.intake
        theirs = [each.column for each in destination.packed[self.entity].columns]
        intake.tell = tell
        retyped = (
            self.entity in destination.replaced_types
            and not database.capabilities.reads_own_rows_as_any_type
        )
        alike = (
            not retyped
            if self.is_new
            else all(map(database.conversion.same_type, theirs, intake.columns))
        )
        try:
            if destination.same_driver and alike:
                intake.take_stored(content)
            else:
                texts = destination.foreign.as_text(
                    content, theirs, [column.kind for column in intake.columns]
                )
                intake.take_text(
                    texts, ["text" if column.kind == "any" else column.kind for column in theirs]
                )
        except (ValueError, LookupError, OverflowError) as error:
            raise TargetError(
                f"A value in the file is not what its column says: {str(error)[:200]}"
            ) from error
        self.rows = self.counts["total"] = intake.rows

    def copy(self, content: Iterable[bytes], tell: Callable[[int], None]) -> None:
        """Straight into its table."""
        (
            intake := Intake(self.database, self.entity, list(map(self.live.column, self.columns)))
        ).tell = tell
        self.database.transfer.write(self.entity, self.columns, intake.counting(content))
        self.rows = self.counts["total"] = intake.rows

    def check_filled(self) -> None:
        """MySQL would store a zero for a NULL."""
        database = self.database
        needed = [name for name in self.names if not self.live.column(name).nullable]
        nulls = {name: f"{self.name}.{database.dialect.quote(name)} IS NULL" for name in needed}
        if self.rows and database.exists(self.table, any_of(nulls.values())):
            name = next(name for name, null in nulls.items() if database.exists(self.table, null))
            raise TargetError(
                f"{self.intake.name_row(self.table, nulls[name])} has no {name}, which the target needs."
            )

    @cached_property
    def _chosen(self) -> KeySet:
        return KeySet.of_rows(self.database, self.table)

    @cached_property
    def unlinked(self) -> KeySet:
        return KeySet.of_rows(self.database, self.table, distinct=True)

    def choose(self, condition: str) -> str | None:
        """The condition, worked out once: a statement that changes a table may not read it elsewhere."""
        self._chosen.clear()
        return (
            self._chosen.rows_of(self.table).selects()
            if self._chosen.add_rows(self.table, condition)
            else None
        )

    def clashing(self) -> str:
        return (
            FALSE
            if self.is_new
            else any_of(self.has_live(self.paired(columns)) for columns in self.unique)
        )


class Arrivals:
    def __init__(self, destination: Destination, warn: Callable[[str], None]) -> None:
        self._database, self._destination, self._warn = destination.database, destination, warn
        self.stages = {entity: Arrival(destination, entity) for entity in destination.packed}
        self.links_from: dict[Entity, list[Link]] = {entity: [] for entity in self.stages}
        for link in destination.links:
            self.links_from[link.child].append(link)
        self._parents_first = components(
            list(self.stages), lambda e: (link.parent for link in self.links_from[e])
        )

    def settle(self, skip_conflicts: bool) -> None:
        """Links come first, so that a row which an earlier import unlinked is found as it was left."""
        self._settle_links()
        clashes = False
        for stage in self.stages.values():
            with naming(stage.entity):
                clashes |= self.compare(stage, skip_conflicts)
        if clashes:  # A row that clashes by another key than its own is not there to be pointed to.
            self._settle_links()

    def compare(self, stage: Arrival, skip_conflicts: bool) -> bool:
        """Unstage the rows that the target has. Returns whether any of them differ there."""
        if stage.is_new or not stage.rows or not self._database.exists(stage.entity):
            return False
        stage.counts["present"] += stage.drop_present()
        if not (clashing := stage.rows and stage.choose(stage.clashing())):
            return False
        row, others = stage.intake.name_row(stage.table, clashing), stage.drop(clashing)
        stage.counts.update(conflicts=others, skipped=others)
        more = f", as do {counted(others - 1, 'other')}" * (others > 1)
        if not skip_conflicts:
            raise TargetError(
                f"{row} has the key of a different row in the target{more}. To keep the target's, skip conflicts"
                " (--on-conflict skip)."
            )
        pointing = " Rows that point to it will point to the target's." * any(
            link.parent == stage.entity for link in self._destination.links
        )
        self._warn(
            f"{stage.entity.name}: {row} has the key of a different row{more}, and is skipped.{pointing}"
        )
        return True

    def _broken(self, link: Link) -> str:
        """The staged rows whose referent is neither staged nor in the target."""
        database, child, parent = (
            self._database,
            self.stages[link.child],
            self.stages.get(link.parent),
        )
        staged = replace(link, child=child.table)
        places = [] if parent and parent.is_new else [staged]
        if parent and parent.has(link.references):
            places.insert(0, replace(staged, parent=parent.table, parent_partitions=()))
        return all_of(
            [
                dangling(database, places[0]),
                *(f"NOT {has_parent(database, each)}" for each in places[1:]),
            ]
        )

    def _settle_links(self) -> None:
        for group in self._parents_first:
            links = [link for entity in group for link in self.links_from[entity]]
            cyclic = any(link.parent in group for link in links)
            optional = [link for link in links if self._database.catalog.nullable_columns(link)]
            for some, settle in (
                ([link for link in links if link not in optional], self._skip),
                (optional, self._unlink),
            ):
                while sum(settle(link) for link in some if self.stages[link.child].rows) and cyclic:
                    pass

    def _check_spelling(self, link: Link, broken: str) -> None:
        """A link that held by its source's collation, as from 'nl' to 'NL', must not cost its row."""
        database, child, parent = (
            self._database,
            self.stages[link.child],
            self.stages.get(link.parent),
        )
        if not parent or not parent.has(link.references):
            return
        collations = {
            name: each.collation
            for name, each in zip(
                parent.columns, self._destination.packed[link.parent].columns, strict=True
            )
        }
        if not any(
            loose := [
                bool(re.search("(?i)_ci$|nocase|rtrim", collations[name] or ""))
                for name in link.references
            ]
        ):
            return
        own, theirs = (
            [
                f"lower(rtrim({value}))" if folded else value
                for value, folded in zip(
                    database.dialect.columns(stage.name, names), loose, strict=True
                )
            ]
            for stage, names in ((child, link.columns), (parent, link.references))
        )
        if database.exists(
            child.table,
            alike := all_of(
                [broken, database.dialect.among(own, theirs, parent.name, sought=False)]
            ),
        ):
            raise TargetError(
                f"{child.intake.name_row(child.table, alike, link.columns)} points to a row of {link.parent.name}"
                " that is spelled differently, which only its source took for the same. Make the two equal there."
            )

    def _skip(self, link: Link) -> int:
        """A row whose key is taken stays for now: it is a conflict, and its dependants would find a stranger."""
        stage = self.stages[link.child]
        with naming(link.child):
            taken = (
                FALSE if stage.is_new or not stage.key else stage.has_live(stage.paired(stage.key))
            )
            if broken := stage.choose(all_of([self._broken(link), unless(taken)])):
                self._check_spelling(link, broken)
            stage.counts["skipped"] += (dropped := stage.drop(broken) if broken else 0)
        if dropped:
            self._warn(
                f"{link} is mandatory, so rows whose {link.parent.name} is missing are skipped."
            )
        return dropped

    def _unlink(self, link: Link) -> int:
        database, stage = self._database, self.stages[link.child]
        with naming(link.child):
            if not (broken := stage.choose(self._broken(link))):
                return 0
            self._check_spelling(link, broken)
            stage.unlinked.add_rows(stage.table, broken)
            self._warn(
                f"{link} is optional, so it is set to NULL where the {link.parent.name} is missing."
            )
            return database.execute(
                database.statements.updating(
                    stage.table,
                    dict.fromkeys(database.catalog.nullable_columns(link), "NULL"),
                    broken,
                )
            )

    def counts(self, stage: Arrival) -> dict[str, int]:
        still = stage.unlinked.size and self._database.count(
            stage.table, stage.unlinked.rows_of(stage.table).selects()
        )
        return dict(stage.counts, written=stage.rows, unlinked=still)
