"""This service stores targets, tests them, and looks into them for the editors."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ..model.base import validate
from ..model.cancellation import Cancellation
from ..model.definitions.revisions import EditBasis, merge_edits
from ..model.definitions.target import Target
from ..model.errors import Invalid, Refused
from ..model.filters.parser import Filter
from ..model.names import find
from ..model.results.overview import TargetOverview
from ..model.schema import Entity, Link, Table
from ..model.wording import counted, listed
from ..selection.samples import frequent_values
from ..store.definitions import DefinitionStore
from ..store.trust import put_reached, reached_by
from ..targets.base.sql import TRUE
from ..targets.connections import Connections
from ..tasks.sources import TabularSource
from .drafts import edit_snapshot_and_draft
from .service import ANY, EDIT, RUN, TARGETS, Service, needs
from .target_checks import prepare_target


class TargetService(Service):
    """Passwords never leave the core, so a target that comes back from a form has none.

    In these methods, `password_of` names the saved target whose password it is then to use.
    """

    @needs(*ANY)
    def all(self) -> list[TargetOverview]:
        """Return every target, without its password, with the tasks and packages that use it."""
        with self._reading() as store:
            users = _users_of_targets(store)
            return [
                TargetOverview(
                    target.without_secrets(),
                    target.password is not None,
                    tuple(users.get(name, ())),
                    reached_by(store.connection, target),
                )
                for name, target in store.targets().items()
            ]

    @needs(TARGETS)
    def save(
        self,
        target: Target,
        replacing: str | None = None,
        password_of: str | None = None,
        basis: EditBasis | None = None,
    ) -> None:
        """Add a target, or put it in the place of the one named `replacing`.

        If that renames the target, its tasks and packages follow. `basis` is the target as the
        editor opened it, by which someone else's edit is noticed.
        """
        # A rename rewrites the tasks and packages that use the target, but changes nothing that
        # they do. So it does not need the permissions for editing them.
        with self._changing_definitions(waived=[EDIT, RUN]) as store:
            saved_targets = store.targets()
            if basis:
                stored = saved_targets.get(replacing or "")
                stored_fields = stored.to_dict() if stored else None
                editor = self._last_editor(store, f"target {replacing}")
                combined = validate(
                    Target, merge_edits(target.whole_dict(), stored_fields, basis, editor)
                )
                # A password that was typed for one account must not go to another.
                password = target.password if combined.account == target.account else None
                target = combined.replace(password=password)
            if target.name != replacing and target.name in saved_targets:
                raise Invalid([("name", f"there is already a target named '{target.name}'")])
            previous = saved_targets.get(password_of or "")
            target = prepare_target(self._directory, target, previous)
            store.put_target(target)
            if replacing is not None and replacing != target.name:
                reached = reached_by(store.connection, target.replace(name=replacing))
                if reached:
                    put_reached(store.connection, target.name, reached)
                _rename_target(store, replacing, target.name)

    @needs(TARGETS)
    def create_sqlite(self, target: Target) -> None:
        """Add a SQLite target together with its file, which must not exist yet."""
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
        """Remove a target, unless a task or a package uses it."""
        with self._changing_definitions() as store:
            name = find(name, store.targets(), "target")
            users = _users_of_targets(store).get(name)
            if users:
                raise Refused(f"'{name}' is used by {listed(users)}. Change or remove that first.")
            store.remove_target(name)

    @needs(TARGETS)
    def test(self, target: Target, password_of: str | None = None) -> str:
        """Connect to a target and check the names in its definition. Return what answered."""
        driver = target.address.driver
        with self._connect(target, password_of) as (connections, name):
            if driver.holds == "nothing":
                from ..tasks.route.http_protocol import post_batch

                post_batch(connections.endpoint(name), "", [], "keep", attempts=1)
                return "it accepts an empty batch"
            if driver.holds != "tables":
                documents = connections.documents(name)
                documents.protected_entities(
                    strict=True
                )  # This refuses a name that matches nothing.
                return f"{driver.label}, {counted(len(documents.entities()), 'entity', 'entities')}"
            database = connections.open(name)
            database.catalog.check_names()
            entity_count = counted(len(database.catalog.entities), "entity", "entities")
            return f"{database.version}, {entity_count}"

    @needs(EDIT, TARGETS, RUN)
    def entities(
        self,
        target: str | Target,
        cancellation: Cancellation | None = None,
        password_of: str | None = None,
    ) -> list[Entity]:
        """Return a target's entities with their estimated rows, the default schema's first."""
        with self._connect(target, password_of, cancellation) as (connections, name):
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
        """Return an entity's table, and the links from and to it."""
        with self._connect(target, password_of) as (connections, name):
            if connections.target(name).address.driver.holds != "tables":
                documents = connections.documents(name)
                return documents.table(documents.entity(entity)), []
            catalog = connections.open(name).catalog
            resolved = catalog.entity(entity)
            table = catalog.table(resolved)
            # A link from the entity to itself is in both lists.
            links = dict.fromkeys([*catalog.links_from(resolved), *catalog.links_into(resolved)])
            return table, list(links)

    @needs(EDIT, RUN)
    def frequent_values(
        self, target: str, entity: str, column: str, cancellation: Cancellation | None = None
    ) -> list[tuple[str, int]]:
        """Return a column's most frequent values in the table's first rows, with their counts."""
        with self._connect(target, None, cancellation) as (connections, name):
            source = TabularSource(connections, name, entity, None)
            source.prepare_for_queries()
            return frequent_values(source.database, source.entity, column)

    @needs(EDIT, RUN)
    def count_matches(
        self,
        target: str,
        entity: str,
        filter_: Filter | None,
        cancellation: Cancellation | None = None,
    ) -> tuple[int, int]:
        """Return how many rows pass the filter, and how many rows there are in all."""
        with self._connect(target, None, cancellation) as (connections, name):
            source = TabularSource(connections, name, entity, filter_)
            source.prepare_for_queries()
            passing, total = source.database.count_each(source.entity, [source.condition, TRUE])
            return passing, total

    @contextmanager
    def _connect(
        self,
        target: str | Target,
        password_of: str | None,
        cancellation: Cancellation | None = None,
    ) -> Iterator[tuple[Connections, str]]:
        """Yield connections to one target, and its name.

        The target is either the name of a saved one, or a definition that is still in a form.
        """
        with self._reading() as store:
            saved_targets = store.targets()
        if isinstance(target, str):
            target = saved_targets[find(target, saved_targets, "target")]
        else:
            self._require(TARGETS)
            target = prepare_target(self._directory, target, saved_targets.get(password_of or ""))
        with self._directory.connections_to({target.name: target}, cancellation) as connections:
            yield connections, target.name


def _users_of_targets(store: DefinitionStore) -> Mapping[str, list[str]]:
    """Map the name of each target in use to the packages and tasks that use it, drafts included."""
    # The inner dictionaries serve as sets that keep their order.
    users: dict[str, dict[str, None]] = {}
    for package in store.packages().values():
        users.setdefault(package.target, {})[f"package {package.name}"] = None
    for stored in store.processes().values():
        for process in filter(None, (stored.active, stored.draft)):
            for task in process.tasks.values():
                for target in task.targets:
                    users.setdefault(target, {})[f"{stored.name}/{task.name}"] = None
    return {target: list(jobs) for target, jobs in users.items()}


def _rename_target(store: DefinitionStore, old: str, new: str) -> None:
    """Remove a target's old name, and point every package and task to the new one."""
    store.remove_target(old)
    for package in store.packages().values():
        if package.target == old:
            store.put_package(package.replace(target=new))
    for stored in store.processes().values():
        edit_snapshot_and_draft(
            store, stored, lambda process, _: process.with_target_renamed(old, new)
        )
