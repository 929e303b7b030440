"""The purge: checks, counts its roots, asks the guard, and then deletes them with their families, in batches."""

import time
import uuid
from bisect import bisect_left
from contextlib import ExitStack
from datetime import timedelta
from functools import partial
from itertools import chain

from ...archive.manifest import ArchivedLink, ColumnChange, KeyTracking, Manifest, TargetManifest
from ...model.base import NONE
from ...model.definitions.purge import Purge
from ...model.results.guard import CleanupCounts, objection
from ...model.results.notice import Notice
from ...model.results.run import Progress
from ...model.schema import Entity
from ...model.units import now
from ...model.wording import counted, in_utc, listed
from ...selection.samples import IN_NOTICE, IN_PLAN
from ..base import Context, Work
from ..changes import Changes
from ..doubts import Doubts, Keys
from ..structure import Structure
from .batch import Batcher
from .checks import check_purge
from .forecast import forecast, outline, sql
from .run import PurgeRun
from .scope import Scope, Survey

_SKEW = timedelta(minutes=5)


class PurgeWork(Work):
    _scope: Scope
    _keys: Keys
    _doubts: Doubts

    def __init__(self, purge: Purge, context: Context) -> None:
        super().__init__(context)
        self._purge = purge
        self._instant, self._started = now(), time.monotonic()
        self._tallies: dict[Entity, int] = {}

    def plan(self) -> None:
        purge, context, log = self._purge, self.context, self.log
        with context.blaming(purge.target, purge.entity):
            database = context.writable(purge.target)
            if (theirs := database.clock()) and self._instant - theirs > _SKEW:
                log.warn(
                    f"This machine's clock is ahead of the target's, so ages count from the target's: {in_utc(theirs)}."
                )
                self._instant = theirs
            self._scope = scope = Scope(purge, database, self._instant)
            self._structure = Structure(database, scope.changed)
            self._keys, root = Keys(scope.database, scope.root), scope.root
            subject = {
                "place": [root.schema, root.table],
                "key": list(scope.database.catalog.table(root).key),
            }
            self._doubts = Doubts(self._keys, subject, context.records, lambda: root)
            log.cutoff, log.forecast = scope.roots.cutoff, outline(scope.tree)
            self._tallies = {
                entity: log.tally(purge.target, entity.name) for entity in scope.changed
            }
            check_purge(purge, scope, context)
            if log.errors:
                return
            scope.open(self._doubts.released())
            log.sql = sql(scope)
            if context.preview:
                survey = self._count()
                found = forecast(
                    scope, survey, context, self._tallies, archived=purge.retention is not None
                )
                log.forecast = found.replace(sample=scope.sample(survey, IN_PLAN))

    def _count(self) -> Survey:
        """Count the roots, and ask the guard."""
        purge, scope, log, records = self._purge, self._scope, self.log, self.context.records
        connections = self.context.connections
        survey = scope.survey(
            connections.cancellation.check, partial(connections.spare, purge.target)
        )
        log.amend(
            self._tallies[scope.root],
            held=survey.held,
            undated=survey.undated,
            spared=survey.spared,
        )
        if survey.held:
            log.warn(
                f"Held by {listed(list(map(str, survey.held_by)))}: {counted(survey.held, 'root')}."
            )
        if survey.undated and scope.roots.age:
            log.warn(
                f"No readable date in {scope.roots.age.column.name}, so they stay: {counted(survey.undated, 'row')}."
            )
        guarded = survey.roots and purge.guard != NONE and not records.releasing
        log.census = census = CleanupCounts(
            rows=survey.roots,
            total=survey.total,
            source_rows=survey.total,
            doubted=self._doubts.among(scope.root, scope.is_root) if guarded else 0,
            reach=tuple(entity.name for entity in scope.changed),
        )
        if reason := records.objection(purge.guard, census):
            others = listed(
                [entity.name for entity in (*scope.tree.deleted[1:], *scope.tree.orphans)], 3
            )
            unlinked = listed([entity.name for entity in scope.tree.unlinked], 3)
            log.notice = Notice(
                rows=census.rows,
                total=census.total,
                reason=reason,
                subject=f"rows of {scope.root.name} are due to be purged",
                effect=f"deletes those of the {counted(census.rows, 'row')} that still qualify"
                + (f", with their rows in {others}" if others else "")
                + (f", and unlinks {unlinked}" if unlinked else ""),
                undo=purge.retention and str(purge.retention),
                targets=purge.targets,
                scope=" and ".join(
                    filter(
                        None,
                        [
                            purge.older_than
                            and f"{purge.older_than.column} < {in_utc(log.cutoff)}",
                            purge.where and f"({purge.where})",
                        ],
                    )
                ),
            )
        return survey

    def execute(self) -> None:
        scope, log = self._scope, self.log
        with self.context.blaming(self._purge.target, scope.root.name):
            log.progress = Progress(activity=f"Counting {scope.root.name}")
            survey = self._count()
            if log.notice:
                log.notice = log.notice.replace(sample=scope.sample(survey, IN_NOTICE))
                keys = (
                    self._keys.read(scope.root, among, ordered=True)
                    for among in scope.by_window(survey)
                )
                log.counted = self._doubts.count_in(chain.from_iterable(keys))
                return
            log.complete = not survey.roots or self._delete(survey)
            if log.complete:
                if scope.roots.released:
                    self._doubts.forget(scope.roots.released.keys)
                for tally in self._tallies.values():
                    log.amend(tally, cleaned=True)

    def _delete(self, survey: Survey) -> bool:
        purge, scope, context = self._purge, self._scope, self.context
        slow = scope.tree.unindexed
        if purge.temporary_indexes:
            for link in slow:
                self.log.progress = Progress(activity=f"Indexing {link}")
                self._index(link.child, link.columns)
            slow = []
        scopes = [scope]
        if not scope.database.capabilities.one_writer and not scope.tree.families_overlap:
            for _ in range(min(purge.pace.workers, len(survey.windows)) - 1):
                scopes.append(
                    Scope(purge, context.connections.another(purge.target), self._instant)
                )
                scopes[-1].open(self._doubts.released())
        changes = Changes(context, self._manifest() if purge.retention else None)
        run = PurgeRun(
            context, purge.pace, changes, survey, self._cap(survey), self._started, self._structure
        )
        with ExitStack() as lookups:
            for each in scopes:
                lookups.enter_context(each.database.index_lookups(not slow))
            complete = run.run([Batcher(each, self._tallies, slow) for each in scopes])
        self.log.amend(self._tallies[scope.root], held=max(each.held() for each in scopes))
        return complete

    def _cap(self, survey: Survey) -> int | None:
        """Rows go on coming to match while it runs, but no more may go than the guard would have let pass."""
        guard, census, past = self._purge.guard, self.log.census, self.context.records.past
        if guard == NONE or self.context.records.releasing or not census:
            return None
        allowed = range(survey.roots, survey.roots + max(10, survey.roots // 10) + 1)
        passing = bisect_left(
            allowed, True, key=lambda rows: bool(objection(guard, census.replace(rows=rows), past))
        )
        return allowed[max(0, passing - 1)]

    def _index(self, entity: Entity, columns: tuple[str, ...]) -> None:
        database = self._scope.database
        where = {"target": database.target.name, "location": database.target.address.location}
        for index, statement in database.statements.indexing(
            entity, columns, f"besom_tmp_{uuid.uuid4().hex[:12]}"
        ).items():
            self.context.records.register_temporary_index(
                where | {"name": index.name, "schema": index.schema, "table": index.table}
            )
            database.execute(statement)

    def _manifest(self) -> Manifest:
        database, tree = self._scope.database, self._scope.tree
        contents = TargetManifest.of(database, [*tree.deleted, *tree.orphans], tree.root).replace(
            cuts=tuple(
                ColumnChange.of(database, link, tree.cutting(link)) for link in tree.links("unlink")
            ),
            family=tuple(map(ArchivedLink.of, tree.links("delete"))),
            watch=KeyTracking(doubts=self._doubts.subject),
        )
        return Manifest(targets={database.target.name: contents})
