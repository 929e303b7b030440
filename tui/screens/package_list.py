"""The base of the package editor's two lists, those of entities and of custom filters."""

from collections.abc import Callable
from typing import Any, cast

from ..dialogs.entities import ChosenEntity, TargetCatalog
from ..view import View
from ..widgets.table import Column, Table


class PackageList(Table):
    """A list that edits part of a package, and posts `Edited` when that part changes.

    `edited_package` returns the whole package as it stands in the editor.
    """

    LEAVES_AT_TOP = True

    def __init__(
        self,
        columns: list[Column],
        empty: str,
        sources: TargetCatalog,
        edited_package: Callable[[], dict[str, Any]],
    ) -> None:
        super().__init__(columns, empty)
        self._sources = sources
        self._edited_package = edited_package

    @property
    def view(self) -> View[Any]:
        return cast(View[Any], self.screen)

    def require_target(self) -> str:
        """Return the package's target. Raise `Refused` if none has been chosen yet."""
        return ChosenEntity(self.view, lambda: (self._edited_package().get("target"), None)).target
