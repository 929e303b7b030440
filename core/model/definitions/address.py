"""A target's URL, taken apart. Errors never repeat a URL, which may hold a password."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self
from urllib.parse import quote, unquote, urlencode, urlsplit

from .host_lists import with_hosts_as_options
from .web_query import hide_values


@dataclass(frozen=True)
class Driver:
    """A kind of target, and the URL schemes that choose it."""

    name: str
    label: str
    schemes: tuple[str, ...]
    port: int | None = None
    """The server's usual port. A driver without one opens a file."""
    holds: Literal["tables", "files", "graphs", "nothing"] = "tables"
    """What the entities of such a target are."""
    web: bool = False
    """Whether the target is reached over HTTP."""


DRIVERS = (
    Driver("sqlite", "SQLite", ("sqlite",)),
    Driver("postgresql", "PostgreSQL", ("postgresql", "postgres"), 5432),
    Driver("mysql", "MySQL/MariaDB", ("mysql", "mariadb"), 3306),
    Driver("csv", "CSV folder", ("csv",), holds="files"),
    Driver("rdf", "RDF file", ("rdf",), holds="graphs"),
    Driver("sparql", "SPARQL", ("sparql+https", "sparql+http"), 443, "graphs", web=True),
    Driver("http", "HTTP", ("https", "http"), 443, "nothing", web=True),
)
_DRIVER_BY_SCHEME = {scheme: driver for driver in DRIVERS for scheme in driver.schemes}
_LIBRARY_SUFFIX = re.compile(r"^(postgresql|postgres|mysql|mariadb)\+\w+$")
_SECRET_WORDS = ("passw", "pwd", "secret", "token", "apikey", "api_key", "api-key")
_FILE_OPTION = re.compile(r".*file|service|ssl[-_]?(root)?(ca|cert|key|crl|crldir)")
_REDIRECTING_OPTIONS = {"host", "hostaddr", "port", "user", "service", "unix_socket"}
_LOCAL_HOSTS = ("", "localhost", "127.0.0.1", "::1")
_ENCODING_ADVICE = "If a password holds / ? # or @, write them as %2F %3F %23 %40"


