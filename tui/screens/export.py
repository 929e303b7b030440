"""Exporting a package: the choice of tenant and filter, and an overview of what would go."""

from collections.abc import Iterable
from typing import Any

from textual import events
from textual.widget import Widget

from ...core.display.outcomes import result, tally_grid
from ...core.model.definitions.package import Export, Package, Tenant
from ...core.model.errors import BesomError
from ...core.model.results.run import Plan, Run, Tally
from ..background import ask, ask_target, flow
from ..dialogs.dialog import Question
from ..dialogs.files import file_fields, new_password
from ..dialogs.form import Request
from ..dialogs.picker import Option, Picker, options
from ..dialogs.run import RunDialog
from ..outcomes import errors, warnings
from ..text import Cell, block, pairs, text
from ..view import key
from ..widgets.document import Document
from ..widgets.form import Choice, Field, Form
from ..widgets.table import Column, Row, Table
from .page import BACK, Page, panel

_ALL = Tenant(id="", label="All tenants")


def _details(tally: Tally) -> list[tuple[str, Cell]]:
    withheld = [
        ("Withheld", f"{tally.held:,} of its rows lead to another tenant's, or to rows of none.")
    ] * bool(tally.held)
    return [
        *((kind.capitalize(), sentence) for kind, (_, sentence) in tally.filters.items()),
        *withheld,
    ]


class _Overview(Table):
    BINDINGS = [
        key(
            "w,enter",
            "screen.why",
            "why this row?",
            "Why is a row of this entity exported, or not?",
        )
    ]

    def action_move(self, by: int) -> None:
        self.screen.focus_previous() if by == -1 and not self.cursor else super().action_move(by)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        details = _details(self.rows[self.row_at(event)].value) if self.on_row(event) else []
        self.tooltip = pairs(details, 56) if details else None


