"""A task's snapshots: who activated what and when, any two compared, and the way back."""

from collections.abc import Iterable

from textual.containers import Container
from textual.widget import Widget

from ...core.model.definitions.file import difference
from ...core.model.people import Permission
from ...core.model.results.overview import Snapshot
from ...core.model.wording import absolute
from ..background import ask, flow
from ..dialogs.activate import offer_activation
from ..text import diff, text
from ..view import key
from ..widgets.document import Document
from ..widgets.table import Column, Row, Table
from .page import BACK, Page, panel


class SnapshotsScreen(Page[None]):
    HELP = "Each snapshot is shown against the one before it. Mark one with space to compare all others with that."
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
        self._snapshots: list[Snapshot] = []
        self._marked: Snapshot | None = None
        self._table = Table(
            [Column(right=True), Column("Activated"), Column("By", flexible=True), Column()]
        )
        self._diff = Document()

    def body(self) -> Iterable[Widget]:
        yield Container(
            panel(self._table, "Snapshots", "list"),
            panel(self._diff, "", "detail"),
            classes="split versions",
        )

    def why_not(self, action: str) -> str | None:
        active = not self._snapshots or self._table.current is self._snapshots[-1]
        return "That is the active snapshot." if action == "revert" and active else None

    def on_mount(self) -> None:
        self._reload()

    @flow
    async def _reload(self) -> None:
        self._snapshots, self._marked = await ask(self.workspace.snapshots.of, self._job), None
        self._show(len(self._snapshots))

    def _show(self, cursor: int | None = None) -> None:
        def row(each: Snapshot) -> Row:
            notes = ["● marked"] * (each is self._marked) + ["active"] * (
                each is self._snapshots[-1]
            )
            return Row(
                each.number,
                (str(each.number), absolute(each.at), each.by, text("  ".join(notes), "accent")),
                each,
            )

        self._table.show([row(each) for each in reversed(self._snapshots)], cursor)

    def on_table_highlighted(self) -> None:
        if not (new := self._table.current):
            return
        old = self._snapshots[new.number - 2] if new.number > 1 else None
        if self._marked and self._marked is not new:
            old, new = sorted((self._marked, new), key=lambda each: each.number)
        self._diff.border_title = text(
            f"From {old.number} to {new.number}" if old else f"Snapshot {new.number}"
        )
        lines = difference(old and old.body, new.body)
        self._diff.show(
            lambda width: diff(lines, width) if lines else text("They are the same.", "quiet")
        )
        self.bottom_bar.update()

    def action_mark(self) -> None:
        self._marked = None if self._marked is self._table.current else self._table.current
        self._show()

    @flow
    async def action_revert(self) -> None:
        process, task = await ask(
            self.workspace.snapshots.revert, self._job, self._table.current.number
        )
        await offer_activation(self, process, task, saved=True)
        self._reload()
