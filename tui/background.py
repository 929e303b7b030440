"""Calling the core without ever blocking the screen."""

import asyncio
import functools
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, Concatenate, ParamSpec, TypeVar

from textual.widget import Widget

from ..core.model.cancellation import Cancellation
from ..core.model.errors import BesomError

P = ParamSpec("P")
T = TypeVar("T")
W = TypeVar("W", bound=Widget)

waiting: set[asyncio.Future[Any]] = set()
"""The calls whose answers something still waits for."""


async def ask(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """In a daemon thread, so that a dead host cannot hold up quitting. An answer that comes too late is dropped."""
    loop = asyncio.get_running_loop()
    answer: asyncio.Future[T] = loop.create_future()

    def call() -> None:
        try:
            settle = functools.partial(answer.set_result, function(*args, **kwargs))
        except Exception as error:
            settle = functools.partial(answer.set_exception, error)
        with suppress(RuntimeError):  # The app has closed.
            loop.call_soon_threadsafe(lambda: answer.done() or settle())

    threading.Thread(target=call, daemon=True).start()
    waiting.add(answer)
    try:
        return await answer
    finally:
        waiting.discard(answer)


async def ask_target(function: Callable[[Cancellation], T]) -> T:
    """As `ask`, and a query that nobody waits for any more is broken off on its server."""
    cancellation = Cancellation()
    try:
        return await ask(function, cancellation)
    except asyncio.CancelledError:
        threading.Thread(target=cancellation.request, daemon=True).start()
        raise


def flow(method: Callable[Concatenate[W, P], Awaitable[None]]) -> Callable[Concatenate[W, P], None]:
    """Run a method beside the screen, in place of its previous call. A refusal becomes a message."""

    @functools.wraps(method)
    def start(self: W, *args: P.args, **kwargs: P.kwargs) -> None:
        async def guarded() -> None:
            try:
                await method(self, *args, **kwargs)
            except BesomError as error:
                self.notify(str(error), severity="error", timeout=10)

        self.run_worker(guarded, group=method.__name__, exclusive=True)  # pyright: ignore[reportArgumentType]

    return start
