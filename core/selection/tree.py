"""What a purge does along each link that leads into a row that it deletes.

For each such link there are three actions: `delete` removes the referring rows too, `unlink` clears
their reference, and `keep` leaves their root alone. The user chooses under `related`; otherwise the
link's own definition may give a default. Only the catalog is read here, and no row.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..model.definitions.purge import Action
from ..model.errors import Refused
from ..model.graph import reachable
from ..model.names import find, suggestion
from ..model.schema import Entity, Link
from ..targets.base.database import Database
from ..targets.base.link_ends import link_ends
from ..targets.base.sql import Sql
from .emptying import children_first, links_among

_ENTITY_WITH_COLUMNS = re.compile(r"(?P<entity>.+?)\s*\((?P<columns>.*)\)\s*")


@dataclass(frozen=True)
class Step:
    """One link in the tree."""

    link: Link
    depth: int
    """The distance from the root entity. A link into the root entity has depth 1."""
    action: Action | None
    """The user's choice, or else the default. None means that the user has to choose."""
    default: Action | None
    reason: str
    """The fact about the link that decides its default, such as "CASCADE" or "nullable"."""


class LinkTree:
    """The links that a purge meets on its way down from the root entity, each with its action."""

    def __init__(
        self,
        database: Database,
        root: Entity,
        related: Mapping[str, Action],
        orphans: list[Entity],
        all_roots: Sequence[Entity] = (),
    ) -> None:
        """`all_roots` are the root entities of all trees that share the choices in `related`."""
        self.database = database
        self.root = root
        self.orphans = orphans
        """The parent entities whose rows go too, once the purge has removed their last referrer."""
        self._catalog = database.catalog
        self._choices: dict[Link, Action] = self._resolve_choices(related, all_roots or [root])
        self.steps = list(self._descend())
        """The links in depth-first order, as a plan shows them."""
        self.deleted = list(dict.fromkeys([root, *(link.child for link in self.links("delete"))]))
        """The entities that families are made of. The `orphans` are not among them."""

    def links(self, action: Action) -> list[Link]:
        """Return the links along which the purge takes that action."""
        return [step.link for step in self.steps if self.effective_action(step) == action]

    def is_chosen(self, link: Link) -> bool:
        """Tell whether `related` names the link."""
        return link in self._choices

    def effective_action(self, step: Step) -> Action | None:
        """Return the action that is really taken: a protected entity always keeps its root."""
        if step.link.child in self._catalog.protection.entities:
            return "keep"
        return step.action

    @cached_property
    def groups(self) -> list[list[Entity]]:
        """All entities that lose rows, children first. Entities in a cycle share a group."""
        return children_first(self.database, list(dict.fromkeys([*self.deleted, *self.orphans])))

    @cached_property
    def in_cycles(self) -> list[Entity]:
        """The entities that lose rows and lie on a cycle of links, even one to themselves."""
        cycles = [group for group in self.groups if links_among(self.database, group)]
        return [entity for cycle in cycles for entity in cycle]

    @property
    def unlinked(self) -> list[Entity]:
        """The entities in which rows lose a link."""
        return list(dict.fromkeys(link.child for link in self.links("unlink")))

    @property
    def families_overlap(self) -> bool:
        """Whether one row can belong to two roots, or be changed for both."""
        changing = self.links("delete") + self.links("unlink")
        ways_in = [self.root, *(link.child for link in changing)]
        return len(set(ways_in)) < len(ways_in) or bool(self.in_cycles)

    @property
    def beyond_indexes(self) -> list[Link]:
        """The links whose columns are compared in a way that no index on them can serve."""
        links = [step.link for step in self.steps]
        return [link for link in links if link_ends(self.database.dialect, link)[0].defeats_indexes]

    @cached_property
    def unindexed(self) -> list[Link]:
        """The links whose columns have no index, with one link for each index that is missing.

        Each batch reads all of such a table, and the database does so again for each deleted row.
        """
        links = [step.link for step in self.steps]
        for entity in self.orphans:
            links += self._catalog.links_into(entity)
        by_missing_index = {
            (link.child, link.columns): link
            for link in links
            if not self._catalog.table(link.child).indexed(link.columns)
        }
        return list(by_missing_index.values())

    def unlink_values(self, link: Link) -> dict[str, Sql]:
        """Return the new value for each column that unlinks a row, or nothing if none can."""
        table = self._catalog.table(link.child)
        columns = [table.column(name) for name in link.cleared_columns or link.columns]
        all_have_defaults = all(column.nullable or column.default for column in columns)
        if link.on_delete == "set default" and all_have_defaults:
            return {column.name: self.database.statements.default_of(column) for column in columns}
        nullable = self._catalog.nullable_columns(link)
        if link.match_full:
            return dict.fromkeys(nullable, "NULL")
        if link.on_delete == "set null" and all(column.name in nullable for column in columns):
            return {column.name: "NULL" for column in columns}
        if link.cleared_columns:
            return {}
        # The database has no rule that could be followed, and one NULL is enough to break the link.
        # So a column that another link needs too, such as a tenant's id, is left alone if possible.
        in_other_links: set[str] = set()
        for other in self._catalog.links_from(link.child):
            if other != link:
                in_other_links.update(other.columns)
        unshared = [name for name in nullable if name not in in_other_links]
        return dict.fromkeys(unshared or nullable, "NULL")

    def _descend(self) -> Iterator[Step]:
        """Yield the steps depth first. The links into an entity are visited once only."""
        visited = {self.root}
        # This is a stack and no recursion, because a chain of links may be very long.
        stack = [iter(self._catalog.links_into(self.root))]
        while stack:
            link = next(stack[-1], None)
            if link is None:
                stack.pop()
                continue
            default, why = self._default_action(link)
            action: Action | None = self._choices.get(link) or default
            step = Step(link, len(stack), action, default, why)
            yield step
            if self.effective_action(step) == "delete" and link.child not in visited:
                visited.add(link.child)
                stack.append(iter(self._catalog.links_into(link.child)))

    def _default_action(self, link: Link) -> tuple[Action | None, str]:
        """Return the link's default action, or None if it has none, and the reason in brief."""
        rule = link.on_delete.upper()
        if link.child in self._catalog.protection.entities:
            return "keep", "protected"
        if link.on_delete == "cascade":
            return "delete", rule
        if link.on_delete in ("set null", "set default"):
            if self.unlink_values(link):
                return "unlink", rule
            return None, f"{rule}, but NOT NULL"
        if link.temporal:
            return None, "PERIOD"
        if link.on_delete != "no action":
            return None, rule
        table = self._catalog.table(link.child)
        declared = "" if link.enforced else ", declared"
        if any(table.column(name).nullable for name in link.columns):
            return None, f"nullable{declared}"
        return "delete", f"NOT NULL{declared}"

    def _resolve_choices(
        self, related: Mapping[str, Action], roots: Sequence[Entity]
    ) -> dict[Link, Action]:
        """Turn the names in `related` into links. A link's own choice beats its entity's."""
        catalog = self._catalog
        below = reachable(roots, lambda entity: (link.child for link in catalog.links_into(entity)))
        candidates = [link for entity in below for link in catalog.links_into(entity)]
        by_entity: dict[Link, Action] = {}
        by_columns: dict[Link, Action] = {}
        for name, action in related.items():
            links, names_columns = self._links_named(name, candidates)
            choices = by_columns if names_columns else by_entity
            for link in links:
                choices[link] = action
        return by_entity | by_columns

    def _links_named(self, name: str, candidates: list[Link]) -> tuple[list[Link], bool]:
        """Return the links that `entity` or `entity(columns)` names, and whether it has columns.

        A name that fits no link is an error: whoever wrote it believes that it protects something.
        """
        parts = None
        if name not in self._catalog.entities:  # An entity's own name may hold parentheses.
            exact = [link for link in candidates if str(link) == name]
            if exact:
                return exact, True
            parts = _ENTITY_WITH_COLUMNS.fullmatch(name)
        try:
            entity = self._catalog.entity(parts["entity"] if parts else name)
            links = [link for link in candidates if link.child == entity]
            if parts:
                columns = self._columns_named(entity, parts["columns"])
                links = [link for link in links if set(link.columns) == columns]
        except Refused as error:
            raise Refused(f"In 'related': {error}") from None
        if not links:
            raise Refused(
                f"In 'related': no link leads from '{name}' to {self.root.name}"
                f" or to what belongs to it.{suggestion(name, map(str, candidates))}"
                " If the database does not declare it, add it to the target."
            )
        return links, parts is not None

    def _columns_named(self, entity: Entity, names: str) -> set[str]:
        """Return the catalog's spelling of column names that are separated by commas."""
        known = [column.name for column in self._catalog.table(entity).columns]
        return {
            find(name.strip(), known, "column", f"'{entity.name}'") for name in names.split(",")
        }
