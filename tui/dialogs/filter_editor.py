"""Every filter is edited here, as a tree or as text, with a live count of the rows that match."""

import asyncio
from collections.abc import Iterable, Sequence
from functools import partial

from textual.widget import Widget
from textual.widgets import Static

from ...core.model.errors import BesomError
from ...core.model.filters import edits
from ...core.model.filters.parser import Filter
from ...core.model.filters.tree import ColumnName, Condition, Group, Node
from ...core.model.wording import counted
from ..background import call_cancellable, exclusive_worker
from ..text import Cell, block, line, text
from ..view import key
from ..widgets.form import ActionButton, Buttons, Field, Form, Input
from ..widgets.table import Column, Row, Table
from .condition import ask_condition
from .dialog import Dialog
from .form import confirm_discard

_GROUP_MEANINGS = {"and": "all of these", "or": "any of these", "not": "not this"}
_TYPING_PAUSE_SECONDS = 0.25
"""A count waits this long, so that the target is not queried for each key that is typed."""


class _FilterTree(Table):
    """This table has a row for each node of the filter. The value of a row is the node's path."""

    BINDINGS = [
        key("a,plus", "screen.add(False)", "add", "Add a condition to this group"),
        key("enter", "screen.edit", "change", "Change this condition, or switch this group"),
        key("o", "screen.switch", "and/or", "Switch this group between AND and OR"),
        key("n", "screen.negate", "not", "Put NOT around this, or take it away"),
        key("A", "screen.add(True)", "group", "Add a group inside this one"),
        key("minus,delete", "screen.remove", "remove", "Remove this"),
    ]


