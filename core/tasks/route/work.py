"""The route: stages the rows in scope, records their keys, writes those that differ, and cleans up what has left."""

from typing import Any

from ...model.base import NONE
from ...model.definitions.route import Route
from ...model.errors import Refused
from ...model.results.guard import CleanupCounts
from ...model.results.notice import Notice
from ...model.results.run import Progress
from ...model.schema import Entity
from ...model.units import now
from ...model.wording import counted
from ...selection.samples import IN_NOTICE
from ...targets.base.database import Database
from ...targets.base.documents import Place
from ...targets.base.sql import FALSE, TRUE, all_of
from ..base import Context, Work, place
from ..intake import RowSource
from ..sources import TabularSource
from .buckets import SMALL, Buckets, Side
from .destination import Destination
from .transmitted import Transmitted


class RouteWork(Work):
    _rows: TabularSource
    _source: Database
    _entity: Entity
    _to: Destination
    _keys: Transmitted

    def __init__(self, route: Route, context: Context) -> None:
        super().__init__(context)
        self._route, self._instant = route, now()
        self._scope, self._matches = TRUE, 0
        self._buckets: Buckets | None = None
        self._memo: dict[str, Any] | None = None

    @property
    def _from(self) -> tuple[str, str]:
        return self._route.source.target, self._route.source.entity

    @property
    def _into(self) -> tuple[str, str | None]:
        return self._route.destination.target, self._route.destination.entity

    def plan(self) -> None:
        route, context = self._route, self.context
        with context.blaming(*self._from):
            if coming := context.coming(*self._from):
                return self._plan_ahead(coming)
            self._rows = rows = TabularSource(
                context.connections, *self._from, route.where, self._instant
            )
            self._source, self._entity, self._scope = rows.database, rows.entity, rows.condition
            self.touches.reads[rows.place] = ".".join(self._from)
        if self.log.errors:
            return
        with context.blaming(*self._into):
            self._to = to = self._destination()
            self._keys = Transmitted(to)
            to.tally = self.log.tally(
                route.destination.target, to.label, mode=route.on_missing.action
            )
            self.log.undoable = to.undoable
            if to.undoable:
                self.touches.writes[place(to.database, to.intake.entity)] = str(route.destination)
            if self._rows.place in self.touches.writes:
                raise Refused("The source and the destination are the same table.")
            _ = to.intake.table
            if context.preview:
                written, left = self._compare()
                self.log.amend(to.tally, written=written, **{to.count: left})

    def _plan_ahead(self, source: Place) -> None:
        """With no source yet, only the destination can be checked. The rest is, in the route's own turn."""
        route, context = self._route, self.context
        self.touches.reads[source] = ".".join(self._from)
        with context.blaming(*self._into):
            label = route.destination.entity or route.source.entity
            if context.connections.target(route.destination.target).address.driver.name != "http":
                database = context.writable(route.destination.target)
                entity = database.catalog.entity(label)
                context.check_changeable(database, entity, "insert", atomic=True)
                label, self.touches.writes[place(database, entity)] = (
                    entity.name,
                    str(route.destination),
                )
            self.log.tally(route.destination.target, label, mode=route.on_missing.action)
            self.log.warn(
                f"An earlier task creates {route.source.entity}, so its rows are counted only in a run."
            )

    def _destination(self) -> Destination:
        route, context, table = self._route, self.context, self._source.catalog.table(self._entity)
        if context.connections.target(route.destination.target).address.driver.name == "http":
            from .http import HttpDestination

            return HttpDestination(route, context, table)
        from .table_cleanup import SqlDestination

        return SqlDestination(route, context, table, self._instant)

    def execute(self) -> None:
        to, log = self._to, self.log
        log.progress = Progress(activity=f"Waiting for another route into {to.label}")
        with (
            self.context.blaming(*self._into),
            to.ledger.alone(self.context.connections.cancellation),
        ):
            written, left = self._compare()
            keys, keeps = self._keys, self._route.on_missing.action == "keep"
            going = keys.left if left and not keeps and not log.notice else None
            if (
                log.notice and keys.left
            ):  # First, or new rows and then a failure would let the next run pass.
                log.notice = log.notice.replace(sample=to.sample(keys.left, IN_NOTICE))
                log.counted = keys.doubts.count_in(to.keys.read(keys.left, ordered=True))
            in_the_way = bool(going and written and to.is_in_the_way(going))
            if going and in_the_way:
                to.clean(going)
            if written:
                to.write()
            total = (log.census.total if log.census else 0) + keys.record()
            if going and not in_the_way:
                to.clean(going)
            total -= keys.strike_out(cleaned=going is not None)
            log.amend(to.tally, spared=(total - self._matches) * keeps)
            self._remember(total)
            if self._keys.released:
                self._keys.doubts.forget(self._keys.released)
            log.complete = not log.notice
            log.amend(to.tally, cleaned=log.complete)

    # Comparing. It changes nothing, so a read that breaks off leads to no cleanup.

    def _compare(self) -> tuple[int, int]:
        """How many rows are to be written, and how many have left the scope. Asks the guard."""
        to, log = self._to, self.log
        source_rows, self._matches = self._stage()
        log.progress = Progress(activity=f"Comparing with {to.label}")
        unchanged = self._memo and self._buckets and self._buckets.ranges == []
        written = 0 if unchanged else to.compare()
        left, total = (
            (0, self._memo["total"])
            if unchanged and self._memo
            else (self._keys.find_left(self._in_buckets), self._keys.total())
        )
        cleans = self._route.on_missing.action != "keep"
        guarded = (
            left and cleans and self._route.guard != NONE and not self.context.records.releasing
        )
        log.census = census = CleanupCounts(
            rows=left * cleans,
            total=total,
            source_rows=source_rows,
            source_matches=self._matches,
            doubted=self._keys.doubts.among(self._keys.left) if guarded and self._keys.left else 0,
            reach=(to.label,),
        )
        if reason := self.context.records.objection(self._route.guard, census):
            log.notice = Notice(
                rows=left,
                total=total,
                reason=reason,
                subject="transmitted records no longer match the data filter",
                effect=to.effect.replace(
                    "{rows}", f"those of the {counted(left, 'row')} that are still out of scope"
                ),
                undo=str(self._route.retention) if self._route.retention and to.undoable else None,
                targets=self._route.targets,
                scope=str(self._route.where or ""),
            )
        elif census.rows and self._keys.left:
            to.check_cleanup(self._keys.left)
        return written, left

    def _stage(self) -> tuple[int, int]:
        """From one snapshot of the source. Returns its size, and how many of its rows are in scope."""
        source, entity, to, log = self._source, self._entity, self._to, self.log
        first = to.mapping.source_of(to.mapping.key[0])
        side = Side(
            source, entity, first.name, [column.name for column in to.mapping.sources], self._scope
        )
        log.progress = Progress(activity=f"Reading {self._rows.name}")
        self._rows.load()
        with source.snapshot():
            rows, matches = self._measure(side)
            row_source = RowSource(
                source,
                entity,
                to.mapping.sources,
                all_of([self._scope, self._in_buckets(side.value())]),
            )
            to.intake.tell = lambda done: setattr(
                log,
                "progress",
                Progress(
                    done=done,
                    total=max(done, matches),
                    unit="rows",
                    activity=f"Reading {self._rows.name}",
                ),
            )
            if row_source.condition != FALSE:
                to.intake.take(row_source)
        if self._in_buckets("") == TRUE and to.intake.rows != matches:
            raise Refused(
                f"The source counted {matches:,} rows in scope, but gave {to.intake.rows:,}."
            )
        self._keys.check(source.catalog.table(entity))
        return rows, matches

    def _measure(self, side: Side) -> tuple[int, int]:
        source, to, there = self._source, self._to, self._to.side()
        kinds = {to.mapping.source_of(to.mapping.key[0]).kind, to.keys.fields("")[0][1].kind}
        within = (
            side.value()
            if self._scope == TRUE
            else f"CASE WHEN {self._scope} THEN {side.value()} END"
        )
        span = f"min({within}), max({within})" if kinds == {"integer"} else "NULL, NULL"
        ((rows, matches, low, high),) = source.rows(
            f"SELECT count(*), count(CASE WHEN {self._scope} THEN 1 END), {span} FROM {source.dialect.source(self._entity)}"
        )
        if there and matches >= SMALL:
            memo = to.ledger.memo()
            if memo and (memo["stands_for"], memo["files"]) == (
                self._stands_for,
                to.ledger.files(),
            ):
                self._memo = memo
            self._buckets = Buckets.spanning(low, high, self._memo)
            self._buckets.compare(side, there, self._memo)
        return rows, matches

    @property
    def _stands_for(self) -> str:
        """All that a remembered sum depends on, beside the rows."""
        return repr(
            (self._route.to_dict(), self._to.mapping, self._to.intake.columns, self._source.version)
        )

    def _in_buckets(self, value: str) -> str:
        return self._buckets.condition(value) if self._buckets else TRUE

    def _remember(self, total: int) -> None:
        to, buckets, there = self._to, self._buckets, self._to.side()
        if buckets and buckets.ranges == []:
            return
        memo = None
        if buckets and there and not (self.log.notice or self._keys.unreleased):
            # Sums that are only expected do no harm: where they are wrong, the next run reads the range again.
            mirrored = to.mirrors(
                RowSource(self._source, self._entity, to.mapping.sources, self._scope)
            )
            memo = buckets.memo(None if mirrored else there)
            memo = memo if mirrored or not to.compare() else None
        if memo:
            to.ledger.put_memo(
                memo | {"stands_for": self._stands_for, "files": to.ledger.files(), "total": total}
            )
        else:
            to.ledger.put_memo(None)
