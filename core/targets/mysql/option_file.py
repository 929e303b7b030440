"""Complete an address from `~/.my.cnf`, the option file of the mysql client.

The client sends the file's password to whichever server its user names. Besom also connects to
servers that others have named, so it uses the file only for the server that the file is about.
"""

import re
import stat
from dataclasses import replace
from pathlib import Path

from ...model.definitions.address import Address
from ...model.errors import Refused

_GROUPS = ("client", "client-server", "client-mariadb", "besom")
_TLS_OPTIONS = ("ssl_ca", "ssl_cert", "ssl_key", "ssl_mode")
_VALUE = re.compile(r"""(["'])(?P<quoted>(?:\\.|.)*?)\1\s*(?:#.*)?|(?P<plain>[^#]*?)\s*(?:#.*)?""")
_ESCAPES = {"b": "\b", "n": "\n", "r": "\r", "s": " ", "t": "\t", "\\": "\\", '"': '"', "'": "'"}
_USUAL_PORT = 3306


def with_option_file(address: Address) -> Address:
    """Return the address with the file's user, password and TLS options, if they are meant for it.

    An address that names nothing but a database also takes the file's server.
    """
    settings = _read_settings()
    if not settings:
        return address
    if not (address.host or address.port or address.user or _socket_of(address)):
        address = _at_server_of(settings, address)
    if not _is_meant_for(settings, address):
        return address
    options = address.options
    if not any(name.startswith("ssl") for name, _ in options):
        options += _tls_options(settings)
    return replace(
        address,
        user=address.user or settings.get("user", ""),
        password=settings.get("password"),
        options=options,
    )


def _at_server_of(settings: dict[str, str], address: Address) -> Address:
    host = settings.get("host", "localhost")
    if host == "localhost" and "socket" in settings:
        return replace(address, options=(*address.options, ("unix_socket", settings["socket"])))
    return replace(address, host=host, port=_port_in(settings))


def _is_meant_for(settings: dict[str, str], address: Address) -> bool:
    """Tell whether the address agrees with the file. Without a host, that is about this machine."""
    if address.user and address.user != settings.get("user", address.user):
        return False
    meant = replace(address, host=settings.get("host", "").lower())
    socket = _socket_of(address)
    if socket:
        return meant.is_local and socket == settings.get("socket")
    is_same_host = meant.host == address.host.lower() or (meant.is_local and address.is_local)
    return is_same_host and _port_in(settings) in (None, address.port or _USUAL_PORT)


def _socket_of(address: Address) -> str | None:
    options = {name.replace("-", "_"): value for name, value in address.options}
    return options.get("unix_socket")


def _port_in(settings: dict[str, str]) -> int | None:
    if "port" not in settings:
        return None
    if not settings["port"].isdecimal():
        raise Refused("The port in ~/.my.cnf is not a number.")
    return int(settings["port"])


def _tls_options(settings: dict[str, str]) -> tuple[tuple[str, str], ...]:
    """Return what the file says of TLS as options of a URL."""
    options = {name: settings[name] for name in _TLS_OPTIONS if name in settings}
    if _is_on(settings, "ssl_verify_server_cert"):  # This and `ssl` are MariaDB's spellings.
        options.setdefault("ssl_mode", "verify_identity")
    elif _is_on(settings, "ssl"):
        options.setdefault("ssl_mode", "required")
    return tuple(options.items())


def _is_on(settings: dict[str, str], name: str) -> bool:
    return settings.get(name, "off").lower() not in ("0", "false", "off")


def _read_settings() -> dict[str, str]:
    """Return the settings of the groups for clients. A later line overrides an earlier one."""
    try:
        path = Path.home() / ".my.cnf"
        if path.stat().st_mode & stat.S_IWOTH:
            return {}  # The client, too, ignores a file that anyone could have written.
        text = path.read_text(encoding="utf-8")
    except (OSError, RuntimeError):  # There is no such file, or no home directory.
        return {}
    except UnicodeDecodeError:
        raise Refused("~/.my.cnf is not written in UTF-8.") from None
    settings: dict[str, str] = {}
    group = ""
    for line in map(str.strip, text.splitlines()):
        if line.startswith("["):
            group = line[1:].partition("]")[0].strip().lower()
        elif group in _GROUPS and line[:1].isalpha():
            name, _, value = line.partition("=")
            name = name.partition("#")[0].strip().lower().replace("-", "_").removeprefix("loose_")
            settings[name] = _parse_value(value.strip())
    return settings


def _parse_value(text: str) -> str:
    """Take the quotes or a comment off a value, and resolve its escapes."""
    match = _VALUE.fullmatch(text)
    assert match is not None  # The second alternative matches any line.
    value = match["plain"] if match["quoted"] is None else match["quoted"]
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), value)
