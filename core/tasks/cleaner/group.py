"""The tables that a cleaner empties in one transaction, and the statements that do it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from ...model.errors import Refused
from ...model.schema import Entity, Link
from ...model.wording import listed
from ...targets.base.database import Database
from ...targets.base.documents import Place
from ...targets.base.sql import Sql
from ...writes.delete import delete_rows, delete_statements, truncate_tables, whole_tables
from ...writes.link_check import effect_of_deleting
from ...writes.sequences import restart_sequences
from ...writes.transaction import TargetWriter
from ..base import place_of
from .tables import ListedTable, Position


@dataclass(eq=False)
class TableGroup:
    """One table, or several that links tie together."""

    members: list[ListedTable]
    truncates: bool = False
    empty_referrers: list[Entity] = field(default_factory=list)
    """Tables that are empty by then, but that the engine wants named in the same TRUNCATE."""
    restarts: list[Sql] = field(default_factory=list)
    """The statements that restart the tables' identities."""

    @property
    def database(self) -> Database:
        return self.members[0].database

    @property
    def entities(self) -> list[Entity]:
        return [member.entity for member in self.members]

    @property
    def position(self) -> Position:
        names = listed([entity.name for entity in self.entities])
        return Position(self.database.target.name, names, self.members[0].row)

    def joined_with(self, others: Sequence["TableGroup"]) -> "TableGroup":
        """Return one group that empties the tables of all these with DELETE."""
        groups = [self, *others]
        members = [member for group in groups for member in group.members]
        restarts: list[Sql] = [statement for group in groups for statement in group.restarts]
        return TableGroup(members, restarts=restarts)

    def choose_mode(self, emptied_before: Collection[Place], insists_on_undo: bool) -> str | None:
        """Decide between TRUNCATE and DELETE.

        If DELETE has to stand in for a TRUNCATE that was asked for, return the reason to warn of.
        """
        truncated = [member for member in self.members if member.mode == "truncate"]
        if not truncated:
            return None
        database = self.database
        obstacles = database.statements.truncation_obstacles(self.entities)
        if not database.capabilities.truncates_referrers:
            emptied_before = ()
        blocking = [e.name for e in obstacles if place_of(database, e) not in emptied_before]

        if not database.capabilities.has_truncate:
            reason = None
        elif insists_on_undo:
            reason = "only that can be undone"
        elif not blocking and len(truncated) == len(self.members):
            database.rights.check_truncatable([*self.entities, *obstacles])
            self.truncates = True
            self.empty_referrers = obstacles
            return None
        elif all(member.definition.all for member in truncated):
            reason = "links forbid it"
        else:
            raise self._truncation_error(blocking)
        for member in self.members:
            member.mode = "delete"
        return reason

    def _truncation_error(self, blocking: list[str]) -> Refused:
        if not blocking:
            return Refused(
                "It cannot be truncated: it goes together with an entity in mode delete."
                " Use mode delete."
            )
        fix = "Use"
        if self.database.capabilities.truncates_referrers:
            fix = f"List {listed(blocking)} before it, or use"
        return Refused(
            f"It cannot be truncated, because of links from {listed(blocking)}. {fix} mode delete."
        )

    def prepare_statements(self) -> list[Sql]:
        """Work out the restarts, and return all the group's statements for the plan."""
        database = self.database
        for member in self.members:
            if member.definition.restart_identity:
                self.restarts += database.statements.restarting_identity(member.entity)
        statements: list[Sql] = []
        if self.truncates:
            statements += database.statements.truncating(self.entities, self.empty_referrers)
        else:
            for cycle in whole_tables(database, self.entities):
                statements += delete_statements(database, cycle)
        return [*statements, *self.restarts]

    def empty(self, writer: TargetWriter) -> None:
        """Empty the tables, and then restart their identities."""
        database = self.database
        entities = self.entities
        # No new row may come after the archive is read, or after the link check.
        locked = [
            member.entity
            for member in self.members
            if member.is_archived or database.catalog.links_into(member.entity)
        ]
        description = f"emptying {self.position.entity}"
        with writer.transaction(
            database, description, exclusive=[*locked, *self.empty_referrers]
        ) as transaction:
            if self.truncates:
                deleted = truncate_tables(transaction, entities, self.empty_referrers, _new_rows)
            else:
                deleted = delete_rows(transaction, whole_tables(database, entities), _new_rows)
            for member in self.members:
                transaction.counts[member.tally].update(cleaned=1, deleted=deleted[member.entity])
        restart_sequences(database, self.restarts)


def _new_rows(link: Link) -> Refused:
    """Return the error for a link that was not in use when the plan checked it."""
    return Refused(
        f"Rows of {link} have come to point to it since the check, and {effect_of_deleting(link)}."
    )
