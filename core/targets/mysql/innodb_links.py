"""Read InnoDB's own list of foreign keys, which hides none but needs the PROCESS right."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ...model.schema import Entity
from ..base.sql import TRUE, Sql, bound, where
from .variables import Variables

_ACTS_ON_DELETE = 0b0011
_ACTS_ON_UPDATE = 0b1100
"""In the list's `type`, each of the two events has a bit for CASCADE and a bit for SET NULL."""


class InnoDBLink(NamedTuple):
    """A foreign key as InnoDB lists it. Tables are named as by `InnoDBLinks.name_of`."""

    parent: str
    child: str
    name: str
    rules: int
    from_working_copy: bool
    """Whether the child is the copy of a table that an ALTER TABLE is building."""

    @property
    def acts_on_delete(self) -> bool:
        return bool(self.rules & _ACTS_ON_DELETE)

    @property
    def acts_on_update(self) -> bool:
        return bool(self.rules & _ACTS_ON_UPDATE)


class InnoDBLinks:
    """Finds the foreign keys into some tables, whether or not the account may see their tables."""

    def __init__(
        self, rows: Callable[[Sql], list[Any]], variables: Variables, *, mariadb: bool
    ) -> None:
        self._rows = rows
        self._variables = variables
        self._mariadb = mariadb

    def name_of(self, entity: Entity) -> str:
        """Return `schema/table`. It is never split again, since either part may hold a slash."""
        return self._variables.fold(f"{entity.schema}/{entity.table}")

    def read(self, parents: Sequence[Entity] = ()) -> list[InnoDBLink]:
        """Return the links as they are now: all of them, or at least those into the `parents`."""
        view = "innodb_sys_foreign" if self._mariadb else "innodb_foreign"
        parent, child = self._decoded("ref_name"), self._decoded("for_name")
        condition = TRUE
        if parents:
            names: list[Sql] = [f"LOWER({bound(self.name_of(entity))})" for entity in parents]
            condition = f"LOWER({parent}) IN ({', '.join(names)})"
        rows = self._rows(
            f"SELECT {parent}, {child}, id, type, for_name LIKE '%/#sql%'"
            f" FROM information_schema.{view}{where(condition)}"
        )
        fold = self._variables.fold
        return sorted(
            InnoDBLink(fold(parent_name), fold(child_name), name, rules, bool(is_copy))
            for parent_name, child_name, name, rules, is_copy in rows
        )

    def _decoded(self, column: Sql) -> Sql:
        """MariaDB lists names as they are in the file system, where `ü` is `@1o`."""
        if not self._mariadb:
            return f"CONVERT({column} USING utf8mb4)"
        schema = _from_file_name(f"SUBSTRING_INDEX({column}, '/', 1)")
        table = _from_file_name(f"SUBSTRING_INDEX({column}, '/', -1)")
        needs_decoding = f"{column} LIKE '%@%' AND {column} NOT LIKE '%/#sql%'"
        plain = f"CONVERT({column} USING utf8mb4)"
        return f"IF({needs_decoding}, CONCAT({schema}, '/', {table}), {plain})"


def _from_file_name(name: Sql) -> Sql:
    return f"CONVERT(CONVERT(CAST({name} AS BINARY) USING filename) USING utf8mb4)"
