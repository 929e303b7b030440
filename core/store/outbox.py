"""Notifications that wait to be sent."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from ..model.units import now
from .records import NotificationRecord, read_records
from .tables import notifications

_LEASE = timedelta(minutes=2)


@dataclass(frozen=True)
class Outbox:
    connection: sa.Connection

    def add(self, **values: Any) -> None:
        self.connection.execute(
            notifications.insert().values(made_at=now(), taken_until=now(), attempts=0, **values)
        )

    def waiting(self) -> list[NotificationRecord]:
        """Oldest first."""
        return read_records(
            self.connection, NotificationRecord, notifications, order_by=notifications.c.id
        )

    def claim(self, notification_id: int) -> bool:
        """False if someone else is sending it, or has sent it."""
        free = notifications.update().where(
            notifications.c.id == notification_id, notifications.c.taken_until <= now()
        )
        return bool(self.connection.execute(free.values(taken_until=now() + _LEASE)).rowcount)

    def put_back(self, notification_id: int, delivered: list[int]) -> None:
        update = notifications.update().where(notifications.c.id == notification_id)
        self.connection.execute(
            update.values(
                taken_until=now(), attempts=notifications.c.attempts + 1, delivered=delivered
            )
        )

    def remove(self, notification_id: int) -> None:
        self.connection.execute(notifications.delete().where(notifications.c.id == notification_id))
