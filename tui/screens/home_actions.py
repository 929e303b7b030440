"""The rules for which of Home's actions can be used on an item, and the menus that offer them."""

from typing import Any

from ...core.model.people import Permission
from ...core.model.results.overview import Overview
from ..dialogs.menu import Menu, MenuEntry
from ..view import View
from .editors import EDITORS
from .home_items import Item

WORKSPACE_ACTIONS = (
    "open",
    "new",
    "targets",
    "packages",
    "all_history",
    "settings",
    "people",
    "audit",
    "app.quit",
)
"""These actions work whatever is under the cursor, and even if Home is empty."""


def why_not_on_item(action: str, item: Item) -> str | None:
    """Return the reason why an action cannot be used on this item, or None if it can."""
    match action.partition("(")[0]:
        case "run" if item.kind == "step":
            return "Run a task or its process."
        case "run" if not item.job:
            return "It is a draft. Activate it first: a."
        case "stop" if not item.active_runs:
            return "It is not running."
        case "log" if not item.last_runs:
            return "It has not run yet."
        case "history" if not item.job:
            return "It has not run yet."
        case "detail" if not item.task:
            return "Only a task has one."
        case "snapshots" if not item.task:
            return "Only a task has them."
        case "export" if not item.task:
            return "Only a task can be exported."
        case "pause" if item.kind == "step":
            return "Pause a task or its process."
        case "detail" | "snapshots" | "export" | "pause" if not item.job:
            return "It is a draft."
        case "activate" | "discard" if not item.has_draft:
            return "It has no draft."
        case "move" | "shift" if not item.step:
            return "Processes stand in name order."
        case _:
            return None


def build_item_menu(home: View[Any], item: Item) -> Menu:
    """Build the menu of Home's actions on an item, usable ones first. It answers with an action."""
    commands = [
        command
        for command in home.commands()
        if command.node is home and command.binding.action not in WORKSPACE_ACTIONS
    ]
    commands.sort(key=lambda command: bool(command.why_not))
    entries = []
    for command in commands:
        action = command.binding.action
        label = f"Export {item.kind.capitalize()}" if action == "export" else command.title
        entries.append(MenuEntry(command.keys[0], label, action, why_not=command.why_not))
    return Menu(f"{item.name} · {item.kind}", entries)


def build_new_menu(home: View[Any], overview: Overview, item: Item | None) -> Menu:
    """Build the menu of things to create.

    It answers with a kind of task, or with "step", "process", "target", "import" or "removed".
    """
    needs_editing = None if home.has_permission(Permission.EDIT) else f"It needs {Permission.EDIT}."
    needs_targets = (
        None if home.has_permission(Permission.TARGETS) else f"It needs {Permission.TARGETS}."
    )
    no_target = None if overview.targets else "Add a target first."
    no_process = None if item else "Add a process first."
    entries = [
        MenuEntry(kind[0], editor.MENU_LABEL, kind, why_not=needs_editing or no_target)
        for kind, editor in EDITORS.items()
    ]
    entries += [
        MenuEntry("s", "Step", "step", why_not=needs_editing or no_process),
        MenuEntry("P", "Process", "process", why_not=needs_editing),
        MenuEntry("t", "Target", "target", why_not=needs_targets),
        MenuEntry("i", "Import a task from a file", "import", why_not=needs_editing),
        MenuEntry("b", "Bring back a removed task", "removed", why_not=needs_editing),
    ]
    return Menu("New", entries)
