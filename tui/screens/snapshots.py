"""The snapshots of a task: who activated what and when, a diff of any two, and the way back."""

from collections.abc import Iterable

from textual.widget import Widget

from ...core.model.definitions.file import difference
from ...core.model.people import Permission
from ...core.model.results.overview import Snapshot
from ...core.model.wording import absolute
from ..background import call_in_thread, exclusive_worker
from ..dialogs.activate import offer_activation
from ..text import diff, text
from ..view import key
from ..widgets.document import Document
from ..widgets.table import Column, Row, Table
from .page import BACK, Page, list_with_detail

_COLUMNS = [Column(align_right=True), Column("Activated"), Column("By", flexible=True), Column()]


class SnapshotsScreen(Page[None]):
    """A task's snapshots, newest first, and the diff of one of them. `job` is PROCESS/TASK."""

    HELP = (
        "Each snapshot is shown against the one before it."
        " Mark one with space to compare all others with that."
    )
    AUTO_FOCUS = "Table"
    NEEDS = {Permission.EDIT: ("revert",)}
    BINDINGS = [
        key("space", "mark", "compare with this", "Mark this snapshot to compare others with"),
        key("r", "revert", "revert", "Make this snapshot the draft, and see the diff"),
        BACK,
    ]

    def __init__(self, job: str) -> None:
        super().__init__(f"{job.replace('/', ' › ', 1)} › Snapshots")
        self._job = job
        # The snapshots are numbered from 1 in this order, and the last is the active one.
        self._snapshots: list[Snapshot] = []
        self._marked: Snapshot | None = None
        self._table = Table(_COLUMNS)
        self._diff = Document()

    def body(self) -> Iterable[Widget]:
        yield list_with_detail(self._table, "Snapshots", self._diff, "").add_class("versions")

    def why_not(self, action: str) -> str | None:
        is_on_active = not self._snapshots or self._table.current is self._snapshots[-1]
        if action == "revert" and is_on_active:
            return "That is the active snapshot."
        return None

    def on_mount(self) -> None:
        self._reload()

    @exclusive_worker
    async def _reload(self) -> None:
        self._snapshots = await call_in_thread(self.workspace.snapshots.for_task, self._job)
        self._marked = None
        self._show(cursor=len(self._snapshots))

    def _show(self, cursor: int | None = None) -> None:
        rows = [self._snapshot_row(snapshot) for snapshot in reversed(self._snapshots)]
        self._table.show(rows, cursor)

    def _snapshot_row(self, snapshot: Snapshot) -> Row:
        notes = []
        if snapshot is self._marked:
            notes.append("● marked")
        if snapshot is self._snapshots[-1]:
            notes.append("active")
        cells = (
            str(snapshot.number),
            absolute(snapshot.at),
            snapshot.by,
            text("  ".join(notes), "accent"),
        )
        return Row(snapshot.number, cells, snapshot)

    def _pair_to_compare(self, snapshot: Snapshot) -> tuple[Snapshot | None, Snapshot]:
        """Pair a snapshot with the marked one, or else with the one before it, older one first."""
        if self._marked and self._marked is not snapshot:
            if self._marked.number < snapshot.number:
                return self._marked, snapshot
            return snapshot, self._marked
        index = snapshot.number - 1
        previous = self._snapshots[index - 1] if index > 0 else None
        return previous, snapshot

    def on_table_highlighted(self) -> None:
        if not self._table.current:
            return
        old, new = self._pair_to_compare(self._table.current)
        title = f"From {old.number} to {new.number}" if old else f"Snapshot {new.number}"
        self._diff.border_title = text(title)
        lines = difference(old.body if old else None, new.body)
        if lines:
            self._diff.show(lambda width: diff(lines, width))
        else:
            self._diff.show(lambda _: text("They are the same.", "quiet"))
        self.bottom_bar.update()

    def action_mark(self) -> None:
        snapshot = self._table.current
        self._marked = None if self._marked is snapshot else snapshot
        self._show()

    @exclusive_worker
    async def action_revert(self) -> None:
        number = self._table.current.number
        process, task = await call_in_thread(self.workspace.snapshots.revert, self._job, number)
        await offer_activation(self, process, task, saved=True)
        self._reload()
