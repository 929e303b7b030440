"""These functions build the fields of a target's form, which depend on the target's driver."""

from ...core.model.definitions.address import Address, Driver
from ...core.model.results.overview import TargetOverview
from ..widgets.form import Field, Input, Toggle
from .keys import PlainData, text_field

_EXAMPLES = {
    "postgresql": "sslmode=verify-full&sslrootcert=/path/ca.pem",
    "mysql": "ssl_ca=/path/ca.pem",
    "http": "https://shop.internal/sync",
    "sqlite": "/srv/app.db",
    "csv": "/srv/exports",
    "rdf": "/srv/graph.trig",
    "sparql": "https://kg.internal/query",
}
"""This holds an example for each driver's `url` field: URL options, a whole URL or a path."""


def connection_fields(
    driver: Driver, address: Address, state: TargetOverview | None
) -> list[Field]:
    """Return the fields that say where a target is, and how to log in to it.

    `state` is the stored target that fills the fields, or None for a new one.
    """
    old = state.definition.to_dict() if state else {}
    if not driver.port:
        return _file_fields(driver, address, old, is_new=state is None)

    secret_fields = _secret_fields(driver, old, is_stored=bool(state and state.has_password))
    connect_timeout = text_field(old, "connect_timeout", "Connect time-out", "10 seconds")
    if driver.web:
        request_timeout = text_field(old, "request_timeout", "Answer time-out", "30 seconds")
        return [*_url_fields(driver, old), *secret_fields, connect_timeout, request_timeout]

    default_host = "this machine's socket" if driver.name == "postgresql" else "localhost"
    url_options = Input(address.query, _example(driver))
    return [
        Field("host", "Host", Input(address.host if state else "localhost", default_host)),
        Field("port", "Port", Input(str(address.port or ""), str(driver.port))),
        Field("database", "Database", Input(address.database)),
        Field("user", "User", Input(address.user)),
        *secret_fields,
        Field("url", "Options", url_options, "TLS and other URL options."),
        connect_timeout,
    ]


def _example(driver: Driver) -> str:
    return f"e.g. {_EXAMPLES[driver.name]}"


def _file_fields(driver: Driver, address: Address, old: PlainData, is_new: bool) -> list[Field]:
    """Return the fields of a target that is a file or a folder."""
    label = "Folder" if driver.holds == "files" else "File"
    hint = "A file that is missing is an error, never an empty source."
    fields = [Field("url", label, Input(address.database, _example(driver)), hint)]
    if driver.name == "csv":
        separator = Input(old.get("separator", "").replace("\t", "tab"), "the header's")
        separator_hint = "Needed where a header holds several, such as , and ;"
        fields.append(Field("separator", "Separator", separator, separator_hint))
        fields.append(text_field(old, "encoding", "Encoding", "utf-8", "Such as cp1252 or utf-16."))
        formulas_hint = "With escape, a cell such as =1+1 gets an apostrophe. With keep, none."
        fields.append(text_field(old, "formulas", "Formulas", "escape", formulas_hint))
    if driver.name == "sqlite" and is_new:
        create = Toggle(False, "create it now, empty")
        fields.append(Field("create", "New file", create, "Such as for an import."))
    return fields


def _url_fields(driver: Driver, old: PlainData) -> list[Field]:
    """Return the fields that locate a target on the web."""
    url = Input(old.get("url", "").removeprefix("sparql+"), _example(driver))
    hint = (
        "With a user in the URL, the token is that user's password. Without one, it is a bearer"
        " token."
    )
    if "?" in old.get("url", ""):
        hint = "Each *** stands for a stored value. Leave it, or type a new value over it."
    fields = [Field("url", "URL", url, hint)]
    if driver.name == "sparql":
        fields.append(text_field(old, "update_url", "Update URL", "the same", "Where updates go."))
    return fields


def _secret_fields(driver: Driver, old: PlainData, is_stored: bool) -> list[Field]:
    """Return the fields for a password or token. A stored one is never put into the form."""
    placeholder = "stored; type to replace it" if is_stored else ""
    return [
        Field(
            "password",
            "Token" if driver.web else "Password",
            Input("", placeholder, password=True),
            "Stored encrypted, and never shown again.",
        ),
        text_field(
            old,
            "password_env",
            "or its variable",
            "e.g. APP_PASSWORD",
            "An environment variable to read it from, at run time.",
        ),
    ]
