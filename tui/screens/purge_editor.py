"""The editor of a purge."""

from collections.abc import Iterable, Sequence
from typing import Any

from textual.containers import Container
from textual.content import Content
from textual.widget import Widget

from ...core.display.evidence import effect, limbs
from ...core.model.base import validate
from ...core.model.definitions.purge import OlderThan
from ...core.model.definitions.task import WEEK
from ...core.model.errors import Invalid
from ...core.model.results.forecast import Branch, Forecast
from ...core.model.results.overview import ProcessState
from ...core.model.results.run import Plan
from ..background import flow
from ..dialogs import keys
from ..dialogs.entities import Subject
from ..dialogs.menu import Menu
from ..dialogs.picker import Picker
from ..forecast import brief
from ..text import Cell, block, line, text
from ..view import key
from ..widgets.document import Document
from ..widgets.form import Choice, Field, Form
from ..widgets.table import Column, Row, Table
from .page import panel
from .task_editor import Editing, TaskEditor

_ACTIONS = {
    "delete": ("d", "Delete them, and what belongs to them", "bad"),
    "unlink": ("u", "Unlink: they stay, and lose this link", "accent"),
    "keep": ("h", "Keep: they hold their root, and its family", "good"),
}


class _Links(Table):
    BINDINGS = [
        key("enter,space", "screen.choose", "choose action", "Choose what happens along this link")
    ]


