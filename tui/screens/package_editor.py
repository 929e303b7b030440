"""The editor of a package: its entities and their filters, its settings, its custom filters."""

import asyncio
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

from textual.containers import Vertical
from textual.widget import Widget

from ...core.model.base import validate
from ...core.model.definitions.package import Package
from ...core.model.errors import BesomError, Invalid
from ...core.model.results.run import Plan
from ...core.model.wording import counted, listed
from ..background import call_cancellable, exclusive_worker
from ..dialogs.entities import ChosenEntity, TargetCatalog
from ..dialogs.form import confirm_discard
from ..dialogs.overtaken import save_checking_conflicts
from ..dialogs.picker import Option, Picker
from ..text import Cell, block, hanging, text
from ..view import key
from ..widgets.document import Document
from ..widgets.form import Choice, Field, Form, Input, Toggle
from ..widgets.tabs import Tabs
from .package_entities import EntityList
from .package_filters import CustomFilterList
from .page import Page, panel
from .task_editor import DEBOUNCE_SECONDS

_TENANCY_KEYS = ("column", "entity", "label", "provider")
_HINTS_BY_KEY = {
    "target": "Choose the target.",
    "tenancy.column": "Choose the tenant column.",
    "entities": "Put an entity in.",
}


class _Finding(NamedTuple):
    """One line of what the check found, with the symbol before it and that symbol's tone."""

    symbol: str
    tone: str
    message: str


