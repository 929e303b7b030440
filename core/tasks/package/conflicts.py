"""What becomes of each staged row of an import: it is inserted, skipped, or loses a link.

All of this happens in the staging tables, before anything is written to the target.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from ...model.definitions.package import OnConflict
from ...model.errors import TargetError
from ...model.schema import Column, Entity, Link
from ...model.wording import counted
from ...targets.base.conditions import dangling, has_parent
from ...targets.base.sql import FALSE, Sql, all_of, any_of, unless
from ...writes.errors import errors_about
from .dependants import Dependants, between_staged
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
        on_conflict: OnConflict,
        warn: Callable[[str], None],
    ) -> None:
        self._database = destination.database
        self._links = destination.links
        self._tables = tables
        self._on_conflict = on_conflict
        self._parents_first = destination.parents_first
        self._warn = warn
        self.links_from: dict[Entity, list[Link]] = {entity: [] for entity in tables}
        for link in destination.links:
            self.links_from[link.child].append(link)

    def resolve(self) -> None:
        """Leave staged only the rows that can be inserted."""
        # Links come first, so that a row which an earlier import unlinked is found as it was left.
        self._resolve_links()
        conflicting = self._find_conflicts() if self._on_conflict != "fail" else {}
        had_conflicts = False
        for rows in self._tables.values():
            with errors_about(rows.entity):
                had_conflicts |= self.resolve_keys(rows)
                if self._on_conflict == "skip" and rows.entity in conflicting:
                    self._skip_dependants(rows, conflicting[rows.entity])
        if had_conflicts and self._on_conflict == "attach":
            # A row that was skipped for another unique key than its own cannot be pointed to.
            self._resolve_links()

    def _find_conflicts(self) -> dict[Entity, Dependants]:
        """Return the conflicting rows by entity. With `skip`, all that lead to them are included.

        With `attach`, the rows that point to them are marked as attached. This comes before any row
        is unstaged, as a chain may pass through a row that the target has already.
        """
        conflicting: dict[Entity, Dependants] = {}
        for group in self._parents_first:
            links = [link for entity in group for link in self._staged_links(entity)]
            with errors_about(group[0]):
                if self._on_conflict == "skip":
                    conflicting |= self._find_in_group(group, links, conflicting)
                else:
                    conflicting |= self._find_in_group(group, [], conflicting)
                    self._mark_attached(links, conflicting)
        return conflicting

    def _find_in_group(
        self, group: list[Entity], links: list[Link], above: Mapping[Entity, Dependants]
    ) -> dict[Entity, Dependants]:
        """Return a group's conflicts, and the rows that `links` tie to them or to those `above`."""
        tables = {entity: self._tables[entity] for entity in group}
        differing: dict[Entity, Sql] = {entity: rows.differing() for entity, rows in tables.items()}
        from_above = [link for link in links if link.parent in above]
        if not from_above and not any(
            self._database.exists(tables[entity].table, differing[entity]) for entity in group
        ):
            return {}
        dependants = Dependants(tables, [link for link in links if link.parent in group])
        for entity in group:
            dependants.add(entity, differing[entity])
        for link in from_above:
            dependants.add(link.child, above[link.parent].pointed_to_by(link, tables[link.child]))
        dependants.spread()
        return {entity: dependants for entity in group if dependants.has_rows(entity)}

    def _staged_links(self, entity: Entity) -> list[Link]:
        """Return the links by which the entity's rows can point to rows of the file."""
        return [
            link
            for link in self.links_from[entity]
            if link.parent in self._tables and self._tables[link.parent].has(link.references)
        ]

    def _mark_attached(self, links: list[Link], conflicting: Mapping[Entity, Dependants]) -> None:
        for link in links:
            if link.parent in conflicting:
                rows = self._tables[link.child]
                has_live_parent = has_parent(self._database, replace(link, child=rows.table))
                lost_parent = conflicting[link.parent].pointed_to_by(link, rows)
                rows.mark("attached", all_of([lost_parent, has_live_parent]))

    def _skip_dependants(self, rows: ImportedRows, dependants: Dependants) -> None:
        skipped = rows.remove(dependants.rows_of(rows.entity))
        if skipped:
            rows.counts["skipped"] += skipped
            self._warn(
                f"{rows.entity.name}: skipping the conflicts also skips {counted(skipped, 'row')}"
                " that would lead to a different row in the target."
            )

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
        if self._on_conflict == "fail":
            raise TargetError(
                f"{first_row} has the key of a different row in the target{others}."
                " To keep the target's, skip such rows with all that depends on them"
                " (--on-conflict skip), or let their dependants point to the target's"
                " (--on-conflict attach)."
            )
        warning = (
            f"{rows.entity.name}: {first_row} has the key of a different row{others},"
            " and is skipped."
        )
        is_parent = any(link.parent == rows.entity for link in self._links)
        if is_parent and self._on_conflict == "attach":
            warning += " Rows that point to it will point to the target's."
        self._warn(warning)
        return True

    def _resolve_links(self) -> None:
        """Skip the rows whose mandatory link leads nowhere, and cut such optional links."""
        nullable_columns = self._database.catalog.nullable_columns
        for group in self._parents_first:
            links = [link for entity in group for link in self.links_from[entity]]
            is_cycle = any(link.parent in group for link in links)
            mandatory = [link for link in links if not nullable_columns(link)]
            optional = [link for link in links if nullable_columns(link)]
            self._apply(partial(self._skip_orphans, group), mandatory, is_cycle)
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

    def _is_taken(self, rows: ImportedRows) -> Sql:
        """Return the condition for staged rows whose key, or one that links use, the target has."""
        if rows.is_new:
            return FALSE
        referenced = [set(link.references) for link in self._links if link.parent == rows.entity]
        return any_of(
            rows.has_live_row(rows.equals_live(key))
            for key in rows.unique_keys
            if key == rows.key or any(set(key) <= columns for columns in referenced)
        )

    def _skip_orphans(self, group: list[Entity], link: Link) -> int:
        rows = self._tables[link.child]
        # A row whose key is taken stays for now, to be counted as a conflict. If it were skipped
        # here, the rows that point to it would find a stranger without any warning.
        orphans = rows.pin(all_of([self._is_orphan(link), unless(self._is_taken(rows))]))
        if not orphans:
            return 0
        self._check_spelling(link, orphans)
        self._warn(f"{link} is mandatory, so rows whose {link.parent.name} is missing are skipped.")
        skipped = 0
        for entity, condition in self._with_chains(group, link.child, orphans).items():
            removed = self._tables[entity].remove(condition)
            self._tables[entity].counts["skipped"] += removed
            skipped += removed
        return skipped

    def _with_chains(self, group: list[Entity], entity: Entity, orphans: Sql) -> dict[Entity, Sql]:
        """Return conditions for the orphans, and for the rows in their cycle that need them.

        Without this, each row of a chain would take another pass over the whole table.
        """
        catalog = self._database.catalog
        cycle = [
            link
            for member in group
            for link in self._staged_links(member)
            if link.parent in group
            and not catalog.nullable_columns(link)
            and catalog.table(link.parent).is_unique(link.references)
        ]
        if not cycle:
            return {entity: orphans}
        tables = {member: self._tables[member] for member in group}
        not_taken: dict[Entity, Sql] = {
            member: unless(self._is_taken(rows)) for member, rows in tables.items()
        }
        chains = Dependants(tables, cycle, not_taken)
        chains.add(entity, orphans)
        chains.spread()
        return {member: chains.rows_of(member) for member in group}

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
            links.append(between_staged(link, self._tables[link.child], parent))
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
