"""The cleaner: checks everything, then empties entities in order, each in its own transaction."""

from dataclasses import dataclass, field

from ..model.cleaner import Cleaner
from ..model.errors import Refused, TargetError
from ..model.graph import components
from ..model.run import Progress
from ..model.schema import Entity, Link
from ..model.wording import listed
from ..selection.emptying import certain_to_fail, children_first, effect, in_use, links_among
from ..targets.database import Database
from ..targets.sql import TRUE, shown
from .cleaner_rows import Listed, entities_of
from .work import Context, Log, Place, Work, place


@dataclass
class _Group:
    """What goes in one transaction: one entity, unless links tie several together."""

    members: list[Listed]
    truncation: list[str] = field(default_factory=list)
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

    def deletions(self) -> list[tuple[dict[Entity, str], list[Link]]]:
        cycles = children_first(self.database, self.entities)
        return [(dict.fromkeys(cycle, TRUE), links_among(self.database, cycle)) for cycle in cycles]


class CleanerWork(Work):
    def __init__(self, cleaner: Cleaner, context: Context) -> None:
        super().__init__(context)
        self._cleaner = cleaner
        self._listed: dict[Place, Listed] = {}
        self._groups: list[_Group] = []

    @property
    def deletes_from(self) -> set[Place]:
        return set(self._listed)

    def plan(self) -> None:
        self._find_entities()
        if self.log.errors:
            for row in self._cleaner.entities:
                self.log.tally(row.target, row.label, mode=row.mode)
            return
        self._groups = [_Group(members) for members in self._check_links()]
        done: set[Place] = set()
        for group in self._groups:
            with self.context.blaming(*group.where):
                self._choose_statements(group, done)
            for member in group.members:
                done.add(member.place)
                member.tally = self.log.tally(*member.where[:2], mode=member.mode)
                with self.context.blaming(*member.where):
                    self._check_entity(member)

    def _find_entities(self) -> None:
        databases: dict[str, Database] = {}
        for target in self._cleaner.targets:
            first_row = next(index for index, row in enumerate(self._cleaner.entities) if row.target == target)
            with self.context.blaming(target, row=first_row):
                databases[target] = self.context.writable(target)
        for index, row in enumerate(self._cleaner.entities):
            if database := databases.get(row.target):
                with self.context.blaming(row.target, row.entity, index):
                    for entity in entities_of(database, row):
                        item = Listed(database, entity, index, row, row.mode)
                        first = self._listed.setdefault(item.place, item)
                        if first is not item and not row.all:
                            self.log.warn(
                                f"{entity.name} is listed in row {first.row + 1} already, and is cleaned there."
                            )
                    if row.all and (protected := [entity.name for entity in database.catalog.protected]):
                        self.log.warn(f"{row.target}: 'all' leaves out what is protected: {listed(protected)}.")

    def _check_entity(self, item: Listed) -> None:
        self.context.check_changeable(item.database, item.entity, item.mode)
        if item.mode == "delete":
            item.database.check_deletable(item.entity)
        if self.context.preview:
            self.log.amend(item.tally, deleted=item.database.count(item.entity))

    def _check_links(self) -> list[list[Listed]]:
        """The link check. Returns the listed entities in the order in which they go, by transaction."""
        items = list(self._listed.values())
        referrers: dict[Listed, list[tuple[Link, Listed | None]]] = {item: [] for item in items}
        for item in items:
            with self.context.blaming(*item.where):
                links = item.database.catalog.links_into(item.entity)
                referrers[item] = [(link, self._listed.get(place(item.database, link.child))) for link in links]
        before = {item: [child for _, child in referrers[item] if child] for item in items}
        cycle_of = {item: cycle for cycle in components(items, before.__getitem__) for item in cycle}
        position = {item: index for index, item in enumerate(items)}
        for item in items:
            for link, child in referrers[item]:
                if child is None or (position[child] > position[item] and cycle_of[child] is not cycle_of[item]):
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
        if place(database, link.child) in self.context.earlier or not in_use(database, link):
            return False
        if later is None:
            raise _unlisted(database, link)
        if certain_to_fail(database, link):
            raise Refused(
                f"Rows of {link} point to it, so this order is certain to fail."
                f" Move {link.child.name} before {link.parent.name}, or sort by dependencies."
            )
        self.log.warn(f"{link.child.name} points to {link.parent.name} but is listed after it, so they go together.")
        return True

    def _choose_statements(self, group: _Group, done: set[Place]) -> None:
        database = group.database
        if any(member.mode == "truncate" for member in group.members):
            self._choose_truncation(group, done)
        for member in group.members:
            if member.definition.restart_identity:
                group.restarts += database.restarting_identity(member.entity)
        deletions = (sql for conditions, cycle in group.deletions() for sql in database.deleting(conditions, cycle))
        self.log.sql += map(shown, [*(group.truncation or deletions), *group.restarts])

    def _choose_truncation(self, group: _Group, done: set[Place]) -> None:
        database = group.database
        obstacles = database.truncation_obstacles(group.entities)
        emptied = done if database.truncates_referrers else set()
        blocking = [entity.name for entity in obstacles if place(database, entity) not in emptied]
        if all(member.mode == "truncate" for member in group.members) and not blocking:
            database.check_truncatable([*group.entities, *obstacles])
            group.truncation, group.empty_referrers = database.truncating(group.entities, obstacles), obstacles
            return
        fix = f"List {listed(blocking)} before it, or use" if database.truncates_referrers else "Use"
        why = f"{listed(blocking)} points to it" if blocking else "it goes together with an entity in mode delete"
        if any(member.mode == "truncate" and not member.definition.all for member in group.members):
            raise Refused(f"It cannot be truncated: {why}. {fix if blocking else 'Use'} mode delete.")
        self.log.warn(f"{group.label} cannot be truncated, as {why}. It is emptied with DELETE.")
        for member in group.members:
            member.mode = "delete"

    def execute(self) -> None:
        done = 0
        for group in self._groups:
            self.context.connections.cancellation.check()
            self.log.progress = Progress(done=done, total=len(self._listed), activity=f"Emptying {group.label}")
            with self.context.blaming(*group.where):
                self._empty(group)
            if self.log.errors:
                return
            done += len(group.members)
        self.log.progress = Progress(done=done, total=done)
        _warn_of_refilled(list(self._listed.values()), self.log)

    def _empty(self, group: _Group) -> None:
        database, entities = group.database, group.entities
        incoming = [link for entity in entities for link in database.catalog.links_into(entity)]
        linked = [entity for entity in entities if any(link.parent == entity for link in incoming)]
        with database.transaction(exclusive=[*linked, *group.empty_referrers]):
            # Rows may have come since the check. Under the lock no more can.
            for link in incoming:
                if link.child not in entities and in_use(database, link):
                    raise Refused(f"Rows of {link} have come to point to it since the check, and {effect(link)}.")
            if refilled := [entity.name for entity in group.empty_referrers if database.exists(entity)]:
                raise Refused(f"{listed(refilled)} has new rows, which truncating this would remove too.")
            deleted = self._truncate(group) if group.truncation else self._delete(group)
            self.context.checkpoint(f"emptying {group.label}")
        for member in group.members:
            self.log.amend(member.tally, cleaned=True, deleted=deleted[member.entity])
        self.context.checkpoint(None)
        for statement in group.restarts:  # After the commit: on MySQL each would commit by itself.
            database.execute(statement)

    def _truncate(self, group: _Group) -> dict[Entity, int]:
        counts = {entity: group.database.count(entity) for entity in group.entities}
        self.context.checkpoint(f"emptying {group.label}")  # On MySQL the statement is its own commit.
        for statement in group.truncation:
            group.database.execute(statement)
        return counts

    def _delete(self, group: _Group) -> dict[Entity, int]:
        database, deleted = group.database, {}
        if not all(database.catalog.table(entity).transactional for entity in group.entities):
            self.context.checkpoint(f"emptying {group.label}")
        for conditions, cycle in group.deletions():
            deleted |= database.delete(conditions, cycle)
        for entity in group.entities:
            if database.catalog.table(entity).triggers and database.exists(entity):
                raise TargetError(f"{entity.name} still has rows after DELETE: a trigger or rule keeps them.")
        return deleted


def _unlisted(database: Database, link: Link) -> Refused:
    child, parent = link.child.name, link.parent.name
    if link.child in database.catalog.protected:
        return Refused(f"Rows of {link} point to it and {effect(link)}. {child} is protected, so leave out {parent}.")
    return Refused(
        f"Rows of {link} point to it and {effect(link)}. List {child} before {parent}, or leave out {parent}."
    )


def _warn_of_refilled(items: list[Listed], log: Log) -> None:
    """An audit trigger can write to an entity that was emptied earlier."""
    if any(item.database.catalog.table(item.entity).triggers for item in items):
        for item in items:
            if item.database.exists(item.entity):
                log.warn(f"{item.entity.name} has new rows. If a trigger wrote them, list it last.")
