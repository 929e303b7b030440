"""The form of a target, with the fields of its driver."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from ...core.model.base import validate
from ...core.model.definitions.address import DRIVERS, Address, Driver, parse_options
from ...core.model.definitions.target import Target
from ...core.model.errors import BesomError, Invalid
from ...core.model.results.overview import TargetState
from ...core.model.wording import counted
from ..background import ask, flow
from ..text import text
from ..view import View, key
from ..widgets.form import Choice, Field, Input, Key, Toggle
from .form import FormDialog
from .links import edit_links
from .menu import Menu
from .overtaken import save_with_care
from .picker import Option, Picker
from .schema_options import estimate

_EXAMPLES = {
    "postgresql": "sslmode=verify-full&sslrootcert=/path/ca.pem",
    "mysql": "ssl_ca=/path/ca.pem",
    "http": "https://shop.internal/sync",
    "sqlite": "/srv/app.db",
    "csv": "/srv/exports",
    "rdf": "/srv/graph.trig",
    "sparql": "https://kg.internal/query",
}


async def add_target(view: View[Any]) -> str | None:
    """Returns the new target's name."""
    driver = await view.dialog(
        Menu(
            "New target: its driver",
            [("q" if d.name == "sparql" else d.name[0], d.label, None, d) for d in DRIVERS],
        )
    )
    return driver and await view.dialog(TargetForm(driver))


