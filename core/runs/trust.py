"""This module refuses a target whose URL has come to lead to another server.

A tunnel, a DNS record or a symbolic link can change without any edit to the target.
"""

import shlex
from dataclasses import dataclass

from ..model.definitions.target import Target
from ..model.errors import Untrusted
from ..model.trust import ReachedDatabase
from ..store.store import Store
from ..store.trust import TrustRecord, put_reached, reached_by, trust_record


@dataclass(frozen=True)
class StoredTrust:
    """This is the `Trust` of a workspace, which keeps what its targets remember in the store."""

    store: Store

    def remembered(self, target: Target) -> ReachedDatabase | None:
        with self.store.reading() as connection:
            return reached_by(connection, target)

    def check(self, target: Target, reached: ReachedDatabase) -> None:
        with self.store.reading() as connection:
            if not _to_remember(target, trust_record(connection, target), reached):
                return
        # Another process may have been first, so the record is read again under the write lock.
        with self.store.writing() as connection:
            news = _to_remember(target, trust_record(connection, target), reached)
            if news:
                put_reached(connection, target.name, news)


def _to_remember(
    target: Target, record: TrustRecord | None, reached: ReachedDatabase
) -> ReachedDatabase | None:
    """Return what the target has to remember, if anything is new. Raise if it is not trusted."""
    if record is None:
        return None
    before = record.reached
    if before is None:
        return reached
    if before.is_same_as(reached):
        latest = reached.replace(since=before.since)
        return latest if latest != before else None
    if target.pin:
        raise Untrusted(
            f"Target '{target.name}' now leads to {reached}, but it used to lead to {before}."
            f" If that is right, run: besom trust {shlex.quote(target.name)}."
            " If it changes as a matter of course, add 'pin: false' to the target.",
            target.name,
        )
    # A `pin: false` that is not saved yet, as in a form, must not replace what is trusted.
    return None if record.pinned else reached
