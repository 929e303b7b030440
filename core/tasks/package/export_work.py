"""The export: it writes the filtered rows of a package into one file, as of one instant."""

from collections.abc import Iterator
from pathlib import Path

from ...archive.key import Password
from ...archive.rowfile import Writer
from ...model.definitions.package import ALL, TO_OUTPUT, Export
from ...model.errors import Refused, TargetError
from ...model.results.run import Progress
from ...model.schema import Entity
from ...model.units import now
from ...model.wording import counted, listed, size
from ...selection.sharing import Sharing
from ...selection.subset import Subset
from ...targets.base.sql import TRUE
from ...writes.errors import errors_about
from ...writes.large_objects import check_no_objects_in
from ..base import Context, Work
from . import files
from .explaining import describe_filters, describe_import_effects
from .layout import MOST_TABLES, Layout, PackedTable


class ExportWork(Work):
    """Plans and runs one export. The log has one tally for each table, in the file's order."""

    def __init__(self, export: Export, context: Context) -> None:
        super().__init__(context)
        self._export = export
        self._target = export.package.target
        self._rows_read = 0

    # Planning

    def plan(self) -> None:
        with self.context.logging_errors(self._target):
            self._database = database = self.context.connections.open(self._target)
            self._subset = subset = Subset(database, self._export)
            if not 0 < len(subset.entities) <= MOST_TABLES:
                raise Refused(
                    f"A package has from 1 to {MOST_TABLES:,} entities;"
                    f" this has {len(subset.entities):,}."
                )
            for entity in subset.entities:
                with errors_about(entity):
                    database.rights.check_readable(entity)
                    columns = [column.name for column in database.catalog.table(entity).columns]
                    advice = "List the other tables in the package's 'entities'."
                    check_no_objects_in(database, entity, columns, advice)
                self.log.add_tally(
                    self._target, entity.name, filters=describe_filters(subset, entity)
                )
            self._warn()
            if self.context.preview:
                self._preview()
        if self._export.file not in ("", TO_OUTPUT):
            files.check_destination(Path(self._export.file))

    def _warn(self) -> None:
        database, subset = self._database, self._subset
        for entity in subset.filters:
            for consequence in describe_import_effects(database, entity, subset.entities):
                self.log.warn(consequence)
        for entity in subset.entities:
            for link in database.catalog.links_from(entity):
                if link.caveat and link.parent in subset.entities:
                    self.log.warn(link.caveat)
        if subset.tenant and subset.sharing:
            self._warn_of_shared_rows(subset.sharing)
        without_snapshot = [
            entity.name
            for entity in subset.entities
            if not database.catalog.table(entity).transactional
        ]
        if without_snapshot:
            self.log.warn(
                f"{listed(without_snapshot)} may change during the export,"
                " as their engine keeps no snapshot."
            )

    def _warn_of_shared_rows(self, sharing: Sharing) -> None:
        """Warn of shared rows that were not named one by one, or that may be some tenant's."""
        tenants, tenancy = sharing.tenants, self._export.package.tenancy
        catalog = self._database.catalog
        unowned = [entity.name for entity in sharing.shared if entity not in tenants.owned]
        if unowned and tenancy and tenancy.shared == ALL and not self._subset.related:
            self.log.warn(
                f"No tenant owns the rows of {listed(unowned, 20)}, so with 'shared: all' every"
                " tenant's export has them all. List those that hold anybody's data as 'private'."
            )
        for entity in sharing.shared:
            links = tenants.links_towards_tenant(entity)
            if links and all(link.where for link in links):
                self.log.warn(
                    f"Rows of {entity.name} that none of its declared links applies to go to"
                    " every tenant."
                )
            for link in catalog.links_from(entity):
                if link.parent in sharing.private:
                    effect = (
                        "sets that link to NULL in" if catalog.nullable_columns(link) else "skips"
                    )
                    self.log.warn(
                        f"{entity.name} is shared, though {link} points to the private"
                        f" {link.parent.name}. An import {effect} the rows whose"
                        f" {link.parent.name} is left out."
                    )

    def _preview(self) -> None:
        database, subset = self._database, self._subset
        with database.snapshot(), subset.gather():
            for number, entity in enumerate(subset.entities):
                conditions = subset.conditions(entity)
                exported = sum(database.count(entity, condition) for condition in conditions)
                self._complete_tally(number, entity, exported)

    def _complete_tally(self, number: int, entity: Entity, exported: int) -> None:
        """Log the exported rows of a table, beside its size and the rows of other tenants."""
        database, subset = self._database, self._subset
        conditions = subset.conditions(entity)
        total = exported if conditions == [TRUE] else database.count(entity)
        withheld = 0
        if subset.may_withhold(entity):
            of_tenant = subset.tenant_condition(entity)
            is_only_filter = conditions == [of_tenant]
            candidates = total
            if subset.is_narrowed(entity) and entity in subset.filters:
                candidates = database.count(entity, subset.filter_conditions[entity])
            allowed = exported if is_only_filter else database.count(entity, of_tenant)
            withheld = candidates - allowed
        self.log.update_tally(number, written=exported, total=total, held=withheld)
        if subset.related and subset.custom and entity == subset.related.root and not exported:
            self.log.warn(
                f"No row of {entity.name} passes '{subset.custom.name}' and the other filters."
            )

    # Running

    def execute(self) -> None:
        export, worker_input = self._export, self.context.worker_input
        layout = self._layout().model_dump(mode="json", exclude_defaults=True)
        empty_tallies = list(self.log.tallies)
        try:
            with (
                self.context.logging_errors(self._target),
                files.open_for_writing(export.file, worker_input.output) as file,
            ):
                password = Password(worker_input.password) if worker_input.password else None
                writer = Writer(file, password)
                writer.write_part(files.heading("package", layout))
                self._write_tables(writer)
                self.context.before_commit(f"writing {export.file}")
            self.log.complete = not self.log.errors
        finally:
            if not self.log.complete:  # There is no file, so no row was exported.
                self.log.tallies[:] = empty_tallies

    def _layout(self) -> Layout:
        database, subset = self._database, self._subset
        return Layout(
            package=self._export.package.name,
            driver=database.target.address.driver.name,  # pyright: ignore[reportArgumentType]
            engine=database.version,
            exported_at=now(),
            tenant=subset.tenant,
            filter=subset.custom.name if subset.custom else None,
            tables=tuple(PackedTable.of(database.catalog, entity) for entity in subset.entities),
        )

    def _write_tables(self, writer: Writer) -> None:
        self.log.progress = Progress(activity="Choosing the rows")
        with self._database.snapshot(), self._subset.gather():
            for number, entity in enumerate(self._subset.entities):
                with errors_about(entity):
                    exported = writer.write_part(
                        {"table": number}, self._read_table(number, entity)
                    )
                    self._complete_tally(number, entity, exported)
        writer.end({"rows": [tally.written for tally in self.log.tallies]})

    def _read_table(self, number: int, entity: Entity) -> Iterator[bytes]:
        for observer in self.context.observers:
            observer.before_export(entity.name)
        transfer = self._database.transfer
        for condition in self._subset.conditions(entity):
            for chunk in transfer.read(entity, transfer.all_fields(entity), condition):
                self.context.check_not_stopped()
                if len(chunk) > files.MOST_ROW_BYTES:
                    raise TargetError(
                        f"A row is larger than the {size(files.MOST_ROW_BYTES)} that a package"
                        " allows."
                    )
                self._rows_read += chunk.count(b"\n")
                self.log.progress = Progress(
                    done=number,
                    total=len(self._subset.entities),
                    activity=f"Exporting {entity.name}: {counted(self._rows_read, 'row')} so far",
                )
                yield chunk