class TargetForm(FormDialog):
    HELP = (
        "A target is a named connection. Its password is stored encrypted, or read from an environment variable at"
        " run time. A stored password is dropped when the host, port or user changes."
    )
    BINDINGS = [key("ctrl+t", "test", "test", "Test the connection")]

    def __init__(
        self, driver: Driver, state: TargetState | None = None, copy_as: str | None = None
    ) -> None:
        self._driver, self._state = driver, state
        self._replacing = state.definition.name if state and not copy_as else None
        old = state.definition.to_dict() if state else {}
        address = state.definition.address if state else Address(driver.schemes[0], "")
        self._scheme = address.scheme
        links = Choice(
            old.get("links", []), self._pick_links, lambda links: counted(len(links), "link")
        )
        fields = [
            Field(
                "name",
                "Name",
                Input(copy_as or old.get("name", "")),
                "What tasks call this target.",
            ),
            *self._connection_fields(address, old),
            Field(
                "read_only",
                "Read-only",
                Toggle(old.get("read_only", False), "no task may change it"),
            ),
            Field(
                "protected",
                "Protected",
                Choice(old.get("protected", []), self._pick_protected, ", ".join),
                "Entities that no task may ever change.",
            ),
            Field("links", "Links", links, "Relations that the database does not declare."),
            Field(
                "lock_timeout",
                "Lock time-out",
                Input(old.get("lock_timeout", ""), "5 seconds"),
                "How long to wait for a lock.",
            ),
        ]
        fields[-3].display = driver.holds != "nothing"
        fields[-2].display = fields[-1].display = driver.holds == "tables"
        fields.append(
            Field(
                "queue",
                "Celery queue",
                Input(old.get("queue", ""), "besom"),
                "Whose workers take its tasks.",
            )
        )
        title = f"Target {self._replacing}" if self._replacing else "New target"
        super().__init__(f"{title} · {driver.label}", fields, self._save)

    def _connection_fields(self, address: Address, old: dict[str, Any]) -> list[Field]:
        if not self._driver.port:
            hint = "A file that is missing is an error, never an empty source."
            label = "Folder" if self._driver.holds == "files" else "File"
            path = Field(
                "url", label, Input(address.database, f"e.g. {_EXAMPLES[self._driver.name]}"), hint
            )
            separator = Input(old.get("separator", "").replace("\t", "tab"), "the header's")
            of_csv = [
                Field(
                    "separator",
                    "Separator",
                    separator,
                    "Needed where a header holds several, such as , and ;",
                ),
                Field(
                    "encoding",
                    "Encoding",
                    Input(old.get("encoding", ""), "utf-8"),
                    "Such as cp1252 or utf-16.",
                ),
            ]
            new = Field(
                "create",
                "New file",
                Toggle(False, "create it now, empty"),
                "Such as for an import.",
            )
            return [
                path,
                *{"csv": of_csv, "sqlite": [new] * (not self._state)}.get(self._driver.name, []),
            ]
        stored = "stored; type to replace it" if self._state and self._state.has_password else ""
        secret = [
            Field(
                "password",
                "Token" if self._driver.web else "Password",
                Input("", stored, password=True),
                "Stored encrypted, and never shown again.",
            ),
            Field(
                "password_env",
                "or its variable",
                Input(old.get("password_env", ""), "e.g. APP_PASSWORD"),
                "An environment variable to read it from, at run time.",
            ),
        ]
        connecting = Field(
            "connect_timeout",
            "Connect time-out",
            Input(old.get("connect_timeout", ""), "10 seconds"),
        )
        if self._driver.web:
            hint = "With a user in the URL, the token is that user's password. Without one, it is a bearer token."
            url = Field(
                "url",
                "URL",
                Input(
                    old.get("url", "").removeprefix("sparql+"),
                    f"e.g. {_EXAMPLES[self._driver.name]}",
                ),
                hint,
            )
            answering = Field(
                "request_timeout",
                "Answer time-out",
                Input(old.get("request_timeout", ""), "30 seconds"),
            )
            updates = Field(
                "update_url",
                "Update URL",
                Input(old.get("update_url", ""), "the same"),
                "Where updates go.",
            )
            return [
                url,
                *[updates] * (self._driver.name == "sparql"),
                *secret,
                connecting,
                answering,
            ]
        return [
            Field(
                "host",
                "Host",
                Input(
                    address.host if self._state else "localhost",
                    "this machine's socket" if self._driver.name == "postgresql" else "localhost",
                ),
            ),
            Field("port", "Port", Input(str(address.port or ""), str(self._driver.port))),
            Field("database", "Database", Input(address.database)),
            Field("user", "User", Input(address.user)),
            *secret,
            Field(
                "url",
                "Options",
                Input(address.query, f"e.g. {_EXAMPLES[self._driver.name]}"),
                "TLS and other URL options.",
            ),
            connecting,
        ]

    def buttons(self) -> list[Key]:
        return [Key("Test connection", "test"), *super().buttons()]

    def _target(self, name: str | None = None) -> Target:
        entries = self.form.entries | ({"name": name} if name else {})
        password, _ = entries.pop("password", ""), entries.pop("create", None)
        entries = {
            key: value.strip() if isinstance(value, str) else value
            for key, value in entries.items()
        }
        if self._driver.web:
            address = "sparql+" * (self._driver.name == "sparql") + entries["url"].removeprefix(
                "sparql+"
            )
        elif self._driver.port:
            host, port, database, user = (
                entries.pop(key) for key in ("host", "port", "database", "user")
            )
            problems = [("port", "must be a number from 1 to 65535")] * bool(
                port and not (port.isdecimal() and 0 < int(port) < 65536)
            )
            problems += [("database", "this is needed")] * (not database)
            problems += [("host", "give the host alone, not a URL")] * (
                "://" in host or "@" in host
            )
            if problems:
                raise Invalid(problems)
            options = tuple(parse_options(entries["url"]).items())
            address = Address(
                self._scheme, database, host, int(port) if port else None, user, options=options
            )
        else:
            address = Address(self._scheme, entries["url"])
            if not entries["url"]:
                raise Invalid([("url", "this is needed")])
        given = {key: value for key, value in entries.items() if value or key == "name"}
        return validate(Target, given | {"url": str(address), "password": password or None})

    @property
    def _password_of(self) -> str | None:
        return self._state.definition.name if self._state else None

    async def _save(self, entries: dict[str, Any]) -> str:
        target = self._target()
        if entries.get("create"):
            await ask(self.workspace.targets.create, target)
            return target.name
        opened = self._state.definition.to_dict() if self._state and self._replacing else None
        await save_with_care(
            self,
            opened,
            partial(self.workspace.targets.save, target, self._replacing, self._password_of),
        )
        return target.name

    @flow
    async def action_test(self) -> None:
        self.form.complain([])
        self.message.update("Connecting…")
        try:
            found = await ask(self.workspace.targets.test, self._unnamed(), self._password_of)
            self.message.update(text(f"✓ Connected: {found}.", "good"))
        except BesomError as error:
            self.message.update("")
            self.show_error(error)

    def _unnamed(self) -> Target:
        """Good enough to connect to, though it may have no name yet."""
        return self._target(self.form["name"].strip() or "new")

    async def _entities(self, _: bool = False) -> Sequence[Option]:
        target = self._unnamed().replace(protected=(), links=())
        found = await ask(self.workspace.targets.entities, target, password_of=self._password_of)
        return [Option(entity.name, entity.name, estimate(entity)) for entity in found]

    async def _columns(self, entity: str) -> Sequence[Option]:
        target = self._unnamed().replace(protected=(), links=())
        table, _ = await ask(
            self.workspace.targets.describe, target, entity, password_of=self._password_of
        )
        return [Option(column.name, column.name, column.type) for column in table.columns]

    async def _pick_protected(self, current: list[str]) -> list[str] | None:
        async def load(_: bool) -> list[Option]:
            found = await self._entities()
            gone = set(current) - {option.value for option in found}
            return [*(Option(name, name, "not in the target") for name in sorted(gone)), *found]

        return await self.dialog(Picker("Protected entities", load, current, several=True))

    async def _pick_links(self, current: list[dict[str, Any]]) -> list[dict[str, Any]] | None:
        return await edit_links(self, current, self._entities, self._columns)
