"""The load: it writes one entity from its inputs, all at once or not at all.

The inputs are in order, and a `clear` among them wipes whatever came before it.
"""

from abc import ABC, abstractmethod
from typing import Generic, Protocol, TypeVar

from ...guard.shrinking import ShrinkGuard
from ...model.definitions.load import CLEAR, Input, Load
from ...model.errors import Refused
from ...model.results.notice import Sample
from ...model.results.run import Progress
from ...model.units import now
from ...model.wording import counted
from ...targets.base.documents import Place
from ..base import Context, Work


class OpenInput(Protocol):
    """An input that has been opened and checked."""

    @property
    def place(self) -> Place: ...

    def count(self) -> int: ...


InputT = TypeVar("InputT", bound=OpenInput)


class _Suspended(Exception):
    """The guard objects. Raising this undoes whatever the load has not committed."""


class LoadWork(Work, ABC, Generic[InputT]):
    """What all loads share. Each subclass writes to one kind of destination."""

    label: str
    """The destination's name."""
    place: Place
    unit = "row"

    def __init__(self, load: Load, context: Context) -> None:
        super().__init__(context)
        self.load = load
        self.instant = now()
        self.clears = CLEAR in load.inputs
        self.has_inputs = any(item != CLEAR for item in load.inputs)
        self.inputs: list[InputT] = []
        """The inputs after the last clear, which are the ones that get written."""
        self.tally = 0
        clear_numbers = [number for number, item in enumerate(load.inputs) if item == CLEAR]
        self._first_written = clear_numbers[-1] + 1 if clear_numbers else 0

    @abstractmethod
    def open_destination(self) -> None:
        """Check the destination, and set `label` and `place`."""

    @abstractmethod
    def open_input(self, definition: Input, target: str, entity: str) -> InputT:
        """Check that the input can be read, and that it fits the destination."""

    @abstractmethod
    def count_destination(self) -> int:
        """Count the rows that a clear would remove."""

    @abstractmethod
    def sample_destination(self, most: int) -> Sample:
        """Read the first of the rows that a clear would remove, for a person to decide on."""

    def decide_on_undo(self) -> None:
        """Log it if the kind of destination rules out an undo, or raise if the load insists."""

    def check_no_column_is_emptied(self) -> None:
        """Raise if a column of the destination holds values, and no input has that column."""

    @abstractmethod
    def write(self) -> None:
        """Clear the destination if the load says so, and write all inputs, in one commit."""

    def plan(self) -> None:
        load, context, log = self.load, self.context, self.log
        with context.logging_errors(load.target, load.entity):
            self.open_destination()
        if log.errors:
            return
        self.tally = log.add_tally(load.target, self.label)
        with context.logging_errors(load.target, self.label):
            self.decide_on_undo()
        name = f"{load.target}.{self.label}"
        if self.clears:
            log.access.empties[self.place] = name
        if load.inputs[self._first_written :]:
            log.access.writes[self.place] = name
        for number, item in enumerate(load.inputs):
            if item != CLEAR:
                with context.logging_errors(item.target or load.target, item.entity, number):
                    self._plan_input(number, item)
        if self._replaces_by_column_names() and not log.errors:
            with context.logging_errors(load.target, self.label):
                self.check_no_column_is_emptied()
        if context.preview and not log.errors:
            with context.logging_errors(load.target, self.label):
                self._preview()

    def _replaces_by_column_names(self) -> bool:
        """Tell whether today's content is replaced by known inputs, not all with `columns`."""
        written = [item for item in self.load.inputs[self._first_written :] if item != CLEAR]
        if not self.clears or self.place in self.context.emptied_earlier:
            return False
        return len(written) == len(self.inputs) and any(not item.columns for item in written)

    def _plan_input(self, number: int, definition: Input) -> None:
        if not definition.target or not definition.entity:
            raise Refused(f"There is no task '{definition.task}' here that writes an entity.")
        future_file = self.context.file_still_to_come(definition.target, definition.entity)
        if future_file:
            self.log.access.reads[future_file] = str(definition)
            return
        opened = self.open_input(definition, definition.target, definition.entity)
        if opened.place == self.place and self.clears:
            raise Refused(
                "It reads the entity that it clears. Load into another entity, or purge this one."
            )
        self.log.access.reads[opened.place] = str(definition)
        if number >= self._first_written:
            self.inputs.append(opened)
        else:
            self.log.warn(
                f"{definition} comes before a clear, which wipes it again. Put the clear first."
            )

    def _preview(self) -> None:
        cleared = self.count_destination() if self.clears else 0
        written = sum(opened.count() for opened in self.inputs)
        self.log.update_tally(self.tally, deleted=cleared, written=written)
        if self.log.access.reads.keys() & self.context.written_earlier or self.load.reads_from:
            self.log.warn(
                "An earlier task writes what this one reads, so its numbers may differ in a run."
            )
        else:
            self._check_not_emptied(cleared, written)
            changed_earlier = self.context.written_earlier | self.context.emptied_earlier
            if self.place not in changed_earlier:
                self._review(cleared, written)

    def check_sizes(self, cleared: int, written: int) -> None:
        """Raise unless `written` rows may replace `cleared` rows. Call it before the commit."""
        self._check_not_emptied(cleared, written)
        if not self._review(cleared, written):
            raise _Suspended

    def _review(self, cleared: int, written: int) -> bool:
        """Ask the guard. A load that ends with a clear is meant to leave nothing, and is exempt."""
        return not (self.clears and self.inputs) or self._new_guard().review(cleared, written)

    def _new_guard(self) -> ShrinkGuard:
        return ShrinkGuard(
            self.load.guard,
            self.context.state.guard,
            self.log.guard,
            entity=self.label,
            unit=self.unit,
            targets=self.load.targets,
            undo=self.load.retention if self.log.has_undo else None,
        )

    def _check_not_emptied(self, cleared: int, written: int) -> None:
        """Raise if empty inputs would replace some rows, unless the load allows that."""
        if cleared and self.inputs and not written and not self.load.allow_empty:
            raise Refused(
                f"Its inputs are empty, and would replace {counted(cleared, self.unit)}."
                " If that is meant, set 'allow_empty'."
            )

    def execute(self) -> None:
        self.log.progress = Progress(activity=f"Loading {self.label}")
        with self.context.logging_errors(self.load.target, self.label):
            try:
                self.write()
            except _Suspended:
                self._new_guard().suspend(self.sample_destination)
            else:
                self.log.complete = True

    def report_read(self, rows: int) -> None:
        """Show how many rows have been read. A request to stop takes effect here."""
        self.context.check_not_stopped()
        activity = f"Loading {self.label}: {counted(rows, self.unit)} read"
        self.log.progress = Progress(activity=activity)
