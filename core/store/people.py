"""People with their permissions, and the audit log, to which lines are only ever added."""

from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from ..model.people import Event, Permission, Person
from ..model.units import now
from ..model.wording import visible
from .tables import audit, people


@dataclass(frozen=True)
class People:
    connection: sa.Connection

    def all(self) -> list[Person]:
        return [
            Person(**row._asdict())
            for row in self.connection.execute(sa.select(people).order_by(people.c.name))
        ]

    def granted(self, name: str) -> set[Permission]:
        return set(
            map(
                Permission,
                self.connection.scalar(sa.select(people.c.permissions).where(people.c.name == name))
                or (),
            )
        )

    def put(self, name: str, permissions: Collection[Permission]) -> None:
        self.connection.execute(people.delete().where(people.c.name == name))
        if permissions:
            in_order = [each.value for each in Permission if each in permissions]
            self.connection.execute(people.insert().values(name=name, permissions=in_order))


@dataclass(frozen=True)
class Audit:
    connection: sa.Connection

    def add(self, person: str, action: str, subject: str, detail: str = "") -> None:
        values = {
            "person": person,
            "action": action,
            "subject": visible(subject),
            "detail": visible(detail),
        }
        self.connection.execute(audit.insert(), {"at": now(), **values})

    def page(self, size: int, skip: int = 0, person: str | None = None) -> list[Event]:
        """Newest first."""
        query = sa.select(audit).order_by(audit.c.id.desc()).offset(skip).limit(size)
        rows = self.connection.execute(
            query if person is None else query.where(audit.c.person == person)
        )
        return [Event(**row._asdict()) for row in rows]

    def last_editor(self, subject: str) -> str | None:
        about = audit.c.subject == subject
        edits = audit.c.action.in_(("edited", "activated", "removed"))
        return self.connection.scalar(
            sa.select(audit.c.person).where(about, edits).order_by(audit.c.id.desc()).limit(1)
        )
