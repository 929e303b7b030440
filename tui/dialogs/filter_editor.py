"""The one editor of filters: a tree and its text, which edit each other, and a live count of the matches."""

import asyncio
from collections.abc import Iterable, Sequence

from textual.widget import Widget
from textual.widgets import Static

from ...core.model.errors import BesomError
from ...core.model.filters import edits
from ...core.model.filters.parser import Filter
from ...core.model.filters.tree import ColumnName, Condition, Group, Node
from ...core.model.wording import counted
from ..background import ask_target, flow
from ..text import Cell, block, line, text
from ..view import key
from ..widgets.form import Buttons, Field, Form, Input, Key
from ..widgets.table import Column, Row, Table
from .condition import ask_condition
from .dialog import Dialog
from .form import may_leave

_GROUPS = {"and": "all of these", "or": "any of these", "not": "not this"}


class _Tree(Table):
    BINDINGS = [
        key("a,plus", "screen.add(False)", "add", "Add a condition to this group"),
        key("enter", "screen.edit", "change", "Change this condition, or switch this group"),
        key("o", "screen.switch", "and/or", "Switch this group between AND and OR"),
        key("n", "screen.negate", "not", "Put NOT around this, or take it away"),
        key("A", "screen.add(True)", "group", "Add a group inside this one"),
        key("d,delete", "screen.remove", "remove", "Remove this"),
    ]


class FilterEditor(Dialog[str]):
    """Answers with the filter's text, which is empty for no filter."""

    HELP = (
        "The tree and the text are the same filter; edit either. As in SQL, a row whose value is NULL passes no"
        " comparison, not even <>."
    )
    AUTO_FOCUS = "_Tree"
    BINDINGS = [key("ctrl+s", "save", "keep", "Keep this filter")]

    def __init__(
        self, target: str, entity: str, filter_: str, warnings: Sequence[str] = ()
    ) -> None:
        super().__init__(f"Filter on {entity}", classes="large")
        self._target, self._entity, self._initial = target, entity, filter_
        self._root, self._text = edits.rooted(None), None
        self._tree = _Tree(
            [Column(flexible=True)],
            "No conditions yet. Press a to add one, or tab to type the filter.",
        )
        self._input = Input(filter_, "e.g. status in ('DONE', 'FAILED') and not archived = true")
        self._form = Form(Field("where", "As text", self._input), classes="slim")
        self._count = Static(classes="summary")
        self._warnings = Static(
            block(line(text("! ", "alert"), each) for each in warnings), classes="caution"
        )
        self._warnings.display = bool(warnings)

    def body(self) -> Iterable[Widget]:
        return (
            self._warnings,
            self._tree,
            self._form,
            self._count,
            Buttons(Key("Keep", "save"), Key("Cancel", "back")),
        )

    def _parse(self) -> Filter | None:
        """Raises ValueError."""
        return Filter.parse(self._input.entry) if self._input.entry.strip() else None

    def on_mount(self) -> None:
        self.on_edited()

    def on_edited(self) -> None:
        if self._input.entry == self._text:
            return
        self._text = self._input.entry
        try:
            parsed = self._parse()
        except ValueError as error:
            self.workers.cancel_group(self, "_recount")
            self._count.update(text(f"✗ {str(error)[:1].upper()}{str(error)[1:]}", "bad"))
            return
        self._show(edits.rooted(parsed and parsed.tree))

    def _change(self, root: Group, cursor: edits.Path | None = None) -> None:
        self._input.value = self._text = str(root)
        self._show(root, cursor)

    def _show(self, root: Group, cursor: edits.Path | None = None) -> None:
        self._root = root
        nodes = edits.walk(root) if root.items else ()
        self._tree.show(
            [Row(path, [line("  " * len(path), _drawn(node))], path) for path, node in nodes],
            cursor,
        )
        self._recount()

    @flow
    async def _recount(self) -> None:
        self._count.update(text("Counting…", "quiet"))
        await asyncio.sleep(0.25)
        try:
            parsed = self._parse()
            rows, total = await ask_target(
                lambda c: self.workspace.targets.matches(self._target, self._entity, parsed, c)
            )
        except (BesomError, ValueError) as error:
            self._count.update(text(f"✗ {error}", "bad"))
            return
        share = f"  {rows * 100 / total:.0f}%" if total else ""
        self._count.update(
            line(
                text(f"{rows:,}", "key"), f" of {counted(total, 'row')} match", text(share, "quiet")
            )
        )

    @property
    def _path(self) -> edits.Path:
        return self._tree.current or ()

    @flow
    async def action_add(self, group: bool) -> None:
        if condition := await ask_condition(self, self._target, self._entity, None):
            around = edits.rooted(
                edits.switched(edits.at(self._root, edits.group_of(self._root, self._path)))
            )
            self._change(
                *edits.added(
                    self._root,
                    self._path,
                    Group(around.operator, (condition,)) if group else condition,
                )
            )

    @flow
    async def action_edit(self) -> None:
        node = edits.at(self._root, self._path)
        if not self._root.items:
            self.action_add(False)
        elif isinstance(node, Group):
            self.action_negate() if node.operator == "not" else self.action_switch()
        elif condition := await ask_condition(self, self._target, self._entity, node):
            self._change(edits.changed(self._root, self._path, lambda _: condition))

    def action_switch(self) -> None:
        self._change(
            edits.changed(self._root, edits.group_of(self._root, self._path), edits.switched)
        )

    def action_negate(self) -> None:
        if self._root.items:
            self._change(edits.changed(self._root, self._path, edits.negated))

    def action_remove(self) -> None:
        self._change(edits.changed(self._root, self._path, lambda _: None))

    def on_input_submitted(self) -> None:
        self.action_save()

    def action_save(self) -> None:
        try:
            self.close(str(self._parse() or ""))
        except ValueError:
            self._input.focus()
            self.notify(
                "The filter cannot be read yet. Correct it, or press esc.", severity="warning"
            )

    @flow
    async def action_back(self) -> None:
        if self._input.entry == self._initial or await may_leave(self, self.action_save):
            self.close()


def _drawn(node: Node) -> Cell:
    if isinstance(node, Condition):
        return line(
            text(str(ColumnName(node.column)), "strong"),
            text(f" {node.operator} ", "accent"),
            node.values_text,
        )
    return line(text(node.operator.upper(), "key"), text(f"  {_GROUPS[node.operator]}", "quiet"))
