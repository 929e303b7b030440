"""Opening targets by name, with their passwords and with the rules of their twins."""

import importlib
import os
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Self, cast

from ..model.cancellation import Cancellation
from ..model.definitions.address import Address
from ..model.definitions.target import Target
from ..model.errors import BesomError, Refused, TargetError
from ..model.names import find
from .base.database import Database
from .base.documents import DocumentTarget

if TYPE_CHECKING:
    from .csv.folder import CsvFolder
    from .http import Endpoint
    from .rdf.graphs import Graphs


class Connections:
    """One connection for each target, opened at first use."""

    def __init__(
        self,
        targets: Mapping[str, Target],
        off_limits: Callable[[Path], bool],
        cancellation: Cancellation | None = None,
    ) -> None:
        self.targets = targets
        self.cancellation = cancellation or Cancellation()
        self.cancellation.on_request(self._interrupt)
        self._off_limits = off_limits
        self._named: dict[str, Database] = {}
        self._holders: dict[str, DocumentTarget] = {}
        self._all: list[Database] = []
        self._endpoints: list[Endpoint] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._named.clear()
        self._holders.clear()
        while self._all:
            self._all.pop().close()
        while self._endpoints:
            self._endpoints.pop().close()

    def target(self, name: str) -> Target:
        return self.targets[find(name, self.targets, "target")]

    def adopt(self, database: Database) -> Database:
        """It is interrupted and closed with the others."""
        self._all.append(database)
        return database

    def endpoint(self, name: str) -> "Endpoint":
        return self._endpoint(self.target(name))

    def _endpoint(self, target: Target) -> "Endpoint":
        from .http import Endpoint

        self._endpoints.append(Endpoint(target, self.address(target), self.cancellation))
        return self._endpoints[-1]

    def documents(self, name: str) -> DocumentTarget:
        """For a target that is no SQL database."""
        target = self.target(name)
        if target.name not in self._holders:
            self._holders[target.name] = holder = self._hold(target)
            for other in self.targets.values():
                if other.protected and other.address.driver == target.address.driver:
                    with suppress(BesomError):  # What is not there has nothing to protect.
                        holder.twins.append(
                            holder
                            if other is target
                            else self._hold(other.replace(password_env=None))
                        )
        return self._holders[target.name]

    def csv(self, name: str) -> "CsvFolder":
        return cast("CsvFolder", self._holding(name, "files", "CSV files"))

    def graphs(self, name: str) -> "Graphs":
        return cast(
            "Graphs",
            self._holding(name, "graphs", "graphs, and a graph is loaded only from a graph"),
        )

    def _holding(self, name: str, what: str, lack: str) -> DocumentTarget:
        if (driver := self.target(name).address.driver).holds != what:
            raise Refused(f"Its driver, {driver.label}, has no {lack}.")
        return self.documents(name)

    def _hold(self, target: Target) -> DocumentTarget:
        match target.address.driver.name:
            case "csv":
                from .csv.folder import CsvFolder

                files = (each for each in self.targets.values() if each.address.driver.port is None)
                taken = {os.path.realpath(each.address.database): each.name for each in files}
                return CsvFolder(target, self.address(target), self._off_limits, taken)
            case "rdf":
                from .rdf.file import RdfFile

                return RdfFile(target, self.address(target))
            case "sparql":
                from .rdf.sparql import SparqlStore

                return SparqlStore(self._endpoint(target))
        raise Refused("An HTTP target can only be a route's destination.")

    def open(self, name: str) -> Database:
        name = self.target(name).name
        if name not in self._named:
            self.cancellation.check()
            database = self._connect(self.targets[name])
            self._all.append(database)
            database.catalog.twins = self._twins(database)
            self._named[name] = database
        return self._named[name]

    def another(self, name: str) -> Database:
        """A further connection, for another thread."""
        first = self.open(name)
        self._all.append(database := self._connect(first.target))
        database.catalog.twins = first.catalog.twins
        return database

    def spare(self, name: str) -> Database | None:
        """As `another`, for work that can do without, as when the account may have only one."""
        with suppress(TargetError):
            return self.another(name)
        return None

    def apart(self, name: str) -> Database:
        """A connection that no stop interrupts, for clearing up. The caller closes it."""
        return self._connect(self.target(name))

    def address(self, target: Target) -> Address:
        """With its password."""
        address = target.address
        if address.driver.port is None and self._off_limits(Path(address.database)):
            raise Refused("The workspace's own files cannot be a target.")
        if target.password_env:
            if target.password_env not in os.environ:
                raise Refused(
                    f"The environment variable {target.password_env}, for its password, is not set."
                )
            address = replace(address, password=os.environ[target.password_env])
        return address

    def _connect(self, target: Target) -> Database:
        address = self.address(target)
        if address.driver.holds != "tables":
            raise Refused(
                f"Its driver, {address.driver.label}, has no tables, so it cannot be used here."
            )
        driver = importlib.import_module(f".{address.driver.name}.database", __package__)
        return driver.DATABASE(target, address)

    def _twins(self, database: Database) -> list[tuple[Target, str]]:
        """Other targets with protections or links that reach the same database."""
        mine, twins = database.target.address, []
        for other in self.targets.values():
            theirs = other.address
            if (
                other is database.target
                or not (other.protected or other.links)
                or not database.may_be_at(theirs)
            ):
                continue
            try:
                with closing(self._connect(other)) as candidate:
                    if candidate.instance == database.instance:
                        twins.append((other, candidate.catalog.default_schema))
            except BesomError:
                # A wrong password over there must not lift a protection here.
                if _server(theirs) == _server(mine):
                    twins.append((other, database.default_schema_at(theirs)))
        return twins

    def _interrupt(self) -> None:
        for database in list(self._all):
            with suppress(
                BesomError
            ):  # The next check of the cancellation ends the work all the same.
                database.cancel()


def _server(address: Address) -> str:
    return (address if address.driver.port is None else replace(address, database="")).location


def redactor(targets: Mapping[str, Target]) -> Callable[[str], str]:
    """A function that blanks the targets' passwords out of any text."""
    stored = {target.password.get_secret_value() for target in targets.values() if target.password}
    from_environment = {
        os.environ.get(target.password_env or "", "") for target in targets.values()
    }
    # Blanking every 'a' in a message would hide the message and give the password away.
    secrets = sorted(
        (secret for secret in stored | from_environment if len(secret) > 3), key=len, reverse=True
    )

    def redact(text: str) -> str:
        for secret in secrets:
            text = text.replace(secret, "***")
        return text

    return redact
