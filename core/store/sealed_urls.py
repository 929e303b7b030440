"""This module keeps the values in the query of a web URL out of the store's plain text.

A target's snapshot has `***` for each value, and the whole URLs, encrypted, under one more key. A
Besom that does not know that key refuses the snapshot, and so never sends the `***`.
"""

import base64
import json
from typing import Any

import sqlalchemy as sa

from ..archive.key import Key
from ..model.base import validate
from ..model.definitions.address import Address
from ..model.definitions.target import Target
from .store import Store
from .tables import notifications, runs, snapshots

_SEALED_URLS = "sealed_urls"
_PURPOSE = b"URL"


def body_of_target(target: Target, key: Key) -> dict[str, Any]:
    """Return the body of a target's snapshot."""
    body = target.to_dict()
    urls = target.urls_with_queries
    if urls:
        sealed = key.seal(json.dumps(urls).encode(), _PURPOSE)
        body[_SEALED_URLS] = base64.b64encode(sealed).decode()
    return body


def target_of_body(body: dict[str, Any], key: Key) -> Target:
    """Return the target that a snapshot holds, with its whole URLs."""
    fields = dict(body)
    sealed = fields.pop(_SEALED_URLS, None)
    if sealed:
        fields |= json.loads(key.unseal(base64.b64decode(sealed), _PURPOSE))
    return validate(Target, fields)


def seal_plain_urls(store: Store, key: Key) -> None:
    """Encrypt the queries that release 0.1.0 stored as plain text, in old snapshots too.

    This searches the columns in SQL, so it has to come before they are sealed.
    """
    with store.writing() as connection:
        urls: set[str] = set()
        for snapshot_id, target in _plain_targets(connection).items():
            update = snapshots.update().where(snapshots.c.id == snapshot_id)
            connection.execute(update.values(body=body_of_target(target, key)))
            urls.update(target.urls_with_queries.values())
        # The longest goes first, since one URL may be the start of another.
        addresses = [Address.parse(url) for url in sorted(urls, key=len, reverse=True)]
        for column in (runs.c.log, notifications.c.body):
            _hide_in_messages(connection, column, addresses)


def _plain_targets(connection: sa.Connection) -> dict[int, Target]:
    """Return the targets whose snapshots hold a query as plain text, by the snapshot's id."""
    text = sa.cast(snapshots.c.body, sa.Text)
    query = sa.select(snapshots.c.id, snapshots.c.body).where(
        snapshots.c.kind == "target", text.like("%http%://%?%")
    )
    candidates = {
        snapshot_id: validate(Target, body)
        for snapshot_id, body in connection.execute(query)
        if _SEALED_URLS not in body
    }
    return {
        snapshot_id: target
        for snapshot_id, target in candidates.items()
        if target.urls_with_queries
    }


def _hide_in_messages(
    connection: sa.Connection, column: sa.Column[Any], addresses: list[Address]
) -> None:
    """Hide the queries of these addresses wherever an error in this column has quoted one."""
    if not addresses:
        return
    table = column.table
    text = sa.cast(column, sa.Text)
    quotes_one = sa.or_(
        *(text.contains(f"?{address.query}", autoescape=True) for address in addresses)
    )
    for row_id, value in connection.execute(sa.select(table.c.id, column).where(quotes_one)).all():
        # Release 0.1.0 percent-encoded its queries, so JSON escapes nothing in them.
        dumped = json.dumps(value)
        for address in addresses:
            dumped = dumped.replace(f"?{address.query}", f"?{address.with_values_hidden().query}")
        update = table.update().where(table.c.id == row_id)
        connection.execute(update.values({column: json.loads(dumped)}))
