"""The editor of a purge: which rows are its roots, and what happens along each link to them."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

from textual.widget import Widget

from ...core.display.evidence import branch_effect, branches_by_root, root_reason, tree_prefixes
from ...core.model.base import validate
from ...core.model.definitions.purge import OlderThan
from ...core.model.errors import Invalid
from ...core.model.results.forecast import Branch, Forecast
from ...core.model.results.overview import ProcessOverview
from ...core.model.results.run import Plan
from ..background import exclusive_worker
from ..dialogs import keys
from ..dialogs.entities import ChosenEntity
from ..dialogs.menu import Menu, MenuEntry
from ..dialogs.picker import Picker
from ..forecast import plan_summary
from ..text import Cell, block, line, text
from ..view import key
from ..widgets.document import Document
from ..widgets.form import Choice, Field, Form, Toggle
from ..widgets.table import Column, Row, Table
from .page import list_with_detail, panel
from .task_editor import EditedTask, TaskEditor


class _LinkAction(NamedTuple):
    """How the editor presents one of the things that a purge can do along a link."""

    shortcut: str
    label: str
    tone: str


_LINK_ACTIONS = {
    "delete": _LinkAction("d", "Delete them, and what belongs to them", "bad"),
    "unlink": _LinkAction("u", "Unlink: they stay, and lose this link", "accent"),
    "keep": _LinkAction("h", "Keep: they hold their root, and its family", "good"),
}
_COLUMNS = [
    Column("Entity and link", flexible=True),
    Column("Action", min_width=6),
    Column("Rows", align_right=True),
    Column("Why", flexible=True, drop_order=1),
]


class _LinkTree(Table):
    BINDINGS = [
        key("enter,space", "screen.choose", "choose action", "Choose what happens along this link")
    ]


class PurgeEditor(TaskEditor):
    """A form, the tree of links that lead to the roots, and the plan from the live target."""

    MENU_LABEL = "Purge: deletes old rows, with what belongs to them"
    COUNTS_ROWS = True
    HELP = (
        "Roots are the rows that are old enough and pass the filter. Below is every link that"
        " points to what goes. Along each, rows are deleted, unlinked, or keep their root."
        " The counts come from the live target."
    )

    def __init__(
        self, edited: EditedTask, processes: Sequence[ProcessOverview], *, unsaved: bool = False
    ) -> None:
        super().__init__(edited, processes, unsaved=unsaved)
        self._subject = ChosenEntity(self, lambda: (self.form["target"], self.form["entity"]))
        self._chosen_actions: dict[str, str] = dict(edited.task.get("related", {}))
        self._forecast: Forecast | None = None
        self.form = Form(
            *self.common_fields(),
            *self._root_fields(edited.task),
            *self._safety_fields(edited.task),
            classes="slim",
        )
        self._links = _LinkTree(_COLUMNS, "The links show once the roots are set.")
        self._findings = Document(classes="brief")

    def _root_fields(self, task: dict[str, Any]) -> list[Field]:
        """Build the fields that say which rows go."""
        target = Choice(task.get("target"), self.sources.pick_target, empty="choose…")
        entity = Choice(task.get("entity"), self._pick_entity, empty="choose…")
        edit_age = partial(keys.edit_older_than, self, self._subject)
        age = Choice(task.get("older_than", {}), edit_age, _age_label, "any age")
        where = Choice(task.get("where", ""), self._subject.edit_filter)
        edit_keep_last = partial(keys.edit_keep_last, self, self._subject)
        keep_last = Choice(task.get("keep_last", {}), edit_keep_last, keys.keys_label)
        orphans = Choice(task.get("orphans", []), self._pick_orphans, ", ".join)
        return [
            Field("target", "Target", target),
            Field("entity", "Entity", entity, beside=True),
            Field("older_than", "Age", age),
            Field("where", "Filter", where),
            Field("keep_last", "Keep last", keep_last),
            Field("orphans", "Orphans", orphans, beside=True),
        ]

    def _safety_fields(self, task: dict[str, Any]) -> list[Field]:
        """Build the fields for undo, the guard, the pace and inheritance."""
        # The pace form also edits `temporary_indexes`, which the definition has beside `pace`.
        pace_keys = dict(task.get("pace", {}))
        if task.get("temporary_indexes"):
            pace_keys["temporary_indexes"] = True
        pace = Choice(pace_keys, self._edit_pace, keys.keys_label, "full speed")
        inherited = Toggle(task.get("inherited", False), "tables that inherit")
        hint = "Also purge the PostgreSQL tables that inherit from the entity."
        return [
            *self.undo_and_guard_fields(),
            Field("pace", "Pace", pace),
            Field("inherited", "Inherited", inherited, hint, beside=True),
        ]

    def body(self) -> Iterable[Widget]:
        yield panel(self.form, "Purge")
        yield list_with_detail(self._links, "What goes with them", self._findings, "Plan")

    def after_reading_targets(self) -> None:
        if not self.form["target"] and len(self.sources.targets) == 1:
            self.form.set("target", next(iter(self.sources.targets)))

    def kind_specific_keys(self) -> dict[str, Any]:
        names = ("target", "entity", "older_than", "where", "keep_last", "orphans", "undo", "guard")
        entries = {name: self.form[name] for name in names}
        pace = dict(self.form["pace"])
        temporary_indexes = pace.pop("temporary_indexes", None)
        entries["related"] = dict(self._chosen_actions)
        entries["inherited"] = self.form["inherited"] or None
        entries["pace"] = pace
        entries["temporary_indexes"] = temporary_indexes
        return keys.without_blanks(entries)

    async def _pick_entity(self, current: str | None) -> str | None:
        entity = await self.sources.pick_entity(self._subject.target, current)
        if entity and entity != current:
            # Other roots have other links.
            self._chosen_actions = {}
            self._forecast = None
        return entity

    async def _pick_orphans(self, current: list[str]) -> list[str] | None:
        title = "Parents that go when they lose their last referrer"
        choices = self.sources.entity_options(self._subject.target)
        return await self.dialog(Picker(title, choices, current, several=True, allow_empty=True))

    async def _edit_pace(self, current: dict[str, Any]) -> dict[str, Any] | None:
        return await keys.edit_pace(self, self.sources.targets, current)

    def show_problems(self, problems: list[tuple[str, str]], saving: bool) -> None:
        has_no_limit = not self.form["older_than"] and not self.form["where"]
        if not self.form["target"]:
            finding = text("Choose the target.", "quiet")
        elif not self.form["entity"]:
            finding = text("Choose the entity.", "quiet")
        elif has_no_limit:
            finding = text("Set an age, a filter, or both.", "quiet")
        else:
            finding = text(f"✗ {Invalid(problems)}", "bad", lines=True)
        self._findings.show(lambda _: finding)
        if has_no_limit:
            # That problem belongs to no single key, so it is shown at the filter.
            problems = [(place or "where", message) for place, message in problems]
        super().show_problems(problems, saving)

    def show_plan(self, plan: Plan | None) -> None:
        """Show the plan. While the next one is being made, the tree stays, without its counts."""
        self.form.show_problems([])
        if plan:
            self._forecast = plan.forecast
        self._findings.show(lambda width: _draw_findings(plan, width))
        self._links.show(_tree_rows(self._forecast, plan) if self._forecast else [])

    @exclusive_worker
    async def action_choose(self) -> None:
        """Let the user choose the action along the link under the cursor."""
        branch: Branch | None = self._links.current
        if branch is None:
            self.notify("Move to a link below the roots to choose its action.")
            return
        action = await self.dialog(_build_action_menu(branch))
        if action:
            self._chosen_actions[branch.link] = action
            self.on_edited()

    def on_table_clicked(self) -> None:
        self.action_choose()


def _age_label(older_than: dict[str, Any]) -> str:
    return str(validate(OlderThan, older_than))


def _build_action_menu(branch: Branch) -> Menu:
    refusal = branch.why if branch.choices == ("keep",) else "NOT NULL"
    entries = []
    for action, presentation in _LINK_ACTIONS.items():
        label = presentation.label
        if action == branch.default:
            label += " (default)"
        why_not = None if action in branch.choices else refusal
        entries.append(MenuEntry(presentation.shortcut, label, action, why_not=why_not))
    return Menu(f"Rows of {branch.link} that point to {branch.parent}", entries)


def _tree_rows(forecast: Forecast, plan: Plan | None) -> list[Row]:
    """Build a row for the roots, for each link, and for each entity of orphans."""
    has_counts = plan is not None and forecast.total is not None
    deleted: dict[str, str] = {}
    if plan and has_counts:
        deleted = {tally.entity: f"{tally.deleted:,}" for tally in plan.entities}

    def entity_row(entity: str, why: str) -> Row:
        count = deleted.get(entity, "")
        cells = (text(entity, "strong"), text("delete", "bad"), count, text(why, "quiet"))
        return Row(entity, cells)

    rows: list[Row] = []
    for root, branches in branches_by_root(forecast).items():
        rows.append(entity_row(root, root_reason(forecast, root)))
        for index, tree_line in enumerate(tree_prefixes(branches)):
            branch = branches[index]
            cells = _branch_cells(branch, tree_line, has_counts)
            rows.append(Row((branch.link, branch.parent, index), cells, branch))
    rows += [entity_row(entity, "orphans") for entity in forecast.orphans]
    return rows


def _branch_cells(branch: Branch, tree_line: str, has_counts: bool) -> list[Cell]:
    if branch.action:
        action = text(branch.action, _LINK_ACTIONS[branch.action].tone)
    else:
        action = text("▲ choose", "alert")
    why = branch.why if branch.action in (branch.default, None) else f"chosen; {branch.why}"
    return [
        line(text(tree_line, "quiet"), branch.link),
        action,
        branch_effect(branch) if has_counts else "",
        text(why, "quiet"),
    ]


def _draw_findings(plan: Plan | None, width: int) -> Cell:
    """Draw the plan in brief, unless some links still need the user to choose their action."""
    if plan is None:
        return text("Checking against the target…", "quiet")
    branches = plan.forecast.branches if plan.forecast else ()
    undecided = [branch.link for branch in branches if branch.action is None]
    if undecided:
        warning = text(f"▲ No default is safe for {', '.join(undecided)}.", "alert")
        return block([warning, "Move to it in the tree, and press enter."])
    return plan_summary(plan, width)
