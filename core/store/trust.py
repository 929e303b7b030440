"""This module stores, for each saved target, the database that its URL has led to."""

from typing import NamedTuple

import sqlalchemy as sa

from ..model.definitions.target import Target
from ..model.trust import ReachedDatabase
from .tables import snapshots, targets


class TrustRecord(NamedTuple):
    """What the store knows of a saved target's database."""

    pinned: bool
    """Whether the target, as it is saved, refuses any other database."""
    reached: ReachedDatabase | None


def trust_record(connection: sa.Connection, target: Target) -> TrustRecord | None:
    """Return the target's record, or None unless it is saved under this name and with this URL."""
    query = sa.select(snapshots.c.body, targets.c.reached).join(targets)
    row = connection.execute(query.where(targets.c.name == target.name)).first()
    if row is None or row.body["url"] != target.url:
        return None
    reached = ReachedDatabase.model_validate(row.reached) if row.reached else None
    return TrustRecord(row.body.get("pin", True), reached)


def reached_by(connection: sa.Connection, target: Target) -> ReachedDatabase | None:
    """Return the database that the target remembers, if it is saved with this URL and was used."""
    record = trust_record(connection, target)
    return record.reached if record else None


def put_reached(connection: sa.Connection, name: str, reached: ReachedDatabase) -> None:
    """Have the named target remember this database."""
    update = targets.update().where(targets.c.name == name)
    connection.execute(update.values(reached=reached.model_dump(mode="json")))
