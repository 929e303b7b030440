"""A target's URL, taken apart. Errors never repeat a URL, which may hold a password."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self
from urllib.parse import quote, unquote, urlencode, urlsplit


@dataclass(frozen=True)
class Driver:
    name: str
    label: str
    schemes: tuple[str, ...]
    port: int | None = None
    """The server's usual port; a driver without one opens a file."""
    holds: Literal["tables", "files", "graphs", "nothing"] = "tables"
    """What its entities are."""
    web: bool = False


DRIVERS = (
    Driver("sqlite", "SQLite", ("sqlite",)),
    Driver("postgresql", "PostgreSQL", ("postgresql", "postgres"), 5432),
    Driver("mysql", "MySQL/MariaDB", ("mysql", "mariadb"), 3306),
    Driver("csv", "CSV folder", ("csv",), holds="files"),
    Driver("rdf", "RDF file", ("rdf",), holds="graphs"),
    Driver("sparql", "SPARQL", ("sparql+https", "sparql+http"), 443, "graphs", web=True),
    Driver("http", "HTTP", ("https", "http"), 443, "nothing", web=True),
)
_SCHEMES = {scheme: driver for driver in DRIVERS for scheme in driver.schemes}
_SECRET_WORDS = ("passw", "pwd", "secret", "token", "apikey", "api_key", "api-key")
_FILE_OPTION = re.compile(r".*file|service|ssl[-_]?(root)?(ca|cert|key|crl|crldir)")
_ENCODE = "If a password holds / ? # or @, write them as %2F %3F %23 %40"


@dataclass(frozen=True)
class Address:
    scheme: str
    database: str
    """A database's name, a file's path, or the path of a web address as it was written."""
    host: str = ""
    port: int | None = None
    user: str = ""
    password: str | None = field(default=None, repr=False)
    options: tuple[tuple[str, str], ...] = ()

    @classmethod
    def parse(cls, url: str) -> Self:
        scheme, separator, rest = url.strip().partition("://")
        scheme = scheme.lower()
        if not separator or scheme not in _SCHEMES:
            raise ValueError(f"a URL starts with one of {', '.join(f'{s}://' for s in _SCHEMES)}")
        if not rest.isprintable():
            raise ValueError("a URL cannot hold control characters")
        if _SCHEMES[scheme].port is not None:
            return cls._parse_server(scheme, rest)
        if not rest.startswith("/") or rest == "/" or rest == "/:memory:":
            raise ValueError(f"write {scheme}:///relative/path or {scheme}:////absolute/path")
        return cls(scheme, rest[1:])

    @classmethod
    def _parse_server(cls, scheme: str, rest: str) -> Self:
        try:
            parts = urlsplit(f"//{rest}")
            port = parts.port
        except ValueError:
            raise ValueError(f"the URL's host or port cannot be read. {_ENCODE}") from None
        options, web = parse_options(parts.query), _SCHEMES[scheme].web
        if "#" in rest or "@" in parts.path or any("@" in key for key in options):
            raise ValueError(f"the URL cannot be read. {_ENCODE}")
        password = unquote(parts.password) if parts.password else None
        password = options.pop("password", password)
        if secret := next(
            (key for key in options if any(w in key.lower() for w in _SECRET_WORDS)), None
        ):
            raise ValueError(
                f"the option '{secret}' would be stored as plain text, so it is not accepted"
            )
        if web and not parts.hostname:
            raise ValueError("the URL names no host")
        if not web and not parts.path[1:]:
            raise ValueError("the URL names no database. Add /NAME after the host")
        host, user = unquote(parts.hostname or ""), unquote(parts.username or "")
        return cls(
            scheme,
            parts.path[1:] if web else unquote(parts.path[1:]),
            host,
            port,
            user,
            password,
            tuple(options.items()),
        )

    def __str__(self) -> str:
        """The URL without its password."""
        if self.driver.port is None:
            return f"{self.scheme}:///{self.database}"
        user = f"{quote(self.user, safe='')}@" if self.user else ""
        host = f"[{self.host}]" if ":" in self.host else quote(self.host, safe="")
        port = "" if self.port is None else f":{self.port}"
        query = f"?{self.query}" if self.options else ""
        path = self.database if self.driver.web else quote(self.database, safe="")
        return f"{self.scheme}://{user}{host}{port}/{path}{query}"

    @property
    def endpoint(self) -> str:
        """What a web address is asked at."""
        return str(replace(self, user="")).replace(self.scheme, self.scheme.rpartition("+")[2], 1)

    @property
    def is_local(self) -> bool:
        return self.host in ("", "localhost", "127.0.0.1", "::1")

    @property
    def driver(self) -> Driver:
        return _SCHEMES[self.scheme]

    @property
    def query(self) -> str:
        return urlencode(self.options, safe="/:,", quote_via=quote)

    @property
    def account(self) -> tuple[object, ...]:
        """Who a password would be sent to, and as whom. Options can redirect a connection too."""
        redirects = {"host", "hostaddr", "port", "user", "service", "unix_socket"}
        options = sorted(option for option in self.options if option[0] in redirects)
        return (
            self.scheme if self.driver.web else self.driver.name,
            self.host,
            self.port or self.driver.port,
            self.user,
            options,
        )

    @property
    def location(self) -> str:
        """Where it leads, whoever connects."""
        if self.driver.port is None:
            return os.path.realpath(self.database)
        if self.driver.web:
            return self.endpoint
        given = {"host": self.host, "port": self.port or self.driver.port} | dict(self.options)
        host = (
            given.get("unix_socket")
            or given.get("service")
            or given.get("hostaddr")
            or given["host"]
        )
        host = "localhost" if host in ("", "127.0.0.1", "::1") else host
        return f"{self.driver.name}://{host}:{given['port']}/{self.database}"

    @property
    def files(self) -> list[str]:
        """The files on this machine that connecting would read or write."""
        named = [
            value
            for key, value in self.options
            if _FILE_OPTION.fullmatch(key) and value != "system"
        ]
        return [self.database] if self.driver.port is None else [] if self.driver.web else named

    def anchored(self, folder: Path) -> Self:
        """With a file's path made absolute, from `folder`."""
        if self.driver.port is not None:
            return self
        path = Path(self.database)
        return replace(
            self,
            database=str(
                folder.resolve() / (path.expanduser() if path.parts[:1] == ("~",) else path)
            ),
        )


def parse_options(query: str) -> dict[str, str]:
    """`a=1&b=2`. As in libpq, and unlike in web forms, a plus sign is itself."""
    pairs = (pair.partition("=") for pair in query.split("&") if pair)
    return {unquote(key): unquote(value) for key, _, value in pairs}
