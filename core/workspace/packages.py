"""This service stores packages, previews their exports, and starts exports and imports."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ..model.base import as_name, validate
from ..model.cancellation import Cancellation
from ..model.definitions.package import Export, Import, OnConflict, Package, SharingChoice, Tenant
from ..model.definitions.process import EXPORTS, IMPORTS
from ..model.definitions.revisions import EditBasis, merge_edits
from ..model.errors import Invalid, Refused
from ..model.names import find
from ..model.results.notice import Sample
from ..model.results.run import Plan, Run
from ..runs import planner
from ..runs.starting import start_standalone_task
from ..runs.task_state import state_for_plan
from ..tasks.base import WorkerInput
from ..tasks.registry import kind_named
from .files import resolve_output
from .service import ANY, EDIT, RUN, Service, needs
from .target_checks import require_target

if TYPE_CHECKING:
    from ..selection.sharing import Sharing
    from ..selection.subset import Subset


class PackageService(Service):
    """A package defines which rows of a target travel together in one file."""

    @needs(*ANY)
    def all(self) -> list[Package]:
        """Return every package."""
        with self._reading() as store:
            return list(store.packages().values())

    @needs(*ANY)
    def get(self, name: str) -> Package:
        """Return the package with that name, or refuse and suggest a similar name."""
        with self._reading() as store:
            packages = store.packages()
        return packages[find(name, packages, "package")]

    @needs(EDIT)
    def save(
        self, package: Package, replacing: str | None = None, basis: EditBasis | None = None
    ) -> None:
        """Add a package, or put it in the place of the one named `replacing`.

        `basis` is the package as the editor opened it, by which someone else's edit is noticed.
        """
        with self._changing_definitions() as store:
            if basis:
                stored = store.packages().get(replacing or "")
                stored_fields = stored.to_dict() if stored else None
                editor = self._last_editor(store, f"package {replacing}")
                package = validate(
                    Package, merge_edits(package.to_dict(), stored_fields, basis, editor)
                )
            if package.name != replacing and package.name in store.packages():
                raise Invalid([("name", f"there is already a package named '{package.name}'")])
            require_target(package.target, store.targets(), "target")
            store.remove_package(replacing or package.name)
            store.put_package(package)

    @needs(EDIT)
    def remove(self, name: str) -> None:
        """Remove a package's definition. The files that were exported from it stay."""
        with self._changing_definitions() as store:
            store.remove_package(find(name, store.packages(), "package"))

    @needs(EDIT)
    def check(self, package: Package, cancellation: Cancellation | None = None) -> list[Plan]:
        """Check a package once with each of its custom filters. No rows are counted."""
        names = [custom_filter.name for custom_filter in package.custom_filters] or [None]
        exports = (
            self.prepare_export(package, all_tenants=True, custom_filter=name) for name in names
        )
        return [self.plan(export, cancellation=cancellation, preview=False) for export in exports]

    # Exporting

    @needs(*ANY)
    def prepare_export(
        self,
        package: Package,
        tenant: str | None = None,
        provider: str | None = None,
        custom_filter: str | None = None,
        *,
        all_tenants: bool = False,
    ) -> Export:
        """Return the export of a package for a tenant, with the custom filter of that name.

        A missing tenant is never taken to mean all tenants. That needs `all_tenants`.
        """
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
                f"The package {package.name} holds several tenants. "
                "Give --tenant ID, or --all-tenants."
            )
        if provider is not None and tenant is None:
            raise Refused("A provider only says whose tenant is meant. Give --tenant too.")
        name = package.name
        if tenant:
            name += f" tenant {tenant}"
        if custom_filter:
            name += f" {custom_filter}"
        fields = {
            "name": as_name(name),
            "kind": "export",
            "package": package,
            "tenant": tenant,
            "provider": provider,
            "filter": custom_filter,
        }
        return validate(Export, fields)

    @needs(RUN)
    def tenants(self, package: Package, cancellation: Cancellation | None = None) -> list[Tenant]:
        """Return the tenants that the package's target holds."""
        with self._subset(self.prepare_export(package, all_tenants=True), cancellation) as subset:
            return subset.tenants.list_tenants() if subset.tenants else []

    @needs(RUN, EDIT)
    def sharing_choices(
        self, package: Package, cancellation: Cancellation | None = None
    ) -> list[SharingChoice]:
        """Return the entities that are or have to be shared or private, with the evidence."""
        from ..selection.sharing_advice import sharing_choices

        with self._sharing(package, cancellation) as sharing:
            return sharing_choices(sharing) if sharing else []

    @needs(RUN, EDIT)
    def undecided(self, package: Package, cancellation: Cancellation | None = None) -> list[str]:
        """Name the entities that the package has yet to list as shared or private."""
        with self._sharing(package, cancellation) as sharing:
            return [entity.name for entity in sharing.undecided] if sharing else []

    @contextmanager
    def _sharing(
        self, package: Package, cancellation: Cancellation | None
    ) -> Iterator["Sharing | None"]:
        """Sort a package's entities. A wrongly listed name is passed over, to be replaced."""
        from ..selection.sharing import Sharing
        from ..selection.subset import entities_of
        from ..selection.tenancy import Tenants

        if not package.tenancy:
            yield None
            return
        with self._directory.connections(cancellation) as connections:
            database = connections.open(package.target)
            entities = entities_of(database, package.entities)
            tenants = Tenants(database, package.tenancy, entities)
            yield Sharing(tenants, package.tenancy, entities, strict=False)

    @needs(EDIT)
    def tenant_column_candidates(
        self, target: str, cancellation: Cancellation | None = None
    ) -> list[tuple[str, int]]:
        """Return each column name in a target, with the number of entities that have it.

        The likely tenant columns come first: those with "tenant" in their name, then those of
        links.
        """
        entity_counts: Counter[str] = Counter()
        link_columns: set[str] = set()
        with self._directory.connections(cancellation) as connections:
            catalog = connections.open(target).catalog
            for entity in catalog.entities.values():
                if entity.in_all:
                    entity_counts.update(column.name for column in catalog.table(entity).columns)
                for link in catalog.links_from(entity):
                    link_columns.update(link.columns)

        def rank(name_and_count: tuple[str, int]) -> tuple[bool, bool]:
            name, _ = name_and_count
            return "tenant" not in name.casefold(), name not in link_columns

        return sorted(entity_counts.most_common(), key=rank)

    @needs(EDIT)
    def explain_filter(self, package: Package, entity: str) -> list[str]:
        """Say what an import will do if a filter leaves out rows of that entity."""
        from ..selection.subset import entities_of
        from ..tasks.package.explaining import describe_import_effects

        with self._directory.connections() as connections:
            database = connections.open(package.target)
            return describe_import_effects(
                database, database.catalog.entity(entity), entities_of(database, package.entities)
            )

    @needs(RUN)
    def sample_rows(
        self, export: Export, entity: str, cancellation: Cancellation | None = None
    ) -> Sample:
        """Return the first rows of an entity that an export would take."""
        from ..tasks.package.explaining import exported_rows

        with self._subset(export, cancellation) as subset:
            return exported_rows(subset, subset.database.catalog.entity(entity))

    @needs(RUN)
    def explain_row(
        self, export: Export, entity: str, row: str, cancellation: Cancellation | None = None
    ) -> list[str]:
        """Return the path that brings a row into an export, or what keeps the row out.

        `row` is the row's key, or a filter.
        """
        from ..tasks.package.explaining import explain_row

        with self._subset(export, cancellation) as subset:
            return explain_row(subset, subset.database.catalog.entity(entity), row)

    @contextmanager
    def _subset(self, export: Export, cancellation: Cancellation | None) -> Iterator["Subset"]:
        """Select an export's rows in one snapshot, and keep track of why each was selected."""
        from ..selection.subset import Subset

        with self._directory.connections(cancellation) as connections:
            subset = Subset(connections.open(export.package.target), export)
            with subset.database.snapshot(), subset.gather(traced=True):
                yield subset

    @needs(RUN)
    def start_export(
        self, export: Export, file: str, password: str | None = None, output: int | None = None
    ) -> list[Run]:
        """Start an export into `file`. `output` is the descriptor that the file `-` stands for.

        An export that fails its checks is refused, and leaves no run in the history.
        """
        export = export.replace(file=resolve_output(self._directory, file, output))
        problems = self.plan(export, preview=False).errors
        if problems:
            raise Refused("\n".join(map(str, problems)))
        return start_standalone_task(
            self._directory, EXPORTS, export, None, worker_input=WorkerInput(password, output)
        )

    # Importing

    @needs(RUN)
    def prepare_import(
        self, file: str, password: str | None, target: str, on_conflict: OnConflict = "fail"
    ) -> Import:
        """Verify a package file, and return the request that imports it into `target`.

        The whole file is read, so that a damaged one is refused before any target is reached.
        """
        from ..tasks.package import files
        from ..tasks.package.layout import Layout

        with self._reading() as store:
            target = find(target, store.targets(), "target")
        path = self._directory.user_file(file)
        with files.open_for_reading(path, password, "package", Layout) as (reader, layout):
            for _ in layout.parts(reader):
                pass
        fields = {
            "name": target,
            "kind": "import",
            "file": str(path),
            "identity": reader.identity,
            "target": target,
            "on_conflict": on_conflict,
        }
        return validate(Import, fields)

    @needs(RUN)
    def start_import(
        self, request: Import, password: str | None, approved: Plan | None = None
    ) -> list[Run]:
        """Start an import. It keeps within the `approved` plan, if one is given."""
        return start_standalone_task(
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
        """Return what an export or an import would do. Without `preview`, only check it."""
        kind = kind_named(request.kind)
        if kind.needs_run_to_plan:
            self._require(RUN)
        with self._reading() as store:
            state = state_for_plan(self._directory, store, None, "")
        connections = self._directory.connections(cancellation)
        logs = planner.check_in_turn(
            [(request, state)], connections, preview=preview, worker_input=WorkerInput(password)
        )
        job = f"{kind.history_process}/{request.name}"
        return planner.as_plan(job, request, logs[request.name], connections)
