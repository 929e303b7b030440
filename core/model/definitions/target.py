"""The definition of a target."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from ..base import Definition, Identifier, Name
from ..filters.parser import Filter
from ..units import Duration, PositiveDuration
from .address import Address

_DRIVER_OF_KEY = {"update_url": "sparql", "encoding": "csv", "separator": "csv"}
"""The keys that apply to one driver alone."""


def _check_variable(name: str) -> str:
    if not name.isidentifier():
        raise ValueError("must be the name of an environment variable, such as APP_PASSWORD")
    return name


Variable = Annotated[str, AfterValidator(_check_variable)]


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
    url: Annotated[str, AfterValidator(lambda url: str(Address.parse(url)))]
    update_url: Annotated[str, AfterValidator(_check_update_url)] | None = None
    """The URL to which SPARQL updates are sent. By default it is `url`."""
    encoding: Annotated[str, AfterValidator(_check_encoding)] = "utf-8"
    separator: Annotated[str, AfterValidator(_read_separator)] | None = None
    """The separator of CSV files. By default it is the one that a file's header holds."""
    password: SecretStr | None = Field(default=None, exclude=True)
    password_env: Variable | None = None
    read_only: bool = False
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
