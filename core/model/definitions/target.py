"""The definition of a target."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from ..base import Definition, Identifier, Name
from ..filters.parser import Filter
from ..units import Duration, PositiveDuration
from .address import Address


def _variable(name: str) -> str:
    if not name.isidentifier():
        raise ValueError("must be the name of an environment variable, such as APP_PASSWORD")
    return name


Variable = Annotated[str, AfterValidator(_variable)]


def _update_url(url: str) -> str:
    address = Address.parse(url)
    if not address.driver.web or address.password:
        raise ValueError(
            "must be an http or https URL with no password in it. The target's own is used"
        )
    return str(address)


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise ValueError(
            f"'{name[:40]}' is not an encoding. Write one such as utf-8, cp1252 or utf-16"
        ) from None
    return name


def _separator(text: str) -> str:
    text = "\t" if text.lower() in ("tab", "\\t") else text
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
    def _pairs(self) -> Self:
        if len(self.columns) != len(self.references):
            raise ValueError("columns and references must be equally many")
        return self


class Target(Definition):
    name: Name
    url: Annotated[str, AfterValidator(lambda url: str(Address.parse(url)))]
    update_url: Annotated[str, AfterValidator(_update_url)] | None = None
    """For SPARQL. Default: the URL itself."""
    encoding: Annotated[str, AfterValidator(_encoding)] = "utf-8"
    separator: Annotated[str, AfterValidator(_separator)] | None = None
    """For CSV. Default: the one that the header holds."""
    password: SecretStr | None = Field(default=None, exclude=True)
    password_env: Variable | None = None
    read_only: bool = False
    protected: tuple[Identifier, ...] = ()
    links: tuple[DeclaredLink, ...] = ()
    connect_timeout: PositiveDuration = Duration.parse("10 seconds")
    lock_timeout: PositiveDuration = Duration.parse("5 seconds")
    request_timeout: PositiveDuration = Duration.parse("30 seconds")
    queue: Name | None = None
    """With Celery: the queue of the workers that are to take its tasks."""

    @model_validator(mode="before")
    @classmethod
    def _move_password_out_of_url(cls, data: Any) -> Any:
        try:
            password = Address.parse(data["url"]).password
        except (ValueError, KeyError, TypeError, AttributeError):
            return data  # Reported for the field itself.
        return data if password is None else {**data, "password": password}

    @model_validator(mode="after")
    def _keys_fit_driver(self) -> Self:
        driver, given = self.address.driver, self.to_dict()
        owners = {"update_url": "sparql", "encoding": "csv", "separator": "csv"}
        wrong = [key for key, owner in owners.items() if key in given and owner != driver.name]
        if wrong := wrong or ["links"] * bool(self.links and driver.holds != "tables"):
            raise ValueError(f"'{wrong[0]}' does not apply to the driver {driver.label}")
        return self

    @property
    def account(self) -> tuple[object, ...]:
        """Everyone whom its password would be sent to."""
        return self.address.account, self.update_url and Address.parse(self.update_url).account

    @property
    def address(self) -> Address:
        password = self.password.get_secret_value() if self.password else None
        return replace(Address.parse(self.url), password=password)

    def anchored(self, folder: Path) -> Self:
        return self.replace(url=str(self.address.anchored(folder)))
