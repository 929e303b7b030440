"""The purge: it checks, counts, asks the guard, and then deletes in batches.

The rows that its rule selects are called roots. A root's family is the root with all the rows that
go with it along links.
"""

import time
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from ...archive.manifest import ArchivedLink, ColumnChange, KeyTracking, Manifest, TargetManifest
from ...guard.consent import links_without_consent
from ...guard.stage import Cleanup, GuardStage
from ...model.base import NONE
from ...model.definitions.purge import Purge
from ...model.results.dependence import RowFlow
from ...model.results.forecast import Forecast
from ...model.results.guard import CleanupCounts, TableLoss, UncascadedLink
from ...model.results.notice import Sample
from ...model.results.run import Progress
from ...model.schema import Entity, Link
from ...model.units import now
from ...model.wording import counted, in_utc, listed
from ...selection.row_keys import RowKeys
from ...targets.base.database import Database
from ...writes.kept_rows import with_kept_rows
from ..base import Context, Work
from ..log import Details
from .backlog import oldest_left, remaining_roots
from .batch import FamilyPurger
from .checks import check_purge
from .flow import purge_flow
from .forecast import batch_statements, forecast, outline
from .hierarchy import Hierarchy
from .run import PurgeRun
from .scope import Scope, Survey
from .weighing import RelatedRows, count_at_most, count_exactly, related_entities, weigh

_TOLERATED_CLOCK_SKEW = timedelta(minutes=5)
_SAMPLE_ROWS_IN_PLAN = 5


class PurgeDetails(Details):
    cutoff: datetime | None
    forecast: Forecast


class PurgeRunDetails(PurgeDetails):
    remaining: int
    oldest_due: datetime | None


