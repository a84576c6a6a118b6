"""One job's use of batches. A task waits for a batched call as for a live one, and its next call, be it a
second turn or a verdict, joins the next batch. So no kind of job knows of rounds.
"""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from arena.calls.batches import records
from arena.calls.batches.following import Ending
from arena.calls.batches.gathering import Gatherer, turned_away
from arena.calls.batches.sending import Order
from arena.models import batch_dialect
from arena.models.address import is_known_server
from arena.models.batch_api import PASSING, batch_api, patiently
from arena.models.batch_prices import may_batch
from arena.models.blocks import is_block
from arena.models.dialect import Json
from arena.models.faults import Fault, Kind
from arena.store.jobs import Job
from arena_judges.chat import CallFailed, ModelError, Reply, Request

if TYPE_CHECKING:
    from arena.calls.ledger import Ledger
    from arena.calls.model import LedgerModel
    from arena.models.client import Client

BATCH_TRIES = 3
MAX_TRIALS = 5  # live calls of one shape, while none of them gets an ordinary answer
# Such a fault is free, and the live path knows what it means. A block may also be that of an account which
# has been let in again since, so that a harmless question now would prove nothing.
_FOR_LIVE = (Kind.BLOCKED, Kind.TOO_LONG, Kind.LIMIT_TOO_LOW)
_OF_THE_ACCOUNT = (Kind.BAD_KEY, Kind.FORBIDDEN, Kind.NO_QUOTA, Kind.NOT_FOUND)


@dataclass(slots=True)
class Seat:
    """One task of a job."""

    rounds: "Rounds"
    is_live: bool
    waiting: int = 0  # of its calls, for a batch


# Set for a job's tasks alone, so a live battle or a single verdict never waits for a batch.
SEAT: ContextVar[Seat | None] = ContextVar("seat", default=None)


@dataclass(slots=True)
class _Trial:
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    left: int = MAX_TRIALS


