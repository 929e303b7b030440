"""The cleaner: checks everything, then empties entities in order, each in its own transaction."""

from dataclasses import dataclass, field
from heapq import merge

from ...archive.manifest import Manifest, TargetManifest
from ...model.definitions.cleaner import Cleaner
from ...model.errors import Refused
from ...model.graph import components
from ...model.results.run import Progress
from ...model.schema import Entity, Link
from ...model.wording import listed
from ...selection.emptying import certain_to_fail, children_first, effect, in_use, links_among
from ...targets.base.database import Database
from ...targets.base.documents import DocumentTarget
from ...targets.base.sql import TRUE, shown
from ..base import Context, Log, Place, Work, place
from ..changes import Changes
from ..removal import Group, Removal, statements
from ..structure import Structure
from .documents import DocumentEntity, held_in
from .tables import Listed, entities_of


@dataclass
class _Group:
    """What goes in one transaction: one entity, unless links tie several together."""

    members: list[Listed]
    truncates: bool = False
    empty_referrers: list[Entity] = field(default_factory=list)
    restarts: list[str] = field(default_factory=list)

    @property
    def database(self) -> Database:
        return self.members[0].database

    @property
    def entities(self) -> list[Entity]:
        return [member.entity for member in self.members]

    @property
    def label(self) -> str:
        return listed([entity.name for entity in self.entities])

    @property
    def where(self) -> tuple[str, str, int]:
        return self.database.target.name, self.label, self.members[0].row

    def deletions(self) -> list[Group]:
        return [
            dict.fromkeys(cycle, (TRUE,)) for cycle in children_first(self.database, self.entities)
        ]


