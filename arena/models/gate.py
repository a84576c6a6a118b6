"""How many calls are in flight: fewer while the server is overloaded, and back up as it answers."""

import asyncio
import time
from collections import deque

# Together these settle a little above what the server can take, and ride out a few random refusals.
SHRINK, GROW = 0.7, 0.5


class Gate:
    def __init__(self, most: int, at_first: int | None = None) -> None:
        self.most = most
        self.limit = float(at_first or most)
        self._inside = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._shrunk_at = 0.0

    async def __aenter__(self) -> None:
        if not self._waiting and self._inside < int(self.limit):
            self._inside += 1
            return
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():  # admitted and cancelled at the same moment
                await self.__aexit__()
            raise

    async def __aexit__(self, *_: object) -> None:
        self._inside -= 1
        while self._waiting and self._inside < int(self.limit):
            if not (turn := self._waiting.popleft()).cancelled():
                self._inside += 1
                turn.set_result(None)

    def grow(self, step: float = GROW) -> None:
        self.limit = min(self.most, self.limit + step)

    def shrink(self, sent_at: float) -> None:
        """Calls that were already in flight at the last cut say nothing about the new limit."""
        if sent_at >= self._shrunk_at:
            self.limit, self._shrunk_at = max(1, self.limit * SHRINK), time.monotonic()