class Rounds:
    """`on_wait` is called when a call first waits for a batch: from then on, every task should be started."""

    def __init__(self, ledger: "Ledger", job: Job, on_wait: Callable[[], None]) -> None:
        self._ledger, self._batches, self._job, self._on_wait = ledger, ledger.batches, job, on_wait
        self.has_waited = False
        self._others_are_open = False
        self._busy = 0  # tasks and calls that may yet add to a batch
        self._trials: defaultdict[object, _Trial] = defaultdict(_Trial)
        self._gatherers: dict[str, asyncio.Task[Gatherer | None]] = {}

    async def catch_up(self) -> None:
        """Store the replies of the batches that an earlier start left, before anything is asked."""
        for batch in await self._batches.in_database(records.left_over, self._job):
            await self._batches.follow(batch.id)
        self._others_are_open = bool(await self._batches.in_database(records.open_batches))

    @contextmanager
    def working(self) -> Iterator[None]:
        self._busy += 1
        try:
            yield
        finally:
            self._busy -= 1

    @contextmanager
    def seat(self, is_live: bool) -> Iterator[None]:
        """For the asyncio task that does one of the job's tasks."""
        SEAT.set(Seat(self, is_live))
        with self.working():
            yield

    @contextmanager
    def _waiting(self, seat: Seat) -> Iterator[None]:
        if not self.has_waited:
            self.has_waited = True
            self._on_wait()
        self._busy -= 1 if seat.waiting else 2  # the call, and with the first one its task
        seat.waiting += 1
        try:
            yield
        finally:
            seat.waiting -= 1
            self._busy += 1 if seat.waiting else 2

    def concern(self, model: "LedgerModel") -> bool:
        """Even a live job takes a call from another's open batch, rather than pay for it twice."""
        return self._job.batch or model.client.settings.batch or self._others_are_open

    async def buy(
        self, seat: Seat, model: "LedgerModel", key: str, request: Request, stored: Json
    ) -> tuple[str, Reply]:
        """As `Ledger.find_or_buy`."""
        client, tries = model.client, 0
        live = partial(self._ledger.find_or_buy, model, key, request, stored)
        with self.working():
            async with self._alone(seat, key):
                while not (found := await self._find(seat, client, key, request)):
                    if not (self._job.batch or client.settings.batch) or not model.is_chat:
                        return await live()
                    if may_batch(client.settings) and (tried := await self._try_live(model, request, live)):
                        return tried
                    if seat.is_live or not (gatherer := await self._gatherer(client)):
                        return await live()
                    with self._waiting(seat):
                        ending = await gatherer.place(order := Order(model, key, request, stored))
                    if ending.refusal or (key not in ending.troubles and await self._ledger.find(key)):
                        continue
                    fault = _fault_of(order, ending)
                    if fault.kind in _FOR_LIVE or _may_need_less_room(order, fault):
                        return await live()
                    if not (order.sent and batch_dialect.adapt(client, order.sent, fault)):
                        tries += 1
                        _give_up_if_due(client, fault, tries, ending)
                return found

    @asynccontextmanager
    async def _alone(self, seat: Seat, key: str) -> AsyncIterator[None]:
        """Not the ledger's own line, where a single verdict would wait behind a batch."""
        taken = self._batches.taken
        while earlier := taken.get(key):
            with self._waiting(seat):
                await earlier.wait()
        taken[key] = asyncio.Event()
        try:
            yield
        finally:
            taken.pop(key).set()

    async def _find(
        self, seat: Seat, client: "Client", key: str, request: Request
    ) -> tuple[str, Reply] | None:
        while True:
            batch_id = await self._batches.holding(key)  # first, or a reply that lands between is missed
            found = await self._ledger.find(key)
            if found and not client.limits.outgrown(request, found[1]):
                return found
            if batch_id is None:
                return None
            with self._waiting(seat):
                await self._note(
                    f"Some calls to {client.name} were in another job's batch, and waited for it."
                )
                await self._batches.follow(batch_id)

    async def _try_live(
        self, model: "LedgerModel", request: Request, live: Callable[[], Awaitable[tuple[str, Reply]]]
    ) -> tuple[str, Reply] | None:
        """The first call of each shape. A batch would take hours to show a refused parameter."""
        trial = self._trials[model.name, _shape(request)]
        if not trial.left:
            return None
        async with trial.turn:
            if not trial.left:
                return None
            try:
                key, reply = await live()
            finally:
                trial.left -= 1
            is_cramped = model.client.limits.outgrown(request, reply)
            is_starved = reply.finish == "length" and not (reply.text.strip() or reply.top_logprobs)
            if not (is_block(reply) or is_cramped or is_starved):
                trial.left = 0
            return key, reply

    async def _gatherer(self, client: "Client") -> Gatherer | None:
        if client.name not in self._gatherers:
            self._gatherers[client.name] = self._batches.start(self._new_gatherer(client))
        return await asyncio.shield(self._gatherers[client.name])

    async def _new_gatherer(self, client: "Client") -> Gatherer | None:
        if may_batch(client.settings):
            api, is_known = await batch_api(client), is_known_server(client.settings)
            absent = () if is_known else (Kind.NOT_FOUND, Kind.REJECTED)
            try:
                await patiently(api.newest)
                return Gatherer(self._ledger, self._job, client, api, lambda: self._busy <= 0)
            except Fault as fault:  # some servers answer any unknown path with a page, or with 501
                if fault.kind not in absent and (is_known or fault.kind is not Kind.BROKEN):
                    raise turned_away(client, fault) from None
        await self._note(f"{client.name} has no batch API, so it was asked live, at its usual price.")
        return None

    async def _note(self, text: str) -> None:
        if text not in self._job.notes:
            self._job.notes = [*self._job.notes, text]
            await self._batches.in_database(records.note, self._job.id, text)


def _shape(request: Request) -> object:
    """What a server may refuse, less what differs from question to question."""
    asked = request.sampling
    given = asked.stop, asked.choices, asked.json_schema, asked.json_object, asked.seed is not None
    values = asked.temperature, asked.top_p, asked.reasoning, asked.top_logprobs, asked.max_tokens < 16
    return *map(bool, given), *values


def _fault_of(order: Order, ending: Ending) -> Fault:
    trouble = ending.troubles.get(order.key)
    if isinstance(trouble, ModelError):
        raise trouble
    return trouble or Fault(Kind.BROKEN, "its batch has no result for it")


def _may_need_less_room(order: Order, fault: Fault) -> bool:
    """The room to think was our own addition."""
    is_raised = (order.request.limit or 0) > order.request.sampling.max_tokens
    return is_raised and fault.kind is Kind.REJECTED and "max_" in f"{fault.parameter} {fault}"


def _give_up_if_due(client: "Client", fault: Fault, tries: int, ending: Ending) -> None:
    if fault.kind in _OF_THE_ACCOUNT:
        raise turned_away(client, fault)
    if ending.is_cancelled:  # someone meant it to stop, so only a resume sends the rest
        raise CallFailed(f"The batch of {client.name} was cancelled before it answered.")
    if fault.kind not in PASSING or tries == BATCH_TRIES:
        said = client.connection.scrubbed(str(fault))
        raise CallFailed(
            f"{client.name} failed in {'a batch' if tries == 1 else f'{tries} batches'}: {said}."
        )
