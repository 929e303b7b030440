"""This module stores people with their permissions, and the audit log of what they did."""

from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from ..model.people import Event, Permission, Person
from ..model.units import now
from ..model.wording import visible
from .tables import audit, people

_EDITING_ACTIONS = ("edited", "activated", "removed")


@dataclass(frozen=True)
class People:
    """The people who have been granted permissions, as seen in one transaction of the store."""

    connection: sa.Connection

    def all(self) -> list[Person]:
        """Return everyone who has a permission, sorted by name."""
        rows = self.connection.execute(sa.select(people).order_by(people.c.name))
        return [Person(**row._asdict()) for row in rows]

    def granted(self, name: str) -> set[Permission]:
        """Return a person's permissions. Someone who is not known has none."""
        query = sa.select(people.c.permissions).where(people.c.name == name)
        return {Permission(value) for value in self.connection.scalar(query) or ()}

    def put(self, name: str, permissions: Collection[Permission]) -> None:
        """Replace a person's permissions. A person who is left with none is removed."""
        self.connection.execute(people.delete().where(people.c.name == name))
        if permissions:
            in_order = [permission.value for permission in Permission if permission in permissions]
            self.connection.execute(people.insert().values(name=name, permissions=in_order))


@dataclass(frozen=True)
class Audit:
    """The audit log. Lines are added to it, and never changed or removed."""

    connection: sa.Connection

    def add(self, person: str, action: str, subject: str, detail: str = "") -> None:
        """Add a line. Control characters in its subject and its detail are made visible."""
        values = {
            "at": now(),
            "person": person,
            "action": action,
            "subject": visible(subject),
            "detail": visible(detail),
        }
        self.connection.execute(audit.insert(), values)

    def page(self, size: int, skip: int = 0, person: str | None = None) -> list[Event]:
        """Return one page of the lines of one person or of everyone, newest first."""
        query = sa.select(audit).order_by(audit.c.id.desc()).offset(skip).limit(size)
        if person is not None:
            query = query.where(audit.c.person == person)
        return [Event(**row._asdict()) for row in self.connection.execute(query)]

    def last_editor(self, subject: str) -> str | None:
        """Return who last edited, activated or removed a definition, if anyone has."""
        query = sa.select(audit.c.person).where(
            audit.c.subject == subject, audit.c.action.in_(_EDITING_ACTIONS)
        )
        return self.connection.scalar(query.order_by(audit.c.id.desc()).limit(1))
