"""Open a PyMySQL connection from a target's URL.

The URL may use the TLS options of PyMySQL, or the `ssl-mode` of the mysql client.
"""

from typing import Any

import pymysql
from pymysql.constants import CLIENT

from ...model.definitions.address import Address
from ...model.errors import Refused
from ...model.names import suggestion

_PATH_OPTIONS = ("unix_socket", "ssl_ca", "ssl_cert", "ssl_key")
_BOOLEAN_OPTIONS = ("ssl_disabled", "ssl_verify_cert", "ssl_verify_identity")
_TRUTH_VALUES = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}
_SSL_MODES: dict[str, dict[str, Any]] = {
    "disabled": {"ssl_disabled": True},
    "preferred": {},
    "required": {"ssl": {"check_hostname": False, "verify_mode": False}},
    "verify_ca": {"ssl_verify_cert": True, "ssl_verify_identity": False},
    "verify_identity": {"ssl_verify_cert": True, "ssl_verify_identity": True},
}


def connect(address: Address, timeout: float) -> Any:
    """Connect within `timeout` seconds. Later statements have no time limit."""
    connection = pymysql.connect(
        host=address.host or "localhost",
        port=address.port or 3306,
        user=address.user or None,
        password=(address.password or "").encode(),
        database=address.database,
        connect_timeout=timeout,
        # connect_timeout does not cover a server that accepts and then says nothing.
        read_timeout=timeout,
        autocommit=True,
        client_flag=CLIENT.FOUND_ROWS,  # An UPDATE counts the rows it matched, changed or not.
        program_name="besom",
        charset="utf8mb4",
        **_driver_options(address),
    )
    # PyMySQL has no public way to lift the limit again.
    connection._read_timeout = None  # pyright: ignore[reportAttributeAccessIssue]
    return connection


def _driver_options(address: Address) -> dict[str, Any]:
    """Translate the URL's options into arguments for PyMySQL. Refuse any that is unknown."""
    options: dict[str, Any] = {}
    for name, value in address.options:
        key = name.replace("-", "_")
        if key == "charset":
            continue  # URLs made for other tools often have it. Only utf8mb4 carries every value.
        if key in _PATH_OPTIONS:
            options[key] = value
        elif key in _BOOLEAN_OPTIONS:
            if value.lower() not in _TRUTH_VALUES:
                raise Refused(f"The URL option '{name}' is one of true, false.")
            options[key] = _TRUTH_VALUES[value.lower()]
        elif key == "ssl_mode":
            if value.lower() not in _SSL_MODES:
                raise Refused(f"The URL option '{name}' is one of {', '.join(_SSL_MODES)}.")
            options |= _SSL_MODES[value.lower()]
        else:
            known = (*_PATH_OPTIONS, *_BOOLEAN_OPTIONS, "ssl_mode")
            raise Refused(
                f"The URL option '{name}' is not one of {', '.join(known)}.{suggestion(key, known)}"
            )
    if "ssl_ca" in options:
        # PyMySQL would accept any certificate, even with an authority given.
        options.setdefault("ssl_verify_cert", True)
    return options
