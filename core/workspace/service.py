"""What all services share."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..model.names import find
from ..runs.folder import Folder
from ..store.definitions import Definitions, StoredProcess


class Service:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    @contextmanager
    def _reading(self) -> Iterator[Definitions]:
        with self._folder.store.reading() as connection:
            yield self._folder.definitions(connection)

    @contextmanager
    def _writing(self) -> Iterator[Definitions]:
        with self._folder.store.writing() as connection:
            yield self._folder.definitions(connection)


def stored_process(store: Definitions, name: str) -> StoredProcess:
    name = find(name, store.process_names(), "process")
    return store.processes(name)[name]