@dataclass(frozen=True)
class Address:
    """The parts of a target's URL."""

    scheme: str
    database: str
    """A database's name, a file's path, or the path of a web address as it was written.

    It is empty where a PostgreSQL service names the database.
    """
    host: str = ""
    port: int | None = None
    user: str = ""
    password: str | None = field(default=None, repr=False)
    options: tuple[tuple[str, str], ...] = ()
    """The options of a database server's URL."""
    web_query: str = field(default="", repr=False)
    """What follows the `?` of a web address, as it was written. Its values are secrets."""

    @classmethod
    def parse(cls, url: str) -> Self:
        """Take a URL apart, or raise `ValueError` with a message that does not repeat it."""
        scheme, separator, rest = url.strip().partition("://")
        # SQLAlchemy's URLs name a Python library after a plus sign. Besom brings its own.
        scheme = _LIBRARY_SUFFIX.sub(r"\1", scheme.lower())
        if not separator or scheme not in _DRIVER_BY_SCHEME:
            beginnings = ", ".join(f"{known}://" for known in _DRIVER_BY_SCHEME)
            raise ValueError(f"a URL starts with one of {beginnings}")
        if not rest.isprintable():
            raise ValueError("a URL cannot hold control characters")
        if _DRIVER_BY_SCHEME[scheme].port is not None:
            return cls._parse_server(scheme, rest)
        if not rest.startswith("/") or rest == "/" or rest == "/:memory:":
            raise ValueError(f"write {scheme}:///relative/path or {scheme}:////absolute/path")
        return cls(scheme, rest[1:])

    @classmethod
    def _parse_server(cls, scheme: str, rest: str) -> Self:
        """Parse what follows `scheme://` in the URL of a database server or a web service."""
        is_postgresql = _DRIVER_BY_SCHEME[scheme].name == "postgresql"
        if is_postgresql:
            rest = with_hosts_as_options(rest)
        try:
            parts = urlsplit(f"//{rest}")
            port = parts.port
        except ValueError:
            raise ValueError(f"the URL's host or port cannot be read. {_ENCODING_ADVICE}") from None
        options = parse_options(parts.query)
        # These are the signs of a password whose special characters were not encoded.
        if "#" in rest or "@" in parts.path or any("@" in key for key in options):
            raise ValueError(f"the URL cannot be read. {_ENCODING_ADVICE}")
        password = unquote(parts.password) if parts.password else None
        password = options.pop("password", password)
        is_web = _DRIVER_BY_SCHEME[scheme].web
        web_query = ""
        if is_web:
            items = parts.query.split("&")
            web_query = "&".join(item for item in items if "password" not in parse_options(item))
            options = {}
        _refuse_secrets(options)

        path = parts.path[1:]
        if is_web and not parts.hostname:
            raise ValueError("the URL names no host")
        if is_postgresql and not path:
            path = quote(options.pop("dbname", ""))
        service_names_it = is_postgresql and options.get("service")
        if not (is_web or path or service_names_it):
            raise ValueError("the URL names no database. Add /NAME after the host")
        return cls(
            scheme=scheme,
            database=path if is_web else unquote(path),
            host=unquote(parts.hostname or ""),
            port=port,
            user=unquote(parts.username or ""),
            password=password,
            options=tuple(options.items()),
            web_query=web_query,
        )

    def __str__(self) -> str:
        """Return the URL without its password, but with the values of a web address's query."""
        if self.driver.port is None:
            return f"{self.scheme}:///{self.database}"
        user = f"{quote(self.user, safe='')}@" if self.user else ""
        host = f"[{self.host}]" if ":" in self.host else quote(self.host, safe="")
        port = "" if self.port is None else f":{self.port}"
        query = f"?{self.query}" if self.query else ""
        path = self.database if self.driver.web else quote(self.database, safe="")
        return f"{self.scheme}://{user}{host}{port}/{path}{query}"

    @property
    def endpoint(self) -> str:
        """For a web address, the URL that requests go to: it has no user, and no `sparql+`."""
        http_scheme = self.scheme.rpartition("+")[2]
        return str(replace(self, user="")).replace(self.scheme, http_scheme, 1)

    @property
    def is_local(self) -> bool:
        """Whether the address leads to this machine."""
        return self.host in _LOCAL_HOSTS

    @property
    def driver(self) -> Driver:
        return _DRIVER_BY_SCHEME[self.scheme]

    @property
    def query(self) -> str:
        """The options as the query string of a URL."""
        return self.web_query or _encode_options(self.options)

    def with_values_hidden(self) -> Self:
        """Return the address as it may be shown, with `***` for each value of a web query."""
        return replace(self, web_query=hide_values(self.web_query))

    @property
    def account(self) -> tuple[object, ...]:
        """Who a password would be sent to, and for which user.

        It includes the options that can redirect a connection.
        """
        options = sorted((key, value) for key, value in self.options if key in _REDIRECTING_OPTIONS)
        return (
            self.scheme if self.driver.web else self.driver.name,
            self.host,
            self.port or self.driver.port,
            self.user,
            options,
        )

    @property
    def location(self) -> str:
        """Where the address leads, in a form that is the same whichever user connects."""
        if self.driver.port is None:
            return os.path.realpath(self.database)
        if self.driver.web:
            # Ledgers record this text, so two spellings of one query have to give the same.
            items = map(parse_options, self.web_query.split("&"))
            query = _encode_options([pair for item in items for pair in item.items()])
            return replace(self, web_query=query).endpoint
        options = dict(self.options)
        host = (
            options.get("unix_socket")
            or options.get("service")
            or options.get("hostaddr")
            or options.get("host", self.host)
        )
        if host in _LOCAL_HOSTS:
            host = "localhost"
        port = options.get("port", self.port or self.driver.port)
        return f"{self.driver.name}://{host}:{port}/{self.database}"

    @property
    def server(self) -> str:
        """The location without the database's name. A file is its own server."""
        if self.driver.port is None:
            return self.location
        return replace(self, database="").location

    @property
    def files(self) -> list[str]:
        """The files on this machine that connecting would read or write."""
        if self.driver.port is None:
            return [self.database]
        if self.driver.web:
            return []
        return [
            value
            for key, value in self.options
            if _FILE_OPTION.fullmatch(key) and value != "system"
        ]

    def with_absolute_path(self, folder: Path) -> Self:
        """Return the address with a file's path made absolute, starting from `folder`."""
        if self.driver.port is not None:
            return self
        path = Path(self.database)
        if path.parts[:1] == ("~",):
            path = path.expanduser()
        return replace(self, database=str(folder.resolve() / path))


def _encode_options(options: Sequence[tuple[str, str]]) -> str:
    return urlencode(options, safe="/:,", quote_via=quote)


def _refuse_secrets(options: Iterable[str]) -> None:
    """Raise `ValueError` if the name of an option suggests that its value is a secret."""
    for key in options:
        if any(word in key.lower() for word in _SECRET_WORDS):
            raise ValueError(
                f"the option '{key}' would be stored as plain text, so it is not accepted"
            )


def parse_options(query: str) -> dict[str, str]:
    """Read options such as `a=1&b=2`. A plus sign stays one, as in libpq and unlike in forms."""
    pairs = (pair.partition("=") for pair in query.split("&") if pair)
    return {unquote(key): unquote(value) for key, _, value in pairs}
