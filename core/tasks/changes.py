"""Transactions that remove rows: archived, committed, counted, and then marked as done."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import count

from ..archive.manifest import Manifest, TargetManifest
from ..archive.rowfile import Writer, writing
from ..archive.undo import Archive
from ..model.errors import Contention, Rejected
from ..model.schema import Entity
from ..targets.base.database import Database
from ..targets.base.sql import TRUE
from .base import Context


@dataclass
class Change:
    """One transaction. `counts` are by tally, and reach the log only with the commit."""

    database: Database
    writer: Writer | None = None
    contents: TargetManifest | None = None
    counts: dict[int, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    archived: int = 0

    def keep(self, heading: dict[str, int], content: Iterable[bytes]) -> int:
        rows = self.writer.part(heading, content) if self.writer else 0
        self.archived += rows
        return rows


class Changes:
    """For all the connections of one run. With no manifest, nothing is archived."""

    def __init__(self, context: Context, manifest: Manifest | None) -> None:
        self._context, self._manifest = context, manifest
        self._archive: Archive | None = None
        self._numbers = count(1)
        self._committing = threading.Lock()

    def _open(self, manifest: Manifest) -> Archive:
        with self._committing:
            if self._archive is None:
                archive = self._context.records.new_archive()
                archive.write_manifest(manifest.model_dump(mode="json"))
                self._archive = archive
            return self._archive

    @contextmanager
    def transaction(
        self, database: Database, doubt: str, exclusive: Sequence[Entity] = (), within: str = TRUE
    ) -> Iterator[Change]:
        """`within` bounds where its roots lay, which tells twins apart if it has to be settled."""
        change, context, target = Change(database), self._context, database.target.name
        archive = self._manifest and self._open(self._manifest)
        batch = archive and archive.pending(next(self._numbers))
        sent = False
        with ExitStack() as after:
            try:
                with database.transaction(exclusive):
                    if archive and batch and self._manifest:
                        with writing(batch.path, archive.key) as change.writer:
                            change.contents = self._manifest.targets[target]
                            change.writer.part({"target": target, "within": within})
                            yield change
                            change.writer.end({"counts": change.counts})
                    else:
                        yield change
                    after.enter_context(self._committing)
                    context.checkpoint(doubt)
                    sent = True
            except BaseException as error:
                if batch and (not sent or isinstance(error, Contention | Rejected)):
                    batch.discard()
                raise
            context.log.add(change.counts, batch and batch.number)
            context.checkpoint(None)
            if batch:
                batch.marked("done") if change.archived else batch.discard()