class PackageEditor(Page[str]):
    """An editor with three tabs, which answers with the name that it saved the package under."""

    HELP = (
        "A package is what can be exported from a target. An entity filter narrows one entity, in"
        " every export. Tenant and custom filters are chosen at each export, and take related rows"
        " into account."
    )
    AUTO_FOCUS = "Input"
    BINDINGS = [
        key("ctrl+t", "next_tab", "tab", "Go to the next tab", priority=True),
        key("ctrl+s", "save", "save", "Save the package"),
        key("escape", "back", "back", "Go back"),
    ]

    def __init__(self, package: dict[str, Any], replacing: str | None = None) -> None:
        """Open on the keys of a package. Saving replaces the package named `replacing`, if any."""
        super().__init__(f"Package {replacing}" if replacing else "New package")
        self._replacing = replacing
        self._opened = package if replacing else None
        self._sources = TargetCatalog(self)
        self._header = self._build_header(package)
        self._settings = self._build_settings(package)
        self._entity_list = EntityList(self._sources, package, self._edited_package)
        self._filter_list = CustomFilterList(
            self._sources, package.get("custom_filters", []), self._edited_package
        )
        self._panes: dict[str, Widget] = {
            "Entities": panel(self._entity_list, ""),
            "Settings": panel(Vertical(self._settings), "", "tab"),
            "Filters": panel(self._filter_list, ""),
        }
        self._tabs = Tabs(self._panes)
        self._findings = Document(classes="findings")
        self._findings.can_focus = False
        self._listed_target: str | None = None
        is_copy = bool(package) and not replacing  # A copy is unsaved from the start.
        self._saved = None if is_copy else self._edited_package()

    def _build_header(self, package: dict[str, Any]) -> Form:
        target = Choice(package.get("target"), self._sources.pick_target, empty="choose")
        return Form(
            Field("name", "Name", Input(package.get("name", ""))),
            Field("target", "Target", target, beside=True),
            Field("description", "Description", Input(package.get("description", ""), "optional")),
            classes="slim",
        )

    def _build_settings(self, package: dict[str, Any]) -> Form:
        tenancy = package.get("tenancy", {})
        tenants = ChosenEntity(
            self, lambda: (self._header["target"], self._settings["tenancy.entity"])
        )
        by_tenant = Toggle(bool(tenancy), "An export takes one tenant's rows")
        column = Choice(tenancy.get("column"), self._pick_tenant_column, empty="choose")
        entity = Choice(
            tenancy.get("entity"), self._pick_tenant_entity, empty="what the column points to"
        )
        label = Choice(tenancy.get("label"), tenants.pick_column)
        provider = Choice(tenancy.get("provider"), tenants.pick_column)
        by_custom_filter = Toggle(
            "custom_filters" in package, "An export takes chosen rows, with all that is related"
        )
        return Form(
            Field("tenants", "Tenant filtering", by_tenant),
            Field("tenancy.column", "  Tenant column", column),
            Field("tenancy.entity", "  Tenant entity", entity),
            Field("tenancy.label", "  Its label", label),
            Field("tenancy.provider", "  Its provider", provider),
            Field("custom", "Custom filtering", by_custom_filter),
        )

    def body(self) -> Iterable[Widget]:
        yield self._header
        yield self._tabs
        yield from self._panes.values()
        yield self._findings

    def _edited_package(self) -> dict[str, Any]:
        """Return the keys of the package as it stands on the screen, valid or not."""
        package = {name: value for name, value in self._header.entries.items() if value}
        package |= self._entity_list.definition_keys()
        if self._settings["tenants"]:
            entries = {name: self._settings[f"tenancy.{name}"] for name in _TENANCY_KEYS}
            tenancy = {name: value for name, value in entries.items() if value}
            tenancy |= self._entity_list.sharing
            package["tenancy"] = tenancy | {"via": dict(self._entity_list.tenant_links)}
        filters = self._filter_list.filters if self._settings["custom"] else []
        package["custom_filters"] = list(filters)
        return package

    async def _pick_tenant_column(self, current: str | None) -> str | None:
        target = self._entity_list.require_target()

        async def load(_again: bool) -> list[Option]:
            columns = await call_cancellable(
                partial(self.workspace.packages.tenant_column_candidates, target)
            )
            return [
                Option(name, name, f"in {counted(entity_count, 'entity', 'entities')}")
                for name, entity_count in columns
            ]

        return await self.dialog(Picker("Tenant column", load, current))

    async def _pick_tenant_entity(self, current: str | None) -> str | None:
        target = self._entity_list.require_target()
        no_entity = Option("", "None", "what the column points to")
        picked = await self._sources.pick_entity(target, current, [no_entity])
        if picked is not None and picked != current:
            # These two name columns of the old entity.
            self._settings.set("tenancy.label", None)
            self._settings.set("tenancy.provider", None)
        return picked

    def on_mount(self) -> None:
        self.on_edited()

    def on_input_submitted(self) -> None:
        self.focus_next()

    def on_edited(self) -> None:
        """Show the fields, tabs and entities that apply now, and check the package again."""
        self._show_tenancy_fields()
        tabs = ["Entities", "Settings"]
        if self._settings["custom"]:
            tabs.append("Filters")
        self._tabs.offer(tabs)
        target = self._header["target"]
        if target != self._listed_target:
            self._listed_target = target
            self._entity_list.read_entities(target)
        self._check_package()

    def _show_tenancy_fields(self) -> None:
        fields = self._settings.fields
        by_tenant = self._settings["tenants"]
        has_entity = bool(self._settings["tenancy.entity"])
        fields["tenancy.column"].display = by_tenant
        fields["tenancy.entity"].display = by_tenant
        fields["tenancy.label"].display = by_tenant and has_entity
        fields["tenancy.provider"].display = by_tenant and has_entity

    @exclusive_worker
    async def _check_package(self) -> None:
        """Say what the package still lacks or, once it is valid, check it against the target."""
        try:
            package = validate(Package, self._edited_package() | {"name": "new"})
        except Invalid as error:
            hints = [
                _HINTS_BY_KEY.get(place, f"{place}: {message}") for place, message in error.problems
            ]
            self._show_findings([_Finding("·", "quiet", hint) for hint in hints])
            return
        await asyncio.sleep(DEBOUNCE_SECONDS)
        plans = await call_cancellable(partial(self.workspace.packages.check, package))
        findings = self._findings_of(plans)
        if not any(plan.errors for plan in plans):
            undecided = await call_cancellable(partial(self.workspace.packages.undecided, package))
            if undecided:
                message = (
                    f"No tenant owns {listed(undecided)}. Before a tenant can be exported, press s"
                    " under Entities to choose shared or private."
                )
                findings.insert(0, _Finding("!", "alert", message))
        self._show_findings(findings)

    def _findings_of(self, plans: list[Plan]) -> list[_Finding]:
        """List the errors of all the plans, each once, and the warnings of the first plan."""
        errors = dict.fromkeys(str(problem) for plan in plans for problem in plan.errors)
        findings = [_Finding("✗", "bad", error) for error in errors]
        if not errors:
            entities = counted(len(plans[0].entities), "entity", "entities")
            findings.append(_Finding("✓", "good", f"{entities}. The checks pass."))
        if self._filter_list.filters and not self._settings["custom"]:
            filters = counted(len(self._filter_list.filters), "custom filter")
            findings.append(_Finding("!", "alert", f"Saving drops its {filters}."))
        findings += [_Finding("!", "alert", warning) for warning in plans[0].warnings]
        return findings

    def _show_findings(self, findings: list[_Finding]) -> None:
        def draw(width: int) -> Cell:
            return block(
                hanging(text(f"{finding.symbol} ", finding.tone), finding.message, width)
                for finding in findings
            )

        self._findings.show(draw)

    def action_next_tab(self) -> None:
        self._tabs.action_turn(1)
        pane = self._panes[self._tabs.current]
        # The pane of settings cannot take the focus itself, so its first field does.
        self.set_focus(pane if pane.can_focus else self._settings.fields["tenants"].control)

    @exclusive_worker
    async def action_save(self) -> None:
        try:
            package = validate(Package, self._edited_package())
            save = partial(self.workspace.packages.save, package, self._replacing)
            await save_checking_conflicts(self, self._opened, save)
        except Invalid as error:
            self._show_problems(error.problems)
        except BesomError as error:
            self._show_problems([("", str(error))])
        else:
            self.close(package.name)

    def _show_problems(self, problems: list[tuple[str, str]]) -> None:
        """Show each problem at its field, and those that have no field in a notification."""
        if any(place.startswith("tenancy") for place, _ in problems):
            self._tabs.show("Settings")
        not_in_header = self._header.show_problems(problems)
        without_field = self._settings.show_problems(not_in_header)
        if without_field:
            self.notify(str(Invalid(without_field)), severity="error")

    @exclusive_worker
    async def action_back(self) -> None:
        if self._edited_package() == self._saved or await confirm_discard(self, self.action_save):
            self.close()
