"""Driving the app with Textual's pilot, by what is on the screen."""

import asyncio
import time
from contextlib import asynccontextmanager

from besom.tui import background
from besom.tui.app import BesomApp


class User:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def text(self):
        return "\n".join(self.lines)

    async def press(self, *keys, settle=True):
        for key in keys:
            await self.pilot.press(key)
            await self.app.typeahead.queue.join()
            while settle and background.pending_calls:
                await asyncio.wait(background.pending_calls)
                await self.pilot.pause()

    async def type(self, words):
        await self.press(*words, settle=False)

    async def sees(self, *words, seconds=30):
        deadline = time.monotonic() + seconds
        while not all(each in self.text for each in words):
            assert time.monotonic() < deadline, f"not all of {words} on:\n{self.text}"
            await self.pilot.pause(0.02)

    def find(self, words):
        return next((line.index(words), y) for y, line in enumerate(self.lines) if words in line)

    async def click(self, words):
        await self.sees(words)
        await self.pilot.click(offset=self.find(words))
        await self.press()


@asynccontextmanager
async def opened(besom, size=(80, 24), guest=None):
    async with BesomApp(besom.path, guest).run_test(
        size=size, notifications=True, tooltips=True
    ) as pilot:
        user = User(pilot)
        await user.sees("Processes")
        yield user
