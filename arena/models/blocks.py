"""Tells a blocked prompt, which is a refusal, from a blocked account, which is nobody's score.

Their wording is the same. So a block stands only once a call that was sent after it has been answered.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace

from arena_judges.chat import CallFailed, Reply, Request, Sampling, chat

# A model that spends these tokens on thinking has shown just as well that it works.
PROBE = Request(chat("Say hello."), Sampling(max_tokens=16), limit=16)
PATIENCE, POLL_SECONDS = 10.0, 0.02  # for the job's own calls to settle it


def is_block(reply: Reply) -> bool:
    return reply.finish == "refusal" and not reply.text


class Blocks:
    def __init__(self, probe: Callable[[], Awaitable[Reply]], is_busy: Callable[[], bool]) -> None:
        self._probe, self._is_busy = probe, is_busy
        self._worked_at = 0.0
        self._probing: asyncio.Future[Reply] | None = None

    def answered(self, sent_at: float) -> None:
        self._worked_at = max(self._worked_at, sent_at)

    async def confirm(self, block: Reply, patience: float = PATIENCE) -> Reply:
        """The block, with the cost of any probe that it took. Raises if the account may be the cause."""
        since = time.monotonic()
        await asyncio.sleep(POLL_SECONDS)
        while self._worked_at < since:
            if self._probing and not self._probing.done():
                await self._await_probe(block)
            elif self._is_busy() and time.monotonic() < since + patience:
                await asyncio.sleep(POLL_SECONDS)
            else:
                self._probing = asyncio.ensure_future(self._probe())
                self._probing.add_done_callback(lambda done: done.cancelled() or done.exception())
                return with_cost_of(await self._await_probe(block), block)
        return block

    async def _await_probe(self, block: Reply) -> Reply | None:
        assert self._probing is not None
        try:
            return await asyncio.shield(self._probing)
        except CallFailed:
            if block.note.startswith("HTTP"):  # a filter's verdict under status 200 at least read the prompt
                raise
            return None


def with_cost_of(other: Reply | None, reply: Reply) -> Reply:
    """A small call that was made for the sake of this reply is booked with it."""
    if other is None or other.cost_usd is None or reply.cost_usd is None:
        return reply
    return replace(reply, cost_usd=reply.cost_usd + other.cost_usd)
