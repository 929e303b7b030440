"""The definition of a package, and the requests to export one and to import a file."""

from typing import Annotated, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from ..base import Definition, Identifier, Model, Name, Remark, require_unique
from ..filters.parser import Filter
from .task import BaseTask

OnConflict: TypeAlias = Literal["fail", "skip"]
TO_OUTPUT = "-"


class Tenancy(Definition):
    column: Identifier
    entity: Identifier | None = None
    """The tenants themselves. Default: what the column points to."""
    label: Identifier | None = None
    provider: Identifier | None = None
    via: dict[Identifier, Identifier] = {}
    """For an entity without the column: the column of the one link that decides whose its rows are."""


class CustomFilter(Definition):
    name: Name
    description: Remark = ""
    entity: Identifier
    where: Filter


class Package(Definition):
    _NARROWING = ("entities", "tenancy", "entity_filters")

    name: Name
    description: Remark = ""
    target: Name
    entities: Annotated[tuple[Identifier, ...], Field(min_length=1)] | None = None
    """None for all."""
    tenancy: Tenancy | None = None
    custom_filters: tuple[CustomFilter, ...] = ()
    entity_filters: dict[Identifier, Filter] = {}

    @model_validator(mode="after")
    def _unique(self) -> Self:
        require_unique("custom filter", (each.name for each in self.custom_filters))
        return self


class Export(BaseTask):
    kind: Literal["export"]
    package: Package
    tenant: Identifier | None = None
    """None for all."""
    provider: Identifier | None = None
    filter: Name | None = None
    file: str = ""

    @property
    def targets(self) -> tuple[str, ...]:
        return (self.package.target,)

    @property
    def package_file(self) -> str:
        return self.file


class Import(BaseTask):
    kind: Literal["import"]
    file: str
    identity: str
    """Of the file that was checked, which no other has."""
    target: Name
    on_conflict: OnConflict = "fail"

    @property
    def targets(self) -> tuple[str, ...]:
        return (self.target,)

    @property
    def package_file(self) -> str:
        return self.file


class Tenant(Model):
    id: str
    label: str | None = None
    provider: str | None = None

    def __str__(self) -> str:
        return f"{self.label} ({self.id})" if self.label else self.id
