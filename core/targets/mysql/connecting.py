"""From a URL to a PyMySQL connection, with the TLS options of both PyMySQL and the mysql client."""

from typing import Any

import pymysql
from pymysql.constants import CLIENT

from ...model.definitions.address import Address
from ...model.errors import Refused
from ...model.names import suggestion

_TEXTS = ("unix_socket", "ssl_ca", "ssl_cert", "ssl_key")
_SWITCHES = ("ssl_disabled", "ssl_verify_cert", "ssl_verify_identity")
_TRUTH = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}
_SSL_MODES: dict[str, dict[str, Any]] = {
    "disabled": {"ssl_disabled": True},
    "preferred": {},
    "required": {"ssl": {"check_hostname": False, "verify_mode": False}},
    "verify_ca": {"ssl_verify_cert": True, "ssl_verify_identity": False},
    "verify_identity": {"ssl_verify_cert": True, "ssl_verify_identity": True},
}


def connect(address: Address, timeout: float) -> Any:
    connection = pymysql.connect(
        host=address.host or "localhost",
        port=address.port or 3306,
        user=address.user or None,
        password=(address.password or "").encode(),
        database=address.database,
        connect_timeout=timeout,
        read_timeout=timeout,
        autocommit=True,
        client_flag=CLIENT.FOUND_ROWS,
        program_name="besom",
        charset="utf8mb4",
        **_options(address),
    )
    # connect_timeout does not cover a server that accepts and then says nothing. Statements may take any time.
    connection._read_timeout = None  # pyright: ignore[reportAttributeAccessIssue]
    return connection


def _options(address: Address) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for written, value in address.options:
        key = written.replace("-", "_")
        if key == "charset":
            continue  # Common in URLs made for other tools. Only utf8mb4 can carry every value.
        if key in _TEXTS:
            options[key] = value
        elif key in _SWITCHES and value.lower() in _TRUTH:
            options[key] = _TRUTH[value.lower()]
        elif key == "ssl_mode" and value.lower() in _SSL_MODES:
            options |= _SSL_MODES[value.lower()]
        elif key in (*_SWITCHES, "ssl_mode"):
            allowed = _SSL_MODES if key == "ssl_mode" else ("true", "false")
            raise Refused(f"The URL option '{written}' is one of {', '.join(allowed)}.")
        else:
            known = (*_TEXTS, *_SWITCHES, "ssl_mode")
            raise Refused(
                f"The URL option '{written}' is not one of {', '.join(known)}.{suggestion(key, known)}"
            )
    # PyMySQL would accept any certificate, even with an authority given.
    return {"ssl_verify_cert": True} | options if "ssl_ca" in options else options
