"""The load: writes one entity from ordered inputs, all at once or not at all. `clear` wipes what came before it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from ...model.definitions.load import CLEAR, Input, Load
from ...model.errors import Refused
from ...model.results.run import Progress
from ...model.units import now
from ...model.wording import counted
from ...targets.base.documents import Place
from ..base import Context, Work

T = TypeVar("T")


class LoadWork(Work, ABC):
    """A subclass knows one kind of destination."""

    label: str
    place: Place
    unit = "row"

    def __init__(self, load: Load, context: Context) -> None:
        super().__init__(context)
        self.load, self.instant = load, now()
        self.clears = CLEAR in load.inputs
        self.feeds: list[Any] = []
        """Of the inputs after the last clear."""
        self.tally = self._read = 0
        self._first = max((n + 1 for n, each in enumerate(load.inputs) if each == CLEAR), default=0)

    @abstractmethod
    def open_destination(self) -> None:
        """Check it, and set `label` and `place`."""

    @abstractmethod
    def open_input(self, definition: Input, target: str, entity: str) -> tuple[Any, Place]:
        """A feed, which has a `count()`."""

    @abstractmethod
    def count_destination(self) -> int: ...

    @abstractmethod
    def write(self) -> None: ...

    def plan(self) -> None:
        load, context, log = self.load, self.context, self.log
        with context.blaming(load.target, load.entity):
            self.open_destination()
        if log.errors:
            return
        self.tally, name = log.tally(load.target, self.label), f"{load.target}.{self.label}"
        if self.clears:
            self.touches.empties[self.place] = name
        if load.inputs[self._first :]:
            self.touches.writes[self.place] = name
        for number, each in enumerate(load.inputs):
            if each != CLEAR:
                with context.blaming(each.target or load.target, each.entity, number):
                    self._plan_input(number, each)
        if context.preview and not log.errors:
            with context.blaming(load.target, self.label):
                self._preview()

    def _plan_input(self, number: int, definition: Input) -> None:
        if not definition.target or not definition.entity:
            raise Refused(f"There is no task '{definition.task}' here that writes an entity.")
        if place := self.context.coming(definition.target, definition.entity):
            self.touches.reads[place] = str(definition)
            return
        feed, place = self.open_input(definition, definition.target, definition.entity)
        if place == self.place and self.clears:
            raise Refused(
                "It reads the entity that it clears. Load into another entity, or purge this one."
            )
        self.touches.reads[place] = str(definition)
        if number >= self._first:
            self.feeds.append(feed)
        else:
            self.log.warn(
                f"{definition} comes before a clear, which wipes it again. Put the clear first."
            )

    def _preview(self) -> None:
        cleared, written = (
            self.count_destination() if self.clears else 0,
            sum(feed.count() for feed in self.feeds),
        )
        self.log.amend(self.tally, deleted=cleared, written=written)
        if self.touches.reads.keys() & self.context.to_come or self.load.reads_from:
            self.log.warn(
                "An earlier task writes what this one reads, so its numbers may differ in a run."
            )
        else:
            self.check_not_emptied(cleared, written)

    def check_not_emptied(self, cleared: int, written: int) -> None:
        if cleared and self.feeds and not written and not self.load.allow_empty:
            old = counted(cleared, self.unit)
            raise Refused(
                f"Its inputs are empty, and would replace {old}. If that is meant, set 'allow_empty'."
            )

    def execute(self) -> None:
        self.log.progress = Progress(activity=f"Loading {self.label}")
        with self.context.blaming(self.load.target, self.label):
            self.write()

    def watched(self, content: Iterable[T]) -> Iterator[T]:
        """Chunks of lines, or triples, as progress. A stop takes effect between them."""
        for item in content:
            self._read += item.count(b"\n") if isinstance(item, bytes) else 1
            if isinstance(item, bytes) or not self._read % 5000:
                self.tell(self._read)
            yield item

    def tell(self, read: int) -> None:
        self.context.connections.cancellation.check()
        self.log.progress = Progress(
            activity=f"Loading {self.label}: {counted(read, self.unit)} read"
        )

    def start_again(self) -> None:
        self._read = 0
