"""The export: a package's rows, filtered, from one instant into one file."""

from collections.abc import Iterator
from pathlib import Path

from ...archive.key import Password
from ...archive.rowfile import Writer
from ...model.definitions.package import TO_OUTPUT, Export
from ...model.errors import Refused, TargetError
from ...model.results.run import Progress
from ...model.schema import Entity
from ...model.units import now
from ...model.wording import counted, listed, size
from ...selection.subset import Subset
from ...targets.base.sql import TRUE
from ..base import Context, Work
from ..removal import naming
from . import files
from .explaining import consequences, filters_on
from .layout import MOST_TABLES, Layout, PackedTable


class ExportWork(Work):
    def __init__(self, export: Export, context: Context) -> None:
        super().__init__(context)
        self._export, self._target, self._read = export, export.package.target, 0

    def plan(self) -> None:
        with self.context.blaming(self._target):
            self._database = database = self.context.connections.open(self._target)
            self._subset = subset = Subset(database, self._export)
            if not 0 < len(subset.entities) <= MOST_TABLES:
                raise Refused(
                    f"A package has from 1 to {MOST_TABLES:,} entities; this has {len(subset.entities):,}."
                )
            for entity in subset.entities:
                with naming(entity):
                    database.rights.check_readable(entity)
                self.log.tally(self._target, entity.name, filters=filters_on(subset, entity))
            self._warn()
            if self.context.preview:
                with database.snapshot(), subset.gather():
                    for number, entity in enumerate(subset.entities):
                        self._count(
                            number,
                            entity,
                            sum(database.count(entity, c) for c in subset.conditions(entity)),
                        )
        if self._export.file not in ("", TO_OUTPUT):
            files.check_destination(Path(self._export.file))

    def _warn(self) -> None:
        database, subset = self._database, self._subset
        for entity in subset.filters:
            for consequence in consequences(database, entity, subset.entities):
                self.log.warn(consequence)
        if subset.tenant and (tenants := subset.tenants):
            if whole := [
                entity.name
                for entity in subset.entities
                if entity not in tenants.owned and not subset.related
            ]:
                self.log.warn(
                    f"No tenant owns the rows of {listed(whole, 20)}, so every tenant's export has them all."
                    " If some are private, such as addresses, filter that entity or leave it out."
                )
            for entity in filter(subset.may_withhold, subset.entities):
                if all(link.where for link in tenants.leading(entity)):
                    self.log.warn(
                        f"Rows of {entity.name} that none of its declared links applies to go to every tenant."
                    )
        if loose := [
            entity.name
            for entity in subset.entities
            if not database.catalog.table(entity).transactional
        ]:
            self.log.warn(
                f"{listed(loose)} may change during the export, as their engine keeps no snapshot."
            )

    def _count(self, number: int, entity: Entity, exported: int) -> None:
        database, subset = self._database, self._subset
        conditions, withheld = subset.conditions(entity), 0
        total = exported if conditions == [TRUE] else database.count(entity)
        if subset.may_withhold(entity):
            own = subset.of_tenant(entity)
            withheld = total - (exported if conditions == [own] else database.count(entity, own))
        self.log.amend(number, written=exported, total=total, held=withheld)
        if subset.related and subset.custom and entity == subset.related.root and not exported:
            self.log.warn(
                f"No row of {entity.name} passes '{subset.custom.name}' and the other filters."
            )

    def execute(self) -> None:
        export, database, subset, worker_input = (
            self._export,
            self._database,
            self._subset,
            self.context.worker_input,
        )
        layout = Layout(
            package=export.package.name,
            driver=database.target.address.driver.name,  # pyright: ignore[reportArgumentType]
            engine=database.version,
            exported_at=now(),
            tenant=subset.tenant,
            filter=subset.custom and subset.custom.name,
            tables=tuple(PackedTable.of(database.catalog, entity) for entity in subset.entities),
        )
        tallies = list(self.log.tallies)
        try:
            with (
                self.context.blaming(self._target),
                files.destination(export.file, worker_input.output) as file,
            ):
                writer = Writer(
                    file, Password(worker_input.password) if worker_input.password else None
                )
                writer.part(
                    files.heading("package", layout.model_dump(mode="json", exclude_defaults=True))
                )
                self._write(writer)
                self.context.checkpoint(f"writing {export.file}")
            self.log.complete = not self.log.errors
        finally:
            if not self.log.complete:  # There is no file, so no row was exported.
                self.log.tallies[:] = tallies

    def _write(self, writer: Writer) -> None:
        self.log.progress = Progress(activity="Choosing the rows")
        with self._database.snapshot(), self._subset.gather():
            for number, entity in enumerate(self._subset.entities):
                with naming(entity):
                    self._count(
                        number, entity, writer.part({"table": number}, self._rows(number, entity))
                    )
        writer.end({"rows": [tally.written for tally in self.log.tallies]})

    def _rows(self, number: int, entity: Entity) -> Iterator[bytes]:
        transfer = self._database.transfer
        for condition in self._subset.conditions(entity):
            for chunk in transfer.read(entity, transfer.whole(entity), condition):
                self.context.connections.cancellation.check()
                if len(chunk) > files.MOST_ROW_BYTES:
                    raise TargetError(
                        f"A row is larger than the {size(files.MOST_ROW_BYTES)} that a package allows."
                    )
                self._read += chunk.count(b"\n")
                activity = f"Exporting {entity.name}: {counted(self._read, 'row')} so far"
                self.log.progress = Progress(
                    done=number, total=len(self._subset.entities), activity=activity
                )
                yield chunk