class PurgeWork(Work):
    """Plans and runs one purge."""

    _hierarchy: Hierarchy
    _keys: RowKeys
    _guard: GuardStage

    def __init__(self, purge: Purge, context: Context) -> None:
        super().__init__(context)
        self._purge = purge
        self._instant = now()
        """The moment from which ages count. It is the same for the whole run."""
        self._started = time.monotonic()
        self._tallies: dict[Entity, int] = {}
        self._surveys: dict[Scope, Survey] = {}
        self._run: PurgeRun | None = None

    # Planning

    def plan(self) -> None:
        purge, context, log = self._purge, self.context, self.log
        with context.logging_errors(purge.target, purge.entity):
            database = context.open_writable(purge.target)
            self._distrust_fast_clock(database)
            self._hierarchy = hierarchy = Hierarchy(purge, database, self._instant)
            self.writer.schema.watch(database, hierarchy.changed_entities)
            self._keys = RowKeys(database, hierarchy.entity)
            self._guard = self._new_guard(database, hierarchy.entity)
            cutoff = hierarchy.whole.roots.cutoff
            log.details = PurgeDetails(cutoff=cutoff, forecast=outline(hierarchy))
            for entity in hierarchy.changed_entities:
                self._tallies[entity] = log.add_tally(purge.target, entity.name)
            hierarchy.check()
            for scope in hierarchy.scopes:
                check_purge(purge, scope, context)
            if log.errors:
                return
            hierarchy.open(self._guard.released_keys())
            log.sql = [line for scope in hierarchy.scopes for line in batch_statements(scope)]
            if context.preview:
                self._preview()

    def row_flow(self) -> RowFlow:
        return purge_flow(self._hierarchy)

    def _distrust_fast_clock(self, database: Database) -> None:
        """A clock that is ahead would make rows look older than they are."""
        server_time = database.clock()
        if server_time and self._instant - server_time > _TOLERATED_CLOCK_SKEW:
            self.log.warn(
                "This machine's clock is ahead of the target's, so ages count from the target's:"
                f" {in_utc(server_time)}."
            )
            self._instant = server_time

    def _new_guard(self, database: Database, root: Entity) -> GuardStage:
        key = database.catalog.table(root).key
        subject = {"place": [root.schema, root.table], "key": list(key)}
        state = self.context.state.guard
        all_rows = self._hierarchy.whole.root
        return GuardStage(
            self._purge.guard, state, self.log.guard, self._keys, subject, lambda: all_rows
        )

    def _preview(self) -> None:
        hierarchy = self._hierarchy
        self._survey()
        keeps_undo = self._purge.retention is not None
        expected = forecast(hierarchy, self._surveys, self.context, self._tallies, keeps_undo)
        self._review_forecast()
        expected = expected.replace(sample=self._sample(_SAMPLE_ROWS_IN_PLAN))
        self.log.details = PurgeDetails(cutoff=hierarchy.whole.roots.cutoff, forecast=expected)
        heirs_left = hierarchy.describe_heirs_left()
        if heirs_left:
            self.log.warn(heirs_left)

    def _review_forecast(self) -> None:
        """Ask the guard about the forecast's counts. To confirm a plan is to consent to it."""
        related = RelatedRows()
        for scope in self._hierarchy.scopes:
            for entity in related_entities(scope):
                related.deleted[entity] = self.log.tallies[self._tallies[entity]].deleted
            for entity in scope.tree.unlinked:
                related.unlinked[entity] = self.log.tallies[self._tallies[entity]].unlinked
        cleanup = self._cleanup(related)
        self.log.guard.needs_consent = cleanup.needs_consent
        self._guard.review(replace(cleanup, needs_consent=()))

    @property
    def _roots(self) -> int:
        """How many roots the surveys have counted, in all tables."""
        return sum(survey.roots for survey in self._surveys.values())

    def _sample(self, rows: int) -> Sample:
        """Read that many of the first roots, from the first table that has any."""
        scope = max(self._surveys, key=lambda scope: self._surveys[scope].roots > 0)
        return scope.sample(self._surveys[scope], rows)

    def _survey(self) -> None:
        self._surveys = {scope: self._survey_table(scope) for scope in self._hierarchy.scopes}
        self._hierarchy.check_release(self._roots)

    def _survey_table(self, scope: Scope) -> Survey:
        """Count one table's roots, and log those that have to stay."""
        log = self.log
        second_connection = partial(self.context.connections.try_open_another, self._purge.target)
        survey = scope.survey(self.context.check_not_stopped, second_connection)
        log.update_tally(
            self._tallies[scope.root],
            held=survey.held,
            undated=survey.undated,
            spared=survey.spared,
        )
        if survey.held:
            links = listed([str(link) for link in survey.held_by])
            log.warn(f"Held by {links}: {counted(survey.held, 'root')}.")
        if survey.undated and scope.roots.age:
            log.warn(
                f"No readable date in {scope.roots.age.column.name},"
                f" so they stay: {counted(survey.undated, 'row')}."
            )
        return survey

    def _cleanup(self, related: RelatedRows) -> Cleanup:
        """Describe the purge to the guard."""
        purge, hierarchy = self._purge, self._hierarchy
        scope, *heir_scopes = hierarchy.scopes
        trees = [scope.tree for scope in hierarchy.scopes]
        total = sum(survey.total for survey in self._surveys.values())
        effect = f"deletes those of the {counted(self._roots, 'row')} that still qualify"
        others = [entity.name for tree in trees for entity in (*tree.deleted[1:], *tree.orphans)]
        if others:
            effect += f", with their rows in {listed(others, 3)}"
        unlinked = [entity.name for tree in trees for entity in tree.unlinked]
        if unlinked:
            effect += f", and unlinks {listed(unlinked, 3)}"
        tables = listed([tree.root.name for tree in trees], 3)
        conditions: list[str] = []
        if purge.older_than:
            conditions.append(f"{purge.older_than.column} < {in_utc(scope.roots.cutoff)}")
        if purge.where:
            conditions.append(f"({purge.where})")
        deletions: tuple[TableLoss, ...] = ()
        needs_consent: list[UncascadedLink] = []
        if purge.guard != NONE:
            deletions = weigh(purge.guard, hierarchy.database, related.deleted)
            losing = {loss.entity for loss in deletions}
            for tree in trees:
                links = links_without_consent(tree, self.context.state.guard.consented)
                needs_consent += [link for link in links if link.entity in losing]
        unlinkings = [
            TableLoss(entity=entity.name, rows=rows, action="unlinked")
            for entity, rows in related.unlinked.items()
            if rows
        ]
        roots = TableLoss(entity=scope.root.name, rows=self._roots, total=total)
        return Cleanup(
            counts=CleanupCounts(
                rows=self._roots,
                total=total,
                source_rows=total,
                reach=tuple(entity.name for entity in hierarchy.changed_entities),
                related=deletions,
            ),
            subject=f"rows of {tables} are due to be purged",
            effect=effect,
            scope=" and ".join(conditions),
            targets=purge.targets,
            undo=purge.retention,
            table=scope.root,
            condition=scope.is_root,
            in_heirs={heir.root: heir.is_root for heir in heir_scopes},
            losses=(roots, *deletions, *unlinkings),
            needs_consent=tuple(needs_consent),
        )

    # Running

    def execute(self) -> None:
        try:
            self._count_and_delete()
        finally:
            if self._surveys:
                self._log_backlog()

    def _log_backlog(self) -> None:
        """Log what the run leaves for later, however it has ended."""
        deleted = self._run.deleted_roots if self._run else 0
        held = sum(tally.held for tally in self.log.tallies)
        self.log.details = PurgeRunDetails(
            **dict(self.log.details),
            remaining=remaining_roots(self._surveys, deleted, held),
            oldest_due=oldest_left(self._surveys),
        )

    def _count_and_delete(self) -> None:
        hierarchy, log = self._hierarchy, self.log
        with self.context.logging_errors(self._purge.target, hierarchy.entity.name):
            log.progress = Progress(activity=f"Counting {hierarchy.entity.name}")
            self._survey()
            if not self._passes_guard():
                self._guard.suspend(self._sample, self._keys_of_roots())
                return
            if self._roots and not self._delete():
                return
            log.complete = True
            if hierarchy.whole.roots.released:
                self._guard.complete_release(hierarchy.whole.roots.released.keys)
            for tally in self._tallies.values():
                log.update_tally(tally, cleaned=True)

    def _passes_guard(self) -> bool:
        """Ask the guard about upper bounds. If it objects, exact counts decide and are noted."""
        related = RelatedRows()
        if self._purge.guard != NONE:
            related = count_at_most(self._surveys, self.context.check_not_stopped)
        if self._guard.review(self._cleanup(related)):
            return True
        return self._guard.review(self._cleanup(count_exactly(self._hierarchy.scopes)))

    def _keys_of_roots(self) -> Iterator[bytes]:
        for scope, survey in self._surveys.items():
            for roots in scope.root_conditions(survey):
                yield from self._keys.read(scope.root, roots, ordered=True)

    def _delete(self) -> bool:
        """Run all batches. Return False if the run stopped before the last one."""
        purge = self._purge
        if purge.retention:
            self.writer.keep_undo(self._manifest())
        hierarchies = self._open_workers()
        most_roots = self._guard.most_rows()
        self._run = run = PurgeRun(
            self.context, purge.pace, self.writer, self._roots, most_roots, self._started
        )
        first_cut = 0
        for scopes in zip(*(hierarchy.scopes for hierarchy in hierarchies), strict=True):
            if self._surveys[scopes[0]].roots and not self._purge_table(run, scopes, first_cut):
                return False
            first_cut += len(scopes[0].tree.links("unlink"))
        return True

    def _purge_table(self, run: PurgeRun, scopes: Sequence[Scope], first_cut: int) -> bool:
        """Run the batches of one root table, given its scope on each worker's connection."""
        first = scopes[0]
        unindexed = first.tree.unindexed
        if self._purge.temporary_indexes:
            for link in unindexed:
                self._create_temporary_index(link)
            unindexed = []
        purgers = [FamilyPurger(scope, self._tallies, unindexed, first_cut) for scope in scopes]
        survey = self._surveys[first]
        try:
            complete = run.run(purgers, survey.windows)
        finally:
            survey.windows_left = run.windows_left
        held = max(scope.count_held() for scope in scopes)
        self.log.update_tally(self._tallies[first.root], held=held)
        return complete

    def _open_workers(self) -> list[Hierarchy]:
        """Return the scopes of each worker. Each worker has a connection of its own."""
        purge, first = self._purge, self._hierarchy
        hierarchies = [first]
        families_overlap = any(scope.tree.families_overlap for scope in first.scopes)
        if first.database.capabilities.one_writer or families_overlap:
            return hierarchies
        most_windows = max(len(survey.windows) for survey in self._surveys.values())
        while len(hierarchies) < min(purge.pace.workers, most_windows):
            database = self.context.connections.open_another(purge.target)
            hierarchy = Hierarchy(purge, database, self._instant)
            hierarchy.open(self._guard.released_keys())
            hierarchies.append(hierarchy)
        return hierarchies

    def _create_temporary_index(self, link: Link) -> None:
        self.log.progress = Progress(activity=f"Indexing {link}")
        database = self._hierarchy.database
        name = f"besom_tmp_{uuid.uuid4().hex[:12]}"
        statements = database.statements.indexing(link.child, link.columns, name)
        for index, statement in statements.items():
            self.context.state.register_temporary_index(
                {
                    "target": database.target.name,
                    "location": database.target.address.location,
                    "identity": database.identity,
                    "name": index.name,
                    "schema": index.schema,
                    "table": index.table,
                }
            )
            database.execute(statement)

    def _manifest(self) -> Manifest:
        database = self._hierarchy.database
        trees = [scope.tree for scope in self._hierarchy.scopes]
        deleted = [entity for tree in trees for entity in (*tree.deleted, *tree.orphans)]
        unlinkings = [
            ColumnChange.unlinking(database, link, tree.unlink_values(link))
            for tree in trees
            for link in tree.links("unlink")
        ]
        contents = TargetManifest.of(database, deleted, self._hierarchy.entity).replace(
            cuts=tuple(unlinkings),
            family=tuple(ArchivedLink.of(link) for tree in trees for link in tree.links("delete")),
            watch=KeyTracking(doubts=self._guard.subject),
        )
        return Manifest(targets={database.target.name: with_kept_rows(database, contents)})
