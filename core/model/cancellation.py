"""A request, from any thread, that some work should end."""

import threading
from collections.abc import Callable

from .errors import Stopped


class Cancellation:
    """Lets any thread ask some work to stop. The work calls `check` between its steps."""

    def __init__(self) -> None:
        self._event = threading.Event()
        self._interrupts: list[Callable[[], None]] = []

    @property
    def requested(self) -> bool:
        return self._event.is_set()

    def on_request(self, interrupt: Callable[[], None]) -> None:
        """Register a way to break off a statement that is under way."""
        self._interrupts.append(interrupt)

    def request(self) -> None:
        """Ask the work to stop, and break off the statements that are under way."""
        self._event.set()
        for interrupt in list(self._interrupts):
            interrupt()

    def check(self) -> None:
        """Raise `Stopped` if the work was asked to stop."""
        if self.requested:
            raise Stopped

    def sleep(self, seconds: float) -> None:
        """Wait for that long, but raise `Stopped` as soon as the work is asked to stop."""
        if self._event.wait(seconds):
            raise Stopped
