"""This module adds to a notice what only the store knows: earlier runs, and the last edit."""

from collections.abc import Mapping, Sequence

from ..model.definitions.file import difference
from ..model.definitions.process import Runnable
from ..model.definitions.target import Target
from ..model.results.guard import GuardHistory
from ..model.results.notice import Edit, Notice
from ..store.definitions import DefinitionStore
from ..store.records import SnapshotRecord
from ..tasks.log import Log
from ..tasks.registry import kind_named

_FILTER = "The filter"
_FILTER_KEYS = ("where", "older_than")


def with_evidence(
    store: DefinitionStore,
    of_task: int | None,
    notice: Notice,
    history: GuardHistory,
    definition: str,
) -> Notice:
    """Return the notice with the facts that help a person to decide on it.

    `definition` is the present fingerprint of the task and its targets.
    """
    edit = None
    if of_task is not None and history.definition != definition:
        edit = _likeliest_edit(store, of_task, notice.targets, history)
    return notice.replace(
        first_cleanup=not history.has_cleaned,
        definition_changed=bool(edit and history.definition),
        edit=edit,
        sizes=history.sizes,
    )


def production_targets(task: Runnable, log: Log, targets: Mapping[str, Target]) -> tuple[str, ...]:
    """Return the production targets that a task changes, by their own name or by their address."""
    if not kind_named(task.kind).changes_targets:
        return ()
    changed = {tally.target.casefold() for tally in log.tallies}
    locations = {
        target.address.location for name, target in targets.items() if name.casefold() in changed
    }
    return tuple(
        name
        for name, target in targets.items()
        if target.production and target.address.location in locations
    )


def _likeliest_edit(
    store: DefinitionStore, of_task: int, targets: Sequence[str], history: GuardHistory
) -> Edit | None:
    """Return the edit that most likely caused the notice: one of the filter, or the latest."""
    snapshots = store.snapshots("task", str(of_task))
    used = [snapshot for snapshot in snapshots if snapshot.id == history.snapshot]
    candidates = [_find_edit("The task", snapshots, used)]
    for name in targets:
        snapshots = store.snapshots("target", name)
        used = [
            snapshot
            for snapshot in snapshots
            if history.completed_at and snapshot.activated_at <= history.completed_at
        ]
        candidates.append(_find_edit(f"Target '{name}'", snapshots, used))
    edits = [edit for edit in candidates if edit]
    return max(edits, key=lambda edit: (edit.what == _FILTER, edit.at), default=None)


def _find_edit(
    subject: str, snapshots: Sequence[SnapshotRecord], used: Sequence[SnapshotRecord]
) -> Edit | None:
    """Return how the newest snapshot differs from the one that the last complete run used.

    That is the last of `used`. If there was no such run, the second newest snapshot stands in.
    """
    earlier = used or snapshots[:-1]
    if not earlier:
        return None
    old = earlier[-1]
    new = snapshots[-1]
    diff = difference(old.body, new.body)
    if not diff:
        return None
    if any(old.body.get(key) != new.body.get(key) for key in _FILTER_KEYS):
        subject = _FILTER
    return Edit(what=subject, by=new.activated_by, at=new.activated_at, diff=tuple(diff))
