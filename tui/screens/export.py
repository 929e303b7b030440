"""The export of a package: the choice of tenant and filter, and an overview of what would go."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from textual import events
from textual.widget import Widget

from ...core.display.outcomes import headline, tally_grid
from ...core.model.base import validate
from ...core.model.cancellation import Cancellation
from ...core.model.definitions.package import Export, Package, Tenant
from ...core.model.errors import BesomError
from ...core.model.people import Permission
from ...core.model.results.run import Plan, Run, Tally
from ..background import call_cancellable, call_in_thread, exclusive_worker
from ..dialogs.dialog import Question
from ..dialogs.files import file_fields, new_password
from ..dialogs.form import RequestForm
from ..dialogs.overtaken import save_checking_conflicts
from ..dialogs.picker import Option, Picker, options
from ..dialogs.run import RunDialog
from ..dialogs.sharing import ask_sharing
from ..outcomes import errors, warnings
from ..text import Cell, block, pairs, text
from ..view import key
from ..widgets.document import Document
from ..widgets.form import Choice, Field, Form
from ..widgets.table import Column, Row, Table
from .page import BACK, Page, panel

_ALL_TENANTS = Tenant(id="", label="All tenants")
_TOOLTIP_WIDTH = 56
_PANEL_FRAME_WIDTH = 4


class _OverviewTable(Table):
    """The entities of the export. The value of each row is the entity's `Tally`."""

    LEAVES_AT_TOP = True
    BINDINGS = [
        key(
            "w,enter",
            "screen.why",
            "why this row?",
            "Why is a row of this entity exported, or not?",
        )
    ]

    def on_mouse_move(self, event: events.MouseMove) -> None:
        """Describe the filters of the entity under the mouse in a tooltip."""
        facts = []
        if self.is_over_row(event):
            facts = _filter_facts(self.rows[self.row_at(event)].value)
        self.tooltip = pairs(facts, _TOOLTIP_WIDTH) if facts else None