class CleanerWork(Work):
    def __init__(self, cleaner: Cleaner, context: Context) -> None:
        super().__init__(context)
        self._cleaner = cleaner
        self._listed: dict[Place, Listed] = {}
        self._held: dict[Place, DocumentEntity] = {}
        self._groups: list[_Group] = []
        self._steps: list[_Group | DocumentEntity] = []
        self._untruncated: dict[str, list[str]] = {}

    def plan(self) -> None:
        self._find_entities()
        if self.log.errors:
            for row in self._cleaner.entities:
                self.log.tally(row.target, row.label, mode=row.mode)
            return
        self._groups = [_Group(members) for members in self._check_links()]
        if not self.context.preview:
            self._structures = {db: Structure(db, own) for db, own in self._by_database().items()}
        self._steps = list(merge(self._groups, self._held.values(), key=lambda step: step.where[2]))
        for item in (*self._listed.values(), *self._held.values()):
            self.touches.empties[item.place] = ".".join(item.where[:2])
        done: set[Place] = set()
        for group in self._steps:
            if isinstance(group, DocumentEntity):
                group.tally = self.log.tally(*group.where[:2], mode="delete")
                with self.context.blaming(*group.where):
                    group.check(self.context, listed=not self._cleaner.entities[group.row].all)
                continue
            with self.context.blaming(*group.where):
                self._choose_statements(group, done)
            for member in group.members:
                done.add(member.place)
                member.tally = self.log.tally(*member.where[:2], mode=member.mode)
                with self.context.blaming(*member.where):
                    self._check_entity(member, group)
        for why, names in self._untruncated.items():
            self.log.warn(f"DELETE stands in for TRUNCATE on {listed(names)}, as {why}.")

    def _find_entities(self) -> None:
        databases: dict[str, Database] = {}
        holders: dict[str, DocumentTarget] = {}
        for target in self._cleaner.targets:
            first_row = next(
                index for index, row in enumerate(self._cleaner.entities) if row.target == target
            )
            with self.context.blaming(target, row=first_row):
                if self.context.connections.target(target).address.driver.holds == "tables":
                    databases[target] = self.context.writable(target)
                elif self._cleaner.retention:
                    raise Refused(
                        "Only tables can be archived. Clean this target in a cleaner without 'undo'."
                    )
                else:
                    holders[target] = self.context.connections.documents(target)
        for index, row in enumerate(self._cleaner.entities):
            if documents := holders.get(row.target):
                with self.context.blaming(row.target, row.entity, index):
                    for held in held_in(documents, row, index, self.context):
                        self._held.setdefault(held.place, held)
            if database := databases.get(row.target):
                with self.context.blaming(row.target, row.entity, index):
                    for entity in entities_of(database, row):
                        item = Listed(database, entity, index, row, row.mode)
                        first = self._listed.setdefault(item.place, item)
                        if first is not item and not row.all:
                            self._listed_again(first, item)
                    if row.all and (
                        protected := [e.name for e in database.catalog.protected if e.in_all]
                    ):
                        self.log.warn(
                            f"{row.target}: 'all' leaves out what is protected: {listed(protected)}."
                        )

    def _listed_again(self, first: Listed, item: Listed) -> None:
        """A row that names an entity says how it goes, even where an earlier `all` says when."""
        if first.definition.all:
            first.definition, first.mode, first.row = item.definition, item.mode, item.row
        elif (first.mode, first.definition.restart_identity) != (
            item.mode,
            item.definition.restart_identity,
        ):
            raise Refused(
                f"It is listed in row {first.row + 1} too, with another mode. Remove one of them."
            )
        else:
            self.log.warn(
                f"{item.entity.name} is listed in row {first.row + 1} already, and is cleaned there."
            )

    def _check_entity(self, item: Listed, group: _Group) -> None:
        database, archived = item.database, self._cleaner.retention is not None
        excepted = (
            name
            for row in self._cleaner.entities
            if row.target == database.target.name
            for name in row.except_
        )
        spared = [
            e
            for e in map(database.catalog.entity, excepted)
            if place(database, e) not in self._listed
        ]
        self.context.check_changeable(
            database, item.entity, item.mode, atomic=archived, spared=spared
        )
        within = (
            link for link in links_among(database, group.entities) if link.child == item.entity
        )
        if item.mode == "delete" and any(link.on_delete.startswith("set") for link in within):
            self.context.check_changeable(database, item.entity, "update", spared=spared)
        if item.mode == "delete":
            item.database.rights.check_deletable(item.entity)
        if self.context.preview:
            self.log.amend(item.tally, deleted=item.database.count(item.entity))

    def _check_links(self) -> list[list[Listed]]:
        """The link check. Returns the listed entities in the order in which they go, by transaction."""
        items = list(self._listed.values())
        referrers: dict[Listed, list[tuple[Link, Listed | None]]] = {item: [] for item in items}
        for item in items:
            with self.context.blaming(*item.where):
                links = item.database.catalog.links_into(item.entity)
                referrers[item] = [
                    (link, self._listed.get(place(item.database, link.child))) for link in links
                ]
        before = {item: [child for _, child in referrers[item] if child] for item in items}
        cycle_of = {
            item: cycle for cycle in components(items, before.__getitem__) for item in cycle
        }
        position = {item: index for index, item in enumerate(items)}
        for item in items:
            for link, child in referrers[item]:
                if child is None or (
                    position[child] > position[item] and cycle_of[child] is not cycle_of[item]
                ):
                    with self.context.blaming(*item.where):
                        goes_along = self._check_referrer(item, link, child)
                        if child and goes_along:
                            before[child].append(item)
                            continue
                    if child:
                        before[item].remove(child)
        return components(items, before.__getitem__)

    def _check_referrer(self, item: Listed, link: Link, later: Listed | None) -> bool:
        """For a referrer that is not emptied first: whether it has to go in the same transaction."""
        database = item.database
        database.rights.check_readable(link.child)
        if place(database, link.child) in self.context.earlier or not in_use(database, link):
            return False
        if later is None:
            raise _unlisted(database, link)
        if certain_to_fail(database, link):
            raise Refused(
                f"Rows of {link} point to it, so this order is certain to fail."
                f" Move {link.child.name} before {link.parent.name}, or sort by dependencies."
            )
        self.log.warn(
            f"{link.child.name} points to {link.parent.name} but is listed after it, so they go together."
        )
        return True

    def _choose_statements(self, group: _Group, done: set[Place]) -> None:
        database = group.database
        if any(member.mode == "truncate" for member in group.members):
            self._choose_truncation(group, done)
        for member in group.members:
            if member.definition.restart_identity:
                group.restarts += database.statements.restarting_identity(member.entity)
        if group.truncates:
            emptying = database.statements.truncating(group.entities, group.empty_referrers)
        else:
            emptying = [sql for each in group.deletions() for sql in statements(database, each)]
        self.log.sql += map(shown, [*emptying, *group.restarts])

    def _choose_truncation(self, group: _Group, done: set[Place]) -> None:
        database = group.database
        obstacles = database.statements.truncation_obstacles(group.entities)
        emptied = done if database.capabilities.truncates_referrers else set()
        blocking = listed(
            [entity.name for entity in obstacles if place(database, entity) not in emptied]
        )
        mixed = any(member.mode != "truncate" for member in group.members)
        named = any(
            member.mode == "truncate" and not member.definition.all for member in group.members
        )
        if not database.capabilities.has_truncate:
            why = None
        elif self._cleaner.retention:
            why = "only that can be undone"
        elif not blocking and not mixed:
            database.rights.check_truncatable([*group.entities, *obstacles])
            group.truncates, group.empty_referrers = True, obstacles
            return
        elif not named:
            why = "links forbid it"
        elif blocking:
            fix = (
                f"List {blocking} before it, or use"
                if database.capabilities.truncates_referrers
                else "Use"
            )
            raise Refused(
                f"It cannot be truncated, because of links from {blocking}. {fix} mode delete."
            )
        else:
            raise Refused(
                "It cannot be truncated: it goes together with an entity in mode delete. Use mode delete."
            )
        if why:
            self._untruncated.setdefault(why, []).extend(entity.name for entity in group.entities)
        for member in group.members:
            member.mode = "delete"

    def execute(self) -> None:
        done, changes = (
            0,
            Changes(self.context, self._manifest() if self._cleaner.retention else None),
        )
        for step in self._steps:
            self.context.connections.cancellation.check()
            self.log.progress = Progress(
                done=done, total=len(self.log.tallies), activity=f"Emptying {step.where[1]}"
            )
            with self.context.blaming(*step.where):
                step.empty(self.context) if isinstance(step, DocumentEntity) else self._empty(
                    step, changes
                )
            if self.log.errors:
                return
            done += 1 if isinstance(step, DocumentEntity) else len(step.members)
        self.log.progress = Progress(done=done, total=done)
        _warn_of_refilled(list(self._listed.values()), self.log)

    def _by_database(self) -> dict[Database, list[Entity]]:
        entities: dict[Database, list[Entity]] = {}
        for group in self._groups:
            entities.setdefault(group.database, []).extend(group.entities)
        return entities

    def _manifest(self) -> Manifest:
        return Manifest(
            targets={
                db.target.name: TargetManifest.of(db, own)
                for db, own in self._by_database().items()
            }
        )

    def _empty(self, group: _Group, changes: Changes) -> None:
        database, entities, doubt = group.database, group.entities, f"emptying {group.label}"
        incoming = [link for entity in entities for link in database.catalog.links_into(entity)]
        locked = [
            e
            for e in entities
            if self._cleaner.retention or any(link.parent == e for link in incoming)
        ]
        with changes.transaction(
            database, doubt, exclusive=[*locked, *group.empty_referrers]
        ) as change:
            # Rows may have come since the check. Under the lock no more can.
            for link in incoming:
                if link.child not in entities and in_use(database, link):
                    raise Refused(
                        f"Rows of {link} have come to point to it since the check, and {effect(link)}."
                    )
            if refilled := [
                entity.name for entity in group.empty_referrers if database.exists(entity)
            ]:
                raise Refused(
                    f"{listed(refilled)} has new rows, which truncating this would remove too."
                )
            if group.truncates or not all(
                database.catalog.table(entity).transactional for entity in entities
            ):
                self.context.checkpoint(doubt)  # On MySQL such a statement is its own commit.
            deleted = (
                self._truncate(group)
                if group.truncates
                else Removal(change, group.deletions()).delete()
            )
            if any(deleted.values()) and not group.truncates:
                self._structures[database].confirm(database, entities)
            for member in group.members:
                change.counts[member.tally].update(cleaned=1, deleted=deleted[member.entity])
        for statement in group.restarts:  # After the commit: on MySQL each would commit by itself.
            database.execute(statement)

    def _truncate(self, group: _Group) -> dict[Entity, int]:
        counts = {entity: group.database.count(entity) for entity in group.entities}
        # Made anew, since MySQL's statements hold the table's counter as it is now.
        for statement in group.database.statements.truncating(
            group.entities, group.empty_referrers
        ):
            group.database.execute(statement)
        return counts


def _unlisted(database: Database, link: Link) -> Refused:
    child, parent = link.child.name, link.parent.name
    if link.child in database.catalog.protected:
        return Refused(
            f"Rows of {link} point to it and {effect(link)}. {child} is protected, so leave out {parent}."
        )
    return Refused(
        f"Rows of {link} point to it and {effect(link)}. List {child} before {parent}, or leave out {parent}."
        f" If another task empties {child}, run this one 'after' it."
    )


def _warn_of_refilled(items: list[Listed], log: Log) -> None:
    """An audit trigger can write to an entity that was emptied earlier."""
    if any(item.database.catalog.table(item.entity).triggers for item in items):
        for item in items:
            if item.database.exists(item.entity):
                log.warn(f"{item.entity.name} has new rows. If a trigger wrote them, list it last.")
