"""Gathers one job's calls to one model into as few batches as its budget and the provider allow."""

import asyncio
import time
from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING

from sqlmodel import col

from arena.calls.batches import records
from arena.calls.batches.following import Ending
from arena.calls.batches.sending import Order
from arena.calls.budget import Held, unpriced
from arena.models import batch_dialect
from arena.models.batch_api import BatchApi
from arena.models.faults import Fault, Kind
from arena.models.prices import most_usage
from arena.store.calls import Batch
from arena.store.jobs import Job
from arena_judges.chat import ModelUnusable

if TYPE_CHECKING:
    from arena.calls.ledger import Ledger
    from arena.models.client import Client

MAX_CALLS, MAX_BYTES = 50_000, 50_000_000  # of text; as JSON it stays under the providers' 200 MB
TICK_SECONDS = 0.1
# While the job has other work, such as live calls: since the last call came, and since the first.
QUIET_SECONDS, GATHER_SECONDS = 10.0, 600.0
BUDGET_NOTE = (
    "The budget cannot cover the most that all its calls could cost, so they go in several batches, one "
    'after another. A budget of what --dry-run shows "at most", or a lower --max-tokens, makes that quicker.'
)


class Gatherer:
    def __init__(
        self, ledger: "Ledger", job: Job, client: "Client", api: BatchApi, is_idle: Callable[[], bool]
    ) -> None:
        self._ledger, self._batches, self._job = ledger, ledger.batches, job
        self._client, self._api, self._is_idle = client, api, is_idle
        self._waiting: list[Order] = []
        self._sending: asyncio.Task[None] | None = None
        self._room: int | None = None  # calls at a time, once the provider has found a batch too large

    async def place(self, order: Order) -> Ending:
        self._waiting.append(order)
        if self._sending is None or self._sending.done():
            self._sending = self._batches.start(self._send_all())
        return await order.ending

    async def _send_all(self) -> None:
        while self._drop_settled():
            try:
                await self._gather()
                await self._send_some()
            except Exception as error:
                _end(self._waiting, error)

    def _drop_settled(self) -> list[Order]:
        self._waiting = [order for order in self._waiting if not (order.ending.done() or order.sent)]
        return self._waiting

    async def _gather(self) -> None:
        """Until the job can do nothing more without a reply, or has added nothing for a while."""
        first = last = time.monotonic()
        while True:
            size, was_idle = len(self._waiting), self._is_idle()
            await asyncio.sleep(TICK_SECONDS)
            if len(self._waiting) > size:
                last = time.monotonic()
            elif (was_idle and self._is_idle()) or time.monotonic() - last > QUIET_SECONDS:
                return
            if time.monotonic() - first > GATHER_SECONDS:
                return

    async def _send_some(self) -> None:
        if self._room:
            same_model = col(Batch.model) == self._client.name
            for batch in await self._batches.in_database(records.open_batches, same_model):
                await self._batches.follow(batch.id)
        if not self._drop_settled():
            return
        hold = await self._hold_first()
        orders, affordable = self._next(hold)
        try:
            batch_id, size = await self._batches.send(self._api, self._job.id, orders[:affordable], hold)
        except Fault as fault:  # one that is too large is turned away as if it were one long prompt
            fault.kind = Kind.OVER_TIER if fault.kind is Kind.TOO_LONG else fault.kind
            self._deliver([order for order in orders if order.sent] or orders, Ending({}, fault))
            return
        if not size:
            raise ModelUnusable("The job was stopped before its next batch was sent.")
        delivering = self._batches.start(self._follow(batch_id, orders[:size]))
        if size < len(orders):
            await self._batches.in_database(records.note, self._job.id, BUDGET_NOTE)
            await delivering

    def _price(self, order: Order) -> float:
        order.request = self._client.limits.fit(order.request)  # settled now, so that the hold covers it
        order.most_usd = batch_dialect.most_cost(self._client, order.request)
        if order.most_usd is None and self._job.budget_id:
            raise unpriced(self._client.name)
        return order.most_usd or 0.0

    async def _hold_first(self) -> Held | None:
        """Waits while other batches hold all that is left."""
        if not (budget_id := self._job.budget_id) or not (usd := self._price(self._waiting[0])):
            return None
        return Held(await self._ledger.guard(budget_id).reserve(usd, self._ledger.holder), budget_id, usd)

    def _next(self, hold: Held | None) -> tuple[list[Order], int]:
        """The orders that one batch has room for, and how many of those the budget may cover."""
        orders = self._waiting[: self._room or MAX_CALLS]
        sizes = accumulate(most_usage(order.request).input_tokens or 0 for order in orders)
        orders = orders[: max(1, bisect_right(list(sizes), MAX_BYTES))]
        left = self._ledger.guard(hold.budget_id).left_usd if hold else float("inf")
        for at, usd in enumerate(accumulate(map(self._price, orders))):
            if at and usd > left:
                return orders, at
        return orders, len(orders)

    async def _follow(self, batch_id: str, orders: Sequence[Order]) -> None:
        try:
            ending = await self._batches.follow(batch_id)
            if self._job.budget_id:
                await self._ledger.guard(self._job.budget_id).refresh()
        except Exception as error:
            _end(orders, error)
        else:
            self._deliver(orders, ending)

    def _deliver(self, orders: Sequence[Order], ending: Ending) -> None:
        refusal = ending.refusal
        if refusal and refusal.kind is Kind.OVER_TIER and len(orders) > 1:
            self._room = min(self._room or MAX_CALLS, (len(orders) + 1) // 2)
        elif refusal:
            _end(orders, turned_away(self._client, refusal))
        _end(orders, ending)


def turned_away(client: "Client", fault: Fault) -> ModelUnusable:
    return ModelUnusable(
        f"The batch API of {client.name} did not take the calls ({client.connection.scrubbed(str(fault))}). "
        "Mend that and resume, or repeat the command without batches."
    )


def _end(orders: Sequence[Order], how: Ending | Exception) -> None:
    for order in orders:
        if not order.ending.done():
            order.ending.set_exception(how) if isinstance(how, Exception) else order.ending.set_result(how)
