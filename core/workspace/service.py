"""This module has the base class of the services, with their transactions and permissions.

Every public method of a service declares with `@needs` which permission it takes, and that is
checked at each call.
"""

import functools
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Concatenate, ParamSpec, TypeVar

from ..model.errors import Forbidden
from ..model.names import find
from ..model.people import ALL_PERMISSIONS, Permission, with_implied_permissions
from ..model.results.run import Plan
from ..runs.workspace_directory import WorkspaceDirectory
from ..store.definitions import DefinitionStore, StoredProcess
from ..store.people import Audit, People
from .effects import DefinitionVersions, find_effects

P = ParamSpec("P")
R = TypeVar("R")
S = TypeVar("S", bound="Service")

READ = Permission.READ
RUN = Permission.RUN
EDIT = Permission.EDIT
TARGETS = Permission.TARGETS
ADMINISTER = Permission.ADMINISTER
ANY = tuple(Permission)
"""`@needs(*ANY)` admits anyone who has at least one permission."""
OWNER = ()
"""`@needs(*OWNER)` admits only the account that owns the workspace, and no guest."""


class Service:
    """A service offers front ends the operations on one subject, on behalf of one person."""

    def __init__(self, directory: WorkspaceDirectory) -> None:
        self._directory = directory

    @contextmanager
    def _reading(self) -> Iterator[DefinitionStore]:
        """Open a transaction that reads the store."""
        with self._directory.store.reading() as connection:
            yield self._directory.definitions(connection)

    @contextmanager
    def _writing(self) -> Iterator[DefinitionStore]:
        """Open a transaction that writes the store, and commits when the block ends."""
        with self._directory.store.writing() as connection:
            yield self._directory.definitions(connection)

    @contextmanager
    def _changing_definitions(
        self, dry_run: bool = False, waived: Collection[Permission] = ()
    ) -> Iterator[DefinitionStore]:
        """Open a transaction that changes definitions, and check and audit it before it commits.

        The change is judged by its effects, so that no way of making it needs fewer permissions
        than another. The `waived` permissions count as granted. A `dry_run` is rolled back.
        """
        with self._writing() as store:
            before = DefinitionVersions.read(store)
            permissions = self._permissions(store).union(waived)
            yield store
            for effect in find_effects(store, before, DefinitionVersions.read(store)):
                for permission, action in effect.requirements:
                    if permission not in permissions:
                        raise Forbidden(
                            f"{action} needs the permission {permission}, "
                            f"which {store.person} lacks."
                        )
                self._audit(store, effect.action, effect.subject, effect.detail)
            if dry_run:
                store.connection.rollback()

    def _audit(self, store: DefinitionStore, action: str, subject: str, detail: str = "") -> None:
        """Add a line to the audit log, in the caller's name."""
        Audit(store.connection).add(store.person, action, subject, detail)

    def _last_editor(self, store: DefinitionStore, subject: str) -> str:
        """Return who last edited `subject`, worded to begin a sentence."""
        person = Audit(store.connection).last_editor(subject)
        if person is None:
            return "Someone"
        if person == store.person:
            return "You, elsewhere,"
        return person

    def _permissions(self, store: DefinitionStore | None = None) -> frozenset[Permission]:
        """Return the caller's permissions as they are now. Pass `store` inside a transaction."""
        if not self._directory.guest:
            return ALL_PERMISSIONS
        if store:
            return with_implied_permissions(People(store.connection).granted(store.person))
        with self._reading() as store:
            return self._permissions(store)

    def _require(self, *one_of: Permission, to: str = "That") -> None:
        """Raise `Forbidden` unless the caller owns the workspace or has one of the permissions.

        `to` names the action, as the subject of the error's sentence.
        """
        if not self._directory.guest:
            return
        if not one_of:
            raise Forbidden("Only the account that owns the workspace can do that, without --as.")
        permissions = self._permissions()
        if not permissions:
            raise Forbidden(f"{self._directory.person} has no permission in this workspace.")
        if permissions.isdisjoint(one_of):
            raise Forbidden(
                f"{to} needs the permission {' or '.join(one_of)}, "
                f"which {self._directory.person} lacks."
            )

    def _hide_samples(self, plans: list[Plan]) -> list[Plan]:
        """Remove the sample rows from plans, unless the caller may run and decide."""
        if RUN in self._permissions():
            return plans
        return [_without_samples(plan) for plan in plans]


def _without_samples(plan: Plan) -> Plan:
    return plan.replace(
        forecast=plan.forecast.replace(sample=None) if plan.forecast else None,
        notice=plan.notice.replace(sample=None) if plan.notice else None,
    )


def needs(
    *one_of: Permission,
) -> Callable[[Callable[Concatenate[S, P], R]], Callable[Concatenate[S, P], R]]:
    """Make a service's method require any one of these permissions, at each call."""

    def decorate(method: Callable[Concatenate[S, P], R]) -> Callable[Concatenate[S, P], R]:
        @functools.wraps(method)
        def checked(self: S, *args: P.args, **kwargs: P.kwargs) -> R:
            self._require(*one_of)
            return method(self, *args, **kwargs)

        return checked

    return decorate


def find_process(store: DefinitionStore, name: str) -> StoredProcess:
    """Return the process with that name, or refuse and suggest a similar name."""
    name = find(name, store.process_names(), "process")
    return store.processes(name)[name]
