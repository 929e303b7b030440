"""Replacing a CSV file or a graph, which has no transaction but is swapped in one step."""

from collections.abc import Callable, Iterable
from typing import Any

from ..model.schema import Entity
from ..targets.base.documents import DocumentTarget
from .transaction import Counts, RunRecorder


def replace_document(
    recorder: RunRecorder,
    documents: DocumentTarget,
    entity: Entity,
    content: Iterable[Any],
    *,
    clear: bool,
    description: str,
    approve: Callable[[int, int], Counts],
) -> None:
    """Add the content to the entity, after clearing it if `clear` is set.

    Just before the swap, `approve` is given the numbers of rows cleared and written. It returns
    the counts for the run's log, or raises to leave the entity as it is.
    """
    counts: Counts = {}

    def before_swap(cleared: int, written: int) -> None:
        nonlocal counts
        counts = approve(cleared, written)
        recorder.before_commit(description)

    documents.replace(entity, clear, content, before_swap)
    recorder.after_commit(counts)
