"""What a purge reaches, and the count that it makes before it deletes anything."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from ...model.definitions.purge import Purge
from ...model.results.notice import Sample
from ...model.schema import Entity, Link
from ...selection.family import Family, HeldRoots, blocking_links
from ...selection.keys import KeySet
from ...selection.roots import Roots
from ...selection.samples import sample
from ...selection.tree import LinkTree
from ...selection.windows import Window, Windows
from ...targets.base.database import Database
from ...targets.base.sql import TRUE, Sql, all_of


@dataclass
class Survey:
    """The counts in a purge's root entity, which its plan, its guard and its batches go by."""

    total: int = 0
    """All rows of the root entity."""
    roots: int = 0
    """The roots that would be deleted. Held roots are not among them."""
    held: int = 0
    undated: int = 0
    spared: int = 0
    held_by: list[Link] = field(default_factory=list)
    """The links through which rows hold a root."""
    windows: list[Window] = field(default_factory=list)
    """The windows that have roots, in the order of the key."""
    windows_left: list[Window] = field(default_factory=list)
    """Those of the windows, or their parts, that the run has not worked through."""
    oldest_held: datetime | None = None


class Scope:
    """A purge's definition, resolved against its database: its roots, links and windows.

    Creating a scope reads the catalog only. `narrow_roots` and `open_walk` then create temporary
    tables, so each connection of a run has a scope of its own.
    """

    def __init__(
        self,
        purge: Purge,
        database: Database,
        instant: datetime,
        root: Entity,
        all_roots: Sequence[Entity],
    ) -> None:
        """`root` is one of `all_roots`, which are the purge's entity and the heirs it takes."""
        self.database = database
        self.root = root
        orphans = list(dict.fromkeys(map(database.catalog.entity, purge.orphans)))
        self.tree = LinkTree(database, self.root, purge.related, orphans, all_roots)
        self.roots = Roots(database, self.root, purge, instant)
        self.windows = Windows(database, self.root)
        self.family: Family | None = None
        """The walk over the links. It stays None for a purge of one table, which needs no walk."""

    def narrow_roots(self, released: Iterable[bytes] | None) -> None:
        """Apply `keep_last`, and `released`, which holds the keys of a released notice."""
        self.roots.find_spared_rows()
        if released is not None:
            keys = KeySet.of_rows(self.database, self.root, indexed=True)
            keys.load(released)
            self.roots.released = keys.rows_of(self.root)

    def open_walk(self) -> None:
        """Create the walk's temporary tables, once the roots have been narrowed."""
        if self.tree.steps or self.tree.orphans:
            holds = None
            if blocking_links(self.tree):
                holds = HeldRoots(self.tree, self.roots.condition)
            self.family = Family(self.tree, self.roots.condition, holds)

    @property
    def is_root(self) -> Sql:
        """The SQL condition for the roots that are not known to be held."""
        return self.family.is_root if self.family else self.roots.condition

    @property
    def changed_entities(self) -> list[Entity]:
        """The entities in which the purge may delete or unlink rows."""
        return list(dict.fromkeys([*self.tree.deleted, *self.tree.orphans, *self.tree.unlinked]))

    def count_held(self) -> int:
        """Count the roots that have been found to be held so far."""
        if not self.family or not self.family.held_roots:
            return 0
        return self.database.count(self.family.held_roots.roots.keys.table)

    def root_conditions(self, survey: Survey) -> Iterator[Sql]:
        """Yield the condition for the roots in each of the survey's windows."""
        for window in survey.windows:
            yield all_of([self.windows.condition(window), self.is_root])

    def sample(self, survey: Survey, rows: int) -> Sample:
        """Read that many of the first roots, with their date right after their key."""
        first = [self.roots.age.column.name] if self.roots.age else []
        return sample(self.database, self.root, self.root_conditions(survey), rows, first)

    def survey(
        self, check_cancelled: Callable[[], None], connect: Callable[[], Database | None]
    ) -> Survey:
        """Count the roots window by window, and find those that are held.

        `connect` may supply a second connection, which shares the counting in a large table.
        """
        database = self.database
        survey = Survey()
        # A link from an empty table can hold nothing, so the families need not be walked for it.
        blockers = [link for link in blocking_links(self.tree) if database.exists(link.child)]
        conditions: list[Sql] = [self.roots.due, self.roots.undated]
        age = self.roots.age
        oldest_due = age.oldest_among(self.roots.due) if age else None
        with database.index_lookups(bool(blockers) and not self.tree.unindexed):
            for counts in self.windows.survey(conditions, check_cancelled, connect, oldest_due):
                due, undated = counts.matches
                oldest = age.read_oldest(counts.aggregate) if age else None
                window = replace(counts.window, roots=due, oldest=oldest)
                if due and self.roots.condition != self.roots.due:
                    window = self.recount(window)  # `keep_last` or a release narrows the roots.
                roots = window.roots
                survey.total += counts.rows
                survey.undated += undated
                survey.roots += roots
                if not self.roots.released:
                    survey.spared += due - roots
                if roots:
                    survey.windows.append(window)
                if roots and blockers:
                    holding = self._hold_blocked_roots(counts.window, blockers)
                    survey.held_by += [link for link in holding if link not in survey.held_by]
        survey.held = self.count_held()
        survey.roots = max(0, survey.roots - survey.held)
        if survey.held:
            survey.oldest_held = self._oldest_held()
        if survey.roots:
            survey.windows_left = list(survey.windows)
        return survey

    def recount(self, window: Window) -> Window:
        """Return the window with the number of roots that it has now, and the oldest one's date."""
        roots, oldest = self._count(all_of([self.windows.condition(window), self.roots.condition]))
        return replace(window, roots=roots, oldest=oldest)

    def _oldest_held(self) -> datetime | None:
        """Return the date of the oldest held root. The held roots are looked up by their keys."""
        if not self.roots.age or not self.family or not self.family.held_roots:
            return None
        with self.database.index_lookups(True):
            return self._count(self.family.held_roots.roots.matching_rows())[1]

    def _count(self, condition: Sql) -> tuple[int, datetime | None]:
        """Return how many of the root entity's rows meet the condition, and their oldest date."""
        age = self.roots.age
        if not age:
            return self.database.count(self.root, condition), None
        rows, oldest = self.database.count_each(
            self.root, [TRUE], condition, age.oldest_among(TRUE)
        )
        return rows, age.read_oldest(oldest)

    def _hold_blocked_roots(self, window: Window, blockers: list[Link]) -> list[Link]:
        """Record which of a window's roots are held, and return the links that hold them."""
        family = self.family
        if not family or not family.held_roots:
            return []
        family.start(self.windows.condition(window))
        family.walk.spread()
        blocked = family.find_blocking_rows(blockers)
        family.held_roots.add(blocked)
        return list(blocked)