class FilterEditor(Dialog[str]):
    """This dialog answers with the filter's text, which is empty for no filter.

    An edit of the tree rewrites the text, and an edit of the text rebuilds the tree.
    """

    HELP = (
        "The tree and the text are the same filter; edit either. As in SQL, a row whose value is"
        " NULL passes no comparison, not even <>."
    )
    AUTO_FOCUS = "_FilterTree"
    BINDINGS = [key("ctrl+s", "save", "keep", "Keep this filter")]

    def __init__(
        self, target: str, entity: str, filter_text: str, warnings: Sequence[str] = ()
    ) -> None:
        super().__init__(f"Filter on {entity}", classes="large")
        self._target = target
        self._entity = entity
        self._initial_text = filter_text
        self._root = edits.as_group(None)
        self._handled_text: str | None = None
        """This text was last parsed, or written from the tree, so it needs no parsing again."""

        self._tree = _FilterTree(
            [Column(flexible=True)],
            "No conditions yet. Press a to add one, or tab to type the filter.",
        )
        self._input = Input(
            filter_text, "e.g. status in ('DONE', 'FAILED') and not archived = true"
        )
        self._form = Form(Field("where", "As text", self._input), classes="slim")
        self._count = Static(classes="summary")
        self._warnings = Static(
            block(line(text("! ", "alert"), warning) for warning in warnings), classes="caution"
        )
        self._warnings.display = bool(warnings)

    def body(self) -> Iterable[Widget]:
        buttons = Buttons(ActionButton("Keep", "save"), ActionButton("Cancel", "back"))
        return self._warnings, self._tree, self._form, self._count, buttons

    def on_mount(self) -> None:
        self._rebuild_tree()

    def on_edited(self) -> None:
        self._rebuild_tree()

    def _parse_text(self) -> Filter | None:
        """Return the typed filter, or None if the text is blank. Raise ValueError if it is bad."""
        return Filter.parse(self._input.entry) if self._input.entry.strip() else None

    def _rebuild_tree(self) -> None:
        """Rebuild the tree from the text. If the text cannot be parsed, the old tree stays."""
        if self._input.entry == self._handled_text:
            return
        self._handled_text = self._input.entry
        try:
            parsed = self._parse_text()
        except ValueError as error:
            self.workers.cancel_group(self, self._count_matches.__name__)
            message = str(error)
            self._count.update(text(f"✗ {message[:1].upper()}{message[1:]}", "bad"))
            return
        self._show_tree(edits.as_group(parsed.tree if parsed else None))

    def _apply_edit(self, root: Group, cursor: edits.Path | None = None) -> None:
        """Show an edited tree, and rewrite the text from it."""
        self._handled_text = str(root)
        self._input.value = self._handled_text
        self._show_tree(root, cursor)

    def _show_tree(self, root: Group, cursor: edits.Path | None = None) -> None:
        self._root = root
        nodes = edits.walk(root) if root.items else ()
        rows = [Row(path, [line("  " * len(path), _draw_node(node))], path) for path, node in nodes]
        self._tree.show(rows, cursor)
        self._count_matches()

    @exclusive_worker
    async def _count_matches(self) -> None:
        self._count.update(text("Counting…", "quiet"))
        await asyncio.sleep(_TYPING_PAUSE_SECONDS)
        try:
            parsed = self._parse_text()
            count = partial(
                self.workspace.targets.count_matches, self._target, self._entity, parsed
            )
            matching, total = await call_cancellable(count)
        except (BesomError, ValueError) as error:
            self._count.update(text(f"✗ {error}", "bad"))
            return
        share = f"  {matching * 100 / total:.0f}%" if total else ""
        of_total = f" of {counted(total, 'row')} match"
        self._count.update(line(text(f"{matching:,}", "key"), of_total, text(share, "quiet")))

    @property
    def _cursor_path(self) -> edits.Path:
        return self._tree.current or ()

    @exclusive_worker
    async def action_add(self, as_group: bool) -> None:
        """Add a condition to the group at the cursor, or with `as_group` a new group around it."""
        condition = await ask_condition(self, self._target, self._entity, None)
        if not condition:
            return
        node: Node = condition
        if as_group:
            # A group inside an AND is an OR, and the other way round.
            parent = edits.at(self._root, edits.group_of(self._root, self._cursor_path))
            node = Group(edits.as_group(edits.switched(parent)).operator, (condition,))
        root, new_path = edits.added(self._root, self._cursor_path, node)
        self._apply_edit(root, new_path)

    @exclusive_worker
    async def action_edit(self) -> None:
        node = edits.at(self._root, self._cursor_path)
        if not self._root.items:
            self.action_add(as_group=False)
        elif isinstance(node, Condition):
            condition = await ask_condition(self, self._target, self._entity, node)
            if condition:
                self._apply_edit(edits.changed(self._root, self._cursor_path, lambda _: condition))
        elif node.operator == "not":
            self.action_negate()
        else:
            self.action_switch()

    def action_switch(self) -> None:
        group_path = edits.group_of(self._root, self._cursor_path)
        self._apply_edit(edits.changed(self._root, group_path, edits.switched))

    def action_negate(self) -> None:
        if self._root.items:
            self._apply_edit(edits.changed(self._root, self._cursor_path, edits.negated))

    def action_remove(self) -> None:
        self._apply_edit(edits.changed(self._root, self._cursor_path, lambda _: None))

    def on_input_submitted(self) -> None:
        self.action_save()

    def action_save(self) -> None:
        try:
            self.close(str(self._parse_text() or ""))
        except ValueError:
            self._input.focus()
            self.notify(
                "The filter cannot be read yet. Correct it, or press esc.", severity="warning"
            )

    @exclusive_worker
    async def action_back(self) -> None:
        if self._input.entry == self._initial_text or await confirm_discard(self, self.action_save):
            self.close()


def _draw_node(node: Node) -> Cell:
    if isinstance(node, Condition):
        column = text(str(ColumnName(node.column)), "strong")
        return line(column, text(f" {node.operator} ", "accent"), node.values_text)
    meaning = text(f"  {_GROUP_MEANINGS[node.operator]}", "quiet")
    return line(text(node.operator.upper(), "key"), meaning)
