"""Open a PyMySQL connection from a target's URL.

The URL may use the TLS options of PyMySQL, or the `ssl-mode` of the mysql client.
"""

import ssl
from typing import Any

import pymysql
from pymysql.constants import CLIENT

from ...model.definitions.address import Address
from ...model.errors import Refused
from ...model.names import suggestion
from .option_file import with_option_file

_PATH_OPTIONS = ("unix_socket", "ssl_ca", "ssl_cert", "ssl_key")
_BOOLEAN_OPTIONS = ("ssl_disabled", "ssl_verify_cert", "ssl_verify_identity", "my_cnf")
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
    if address.password is None and _parse_options(address).get("my_cnf", True):
        address = with_option_file(address)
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
    """Translate the URL's options into arguments for PyMySQL."""
    options = _parse_options(address)
    options.pop("my_cnf", None)
    if "ssl_ca" in options:
        # PyMySQL would accept any certificate, even with an authority given.
        options.setdefault("ssl_verify_cert", True)
    if options.get("ssl_verify_identity"):
        if options.get("ssl_disabled"):
            raise Refused("The URL both disables TLS and asks to verify the server's identity.")
        return {"unix_socket": options.get("unix_socket"), "ssl": _verifying_context(options)}
    return options


def _verifying_context(options: dict[str, Any]) -> ssl.SSLContext:
    """Check the certificate and its host name, by `ssl_ca` or else by the system's authorities.

    PyMySQL's own context would leave the host name unchecked when there is no `ssl_ca`.
    """
    context = ssl.create_default_context(cafile=options.get("ssl_ca"))
    # The certificates that MySQL's own tools make do not pass the strict checks of Python 3.13.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if "ssl_cert" in options:
        context.load_cert_chain(options["ssl_cert"], options.get("ssl_key"))
    return context


def _parse_options(address: Address) -> dict[str, Any]:
    """Return the URL's options under PyMySQL's names. Refuse any that is unknown."""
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
    return options
