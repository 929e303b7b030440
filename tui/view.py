"""What screens and dialogs share. Their bindings are the one table behind the key bar, the help and the palette."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, TypeVar, cast

from textual.binding import Binding
from textual.dom import DOMNode
from textual.screen import Screen

if TYPE_CHECKING:  # The first frame must not wait for the core to load.
    from ..core.workspace import Workspace

R = TypeVar("R")


class Host(Protocol):
    """A view needs these attributes from the app that shows it."""

    workspace: "Workspace"
    permissions: frozenset[str] | None
    """The workspace's owner has None here, and may do everything."""


@dataclass(frozen=True)
class Command:
    node: DOMNode
    binding: Binding
    keys: tuple[str, ...]
    why_not: str | None

    @property
    def title(self) -> str:
        return self.binding.tooltip or self.binding.description


class View(Screen[R], Generic[R]):
    HELP = ""
    NEEDS: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """For each permission, the actions that are of no use without it. The core refuses them in any case."""

    @property
    def workspace(self) -> "Workspace":
        return cast(Host, self.app).workspace

    def why_not(self, action: str) -> str | None:
        """Why one of this view's actions cannot be used just now."""
        return None

    def may(self, permission: str) -> bool:
        held = cast(Host, self.app).permissions
        return held is None or permission in held

    def refusal(self, action: str) -> str | None:
        name = action.removeprefix("screen.").partition("(")[0]
        lacking = (
            permission
            for permission, actions in self.NEEDS.items()
            if name in actions and not self.may(permission)
        )
        return next((f"It needs {permission}." for permission in lacking), None)

    def permissions_changed(self) -> None:
        self.refresh_bindings()

    def commands(self) -> list[Command]:
        """What can be done from where the focus is."""
        grouped: dict[tuple[DOMNode, str], list[Binding]] = {}
        for node, binding, _, _ in self.active_bindings.values():
            if binding.tooltip and type(node).__module__.startswith("besom"):
                grouped.setdefault((node, binding.action), []).append(binding)
        nodes = list(dict.fromkeys(node for node, _ in grouped))
        found: list[Command] = []
        for node in nodes:
            owners = type(node).__mro__
            for declared in (each for owner in owners for each in vars(owner).get("BINDINGS", ())):
                if isinstance(declared, Binding) and (
                    live := grouped.pop((node, declared.action), None)
                ):
                    keys = [
                        name
                        for name in declared.key.split(",")
                        if any(each.key == name for each in live)
                    ]
                    why_not = self.refusal(declared.action) or (
                        self.why_not(declared.action) if node is self else None
                    )
                    found += (
                        [Command(node, declared, tuple(map(_shown, keys)), why_not)] if keys else []
                    )
        return found

    async def dialog(self, screen: "Screen[Any]") -> Any:
        """Show a dialog or a screen, and wait for its answer."""
        return await self.app.push_screen_wait(screen)

    def close(self, result: R | None = None) -> None:
        """A second key press may arrive before the first has closed it."""
        if self.is_active:
            self.dismiss(result)


_KEY_NAMES = {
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


def _shown(name: str) -> str:
    return _KEY_NAMES.get(name, name).replace("ctrl+", "^")


def key(
    keys: str, action: str, short: str, long: str = "", *, bar: bool = True, priority: bool = False
) -> Binding:
    """`short` is for the key bar, `long` for the help and the palette."""
    return Binding(
        keys, action, short, show=bar, tooltip=long or short.capitalize(), priority=priority
    )
