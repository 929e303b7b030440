"""The import: a package file into a SQL target, all of it or nothing."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from ...archive.rowfile import Reader
from ...model.definitions.package import Import
from ...model.errors import BesomError, InDoubt, Refused, Rejected, TargetError
from ...model.graph import components
from ...model.results.run import Progress
from ...model.schema import Entity
from ...model.wording import counted, listed
from ...targets.base.sql import shown
from ..base import Context, Work
from ..changes import Changes
from ..inserting import Inserting, RowsRejected
from ..removal import naming
from . import files
from .destination import Destination
from .layout import Layout
from .staging import Arrival, Arrivals


class ImportWork(Work):
    def __init__(self, request: Import, context: Context) -> None:
        super().__init__(context)
        self._request, self._skip_conflicts = request, request.on_conflict == "skip"

    @contextmanager
    def _file(self) -> Iterator[tuple[Reader, Layout]]:
        request = self._request
        with files.opened(
            Path(request.file), self.context.worker_input.password, "package", Layout
        ) as (
            reader,
            layout,
        ):
            if reader.identity != request.identity:
                raise Refused("The file has been replaced since it was checked. Import it again.")
            yield reader, layout

    def plan(self) -> None:
        request, context, log = self._request, self.context, self.log
        with context.blaming(request.target):
            with self._file() as (reader, layout):
                if context.worker_input.password and not reader.encrypted:
                    log.warn(
                        "The file is not encrypted, so the password says nothing of who wrote it."
                    )
            self._database = database = context.writable(request.target)
            self._destination = destination = Destination(database, layout, log.warn)
            self._arrivals = Arrivals(destination, log.warn)
            self._stages = list(self._arrivals.stages.values())
            for stage in self._stages:
                log.tally(
                    request.target, stage.entity.name, mode="create" if stage.is_new else None
                )
            creating = [
                statement
                for entity in destination.new
                for statement in destination.creating(entity)
            ]
            log.sql += map(shown, [*creating, *destination.finishing(), *destination.indexing()])
            if context.preview:
                self._stage()
                for number, stage in enumerate(self._stages):
                    log.amend(number, **self._arrivals.counts(stage))

    def _read(
        self, take: Callable[[Arrival, Iterator[bytes], Callable[[int], None]], None]
    ) -> None:
        with self._file() as (reader, layout):
            for number, content in layout.parts(reader):
                with naming(self._stages[number].entity):
                    take(self._stages[number], content, partial(self._tell, "Reading", number))

    def _tell(self, doing: str, number: int, rows: int) -> None:
        self.context.connections.cancellation.check()
        activity = f"{doing} {self._stages[number].entity.name}: {counted(rows, 'row')}"
        self.log.progress = Progress(done=number, total=len(self._stages), activity=activity)

    def _stage(self) -> None:
        """A table that gets no row may be protected, and may lack rights or columns."""
        self._read(Arrival.load)
        self.log.progress = Progress(activity="Checking links and keys")
        self._arrivals.settle(self._skip_conflicts)
        for stage in (stage for stage in self._stages if stage.rows):
            with naming(stage.entity):
                stage.check_filled()
                if stage.is_new:
                    continue
                theirs = zip(
                    stage.columns, self._destination.packed[stage.entity].columns, strict=True
                )
                if computed := [
                    name
                    for name, packed in theirs
                    if name not in stage.names and not packed.generated
                ]:
                    raise Refused(
                        f"The target computes {listed(computed)}, so it cannot take the file's values."
                    )
                self.context.check_changeable(self._database, stage.entity, "insert", atomic=True)
                if not self._database.rights.may_insert(stage.entity):
                    raise Refused("The account needs the INSERT right.")
                if (
                    unfilled := self._destination.unfilled(stage.entity)
                ) and not stage.live.triggers:
                    raise Refused(
                        f"The file has no {listed(unfilled)}, which the target needs and has no default for."
                    )

    def _commit(self, write: Callable[[], None]) -> None:
        database, destination = self._database, self._destination
        with (
            self._created_ahead(),
            database.transfer.as_stored(),
            Changes(self.context, None).transaction(database, "the import") as change,
        ):
            for entity in destination.new if database.capabilities.transactional_ddl else ():
                self._execute(destination.creating(entity))
            write()
            self.log.progress = Progress(activity="Adding keys and links")
            self._execute(destination.finishing())
            for number, stage in enumerate(self._stages):
                change.counts[number].update(self._arrivals.counts(stage))

    def _written_directly(self) -> bool:
        """Into new tables, with no staging, where the engine itself then finds any link that is broken."""
        destination = self._destination
        all_new = (
            destination.new.keys() == destination.packed.keys()
            and destination.links == destination.new_links
        )
        if not (
            all_new and destination.same_driver and self._database.capabilities.streams_into_tables
        ):
            return False
        try:
            self._commit(partial(self._read, Arrival.copy))
        except Rejected:
            return False
        return True

    def execute(self) -> None:
        database, destination = self._database, self._destination
        with self.context.blaming(self._request.target):
            if not self._written_directly():
                self._stage()
                self._commit(self._insert)
            for stage in (stage for stage in self._stages if stage.rows):
                self.context.move_identity_on(database, stage.entity)
            self.log.progress = Progress(activity="Indexing")
            for statement in destination.indexing():
                try:
                    database.execute(statement)
                except TargetError as error:
                    self.log.warn(
                        f"The rows are in, but an index could not be made: {statement}: {error}"
                    )

    def _execute(self, statements: Sequence[str]) -> None:
        for statement in statements:
            self._database.execute(statement)

    @contextmanager
    def _created_ahead(self) -> Iterator[None]:
        """Where creating a table commits: before the transaction, and dropped again if that fails."""
        created = []
        try:
            for entity in (
                () if self._database.capabilities.transactional_ddl else self._destination.new
            ):
                with naming(entity):
                    self._execute(self._destination.creating(entity))
                created.append(entity)
            yield
        except BaseException as error:
            if created and not isinstance(error, InDoubt):
                self._drop(created)
            raise

    def _drop(self, created: list[Entity]) -> None:
        """On a connection of its own, since the first may be lost."""
        with (
            suppress(BesomError),
            closing(self.context.connections.apart(self._request.target)) as database,
        ):
            for statement in database.builder.dropping(created):
                database.execute(statement)
            return
        self.log.warn(
            f"The new tables {listed([entity.name for entity in created])} could not be dropped. They are empty."
        )

    def _insert(self) -> None:
        """Parents first. A table that a trigger fills comes after the trigger's, and is compared again."""
        catalog, arrivals = self._database.catalog, self._arrivals
        stages = {stage.entity: stage for stage in self._stages if stage.rows}
        fillers: dict[Entity, list[Entity]] = {entity: [] for entity in stages}
        for entity, stage in stages.items():
            for trigger in (
                trigger for trigger in stage.live.triggers if "insert" in trigger.events
            ):
                for filled in catalog.only_inserted_by(trigger) & stages.keys():
                    fillers[filled] += [entity] * (
                        not arrivals.links_from[filled] and not catalog.links_into(filled)
                    )
        inserting = Inserting(self._database, stages)
        try:
            for group in components(
                list(stages), lambda e: [*(ln.parent for ln in arrivals.links_from[e]), *fillers[e]]
            ):
                with naming(group[0]):
                    self._tell(
                        "Writing", self._stages.index(stages[group[0]]), stages[group[0]].rows
                    )
                    if fillers[group[0]]:
                        arrivals.compare(stages[group[0]], self._skip_conflicts)
                    cycle = [
                        link
                        for entity in group
                        for link in arrivals.links_from[entity]
                        if link.parent in group
                    ]
                    inserting.insert([stages[entity] for entity in group], cycle)
            if any(
                stage.live.triggers for stage in stages.values()
            ):  # A child's trigger may have changed its parent.
                for stage in (stage for stage in reversed(stages.values()) if not stage.is_new):
                    inserting.verify(stage)
        except RowsRejected as rejected:
            stage, condition, reason = rejected.rows[0]
            with naming(stage.entity):
                row = stages[stage.entity].intake.name_row(stage.table, condition)
                raise TargetError(
                    f"{row} cannot be imported, as {reason.replace('refuses them', 'refuses it').rstrip('.')}."
                ) from None
