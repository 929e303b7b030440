"""The time limits that a PostgreSQL server, database or role puts on Besom's session."""

import math

from ..base.connection import LEAST_IDLE_TRANSACTION_SECONDS, Connection
from ..base.sql import Sql, number

_LIMITS: tuple[Sql, ...] = (
    "statement_timeout",
    "transaction_timeout",
    "idle_session_timeout",
    "idle_in_transaction_session_timeout",
)


def adapt_time_limits(connection: Connection) -> float:
    """Keep the server from ending the session. Return how many seconds a statement may take.

    A new connection would lack the run's temporary tables, so the session has to outlast every
    pause. The limit on a transaction becomes one on its statements, which can be tried again.
    """
    # A limit that is off reads as 0, and one that this version lacks reads as NULL.
    readings = ", ".join(
        f"extract(epoch FROM current_setting('{name}', true)::interval)::float8" for name in _LIMITS
    )
    ((statement, transaction, idle, idle_in_transaction),) = connection.rows(f"SELECT {readings}")
    statement_limit = min(statement or math.inf, transaction or math.inf)
    if transaction:
        connection.execute("SET transaction_timeout = 0")
        connection.execute(f"SET statement_timeout = {number(round(statement_limit * 1000))}")
    if idle:
        connection.execute("SET idle_session_timeout = 0")
    if 0 < idle_in_transaction < LEAST_IDLE_TRANSACTION_SECONDS:
        seconds = number(LEAST_IDLE_TRANSACTION_SECONDS)
        connection.execute(f"SET idle_in_transaction_session_timeout = '{seconds}s'")
    return statement_limit
