"""The editor of a package: its entities with their filters, its settings, and its custom filters."""

import asyncio
from collections.abc import Iterable
from functools import partial
from typing import Any

from textual.containers import Vertical
from textual.widget import Widget

from ...core.model.base import validate
from ...core.model.definitions.package import Package
from ...core.model.errors import BesomError, Invalid
from ...core.model.wording import counted
from ..background import ask_target, flow
from ..dialogs.entities import Sources, Subject
from ..dialogs.form import may_leave
from ..dialogs.overtaken import save_with_care
from ..dialogs.picker import Option, Picker
from ..text import Cell, block, hanging, text
from ..view import key
from ..widgets.document import Document
from ..widgets.form import Choice, Field, Form, Input, Toggle
from ..widgets.tabs import Tabs
from .package_entities import Members
from .package_filters import CustomFilters
from .page import Page, panel

_TENANCY = ("column", "entity", "label", "provider")
_SETTLE = 0.3
_TO_DO = {
    "target": "Choose the target.",
    "tenancy.column": "Choose the tenant column.",
    "entities": "Put an entity in.",
}


class PackageEditor(Page[str]):
    """Answers with the name that it was saved under."""

    HELP = (
        "A package is what can be exported from a target. An entity filter narrows one entity, in every export. Tenant"
        " and custom filters are chosen at each export, and take related rows into account."
    )
    AUTO_FOCUS = "Input"
    BINDINGS = [
        key("ctrl+t", "next_tab", "tab", "Go to the next tab", priority=True),
        key("ctrl+s", "save", "save", "Save the package"),
        key("escape", "back", "back", "Go back"),
    ]

    def __init__(self, package: dict[str, Any], replacing: str | None = None) -> None:
        super().__init__(f"Package {replacing}" if replacing else "New package")
        self._replacing, self._sources, tenancy = (
            replacing,
            Sources(self),
            package.get("tenancy", {}),
        )
        self._opened = package if replacing else None
        self._head = Form(
            Field("name", "Name", Input(package.get("name", ""))),
            Field(
                "target",
                "Target",
                Choice(package.get("target"), self._sources.pick_target, empty="choose"),
                beside=True,
            ),
            Field("description", "Description", Input(package.get("description", ""), "optional")),
            classes="slim",
        )
        tenants = Subject(self, lambda: (self._head["target"], self._settings["tenancy.entity"]))
        self._settings = Form(
            Field(
                "tenants",
                "Tenant filtering",
                Toggle(bool(tenancy), "An export takes one tenant's rows"),
            ),
            Field(
                "tenancy.column",
                "  Tenant column",
                Choice(tenancy.get("column"), self._pick_column, empty="choose"),
            ),
            Field(
                "tenancy.entity",
                "  Tenant entity",
                Choice(
                    tenancy.get("entity"), self._pick_tenants, empty="what the column points to"
                ),
            ),
            Field(
                "tenancy.label", "  Its label", Choice(tenancy.get("label"), tenants.pick_column)
            ),
            Field(
                "tenancy.provider",
                "  Its provider",
                Choice(tenancy.get("provider"), tenants.pick_column),
            ),
            Field(
                "custom",
                "Custom filtering",
                Toggle(
                    "custom_filters" in package,
                    "An export takes chosen rows, with all that is related",
                ),
            ),
        )
        self._members = Members(self._sources, package, lambda: self._package)
        self._customs = CustomFilters(
            self._sources, package.get("custom_filters", []), lambda: self._package
        )
        self._panes: dict[str, Widget] = {
            "Entities": panel(self._members, ""),
            "Settings": panel(Vertical(self._settings), "", "tab"),
            "Filters": panel(self._customs, ""),
        }
        self._tabs, self._findings = Tabs(self._panes), Document(classes="findings")
        self._findings.can_focus = False
        self._saved, self._target = self._package if replacing or not package else None, None

    def body(self) -> Iterable[Widget]:
        return self._head, self._tabs, *self._panes.values(), self._findings

    @property
    def _package(self) -> dict[str, Any]:
        """As it stands on the screen, right or wrong."""
        settings, members = self._settings, self._members
        package = {
            name: value for name, value in self._head.entries.items() if value
        } | members.keys
        if settings["tenants"]:
            package["tenancy"] = {
                name: value for name in _TENANCY if (value := settings[f"tenancy.{name}"])
            }
            package["tenancy"]["via"] = dict(members.via)
        return package | {
            "custom_filters": list(self._customs.filters) if settings["custom"] else []
        }

    async def _pick_column(self, current: str | None) -> str | None:
        target = Subject(self, lambda: (self._head["target"], None)).target

        async def load(_: bool) -> list[Option]:
            found = await ask_target(lambda c: self.workspace.packages.shared_columns(target, c))
            return [
                Option(name, name, f"in {counted(n, 'entity', 'entities')}") for name, n in found
            ]

        return await self.dialog(Picker("Tenant column", load, current))

    async def _pick_tenants(self, current: str | None) -> str | None:
        target = Subject(self, lambda: (self._head["target"], None)).target
        picked = await self._sources.pick_entity(
            target, current, [Option("", "None", "what the column points to")]
        )
        if picked is not None and picked != current:
            self._settings.set("tenancy.label", None)
            self._settings.set("tenancy.provider", None)
        return picked

    def on_mount(self) -> None:
        self.on_edited()

    def on_input_submitted(self) -> None:
        self.focus_next()

    def on_edited(self) -> None:
        settings = self._settings
        for name in _TENANCY:
            settings.fields[f"tenancy.{name}"].display = settings["tenants"] and (
                name in _TENANCY[:2] or bool(settings["tenancy.entity"])
            )
        self._tabs.offer(["Entities", "Settings", *["Filters"] * settings["custom"]])
        if self._target != self._head["target"]:
            self._target = self._head["target"]
            self._members.read(self._target)
        self._check()

    def _tell(self, *findings: tuple[str, str, str]) -> None:
        def draw(width: int) -> Cell:
            return block(
                hanging(text(f"{mark} ", tone), words, width) for mark, tone, words in findings
            )

        self._findings.show(draw)

    @flow
    async def _check(self) -> None:
        try:
            package = validate(Package, self._package | {"name": "new"})
        except Invalid as error:
            self._tell(
                *(
                    ("·", "quiet", _TO_DO.get(place, f"{place}: {problem}"))
                    for place, problem in error.problems
                )
            )
            return
        await asyncio.sleep(_SETTLE)
        plans = await ask_target(lambda c: self.workspace.packages.check(package, c))
        errors = dict.fromkeys(
            ("✗", "bad", str(problem)) for plan in plans for problem in plan.errors
        )
        warnings = [("!", "alert", warning) for warning in plans[0].warnings]
        if self._customs.filters and not self._settings["custom"]:
            warnings.insert(
                0,
                (
                    "!",
                    "alert",
                    f"Saving drops its {counted(len(self._customs.filters), 'custom filter')}.",
                ),
            )
        fine = (
            "✓",
            "good",
            f"{counted(len(plans[0].entities), 'entity', 'entities')}. The checks pass.",
        )
        self._tell(*(errors or [fine]), *warnings)

    def action_next_tab(self) -> None:
        self._tabs.action_turn(1)
        pane = self._panes[self._tabs.current]
        self.set_focus(pane if pane.can_focus else self._settings.fields["tenants"].control)

    @flow
    async def action_save(self) -> None:
        try:
            package = validate(Package, self._package)
            await save_with_care(
                self, self._opened, partial(self.workspace.packages.save, package, self._replacing)
            )
        except BesomError as error:
            problems = error.problems if isinstance(error, Invalid) else [("", str(error))]
            if any(place.startswith("tenancy") for place, _ in problems):
                self._tabs.show("Settings")
            if rest := self._settings.complain(self._head.complain(problems)):
                self.notify(str(Invalid(rest)), severity="error")
        else:
            self.close(package.name)

    @flow
    async def action_back(self) -> None:
        if self._package == self._saved or await may_leave(self, self.action_save):
            self.close()
