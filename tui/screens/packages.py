"""The list of packages, from which data is exported and imported."""

from collections.abc import Iterable

from textual.widget import Widget

from ...core.model.definitions.package import ALL, Package
from ...core.model.definitions.process import EXPORTS, IMPORTS
from ...core.model.names import unused_name
from ...core.model.people import Permission
from ...core.model.wording import listed
from ..background import call_in_thread, exclusive_worker
from ..dialogs.files import import_package
from ..text import Cell, block, pairs, text
from ..view import key
from ..widgets.document import Document
from ..widgets.table import Column, Row, Table
from .export import ExportScreen
from .history import HistoryScreen
from .package_editor import PackageEditor
from .page import BACK, Page, confirm_removal, list_with_detail

_MAX_ENTITIES_LISTED = 30
_COLUMNS = [
    Column("Name", flexible=True),
    Column("Target", flexible=True),
    Column("Entities", align_right=True),
    Column("Filters", flexible=True),
]


class PackagesScreen(Page[None]):
    """All packages, with details of the one under the cursor."""

    HELP = (
        "A package is a set of entities to export, with its filters."
        " Changes to a package take effect at once."
    )
    AUTO_FOCUS = "Table"
    NEEDS = {
        Permission.RUN: ("export", "import"),
        Permission.EDIT: ("new", "edit", "duplicate", "remove"),
        Permission.READ: ("history",),
    }
    BINDINGS = [
        key("enter", "export", "export", "Export this package"),
        key("i", "import", "import", "Import a package file"),
        key("n", "new", "new", "New package"),
        key("e", "edit", "edit", "Edit this package"),
        key("c", "duplicate", "duplicate", "Duplicate this package"),
        key("minus,delete", "remove", "remove", "Remove this package"),
        key("h", f"history({EXPORTS!r})", "exports", "History of exports"),
        key("H", f"history({IMPORTS!r})", "imports", "History of imports"),
        BACK,
    ]

    def __init__(self) -> None:
        super().__init__("Packages")
        self._table = Table(
            _COLUMNS, "No packages yet. Press n to make one, or i to import a file."
        )
        self._detail = Document()

    def body(self) -> Iterable[Widget]:
        yield list_with_detail(self._table, "Packages", self._detail, "Details")

    def why_not(self, action: str) -> str | None:
        if action in ("export", "edit", "duplicate", "remove") and not self._table.current:
            return "There is no package yet. Press n to make one."
        return None

    def on_mount(self) -> None:
        self._reload()

    @exclusive_worker
    async def _reload(self, cursor: str | None = None) -> None:
        packages = await call_in_thread(self.workspace.packages.all)
        self._table.show([_package_row(package) for package in packages], cursor)

    def on_table_highlighted(self) -> None:
        self.bottom_bar.update()
        package: Package | None = self._table.current
        self._detail.show(lambda width: _draw_details(package, width) if package else "")

    def on_table_clicked(self, event: Table.Clicked) -> None:
        if event.double:
            self.action_export()

    def action_export(self) -> None:
        # The export screen may save the package, with its choices of shared and private.
        self.app.push_screen(ExportScreen(self._table.current), self._reload)

    @exclusive_worker
    async def action_import(self) -> None:
        await import_package(self)

    def action_history(self, process: str) -> None:
        """Show the runs of the built-in process under which exports, or imports, are logged."""
        self.app.push_screen(HistoryScreen(process))

    @exclusive_worker
    async def action_new(self) -> None:
        self._reload(await self.dialog(PackageEditor({})))

    @exclusive_worker
    async def action_edit(self) -> None:
        package: Package = self._table.current
        self._reload(await self.dialog(PackageEditor(package.to_dict(), package.name)))

    @exclusive_worker
    async def action_duplicate(self) -> None:
        original: Package = self._table.current
        taken = [package.name for package in await call_in_thread(self.workspace.packages.all)]
        copy = original.to_dict() | {"name": unused_name(original.name, taken)}
        self._reload(await self.dialog(PackageEditor(copy)))

    @exclusive_worker
    async def action_remove(self) -> None:
        name = self._table.current.name
        consequences = "Its definition goes. No target and no exported file is touched."
        if await confirm_removal(self, f"package {name}", consequences):
            await call_in_thread(self.workspace.packages.remove, name)
            self._reload()


def _package_row(package: Package) -> Row:
    filters_by_kind = {
        "tenant": package.tenancy,
        "custom": package.custom_filters,
        "entity": package.entity_filters,
    }
    kinds = [kind for kind, filters in filters_by_kind.items() if filters]
    entities = f"{len(package.entities):,}" if package.entities else "all"
    return Row(package.name, (package.name, package.target, entities, ", ".join(kinds)), package)


def _draw_details(package: Package, width: int) -> Cell:
    entities = listed(package.entities, _MAX_ENTITIES_LISTED) if package.entities else "all"
    facts = [("Entities", entities)]
    if package.tenancy:
        facts.append(("Tenant", f"by the column {package.tenancy.column}"))
        lists = {"Shared": package.tenancy.shared, "Private": package.tenancy.private}
        for label, names in lists.items():
            if names:
                facts.append((label, ALL if names == ALL else listed(names, _MAX_ENTITIES_LISTED)))
    for custom in package.custom_filters:
        facts.append(("Custom", f"{custom.name}: {custom.entity} where {custom.where}"))
    for entity, where in package.entity_filters.items():
        facts.append(("Entity", f"{entity} where {where}"))
    if package.description:
        return block([text(package.description), pairs(facts, width)])
    return pairs(facts, width)
