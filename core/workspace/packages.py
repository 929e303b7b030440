"""Packages: keeping them, looking at what an export would take, exporting and importing."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ..model.base import as_name, validate
from ..model.cancellation import Cancellation
from ..model.definitions.package import TO_OUTPUT, Export, Import, OnConflict, Package, Tenant
from ..model.definitions.process import EXPORTS, IMPORTS
from ..model.definitions.revisions import Basis, merged
from ..model.errors import Invalid, Refused
from ..model.names import find
from ..model.results.notice import Sample
from ..model.results.run import Plan, Run
from ..runs import planner
from ..runs.starting import start_alone
from ..runs.task_state import records_to_plan
from ..tasks.base import WorkerInput
from ..tasks.registry import kind_named
from .service import ANY, EDIT, RUN, Service, needs
from .target_checks import require_target

if TYPE_CHECKING:
    from ..selection.subset import Subset


class PackageService(Service):
    @needs(*ANY)
    def all(self) -> list[Package]:
        with self._reading() as store:
            return list(store.packages().values())

    @needs(*ANY)
    def get(self, name: str) -> Package:
        with self._reading() as store:
            known = store.packages()
        return known[find(name, known, "package")]

    @needs(EDIT)
    def save(
        self, package: Package, replacing: str | None = None, basis: Basis | None = None
    ) -> None:
        with self._changing_definitions() as store:
            if basis:
                theirs, by = (
                    store.packages().get(replacing or ""),
                    self._last_editor(store, f"package {replacing}"),
                )
                package = validate(
                    Package, merged(package.to_dict(), theirs and theirs.to_dict(), basis, by)
                )
            if package.name != replacing and package.name in store.packages():
                raise Invalid([("name", f"there is already a package named '{package.name}'")])
            require_target(package.target, store.targets(), "target")
            store.remove_package(replacing or package.name)
            store.put_package(package)

    @needs(EDIT)
    def remove(self, name: str) -> None:
        with self._changing_definitions() as store:
            store.remove_package(find(name, store.packages(), "package"))

    @needs(EDIT)
    def check(self, package: Package, cancellation: Cancellation | None = None) -> list[Plan]:
        """With each of its custom filters, and no counting."""
        names = [each.name for each in package.custom_filters] or [None]
        exports = (self.choose(package, all_tenants=True, custom=name) for name in names)
        return [self.plan(export, cancellation=cancellation, preview=False) for export in exports]

    # Exporting

    @needs(*ANY)
    def choose(
        self,
        package: Package,
        tenant: str | None = None,
        provider: str | None = None,
        custom: str | None = None,
        *,
        all_tenants: bool = False,
    ) -> Export:
        """No tenant is never taken for all."""
        if tenant == "":
            raise Refused("The tenant is blank. Give its id, or --all-tenants.")
        if tenant is not None and not package.tenancy:
            raise Refused(
                f"The package {package.name} has no tenancy, so it cannot be narrowed to a tenant."
            )
        if tenant is not None and all_tenants:
            raise Refused("Give --tenant or --all-tenants, not both.")
        if package.tenancy and tenant is None and not all_tenants:
            raise Refused(
                f"The package {package.name} holds several tenants. Give --tenant ID, or --all-tenants."
            )
        if provider is not None and tenant is None:
            raise Refused("A provider only says whose tenant is meant. Give --tenant too.")
        name = as_name(
            " ".join(
                [package.name, *[f"tenant {tenant}"] * bool(tenant), *[str(custom)] * bool(custom)]
            )
        )
        keys = {"tenant": tenant, "provider": provider, "filter": custom}
        return validate(Export, {"name": name, "kind": "export", "package": package, **keys})

    @needs(RUN)
    def tenants(self, package: Package, cancellation: Cancellation | None = None) -> list[Tenant]:
        with self._subset(self.choose(package, all_tenants=True), cancellation) as subset:
            return subset.tenants.listed() if subset.tenants else []

    @needs(EDIT)
    def shared_columns(
        self, target: str, cancellation: Cancellation | None = None
    ) -> list[tuple[str, int]]:
        """Each name of a column, with the number of entities that have it. Likely tenant columns come first."""
        with self._directory.connections(cancellation) as connections:
            catalog = connections.open(target).catalog
            tables = (
                catalog.table(entity) for entity in catalog.entities.values() if entity.in_all
            )
            found = Counter(
                column.name for table in tables for column in table.columns
            ).most_common()
            linked = {
                name
                for e in catalog.entities.values()
                for link in catalog.links_from(e)
                for name in link.columns
            }
            return sorted(
                found, key=lambda pair: ("tenant" not in pair[0].casefold(), pair[0] not in linked)
            )

    @needs(EDIT)
    def consequences(self, package: Package, entity: str) -> list[str]:
        """What an import will do, if a filter leaves out rows of that entity."""
        from ..selection.subset import entities_of
        from ..tasks.package.explaining import consequences

        with self._directory.connections() as connections:
            database = connections.open(package.target)
            return consequences(
                database, database.catalog.entity(entity), entities_of(database, package.entities)
            )

    @needs(RUN)
    def rows(self, export: Export, entity: str, cancellation: Cancellation | None = None) -> Sample:
        """The first of those that it would take."""
        from ..tasks.package.explaining import exported_rows

        with self._subset(export, cancellation) as subset:
            return exported_rows(subset, subset.database.catalog.entity(entity))

    @needs(RUN)
    def why(
        self, export: Export, entity: str, row: str, cancellation: Cancellation | None = None
    ) -> list[str]:
        """The path that brings a row in, or what keeps it out. `row` is its key, or a filter."""
        from ..tasks.package.explaining import why

        with self._subset(export, cancellation) as subset:
            return why(subset, subset.database.catalog.entity(entity), row)

    @contextmanager
    def _subset(self, export: Export, cancellation: Cancellation | None) -> Iterator["Subset"]:
        from ..selection.subset import Subset

        with self._directory.connections(cancellation) as connections:
            subset = Subset(connections.open(export.package.target), export)
            with subset.database.snapshot(), subset.gather(traced=True):
                yield subset

    @needs(RUN)
    def start_export(
        self, export: Export, file: str, password: str | None = None, output: int | None = None
    ) -> list[Run]:
        """`output` is the descriptor that the file `-` stands for. What fails its checks is refused, and is no run."""
        if (file == TO_OUTPUT) != (output is not None):
            raise Invalid([("file", "give the name of a file")])
        export = export.replace(
            file=file if file == TO_OUTPUT else str(self._directory.outside(file))
        )
        if problems := self.plan(export, preview=False).errors:
            raise Refused("\n".join(map(str, problems)))
        return start_alone(
            self._directory, EXPORTS, export, None, worker_input=WorkerInput(password, output)
        )

    # Importing

    @needs(RUN)
    def read(
        self, file: str, password: str | None, target: str, on_conflict: OnConflict = "fail"
    ) -> Import:
        """Goes through the whole file, so that a damaged one is refused before any target is reached."""
        from ..tasks.package import files
        from ..tasks.package.layout import Layout

        with self._reading() as store:
            target = find(target, store.targets(), "target")
        path = self._directory.outside(file)
        with files.opened(path, password, "package", Layout) as (reader, layout):
            for _ in layout.parts(reader):
                pass
        keys = {
            "file": str(path),
            "identity": reader.identity,
            "target": target,
            "on_conflict": on_conflict,
        }
        return validate(Import, {"name": target, "kind": "import", **keys})

    @needs(RUN)
    def start_import(
        self, request: Import, password: str | None, approved: Plan | None = None
    ) -> list[Run]:
        return start_alone(
            self._directory, IMPORTS, request, approved, worker_input=WorkerInput(password)
        )

    @needs(RUN, EDIT)
    def plan(
        self,
        request: Export | Import,
        password: str | None = None,
        cancellation: Cancellation | None = None,
        *,
        preview: bool = True,
    ) -> Plan:
        kind = kind_named(request.kind)
        if kind.needs_run_to_plan:
            self._require(RUN)
        with self._reading() as store:
            records = records_to_plan(self._directory, store, None, "")
        connections = self._directory.connections(cancellation)
        (log,) = planner.check_in_turn(
            [(request, records)], connections, preview=preview, worker_input=WorkerInput(password)
        ).values()
        return planner.as_plan(
            f"{kind.history_process}/{request.name}",
            request,
            log,
            connections,
        )
