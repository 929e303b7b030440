"""This module hands runs to Celery workers through a message broker.

A message holds a run's id and nothing else, so it does no harm if one is lost or arrives twice.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

from ..model.errors import Refused
from ..model.units import now
from ..store.records import RunRecord
from ..store.runs import Runs
from .queue_order import first_waiting, needs_check
from .workspace_directory import WorkspaceDirectory

if TYPE_CHECKING:
    from celery import Celery

DEFAULT_QUEUE = "besom"
CHECK = "besom.check"
"""The name of the Celery task that checks all the runs that were started together."""
RUN = "besom.run"
"""The name of the Celery task that carries out one run."""
LOST_AFTER = timedelta(minutes=2)
"""A message that no worker has taken up after this time is sent again."""

_TIMEOUT_SECONDS = 5
_SERVER = r"([^/?#@]*@)?([\w.-]+|\[[0-9a-fA-F:]+\])(:[0-9]{1,5})?"
_BROKER_URL = re.compile(
    rf"(rediss?://{_SERVER}(/[0-9]*)?|amqps?://{_SERVER}(/[^?@]*)?|redis\+socket://[^?]+)"
    r"(\?[^@]*)?"
)


def application(directory: WorkspaceDirectory) -> "Celery":
    """Return a Celery application for the workspace's broker. It does not connect yet."""
    url = directory.broker_url
    if not url:
        raise Refused("Set BESOM_BROKER_URL, such as redis://broker.internal/0")
    if not _BROKER_URL.fullmatch(url):
        raise Refused(
            "BESOM_BROKER_URL must be like redis://:password@host:6379/0"
            " or amqp://user:password@host:5672/vhost."
            " If a password holds / ? # or @, write them as %2F %3F %23 %40."
        )
    try:
        from celery import Celery
    except ImportError:
        raise Refused(
            "BESOM_BROKER_URL is set, but Celery is not installed."
            " Install: pip install 'besom[celery]'"
        ) from None
    app = Celery("besom", broker=url, set_as_current=False, fixups=[])
    app.conf.update(
        accept_content=["json"],
        task_ignore_result=True,
        # A message is acknowledged when its run starts, so that a run which takes hours does not
        # hit the broker's visibility or consumer time-out.
        task_acks_late=False,
        worker_prefetch_multiplier=1,
        worker_disable_prefetch=url.startswith("redis"),
        # RabbitMQ sends a busy worker one more message, and closes the channel if that waits beyond
        # its consumer time-out. The message goes back into the queue, and the worker must go on.
        broker_channel_error_retry=True,
        worker_enable_remote_control=False,
        broker_connection_timeout=_TIMEOUT_SECONDS,
        broker_connection_max_retries=None,
        broker_transport_options={
            "socket_connect_timeout": _TIMEOUT_SECONDS,
            "socket_timeout": _TIMEOUT_SECONDS,
            "confirm_publish": True,
        },
    )
    return app


@contextmanager
def sending(directory: WorkspaceDirectory) -> Iterator[Callable[[str], None]]:
    """Connect to the broker, and yield a function that sends the next message for a parent task id.

    The connection is made at once, so a broker that is down is reported before anything is queued.
    """
    app = application(directory)
    with app.connection_for_write() as broker_connection:
        with _broker_errors(broker_connection):
            broker_connection.ensure_connection(max_retries=0)
        yield partial(_send_next, directory, app, broker_connection)


def _send_next(
    directory: WorkspaceDirectory, app: "Celery", broker_connection: Any, parent_task_id: str
) -> None:
    """Send the message for the next step of these runs: their check, or the run that is due."""
    with directory.store.reading() as connection:
        records = Runs(connection).records(parent_task_id)
    record = first_waiting(records)
    if record is None:
        return
    message_ids: dict[str, Any]
    if needs_check(records):
        celery_task = CHECK
        message_ids = {"task_id": parent_task_id}
    else:
        celery_task = RUN
        message_ids = {"task_id": record.task_id, "parent_id": parent_task_id}
    with _broker_errors(broker_connection):
        app.send_task(
            celery_task,
            [record.id],
            queue=record.request.queue,
            root_id=parent_task_id,
            connection=broker_connection,
            retry=False,
            **message_ids,
        )


@contextmanager
def _broker_errors(broker_connection: Any) -> Iterator[None]:
    """Turn any failure of the broker into `Refused`, with the password blanked."""
    from kombu.exceptions import KombuError

    try:
        yield
    except (
        OSError,
        ValueError,
        KombuError,
        *broker_connection.connection_errors,
        *broker_connection.channel_errors,
    ) as error:
        reason = str(error)
        if broker_connection.password:
            reason = reason.replace(broker_connection.password, "***")
        address = broker_connection.as_uri()
        raise Refused(f"The broker {address} cannot be reached: {reason}") from None


def resend(directory: WorkspaceDirectory) -> None:
    """Send the messages again that no worker has taken up, in case the broker has lost them."""
    if not directory.broker_url:
        return
    with directory.store.reading() as connection:
        parent_task_ids = _overdue_parents(Runs(connection).active_records())
    if not parent_task_ids:
        return
    with sending(directory) as send:
        for parent_task_id in parent_task_ids:
            send(parent_task_id)
            with directory.store.writing() as connection:
                runs = Runs(connection)
                # The heartbeat starts the wait anew, unless a worker has taken a run meanwhile.
                if first_waiting(runs.records(parent_task_id)):
                    runs.record_heartbeat(parent_task_id)


def _overdue_parents(active: Sequence[RunRecord]) -> set[str]:
    """Return the parent task ids whose runs have all waited too long for a Celery worker."""
    remote = {record.parent_task_id for record in active if record.request.is_remote}
    taken_or_recent = {
        record.parent_task_id
        for record in active
        if record.host or now() - record.heartbeat_at < LOST_AFTER
    }
    return remote - taken_or_recent
