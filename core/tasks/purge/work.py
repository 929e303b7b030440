"""The purge: it checks, counts, asks the guard, and then deletes in batches.

The rows that its rule selects are called roots. A root's family is the root with all the rows that
go with it along links.
"""

import time
import uuid
from datetime import datetime, timedelta
from functools import partial
from itertools import chain

from ...archive.manifest import ArchivedLink, ColumnChange, KeyTracking, Manifest, TargetManifest
from ...guard.stage import Cleanup, GuardStage
from ...model.definitions.purge import Purge
from ...model.results.forecast import Forecast
from ...model.results.guard import CleanupCounts
from ...model.results.run import Progress
from ...model.schema import Entity, Link
from ...model.units import now
from ...model.wording import counted, in_utc, listed
from ...selection.row_keys import RowKeys
from ...targets.base.database import Database
from ..base import Context, Work
from ..log import Details
from .batch import FamilyPurger
from .checks import check_purge
from .forecast import batch_statements, forecast, outline
from .run import PurgeRun
from .scope import Scope, Survey

_TOLERATED_CLOCK_SKEW = timedelta(minutes=5)
_SAMPLE_ROWS_IN_PLAN = 5


class PurgeDetails(Details):
    cutoff: datetime | None
    forecast: Forecast


class PurgeWork(Work):
    """Plans and runs one purge."""

    _scope: Scope
    _keys: RowKeys
    _guard: GuardStage

    def __init__(self, purge: Purge, context: Context) -> None:
        super().__init__(context)
        self._purge = purge
        self._instant = now()
        """The moment from which ages count. It is the same for the whole run."""
        self._started = time.monotonic()
        self._tallies: dict[Entity, int] = {}

    # Planning

    def plan(self) -> None:
        purge, context, log = self._purge, self.context, self.log
        with context.logging_errors(purge.target, purge.entity):
            database = context.open_writable(purge.target)
            self._distrust_fast_clock(database)
            self._scope = scope = Scope(purge, database, self._instant)
            self.writer.schema.watch(database, scope.changed_entities)
            self._keys = RowKeys(database, scope.root)
            self._guard = self._new_guard(database, scope.root)
            log.details = PurgeDetails(cutoff=scope.roots.cutoff, forecast=outline(scope.tree))
            for entity in scope.changed_entities:
                self._tallies[entity] = log.add_tally(purge.target, entity.name)
            check_purge(purge, scope, context)
            if log.errors:
                return
            scope.open(self._guard.released_keys())
            log.sql = batch_statements(scope)
            if context.preview:
                self._preview()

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
        return GuardStage(
            self._purge.guard, state, self.log.guard, self._keys, subject, lambda: root
        )

    def _preview(self) -> None:
        scope = self._scope
        survey = self._survey()
        self._guard.review(self._cleanup(survey))
        keeps_undo = self._purge.retention is not None
        expected = forecast(scope, survey, self.context, self._tallies, archived=keeps_undo)
        expected = expected.replace(sample=scope.sample(survey, _SAMPLE_ROWS_IN_PLAN))
        self.log.details = PurgeDetails(cutoff=scope.roots.cutoff, forecast=expected)

    def _survey(self) -> Survey:
        """Count the roots, and log those that have to stay."""
        scope, log = self._scope, self.log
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

    def _cleanup(self, survey: Survey) -> Cleanup:
        """Describe the purge to the guard."""
        purge, scope, tree = self._purge, self._scope, self._scope.tree
        effect = f"deletes those of the {counted(survey.roots, 'row')} that still qualify"
        related = [entity.name for entity in (*tree.deleted[1:], *tree.orphans)]
        if related:
            effect += f", with their rows in {listed(related, 3)}"
        if tree.unlinked:
            effect += f", and unlinks {listed([entity.name for entity in tree.unlinked], 3)}"
        conditions: list[str] = []
        if purge.older_than:
            conditions.append(f"{purge.older_than.column} < {in_utc(scope.roots.cutoff)}")
        if purge.where:
            conditions.append(f"({purge.where})")
        return Cleanup(
            counts=CleanupCounts(
                rows=survey.roots,
                total=survey.total,
                source_rows=survey.total,
                reach=tuple(entity.name for entity in scope.changed_entities),
            ),
            subject=f"rows of {scope.root.name} are due to be purged",
            effect=effect,
            scope=" and ".join(conditions),
            targets=purge.targets,
            undo=purge.retention,
            table=scope.root,
            condition=scope.is_root,
        )

    # Running

    def execute(self) -> None:
        scope, log = self._scope, self.log
        with self.context.logging_errors(self._purge.target, scope.root.name):
            log.progress = Progress(activity=f"Counting {scope.root.name}")
            survey = self._survey()
            if not self._guard.review(self._cleanup(survey)):
                keys = chain.from_iterable(
                    self._keys.read(scope.root, roots, ordered=True)
                    for roots in scope.root_conditions(survey)
                )
                self._guard.suspend(partial(scope.sample, survey), keys)
                return
            if survey.roots and not self._delete(survey):
                return
            log.complete = True
            if scope.roots.released:
                self._guard.complete_release(scope.roots.released.keys)
            for tally in self._tallies.values():
                log.update_tally(tally, cleaned=True)

    def _delete(self, survey: Survey) -> bool:
        """Run all batches. Return False if the run stopped before the last one."""
        purge = self._purge
        unindexed = self._scope.tree.unindexed
        if purge.temporary_indexes:
            for link in unindexed:
                self._create_temporary_index(link)
            unindexed = []
        if purge.retention:
            self.writer.keep_undo(self._manifest())
        scopes = self._open_worker_scopes(survey)
        run = PurgeRun(
            self.context, purge.pace, self.writer, survey, self._guard.most_rows(), self._started
        )
        complete = run.run([FamilyPurger(scope, self._tallies, unindexed) for scope in scopes])
        held = max(scope.count_held() for scope in scopes)
        self.log.update_tally(self._tallies[self._scope.root], held=held)
        return complete

    def _open_worker_scopes(self, survey: Survey) -> list[Scope]:
        """Return one scope for each worker. Each has a connection of its own."""
        purge, first = self._purge, self._scope
        scopes = [first]
        if first.database.capabilities.one_writer or first.tree.families_overlap:
            return scopes
        while len(scopes) < min(purge.pace.workers, len(survey.windows)):
            scope = Scope(purge, self.context.connections.open_another(purge.target), self._instant)
            scope.open(self._guard.released_keys())
            scopes.append(scope)
        return scopes

    def _create_temporary_index(self, link: Link) -> None:
        self.log.progress = Progress(activity=f"Indexing {link}")
        database = self._scope.database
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
        database, tree = self._scope.database, self._scope.tree
        unlinkings = [
            ColumnChange.unlinking(database, link, tree.unlink_values(link))
            for link in tree.links("unlink")
        ]
        contents = TargetManifest.of(database, [*tree.deleted, *tree.orphans], tree.root).replace(
            cuts=tuple(unlinkings),
            family=tuple(map(ArchivedLink.of, tree.links("delete"))),
            watch=KeyTracking(doubts=self._guard.subject),
        )
        return Manifest(targets={database.target.name: contents})
