"""The list of packages."""

from collections.abc import Iterable

from textual.containers import Container
from textual.widget import Widget

from ...core.model.definitions.package import Package
from ...core.model.definitions.process import EXPORTS, IMPORTS
from ...core.model.names import unused
from ...core.model.people import Permission
from ...core.model.wording import listed
from ..background import ask, flow
from ..dialogs.dialog import Question
from ..dialogs.files import import_package
from ..text import Cell, block, pairs, text
from ..view import key
from ..widgets.document import Document
from ..widgets.table import Column, Row, Table
from .export import ExportScreen
from .history import HistoryScreen
from .package_editor import PackageEditor
from .page import BACK, Page, panel


class PackagesScreen(Page[None]):
    HELP = "A package is a set of entities to export, with its filters. Changes to a package take effect at once."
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
        key("d,delete", "remove", "remove", "Remove this package"),
        key("h", f"history({EXPORTS!r})", "exports", "History of exports"),
        key("H", f"history({IMPORTS!r})", "imports", "History of imports"),
        BACK,
    ]

    def __init__(self) -> None:
        super().__init__("Packages")
        columns = [
            Column("Name", flexible=True),
            Column("Target", flexible=True),
            Column("Entities", right=True),
            Column("Filters", flexible=True),
        ]
        self._table = Table(columns, "No packages yet. Press n to make one, or i to import a file.")
        self._detail = Document()

    def body(self) -> Iterable[Widget]:
        yield Container(
            panel(self._table, "Packages", "list"),
            panel(self._detail, "Details", "detail"),
            classes="split",
        )

    def why_not(self, action: str) -> str | None:
        needs_one = action in ("export", "edit", "duplicate", "remove")
        return (
            "There is no package yet. Press n to make one."
            if needs_one and not self._table.current
            else None
        )

    def on_mount(self) -> None:
        self._reload()

    @flow
    async def _reload(self, cursor: str | None = None) -> None:
        def row(package: Package) -> Row:
            kinds = {
                "tenant": package.tenancy,
                "custom": package.custom_filters,
                "entity": package.entity_filters,
            }
            entities = f"{len(package.entities):,}" if package.entities else "all"
            return Row(
                package.name,
                (
                    package.name,
                    package.target,
                    entities,
                    ", ".join(k for k, on in kinds.items() if on),
                ),
                package,
            )

        self._table.show(list(map(row, await ask(self.workspace.packages.all))), cursor)

    def on_table_highlighted(self) -> None:
        self.bottom_bar.update()
        package: Package | None = self._table.current
        items: list[tuple[str, Cell]] = []
        if package:
            items = [
                ("Entities", listed(package.entities, 30) if package.entities else "all"),
                ("Tenant", f"by the column {package.tenancy.column}" if package.tenancy else ""),
                *(
                    ("Custom", f"{each.name}: {each.entity} where {each.where}")
                    for each in package.custom_filters
                ),
                *(
                    ("Entity", f"{entity} where {where}")
                    for entity, where in package.entity_filters.items()
                ),
            ]
        about = [text(package.description)] if package and package.description else []
        self._detail.show(
            lambda width: block([*about, pairs([item for item in items if item[1]], width)])
        )

    def on_table_clicked(self, event: Table.Clicked) -> None:
        if event.double:
            self.action_export()

    def action_export(self) -> None:
        self.app.push_screen(ExportScreen(self._table.current))

    @flow
    async def action_import(self) -> None:
        await import_package(self)

    def action_history(self, process: str) -> None:
        self.app.push_screen(HistoryScreen(process))

    @flow
    async def action_new(self) -> None:
        self._reload(await self.dialog(PackageEditor({})))

    @flow
    async def action_edit(self) -> None:
        self._reload(
            await self.dialog(
                PackageEditor(self._table.current.to_dict(), self._table.current.name)
            )
        )

    @flow
    async def action_duplicate(self) -> None:
        name = unused(
            self._table.current.name,
            [package.name for package in await ask(self.workspace.packages.all)],
        )
        self._reload(
            await self.dialog(PackageEditor(self._table.current.to_dict() | {"name": name}))
        )

    @flow
    async def action_remove(self) -> None:
        name, body = (
            self._table.current.name,
            "Its definition goes. No target and no exported file is touched.",
        )
        if await self.dialog(
            Question(f"Remove package {name}?", body, {"remove": "Remove"}, danger="remove")
        ):
            await ask(self.workspace.packages.remove, name)
            self._reload()
