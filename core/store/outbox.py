"""The outbox holds the notifications that wait to be sent."""

from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from ..model.definitions.notify import Event
from ..model.units import now
from .records import NotificationRecord, read_records
from .tables import notifications

_CLAIM_LASTS = timedelta(minutes=2)
"""A claim ends by itself, so that a sender which dies does not hold a notification for ever."""


@dataclass(frozen=True)
class Outbox:
    """The waiting notifications, as seen in one transaction of the store."""

    connection: sa.Connection

    def add(self, *, run_id: int, event: Event, url_env: str, title: str, body: str) -> None:
        """Queue a notification for the addresses in the environment variable `url_env`."""
        insert = notifications.insert().values(
            run_id=run_id,
            event=event,
            url_env=url_env,
            title=title,
            body=body,
            made_at=now(),
            taken_until=now(),
            attempts=0,
        )
        self.connection.execute(insert)

    def waiting(self) -> list[NotificationRecord]:
        """Return all notifications, oldest first, including those that are being sent."""
        return read_records(
            self.connection, NotificationRecord, notifications, order_by=notifications.c.id
        )

    def claim(self, notification_id: int) -> bool:
        """Reserve a notification for sending. Return False if another sender has or had it."""
        update = notifications.update().where(
            notifications.c.id == notification_id, notifications.c.taken_until <= now()
        )
        return self.connection.execute(update.values(taken_until=now() + _CLAIM_LASTS)).rowcount > 0

    def put_back(self, notification_id: int, delivered: list[int]) -> None:
        """End the claim after a failed attempt, and record which addresses did accept it."""
        update = notifications.update().where(notifications.c.id == notification_id)
        self.connection.execute(
            update.values(
                taken_until=now(), attempts=notifications.c.attempts + 1, delivered=delivered
            )
        )

    def remove(self, notification_id: int) -> None:
        """Remove a notification that has been sent, or given up."""
        self.connection.execute(notifications.delete().where(notifications.c.id == notification_id))
