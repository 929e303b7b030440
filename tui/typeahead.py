"""Keys act in the order in which they were typed, each on the screen that the one before it led to.

Over a slow link several keys arrive at once. Textual would give them all to the screen that is on show, so that
`n` `c`, meant as New and Cleaner, would be New and Duplicate.
"""

import asyncio
from contextlib import suppress
from typing import Any

from textual import events
from textual.app import App
from textual.message_pump import MessagePump

_PATIENCE = 0.5


class Typeahead:
    def __init__(self, app: App[Any]) -> None:
        self._app = app
        self.queue: asyncio.Queue[events.Event] = asyncio.Queue()
        self._released: events.Event | None = None

    def holds(self, event: events.Event) -> bool:
        """Whether the event now waits its turn."""
        if (
            not isinstance(event, events.Key | events.Paste)
            or event.is_forwarded
            or event is self._released
        ):
            return False
        self.queue.put_nowait(event)
        return True

    async def feed(self) -> None:
        app = self._app
        while True:
            self._released = await self.queue.get()
            screen = app.screen
            path = [app, *(app.focused or screen).ancestors_with_self]
            app.post_message(self._released)
            for node in (*path, screen, app):
                await _caught_up(node)
            for _ in range(3):  # One dialog's answer may open the next.
                if app.screen is not screen:
                    screen = app.screen
                    await _caught_up(screen)
                    await _caught_up(app)
            self.queue.task_done()


async def _caught_up(node: MessagePump) -> None:
    done = asyncio.Event()
    if node.call_later(done.set):
        with suppress(TimeoutError):  # It may close before it gets there.
            await asyncio.wait_for(done.wait(), _PATIENCE if node.is_running else 0.05)
