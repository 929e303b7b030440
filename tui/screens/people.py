"""People with their permissions."""

from collections.abc import Iterable
from typing import Any

from textual.widget import Widget

from ...core.model.errors import Invalid
from ...core.model.people import MEANINGS, Permission, Person, implied
from ..background import ask, flow
from ..dialogs.dialog import Question
from ..dialogs.form import FormDialog, Request
from ..text import Cell, block, pairs, text
from ..view import key
from ..widgets.document import Document
from ..widgets.form import Field, Input, Toggle
from ..widgets.table import Column, Row, Table
from .audit import AuditScreen
from .page import BACK, Page, panel

_TITLES = dict(zip(Permission, ("Read", "Run", "Edit", "Targets", "Administer"), strict=True))


class PeopleScreen(Page[None]):
    HELP = "People come in over SSH, by a line in authorized_keys. A change holds at once, in their open app too."
    AUTO_FOCUS = "Table"
    BINDINGS = [
        key("enter,e", "edit(False)", "edit", "Change this person's permissions"),
        key("n", "edit(True)", "new", "New person"),
        key("s", "key", "SSH key", "Make the authorized_keys line for this person's key"),
        key("a", "audit", "audit", "What this person did"),
        key("d,delete", "remove", "remove", "Revoke all of this person's permissions"),
        BACK,
    ]

    def __init__(self) -> None:
        super().__init__("People")
        columns = [Column("Person", flexible=True, least=14), *map(Column, _TITLES.values())]
        self._table = Table(
            columns, "Only the account that owns the workspace so far. Press n to add a person."
        )

    def body(self) -> Iterable[Widget]:
        legend = Document(
            lambda width: pairs([(_TITLES[each], MEANINGS[each]) for each in Permission], width)
        )
        legend.can_focus = False
        return panel(self._table, "People"), panel(legend, "Permissions", "below")

    def why_not(self, action: str) -> str | None:
        return (
            None
            if self._table.current or action in ("edit(True)", "back")
            else "There is nobody yet. Press n."
        )

    def on_mount(self) -> None:
        self._reload()

    def on_table_highlighted(self) -> None:
        self.bottom_bar.update()

    @flow
    async def _reload(self, cursor: str | None = None) -> None:
        def cell(person: Person, permission: Permission) -> Cell:
            if permission in person.permissions:
                return text("✓ yes", "good")
            return text("✓ too" if permission in implied(person.permissions) else "– no", "quiet")

        people = await ask(self.workspace.people.all)
        self._table.show(
            [Row(p.name, (p.name, *(cell(p, each) for each in Permission)), p) for p in people],
            cursor,
        )

    @flow
    async def action_edit(self, new: bool) -> None:
        person: Person | None = None if new else self._table.current
        had = set(person.permissions if person else ())

        async def submit(entries: dict[str, Any]) -> str:
            name, has = (
                person.name if person else entries["name"].strip(),
                {each for each in Permission if entries[each]},
            )
            if not has and not person:
                raise Invalid([(Permission.READ, "give at least one")])
            return (await ask(self.workspace.people.change, name, has - had, had - has)).name

        fields = [Field("name", "Name", Input(), "As the audit log is to show it.")] * new
        fields += [
            Field(each, _TITLES[each], Toggle(each in had, each), f"May {MEANINGS[each]}.")
            for each in Permission
        ]
        self._reload(
            await self.dialog(FormDialog(person.name if person else "New person", fields, submit))
        )

    @flow
    async def action_key(self) -> None:
        name = self._table.current.name
        field = Field(
            "key",
            "Public key",
            Input(placeholder="ssh-ed25519 AAAA…"),
            "Paste the line of their .pub file.",
        )
        asking = Request(
            f"SSH key of {name}",
            [field],
            lambda e: ask(self.workspace.people.key_line, name, e["key"]),
            "Show line",
        )
        if line := await self.dialog(asking):
            about = text(
                "Add this, as one line, to ~/.ssh/authorized_keys of the account that owns the workspace.",
                "quiet",
            )
            answers = {"copy": "Copy", "save": "Save to file"}
            answer = await self.dialog(
                Question(
                    f"Line for {name}", lambda _: block([about, "", line]), answers, decline="Close"
                )
            )
            if answer == "copy":
                self.app.copy_to_clipboard(line)
            elif answer:
                self.notify(
                    f"Saved {await ask(self.workspace.files.save_text, f'{name}.authorized_keys', line + chr(10))}"
                )

    def action_audit(self) -> None:
        self.app.push_screen(AuditScreen(self._table.current.name))

    @flow
    async def action_remove(self) -> None:
        name, body = (
            self._table.current.name,
            "All their permissions go at once. The audit log keeps what they did.",
        )
        if await self.dialog(
            Question(f"Remove {name}?", body, {"remove": "Remove"}, danger="remove")
        ):
            await ask(self.workspace.people.change, name, revoke=Permission)
            self._reload()
