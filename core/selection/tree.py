"""What a purge does along each link: the user's choice, or else the default."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from ..model.definitions.purge import Action
from ..model.errors import Refused
from ..model.graph import reachable
from ..model.names import find, suggestion
from ..model.schema import Entity, Link
from ..targets.base.database import Database
from .emptying import children_first, links_among


@dataclass(frozen=True)
class Step:
    link: Link
    depth: int
    action: Action | None
    default: Action | None
    why: str


class LinkTree:
    def __init__(
        self, database: Database, root: Entity, related: Mapping[str, Action], orphans: list[Entity]
    ) -> None:
        self.database, self.root, self.orphans = database, root, orphans
        self._catalog = database.catalog
        self._chosen: dict[Link, Action] = self._resolve(related)
        self.steps = list(self._descend())
        self.deleted = list(dict.fromkeys([root, *(link.child for link in self.links("delete"))]))

    def links(self, action: Action) -> list[Link]:
        """Whatever would change a protected entity keeps its root instead."""
        return [step.link for step in self.steps if self.effective(step) == action]

    def effective(self, step: Step) -> Action | None:
        return "keep" if step.link.child in self._catalog.protected else step.action

    @cached_property
    def groups(self) -> list[list[Entity]]:
        """All that it deletes from, children first; a cycle shares a list."""
        return children_first(self.database, list(dict.fromkeys([*self.deleted, *self.orphans])))

    @cached_property
    def in_cycles(self) -> list[Entity]:
        return [
            entity for group in self.groups if links_among(self.database, group) for entity in group
        ]

    @property
    def unlinked(self) -> list[Entity]:
        return list(dict.fromkeys(link.child for link in self.links("unlink")))

    @property
    def families_overlap(self) -> bool:
        """Whether one row can belong to two roots, or be changed for both."""
        children = [
            self.root,
            *(link.child for link in self.links("delete") + self.links("unlink")),
        ]
        return len(set(children)) < len(children) or bool(self.in_cycles)

    @cached_property
    def unindexed(self) -> list[Link]:
        """Each batch reads all of such a table, and the database does so again for each row that it deletes."""
        catalog = self._catalog
        links = [
            *(step.link for step in self.steps),
            *(link for e in self.orphans for link in catalog.links_into(e)),
        ]
        slow = (link for link in links if not catalog.table(link.child).indexed(link.columns))
        return list({(link.child, link.columns): link for link in slow}.values())

    def _descend(self) -> Iterator[Step]:
        seen, path = {self.root}, [iter(self._catalog.links_into(self.root))]
        while path:
            if (link := next(path[-1], None)) is None:
                path.pop()
                continue
            default, why = self._default(link)
            action: Action | None = self._chosen.get(link) or default
            yield (step := Step(link, len(path), action, default, why))
            if self.effective(step) == "delete" and link.child not in seen:
                seen.add(link.child)
                path.append(iter(self._catalog.links_into(link.child)))

    def _default(self, link: Link) -> tuple[Action | None, str]:
        rule = link.on_delete.upper()
        if link.child in self._catalog.protected:
            return "keep", "protected"
        if link.on_delete == "cascade":
            return "delete", rule
        if link.on_delete in ("set null", "set default"):
            return ("unlink", rule) if self.cutting(link) else (None, f"{rule}, but NOT NULL")
        if link.on_delete != "no action":
            return None, rule
        nullable = any(
            self._catalog.table(link.child).column(name).nullable for name in link.columns
        )
        declared = "" if link.enforced else ", declared"
        return (None, f"nullable{declared}") if nullable else ("delete", f"NOT NULL{declared}")

    def cutting(self, link: Link) -> dict[str, str]:
        """The values that unlink a row; none if it cannot be unlinked."""
        table = self._catalog.table(link.child)
        columns = [table.column(name) for name in link.columns]
        if link.on_delete == "set default" and all(
            column.nullable or column.default for column in columns
        ):
            return {column.name: self.database.statements.default_of(column) for column in columns}
        # One NULL is enough, so a column that another link needs too, such as a tenant's id, is left alone.
        others = {
            name
            for other in self._catalog.links_from(link.child)
            if other != link
            for name in other.columns
        }
        nullable = self.database.catalog.nullable_columns(link)
        return dict.fromkeys([name for name in nullable if name not in others] or nullable, "NULL")

    def _resolve(self, related: Mapping[str, Action]) -> dict[Link, Action]:
        """A choice that fits no link is an error: whoever wrote it believes that it protects something."""
        catalog = self._catalog
        below = reachable(
            [self.root], lambda entity: (link.child for link in catalog.links_into(entity))
        )
        links = [link for entity in below for link in catalog.links_into(entity)]
        found: list[tuple[bool, list[Link], Action]] = [
            (*self._meant(name, links), action) for name, action in related.items()
        ]
        # A choice for one link wins over that for its whole entity.
        return {
            link: action
            for _, meant, action in sorted(found, key=lambda each: each[0])
            for link in meant
        }

    def _meant(self, name: str, links: list[Link]) -> tuple[bool, list[Link]]:
        if name not in self._catalog.entities and (
            exact := [link for link in links if str(link) == name]
        ):
            return True, exact
        parts = (
            None if name in self._catalog.entities else re.fullmatch(r"(.+?)\s*\((.*)\)\s*", name)
        )
        try:
            entity = self._catalog.entity(parts[1] if parts else name)
            meant = [link for link in links if link.child == entity]
            if parts:
                known = [column.name for column in self._catalog.table(entity).columns]
                columns = {
                    find(part.strip(), known, "column", f"'{entity.name}'")
                    for part in parts[2].split(",")
                }
                meant = [link for link in meant if set(link.columns) == columns]
        except Refused as error:
            raise Refused(f"In 'related': {error}") from None
        if not meant:
            raise Refused(
                f"In 'related': no link leads from '{name}' to {self.root.name} or to what belongs to it."
                f"{suggestion(name, map(str, links))} If the database does not declare it, add it to the target."
            )
        return bool(parts), meant
