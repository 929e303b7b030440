"""A few rows, for a person to look at."""

from collections.abc import Iterable, Sequence

from ..model.results.notice import Sample
from ..model.schema import Entity
from ..targets.base.database import Database
from ..targets.base.sql import where
from ..targets.base.transfer import SHOWN

IN_NOTICE = 1000
IN_PLAN = 5
_COLUMNS = 12
_LOOKED_AT = 500_000


def sample(
    database: Database,
    entity: Entity,
    conditions: Iterable[str],
    most: int,
    first: Sequence[str] = (),
) -> Sample:
    """From one condition after the other, until there are enough. The key and `first` are the first columns."""
    table = database.catalog.table(entity)
    names = list(dict.fromkeys([*table.key, *first, *(column.name for column in table.columns)]))[
        :_COLUMNS
    ]
    shown = ", ".join(
        database.transfer.shown(*field) for field in database.dialect.fields(entity, names)
    )
    order = (
        f" ORDER BY {', '.join(database.dialect.columns(database.dialect.name(entity), table.key))}"
        if table.key
        else ""
    )
    rows: list[tuple[str | None, ...]] = []
    for condition in conditions:
        found = database.rows(
            f"SELECT {shown} FROM {database.dialect.source(entity)}{where(condition)}{order} LIMIT {most - len(rows)}"
        )
        rows += [
            tuple(value and value.encode(errors="replace").decode() for value in row)
            for row in found
        ]
        if len(rows) >= most:
            break
    return Sample(columns=tuple(names), rows=tuple(rows))


def frequent_values(database: Database, entity: Entity, column: str) -> list[tuple[str, int]]:
    """Whole values only: one that was cut for show would match nothing."""
    ((name, found),) = database.dialect.fields(
        entity, [database.catalog.table(entity).column(column).name]
    )
    value = database.transfer.shown(name, found)
    some = f"SELECT {value} AS v FROM {database.dialect.source(entity)} WHERE {name} IS NOT NULL LIMIT {_LOOKED_AT}"
    rows = database.rows(
        f"SELECT min(v), count(*) FROM ({some}) AS besom_some"
        f" GROUP BY {database.dialect.exactly('v')} ORDER BY 2 DESC, 1 LIMIT 500"
    )
    counts = dict.fromkeys(found.choices, 0) | {
        text: count for text, count in rows if len(text) < SHOWN
    }
    return sorted(counts.items(), key=lambda pair: -pair[1])
