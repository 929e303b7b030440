"""The definition of a target."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PlainSerializer, SecretStr, model_validator

from ..base import Definition, Identifier, Name
from ..filters.parser import Filter
from ..units import Duration, PositiveDuration
from .address import Address
from .web_query import has_hidden_values, hide_values, restore_values

_DRIVER_OF_KEY = {"update_url": "sparql", "encoding": "csv", "separator": "csv", "formulas": "csv"}
"""The keys that apply to one driver alone."""


def _check_variable(name: str) -> str:
    if not name.isidentifier():
        raise ValueError("must be the name of an environment variable, such as APP_PASSWORD")
    return name


Variable = Annotated[str, AfterValidator(_check_variable)]


_Url = Annotated[str, PlainSerializer(lambda url: str(Address.parse(url).with_values_hidden()))]
"""Like the password, the values in a web URL's query are in no dump of the model."""


def _check_update_url(url: str) -> str:
    address = Address.parse(url)
    if not address.driver.web or address.password:
        raise ValueError(
            "must be an http or https URL with no password in it. The target's own is used"
        )
    return str(address)


def _check_encoding(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise ValueError(
            f"'{name[:40]}' is not an encoding. Write one such as utf-8, cp1252 or utf-16"
        ) from None
    return name


def _read_separator(text: str) -> str:
    if text.lower() in ("tab", "\\t"):
        return "\t"
    if len(text) != 1 or not text.isascii() or text.isalnum() or text in '"\\\r\n\0\1':
        raise ValueError("must be one character, such as ; or |, or the word tab")
    return text


class DeclaredLink(Definition):
    """A relation that the database does not declare."""

    entity: Identifier
    columns: tuple[Identifier, ...] = Field(min_length=1)
    to: Identifier
    references: tuple[Identifier, ...] = Field(min_length=1)
    where: Filter | None = None

    @model_validator(mode="after")
    def _check_columns_pair_up(self) -> Self:
        if len(self.columns) != len(self.references):
            raise ValueError("columns and references must be equally many")
        return self


class Target(Definition):
    """A database, a file, a folder or a web service that tasks work on."""

    name: Name
    url: Annotated[_Url, AfterValidator(lambda url: str(Address.parse(url)))] = Field(repr=False)
    update_url: Annotated[_Url, AfterValidator(_check_update_url)] | None = Field(
        default=None, repr=False
    )
    """The URL to which SPARQL updates are sent. By default it is `url`."""
    encoding: Annotated[str, AfterValidator(_check_encoding)] = "utf-8"
    separator: Annotated[str, AfterValidator(_read_separator)] | None = None
    """The separator of CSV files. By default it is the one that a file's header holds."""
    formulas: Literal["escape", "keep"] = "escape"
    """Whether a CSV cell that a spreadsheet would run as a formula gets a leading apostrophe."""
    password: SecretStr | None = Field(default=None, exclude=True)
    password_env: Variable | None = None
    read_only: bool = False
    production: bool = False
    """Whether a change to the target is marked in red wherever it is confirmed."""
    pin: bool = True
    """Whether tasks are refused when the URL leads to another server than before."""
    protected: tuple[Identifier, ...] = ()
    side_effects: tuple[Identifier, ...] = ()
    """The tables that triggers may delete from. No undo brings those rows back."""
    links: tuple[DeclaredLink, ...] = ()
    connect_timeout: PositiveDuration = Duration.parse("10 seconds")
    lock_timeout: PositiveDuration = Duration.parse("5 seconds")
    request_timeout: PositiveDuration = Duration.parse("30 seconds")
    queue: Name | None = None
    """With Celery, the queue of the workers that are to take this target's tasks."""

    @model_validator(mode="before")
    @classmethod
    def _move_password_out_of_url(cls, data: Any) -> Any:
        """Put a password from the URL into the field `password`, which is never dumped."""
        try:
            password = Address.parse(data["url"]).password
        except (ValueError, KeyError, TypeError, AttributeError):
            # The validation of the field `url` reports what is wrong.
            return data
        return data if password is None else {**data, "password": password}

    @model_validator(mode="after")
    def _check_keys_fit_driver(self) -> Self:
        driver = self.address.driver
        given = self.to_dict()
        misplaced = [
            key for key, owner in _DRIVER_OF_KEY.items() if key in given and owner != driver.name
        ]
        if driver.holds != "tables":
            misplaced += [key for key in ("links", "side_effects") if key in given]
        if misplaced:
            raise ValueError(f"'{misplaced[0]}' does not apply to the driver {driver.label}")
        return self

    @property
    def urls_with_queries(self) -> dict[str, str]:
        """The web URLs that have a query, by their keys. Unlike `to_dict`, this has the values."""
        urls = {"url": self.url, "update_url": self.update_url}
        return {key: url for key, url in urls.items() if url and Address.parse(url).web_query}

    def whole_dict(self) -> dict[str, Any]:
        """Return `to_dict` with the values of the queries. It must never be shown or stored."""
        return self.to_dict() | self.urls_with_queries

    def _web_queries(self) -> list[str]:
        return [Address.parse(url).web_query for url in self.urls_with_queries.values()]

    @property
    def has_secrets(self) -> bool:
        """Whether the definition holds a password, or a value in a web URL's query."""
        has_values = any(query != hide_values(query) for query in self._web_queries())
        return has_values or self.password is not None

    @property
    def lacks_query_values(self) -> bool:
        """Whether a web URL has `***` in place of a value."""
        return any(map(has_hidden_values, self._web_queries()))

    def without_secrets(self) -> Self:
        """Return the target as a front end may have it."""
        shown = self.to_dict()
        return self.replace(password=None, **{key: shown[key] for key in self.urls_with_queries})

    def with_query_values_of(self, stored: "Target") -> Self:
        """Replace each `***` in a web URL by the stored value, if that goes to the same account."""
        stored_urls = stored.urls_with_queries
        restored: dict[str, str] = {}
        for key, url in self.urls_with_queries.items():
            if key not in stored_urls:
                continue
            address = Address.parse(url)
            stored_address = Address.parse(stored_urls[key])
            if address.account == stored_address.account:
                query = restore_values(address.web_query, stored_address.web_query)
                restored[key] = str(replace(address, web_query=query))
        return self.replace(**restored)

    @property
    def account(self) -> tuple[object, ...]:
        """Everyone whom the target's password would be sent to."""
        update_account = Address.parse(self.update_url).account if self.update_url else None
        return self.address.account, update_account

    @property
    def address(self) -> Address:
        """The parts of the URL, together with the password."""
        password = self.password.get_secret_value() if self.password else None
        return replace(Address.parse(self.url), password=password)

    def with_absolute_path(self, folder: Path) -> Self:
        """Return the target with a file's path made absolute, starting from `folder`."""
        return self.replace(url=str(self.address.with_absolute_path(folder)))
