"""This module words a target's columns and entities for a picker."""

from collections.abc import Sequence

from ...core.model.schema import Column, Entity
from ...core.model.wording import counted
from .picker import Option


def column_options(columns: Sequence[Column]) -> list[Option]:
    """Return an option for each column, with the column's type as its note."""
    return [Option(column.name, column.name, column.type) for column in columns]


def entity_options(entities: Sequence[Entity]) -> list[Option]:
    """Return an option for each entity, with the entity's estimated size as its note."""
    return [Option(entity.name, entity.name, size_label(entity)) for entity in entities]


def size_label(entity: Entity) -> str:
    """Describe the entity's estimated size. The text is empty if there is no estimate."""
    if entity.estimate is None:
        return ""
    return f"~{counted(entity.estimate, 'row')}" if entity.estimate else "empty"
