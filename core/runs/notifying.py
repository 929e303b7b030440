"""This module sends the notifications that wait in the outbox.

A failure to send is written into the run's log and tried again later. It never fails the run.
"""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from ..model.units import now
from ..store.outbox import Outbox
from ..store.records import NotificationRecord
from ..store.runs import Runs
from .workspace_directory import WorkspaceDirectory

_GIVE_UP_AFTER = timedelta(days=7)
_NOT_ACCEPTED = "a service could not be reached, or did not accept it"
_APPRISE_TYPES = {
    "suspended": "warning",
    "error": "failure",
    "recovered": "success",
    "success": "success",
}
_BETWEEN_URLS = re.compile(r"\n|[\s,;]+(?=[a-z0-9]+(?::/|//))", re.IGNORECASE)
"""A URL may hold spaces and commas, so only a new line or a scheme, even mistyped, ends one."""


@dataclass
class _Attempt:
    """The outcome of one attempt to send a notification. Addresses go by their positions."""

    delivered: list[int]
    """The addresses that have accepted the notification, at this attempt or an earlier one."""
    invalid: list[int] = field(default_factory=list)
    """The addresses that Apprise cannot read. Trying again would not help them."""
    failure: str | None = None
    """Why the notification has to be tried again, or None if it is done."""


def deliver(directory: WorkspaceDirectory) -> None:
    """Try to send all waiting notifications. Each address gets them in order, and only once."""
    with directory.store.reading() as connection:
        waiting = Outbox(connection).waiting()
    unreachable_by_variable: dict[str, set[int]] = defaultdict(set)
    for notification in waiting:
        with directory.store.writing() as connection:
            if not Outbox(connection).claim(notification.id):
                continue
        attempt = _send(notification, unreachable_by_variable[notification.url_env])
        with directory.store.writing() as connection:
            _record_attempt(connection, notification, attempt)


def has_untried_notifications(directory: WorkspaceDirectory, run_ids: Collection[int]) -> bool:
    """Return whether a notification about one of these runs still waits for its first attempt."""
    with directory.store.reading() as connection:
        waiting = Outbox(connection).waiting()
    return any(
        notification.run_id in run_ids and notification.attempts == 0 for notification in waiting
    )


def _send(notification: NotificationRecord, unreachable: set[int]) -> _Attempt:
    """Send a notification to each address in its variable. No address can keep it from another.

    An address that fails is added to `unreachable`, and one that is there already is left out, so
    that no notification overtakes an earlier one. The addresses are secret, and so is whatever
    Apprise might say about them, so the outcome quotes neither.
    """
    attempt = _Attempt(list(notification.delivered))
    urls = os.environ.get(notification.url_env, "").strip()
    if not urls:
        attempt.failure = "that variable is not set"
        return attempt
    services = _services(urls)
    if all(service is None for service in services):
        attempt.failure = "that variable holds no Apprise URL"
        return attempt
    for position, service in enumerate(services):
        if service is None:
            attempt.invalid.append(position)
        elif position not in attempt.delivered:
            failure = _NOT_ACCEPTED if position in unreachable else _notify(service, notification)
            if failure:
                unreachable.add(position)
                attempt.failure = failure
            else:
                attempt.delivered.append(position)
    return attempt


def _services(urls: str) -> list[Any]:
    """Return Apprise's service for each of the URLs, or None for one that it cannot read."""
    import apprise

    logging.getLogger("apprise").disabled = True  # It would quote them in a Celery worker's log.
    services: list[Any] = []
    for url in filter(None, map(str.strip, _BETWEEN_URLS.split(urls))):
        parsed = apprise.Apprise()
        with suppress(Exception):  # Each of Apprise's plugins parses its own URLs.
            parsed.add(url)
        services.append(parsed[0] if len(parsed) else None)
    return services


def _notify(service: Any, notification: NotificationRecord) -> str | None:
    """Send a notification to one service. Return why that failed, or None."""
    import apprise

    try:
        accepted = apprise.Apprise(service).notify(
            notification.body,
            notification.title,
            apprise.NotifyType(_APPRISE_TYPES[notification.event]),
            body_format=apprise.NotifyFormat.TEXT,
        )
    except Exception as error:
        return f"Apprise raised {type(error).__name__}"
    return None if accepted else _NOT_ACCEPTED


def _record_attempt(
    connection: sa.Connection, notification: NotificationRecord, attempt: _Attempt
) -> None:
    """Update the outbox. The run's log is told of the first failure, and of how the matter ends."""
    outbox = Outbox(connection)
    runs = Runs(connection)
    run_id = notification.run_id
    subject = f"The notification '{notification.event}' to ${notification.url_env}"
    is_retry = notification.attempts > 0
    failure = attempt.failure
    if not is_retry:
        for position in attempt.invalid:
            problem = f"left out address {position + 1}, which is no valid Apprise URL"
            runs.add_warning(run_id, f"{subject} {problem}.")
    if failure is None:
        outbox.remove(notification.id)
        if is_retry:
            runs.add_warning(run_id, f"{subject} was sent at a later try.")
    elif now() - notification.made_at > _GIVE_UP_AFTER:
        outbox.remove(notification.id)
        runs.add_warning(run_id, f"{subject} failed: {failure}. It is given up.")
    else:
        outbox.put_back(notification.id, attempt.delivered)
        if not is_retry:
            runs.add_warning(run_id, f"{subject} failed: {failure}. It is tried again later.")
