"""Which column of a source goes to which of its destination, and which of them are the key."""

from dataclasses import dataclass

from ..model.definitions.route import Route
from ..model.errors import Refused
from ..model.names import find
from ..model.schema import Column, Table


@dataclass(frozen=True)
class Mapping:
    sources: list[Column]
    names: list[str]
    """The destination's columns, in the same order."""
    key: list[str]
    """Of those."""

    def source_of(self, name: str) -> Column:
        return self.sources[self.names.index(name)]


def paired(columns: dict[str, str], source: Table, destination: Table | None) -> dict[str, Column]:
    """For each of the destination's columns that is written, the source's. With no table, any name will do."""
    pairs: dict[str, Column] = {}
    for name, origin in (
        columns or {column.name: column.name for column in source.columns}
    ).items():
        try:
            column = destination and destination.column(name)
        except Refused as error:
            raise Refused(
                str(error) if columns else f"{error} {_advice(source, destination)}"
            ) from None
        if column and column.generated:
            if columns:
                raise Refused(
                    f"The column '{column.name}' is generated, so nothing can be written to it."
                )
        elif (name := column.name if column else name) in pairs:
            raise Refused(f"The destination's column '{name}' is given twice.")
        else:
            pairs[name] = source.column(origin)
    return pairs


def _advice(source: Table, destination: Table | None) -> str:
    known = {column.name.casefold() for column in destination.columns} if destination else set()
    foreign = all(
        not column.type and column.name.casefold() not in known for column in source.columns
    )
    return (
        "A file's first line must be its header."
        if foreign
        else "To send only some columns, set 'columns'."
    )


def mapping_of(route: Route, source: Table, destination: Table | None) -> Mapping:
    pairs = paired(route.columns, source, destination)
    if not (wanted := route.key or source.key):
        raise Refused(
            "The source has no primary key. Say which columns tell its rows apart, with 'key'."
        )
    # In an order that does not depend on how it was written, since a route's ledger goes by it.
    order = [*source.key, *(column.name for column in source.columns)]
    key = sorted(
        {_key_column(name, pairs) for name in wanted},
        key=lambda name: (order.index(pairs[name].name), name),
    )
    return Mapping(list(pairs.values()), list(pairs), key)


def _key_column(name: str, pairs: dict[str, Column]) -> str:
    """By its name in the source, or else by that in the destination."""
    by_source = {column.name: own for own, column in pairs.items()} | {
        n: n for n, c in pairs.items() if c.name == n
    }
    known = {own: own for own in pairs} | by_source
    return known[find(name, known, "key column", "the columns that are sent")]
