"""How PostgreSQL compares the columns of a declared link whose types differ."""

from ...model.schema import Column, Equality, Link
from ..base.readings import (
    INTEGER_PATTERN,
    UUID_PATTERN,
    ComputedColumn,
    Reading,
    Readings,
    holds_whole_numbers,
    incomparable_error,
    same_family,
)
from ..base.sql import Sql, bound, trusted
from .equality import DEFAULT_COLLATION, operand

_BIGINT_RANGE: Sql = "-9223372036854775808 AND 9223372036854775807"


def readings(link: Link, child: Column, parent: Column) -> Readings:
    """Return the readings of two linked columns. Raise `Refused` if there are none that fit."""
    if child.kind == parent.kind == "text" and _loose_rules(child) != _loose_rules(parent):
        return Readings(child=_compared_like(parent, child))
    if child.type == parent.type:
        return Readings()
    pair = Readings(_reading(child, parent), _reading(parent, child))
    if not any(pair) and not same_family(child, parent):
        raise incomparable_error(link, child, parent)
    return pair


def _reading(column: Column, other: Column) -> Reading | None:
    if column.kind == "enum" and other.kind in ("text", "enum"):
        return _enum_as_text(column)
    if column.kind == "text" and holds_whole_numbers(other):
        return _text_as_number(column, other)
    if column.kind == "text" and other.kind == "uuid":
        return _text_as_uuid(column)
    return None


def _is_citext(column: Column) -> bool:
    return column.type.rpartition(".")[2] == "citext"


def _loose_rules(column: Column) -> str | None:
    """Name the type or the collation by which different texts are equal in the column, if any."""
    return "citext" if _is_citext(column) else column.collation


def _compared_like(parent: Column, child: Column) -> Reading:
    """Read the child's text as the parent compares it, since its application looks it up there."""
    type_name = parent.type if _is_citext(parent) else "text"
    collation = parent.equality.left_collation or DEFAULT_COLLATION
    equality = Equality(
        parent.equality.operator, left_collation=collation, right_collation=collation
    )

    def spell(key: Sql) -> list[Sql]:
        collation = child.equality.left_collation or DEFAULT_COLLATION
        return [operand(_as_stored(f"{key}::text", child), "", collation)]

    return Reading(
        ComputedColumn(child.name, type_name, "text", equality=equality),
        lambda text: operand(f"{text}::text", type_name),
        None if _loose_rules(parent) else spell,
    )


def _text_as_number(column: Column, other: Column) -> Reading:
    """Read a bigint where the other end is an integer, whose index would not take a numeric."""

    def read(text: Sql) -> Sql:
        value = f"{text}::text::numeric"
        if other.kind == "integer":
            value = f"CASE WHEN {value} BETWEEN {_BIGINT_RANGE} THEN {text}::text::bigint END"
        return f"CASE WHEN {_matches(text, INTEGER_PATTERN)} THEN {value} END"

    type_name = "bigint" if other.kind == "integer" else "numeric"
    return Reading(
        ComputedColumn(column.name, type_name, other.kind),
        read,
        spell=lambda key: [_as_stored(f"{key}::text", column)],
    )


def _text_as_uuid(column: Column) -> Reading:
    return Reading(
        ComputedColumn(column.name, "uuid", "uuid"),
        read=lambda text: f"CASE WHEN {_matches(text, UUID_PATTERN)} THEN {text}::text::uuid END",
        spell=lambda key: [
            _as_stored(f"{key}::text", column),
            _as_stored(f"upper({key}::text)", column),
        ],
    )


def _enum_as_text(column: Column) -> Reading:
    def spell(key: Sql) -> list[Sql]:
        labels = ", ".join(map(bound, column.choices)) or "NULL"
        type_name = trusted(column.type)  # The catalog wrote it.
        return [f"CASE WHEN {key}::text IN ({labels}) THEN {key}::text::{type_name} END"]

    return Reading(ComputedColumn(column.name, "text", "text"), lambda enum: f"{enum}::text", spell)


def _matches(text: Sql, pattern: str) -> Sql:
    """Match a whole text. A pattern cannot be used under a collation that ignores case."""
    return f'{text}::text COLLATE "C" ~ {bound(f"^{pattern}$")}'


def _as_stored(text: Sql, column: Column) -> Sql:
    """Give a text the type that the column's index compares, without any limit on its length."""
    if column.type.startswith(("character(", "bpchar")):
        return f"{text}::bpchar"
    if _is_citext(column):
        return f"{text}::{trusted(column.type)}"  # The catalog wrote the type's name.
    return text
