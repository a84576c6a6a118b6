"""Stands between every job and the models, so that nothing is paid for twice or left unrecorded."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from arena import background
from arena.calls import rows
from arena.calls.budget import BudgetGuard
from arena.store.batching import Batcher
from arena.store.database import Store
from arena.store.encoding import digest, request_json
from arena_judges.chat import ModelError, ModelUnusable, Reply, Request

if TYPE_CHECKING:
    from arena.models.client import Client
    from arena.models.registry import Models
    from arena.settings.models import ModelSettings

DRAIN_SECONDS = 20.0
BUSY_SERVER = 32  # calls in flight


def total_cost(costs: Iterable[float | None]) -> float | None:
    """Unknown if any part is."""
    known = 0.0
    for cost in costs:
        if cost is None:
            return None
        known += cost
    return known


def _slots(settings: "ModelSettings") -> int:
    """How many calls may be sent but not yet stored, and so be lost in a crash.

    On a busy vLLM server an idle place wastes more GPU time than a repeated call would, so there the next
    calls go out while the last replies are being stored.
    """
    is_busy_server = settings.provider == "vllm" and settings.concurrency >= BUSY_SERVER
    return settings.concurrency + (settings.concurrency // 2 if is_busy_server else 0)


@dataclass(slots=True)
class LedgerModel:
    """A model whose replies are stored and reused. It remembers what it was asked, reused or not."""

    ledger: "Ledger"
    client: "Client"
    purpose: str
    sample: int = 0
    seed: int | None = None
    salt: str = ""  # another salt asks everything again
    run_id: str | None = None
    budget_id: str | None = None
    keys: list[str] = field(default_factory=list)
    replies: list[Reply] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.client.name

    @property
    def cost_usd(self) -> float | None:
        return total_cost(reply.cost_usd for reply in self.replies)

    def describe(self, request: Request) -> tuple[str, Request, dict[str, Any]]:
        """The call's key, the request as it is sent, and the request as it is stored."""
        if self.seed is not None and request.sampling.seed is None:
            request = replace(request, sampling=replace(request.sampling, seed=self.seed))
        stored = request_json(request, self.sample)
        return digest([self.name, self.client.identity, stored, self.salt]), request, stored

    async def ask(self, request: Request) -> Reply:
        key, request, stored = self.describe(request)
        reply = await background.on_loop(self.ledger.answer(self, key, request, stored))
        self.keys.append(key)
        self.replies.append(reply)
        return reply

    async def send(self, request: Request) -> Reply:
        """The paid call itself, which the ledger makes when nothing is stored."""
        return await self.client.ask(request)

    async def count_tokens(self, text: str) -> int | None:
        return await self.client.count_tokens(text)

    async def context_limit(self) -> int | None:
        return await self.client.context_limit()


class Ledger:
    def __init__(self, store: Store, models: "Models", patience: float) -> None:
        self.holder = uuid.uuid4().hex  # whose budget holds these are
        self._store = store
        self._models = models
        self._patience = patience
        self.find = Batcher(partial(rows.find_replies, store), patience)
        self._keep = Batcher(partial(rows.store_calls, store), patience)
        self._slots: dict[str, asyncio.Semaphore] = {}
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
            if self._in_flight:
                await asyncio.wait(self._in_flight, timeout=seconds)
        finally:
            for task in self._in_flight:
                task.cancel()

    async def answer(self, model: LedgerModel, key: str, request: Request, stored: dict[str, Any]) -> Reply:
        async with AsyncExitStack() as held:
            await held.enter_async_context(self._alone(key))
            if found := await self.find(key):
                return found
            # The slot is kept until the reply is stored, so a crash loses no more calls than there are slots.
            if model.name not in self._slots:
                self._slots[model.name] = asyncio.Semaphore(_slots(model.client.settings))
            await held.enter_async_context(self._slots[model.name])
            hold_id = await self._reserve(model, request)
            paying = asyncio.create_task(self._pay(held.pop_all(), model, key, request, stored, hold_id))
        self._in_flight.add(paying)
        paying.add_done_callback(self._landed)
        return await asyncio.shield(paying)  # once sent it is billed, so it is stored even if nobody waits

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

    async def _reserve(self, model: LedgerModel, request: Request) -> str | None:
        if model.budget_id is None:
            return None
        most = model.client.most_cost(request)
        if most is None:
            raise ModelUnusable(f"The price of {model.name} is unknown here, so the budget cannot be kept.")
        return await self.guard(model.budget_id).reserve(most, self.holder) if most else None

    async def _pay(
        self,
        held: AsyncExitStack,
        model: LedgerModel,
        key: str,
        request: Request,
        stored: dict[str, Any],
        hold_id: str | None,
    ) -> Reply:
        async with held:
            try:
                reply = await model.send(request)
                row = rows.call_row(key, model.name, model.purpose, model.run_id, stored, reply)
                return await self._keep(rows.Paid(row, hold_id)) or reply
            except BaseException as error:
                if hold_id and model.budget_id:  # a refused call is free; an abandoned one may be billed
                    cost = 0.0 if isinstance(error, ModelError) else None
                    await self.guard(model.budget_id).release(hold_id, cost)
                raise
