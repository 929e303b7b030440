"""A request, from any thread, that some work should end."""

import threading
from collections.abc import Callable

from .errors import Stopped


class Cancellation:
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
        self._event.set()
        for interrupt in list(self._interrupts):
            interrupt()

    def check(self) -> None:
        if self.requested:
            raise Stopped

    def sleep(self, seconds: float) -> None:
        if self._event.wait(seconds):
            raise Stopped
