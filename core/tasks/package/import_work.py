"""The import: it writes a package file into a SQL target, all of it or nothing."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from ...archive.rowfile import Reader
from ...model.definitions.package import Import
from ...model.errors import BesomError, InDoubt, Refused, Rejected, TargetError
from ...model.graph import components
from ...model.results.run import Progress
from ...model.schema import Entity, Link
from ...model.wording import counted, listed
from ...targets.base.sql import Sql, with_values_inlined
from ...writes.checks import check_insert
from ...writes.errors import errors_about
from ...writes.exact_values import filled_by_insert_triggers, verify_values
from ...writes.insert import Expect, can_stream_into, insert_rows, stream_stored
from ...writes.rejected_rows import RowsRejected
from ...writes.sequences import advance_sequences, announce_sequences
from ...writes.transaction import Transaction
from ..base import Context, Work
from . import files
from .archiving import ImportArchiving
from .conflicts import ConflictResolver
from .destination import ImportDestination
from .layout import Layout
from .staging import ImportedRows


class ImportWork(Work):
    """Plans and runs one import."""

    def __init__(self, request: Import, context: Context) -> None:
        super().__init__(context)
        self._request = request

    # Planning

    def plan(self) -> None:
        request, context, log = self._request, self.context, self.log
        with context.logging_errors(request.target):
            with self._open_file() as (reader, layout):
                if context.worker_input.password and not reader.encrypted:
                    log.warn(
                        "The file is not encrypted, so the password says nothing of who wrote it."
                    )
            self._database = context.open_writable(request.target)
            self._destination = destination = ImportDestination(self._database, layout, log.warn)
            self._tables = [ImportedRows(destination, entity) for entity in destination.packed]
            """In the order of the file, which is also that of the log's tallies."""
            self._archiving = ImportArchiving(self._database, self._tables, log)
            self._resolver = ConflictResolver(
                destination,
                {rows.entity: rows for rows in self._tables},
                on_conflict=request.on_conflict,
                warn=log.warn,
            )
            for rows in self._tables:
                mode = "create" if rows.is_new else None
                log.add_tally(request.target, rows.entity.name, mode=mode)
            for entity in destination.new_tables:
                log.sql += map(with_values_inlined, destination.create_statements(entity))
            log.sql += map(with_values_inlined, destination.finish_statements())
            log.sql += map(with_values_inlined, destination.index_statements())
            if context.preview:
                self._stage()
                for number, rows in enumerate(self._tables):
                    log.update_tally(number, **rows.tally_counts())
                self._archiving.weigh({rows: rows.rows for rows in self._tables})

    @contextmanager
    def _open_file(self) -> Iterator[tuple[Reader, Layout]]:
        path, password = Path(self._request.file), self.context.worker_input.password
        with files.open_for_reading(path, password, "package", Layout) as (reader, layout):
            if reader.identity != self._request.identity:
                raise Refused("The file has been replaced since it was checked. Import it again.")
            yield reader, layout

    def _read_file(self, take: Callable[[ImportedRows, Iterator[bytes]], None]) -> None:
        """Give the rows of each table in the file to `take`."""
        with self._open_file() as (reader, layout):
            for number, content in layout.parts(reader):
                rows = self._tables[number]
                rows.on_progress = partial(self._report, "Reading", rows)
                rows.start_checksum()
                with errors_about(rows.entity):
                    take(rows, content)

    def _report(self, verb: str, table: ImportedRows, rows: int) -> None:
        self.context.check_not_stopped()
        self.log.progress = Progress(
            done=self._tables.index(table),
            total=len(self._tables),
            activity=f"{verb} {table.entity.name}: {counted(rows, 'row')}",
        )

    def _stage(self) -> None:
        """Stage the file, resolve its conflicts, and check the tables that get rows.

        A table that gets no row may be protected, and may lack rights or columns.
        """
        self._read_file(ImportedRows.load)
        self.log.progress = Progress(activity="Checking links and keys")
        self._resolver.resolve()
        for rows in self._tables:
            if rows.rows:
                with errors_about(rows.entity):
                    rows.check_not_null()
                    if not rows.is_new:
                        self._check_existing_table(rows)

    def _check_existing_table(self, rows: ImportedRows) -> None:
        computed = [
            name
            for name, packed in zip(rows.columns, rows.packed_columns, strict=True)
            if name not in rows.writable and not packed.generated
        ]
        if computed:
            raise Refused(
                f"The target computes {listed(computed)}, so it cannot take the file's values."
            )
        check_insert(self._database, rows.entity, self.log.warn)
        self._archiving.check(rows)
        if self.context.preview:
            announce_sequences(self._database, rows.entity, rows.columns, self.log.warn, rows.table)
        unfilled = self._destination.unfilled_columns(rows.entity)
        if unfilled and not rows.live.triggers:
            raise Refused(
                f"The file has no {listed(unfilled)}, which the target needs and has no default"
                " for."
            )

    # Running

    def execute(self) -> None:
        with self.context.logging_errors(self._request.target):
            if not self._try_streaming():
                self._stage()
                self._archiving.prepare(self.writer, streaming=False)
                self._commit(self._insert_staged)
            for rows, tally in zip(self._tables, self.log.tallies, strict=True):
                if tally.written:
                    advance_sequences(self._database, rows.entity, self.log.warn)
            self._create_indexes()

    def _try_streaming(self) -> bool:
        """Try the fast path, which skips staging. Return False if it was rolled back or unfit.

        It fits where all tables and links are new, since the engine then finds any broken link as
        it adds the foreign keys.
        """
        destination = self._destination
        if not destination.same_driver or destination.links != destination.new_links:
            return False
        if not all(r.is_new and can_stream_into(self._database, r.entity) for r in self._tables):
            return False
        self._archiving.prepare(self.writer, streaming=True)
        try:
            self._commit(self._stream)
        except Rejected:
            return False
        return True

    def _stream(self, transaction: Transaction) -> None:
        def stream_table(rows: ImportedRows, content: Iterator[bytes]) -> None:
            written = stream_stored(transaction, rows, content)
            transaction.counts[self._tables.index(rows)].update(total=written, written=written)

        self._read_file(stream_table)

    def _commit(self, write: Callable[[Transaction], None]) -> None:
        """Create the new tables, write all rows, and add the keys and links, in one transaction."""
        database, destination = self._database, self._destination
        with (
            self._tables_created_ahead(),
            database.transfer.accepting_stored_values(),
            self.writer.transaction(database, "the import") as transaction,
        ):
            if database.capabilities.transactional_ddl:
                for entity in destination.new_tables:
                    self._run_ddl(destination.create_statements(entity))
            self._archiving.before_insert(transaction)
            write(transaction)
            self.log.progress = Progress(activity="Adding keys and links")
            self._run_ddl(destination.finish_statements())
            self._archiving.after_insert(transaction)

    def _run_ddl(self, statements: Iterable[Sql]) -> None:
        for statement in statements:
            self._database.execute(statement)

    @contextmanager
    def _tables_created_ahead(self) -> Iterator[None]:
        """Where CREATE TABLE commits, create the tables first, and drop them if the block fails."""
        created: list[Entity] = []
        try:
            if not self._database.capabilities.transactional_ddl:
                for entity in self._destination.new_tables:
                    with errors_about(entity):
                        self._run_ddl(self._destination.create_statements(entity))
                    created.append(entity)
            yield
        except BaseException as error:
            if created and not isinstance(error, InDoubt):
                self._drop_tables(created)
            raise

    def _drop_tables(self, created: list[Entity]) -> None:
        """Drop the tables on a new connection, since the first one may be lost."""
        try:
            with closing(
                self.context.connections.open_uninterruptible(self._request.target)
            ) as database:
                for statement in database.builder.dropping(created):
                    database.execute(statement)
        except BesomError:
            names = listed([entity.name for entity in created])
            self.log.warn(f"The new tables {names} could not be dropped. They are empty.")

    def _insert_staged(self, transaction: Transaction) -> None:
        try:
            self._insert_parents_first(transaction)
        except RowsRejected as error:
            rejection = error.rejections[0]
            reason = rejection.cause.rstrip(".")
            if rejection.by_constraint:
                reason = f"the target refuses it: {reason}"
            with errors_about(rejection.staging.entity):
                raise TargetError(f"{error.first_row} cannot be imported, as {reason}.") from None
        for number, rows in enumerate(self._tables):
            transaction.counts[number].update(rows.tally_counts())

    def _insert_parents_first(self, transaction: Transaction) -> None:
        tables = {rows.entity: rows for rows in self._tables if rows.rows}
        links_from = {entity: self._ordering_links(entity) for entity in tables}
        fillers = self._tables_that_fill_others(tables)

        def comes_after(entity: Entity) -> list[Entity]:
            return [*(link.parent for link in links_from[entity]), *fillers[entity]]

        for group in components(list(tables), comes_after):
            first = tables[group[0]]
            with errors_about(first.entity):
                self._report("Writing", first, first.rows)
                if fillers[first.entity]:
                    self._resolver.resolve_keys(first)  # A trigger may have just written its rows.
                links = [link for entity in group for link in links_from[entity]]
                insert_rows(
                    transaction,
                    [tables[entity] for entity in group],
                    Expect.VALUES,
                    cycle=[link for link in links if link.parent in group],
                    filled_along=tables,
                )
        if any(rows.live.triggers for rows in tables.values()):
            for rows in reversed(tables.values()):
                if not rows.is_new:
                    verify_values(transaction, rows)

    def _ordering_links(self, entity: Entity) -> list[Link]:
        """Return the links whose parents go in first, even those of some partitions only."""
        in_target = self._database.catalog.links_from(entity)
        of_partitions = [link for link in in_target if link.child_partitions]
        return [*self._resolver.links_from[entity], *of_partitions]

    def _tables_that_fill_others(
        self, tables: dict[Entity, ImportedRows]
    ) -> dict[Entity, list[Entity]]:
        """Return, for each table without links, the tables whose insert triggers write to it."""
        catalog = self._database.catalog
        fillers: dict[Entity, list[Entity]] = {entity: [] for entity in tables}
        for entity, rows in tables.items():
            for filled in filled_by_insert_triggers(rows) & tables.keys():
                if not self._resolver.links_from[filled] and not catalog.links_into(filled):
                    fillers[filled].append(entity)
        return fillers

    def _create_indexes(self) -> None:
        """Create the indexes that are no keys. The import stands even if one of them fails."""
        self.log.progress = Progress(activity="Indexing")
        for statement in self._destination.index_statements():
            try:
                self._database.execute(statement)
            except TargetError as error:
                self.log.warn(
                    f"The rows are in, but an index could not be made: {statement}: {error}"
                )
