"""The route: it writes the source's rows that differ, and cleans up those that left its scope.

The scope is the set of source rows that pass the route's filter. The route's ledger holds the keys
of all the rows that it has transmitted. A key that is in the ledger but no longer in the scope has
departed.
"""

from functools import partial
from itertools import chain

from ...guard.stage import Cleanup, GuardStage, Overwrites
from ...model.base import NONE
from ...model.definitions.route import Route
from ...model.errors import Refused
from ...model.results.dependence import RowFlow
from ...model.results.guard import CleanupCounts, TableLoss
from ...model.results.run import Progress
from ...model.units import now
from ...model.wording import counted
from ...selection.keys import KeySet
from ...targets.base.documents import Place
from ...targets.base.sql import FALSE, TRUE, Sql, all_of
from ...writes.checks import check_changeable
from ...writes.row_source import RowSource
from ...writes.staging import StagingTable
from ..base import Context, Work, place_of
from ..log import Details
from ..sources import TabularSource
from .buckets import Side
from .checksums import Checksums
from .destination import Destination
from .transmitted import TransmittedKeys


class RouteDetails(Details):
    transmitted: int


class RouteWork(Work):
    """Plans and runs one route."""

    _source: TabularSource
    _destination: Destination
    _transmitted: TransmittedKeys
    _guard: GuardStage
    _checksums: Checksums

    def __init__(self, route: Route, context: Context) -> None:
        super().__init__(context)
        self._route = route
        self._instant = now()
        self._source_place = (route.source.target, route.source.entity)
        self._destination_place = (route.destination.target, route.destination.entity)
        self._cleans_up = route.on_missing.action != "keep"
        self._source_rows = 0
        self._rows_in_scope = 0
        self._rows_to_write = 0
        self._departed_rows = 0
        self._ledger_size = 0
        self._released: KeySet | None = None
        self._waiting_overwrites: StagingTable | None = None
        """The keys of the rows that it never sent, if the guard objects to overwriting them."""

    # Planning

    def plan(self) -> None:
        route, context, log = self._route, self.context, self.log
        with context.logging_errors(*self._source_place):
            future_file = context.file_still_to_come(*self._source_place)
            if future_file:
                self._plan_without_source(future_file)
                return
            self._source = TabularSource(
                context.connections, *self._source_place, route.where, self._instant
            )
            log.access.reads[self._source.place] = ".".join(self._source_place)
        if log.errors:
            return
        with context.logging_errors(*self._destination_place):
            self._plan_destination()
            if context.preview:
                self._compare()
                departed = {self._destination.cleanup_count: self._departed_rows}
                log.update_tally(self._destination.tally, written=self._rows_to_write, **departed)

    def row_flow(self) -> RowFlow:
        """A route writes more when its source gains rows, and removes more when it loses some."""
        access = self.log.access
        destination = set(access.writes) or {self._destination_place}  # A web service has no place.
        compared = destination | access.reads.keys()
        return RowFlow(
            adds=destination,
            removes=destination if self._route.on_missing.action == "delete" else frozenset(),
            updates=destination,
            raised_by=compared,
            filters=compared,
            moves_together=False,
        )

    def _plan_without_source(self, source: Place) -> None:
        """Check only the destination. The rest is checked in the route's own turn."""
        route, context, log = self._route, self.context, self.log
        log.access.reads[source] = ".".join(self._source_place)
        with context.logging_errors(*self._destination_place):
            label = route.destination.entity or route.source.entity
            if not self._sends_over_http():
                database = context.open_writable(route.destination.target)
                entity = database.catalog.entity(label)
                check_changeable(database, entity, "insert", log.warn)
                label = entity.name
                log.access.writes[place_of(database, entity)] = str(route.destination)
            log.add_tally(route.destination.target, label, mode=route.on_missing.action)
            log.warn(
                f"An earlier task creates {route.source.entity},"
                " so its rows are counted only in a run."
            )

    def _plan_destination(self) -> None:
        route, log = self._route, self.log
        self._destination = destination = self._open_destination()
        self._source.check_copyable(destination.mapping.sources)
        database, staging = destination.database, destination.staging
        self._transmitted = TransmittedKeys(destination)
        self._checksums = Checksums(route, self._source, destination)
        self._guard = GuardStage(
            route.guard,
            self.context.state.guard,
            log.guard,
            destination.keys,
            destination.guard_subject,
            self._transmitted.load_ledger,
        )
        destination.tally = log.add_tally(
            route.destination.target, destination.label, mode=route.on_missing.action
        )
        log.undoable = destination.is_table
        if destination.is_table:
            log.access.writes[place_of(database, staging.entity)] = str(route.destination)
        if self._source.place in log.access.writes:
            raise Refused("The source and the destination are the same table.")
        # An engine that joins by hashing needs no index on the staged keys.
        staging.create([] if database.capabilities.hashes_key_sets else [staging.key])

    def _sends_over_http(self) -> bool:
        target = self.context.connections.target(self._route.destination.target)
        return target.address.driver.name == "http"

    def _open_destination(self) -> Destination:
        # Each is imported only when it is needed, since the HTTP client is slow to load.
        if self._sends_over_http():
            from .http import HttpDestination

            return HttpDestination(self._route, self.context, self._source.table)
        from .table_cleanup import TableDestination

        return TableDestination(
            self._route, self.context, self.writer, self._source.table, self._instant
        )

    # Running

    def execute(self) -> None:
        destination, context = self._destination, self.context
        self.log.progress = Progress(activity=f"Waiting for another route into {destination.label}")
        with (
            context.logging_errors(*self._destination_place),
            destination.ledger.exclusive_turn(context.connections.cancellation),
        ):
            self._synchronise()

    def _synchronise(self) -> None:
        destination, transmitted, log = self._destination, self._transmitted, self.log
        may_clean_up = self._compare()
        if self._waiting_overwrites:
            self._suspend_overwrites(self._waiting_overwrites)
            return
        departed = transmitted.departed
        if departed and not may_clean_up:
            # This comes before any write. Otherwise new rows, followed by a failure, could make
            # the cleanup look small enough for the next run.
            keys = destination.keys.read(departed.table, ordered=True)
            self._guard.suspend(partial(destination.sample, departed), keys)
        if not (self._departed_rows and self._cleans_up and may_clean_up):
            departed = None

        # The cleanup normally comes last, so that a failed write leads to no cleanup.
        cleanup_first = bool(
            departed and self._rows_to_write and destination.is_in_the_way(departed)
        )
        destination.keep_undo()
        if departed and cleanup_first:
            destination.clean_up(departed)
        if self._rows_to_write:
            destination.write(transmitted.load_ledger())
        self._ledger_size += transmitted.record_new_keys()
        if departed and not cleanup_first:
            destination.clean_up(departed)
        self._ledger_size -= transmitted.remove_old_keys(cleaned_up=departed is not None)

        if not self._cleans_up:
            sent_in_scope = self._rows_in_scope - transmitted.unwritten
            log.update_tally(destination.tally, spared=self._ledger_size - sent_in_scope)
        left_over = transmitted.unreleased + transmitted.unwritten
        self._checksums.remember(
            self._source_rows_where(self._source.condition),
            self._ledger_size,
            all_cleaned_up=may_clean_up and not left_over,
        )
        if self._released:
            self._guard.complete_release(self._released)
        log.complete = may_clean_up
        log.update_tally(destination.tally, cleaned=may_clean_up)

    def _suspend_overwrites(self, overwrites: StagingTable) -> None:
        """Suspend the whole run, which writes nothing, since the table may be the wrong one."""
        destination, departed = self._destination, self._transmitted.departed
        tables = [overwrites.table]
        if departed and self._cleans_up:
            tables.append(departed.table)
        keys = chain.from_iterable(destination.keys.read(table, ordered=True) for table in tables)
        self._guard.suspend(partial(destination.sample, overwrites), keys)

    # Comparing. This changes nothing, so a read that breaks off can never lead to a cleanup.

    def _compare(self) -> bool:
        """Count the rows to write and those that have departed. Return the guard's answer."""
        destination, transmitted = self._destination, self._transmitted
        released_keys = self._guard.released_keys()
        if released_keys is not None:
            self._released = destination.keys.load(released_keys)
        self._stage_source()
        self.log.progress = Progress(activity=f"Comparing with {destination.label}")
        overwrites: StagingTable | None = None
        if self._checksums.memo and self._checksums.no_range_differs:
            self._ledger_size = self._checksums.memo["total"]
        else:
            self._rows_to_write = destination.compare()
            destination.check_write(transmitted.load_ledger())
            self._departed_rows = transmitted.find_departed(
                self._checksums.was_read, self._released
            )
            self._ledger_size = transmitted.count_ledger()
            overwrites = self._find_first_overwrites()
        self.log.details = RouteDetails(transmitted=self._ledger_size)
        cleanup = self._cleanup()
        may_clean_up = self._guard.review(cleanup)
        if overwrites and not self._guard.review_overwrites(self._describe(overwrites), cleanup):
            self._waiting_overwrites = overwrites
            return False
        if not may_clean_up:
            return False
        if self._cleans_up and self._departed_rows and transmitted.departed:
            destination.check_cleanup(transmitted.departed)
        return True

    def _find_first_overwrites(self) -> StagingTable | None:
        """Return the keys of the first overwrites that the guard has to weigh, if there are any."""
        destination = self._destination
        place = place_of(destination.database, destination.staging.entity)
        if self._route.guard == NONE or place in self.context.emptied_earlier:
            return None
        overwrites = self._transmitted.find_first_overwrites(self._released)
        if self._transmitted.unwritten:
            self._rows_to_write = destination.compare()
            self.log.warn(
                f"It left {counted(self._transmitted.unwritten, 'row')} alone that it never sent"
                " and the notice did not count. The next run counts again."
            )
        return overwrites

    def _describe(self, overwrites: StagingTable) -> Overwrites:
        """Describe the first overwrites to the guard."""
        undo = self._route.retention
        return Overwrites(overwrites.entity, overwrites.rows, overwrites.table, undo)

    def _cleanup(self) -> Cleanup:
        """Describe the cleanup to the guard."""
        route, destination = self._route, self._destination
        rows = f"those of the {counted(self._departed_rows, 'row')} that are still out of scope"
        departed = self._transmitted.departed
        losses: list[TableLoss] = []
        if self._cleans_up and self._departed_rows:
            action = "deleted" if route.on_missing.action == "delete" else "deactivated"
            losses.append(
                TableLoss(
                    entity=destination.label,
                    rows=self._departed_rows,
                    total=self._ledger_size,
                    action=action,
                )
            )
        return Cleanup(
            counts=CleanupCounts(
                kind="route",
                rows=self._departed_rows if self._cleans_up else 0,
                total=self._ledger_size,
                source_rows=self._source_rows,
                source_matches=self._rows_in_scope,
                reach=(destination.label,),
            ),
            subject="transmitted records no longer match the data filter",
            effect=destination.describe_cleanup(rows),
            scope=str(route.where or ""),
            targets=route.targets,
            undo=route.retention if destination.is_table else None,
            table=departed.table if departed else None,
            losses=tuple(losses),
        )

    def _stage_source(self) -> None:
        """Count the source and stage its rows, from one snapshot of it."""
        source, destination = self._source, self._destination
        mapping = destination.mapping
        side = Side(
            source.database,
            source.entity,
            mapping.source_of(mapping.key[0]).name,
            [column.name for column in mapping.sources],
            source.condition,
        )
        self.log.progress = Progress(activity=f"Reading {source.name}")
        destination.staging.on_progress = self._report_read
        source.prepare_for_queries()
        with source.database.snapshot():
            self._measure_source(side)
            condition = all_of([source.condition, self._checksums.was_read(side.first_key_sql())])
            if condition != FALSE:
                destination.stage(self._source_rows_where(condition))
        staged = destination.staging.rows
        if self._checksums.was_read(side.first_key_sql()) == TRUE and staged != self._rows_in_scope:
            raise Refused(
                f"The source counted {self._rows_in_scope:,} rows in scope, but gave {staged:,}."
            )
        self._transmitted.check_staged_keys(source.table)

    def _source_rows_where(self, condition: Sql) -> RowSource:
        columns = self._destination.mapping.sources
        return RowSource(self._source.database, self._source.entity, columns, condition)

    def _report_read(self, rows: int) -> None:
        self.log.progress = Progress(
            done=rows,
            total=max(rows, self._rows_in_scope),
            unit="rows",
            activity=f"Reading {self._source.name}",
        )

    def _measure_source(self, side: Side) -> None:
        """Count the source's rows. In a large route, also find the ranges that differ."""
        source, destination = self._source, self._destination
        in_scope = source.condition
        source_key = destination.mapping.source_of(destination.mapping.key[0])
        key_range: Sql = "NULL, NULL"
        if source_key.kind == destination.keys.columns[0].kind == "integer":
            key = side.first_key_sql()
            if in_scope != TRUE:
                key = f"CASE WHEN {in_scope} THEN {key} END"
            key_range = f"min({key}), max({key})"
        ((self._source_rows, self._rows_in_scope, lowest, highest),) = source.database.rows(
            f"SELECT count(*), count(CASE WHEN {in_scope} THEN 1 END), {key_range}"
            f" FROM {source.database.dialect.source(source.entity)}"
        )
        self._checksums.compare(side, self._rows_in_scope, lowest, highest)
