"""Reading a few rows or values, as text for a person to look at."""

from collections.abc import Iterable, Sequence

from ..model.results.notice import Sample
from ..model.schema import Entity
from ..targets.base.database import Database
from ..targets.base.sql import Sql, number, where
from ..targets.base.transfer import SHOWN_CHARACTERS

_MAX_COLUMNS = 12
_MAX_ROWS_SCANNED = 500_000
_MAX_VALUES = 500


def sample(
    database: Database,
    entity: Entity,
    conditions: Iterable[Sql],
    most: int,
    first: Sequence[str] = (),
) -> Sample:
    """Read up to `most` rows, from one condition after the other, each in the order of the key.

    A wide table is cut to a few columns. The key's columns come first, and then those in `first`.
    """
    dialect = database.dialect
    table = database.catalog.table(entity)
    all_names = dict.fromkeys([*table.key, *first, *(column.name for column in table.columns)])
    names = list(all_names)[:_MAX_COLUMNS]
    texts = ", ".join(
        database.transfer.display_text(value, column)
        for value, column in dialect.fields(entity, names)
    )
    order: Sql = ""
    if table.key:
        order = f" ORDER BY {', '.join(dialect.columns(dialect.name(entity), table.key))}"
    rows: list[tuple[str | None, ...]] = []
    for condition in conditions:
        query = (
            f"SELECT {texts} FROM {dialect.source(entity)}{where(condition)}{order}"
            f" LIMIT {number(most - len(rows))}"
        )
        rows += [tuple(map(_encodable, row)) for row in database.rows(query)]
        if len(rows) >= most:
            break
    return Sample(columns=tuple(names), rows=tuple(rows))


def _encodable(text: str | None) -> str | None:
    """Replace what the database stored as text, but is no UTF-8, by question marks."""
    if not text:
        return text
    return text.encode(errors="replace").decode()


def frequent_values(database: Database, entity: Entity, column: str) -> list[tuple[str, int]]:
    """Return a column's most frequent values with their counts, for a filter editor to offer.

    Only the start of a large table is read. An enum's unused choices come last, with a count of 0.
    Values that had to be cut for display are left out, since a filter on one would match nothing.
    """
    dialect = database.dialect
    name = database.catalog.table(entity).column(column).name
    ((value, definition),) = dialect.fields(entity, [name])
    scanned = (
        f"SELECT {database.transfer.display_text(value, definition)} AS v"
        f" FROM {dialect.source(entity)}"
        f" WHERE {value} IS NOT NULL LIMIT {number(_MAX_ROWS_SCANNED)}"
    )
    rows = database.rows(
        f"SELECT min(v), count(*) FROM ({scanned}) AS besom_some"
        f" GROUP BY {dialect.as_exact_text('v')} ORDER BY 2 DESC, 1 LIMIT {number(_MAX_VALUES)}"
    )
    counts = dict.fromkeys(definition.choices if definition.kind == "enum" else (), 0)
    for text, count in rows:
        if len(text) < SHOWN_CHARACTERS:
            counts[text] = count
    return sorted(counts.items(), key=lambda item: item[1], reverse=True)
