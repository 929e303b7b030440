"""The time limits that a MySQL or MariaDB server or account puts on Besom's session."""

import math

from ..base.connection import LEAST_IDLE_TRANSACTION_SECONDS, Connection
from ..base.sql import Sql, number

_LONGEST_WAIT_TIMEOUT = 2_147_483
"""This is the most that a server on Windows accepts, which is nearly 25 days."""
_MARIADB_TRANSACTION_LIMITS: tuple[Sql, ...] = (
    "idle_transaction_timeout",
    "idle_readonly_transaction_timeout",
    "idle_write_transaction_timeout",
)


def adapt_time_limits(connection: Connection, mariadb: bool) -> float:
    """Keep the server from ending the session. Return how many seconds a statement may take.

    A new connection would lack the run's temporary tables, so the session has to outlast every
    pause.
    """
    settings: list[Sql] = [f"wait_timeout = {number(_LONGEST_WAIT_TIMEOUT)}"]
    if mariadb:
        least = number(LEAST_IDLE_TRANSACTION_SECONDS)
        for name in _MARIADB_TRANSACTION_LIMITS:  # A limit of 0 is off, and stays so.
            settings.append(f"{name} = IF(@@{name} BETWEEN 1 AND {least}, {least}, @@{name})")
    connection.execute(f"SET SESSION {', '.join(settings)}")
    seconds = "@@max_statement_time" if mariadb else "@@max_execution_time / 1000"
    return float(connection.value(f"SELECT {seconds}")) or math.inf
