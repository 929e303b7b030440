"""The definition of a target."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from .address import Address
from .base import Definition, Identifier, Name
from .filter import Filter
from .units import Duration, PositiveDuration


def _variable(name: str) -> str:
    if not name.isidentifier():
        raise ValueError("must be the name of an environment variable, such as APP_PASSWORD")
    return name


Variable = Annotated[str, AfterValidator(_variable)]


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
    password: SecretStr | None = Field(default=None, exclude=True)
    password_env: Variable | None = None
    read_only: bool = False
    protected: tuple[Identifier, ...] = ()
    links: tuple[DeclaredLink, ...] = ()
    connect_timeout: PositiveDuration = Duration.parse("10 seconds")
    lock_timeout: PositiveDuration = Duration.parse("5 seconds")
    request_timeout: PositiveDuration = Duration.parse("30 seconds")

    @model_validator(mode="before")
    @classmethod
    def _move_password_out_of_url(cls, data: Any) -> Any:
        try:
            password = Address.parse(data["url"]).password
        except (ValueError, KeyError, TypeError, AttributeError):
            return data  # Reported for the field itself.
        return data if password is None else {**data, "password": password}

    @property
    def address(self) -> Address:
        password = self.password.get_secret_value() if self.password else None
        return replace(Address.parse(self.url), password=password)

    def anchored(self, folder: Path) -> Self:
        return self.but(url=str(self.address.anchored(folder)))
