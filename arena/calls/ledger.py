"""Stands between every job and the models, so that nothing is paid for twice or left unrecorded."""

import asyncio
import logging
import uuid
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from arena import background
from arena.calls import rows
from arena.calls.batches.rounds import SEAT
from arena.calls.batches.sending import Batches
from arena.calls.budget import BudgetGuard, Held, overspent, unpriced
from arena.calls.model import LedgerModel as LedgerModel
from arena.calls.rows import total_cost as total_cost
from arena.models.address import HOSTED
from arena.models.blocks import PROBE, is_block
from arena.models.gate import Gate
from arena.models.replicas import BUSY
from arena.store.batching import Batcher, retry_outages
from arena.store.database import Store
from arena.store.encoding import request_json
from arena_judges.chat import CallFailed, ModelError, ModelUnusable, Reply, Request

if TYPE_CHECKING:
    from arena.models.registry import Models
    from arena.settings.models import ModelSettings

log = logging.getLogger("arena.calls")
DRAIN_SECONDS = 20.0
PAID_TRIES = 3  # of a call whose replies are billed but cannot be used
TRUST_PER_REPLY = 3  # more calls in flight under a budget, so 1, 4, 16, 64…
STARVED_TO_STOP = 5


def _slots(settings: "ModelSettings") -> int:
    """How many calls may be sent but not yet stored, and so be lost in a crash.

    With many short calls in flight, waiting for the store would leave a fifth of the places idle. So a busy
    server gets its next calls while the last replies are being stored, which takes some milliseconds.
    """
    is_busy_server = settings.provider in ("vllm", *HOSTED) and settings.concurrency >= BUSY
    return settings.concurrency + (settings.concurrency // 2 if is_busy_server else 0)


class Ledger:
    def __init__(self, store: Store, models: "Models", patience: float) -> None:
        self.holder = uuid.uuid4().hex  # whose budget holds these are
        self._store = store
        self._models = models
        self._patience = patience
        self.find = Batcher(partial(rows.find_replies, store), patience)
        self._keep = Batcher(partial(rows.store_calls, store), patience)
        self.batches = Batches(self, store, models, patience)
        self._slots: dict[str, asyncio.Semaphore] = {}
        self._trust: dict[str, Gate] = {}
        self._starved: Counter[tuple[str | None, ...]] = Counter()  # -1 once the work has had an answer
        self._guards: dict[str, BudgetGuard] = {}
        self._busy: dict[str, asyncio.Event] = {}
        self._in_flight: set[asyncio.Task[Reply]] = set()

    def model(self, name: str, purpose: str, **details: Any) -> LedgerModel:
        return LedgerModel(self, self._models.get(name), purpose, **details)

    def guard(self, budget_id: str) -> BudgetGuard:
        if budget_id not in self._guards:
            self._guards[budget_id] = BudgetGuard(self._store, budget_id, self._patience)
        return self._guards[budget_id]

    async def record(self, name: str, purpose: str, request: Request, reply: Reply) -> str:
        """Store a reply that is never to be reused, such as a live battle's. Returns its key."""
        row = rows.call_row(uuid.uuid4().hex, name, purpose, None, request_json(request), reply)
        await background.on_loop(self._keep(rows.Paid(row)))
        return row["key"]

    async def drain(self, seconds: float = DRAIN_SECONDS) -> None:
        """Give the calls in flight time to be stored, then abandon the rest."""
        try:
            await self.batches.drain(seconds)
            if self._in_flight:
                await asyncio.wait(self._in_flight, timeout=seconds)
        finally:
            for task in self._in_flight:
                task.cancel()

    async def probe(self, model: LedgerModel) -> None:
        async with self._paying_for(model, PROBE) as hold:
            reply = await model.client.probe()
            await self._book(model, rows.spare_key("probe"), request_json(PROBE), reply, hold)

    async def answer(
        self, model: LedgerModel, key: str, request: Request, stored: dict[str, Any]
    ) -> tuple[str, Reply]:
        """With the key that it is stored under."""
        spoilt, seat = 0, SEAT.get()
        buy = partial(seat.rounds.buy, seat) if seat and seat.rounds.concern(model) else self.find_or_buy
        while True:
            try:
                found_key, reply = await buy(model, key, request, stored)
            except CallFailed as error:
                spoilt += 1
                if error.paid is None or spoilt == PAID_TRIES:
                    raise
            else:
                if not model.client.limits.outgrown(request, reply):
                    self._stop_if_starved(model, request, reply)
                    return found_key, reply

    def _stop_if_starved(self, model: LedgerModel, request: Request, reply: Reply) -> None:
        """Work whose first replies are all thinking and no answer would end in a meaningless 0."""
        work = model.name, model.purpose, model.run_id
        if request.limit or request.sampling.top_logprobs or self._starved[work] < 0:
            return
        if reply.text.strip():
            self._starved[work] = -1
        elif reply.finish == "length":
            self._starved[work] += 1
        if self._starved[work] >= STARVED_TO_STOP:
            flags = (
                "Pass a higher --max-tokens or --reasoning low, or s" if model.purpose == "answer" else "S"
            )
            raise ModelUnusable(
                f"{model.name} spent all of its {reply.limit or request.sampling.max_tokens:,} tokens on "
                f"thinking in its first {STARVED_TO_STOP} replies. {flags}et a higher min_token_limit or "
                'reasoning = "low" for it in arena.toml.'
            )

    async def find_or_buy(
        self, model: LedgerModel, key: str, request: Request, stored: dict[str, Any]
    ) -> tuple[str, Reply]:
        client = model.client
        async with AsyncExitStack() as held, AsyncExitStack() as places:
            await held.enter_async_context(self._alone(key))
            found = await self.find(key)
            if found and not client.limits.outgrown(request, found[1]):
                return found
            with client.cache.expecting(request):
                await self._take_places(model, places)
                request = client.limits.fit(request)  # settled now, so that the hold covers it
                hold = await held.enter_async_context(self._paying_for(model, request))
            paying = asyncio.create_task(
                self._pay(held.pop_all(), places.pop_all(), model, key, request, stored, hold)
            )
        self._in_flight.add(paying)
        paying.add_done_callback(self._landed)
        return key, await asyncio.shield(paying)  # it is billed, so it is stored even if nobody waits

    async def _take_places(self, model: LedgerModel, places: AsyncExitStack) -> None:
        """A slot is kept until the reply is stored, so a crash loses no more calls than there are slots."""
        if model.name not in self._slots:
            slots = _slots(model.client.settings)
            self._slots[model.name] = asyncio.Semaphore(slots)
            self._trust[model.name] = Gate(slots, at_first=1)
        # A hold is worth nothing if the server ignores the limit, so it is found out on a few calls.
        if model.budget_id and not model.client.limits.are_kept:
            trust = self._trust[model.name]
            await places.enter_async_context(trust)
            places.callback(trust.grow, TRUST_PER_REPLY)
        await places.enter_async_context(self._slots[model.name])

    def _landed(self, task: "asyncio.Task[Reply]") -> None:
        self._in_flight.discard(task)
        if not task.cancelled():
            task.exception()  # marks it as seen, for when its caller has left

    @asynccontextmanager
    async def _alone(self, key: str) -> AsyncIterator[None]:
        """Of two equal requests at once, the second waits and then finds the first one's reply."""
        while earlier := self._busy.get(key):
            await earlier.wait()
        self._busy[key] = asyncio.Event()
        try:
            yield
        finally:
            self._busy.pop(key).set()

    @asynccontextmanager
    async def _paying_for(self, model: LedgerModel, request: Request) -> AsyncIterator[Held | None]:
        """Sets aside the most that the call can cost. Storing the reply settles that."""
        most = model.client.most_cost(request) if model.budget_id else 0.0
        if most is None:
            raise unpriced(model.name)
        if not (most and model.budget_id):
            yield None
            return
        guard = self.guard(model.budget_id)
        hold = Held(await guard.reserve(most, self.holder), model.budget_id, most)
        try:
            yield hold
        except BaseException as error:  # a refused call is free; an abandoned one may be billed
            await guard.release(hold.id, 0.0 if isinstance(error, ModelError) else None)
            raise

    async def _pay(
        self,
        held: AsyncExitStack,
        places: AsyncExitStack,
        model: LedgerModel,
        key: str,
        request: Request,
        stored: dict[str, Any],
        hold: Held | None,
    ) -> Reply:
        async with held, places:
            reply = None
            try:
                reply = await model.send(request)
                if is_block(reply):
                    await places.aclose()  # the next calls may show that the account is not blocked
                    reply = await model.client.blocks.confirm(reply)
            except ModelError as error:
                if billed := (reply if reply and reply.cost_usd else error.paid):
                    await self._book(model, rows.spare_key(key), stored, billed, hold)
                raise
            reply = rows.with_room(reply, model.purpose, request.sampling.max_tokens, request.limit)
            return await self._book(model, key, stored, reply, hold)

    async def _book(
        self, model: LedgerModel, key: str, stored: dict[str, Any], reply: Reply, hold: Held | None
    ) -> Reply:
        row = rows.call_row(
            key, model.name, model.purpose, model.run_id, stored, reply, model.replaced_key(stored)
        )
        earlier = await self._keep(rows.Paid(row, hold.id if hold else None))
        if hold and model.budget_id and (reply.cost_usd or 0) > hold.usd:
            await self._warn_if_overspent(model.budget_id)
        return earlier or reply

    async def _warn_if_overspent(self, budget_id: str) -> None:
        if warning := await retry_outages(partial(overspent, self._store, budget_id), self._patience):
            log.warning("%s", warning)
