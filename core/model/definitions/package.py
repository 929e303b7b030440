"""The definition of a package, and the requests to export one and to import a file."""

from typing import Annotated, Final, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from ..base import Definition, FreeText, Identifier, Model, Name, OrWord, require_unique
from ..filters.parser import Filter
from ..units import Duration
from .task import WEEK, BaseTask

OnConflict: TypeAlias = Literal["fail", "skip", "attach"]
Visibility: TypeAlias = Literal["shared", "private"]
ALL: Final = "all"
TO_OUTPUT = "-"
"""The file name that stands for standard output."""


class Tenancy(Definition):
    """How to tell which tenant each row belongs to."""

    column: Identifier
    entity: Identifier | None = None
    """The entity that lists the tenants. By default it is the one that `column` points to."""
    label: Identifier | None = None
    provider: Identifier | None = None
    via: dict[Identifier, Identifier] = {}
    """For an entity that lacks `column`, the column of the link that decides who owns its rows."""
    shared: Annotated[
        tuple[Identifier, ...] | Literal["all"], OrWord(ALL, f"or write '{ALL}'")
    ] = ()
    """The entities that no tenant owns, and that every tenant's export has whole."""
    private: tuple[Identifier, ...] = ()
    """The entities of which a tenant's export has only the rows that its rows point to."""


class CustomFilter(Definition):
    """A named filter on one entity, which can be chosen for an export."""

    name: Name
    description: FreeText = ""
    entity: Identifier
    where: Filter


class Package(Definition):
    """Which entities and rows of a target an export takes."""

    _NARROWING = ("entities", "tenancy", "entity_filters")

    name: Name
    description: FreeText = ""
    target: Name
    entities: Annotated[tuple[Identifier, ...], Field(min_length=1)] | None = None
    """None stands for all of the target's entities."""
    tenancy: Tenancy | None = None
    custom_filters: tuple[CustomFilter, ...] = ()
    entity_filters: dict[Identifier, Filter] = {}

    @model_validator(mode="after")
    def _check_unique_names(self) -> Self:
        require_unique("custom filter", (custom.name for custom in self.custom_filters))
        return self


class Export(BaseTask):
    """A request to export a package to a file."""

    kind: Literal["export"]
    package: Package
    tenant: Identifier | None = None
    """None stands for all tenants."""
    provider: Identifier | None = None
    filter: Name | None = None
    file: str = ""

    @property
    def targets(self) -> tuple[str, ...]:
        return (self.package.target,)

    @property
    def filter_text(self) -> str | None:
        parts: list[str] = []
        if self.tenant:
            parts.append(f"tenant {self.tenant}")
        if self.provider:
            parts.append(f"provider {self.provider}")
        for custom in self.package.custom_filters:
            if custom.name == self.filter:
                parts.append(f"{custom.entity}: {custom.where}")
        parts += [f"{entity}: {where}" for entity, where in self.package.entity_filters.items()]
        return "; ".join(parts) or None

    @property
    def package_file(self) -> str:
        return self.file


class Import(BaseTask):
    """A request to import a package's file into a target."""

    kind: Literal["import"]
    file: str
    identity: str
    """The identity of the file that was checked. No other file has the same."""
    target: Name
    on_conflict: OnConflict = "fail"

    @property
    def targets(self) -> tuple[str, ...]:
        return (self.target,)

    @property
    def retention(self) -> Duration:
        return WEEK

    @property
    def package_file(self) -> str:
        return self.file


class SharingChoice(Model):
    """An entity that is or has to be shared or private, with what its data suggests."""

    entity: str
    chosen: Visibility | None = None
    suggested: Visibility
    evidence: str


class Tenant(Model):
    """One tenant that an export can be made for."""

    id: str
    label: str | None = None
    provider: str | None = None

    def __str__(self) -> str:
        return f"{self.label} ({self.id})" if self.label else self.id
