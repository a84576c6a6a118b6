"""The one event loop that talks to models.

Connection pools and concurrency limits belong to a loop. With a single loop on its own thread, runs, web
handlers and notebooks share them, whichever thread or loop they call from.
"""

import asyncio
import threading
from collections.abc import AsyncGenerator, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")
_loop: asyncio.AbstractEventLoop | None = None
_starting = threading.Lock()


def loop() -> asyncio.AbstractEventLoop:
    global _loop
    with _starting:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            threading.Thread(target=_loop.run_forever, name="arena-models", daemon=True).start()
    return _loop


def start(work: Coroutine[Any, Any, T]) -> Future[T]:
    return asyncio.run_coroutine_threadsafe(work, loop())


def wait(work: Coroutine[Any, Any, T]) -> T:
    """Run on the loop and block until done. Ctrl-C cancels the work."""
    future = start(work)
    try:
        return future.result()
    finally:
        future.cancel()


async def on_loop(work: Coroutine[Any, Any, T]) -> T:
    """Await on the loop, from any loop."""
    if asyncio.get_running_loop() is _loop:
        return await work
    return await asyncio.wrap_future(start(work))


async def stream_on_loop(stream: AsyncGenerator[T, None]) -> AsyncGenerator[T, None]:
    """Iterate on the loop, from any loop. Leaving early cancels the stream."""
    caller = asyncio.get_running_loop()
    arrived: asyncio.Queue[tuple[T] | None] = asyncio.Queue()

    async def pump() -> None:
        try:
            async for piece in stream:
                caller.call_soon_threadsafe(arrived.put_nowait, (piece,))
        finally:
            await stream.aclose()

    pumping = asyncio.wrap_future(start(pump()))
    pumping.add_done_callback(lambda _: arrived.put_nowait(None))
    try:
        while (wrapped := await arrived.get()) is not None:
            yield wrapped[0]
        await pumping
    finally:
        pumping.cancel()
