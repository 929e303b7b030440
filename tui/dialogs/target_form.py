"""This form adds, edits or copies a target, and can test the connection before it saves."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from ...core.model.base import validate
from ...core.model.definitions.address import DRIVERS, Address, Driver, parse_options
from ...core.model.definitions.target import Target
from ...core.model.errors import BesomError, Invalid
from ...core.model.results.overview import TargetOverview
from ...core.model.wording import counted
from ..background import call_in_thread, exclusive_worker
from ..text import text
from ..view import View, key
from ..widgets.form import ActionButton, Choice, Field, Input, Toggle
from .form import FormDialog
from .keys import PlainData, strip_strings, text_field
from .links import edit_links
from .menu import Menu, MenuEntry
from .overtaken import save_checking_conflicts
from .picker import Option, Picker
from .schema_options import column_options, entity_options
from .target_fields import connection_fields

_MAX_PORT = 65535
_FORM_ONLY_FIELDS = ("host", "port", "database", "user", "create")
"""A target's definition has no keys for these fields. All but the last go into its URL."""


async def add_target(view: View[Any]) -> str | None:
    """Ask for a driver and show its form. Return the new target's name, or None if cancelled."""
    entries = [MenuEntry(_shortcut(driver), driver.label, driver) for driver in DRIVERS]
    driver = await view.dialog(Menu("New target: its driver", entries))
    if driver is None:
        return None
    return await view.dialog(TargetForm(driver))


def _shortcut(driver: Driver) -> str:
    """Return the driver's key in the menu. SPARQL has q, because SQLite has s."""
    return "q" if driver.name == "sparql" else driver.name[0]


