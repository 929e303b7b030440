"""Keys act in the order in which they were typed, each on the screen that the previous key led to.

Over a slow link several keys arrive at once. Textual would give them all to the screen that is on
show, so that `n` `c`, meant as New and Cleaner, would be New and Duplicate.
"""

import asyncio
from contextlib import suppress
from typing import Any

from textual import events
from textual.app import App
from textual.message_pump import MessagePump

_RUNNING_NODE_WAIT_SECONDS = 0.5
_STOPPED_NODE_WAIT_SECONDS = 0.05
_MAX_SCREEN_CHANGES_PER_KEY = 3


class Typeahead:
    """This queue holds back keys and pastes, and gives them to the app one at a time."""

    def __init__(self, app: App[Any]) -> None:
        self._app = app
        self.queue: asyncio.Queue[events.Event] = asyncio.Queue()
        self._released: events.Event | None = None

    def hold_back(self, event: events.Event) -> bool:
        """Queue the event if it is new input. Return False if the app should handle it now."""
        is_input = isinstance(event, events.Key | events.Paste)
        if not is_input or event.is_forwarded or event is self._released:
            return False
        self.queue.put_nowait(event)
        return True

    async def feed(self) -> None:
        """Release each queued event once the previous one has had its effect, until cancelled."""
        app = self._app
        while True:
            self._released = await self.queue.get()
            screen = app.screen
            # A key goes from the app to the focused widget, and then bubbles up again.
            route = [app, *(app.focused or screen).ancestors_with_self]
            app.post_message(self._released)
            for node in (*route, screen, app):
                await _wait_for_messages(node)
            for _ in range(_MAX_SCREEN_CHANGES_PER_KEY):  # One dialog's answer may open the next.
                if app.screen is not screen:
                    screen = app.screen
                    await _wait_for_messages(screen)
                    await _wait_for_messages(app)
            self.queue.task_done()


async def _wait_for_messages(node: MessagePump) -> None:
    """Wait until the node has handled the messages that are in its queue now."""
    done = asyncio.Event()
    if node.call_later(done.set):
        timeout = _RUNNING_NODE_WAIT_SECONDS if node.is_running else _STOPPED_NODE_WAIT_SECONDS
        with suppress(TimeoutError):  # The node may close before it reaches the callback.
            await asyncio.wait_for(done.wait(), timeout)
