"""What all services share. Every public method says which permission it needs, and is checked at each call."""

import functools
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Concatenate, ParamSpec, TypeVar

from ..model.errors import Forbidden
from ..model.names import find
from ..model.people import EVERYTHING, Permission, implied
from ..model.results.run import Plan
from ..runs.workspace_directory import WorkspaceDirectory
from ..store.definitions import DefinitionStore, StoredProcess
from ..store.people import Audit, People
from .effects import DefinitionVersions, effects

P = ParamSpec("P")
R = TypeVar("R")
S = TypeVar("S", bound="Service")
READ, RUN, EDIT, TARGETS, ADMINISTER = Permission
ANY = tuple(Permission)
OWNER = ()
"""What no permission allows, but only the account that owns the workspace."""


class Service:
    def __init__(self, directory: WorkspaceDirectory) -> None:
        self._directory = directory

    @contextmanager
    def _reading(self) -> Iterator[DefinitionStore]:
        with self._directory.store.reading() as connection:
            yield self._directory.definitions(connection)

    @contextmanager
    def _writing(self) -> Iterator[DefinitionStore]:
        with self._directory.store.writing() as connection:
            yield self._directory.definitions(connection)

    @contextmanager
    def _changing_definitions(
        self, dry_run: bool = False, waived: Collection[Permission] = ()
    ) -> Iterator[DefinitionStore]:
        """A change is judged and recorded by its effects, so that no way of making it needs less than another."""
        with self._writing() as store:
            before, held = DefinitionVersions.of(store), self._permissions(store).union(waived)
            yield store
            for effect in effects(store, before, DefinitionVersions.of(store)):
                if missing := next((each for each in effect.needs if each[0] not in held), None):
                    raise Forbidden(
                        f"{missing[1]} needs the permission {missing[0]}, which {store.person} lacks."
                    )
                self._audit(store, effect.action, effect.subject, effect.detail)
            if dry_run:
                store.connection.rollback()

    def _audit(self, store: DefinitionStore, action: str, subject: str, detail: str = "") -> None:
        Audit(store.connection).add(store.person, action, subject, detail)

    def _last_editor(self, store: DefinitionStore, subject: str) -> str:
        person = Audit(store.connection).last_editor(subject)
        return (
            "Someone" if person is None else "You, elsewhere," if person == store.person else person
        )

    def _permissions(self, store: DefinitionStore | None = None) -> frozenset[Permission]:
        if not self._directory.guest:
            return EVERYTHING
        if store:
            return implied(People(store.connection).granted(store.person))
        with self._reading() as store:
            return self._permissions(store)

    def _require(self, *one_of: Permission, to: str = "That") -> None:
        if not self._directory.guest:
            return
        if not one_of:
            raise Forbidden("Only the account that owns the workspace can do that, without --as.")
        if not (held := self._permissions()):
            raise Forbidden(f"{self._directory.person} has no permission in this workspace.")
        if held.isdisjoint(one_of):
            raise Forbidden(
                f"{to} needs the permission {' or '.join(one_of)}, which {self._directory.person} lacks."
            )

    def _hide_samples(self, plans: list[Plan]) -> list[Plan]:
        """Sample rows are for those who may run and decide."""
        if RUN in self._permissions():
            return plans
        return [
            plan.replace(
                forecast=plan.forecast and plan.forecast.replace(sample=None),
                notice=plan.notice and plan.notice.replace(sample=None),
            )
            for plan in plans
        ]


def needs(
    *one_of: Permission,
) -> Callable[[Callable[Concatenate[S, P], R]], Callable[Concatenate[S, P], R]]:
    def guard(method: Callable[Concatenate[S, P], R]) -> Callable[Concatenate[S, P], R]:
        @functools.wraps(method)
        def guarded(self: S, *args: P.args, **kwargs: P.kwargs) -> R:
            self._require(*one_of)
            return method(self, *args, **kwargs)

        return guarded

    return guard


def find_process(store: DefinitionStore, name: str) -> StoredProcess:
    name = find(name, store.process_names(), "process")
    return store.processes(name)[name]
