"""Requests and tokens per minute, counted in the database so that they hold across workers."""

import asyncio
import math
import time
import uuid
from contextlib import nullcontext

from sqlalchemy import delete, func, insert, select, update
from sqlmodel import col

from arena.settings.models import ModelSettings
from arena.store.database import Store
from arena.store.limits import RateUse

WINDOW = 61.0  # a minute, and a second for the way to the server
RUNS_SHARE = 0.9  # runs stop short of the limit, so that live voters find room at once
POLL_SECONDS = 0.25


class RateLimit:
    def __init__(self, name: str, settings: ModelSettings, store: Store) -> None:
        self._name, self._store = name, store
        self._requests = settings.requests_per_minute or math.inf
        self._tokens = settings.tokens_per_minute or math.inf
        self._next_of_runs = asyncio.Lock()  # one waiting call asks the database, not all of them
        self.is_waiting = False

    async def take(self, tokens: int, live: bool) -> str:
        """Wait for room, and book it. Returns the booking, for `settle`."""
        async with nullcontext() if live else self._next_of_runs:
            try:
                while not (booking := await asyncio.to_thread(self._book, tokens, 1 if live else RUNS_SHARE)):
                    self.is_waiting = True
                    await asyncio.sleep(POLL_SECONDS)
            finally:
                self.is_waiting = False
        return booking

    def settle(self, booking: str, tokens: int) -> None:
        """Give back the tokens that a call did not use. Its reply does not depend on this."""
        if math.isfinite(self._tokens):
            settling = asyncio.get_running_loop().run_in_executor(None, self._settle, booking, tokens)
            settling.add_done_callback(lambda done: done.cancelled() or done.exception())

    def _book(self, tokens: int, share: float) -> str | None:
        mine = col(RateUse.model) == self._name
        with self._store.transaction() as connection:
            if not self._store.is_sqlite:
                connection.execute(select(func.pg_advisory_xact_lock(func.hashtext(f"rate {self._name}"))))
            now = time.time()
            connection.execute(delete(RateUse).where(mine, col(RateUse.sent_at) < now - WINDOW))
            totals = select(func.count(), func.coalesce(func.sum(RateUse.tokens), 0)).where(mine)
            requests, used = connection.execute(totals).one()
            # A call that is larger than the limit by itself goes alone.
            if requests and (requests + 1 > self._requests * share or used + tokens > self._tokens * share):
                return None
            booking = uuid.uuid4().hex
            connection.execute(
                insert(RateUse).values(id=booking, model=self._name, sent_at=now, tokens=tokens)
            )
        return booking

    def _settle(self, booking: str, tokens: int) -> None:
        with self._store.transaction() as connection:
            connection.execute(update(RateUse).where(col(RateUse.id) == booking).values(tokens=tokens))
