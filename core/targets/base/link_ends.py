"""The two ends of a link, written so that they compare exactly and are found through an index."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

from ...model.schema import Column, Equality, Link
from .dialect import Dialect
from .readings import Reading
from .sql import TRUE, Sql, all_of, number


@dataclass(frozen=True)
class LinkEnd:
    """The columns of a link in its child, or those that it references in its parent."""

    dialect: Dialect
    link: Link
    is_child: bool
    readings: tuple[Reading | None, ...]
    equalities: tuple[Equality, ...]
    """These compare the other end's values, on the left, with this end's."""

    @property
    def names(self) -> tuple[str, ...]:
        return self.link.columns if self.is_child else self.link.references

    @property
    def is_converted(self) -> bool:
        """Whether any column has to be read in another form before it is compared."""
        return any(self.readings)

    @property
    def defeats_indexes(self) -> bool:
        """Whether no index on these columns can find the rows that the other end matches."""
        return all(reading and not reading.spell for reading in self.readings)

    def values(self, qualifier: Sql) -> list[Sql]:
        """Return the expressions that equal the `values` of the other end in a linked row."""
        if self.is_child:
            unconverted = self.dialect.link_columns(self.link, qualifier)
        else:
            unconverted = self.dialect.referenced_columns(self.link, qualifier)
        return self._converted(qualifier, unconverted)

    def keys(self, qualifier: Sql) -> list[Sql]:
        """Return the expressions to store in a key set that has the `key_columns`."""
        return self._converted(qualifier, self.dialect.columns(qualifier, self.names))

    def _converted(self, qualifier: Sql, unconverted: list[Sql]) -> list[Sql]:
        stored = self.dialect.columns(qualifier, self.names)
        return [
            reading.read(stored[position]) if reading else unconverted[position]
            for position, reading in enumerate(self.readings)
        ]

    def _columns(self) -> list[Column]:
        table = self.dialect.catalog.table(self.link.child if self.is_child else self.link.parent)
        return list(map(table.column, self.names))

    def key_columns(self) -> list[Column]:
        """Describe the columns of a key set that holds this end's `keys`.

        They compare as the link does, so that the set takes no two keys for the same one.
        """
        parent = self.dialect.catalog.table(self.link.parent)
        columns: list[Column] = []
        for position, column in enumerate(self._columns()):
            reading = self.readings[position]
            if reading:
                columns.append(reading.column)
                continue
            reference = parent.column(self.link.references[position])
            collation = reference.link_collation or reference.collation
            equality = self.equalities[position].reversed() if self.is_child else column.equality
            columns.append(replace(column, collation=collation, equality=equality))
        return columns

    def near(self, qualifier: Sql, others: Sequence[Sql]) -> Sql:
        """Return a condition that an index can answer, for the rows whose `values` are `others`.

        It may select further rows, so it never replaces the comparison itself.
        """
        stored = self.dialect.columns(qualifier, self.names)
        conditions: list[Sql] = []
        for position, column in enumerate(self._columns()):
            reading = self.readings[position]
            if reading and reading.spell:
                spellings = reading.spell(others[position])
                conditions.append(
                    self.dialect.in_list(stored[position], spellings, column.equality)
                )
        return all_of(conditions)

    def near_key_set(self, qualifier: Sql, keys: Sequence[Sql], source: Sql, sought: bool) -> Sql:
        """Do what `near` does, for the `keys` of all rows of `source`."""
        stored = self.dialect.columns(qualifier, self.names)
        values = self.values(qualifier)
        indexed: list[Sql] = []
        spellings: list[list[Sql]] = []
        equalities: list[Equality] = []
        for position, column in enumerate(self._columns()):
            reading = self.readings[position]
            if reading is None:
                equalities.append(self.equalities[position])
                indexed.append(values[position])
                spellings.append([keys[position]])
            elif reading.spell:
                equalities.append(column.equality)
                indexed.append(stored[position])
                spellings.append(reading.spell(keys[position]))
        if not indexed:
            return TRUE
        names: list[Sql] = [f"besom_{number(position)}" for position in range(len(indexed))]
        queries: list[Sql] = []
        for combination in product(*spellings):
            pairs = zip(combination, names, strict=True)
            selected = ", ".join(f"{spelling} AS {name}" for spelling, name in pairs)
            queries.append(f"SELECT {selected} FROM {source}")
        spelled = f"({' UNION ALL '.join(queries)}) AS besom_spelled"
        return self.dialect.equal_to_any(indexed, names, spelled, sought, equalities)


def link_ends(dialect: Dialect, link: Link) -> tuple[LinkEnd, LinkEnd]:
    """Return the child's end and the parent's. Raise `Refused` if they cannot be compared."""
    child_table = dialect.catalog.table(link.child)
    parent_table = dialect.catalog.table(link.parent)
    pairs = [
        dialect.readings(link, child_table.column(name), parent_table.column(reference))
        for name, reference in zip(link.columns, link.references, strict=True)
    ]
    equalities = dialect.link_equalities(link)
    for position, pair in enumerate(pairs):
        reading = pair.child or pair.parent
        if reading:
            equalities[position] = reading.column.equality
    child_readings, parent_readings = zip(*pairs, strict=True)
    from_child = tuple(equality.reversed() for equality in equalities)
    return (
        LinkEnd(
            dialect, link, is_child=True, readings=child_readings, equalities=tuple(equalities)
        ),
        LinkEnd(dialect, link, is_child=False, readings=parent_readings, equalities=from_child),
    )
