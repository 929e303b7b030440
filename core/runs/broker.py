"""Handing runs to Celery. A message holds a run's id and nothing else, so it may be lost or come twice."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from ..model.errors import Refused
from ..model.units import now
from ..store.records import RunRecord
from ..store.runs import Runs
from .queue_order import first_waiting, unchecked
from .workspace_directory import WorkspaceDirectory

if TYPE_CHECKING:
    from celery import Celery

DEFAULT_QUEUE = "besom"
CHECK, RUN = "besom.check", "besom.run"
LOST_AFTER = timedelta(minutes=2)
_TIMEOUT = 5
_SERVER = r"([^/?#@]*@)?([\w.-]+|\[[0-9a-fA-F:]+\])(:[0-9]{1,5})?"
_URL = re.compile(
    rf"(rediss?://{_SERVER}(/[0-9]*)?|amqps?://{_SERVER}(/[^?@]*)?|redis\+socket://[^?]+)(\?[^@]*)?"
)


def application(folder: WorkspaceDirectory) -> "Celery":
    if not (url := folder.broker_url):
        raise Refused("Set BESOM_BROKER_URL, such as redis://broker.internal/0")
    if not _URL.fullmatch(url):
        raise Refused(
            "BESOM_BROKER_URL must be like redis://:password@host:6379/0 or amqp://user:password@host:5672/vhost."
            " If a password holds / ? # or @, write them as %2F %3F %23 %40."
        )
    try:
        from celery import Celery
    except ImportError:
        raise Refused(
            "BESOM_BROKER_URL is set, but Celery is not installed. Install: pip install 'besom[celery]'"
        ) from None
    app = Celery("besom", broker=url, set_as_current=False, fixups=[])
    app.conf.update(
        accept_content=["json"],
        task_ignore_result=True,
        # Acknowledged as it starts, a run of hours outlasts no visibility or consumer time-out.
        task_acks_late=False,
        worker_prefetch_multiplier=1,
        worker_disable_prefetch=url.startswith("redis"),
        worker_enable_remote_control=False,
        broker_connection_timeout=_TIMEOUT,
        broker_connection_max_retries=None,
        broker_transport_options={
            "socket_connect_timeout": _TIMEOUT,
            "socket_timeout": _TIMEOUT,
            "confirm_publish": True,
        },
    )
    return app


@contextmanager
def sending(folder: WorkspaceDirectory) -> Iterator[Callable[[str], None]]:
    """Connects at once. Gives a function that sends the next message for a parent task id."""
    app = application(folder)
    with app.connection_for_write() as connection:

        @contextmanager
        def errors() -> Iterator[None]:
            from kombu.exceptions import KombuError

            try:
                yield
            except (
                OSError,
                ValueError,
                KombuError,
                *connection.connection_errors,
                *connection.channel_errors,
            ) as error:
                why = str(error).replace(connection.password or "\0", "***")
                raise Refused(
                    f"The broker {connection.as_uri()} cannot be reached: {why}"
                ) from None

        def send(parent: str) -> None:
            with folder.store.reading() as store:
                records = Runs(store).records(parent)
            if record := first_waiting(records):
                ids: dict[str, Any] = (
                    {"task_id": parent}
                    if unchecked(records)
                    else {"task_id": record.task_id, "parent_id": parent}
                )
                name, queue = CHECK if unchecked(records) else RUN, record.request.queue
                with errors():
                    app.send_task(
                        name,
                        [record.id],
                        queue=queue,
                        root_id=parent,
                        connection=connection,
                        retry=False,
                        **ids,
                    )

        with errors():
            connection.ensure_connection(max_retries=0)
        yield send


def resend(folder: WorkspaceDirectory) -> None:
    """For runs that no worker has taken up for a while, as when the broker has lost their message."""
    if not folder.broker_url:
        return
    with folder.store.reading() as connection:
        parents = _waiting_long(Runs(connection).active_records())
    if parents:
        with sending(folder) as send:
            for parent in parents:
                send(parent)
                with folder.store.writing() as connection:
                    if first_waiting(Runs(connection).records(parent)):
                        Runs(connection).beat(parent)


def _waiting_long(active: Sequence[RunRecord]) -> set[str]:
    taken = {
        record.parent_task_id
        for record in active
        if record.host or now() - record.heartbeat_at < LOST_AFTER
    }
    return {record.parent_task_id for record in active if record.request.is_remote} - taken
