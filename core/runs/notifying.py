"""Sending what waits in the outbox. A failure is logged and tried again later, and never fails a run."""

import os
from collections import defaultdict
from collections.abc import Collection
from datetime import timedelta

from ..model.units import now
from ..store.outbox import Outbox
from ..store.records import NotificationRecord
from ..store.runs import Runs
from .workspace_directory import WorkspaceDirectory

_GIVEN_UP = timedelta(days=7)
_KINDS = {"suspended": "warning", "error": "failure", "recovered": "success", "success": "success"}


def deliver(folder: WorkspaceDirectory) -> None:
    """Each address gets its notifications in order, and once."""
    with folder.store.reading() as connection:
        waiting = Outbox(connection).all()
    stuck: dict[str, set[int]] = defaultdict(set)
    for each in waiting:
        with folder.store.writing() as connection:
            if not Outbox(connection).take(each.id):
                continue
        delivered = list(each.delivered)
        failure = _send(each, delivered, stuck[each.url_env])
        what, old = (
            f"The notification '{each.event}' to ${each.url_env}",
            now() - each.made_at > _GIVEN_UP,
        )
        with folder.store.writing() as connection:
            outbox, runs = Outbox(connection), Runs(connection)
            outbox.put_back(each.id, delivered) if failure and not old else outbox.remove(each.id)
            if failure and (old or not each.attempts):
                runs.remark(
                    each.run_id,
                    f"{what} failed: {failure}. It is {'given up' if old else 'tried again later'}.",
                )
            elif not failure and each.attempts:
                runs.remark(each.run_id, f"{what} was sent at a later try.")


def untried(folder: WorkspaceDirectory, run_ids: Collection[int]) -> bool:
    with folder.store.reading() as connection:
        return any(
            each.run_id in run_ids and not each.attempts for each in Outbox(connection).all()
        )


def _send(notification: NotificationRecord, delivered: list[int], stuck: set[int]) -> str | None:
    """Why it failed. The address is a secret, and so is whatever the library might say about it."""
    if not (urls := os.environ.get(notification.url_env, "").strip()):
        return "that variable is not set"
    try:
        import apprise

        services = apprise.Apprise()
        if not services.add(urls):
            return "that variable holds no Apprise URL"
        kind = apprise.NotifyType(_KINDS[notification.event])
        for place in (place for place in range(len(services)) if place not in (*delivered, *stuck)):
            one = apprise.Apprise(services[place])
            sent = one.notify(
                notification.body, notification.title, kind, body_format=apprise.NotifyFormat.TEXT
            )
            delivered.append(place) if sent else stuck.add(place)
    except Exception as error:
        return f"Apprise raised {type(error).__name__}"
    return (
        None
        if len(delivered) >= len(services)
        else "a service could not be reached, or did not accept it"
    )
