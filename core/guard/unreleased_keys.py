"""The keys of rows that may only go once a person has released them.

These are the rows that an earlier notice counted and nobody released, and the rows that an undo
restored. Without them, a discarded cleanup could slip through in smaller parts on later runs.
"""

from collections.abc import Callable, Iterable
from typing import Any

from ..archive.key_files import KeyFileStore
from ..model.schema import Entity
from ..selection.keys import KeySet
from ..selection.row_keys import RowKeys
from ..targets.base.sql import Sql, all_of


class UnreleasedKeys:
    """Keeps such keys in files, and lets the database compare them with today's rows."""

    def __init__(
        self,
        store: KeyFileStore,
        keys: RowKeys,
        subject: dict[str, Any],
        all_rows: Callable[[], Entity],
    ) -> None:
        """`subject` says what the keys are keys of. `all_rows` gives a table of all such rows."""
        self._store = store
        self._keys = keys
        self._subject = subject
        self._undoubted_subject = subject | {"doubted": False}
        self._all_rows = all_rows
        self._files: list[str] | None = None
        self._loaded: KeySet | None = None

    def files(self) -> list[str]:
        """Return the names of the key files that earlier runs left for this subject."""
        if self._files is None:
            subjects = self._store.subjects()
            self._files = [name for name in subjects if subjects[name] == self._subject]
        return self._files

    def has_file(self, name: str) -> bool:
        """Tell whether a notice's key file exists, and holds keys of this subject."""
        return self._store.subjects().get(name) in (self._subject, self._undoubted_subject)

    def count_among(self, table: Entity, condition: Sql) -> int:
        """Count the unreleased rows among those of the table that meet the condition."""
        if not self.files():
            return 0
        return self._keys.database.count(table, all_of([self._is_unreleased(table), condition]))

    def add(
        self, content: Iterable[bytes], open_notice_file: str | None, *, doubted: bool
    ) -> tuple[str, str]:
        """Keep the keys of a new notice. Return the name of their file, and their digest.

        Keys that are not `doubted` only limit the release, and hold up no later run.
        """
        self._merge_files(keep_file=open_notice_file)
        self.remove_undoubted_files(keep_file=open_notice_file)
        return self._store.add(self._subject if doubted else self._undoubted_subject, content)

    def remove_undoubted_files(self, keep_file: str | None = None) -> None:
        """Delete the keys that served only to limit the release of an earlier notice."""
        subjects = self._store.subjects()
        names = [name for name in subjects if subjects[name] == self._undoubted_subject]
        self._store.remove([name for name in names if name != keep_file])

    def forget(self, released: KeySet) -> None:
        """Forget the keys that a person has released."""
        self._merge_files(without=released)
        self.remove_undoubted_files()

    def _is_unreleased(self, table: Entity) -> Sql:
        if self._loaded is None:
            self._loaded = self._keys.load(self._store.content(self.files()))
        return self._keys.in_set(table, self._loaded).matching_rows()

    def _merge_files(self, without: KeySet | None = None, keep_file: str | None = None) -> None:
        """Replace the earlier files by one. It drops the keys of rows that are gone.

        The database may give such a key to a new row, which nobody has doubted.
        """
        if not self.files():
            return
        table = self._all_rows()
        remaining = self._is_unreleased(table)
        if without:
            remaining = all_of([remaining, self._keys.in_set(table, without).other_rows()])
        if self._keys.database.exists(table, remaining):
            self._store.add(self._subject, self._keys.read(table, remaining))
        self._store.remove([name for name in self.files() if name != keep_file])
