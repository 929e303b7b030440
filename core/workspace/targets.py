"""Targets: keeping them, testing them and looking into them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ..model.base import validate
from ..model.cancellation import Cancellation
from ..model.definitions.revisions import Basis, merged
from ..model.definitions.target import Target
from ..model.errors import Invalid, Refused
from ..model.filters.parser import Filter
from ..model.names import find
from ..model.results.overview import TargetState
from ..model.schema import Entity, Link, Table
from ..model.wording import counted, listed
from ..selection.samples import frequent_values
from ..store.definitions import DefinitionStore
from ..targets.base.sql import TRUE
from ..targets.connections import Connections
from ..tasks.sources import TabularSource
from .drafts import edit_snapshot_and_draft
from .service import ANY, EDIT, RUN, TARGETS, Service, needs
from .target_checks import prepare_target


class TargetService(Service):
    @needs(*ANY)
    def all(self) -> list[TargetState]:
        """Without their passwords, which never leave the core."""
        with self._reading() as store:
            users = users_of_targets(store)
            return [
                TargetState(
                    target.replace(password=None),
                    target.password is not None,
                    tuple(users.get(name, ())),
                )
                for name, target in store.targets().items()
            ]

    @needs(TARGETS)
    def save(
        self,
        target: Target,
        replacing: str | None = None,
        password_of: str | None = None,
        basis: Basis | None = None,
    ) -> None:
        """A target without a password keeps that of `password_of`. Tasks follow a new name."""
        with self._changing_definitions(waived=[EDIT, RUN]) as store:
            known = store.targets()
            if basis:
                theirs, by = (
                    known.get(replacing or ""),
                    self._last_editor(store, f"target {replacing}"),
                )
                whole = validate(
                    Target, merged(target.to_dict(), theirs and theirs.to_dict(), basis, by)
                )
                target = whole.replace(
                    password=target.password if whole.account == target.account else None
                )
            if target.name != replacing and target.name in known:
                raise Invalid([("name", f"there is already a target named '{target.name}'")])
            store.put_target(prepare_target(self._directory, target, known.get(password_of or "")))
            if replacing is not None and replacing != target.name:
                _rename(store, replacing, target.name)

    @needs(TARGETS)
    def create(self, target: Target) -> None:
        """A new SQLite target together with its file, which must not exist."""
        path = Path(prepare_target(self._directory, target, None).address.database)
        try:
            path.touch(mode=0o600, exist_ok=False)
        except OSError as error:
            raise Invalid([("url", f"{path} cannot be created: {error.strerror}")]) from None
        try:
            self.save(target)
        except Refused:
            path.unlink()
            raise

    @needs(TARGETS)
    def remove(self, name: str) -> None:
        with self._changing_definitions() as store:
            name = find(name, store.targets(), "target")
            if users := users_of_targets(store).get(name):
                raise Refused(f"'{name}' is used by {listed(users)}. Change or remove that first.")
            store.remove_target(name)

    @needs(TARGETS)
    def test(self, target: Target, password_of: str | None = None) -> str:
        """Connect, and check the names in the definition. Says what answered."""
        driver = target.address.driver
        with self._connections(target, password_of) as (connections, name):
            if driver.holds == "nothing":
                from ..tasks.route.http import post_batch

                post_batch(connections.endpoint(name), "", [], "keep", attempts=1)
                return "it accepts an empty batch"
            if driver.holds != "tables":
                (documents := connections.documents(name)).protected(strict=True)
                return f"{driver.label}, {counted(len(documents.entities()), 'entity', 'entities')}"
            (database := connections.open(name)).catalog.check_names()
            return f"{database.version}, {counted(len(database.catalog.entities), 'entity', 'entities')}"

    @needs(EDIT, TARGETS, RUN)
    def entities(
        self,
        target: str | Target,
        cancellation: Cancellation | None = None,
        password_of: str | None = None,
    ) -> list[Entity]:
        """With row estimates. Those of the default schema come first."""
        with self._connections(target, password_of, cancellation) as (connections, name):
            if connections.target(name).address.driver.holds != "tables":
                return connections.documents(name).entities()
            catalog = connections.open(name).catalog
            estimates = catalog.estimates()
            return [
                replace(entity, estimate=estimates.get(entity))
                for entity in catalog.entities.values()
            ]

    @needs(EDIT, TARGETS, RUN)
    def describe(
        self, target: str | Target, entity: str, password_of: str | None = None
    ) -> tuple[Table, list[Link]]:
        """An entity's table, and the links from and to it."""
        with self._connections(target, password_of) as (connections, name):
            if connections.target(name).address.driver.holds != "tables":
                documents = connections.documents(name)
                return documents.table(documents.entity(entity)), []
            catalog = connections.open(name).catalog
            found = catalog.entity(entity)
            return catalog.table(found), list(
                dict.fromkeys([*catalog.links_from(found), *catalog.links_into(found)])
            )

    @needs(EDIT, RUN)
    def values(
        self, target: str, entity: str, column: str, cancellation: Cancellation | None = None
    ) -> list[tuple[str, int]]:
        """A column's most frequent values, each with its number of rows, among the table's first rows."""
        with self._connections(target, None, cancellation) as (connections, name):
            (rows := TabularSource(connections, name, entity, None)).load()
            return frequent_values(rows.database, rows.entity, column)

    @needs(EDIT, RUN)
    def matches(
        self,
        target: str,
        entity: str,
        filter_: Filter | None,
        cancellation: Cancellation | None = None,
    ) -> tuple[int, int]:
        """How many rows pass the filter, and how many there are."""
        with self._connections(target, None, cancellation) as (connections, name):
            (rows := TabularSource(connections, name, entity, filter_)).load()
            passing, total = rows.database.count_each(rows.entity, [rows.condition, TRUE])
            return passing, total

    @contextmanager
    def _connections(
        self,
        target: str | Target,
        password_of: str | None,
        cancellation: Cancellation | None = None,
    ) -> Iterator[tuple[Connections, str]]:
        """For a saved target by its name, or for one that is still in a form."""
        with self._reading() as store:
            known = store.targets()
        if isinstance(target, str):
            target = known[find(target, known, "target")]
        else:
            self._require(TARGETS)
            target = prepare_target(self._directory, target, known.get(password_of or ""))
        with Connections({target.name: target}, self._directory.owns, cancellation) as connections:
            yield connections, target.name


def users_of_targets(store: DefinitionStore) -> Mapping[str, list[str]]:
    users: dict[str, dict[str, None]] = {}
    for package in store.packages().values():
        users.setdefault(package.target, {})[f"package {package.name}"] = None
    for stored in store.processes().values():
        for process in filter(None, (stored.active, stored.draft)):
            for task in process.tasks.values():
                for target in task.targets:
                    users.setdefault(target, {})[f"{stored.name}/{task.name}"] = None
    return {target: list(jobs) for target, jobs in users.items()}


def _rename(store: DefinitionStore, old: str, new: str) -> None:
    store.remove_target(old)
    for package in (package for package in store.packages().values() if package.target == old):
        store.put_package(package.replace(target=new))
    for stored in store.processes().values():
        edit_snapshot_and_draft(
            store, stored, lambda process, _: process.with_target_renamed(old, new)
        )
