"""What the lists of the package editor share."""

from collections.abc import Callable
from typing import Any, cast

from ..dialogs.entities import Sources, Subject
from ..view import View
from ..widgets.table import Column, Table


class PackageList(Table):
    def __init__(
        self,
        columns: list[Column],
        empty: str,
        sources: Sources,
        package: Callable[[], dict[str, Any]],
    ) -> None:
        super().__init__(columns, empty)
        self._sources, self._package = sources, package

    @property
    def view(self) -> View[Any]:
        return cast(View[Any], self.screen)

    @property
    def target(self) -> str:
        return Subject(self.view, lambda: (self._package().get("target"), None)).target

    def action_move(self, by: int) -> None:
        self.screen.focus_previous() if by == -1 and not self.cursor else super().action_move(by)