class ExportScreen(Page[None]):
    HELP = (
        "The filters combine as AND. A row that leads to another tenant's row is withheld. Move onto an entity, or"
        " hover over it, for the details of its filters."
    )
    AUTO_FOCUS = ""
    BINDINGS = [key("ctrl+s,x", "save", "export", "Export these rows to a file"), BACK]

    def __init__(self, package: Package) -> None:
        super().__init__(f"Export {package.name}")
        self._package, self._tenants, self._plan = package, None, None
        tenant = Choice(
            None, self._pick_tenant, lambda t: t.label if t is _ALL else str(t), "choose"
        )
        self._form = Form(
            Field("provider", "Provider", Choice(None, self._pick_provider, empty="any")),
            Field("tenant", "Tenant", tenant),
            Field("filter", "Custom filter", Choice(None, self._pick_filter)),
        )
        shown = {
            "provider": package.tenancy and package.tenancy.provider,
            "tenant": package.tenancy,
            "filter": package.custom_filters,
        }
        for name, wanted in shown.items():
            self._form.fields[name].display = bool(wanted)
        self._table, self._detail = _Overview([]), Document()

    def body(self) -> Iterable[Widget]:
        return self._form, panel(self._table, "Overview"), panel(self._detail, "", "below")

    def why_not(self, action: str) -> str | None:
        if action in ("save", "why") and self._package.tenancy and not self._form["tenant"]:
            return "Choose a tenant first, or all tenants."
        return "There is no overview yet." if action == "why" and not self._table.rows else None

    def on_mount(self) -> None:
        next(
            (field.control for field in self._form.fields.values() if field.display), self._table
        ).focus()
        self.on_edited()

    async def _all_tenants(self, again: bool) -> list[Tenant]:
        if again or self._tenants is None:
            self._tenants = await ask_target(
                lambda c: self.workspace.packages.tenants(self._package, c)
            )
        return self._tenants

    async def _pick_provider(self, current: str | None) -> str | None:
        async def load(again: bool) -> list[Option]:
            return [
                Option("", "Any"),
                *options(
                    sorted({t.provider for t in await self._all_tenants(again) if t.provider})
                ),
            ]

        provider = await self.dialog(Picker("Provider", load, current))
        if provider and (tenant := self._form["tenant"]) and tenant.provider != provider:
            self._form.set("tenant", None)
        return provider

    async def _pick_tenant(self, current: Tenant | None) -> Tenant | None:
        provider = self._form["provider"]

        async def load(again: bool) -> list[Option]:
            theirs = (
                t for t in await self._all_tenants(again) if not provider or t.provider == provider
            )
            return [
                *(Option(t, str(t), t.provider or "") for t in theirs),
                *[Option(_ALL, "All tenants")] * (not provider),
            ]

        picked = await self.dialog(Picker("Tenant", load, current, typed="an id"))
        return Tenant(id=picked) if isinstance(picked, str) else picked

    async def _pick_filter(self, current: str | None) -> str | None:
        own = (
            Option(f.name, f.name, f.description or f"{f.entity} where {f.where}")
            for f in self._package.custom_filters
        )
        return await self.dialog(Picker("Custom filter", [Option("", "None"), *own], current))

    @property
    def _export(self) -> Export:
        tenant, form = self._form["tenant"], self._form
        one = tenant.id if tenant and tenant is not _ALL else None
        return self.workspace.packages.choose(
            self._package,
            one,
            one and (form["provider"] or None),
            form["filter"] or None,
            all_tenants=tenant is _ALL,
        )

    @flow
    async def on_edited(self) -> None:
        self._plan = None
        self._table.show_empty(self.why_not("save") or "Counting…")
        if self.why_not("save"):
            return
        try:
            self._show(
                await ask_target(
                    lambda c: self.workspace.packages.plan(self._export, cancellation=c)
                )
            )
        except BesomError as error:
            self._table.show_empty(text(f"✗ {error}", "bad", lines=True))

    def _show(self, plan: Plan) -> None:
        self._plan, grid = plan, tally_grid(plan)
        if plan.errors:
            self._table.show_empty(block(errors(plan, self.size.width - 4)))
            return
        self._table.columns = [
            Column(title, n in grid.numbers, n not in grid.numbers)
            for n, title in enumerate(grid.titles)
        ]

        def cells(row: tuple[str, ...], tally: Tally) -> list[Cell]:
            tones = {
                "Of": "quiet",
                "Withheld": "alert",
                "Rows": "strong" if tally.written else "quiet",
            }
            return [
                text(cell, tones.get(title, ""))
                for title, cell in zip(grid.titles, row, strict=True)
            ]

        self._table.show(
            [
                Row(t.entity, cells(row, t), t)
                for row, t in zip(grid.rows, plan.entities, strict=True)
            ]
        )

    def on_descendant_focus(self) -> None:
        self.on_table_highlighted()

    def on_table_highlighted(self) -> None:
        plan = None if not self._plan or self._plan.errors else self._plan
        tally: Tally | None = self._table.current if self._table.has_focus else None
        self._table.border_title = text(f"Overview · it {result(plan)}" if plan else "Overview")
        if not self._detail.has_focus:
            self._detail.border_title = text(f"Filters on {tally.entity}" if tally else "Notes")
            if tally:
                self._detail.show(
                    lambda width: (
                        pairs(_details(tally), width) if tally.filters else "None: all its rows go."
                    )
                )
            else:
                hint = text("Move onto an entity for the details of its filters.", "quiet")
                self._detail.show(
                    lambda width: block([*warnings(plan, width), hint]) if plan else ""
                )
        self.bottom_bar.update()

    @flow
    async def action_why(self) -> None:
        export, entity, service = self._export, self._table.current.entity, self.workspace.packages

        async def load(_: bool) -> list[Option]:
            table, _links = await ask(
                self.workspace.targets.describe, export.package.target, entity
            )
            sample, width = (
                await ask_target(lambda c: service.rows(export, entity, c)),
                len(table.key) or 1,
            )
            rows, names = sample.rows, sample.columns[width:]
            keys = (", ".join(map(str, row[:width])) for row in rows)
            return [
                Option(
                    k,
                    k,
                    ", ".join(f"{n} {v}" for n, v in zip(names, row[width:], strict=True) if v),
                )
                for k, row in zip(keys, rows, strict=True)
            ]

        picker = Picker(
            f"Which row of {entity}? The first that go, or any key",
            load,
            typed="a key, or a filter",
            empty="None is exported. Type a key.",
        )
        if row := await self.dialog(picker):
            path = await ask_target(lambda c: service.why(export, entity, row, c))
            await self.dialog(
                Question(
                    "Why this row?",
                    lambda _: block([text(path[0], "strong"), *path[1:]]),
                    {},
                    decline="Close",
                )
            )

    @flow
    async def action_save(self) -> None:
        export = self._export

        async def submit(entries: dict[str, Any]) -> list[Run]:
            return await ask(
                self.workspace.packages.start_export, export, entries["file"], new_password(entries)
            )

        fields = file_fields(f"{export.name.replace(' ', '-')}.besom")
        if runs := await self.dialog(Request(f"Export {export.name}", fields, submit, "Export")):
            await self.dialog(RunDialog(runs[0].task, runs, title=f"Export {export.name}"))