class ExportScreen(Page[None]):
    """A form with the choices that a package leaves open, and the counts that follow from them."""

    HELP = (
        "The filters combine as AND. A row that leads to another tenant's row is withheld."
        " Move onto an entity, or hover over it, for the details of its filters."
    )
    AUTO_FOCUS = ""
    NEEDS = {Permission.EDIT: ("share",)}
    BINDINGS = [
        key("ctrl+s,x", "save", "export", "Export these rows to a file"),
        key("s", "share", "shared/private", "Choose which entities are shared, and which private"),
        BACK,
    ]

    def __init__(self, package: Package) -> None:
        super().__init__(f"Export {package.name}")
        self._package = package
        self._tenants: list[Tenant] | None = None
        self._plan: Plan | None = None
        provider = Field("provider", "Provider", Choice(None, self._pick_provider, empty="any"))
        provider.display = bool(package.tenancy and package.tenancy.provider)
        tenant = Field("tenant", "Tenant", Choice(None, self._pick_tenant, _tenant_label, "choose"))
        tenant.display = bool(package.tenancy)
        custom_filter = Field("filter", "Custom filter", Choice(None, self._pick_filter))
        custom_filter.display = bool(package.custom_filters)
        self._form = Form(provider, tenant, custom_filter)
        self._table = _OverviewTable([])
        self._detail = Document()

    def body(self) -> Iterable[Widget]:
        yield self._form
        yield panel(self._table, "Overview")
        yield panel(self._detail, "", "below")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "share" and not self._package.tenancy:
            return False
        return super().check_action(action, parameters)

    def why_not(self, action: str) -> str | None:
        if action in ("save", "why") and self._package.tenancy and not self._form["tenant"]:
            return "Choose a tenant first, or all tenants."
        if action == "why" and not self._table.rows:
            return "There is no overview yet."
        return None

    def on_mount(self) -> None:
        controls = [field.control for field in self._form.fields.values() if field.display]
        first = controls[0] if controls else self._table
        first.focus()
        self.on_edited()

    # The choices

    async def _read_tenants(self, again: bool) -> list[Tenant]:
        """Return the target's tenants, which are read only once unless `again` is set."""
        if again or self._tenants is None:
            self._tenants = await call_cancellable(
                partial(self.workspace.packages.tenants, self._package)
            )
        return self._tenants

    async def _pick_provider(self, current: str | None) -> str | None:
        async def load(again: bool) -> list[Option]:
            tenants = await self._read_tenants(again)
            providers = {tenant.provider for tenant in tenants if tenant.provider}
            return [Option("", "Any"), *options(sorted(providers))]

        provider = await self.dialog(Picker("Provider", load, current))
        chosen_tenant = self._form["tenant"]
        if provider and chosen_tenant and chosen_tenant.provider != provider:
            self._form.set("tenant", None)
        return provider

    async def _pick_tenant(self, current: Tenant | None) -> Tenant | None:
        provider = self._form["provider"]

        async def load(again: bool) -> list[Option]:
            choices = [
                Option(tenant, str(tenant), tenant.provider or "")
                for tenant in await self._read_tenants(again)
                if not provider or tenant.provider == provider
            ]
            if not provider:
                choices.append(Option(_ALL_TENANTS, "All tenants"))
            return choices

        picked = await self.dialog(Picker("Tenant", load, current, typed_note="an id"))
        return Tenant(id=picked) if isinstance(picked, str) else picked

    async def _pick_filter(self, current: str | None) -> str | None:
        choices = [Option("", "None")]
        for custom in self._package.custom_filters:
            note = custom.description or f"{custom.entity} where {custom.where}"
            choices.append(Option(custom.name, custom.name, note))
        return await self.dialog(Picker("Custom filter", choices, current))

    def _chosen_export(self) -> Export:
        """Return the export that the form describes. The core refuses an incomplete choice."""
        tenant = self._form["tenant"]
        tenant_id = None
        provider = None
        if tenant and tenant is not _ALL_TENANTS:
            tenant_id = tenant.id
            provider = self._form["provider"] or None
        return self.workspace.packages.prepare_export(
            self._package,
            tenant_id,
            provider,
            self._form["filter"] or None,
            all_tenants=tenant is _ALL_TENANTS,
        )

    # The overview

    @exclusive_worker
    async def on_edited(self) -> None:
        """Count the rows that would be exported with the present choices."""
        self._plan = None
        missing_choice = self.why_not("save")
        self._table.show_empty(missing_choice or "Counting…")
        if missing_choice:
            return

        def make_plan(cancellation: Cancellation) -> Plan:
            return self.workspace.packages.plan(self._chosen_export(), cancellation=cancellation)

        try:
            self._show_plan(await call_cancellable(make_plan))
        except BesomError as error:
            self._table.show_empty(text(f"✗ {error}", "bad", lines=True))
            return
        if await self._lacks_sharing_choices():
            self.action_share()

    async def _lacks_sharing_choices(self) -> bool:
        """Return whether the export is refused for want of choices that this user may make."""
        is_refused = self._plan and self._plan.errors
        is_one_tenant = self._form["tenant"] not in (None, _ALL_TENANTS)
        if not (is_refused and is_one_tenant and self.has_permission(Permission.EDIT)):
            return False
        try:
            return bool(
                await call_cancellable(partial(self.workspace.packages.undecided, self._package))
            )
        except BesomError:
            return False  # The overview shows what is wrong.

    def _show_plan(self, plan: Plan) -> None:
        self._plan = plan
        if plan.errors:
            self._table.show_empty(block(errors(plan, self.size.width - _PANEL_FRAME_WIDTH)))
            return
        grid = tally_grid(plan)
        self._table.columns = [
            Column(title, align_right=index in grid.numbers, flexible=index not in grid.numbers)
            for index, title in enumerate(grid.titles)
        ]
        self._table.show(
            [
                _tally_row(tally, grid.titles, values)
                for tally, values in zip(plan.entities, grid.rows, strict=True)
            ]
        )

    def on_descendant_focus(self) -> None:
        self.on_table_highlighted()

    def on_table_highlighted(self) -> None:
        plan = self._plan if self._plan and not self._plan.errors else None
        self._table.border_title = text(f"Overview · it {headline(plan)}" if plan else "Overview")
        # The detail pane keeps its subject while it has the focus, so that it can be scrolled.
        if not self._detail.has_focus:
            tally: Tally | None = self._table.current if self._table.has_focus else None
            if tally:
                self._detail.border_title = text(f"Filters on {tally.entity}")
                self._detail.show(partial(_draw_filters, tally))
            else:
                self._detail.border_title = text("Notes")
                self._detail.show(partial(_draw_notes, plan))
        self.bottom_bar.update()

    # Actions

    @exclusive_worker
    async def action_share(self) -> None:
        """Ask which entities are shared and which private, and save that in the package."""
        lists = await ask_sharing(self, self._package)
        if lists is None:
            return
        opened = self._package.to_dict()
        package = validate(Package, opened | {"tenancy": opened["tenancy"] | lists})
        service = self.workspace.packages
        await save_checking_conflicts(self, opened, partial(service.save, package, package.name))
        self._package = await call_in_thread(service.get, package.name)
        self.on_edited()

    @exclusive_worker
    async def action_why(self) -> None:
        """Ask for a row of the entity under the cursor, and explain why it is exported, or not."""
        export = self._chosen_export()
        entity = self._table.current.entity
        service = self.workspace.packages

        async def load(_again: bool) -> list[Option]:
            table, _ = await call_in_thread(
                self.workspace.targets.describe, export.package.target, entity
            )
            sample = await call_cancellable(partial(service.sample_rows, export, entity))
            key_length = len(table.key) or 1
            return [_row_option(sample.columns, row, key_length) for row in sample.rows]

        picker = Picker(
            f"Which row of {entity}? The first that go, or any key",
            load,
            typed_note="a key, or a filter",
            empty="None is exported. Type a key.",
        )
        picked = await self.dialog(picker)
        if not picked:
            return
        verdict, *path = await call_cancellable(
            partial(service.explain_row, export, entity, picked)
        )
        explanation = block([text(verdict, "strong"), *path])
        await self.dialog(Question("Why this row?", lambda _: explanation, {}, decline="Close"))

    @exclusive_worker
    async def action_save(self) -> None:
        """Ask for a file and its password, start the export, and follow its run."""
        export = self._chosen_export()

        async def submit(entries: dict[str, Any]) -> list[Run]:
            password = new_password(entries)
            return await call_in_thread(
                self.workspace.packages.start_export, export, entries["file"], password
            )

        title = f"Export {export.name}"
        fields = file_fields(f"{export.name.replace(' ', '-')}.besom")
        runs = await self.dialog(RequestForm(title, fields, submit, "Export"))
        if runs:
            await self.dialog(RunDialog(runs[0].task, runs, title=title))


