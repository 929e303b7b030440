"""Finding out whether a connection has a server process, or backend, to itself.

Besom keeps settings and temporary tables in its session. A pooler in transaction or statement mode
lends the backend to other clients between transactions, so they would inherit those, and Besom
would find theirs. Nothing in this module changes a session.
"""

import selectors
from collections.abc import Callable
from contextlib import closing
from typing import Any, TypeAlias

import psycopg
from psycopg import pq

from ...model.errors import Refused
from ..base.connection import STATEMENT_TAG

Session: TypeAlias = psycopg.Connection[Any]

ADVICE = "Use the server's own address, or a pool with pool_mode = session."
_ASK_FOR_BACKEND = f"{STATEMENT_TAG} SELECT pg_backend_pid()".encode()
_ROUNDS = 12
"""In a busy pool two clients may keep their backends by chance, but hardly this many times."""
_SECONDS_TO_WAIT_IN_A_ROUND = 0.02


def backend_of(session: Session) -> int:
    """Return the process id of the backend that runs the session's next statement."""
    return session.execute(_ASK_FOR_BACKEND).fetchall()[0][0]


def find_pooled_backend(session: Session, connect: Callable[[], Session]) -> int | None:
    """Return the backend that a pooler has reserved for the session, or None without a pooler.

    Raise `Refused` if the backend is shared. `connect` opens another session in the same pool.
    """
    backend = backend_of(session)
    # At login a server tells its client the backend's process id. A pooler makes one up.
    if backend == session.info.backend_pid:
        return None
    try:
        rival = connect()
    except psycopg.Error as error:
        raise Refused(
            "The URL leads to a connection pooler. To tell its mode Besom needs a second"
            f" connection for a moment, which failed: {' '.join(str(error).split())}"
        ) from error
    with closing(rival):
        if _is_shared(backend, session, rival.pgconn):
            raise Refused(
                "The URL leads to a connection pooler in transaction or statement mode, where"
                f" other clients would share Besom's settings and temporary tables. {ADVICE}"
            )
    return backend


def _is_shared(backend: int, session: Session, rival: pq.abc.PGconn) -> bool:
    """Let two clients take turns, and tell whether a backend passes from one to the other.

    One client alone proves nothing, since an idle pool gives it the same backend every time. The
    rival may get no answer at all, if a pool in session mode is full. A pool that shared its
    backends would not serve the session again and again while the rival waits.
    """
    rival_backends: set[int] = set()
    for _ in range(_ROUNDS):
        if rival.transaction_status == pq.TransactionStatus.IDLE:
            rival.send_query(_ASK_FOR_BACKEND)
        rival_backends.update(_answers_so_far(rival))
        if backend in rival_backends or len(rival_backends) > 1:
            return True
        # A pool that rotates two backends would always give each client the same one, if they
        # only alternated. So the session asks twice in a row.
        if {backend_of(session), backend_of(session)} != {backend}:
            return True
    return False


def _answers_so_far(rival: pq.abc.PGconn) -> list[int]:
    """Wait briefly for the rival's answer. Return the backend that it names, if one has come."""
    with selectors.DefaultSelector() as selector:
        selector.register(rival.socket, selectors.EVENT_READ)
        selector.select(_SECONDS_TO_WAIT_IN_A_ROUND)
    rival.consume_input()
    backends: list[int] = []
    while not rival.is_busy() and (result := rival.get_result()):
        if result.ntuples:
            backends.append(int(result.get_value(0, 0) or 0))
    return backends
