"""This module holds what screens and dialogs share.

Their bindings are the one table behind the key bar, the help and the palette.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, TypeVar, cast

from textual.binding import Binding
from textual.dom import DOMNode
from textual.screen import Screen

if TYPE_CHECKING:  # The first frame must not wait for the core to load.
    from ..core.workspace import Workspace

R = TypeVar("R")

_KEY_LABELS = {
    "question_mark": "?",
    "slash": "/",
    "left_square_bracket": "[",
    "right_square_bracket": "]",
    "escape": "esc",
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
    "shift+up": "shift+↑",
    "shift+down": "shift+↓",
    "plus": "+",
    "minus": "-",
    "comma": ",",
    "delete": "del",
    "pageup": "pgup",
    "pagedown": "pgdn",
}


class Host(Protocol):
    """A view needs these attributes from the app that shows it."""

    workspace: "Workspace"
    permissions: frozenset[str] | None
    """The workspace's owner has None here, and may do everything."""


@dataclass(frozen=True)
class Command:
    """A command is an action as the key bar, the help and the palette list it."""

    node: DOMNode
    """This widget, screen or app declares the binding."""
    binding: Binding
    keys: tuple[str, ...]
    """These keys run the action from where the focus is. They are spelled for display."""
    why_not: str | None
    """This says why the action cannot be used just now. It is None if the action can."""

    @property
    def title(self) -> str:
        """Return the long description, for the help and the palette."""
        return self.binding.tooltip or self.binding.description


class View(Screen[R], Generic[R]):
    """This is the base of every screen and dialog. `R` is the type of its answer."""

    HELP = ""
    """The help shows this text above the view's keys."""
    NEEDS: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """This maps each permission to the actions that are of no use without it.

    It only spares the user a try: the core refuses those actions in any case.
    """

    @property
    def workspace(self) -> "Workspace":
        """Return the open workspace. Its services may block, so call them with `call_in_thread`."""
        return cast(Host, self.app).workspace

    def why_not(self, action: str) -> str | None:
        """Say why one of this view's actions cannot be used just now, or return None."""
        return None

    def has_permission(self, permission: str) -> bool:
        """Return whether the user has the permission."""
        permissions = cast(Host, self.app).permissions
        return permissions is None or permission in permissions

    def permission_refusal(self, action: str) -> str | None:
        """Say which permission the user lacks for the action, or return None."""
        name = action.removeprefix("screen.").partition("(")[0]
        for permission, actions in self.NEEDS.items():
            if name in actions and not self.has_permission(permission):
                return f"It needs {permission}."
        return None

    def permissions_changed(self) -> None:
        """Adapt the view after the user has gained or lost a permission."""
        self.refresh_bindings()

    def commands(self) -> list[Command]:
        """List what can be done from where the focus is, in each node's order of declaration."""
        active_keys = self._active_keys()
        nodes = dict.fromkeys(node for node, _ in active_keys)
        commands: list[Command] = []
        for node in nodes:
            for binding in _declared_bindings(node):
                # Popping lists an action only once, though a base class may declare it too.
                active = active_keys.pop((node, binding.action), ())
                keys = tuple(_key_label(name) for name in binding.key.split(",") if name in active)
                if not keys:
                    continue
                why_not = self.permission_refusal(binding.action)
                if not why_not and node is self:
                    why_not = self.why_not(binding.action)
                commands.append(Command(node, binding, keys, why_not))
        return commands

    def _active_keys(self) -> dict[tuple[DOMNode, str], set[str]]:
        """Return the keys that work now for each node and action. Textual's own are left out."""
        keys: dict[tuple[DOMNode, str], set[str]] = {}
        for node, binding, _, _ in self.active_bindings.values():
            if binding.tooltip and type(node).__module__.startswith("besom"):
                keys.setdefault((node, binding.action), set()).add(binding.key)
        return keys

    async def dialog(self, screen: "Screen[Any]") -> Any:
        """Show a dialog or a screen, and wait for its answer."""
        return await self.app.push_screen_wait(screen)

    def close(self, result: R | None = None) -> None:
        """Close the view with an answer, unless an earlier key press has just closed it."""
        if self.is_active:
            self.dismiss(result)


def key(
    keys: str, action: str, short: str, long: str = "", *, bar: bool = True, priority: bool = False
) -> Binding:
    """Bind keys to an action that the help and the palette list.

    `short` describes the action in the key bar, and `long` in the help and the palette. Without
    `bar`, the key bar leaves the action out.
    """
    return Binding(
        keys, action, short, show=bar, tooltip=long or short.capitalize(), priority=priority
    )


def _declared_bindings(node: DOMNode) -> Iterator[Binding]:
    """Yield the bindings of the node's class, and then those of its base classes."""
    for node_class in type(node).__mro__:
        for binding in vars(node_class).get("BINDINGS", ()):
            if isinstance(binding, Binding):
                yield binding


def _key_label(name: str) -> str:
    return _KEY_LABELS.get(name, name).replace("ctrl+", "^")
