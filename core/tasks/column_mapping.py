"""Which column of a source goes to which of its destination, and which of them are the key."""

from dataclasses import dataclass

from ..model.definitions.route import Route
from ..model.errors import Refused
from ..model.names import find
from ..model.schema import Column, Table


@dataclass(frozen=True)
class ColumnMapping:
    """The columns that a route sends."""

    sources: list[Column]
    """The source's columns."""
    names: list[str]
    """The names of the destination's columns, in the same order as `sources`."""
    key: list[str]
    """The names of the destination's columns that tell rows apart."""

    def source_of(self, name: str) -> Column:
        """Return the source's column that is written to the destination's column `name`."""
        return self.sources[self.names.index(name)]


def pair_columns(
    columns: dict[str, str], source: Table, destination: Table | None
) -> dict[str, Column]:
    """Return the source's column for each destination column that is written, by its name.

    `columns` is the definition's map from destination to source names. If it is empty, every source
    column goes to the column of the same name, unless that one is generated. A destination that has
    no table, such as a new file, accepts any name.
    """
    is_explicit = bool(columns)
    if not is_explicit:
        columns = {column.name: column.name for column in source.columns if not column.hidden}
    pairs: dict[str, Column] = {}
    for name, source_name in columns.items():
        if destination:
            try:
                column = destination.column(name)
            except Refused as error:
                if is_explicit:
                    raise Refused(str(error)) from None
                raise Refused(f"{error} {_advice_on_missing_column(source, destination)}") from None
            if column.generated and is_explicit:
                raise Refused(
                    f"The column '{column.name}' is generated, so nothing can be written to it."
                )
            if column.generated:
                continue
            name = column.name
        if name in pairs:
            raise Refused(f"The destination's column '{name}' is given twice.")
        pairs[name] = source.column(source_name)
    return pairs


def _advice_on_missing_column(source: Table, destination: Table) -> str:
    """Say how to mend a source that has a column which the destination lacks.

    If no column has a type or a matching name, the source is probably a file with no header line.
    """
    known = {column.name.casefold() for column in destination.columns}
    if all(not column.type and column.name.casefold() not in known for column in source.columns):
        return "A file's first line must be its header."
    return "To send only some columns, set 'columns'."


def map_columns(route: Route, source: Table, destination: Table | None) -> ColumnMapping:
    """Resolve a route's `columns` and `key` against its two tables."""
    pairs = pair_columns(route.columns, source, destination)
    key_names = route.key or [name for name in source.key if not source.column(name).hidden]
    if not key_names:
        raise Refused(
            "The source has no primary key. Say which columns tell its rows apart, with 'key'."
        )
    # A route's ledger is filed under its key columns. So their order must not depend on the order
    # in which the definition lists them.
    source_order = [*source.key, *(column.name for column in source.columns)]
    key = sorted(
        {_key_column(name, pairs) for name in key_names},
        key=lambda name: (source_order.index(pairs[name].name), name),
    )
    return ColumnMapping(list(pairs.values()), list(pairs), key)


def _key_column(name: str, pairs: dict[str, Column]) -> str:
    """Return the destination's name for a key column.

    `name` is taken as the source's name if it can be, and else as the destination's. If a source
    column is sent to several columns, the one that has its own name is the key.
    """
    by_destination_name = {destination: destination for destination in pairs}
    by_source_name = {source.name: destination for destination, source in pairs.items()}
    same_name = {
        destination: destination
        for destination, source in pairs.items()
        if source.name == destination
    }
    known = by_destination_name | by_source_name | same_name
    return known[find(name, known, "key column", "the columns that are sent")]