class TargetForm(FormDialog):
    """This dialog saves a target, and answers with its name.

    It edits the stored target in `state`, or with `copy_as` a copy of it under that name. Without
    `state` it adds a new target.
    """

    HELP = (
        "A target is a named connection. Its password is stored encrypted, or read from an"
        " environment variable at run time. A stored password is dropped when the host, port or"
        " user changes."
    )
    BINDINGS = [key("ctrl+t", "test", "test", "Test the connection")]

    def __init__(
        self, driver: Driver, state: TargetOverview | None = None, copy_as: str | None = None
    ) -> None:
        old = state.definition.to_dict() if state else {}
        address = state.definition.address if state else Address(driver.schemes[0], "")
        self._target_driver = driver
        self._scheme = address.scheme
        self._password_of = state.definition.name if state else None
        """A blank password field stands for the stored password of the target with this name."""
        self._replaced = state.definition if state and not copy_as else None
        """Saving replaces this target. It is None for a new target and for a copy."""

        name = Input(copy_as or old.get("name", ""))
        fields = [
            Field("name", "Name", name, "What tasks call this target."),
            *connection_fields(driver, address, state),
            *self._safety_fields(old),
            text_field(old, "queue", "Celery queue", "besom", "Whose workers take its tasks."),
        ]
        title = f"Target {self._replaced.name}" if self._replaced else "New target"
        super().__init__(f"{title} · {driver.label}", fields, self._save)

    def _safety_fields(self, old: PlainData) -> list[Field]:
        """Return the fields that limit what tasks do. Those of no use to the driver are hidden."""
        read_only = Field(
            "read_only", "Read-only", Toggle(old.get("read_only", False), "no task may change it")
        )
        production = Field(
            "production",
            "Production",
            Toggle(old.get("production", False), "mark changes to it in red"),
        )
        pin = Field(
            "pin", "Pinned", Toggle(old.get("pin", True), "refuse any server but the first")
        )
        protected = Field(
            "protected",
            "Protected",
            Choice(old.get("protected", []), self._pick_protected, ", ".join),
            "Entities that no task may ever change.",
        )
        side_effects = Field(
            "side_effects",
            "Side effects",
            Choice(old.get("side_effects", []), self._pick_side_effects, ", ".join),
            "Tables that triggers may delete from. Undo does not bring those rows back.",
        )
        links = Field(
            "links",
            "Links",
            Choice(old.get("links", []), self._edit_links, _links_label),
            "Relations that the database does not declare.",
        )
        lock_timeout = text_field(
            old, "lock_timeout", "Lock time-out", "5 seconds", "How long to wait for a lock."
        )
        holds = self._target_driver.holds
        protected.display = holds != "nothing"
        side_effects.display = holds == "tables"
        pin.display = holds == "tables"
        links.display = holds == "tables"
        lock_timeout.display = holds == "tables"
        return [read_only, production, pin, protected, side_effects, links, lock_timeout]

    def buttons(self) -> list[ActionButton]:
        return [ActionButton("Test connection", "test"), *super().buttons()]

    def _build_target(self, name: str) -> Target:
        """Return the target that the form describes, under this name, or raise `Invalid`."""
        entries = strip_strings(self.form.entries)
        keys = {"name": name.strip(), "pin": entries.get("pin", True)}
        for field_name, value in entries.items():
            if value and field_name not in ("name", *_FORM_ONLY_FIELDS):
                keys[field_name] = value
        password = self.form.entries.get("password")  # Spaces around a password are part of it.
        return validate(
            Target, keys | {"url": self._build_url(entries), "password": password or None}
        )

    def _build_url(self, entries: PlainData) -> str:
        """Put the target's URL together from the entries, or raise `Invalid`."""
        driver = self._target_driver
        if driver.web:
            url = entries["url"].removeprefix("sparql+")
            return f"sparql+{url}" if driver.name == "sparql" else url
        if driver.port:
            return str(_server_address(self._scheme, entries))
        if not entries["url"]:
            raise Invalid([("url", "this is needed")])
        return str(Address(self._scheme, entries["url"]))

    def _target_to_test(self) -> Target:
        """Return a target that is good enough to connect to, though the form may lack a name."""
        return self._build_target(self.form["name"].strip() or "new")

    def _target_to_browse(self) -> Target:
        """Return a target to read the schema from, whether or not its settings still fit it."""
        return self._target_to_test().replace(protected=(), side_effects=(), links=())

    async def _save(self, entries: PlainData) -> str:
        target = self._build_target(entries["name"])
        targets = self.workspace.targets
        if entries.get("create"):
            await call_in_thread(targets.create_sqlite, target)
            return target.name
        opened = self._replaced.to_dict() if self._replaced else None
        replaced_name = self._replaced.name if self._replaced else None
        save = partial(targets.save, target, replaced_name, self._password_of)
        await save_checking_conflicts(self, opened, save)
        return target.name

    @exclusive_worker
    async def action_test(self) -> None:
        self.form.show_problems([])
        self.message.update("Connecting…")
        try:
            report = await call_in_thread(
                self.workspace.targets.test, self._target_to_test(), self._password_of
            )
            self.message.update(text(f"✓ Connected: {report}.", "good"))
        except BesomError as error:
            self.message.update("")
            self.show_error(error)

    async def _load_entities(self, _again: bool = False) -> Sequence[Option]:
        target = self._target_to_browse()
        entities = await call_in_thread(
            self.workspace.targets.entities, target, password_of=self._password_of
        )
        return entity_options(entities)

    async def _load_columns(self, entity: str) -> Sequence[Option]:
        target = self._target_to_browse()
        table, _ = await call_in_thread(
            self.workspace.targets.describe, target, entity, password_of=self._password_of
        )
        return column_options(table.columns)

    async def _pick_protected(self, current: list[str]) -> list[str] | None:
        return await self._pick_entities("Protected entities", current)

    async def _pick_side_effects(self, current: list[str]) -> list[str] | None:
        return await self._pick_entities("Tables that triggers may delete from", current)

    async def _pick_entities(self, title: str, current: list[str]) -> list[str] | None:
        """Let the user mark entities. Marked ones that are gone are listed too, to unmark."""

        async def load(_again: bool) -> list[Option]:
            existing = await self._load_entities()
            gone = sorted(set(current) - {option.value for option in existing})
            return [*(Option(name, name, "not in the target") for name in gone), *existing]

        return await self.dialog(Picker(title, load, current, several=True))

    async def _edit_links(self, current: list[PlainData]) -> list[PlainData] | None:
        return await edit_links(self, current, self._load_entities, self._load_columns)


def _links_label(links: list[PlainData]) -> str:
    return counted(len(links), "link")


def _server_address(scheme: str, entries: PlainData) -> Address:
    """Return a database server's address from the entries, or raise `Invalid` for all problems."""
    host = entries["host"]
    port = entries["port"]
    problems: list[tuple[str, str]] = []
    if port and not (port.isdecimal() and 1 <= int(port) <= _MAX_PORT):
        problems.append(("port", f"must be a number from 1 to {_MAX_PORT}"))
    options = parse_options(entries["url"])
    if not entries["database"] and "service" not in options:
        problems.append(("database", "this is needed"))
    if "://" in host or "@" in host:
        problems.append(("host", "give the host alone, not a URL"))
    if problems:
        raise Invalid(problems)
    return Address(
        scheme,
        entries["database"],
        host,
        int(port) if port else None,
        entries["user"],
        options=tuple(options.items()),
    )