def _tenant_label(tenant: Tenant) -> str:
    return "All tenants" if tenant is _ALL_TENANTS else str(tenant)


def _tally_row(tally: Tally, titles: Sequence[str], values: Sequence[str]) -> Row:
    tones = {"Of": "quiet", "Withheld": "alert", "Rows": "strong" if tally.written else "quiet"}
    cells = [text(value, tones.get(title, "")) for title, value in zip(titles, values, strict=True)]
    return Row(tally.entity, cells, tally)


def _row_option(columns: Sequence[str], row: Sequence[str | None], key_length: int) -> Option:
    """Offer a sample row by its key, which is in its first columns, with the rest as a note."""
    row_key = ", ".join(str(value) for value in row[:key_length])
    others = zip(columns[key_length:], row[key_length:], strict=True)
    note = ", ".join(f"{column} {value}" for column, value in others if value not in (None, ""))
    return Option(row_key, row_key, note)


def _filter_facts(tally: Tally) -> list[tuple[str, Cell]]:
    """Return a label and a sentence for each filter on an entity, and for its withheld rows."""
    facts: list[tuple[str, Cell]] = [
        (kind.capitalize(), sentence) for kind, (_, sentence) in tally.filters.items()
    ]
    if tally.held:
        sentence = f"{tally.held:,} of its rows are another tenant's, or may be."
        facts.append(("Withheld", sentence))
    return facts


def _draw_filters(tally: Tally, width: int) -> Cell:
    return pairs(_filter_facts(tally), width) if tally.filters else "None: all its rows go."


def _draw_notes(plan: Plan | None, width: int) -> Cell:
    if not plan:
        return ""
    hint = text("Move onto an entity for the details of its filters.", "quiet")
    return block([*warnings(plan, width), hint])
