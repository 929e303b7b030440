"""How SQLite compares linked columns whose affinities or collations differ.

A foreign key gives the child's value the parent's affinity and collation. A plain comparison does
the same, except between a text parent and a child without a type. A declared link is stricter: a
text equals a number only if it is that number's plain spelling, so '07' does not point to 7.
"""

from collections.abc import Callable
from typing import Literal, TypeAlias

from ...model.schema import Column, Link
from ..base.readings import ComputedColumn, Reading, Readings
from ..base.sql import Sql

Affinity: TypeAlias = Literal["numeric", "text", "none"]
"""The affinities INTEGER, REAL and NUMERIC compare alike, so they are one here."""


def affinity(column: Column) -> Affinity:
    """Return a column's affinity, by the rules in section 3.1 of "Datatypes In SQLite"."""
    type_name = column.type.upper()
    if "INT" in type_name:
        return "numeric"
    if any(word in type_name for word in ("CHAR", "CLOB", "TEXT")):
        return "text"
    if not type_name or "BLOB" in type_name or (type_name == "ANY" and column.strict):
        return "none"
    return "numeric"


def link_collation(column: Column) -> str:
    """Return the collation by which links into the column compare."""
    return (column.link_collation or column.collation or "BINARY").upper()


def readings(link: Link, child: Column, parent: Column, collate: Sql) -> Readings:
    """Return the readings of two linked columns. `collate` is the parent's COLLATE clause."""
    collation = link_collation(parent)
    # Texts that are the same byte for byte are equal in an index with any collation.
    is_binary = collation == "BINARY"

    def reading(
        column: Column,
        type_name: str,
        read: Callable[[Sql], Sql],
        spell: Callable[[Sql], list[Sql]],
    ) -> Reading:
        return Reading(
            ComputedColumn(column.name, type_name, "any", collation=collation),
            lambda value: read(value) + collate,
            spell if is_binary else None,
        )

    def as_number(column: Column) -> Reading | None:
        if affinity(column) == "numeric":
            return None
        spell = _spell_as_text if affinity(column) == "text" else _spell_in_both_types
        return reading(column, "NUMERIC", _plain_text_as_number, spell)

    affinities = (affinity(child), affinity(parent))
    if link.declared and affinities[0] != affinities[1]:
        return Readings(as_number(child), as_number(parent))
    if affinities == ("none", "text"):
        return Readings(child=reading(child, "TEXT", _number_as_text, _spell_as_number_too))
    if (
        affinities[0] == affinities[1] != "numeric"
        and is_binary
        and link_collation(child) != collation
    ):
        type_name = "TEXT" if affinities[0] == "text" else ""
        return Readings(child=reading(child, type_name, lambda text: text, lambda key: [key]))
    return Readings()


def _plain_text_as_number(value: Sql) -> Sql:
    """Read '7' as 7, and any other spelling of a number as NULL. All else stays as it is."""
    as_number = f"CAST({value} AS NUMERIC)"
    # Compared with a CAST, a text is converted only if all of it is a number.
    return (
        f"CASE WHEN typeof({value}) <> 'text' OR {value} <> {as_number} THEN {value}"
        f" WHEN CAST({as_number} AS TEXT) = {value} COLLATE BINARY THEN {as_number} END"
    )


def _spell_as_text(key: Sql) -> list[Sql]:
    whole = f"CAST({key} AS INTEGER)"
    return [
        f"CASE WHEN typeof({key}) IN ('text', 'blob') THEN {key}"
        f" WHEN {key} = {whole} THEN CAST({whole} AS TEXT) ELSE CAST({key} AS TEXT) END"
    ]


def _spell_in_both_types(key: Sql) -> list[Sql]:
    return [*_spell_as_text(key), f"+{key}"]  # The plus takes a column's affinity away.


def _number_as_text(value: Sql) -> Sql:
    is_number = f"typeof({value}) IN ('integer', 'real')"
    return f"CASE WHEN {is_number} THEN CAST({value} AS TEXT) ELSE {value} END"


def _spell_as_number_too(key: Sql) -> list[Sql]:
    return [f"+{key}", f"+CAST({key} AS NUMERIC)"]
