"""Turns many small concurrent reads or writes into a few large ones, off the event loop."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Generic, TypeVar

from arena.errors import StoreUnavailable

log = logging.getLogger("arena.store")
In = TypeVar("In")
Out = TypeVar("Out")
WORTH_A_TRIP, LARGEST_BATCH = 64, 500
RETRY_SECONDS = 1.0
_quiet_until = 0.0


async def retry_outages(
    work: Callable[[], Out], patience: float, thread: ThreadPoolExecutor | None = None
) -> Out:
    """Run on a thread. While the database is away this keeps trying, so `work` must be safe to repeat."""
    global _quiet_until
    deadline = time.monotonic() + patience
    while True:
        try:
            return await asyncio.get_running_loop().run_in_executor(thread, work)
        except StoreUnavailable as error:
            if time.monotonic() >= deadline:
                raise
            if time.monotonic() >= _quiet_until:  # one outage meets many waiters
                _quiet_until = deadline
                log.warning("%s Trying again for %.0f seconds.", error, patience)
            await asyncio.sleep(RETRY_SECONDS)


class Batcher(Generic[In, Out]):
    """`await batcher(value)` returns once `work` has handled it, with whatever else was waiting."""

    def __init__(
        self, work: Callable[[list[In]], Sequence[Out]], patience: float, linger: float = 0.0
    ) -> None:
        self._work = work
        self._linger = linger  # seconds to let a batch gather, where nothing urgent waits for it
        self._patience = patience
        self._waiting: list[tuple[In, asyncio.Future[Out]]] = []
        self._draining: asyncio.Task[None] | None = None
        self._thread = ThreadPoolExecutor(1, "arena-store")

    async def __call__(self, value: In) -> Out:
        future: asyncio.Future[Out] = asyncio.get_running_loop().create_future()
        self._waiting.append((value, future))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return await future

    async def _drain(self) -> None:
        while self._waiting:
            if self._linger and len(self._waiting) < WORTH_A_TRIP:
                await asyncio.sleep(self._linger)
            batch, self._waiting = self._waiting[:LARGEST_BATCH], self._waiting[LARGEST_BATCH:]
            try:
                outputs = await retry_outages(
                    partial(self._work, [value for value, _ in batch]), self._patience, self._thread
                )
            except Exception as error:
                for _, future in batch:
                    if not future.done():
                        future.set_exception(error)
            else:
                for (_, future), output in zip(batch, outputs, strict=True):
                    if not future.done():
                        future.set_result(output)
