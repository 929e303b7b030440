"""How MySQL compares the columns of a declared link whose types or collations differ.

Left to itself, the server takes '7f3a' for the number 7, and refuses to mix most collations. In a
statement that writes, a conversion that loses anything is an error, so each one is guarded.
"""

from ...model.schema import Column, Link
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

_BASIC_PLANE = r"\x{0}-\x{ffff}"
_REPERTOIRES: dict[str, str | None] = {
    "utf8mb4": None,
    "utf16": None,
    "utf16le": None,
    "utf32": None,
    "utf8mb3": _BASIC_PLANE,
    "utf8": _BASIC_PLANE,
    "ucs2": _BASIC_PLANE,
    "latin1": r"\x{0}-\x{7f}\x{81}\x{8d}\x{8f}\x{90}\x{9d}\x{a0}-\x{ff}€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ",
    "ascii": r"\x{0}-\x{7f}",
}
"""These are the characters of each character set, as a class in a pattern. None stands for all."""
_TEXTS = ("text", "enum")


def readings(link: Link, child: Column, parent: Column) -> Readings:
    """Return the readings of two linked columns. Raise `Refused` if there are none that fit."""
    if child.kind in _TEXTS and parent.kind in _TEXTS:
        if child.collation == parent.collation:
            return Readings()
        character_sets = {_character_set(child), _character_set(parent)}
        if len(character_sets) > 1 and not character_sets <= _REPERTOIRES.keys():
            raise incomparable_error(link, child, parent)
        return Readings(child=_in_collation_of(parent, child))
    pair = Readings(_reading(child, parent), _reading(parent, child))
    compared_as_bytes = {child.kind, parent.kind} == {"text", "binary"}
    if not (any(pair) or compared_as_bytes or same_family(child, parent)):
        raise incomparable_error(link, child, parent)
    return pair


def _reading(column: Column, other: Column) -> Reading | None:
    if column.kind == "text" and holds_whole_numbers(other):
        return Reading(
            ComputedColumn(column.name, "decimal(65,0)", "decimal"),
            read=lambda text: _cast_if_matching(text, INTEGER_PATTERN, "DECIMAL(65,0)"),
            # The addition drops the padding of a ZEROFILL column.
            spell=lambda key: [_collated(f"{key} + 0", column)],
        )
    if column.kind == "text" and other.kind == "uuid":
        return _text_as_uuid(column)
    return None


def _text_as_uuid(column: Column) -> Reading:
    def spell(key: Sql) -> list[Sql]:
        lower = _collated(f"CAST({key} AS CHAR)", column)
        if _rules(column).endswith("_ci"):
            return [lower]
        return [lower, f"UPPER({lower})"]

    return Reading(
        ComputedColumn(column.name, "uuid", "uuid"),
        lambda text: _cast_if_matching(text, UUID_PATTERN, "UUID"),
        spell,
    )


def _in_collation_of(parent: Column, child: Column) -> Reading:
    """Read the child's text in the parent's collation, in which its application looks it up."""

    def spell(key: Sql) -> list[Sql]:
        return [_converted(key, parent, child)]

    type_name = "varchar(255)" if child.type.startswith(("enum", "set")) else child.type
    return Reading(
        ComputedColumn(child.name, type_name, "text", collation=parent.collation),
        lambda text: _converted(text, child, parent),
        spell if _finds_all_equal(child, parent) else None,
    )


def _finds_all_equal(child: Column, parent: Column) -> bool:
    """Tell whether texts that are equal in the parent's collation are equal in the child's too."""
    if _rules(parent).endswith("bin"):
        return _ignores_trailing_spaces(child) or not _ignores_trailing_spaces(parent)
    both_unicode = all(_character_set(column).startswith("utf") for column in (child, parent))
    return both_unicode and _rules(child) == _rules(parent)


def _ignores_trailing_spaces(column: Column) -> bool:
    return "nopad" not in _rules(column) and "0900" not in _rules(column)


def _character_set(column: Column) -> str:
    return (column.collation or "").partition("_")[0]


def _rules(column: Column) -> str:
    """Return the name of the column's collation without its character set, such as general_ci."""
    return (column.collation or "").partition("_")[2]


def _converted(text: Sql, source: Column, destination: Column) -> Sql:
    """Convert a text between two columns' collations. It is NULL if a character would be lost."""
    converted = _collated(text, destination)
    repertoire = _REPERTOIRES.get(_character_set(destination))
    if repertoire is None or _character_set(source) == _character_set(destination):
        return converted
    return f"IF({_matches(text, f'[{repertoire}]*')}, {converted}, NULL)"


def _collated(value: Sql, column: Column) -> Sql:
    # The catalog supplied the name of the collation.
    character_set, collation = trusted(_character_set(column)), trusted(column.collation or "")
    return f"CONVERT({value} USING {character_set}) COLLATE {collation}"


def _cast_if_matching(text: Sql, pattern: str, type_name: Sql) -> Sql:
    return f"IF({_matches(text, pattern)}, CAST({text} AS {type_name}), NULL)"


def _matches(text: Sql, pattern: str) -> Sql:
    whole = bound(rf"\A{pattern}\z")
    return f"CONVERT({text} USING utf8mb4) COLLATE utf8mb4_bin REGEXP {whole}"
