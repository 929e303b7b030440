"""This module sends the notifications that wait in the outbox.

A failure to send is written into the run's log and tried again later. It never fails the run.
"""

import os
from collections import defaultdict
from collections.abc import Collection
from datetime import timedelta

import sqlalchemy as sa

from ..model.units import now
from ..store.outbox import Outbox
from ..store.records import NotificationRecord
from ..store.runs import Runs
from .workspace_directory import WorkspaceDirectory

_GIVE_UP_AFTER = timedelta(days=7)
_APPRISE_TYPES = {
    "suspended": "warning",
    "error": "failure",
    "recovered": "success",
    "success": "success",
}


def deliver(directory: WorkspaceDirectory) -> None:
    """Try to send all waiting notifications. Each address gets them in order, and only once."""
    with directory.store.reading() as connection:
        waiting = Outbox(connection).waiting()
    unreachable_by_variable: dict[str, set[int]] = defaultdict(set)
    for notification in waiting:
        with directory.store.writing() as connection:
            if not Outbox(connection).claim(notification.id):
                continue
        delivered = list(notification.delivered)
        failure = _send(notification, delivered, unreachable_by_variable[notification.url_env])
        with directory.store.writing() as connection:
            _record_attempt(connection, notification, delivered, failure)


def has_untried_notifications(directory: WorkspaceDirectory, run_ids: Collection[int]) -> bool:
    """Return whether a notification about one of these runs still waits for its first attempt."""
    with directory.store.reading() as connection:
        waiting = Outbox(connection).waiting()
    return any(
        notification.run_id in run_ids and notification.attempts == 0 for notification in waiting
    )


def _send(
    notification: NotificationRecord, delivered: list[int], unreachable: set[int]
) -> str | None:
    """Send a notification to the addresses in its variable. Return why that failed, or None.

    The position of each address is added to `delivered` or to `unreachable`. An address that is in
    either is left out, so that no notification overtakes an earlier one. The addresses are secret,
    and so is whatever Apprise might say about them, so the reason quotes neither.
    """
    urls = os.environ.get(notification.url_env, "").strip()
    if not urls:
        return "that variable is not set"
    try:
        import apprise

        services = apprise.Apprise()
        if not services.add(urls):
            return "that variable holds no Apprise URL"
        notify_type = apprise.NotifyType(_APPRISE_TYPES[notification.event])
        for position in range(len(services)):
            if position in delivered or position in unreachable:
                continue
            accepted = apprise.Apprise(services[position]).notify(
                notification.body,
                notification.title,
                notify_type,
                body_format=apprise.NotifyFormat.TEXT,
            )
            if accepted:
                delivered.append(position)
            else:
                unreachable.add(position)
    except Exception as error:
        return f"Apprise raised {type(error).__name__}"
    if len(delivered) < len(services):
        return "a service could not be reached, or did not accept it"
    return None


def _record_attempt(
    connection: sa.Connection,
    notification: NotificationRecord,
    delivered: list[int],
    failure: str | None,
) -> None:
    """Update the outbox. The run's log is told of the first failure, and of how the matter ends."""
    outbox = Outbox(connection)
    runs = Runs(connection)
    run_id = notification.run_id
    subject = f"The notification '{notification.event}' to ${notification.url_env}"
    is_retry = notification.attempts > 0
    if failure is None:
        outbox.remove(notification.id)
        if is_retry:
            runs.add_warning(run_id, f"{subject} was sent at a later try.")
    elif now() - notification.made_at > _GIVE_UP_AFTER:
        outbox.remove(notification.id)
        runs.add_warning(run_id, f"{subject} failed: {failure}. It is given up.")
    else:
        outbox.put_back(notification.id, delivered)
        if not is_retry:
            runs.add_warning(run_id, f"{subject} failed: {failure}. It is tried again later.")
