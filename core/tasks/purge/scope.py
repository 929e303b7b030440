"""What a purge reaches, on one connection, and the count that it makes before it starts."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime

from ...model.definitions.purge import Purge
from ...model.results.notice import Sample
from ...model.schema import Entity, Link
from ...selection.family import Family, HeldRoots, blocking
from ...selection.keys import KeySet
from ...selection.roots import Roots
from ...selection.samples import sample
from ...selection.tree import LinkTree
from ...selection.windows import Window, Windows
from ...targets.base.database import Database
from ...targets.base.sql import all_of


@dataclass
class Survey:
    total: int = 0
    roots: int = 0
    """Without those that are held."""
    held: int = 0
    undated: int = 0
    spared: int = 0
    held_by: list[Link] = field(default_factory=list)
    windows: list[Window] = field(default_factory=list)
    """Those with roots."""


class Scope:
    def __init__(self, purge: Purge, database: Database, instant: datetime) -> None:
        self.database = database
        self.root = database.catalog.entity(purge.entity)
        orphans = list(dict.fromkeys(map(database.catalog.entity, purge.orphans)))
        self.tree = LinkTree(database, self.root, purge.related, orphans)
        self.roots = Roots(database, self.root, purge, instant)
        self.windows = Windows(database, self.root)
        self.family: Family | None = None
        """None for an entity that nothing points to, which needs no temporary tables."""

    def open(self, released: Iterable[bytes] | None) -> None:
        self.roots.find_the_last()
        if released is not None:
            keys = KeySet.of_rows(self.database, self.root, indexed=True)
            keys.load(released)
            self.roots.released = keys.rows_of(self.root)
        if self.tree.steps or self.tree.orphans:
            holds = HeldRoots(self.tree, self.roots.condition) if blocking(self.tree) else None
            self.family = Family(self.tree, self.roots.condition, holds)

    @property
    def is_root(self) -> str:
        """And not known to be held."""
        return self.family.is_root if self.family else self.roots.condition

    @property
    def changed(self) -> list[Entity]:
        return list(dict.fromkeys([*self.tree.deleted, *self.tree.orphans, *self.tree.unlinked]))

    def held(self) -> int:
        holds = self.family and self.family.holds
        return self.database.count(holds.roots.keys.table) if holds else 0

    def by_window(self, survey: Survey) -> Iterator[str]:
        """The roots, as conditions for one window each."""
        return (all_of([self.windows.condition(window), self.is_root]) for window in survey.windows)

    def sample(self, survey: Survey, rows: int) -> Sample:
        first = [self.roots.age.column.name] if self.roots.age else []
        return sample(self.database, self.root, self.by_window(survey), rows, first)

    def survey(self, check: Callable[[], None], another: Callable[[], Database | None]) -> Survey:
        database, family, roots, found = self.database, self.family, self.roots, Survey()
        blockers = [link for link in blocking(self.tree) if database.exists(link.child)]
        with database.index_lookups(bool(blockers) and not self.tree.unindexed):
            for window, rows, (due, undated) in self.windows.survey(
                [roots.due, roots.undated], check, another
            ):
                among, count = self.windows.condition(window), due
                if due and roots.condition != roots.due:
                    count = database.count(self.root, all_of([among, roots.condition]))
                    found.spared += 0 if roots.released else due - count
                found.total, found.roots, found.undated = (
                    found.total + rows,
                    found.roots + count,
                    found.undated + undated,
                )
                if count:
                    found.windows.append(Window(window.after, window.up_to, count))
                if count and blockers and family and family.holds:
                    family.start(among)
                    family.walk.spread()
                    blocked = family.blocked(blockers)
                    family.holds.add(blocked)
                    found.held_by += [link for link in blocked if link not in found.held_by]
        found.held = self.held()
        found.roots = max(0, found.roots - found.held)
        return found
