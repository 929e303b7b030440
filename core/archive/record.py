"""The record of which rows of an undo archive have been put back into which database.

It lives in the archive's folder, so it is erased with the archive. For each database and batch
there is one small file, `back-DATABASE-BATCH.done`, which holds row positions and no values.

An undo writes the next state of that file as `back-DATABASE-BATCH.doubt` just before it commits,
and renames it afterwards. So a file of that name means a commit that may or may not have happened.
"""

from pathlib import Path

from ..model.base import Model
from ..targets.base.replacing import sync_folder
from .manifest import SchemaMove
from .positions import NO_POSITIONS, Positions, RowsByPart
from .rowfile import file_errors, read_summary, write_summary
from .undo import Archive

_DONE = ".done"
_DOUBT = ".doubt"
_NAME_CHARACTERS = 32


class Commit(Model):
    """All that is needed to find out later whether an undo's transaction was committed."""

    run: int
    """The undo that sent the commit."""
    target: str
    location: str
    identity: str
    """These three say where the commit was sent."""
    is_rehearsal: bool
    move: SchemaMove | None = None
    """Is set if the rows went into another schema than their own."""
    transaction: str | None
    """The database's `transaction_token`, if its engine has one."""
    written: RowsByPart
    """The rows that the transaction wrote."""
    identical_before: dict[str, int]
    """For a part without a key: how many live rows were identical to its rows beforehand."""
    sums_before: list[list[int]] | None = None
    sums_after: list[list[int]] | None = None
    """For the undo of a load or an import: checksums of the rows that it changes."""
    counts: dict[int, dict[str, int]]
    """What the commit adds to the undo's tallies."""


class Entry(Model):
    """What is known of one batch in one database."""

    batch: int
    back: RowsByPart = {}
    """The rows that are back. No undo touches them again, whatever has become of them since."""
    is_whole: bool = False
    """Whether those are all the rows of the batch."""
    commit: Commit | None = None
    """The commit that this state depends on, while it is in doubt."""

    def rows_of(self, part: str) -> Positions:
        """Return the rows of one part that are back."""
        return self.back.get(part, NO_POSITIONS)

    def plus(self, rows: RowsByPart, sizes: dict[str, int]) -> "Entry":
        """Return the entry with more rows back. `sizes` has the number of rows in each part."""
        back = self.back | {part: self.rows_of(part) | more for part, more in rows.items() if more}
        is_whole = all(len(back.get(part, ())) == size for part, size in sizes.items())
        return Entry(batch=self.batch, back=back, is_whole=is_whole)


class Record:
    """The entries of one archive for one database."""

    def __init__(
        self,
        archive: Archive,
        database: str,
        *,
        continues: str | None = None,
        read_only: bool = False,
    ) -> None:
        """`database` is any text that stands for the exact database.

        `continues` stands for the database that this one was before it moved. Its entries hold
        until this record has its own. A `read_only` record keeps its changes in memory.
        """
        self.archive = archive
        self._prefix = _prefix_for(archive, database)
        self._prefixes = [self._prefix]
        if continues:
            self._prefixes.append(_prefix_for(archive, continues))
        self._read_only = read_only
        self._unsaved: dict[int, Entry] = {}

    def has_own_entries(self) -> bool:
        """Tell whether an undo has written anything down for this very database."""
        return any(self.archive.path.glob(f"{self._prefix}-*"))

    def find(self, batch: int) -> Entry | None:
        """Return what is certain of a batch, or None if no undo has come to it."""
        if batch in self._unsaved:
            return self._unsaved[batch]
        for prefix in self._prefixes:
            path = self._path(prefix, batch, _DONE)
            if path.exists():
                return _read(self.archive, path)
        return None

    def entry(self, batch: int) -> Entry:
        """Return what is certain of a batch."""
        return self.find(batch) or Entry(batch=batch)

    def put(self, entry: Entry) -> None:
        """Store a state that is certain. It ends any doubt about its batch."""
        entry = entry.replace(commit=None)
        if self._read_only:
            self._unsaved[entry.batch] = entry
            return
        self._write(entry, _DONE)
        self.withdraw(entry.batch)

    # Around a commit

    def announce(self, entry: Entry) -> None:
        """Store the state that a batch will have if `entry.commit` happens."""
        self._write(entry, _DOUBT)

    def confirm(self, batch: int) -> None:
        """Record that the announced commit has happened."""
        announced = self._path(self._prefix, batch, _DOUBT)
        with file_errors(f"mark {announced}"):
            announced.rename(announced.with_suffix(_DONE))
            sync_folder(self.archive.path)

    def withdraw(self, batch: int) -> None:
        """Record that the announced commit, if there is one, has not happened."""
        announced = self._path(self._prefix, batch, _DOUBT)
        with file_errors(f"erase {announced}"):
            announced.unlink(missing_ok=True)

    def in_doubt(self) -> list[Entry]:
        """Return the entries that were announced, and neither confirmed nor withdrawn."""
        entries: list[Entry] = []
        for prefix in self._prefixes:
            for path in self.archive.path.glob(f"{prefix}-*{_DOUBT}"):
                entry = _read(self.archive, path)
                is_superseded = self._path(self._prefix, entry.batch, _DONE).exists()
                if prefix == self._prefix or not is_superseded:
                    entries.append(entry)
        return entries

    def _write(self, entry: Entry, suffix: str) -> None:
        path = self._path(self._prefix, entry.batch, suffix)
        write_summary(path, self.archive.key, entry.model_dump(mode="json"))

    def _path(self, prefix: str, batch: int, suffix: str) -> Path:
        return self.archive.path / f"{prefix}-{batch:08}{suffix}"


class OpenCommit:
    """An entry that an undo announced, and that it left in doubt when it ended."""

    def __init__(self, archive: Archive, path: Path) -> None:
        self.entry = _read(archive, path)
        self._path = path

    @classmethod
    def of_run(cls, archive: Archive, run_id: int) -> "OpenCommit | None":
        """Return the commit that this undo left in doubt, in whichever database, or None."""
        for path in archive.path.glob(f"back-*{_DOUBT}"):
            candidate = cls(archive, path)
            if candidate.entry.commit and candidate.entry.commit.run == run_id:
                return candidate
        return None

    def close(self, *, committed: bool) -> None:
        """Confirm or withdraw the entry."""
        with file_errors(f"mark {self._path}"):
            if committed:
                self._path.rename(self._path.with_suffix(_DONE))
            else:
                self._path.unlink()
            sync_folder(self._path.parent)


def _prefix_for(archive: Archive, database: str) -> str:
    """Return how the names of a database's files start. It reveals nothing about the database."""
    digest = archive.key.derive(f"record of {database}".encode(errors="surrogateescape"))
    return f"back-{digest.hex()[:_NAME_CHARACTERS]}"


def _read(archive: Archive, path: Path) -> Entry:
    return Entry.model_validate(read_summary(path, archive.key))
