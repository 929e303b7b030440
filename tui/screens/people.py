"""The people who may use the workspace, with their permissions and their SSH keys."""

from collections.abc import Iterable
from typing import Any

from textual.widget import Widget

from ...core.model.errors import Invalid
from ...core.model.people import MEANINGS, Permission, Person, with_implied_permissions
from ..background import call_in_thread, exclusive_worker
from ..dialogs.dialog import Question
from ..dialogs.form import FormDialog, RequestForm
from ..text import Cell, block, pairs, text
from ..view import key
from ..widgets.document import Document
from ..widgets.form import Field, Input, Toggle
from ..widgets.table import Column, Row, Table
from .audit import AuditScreen
from .page import BACK, Page, confirm_removal, panel

_TITLES = {
    Permission.READ: "Read",
    Permission.RUN: "Run",
    Permission.EDIT: "Edit",
    Permission.TARGETS: "Targets",
    Permission.ADMINISTER: "Administer",
}


class PeopleScreen(Page[None]):
    """A table of people against permissions, above a legend of what each permission allows."""

    HELP = (
        "People come in over SSH, by a line in authorized_keys."
        " A change holds at once, in their open app too."
    )
    AUTO_FOCUS = "Table"
    BINDINGS = [
        key("enter,e", "edit", "edit", "Change this person's permissions"),
        key("n", "new", "new", "New person"),
        key("s", "ssh_key", "SSH key", "Make the authorized_keys line for this person's key"),
        key("a", "audit", "audit", "What this person did"),
        key("minus,delete", "remove", "remove", "Revoke all of this person's permissions"),
        BACK,
    ]

    def __init__(self) -> None:
        super().__init__("People")
        columns = [Column("Person", flexible=True, min_width=14)]
        columns += [Column(_TITLES[permission]) for permission in Permission]
        self._table = Table(
            columns, "Only the account that owns the workspace so far. Press n to add a person."
        )

    def body(self) -> Iterable[Widget]:
        meanings = [(_TITLES[permission], MEANINGS[permission]) for permission in Permission]
        legend = Document(lambda width: pairs(meanings, width))
        legend.can_focus = False
        yield panel(self._table, "People")
        yield panel(legend, "Permissions", "below")

    def why_not(self, action: str) -> str | None:
        if not self._table.current and action not in ("new", "back"):
            return "There is nobody yet. Press n."
        return None

    def on_mount(self) -> None:
        self._reload()

    def on_table_highlighted(self) -> None:
        self.bottom_bar.update()

    @exclusive_worker
    async def _reload(self, cursor: str | None = None) -> None:
        people = await call_in_thread(self.workspace.people.all)
        self._table.show([_person_row(person) for person in people], cursor)

    def action_new(self) -> None:
        self._edit_person(None)

    def action_edit(self) -> None:
        self._edit_person(self._table.current)

    @exclusive_worker
    async def _edit_person(self, person: Person | None) -> None:
        """Show the form of a person's permissions. A new person's form also asks for the name."""
        before = set(person.permissions) if person else set()

        async def submit(entries: dict[str, Any]) -> str:
            name = person.name if person else entries["name"].strip()
            after = {permission for permission in Permission if entries[permission]}
            if not after and not person:
                raise Invalid([(Permission.READ, "give at least one")])
            saved = await call_in_thread(
                self.workspace.people.change_permissions, name, after - before, before - after
            )
            return saved.name

        fields = []
        if not person:
            fields.append(Field("name", "Name", Input(), "As the audit log is to show it."))
        for permission in Permission:
            toggle = Toggle(permission in before, permission)
            hint = f"May {MEANINGS[permission]}."
            fields.append(Field(permission, _TITLES[permission], toggle, hint))
        title = person.name if person else "New person"
        self._reload(await self.dialog(FormDialog(title, fields, submit)))

    @exclusive_worker
    async def action_ssh_key(self) -> None:
        """Ask for the person's public key, and show the authorized_keys line that admits it."""
        name = self._table.current.name

        async def submit(entries: dict[str, Any]) -> str:
            return await call_in_thread(
                self.workspace.people.authorized_keys_line, name, entries["key"]
            )

        public_key = Input(placeholder="ssh-ed25519 AAAA…")
        field = Field("key", "Public key", public_key, "Paste the line of their .pub file.")
        key_line = await self.dialog(
            RequestForm(f"SSH key of {name}", [field], submit, "Show line")
        )
        if key_line:
            await self._offer_key_line(name, key_line)

    async def _offer_key_line(self, name: str, key_line: str) -> None:
        """Show the line, and copy it or save it to a file if the user asks for that."""
        instruction = (
            "Add this, as one line, to ~/.ssh/authorized_keys"
            " of the account that owns the workspace."
        )
        question = Question(
            f"Line for {name}",
            lambda _: block([text(instruction, "quiet"), "", key_line]),
            {"copy": "Copy", "save": "Save to file"},
            decline="Close",
        )
        answer = await self.dialog(question)
        if answer == "copy":
            self.app.copy_to_clipboard(key_line)
        elif answer == "save":
            file_name = f"{name}.authorized_keys"
            path = await call_in_thread(self.workspace.files.save_text, file_name, f"{key_line}\n")
            self.notify(f"Saved {path}")

    def action_audit(self) -> None:
        self.app.push_screen(AuditScreen(self._table.current.name))

    @exclusive_worker
    async def action_remove(self) -> None:
        name = self._table.current.name
        consequences = "All their permissions go at once. The audit log keeps what they did."
        if await confirm_removal(self, name, consequences):
            await call_in_thread(self.workspace.people.change_permissions, name, revoke=Permission)
            self._reload()


def _person_row(person: Person) -> Row:
    cells = [person.name, *(_permission_cell(person, permission) for permission in Permission)]
    return Row(person.name, cells, person)


def _permission_cell(person: Person, permission: Permission) -> Cell:
    """Say whether the person was granted a permission, has it through another, or lacks it."""
    if permission in person.permissions:
        return text("✓ yes", "good")
    if permission in with_implied_permissions(person.permissions):
        return text("✓ too", "quiet")
    return text("– no", "quiet")
