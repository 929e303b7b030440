"""Opening targets by name, with their passwords and with the rules of their twins.

A target's twins are the other targets that reach the same database or files. What a twin protects
is protected under every name, and what is read-only for a twin is read-only under every name.
Drivers are imported only when needed, which keeps start-up fast.
"""

import importlib
import os
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, Self, cast

from ..model.cancellation import Cancellation
from ..model.definitions.address import Address
from ..model.definitions.target import Target
from ..model.errors import BesomError, Refused, TargetError
from ..model.names import find
from ..model.trust import ReachedDatabase
from .base.database import Database
from .base.documents import DocumentTarget
from .redaction import blanking

if TYPE_CHECKING:
    from .csv.folder import CsvFolder
    from .http import Endpoint
    from .rdf.graphs import GraphTarget


class Trust(Protocol):
    """Remembers which database each saved target has reached."""

    def check(self, target: Target, reached: ReachedDatabase) -> None:
        """Raise `Untrusted` if the target is pinned to another database. Remember a first one."""

    def remembered(self, target: Target) -> ReachedDatabase | None:
        """Return the database that the target has reached before, if any."""


class Connections:
    """Opens each target at its first use, and closes them all at the end of the `with` block.

    A request to the `cancellation` interrupts the statements that are running. `off_limits` tells
    whether a path is one of the workspace's own files, which no target may reach. Without
    `trust`, a target may lead to any database. Tasks get theirs from `WorkspaceDirectory`.
    """

    def __init__(
        self,
        targets: Mapping[str, Target],
        off_limits: Callable[[Path], bool],
        cancellation: Cancellation | None = None,
        trust: Trust | None = None,
    ) -> None:
        self.targets = targets
        self._off_limits = off_limits
        self._trust = trust
        self._databases_by_name: dict[str, Database] = {}
        self._documents_by_name: dict[str, DocumentTarget] = {}
        self._open_databases: list[Database] = []
        self._open_endpoints: list[Endpoint] = []
        self.cancellation = cancellation or Cancellation()
        self.cancellation.on_request(self._interrupt)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._databases_by_name.clear()
        self._documents_by_name.clear()
        while self._open_databases:
            self._open_databases.pop().close()
        while self._open_endpoints:
            self._open_endpoints.pop().close()

    def _interrupt(self) -> None:
        for database in list(self._open_databases):
            # If this fails, the next check of the cancellation ends the work all the same.
            with suppress(BesomError):
                database.cancel()

    def zone_doubts(self) -> list[str]:
        """Return a warning for each column whose time zone had to be assumed so far."""
        return [doubt for database in self._open_databases for doubt in database.zone.doubts]

    def target(self, name: str) -> Target:
        """Return the definition of the named target. Raise `Refused` if there is none."""
        return self.targets[find(name, self.targets, "target")]

    def address(self, target: Target) -> Address:
        """Return the target's address, with its password if that comes from the environment."""
        address = target.address
        if _is_local_path(address) and self._off_limits(Path(address.database)):
            raise Refused("The workspace's own files cannot be a target.")
        if not target.password_env:
            return address
        if target.password_env not in os.environ:
            raise Refused(
                f"The environment variable {target.password_env}, for its password, is not set."
            )
        return replace(address, password=os.environ[target.password_env])

    # SQL databases

    def open(self, name: str) -> Database:
        """Return the main connection to the named database. Every call gives the same one."""
        target = self.target(name)
        if target.name not in self._databases_by_name:
            self.cancellation.check()
            database = self.adopt(self._connect_trusted(target))
            database.catalog.twins = self._twins_of(database)
            self._databases_by_name[target.name] = database
        return self._databases_by_name[target.name]

    def open_another(self, name: str) -> Database:
        """Open a further connection to the named database, for another thread to use."""
        main = self.open(name)
        database = self.adopt(self._connect(main.target))
        if database.instance != main.instance:
            raise TargetError(f"A second connection to '{name}' has reached another database.")
        database.catalog.twins = main.catalog.twins
        return database

    def try_open_another(self, name: str) -> Database | None:
        """Open a further connection for work that can do without one. Return None if that fails.

        An account may be limited to one connection, for example.
        """
        try:
            return self.open_another(name)
        except TargetError:
            return None

    def open_uninterruptible(self, name: str) -> Database:
        """Open a connection that no stop interrupts, for cleaning up. The caller closes it."""
        return self._connect_trusted(self.target(name))

    def adopt(self, database: Database) -> Database:
        """Have a connection interrupted and closed with the others, and return it."""
        self._open_databases.append(database)
        return database

    def _connect_trusted(self, target: Target) -> Database:
        """Connect, and refuse a database that the target does not trust."""
        database = self._connect(target)
        try:
            if self._trust:
                self._trust.check(target, database.as_reached())
        except BaseException:
            database.close()
            raise
        return database

    def _connect(self, target: Target) -> Database:
        address = self.address(target)
        if address.driver.holds != "tables":
            raise Refused(
                f"Its driver, {address.driver.label}, has no tables, so it cannot be used here."
            )
        driver = importlib.import_module(f".{address.driver.name}.database", __package__)
        return driver.DATABASE(target, address)

    def _twins_of(self, database: Database) -> list[tuple[Target, str]]:
        """Find the twins that have rules for this database, each with its default schema."""
        twins: list[tuple[Target, str]] = []
        for other in self.targets.values():
            adds_read_only = other.read_only and not database.target.read_only
            if other is database.target or not (other.protected or other.links or adds_read_only):
                continue
            if other.address.driver == database.target.address.driver:
                schema = self._default_schema_of_twin(other, database)
                if schema is not None:
                    twins.append((other, schema))
        return twins

    def _default_schema_of_twin(self, other: Target, database: Database) -> str | None:
        """Return the other target's default schema if it reaches this database, and else None."""
        remembered = self._trust.remembered(other) if self._trust else None
        had_same_name = remembered is not None and remembered.database == database.name
        if not had_same_name and not database.may_be_at(other.address):
            return None
        try:
            with closing(self._connect(other)) as candidate:
                if candidate.instance == database.instance:
                    return candidate.catalog.default_schema
        except BesomError:
            # A wrong password in the other target must not lift a protection in this one.
            was_here = remembered is not None and remembered.instance == database.instance
            if was_here or other.address.server == database.target.address.server:
                return database.default_schema_at(other.address)
        return None

    # Files and graphs

    def documents(self, name: str) -> DocumentTarget:
        """Return the named target, which has to hold files or graphs."""
        target = self.target(name)
        if target.name not in self._documents_by_name:
            documents = self._open_documents(target)
            self._documents_by_name[target.name] = documents
            self._add_protecting_targets(documents, target)
        return self._documents_by_name[target.name]

    def csv(self, name: str) -> "CsvFolder":
        """Return the named target, which has to hold CSV files."""
        return cast("CsvFolder", self._documents_holding(name, "files", described_as="CSV files"))

    def graphs(self, name: str) -> "GraphTarget":
        """Return the named target, which has to hold graphs."""
        described_as = "graphs, and a graph is loaded only from a graph"
        return cast("GraphTarget", self._documents_holding(name, "graphs", described_as))

    def _documents_holding(self, name: str, contents: str, described_as: str) -> DocumentTarget:
        driver = self.target(name).address.driver
        if driver.holds != contents:
            raise Refused(f"Its driver, {driver.label}, has no {described_as}.")
        return self.documents(name)

    def _add_protecting_targets(self, documents: DocumentTarget, target: Target) -> None:
        """Give the documents, as twins, all targets of their driver that forbid some change."""
        for other in self.targets.values():
            forbids_changes = other.protected or other.read_only
            if not forbids_changes or other.address.driver != target.address.driver:
                continue
            if other is target:
                documents.twins.append(documents)
            else:
                with suppress(BesomError):  # What is not there has nothing to protect.
                    documents.twins.append(self._open_documents(other.replace(password_env=None)))

    def _open_documents(self, target: Target) -> DocumentTarget:
        match target.address.driver.name:
            case "csv":
                from .csv.folder import CsvFolder

                target_names_by_path = {
                    os.path.realpath(other.address.database): other.name
                    for other in self.targets.values()
                    if _is_local_path(other.address)
                }
                address = self.address(target)
                return CsvFolder(target, address, self._off_limits, target_names_by_path)
            case "rdf":
                from .rdf.file import RdfFile

                return RdfFile(target, self.address(target))
            case "sparql":
                from .rdf.sparql import SparqlStore

                return SparqlStore(self._open_endpoint(target))
        raise Refused("An HTTP target can only be a route's destination.")

    # HTTP

    def endpoint(self, name: str) -> "Endpoint":
        """Open a new HTTP client for the named target."""
        return self._open_endpoint(self.target(name))

    def _open_endpoint(self, target: Target) -> "Endpoint":
        from .http import Endpoint

        endpoint = Endpoint(target, self.address(target), self.cancellation)
        self._open_endpoints.append(endpoint)
        return endpoint


def _is_local_path(address: Address) -> bool:
    """Tell whether the address names a file or a folder, and not a server."""
    return address.driver.port is None


def redactor(targets: Mapping[str, Target]) -> Callable[[str], str]:
    """Return a function that blanks the targets' passwords out of any text."""
    passwords: set[str] = set()
    for target in targets.values():
        if target.password:
            passwords.add(target.password.get_secret_value())
        if target.password_env:
            passwords.add(os.environ.get(target.password_env, ""))
    return blanking(passwords)