class PurgeEditor(TaskEditor):
    OFFER = "Purge: deletes old rows, with what belongs to them"
    PREVIEW = True
    HELP = (
        "Roots are the rows that are old enough and pass the filter. Below is every link that points to what goes."
        " Along each, rows are deleted, unlinked, or keep their root. The counts come from the live target."
    )

    def __init__(
        self, editing: Editing, processes: Sequence[ProcessState], *, unsaved: bool = False
    ) -> None:
        super().__init__(editing, processes, unsaved=unsaved)
        task = editing.task
        self._subject = subject = Subject(self, lambda: (self.form["target"], self.form["entity"]))
        self._related: dict[str, str] = dict(task.get("related", {}))
        pace = task.get("pace", {}) | (
            {"temporary_indexes": True} if task.get("temporary_indexes") else {}
        )
        age = Choice(
            task.get("older_than", {}),
            lambda now: keys.edit_older_than(self, subject, now),
            _age,
            "any age",
        )
        last = Choice(
            task.get("keep_last", {}),
            lambda now: keys.edit_keep_last(self, subject, now),
            keys.keys_label,
        )
        guard = Choice(
            task.get("guard", {}),
            lambda now: keys.edit_guard(self, now),
            keys.guard_label,
            keys.guard_label({}),
        )
        pacing = Choice(
            pace,
            lambda now: keys.edit_pace(self, self.sources.targets, now),
            keys.keys_label,
            "full speed",
        )
        self.form = Form(
            *self.common_fields(),
            Field(
                "target",
                "Target",
                Choice(task.get("target"), self.sources.pick_target, empty="choose…"),
            ),
            Field(
                "entity",
                "Entity",
                Choice(task.get("entity"), self._pick_entity, empty="choose…"),
                beside=True,
            ),
            Field("older_than", "Age", age),
            Field("where", "Filter", Choice(task.get("where", ""), subject.edit_filter)),
            Field("keep_last", "Keep last", last),
            Field(
                "orphans",
                "Orphans",
                Choice(task.get("orphans", []), self._pick_orphans, ", ".join),
                beside=True,
            ),
            Field(
                "undo",
                "Undo",
                Choice(task.get("undo", str(WEEK)), lambda now: keys.pick_undo(self, now)),
            ),
            Field("guard", "Guard", guard, beside=True),
            Field("pace", "Pace", pacing),
            classes="slim",
        )
        columns = [
            Column("Entity and link", flexible=True),
            Column("Action", least=6),
            Column("Rows", right=True),
        ]
        self._links = _Links(
            [*columns, Column("Why", flexible=True, spare=1)],
            "The links show once the roots are set.",
        )
        self._findings = Document(classes="brief")
        self._forecast: Forecast | None = None

    def body(self) -> Iterable[Widget]:
        yield panel(self.form, "Purge")
        yield Container(
            panel(self._links, "What goes with them", "list"),
            panel(self._findings, "Plan", "detail"),
            classes="split",
        )

    def targets_read(self) -> None:
        if not self.form["target"] and len(self.sources.targets) == 1:
            self.form.set("target", next(iter(self.sources.targets)))

    def own_keys(self) -> dict[str, Any]:
        names = ("target", "entity", "older_than", "where", "keep_last", "orphans", "undo", "guard")
        pace = dict(self.form["pace"])
        indexes = pace.pop("temporary_indexes", None)
        own = {"related": dict(self._related), "pace": pace, "temporary_indexes": indexes}
        return keys.given({name: self.form[name] for name in names} | own)

    async def _pick_entity(self, current: str | None) -> str | None:
        entity = await self.sources.pick_entity(self._subject.target, current)
        if entity and entity != current:
            self._related, self._forecast = {}, None
        return entity

    async def _pick_orphans(self, current: list[str]) -> list[str] | None:
        title = "Parents that go when they lose their last referrer"
        return await self.dialog(
            Picker(
                title,
                self.sources.entity_options(self._subject.target),
                current,
                several=True,
                none=True,
            )
        )

    def show_problems(self, problems: list[tuple[str, str]], saving: bool) -> None:
        missing = [name for name in ("target", "entity") if not self.form[name]]
        unbounded = not self.form["older_than"] and not self.form["where"]
        hint = (
            f"Choose the {missing[0]}."
            if missing
            else "Set an age, a filter, or both."
            if unbounded
            else ""
        )
        self._findings.show(
            lambda _: (
                text(hint, "quiet") if hint else text(f"✗ {Invalid(problems)}", "bad", lines=True)
            )
        )
        placed = [
            ("where" if unbounded and not place else place, message) for place, message in problems
        ]
        super().show_problems(placed, saving)

    def show_plan(self, plan: Plan | None) -> None:
        """The tree stays while the next plan is made, without its numbers."""
        self.form.complain([])
        self._forecast = found = plan.forecast if plan else self._forecast
        self._findings.show(lambda width: _findings(plan, width))
        if not found:
            self._links.show([])
            return
        counted = plan is not None and found.total is not None
        deleted = (
            {tally.entity: f"{tally.deleted:,}" for tally in plan.entities}
            if plan and counted
            else {}
        )

        def whole(name: str, why: str) -> Row:
            return Row(
                name,
                (
                    text(name, "strong"),
                    text("delete", "bad"),
                    deleted.get(name, ""),
                    text(why, "quiet"),
                ),
            )

        rows = [whole(found.entity, "the roots")]
        for number, (limb, branch) in enumerate(
            zip(limbs(found.branches), found.branches, strict=True)
        ):
            action = (
                text(branch.action, _ACTIONS[branch.action][2])
                if branch.action
                else text("▲ choose", "alert")
            )
            why = branch.why if branch.action in (branch.default, None) else f"chosen; {branch.why}"
            cells = (
                line(text(limb, "quiet"), branch.link),
                action,
                effect(branch) * counted,
                text(why, "quiet"),
            )
            rows.append(Row((branch.link, branch.parent, number), cells, branch))
        self._links.show([*rows, *(whole(name, "orphans") for name in found.orphans)])

    @flow
    async def action_choose(self) -> None:
        branch: Branch | None = self._links.current
        if branch is None:
            self.notify("Move to a link below the roots to choose its action.")
            return
        refusal = "protected" if branch.choices == ("keep",) else "NOT NULL"
        entries = [
            (
                shortcut,
                label + " (default)" * (action == branch.default),
                None if action in branch.choices else refusal,
                action,
            )
            for action, (shortcut, label, _) in _ACTIONS.items()
        ]
        if action := await self.dialog(
            Menu(f"Rows of {branch.link} that point to {branch.parent}", entries)
        ):
            self._related[branch.link] = action
            self.on_edited()

    def on_table_clicked(self) -> None:
        self.action_choose()


def _age(older_than: dict[str, Any]) -> str:
    return str(validate(OlderThan, older_than))


def _findings(plan: Plan | None, width: int) -> Cell:
    if plan is None:
        return text("Checking against the target…", "quiet")
    if plan.forecast and (
        waiting := [branch.link for branch in plan.forecast.branches if branch.action is None]
    ):
        advice: list[Content] = [text(f"▲ No default is safe for {', '.join(waiting)}.", "alert")]
        return block([*advice, "Move to it in the tree, and press enter."])
    return brief(plan, width)
