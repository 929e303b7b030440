"""What becomes of each staged row of an import: it is inserted, skipped, or loses a link.

All of this happens in the staging tables, before anything is written to the target.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from ...model.errors import TargetError
from ...model.graph import components
from ...model.schema import Column, Entity, Link
from ...model.wording import counted
from ...targets.base.conditions import dangling, has_parent
from ...targets.base.sql import FALSE, Sql, all_of, unless
from ...writes.errors import errors_about
from .destination import ImportDestination
from .staging import ImportedRows

_LOOSE_COLLATION = re.compile("(?i)_ci$|nocase|rtrim|[.]")
"""Matches the collations that ignore case or trailing spaces.

A name with a schema is PostgreSQL's, of which a file names only the nondeterministic collations.
"""


def _compares_loosely(column: Column) -> bool:
    return column.type.endswith("citext") or bool(_LOOSE_COLLATION.search(column.collation or ""))


class ConflictResolver:
    """Resolves the rows whose key is taken, and the links that lead to no row."""

    def __init__(
        self,
        destination: ImportDestination,
        tables: Mapping[Entity, ImportedRows],
        skip_conflicts: bool,
        warn: Callable[[str], None],
    ) -> None:
        self._database = destination.database
        self._links = destination.links
        self._tables = tables
        self._skip_conflicts = skip_conflicts
        self._warn = warn
        self.links_from: dict[Entity, list[Link]] = {entity: [] for entity in tables}
        for link in destination.links:
            self.links_from[link.child].append(link)

    def resolve(self) -> None:
        """Leave staged only the rows that can be inserted."""
        # Links come first, so that a row which an earlier import unlinked is found as it was left.
        self._resolve_links()
        had_conflicts = False
        for rows in self._tables.values():
            with errors_about(rows.entity):
                had_conflicts |= self.resolve_keys(rows)
        if had_conflicts:
            # A row that was skipped for another unique key than its own cannot be pointed to.
            self._resolve_links()

    def resolve_keys(self, rows: ImportedRows) -> bool:
        """Unstage the rows whose key the target has. Return whether any of them differ there."""
        if rows.is_new or not rows.rows or not self._database.exists(rows.entity):
            return False
        rows.counts["present"] += rows.present.unstage()
        conflicting = rows.pin(rows.conflicts()) if rows.rows else None
        if not conflicting:
            return False
        first_row = rows.describe_row(conflicting)
        conflicts = rows.remove(conflicting)
        rows.counts.update(conflicts=conflicts, skipped=conflicts)
        others = f", as do {counted(conflicts - 1, 'other')}" if conflicts > 1 else ""
        if not self._skip_conflicts:
            raise TargetError(
                f"{first_row} has the key of a different row in the target{others}."
                " To keep the target's, skip conflicts (--on-conflict skip)."
            )
        warning = (
            f"{rows.entity.name}: {first_row} has the key of a different row{others},"
            " and is skipped."
        )
        if any(link.parent == rows.entity for link in self._links):
            warning += " Rows that point to it will point to the target's."
        self._warn(warning)
        return True

    def _resolve_links(self) -> None:
        """Skip the rows whose mandatory link leads nowhere, and cut such optional links."""
        nullable_columns = self._database.catalog.nullable_columns
        parents_first = components(
            list(self._tables), lambda entity: (link.parent for link in self.links_from[entity])
        )
        for group in parents_first:
            links = [link for entity in group for link in self.links_from[entity]]
            is_cycle = any(link.parent in group for link in links)
            mandatory = [link for link in links if not nullable_columns(link)]
            optional = [link for link in links if nullable_columns(link)]
            self._apply(self._skip_orphans, mandatory, is_cycle)
            self._apply(self._unlink_orphans, optional, is_cycle)

    def _apply(self, resolve: Callable[[Link], int], links: Sequence[Link], is_cycle: bool) -> None:
        """Resolve each link. In a cycle that can break further links, so it is repeated."""
        while True:
            changed = 0
            for link in links:
                if self._tables[link.child].rows:
                    with errors_about(link.child):
                        changed += resolve(link)
            if not (changed and is_cycle):
                return

    def _skip_orphans(self, link: Link) -> int:
        rows = self._tables[link.child]
        # A row whose key is taken stays for now, to be counted as a conflict. If it were skipped
        # here, the rows that point to it would find a stranger without any warning.
        is_taken = FALSE
        if rows.key and not rows.is_new:
            is_taken = rows.has_live_row(rows.same_key_as_live())
        orphans = rows.pin(all_of([self._is_orphan(link), unless(is_taken)]))
        if not orphans:
            return 0
        self._check_spelling(link, orphans)
        skipped = rows.remove(orphans)
        rows.counts["skipped"] += skipped
        self._warn(f"{link} is mandatory, so rows whose {link.parent.name} is missing are skipped.")
        return skipped

    def _unlink_orphans(self, link: Link) -> int:
        rows = self._tables[link.child]
        orphans = rows.pin(self._is_orphan(link))
        if not orphans:
            return 0
        self._check_spelling(link, orphans)
        self._warn(
            f"{link} is optional, so it is set to NULL where the {link.parent.name} is missing."
        )
        return rows.set_to_null(self._database.catalog.nullable_columns(link), orphans)

    def _is_orphan(self, link: Link) -> Sql:
        """Return the condition for staged rows whose parent is neither staged nor in the target."""
        parent = self._tables.get(link.parent)
        to_live = replace(link, child=self._tables[link.child].table)
        links: list[Link] = []
        if parent and parent.has(link.references):
            links.append(replace(to_live, parent=parent.table, parent_partitions=()))
        if not (parent and parent.is_new):
            links.append(to_live)
        first, *others = links
        conditions: list[Sql] = [dangling(self._database, first)]
        for other in others:
            conditions.append(f"NOT {has_parent(self._database, other)}")
        return all_of(conditions)

    def _check_spelling(self, link: Link, orphans: Sql) -> None:
        """Raise if a link held only by its source's collation, as from 'nl' to 'NL'.

        Such a row has its parent, so it must not be skipped or unlinked in silence.
        """
        child, parent = self._tables[link.child], self._tables.get(link.parent)
        if not parent or not parent.has(link.references):
            return
        packed = dict(zip(parent.columns, parent.packed_columns, strict=True))
        is_loose = [_compares_loosely(packed[name].column) for name in link.references]
        if not any(is_loose):
            return

        def folded(rows: ImportedRows, columns: Sequence[str]) -> list[Sql]:
            values = zip(rows.values(columns).values(), is_loose, strict=True)
            return [f"lower(rtrim({value}))" if loose else value for value, loose in values]

        has_similar_parent = self._database.dialect.in_key_set(
            folded(child, link.columns), folded(parent, link.references), parent.name, sought=False
        )
        misspelled = all_of([orphans, has_similar_parent])
        if self._database.exists(child.table, misspelled):
            raise TargetError(
                f"{child.describe_row(misspelled, link.columns)} points to a row of"
                f" {link.parent.name} that is spelled differently, which only its source took for"
                " the same. Make the two equal there."
            )
