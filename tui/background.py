"""These helpers call the core without ever blocking the screen."""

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

_ERROR_MESSAGE_SECONDS = 10

pending_calls: set[asyncio.Future[Any]] = set()
"""This set holds the calls whose answers are still awaited. Tests wait until it is empty."""


async def call_in_thread(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Call the function in a thread, and return its result or raise its error.

    The thread is a daemon, so that a dead host cannot hold up quitting. An answer that arrives
    after the caller was cancelled is dropped.
    """
    loop = asyncio.get_running_loop()
    answer: asyncio.Future[T] = loop.create_future()

    def deliver(set_outcome: Callable[[Any], None], outcome: Any) -> None:
        if not answer.done():
            set_outcome(outcome)

    def call() -> None:
        try:
            delivery = functools.partial(deliver, answer.set_result, function(*args, **kwargs))
        except Exception as error:
            delivery = functools.partial(deliver, answer.set_exception, error)
        with suppress(RuntimeError):  # The app has closed.
            loop.call_soon_threadsafe(delivery)

    threading.Thread(target=call, daemon=True).start()
    pending_calls.add(answer)
    try:
        return await answer
    finally:
        pending_calls.discard(answer)


async def call_cancellable(function: Callable[[Cancellation], T]) -> T:
    """Act like `call_in_thread`, and cancel the query on the server if the caller leaves."""
    cancellation = Cancellation()
    try:
        return await call_in_thread(function, cancellation)
    except asyncio.CancelledError:
        threading.Thread(target=cancellation.request, daemon=True).start()
        raise


def exclusive_worker(
    method: Callable[Concatenate[W, P], Awaitable[None]],
) -> Callable[Concatenate[W, P], None]:
    """Make a widget's async method run as a worker, so that calling it returns at once.

    Each call cancels the previous one, because the workers' group has the method's name. A
    `BesomError` that the method raises is shown as a notification.
    """

    @functools.wraps(method)
    def start(self: W, *args: P.args, **kwargs: P.kwargs) -> None:
        async def run() -> None:
            try:
                await method(self, *args, **kwargs)
            except BesomError as error:
                self.notify(str(error), severity="error", timeout=_ERROR_MESSAGE_SECONDS)

        self.run_worker(run, group=method.__name__, exclusive=True)  # pyright: ignore[reportArgumentType]

    return start
