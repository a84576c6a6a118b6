"""The share of this process that visitors without a key may take for slow work."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from arena.errors import RateLimited

SHARE_OF_A_CORE = 0.25
BURST_SECONDS = 10.0  # of CPU, before the share applies


class SlowLane:
    """One piece of work at a time. Nobody queues, since each who waits holds one of the server's threads."""

    def __init__(self) -> None:
        self._taken = threading.Lock()
        self._repaid_at = 0.0

    @contextmanager
    def take(self, instead: str) -> Iterator[None]:
        rest = self._repaid_at - time.monotonic() - BURST_SECONDS / SHARE_OF_A_CORE
        if rest > 0 or not self._taken.acquire(blocking=False):
            wait = math.ceil(rest) if rest > 0 else 10
            raise RateLimited(
                f"This is slow to work out, and other visitors have the server's spare time. "
                f"Try again in {wait} s, {instead}.",
                wait,
            )
        began, used = time.monotonic(), time.thread_time()
        try:
            yield
        finally:
            self._repaid_at = max(self._repaid_at, began) + (time.thread_time() - used) / SHARE_OF_A_CORE
            self._taken.release()
