"""One process's dealings with batches: it sends each once, and has one follower for each."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from sqlmodel import col

from arena.calls.batches import records
from arena.calls.batches.following import Ending, Follower, call_id
from arena.calls.budget import Held
from arena.errors import InputError
from arena.models import batch_dialect
from arena.models.batch_api import BatchApi, patiently
from arena.models.dialect import Json, Outgoing
from arena.models.faults import Fault, Kind
from arena.store.batching import Batcher, retry_outages
from arena.store.calls import Batch
from arena.store.database import Store
from arena.store.jobs import new_id
from arena_judges.chat import ModelError, Request

if TYPE_CHECKING:
    from arena.calls.ledger import Ledger
    from arena.calls.model import LedgerModel
    from arena.models.registry import Models

log = logging.getLogger("arena.calls")
T = TypeVar("T")
_NOT_TAKEN = (Kind.UNREACHABLE, Kind.THROTTLED)
_MAYBE_TAKEN = (Kind.BROKEN, Kind.TIMEOUT, Kind.OVERLOADED)


@dataclass(slots=True)
class Order:
    """A call that waits for a batch. `ending` is that batch's."""

    model: "LedgerModel"
    key: str
    request: Request
    stored: Json
    ending: asyncio.Future[Ending] = field(default_factory=asyncio.Future)
    sent: Outgoing | None = None
    most_usd: float | None = None


class Batches:
    """Lives on the background loop."""

    def __init__(self, ledger: "Ledger", store: Store, models: "Models", patience: float) -> None:
        self.models = models
        self._ledger, self._store, self._patience = ledger, store, patience
        self.holding = Batcher(partial(records.holding, store), patience)
        self.taken: dict[str, asyncio.Event] = {}  # the keys that a job of this process is seeing to
        self._sending: dict[str, asyncio.Task[Any]] = {}
        self._following: dict[str, asyncio.Task[Ending]] = {}
        self._tasks: set[asyncio.Task[Any]] = set()

    async def in_database(self, work: Callable[..., T], *arguments: Any) -> T:
        return await retry_outages(partial(work, self._store, *arguments), self._patience)

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Work that outlives whoever waits for it, until `drain`."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return task

    async def drain(self, seconds: float) -> None:
        """Let what is being sent arrive. The batches go on without this process."""
        try:
            if self._sending:
                await asyncio.wait(list(self._sending.values()), timeout=seconds)
        finally:
            for task in self._tasks:
                task.cancel()

    async def send(
        self, api: BatchApi, job_id: str, orders: Sequence[Order], hold: Held | None
    ) -> tuple[str, int]:
        """The batch's id, and how many of the orders it has. A Fault says that it was not taken."""
        batch_id = new_id()
        sending = self._sending[batch_id] = self.start(self._send(api, batch_id, job_id, orders, hold))
        sending.add_done_callback(lambda _: self._sending.pop(batch_id))
        return batch_id, await asyncio.shield(sending)

    async def _send(
        self, api: BatchApi, batch_id: str, job_id: str, orders: Sequence[Order], hold: Held | None
    ) -> int:
        client = orders[0].model.client
        try:
            written = await batch_dialect.write(client, [order.request for order in orders])
            batch = Batch(
                id=batch_id,
                job_id=job_id,
                model=client.name,
                size=0,
                worker=self._ledger.holder,
                sent_after=await patiently(api.newest),
                created_at=time.time(),
            )
            calls, costs = list(map(_record, orders, written)), [order.most_usd for order in orders]
            if not (size := await self.in_database(records.add, batch, calls, costs, hold)):
                return 0
        except BaseException:
            if hold:
                await self._ledger.guard(hold.budget_id).release(hold.id, 0.0)
            raise
        bodies = {}
        for order, sent in zip(orders[:size], written, strict=False):
            order.sent, bodies[call_id(batch_id, order.key)] = sent, sent.body
        prepared = None
        try:
            prepared = await api.prepare(batch_id, bodies)
            remote = await patiently(partial(api.create, prepared), _NOT_TAKEN)
        except Fault as fault:
            if prepared and fault.kind in _MAYBE_TAKEN:  # its follower finds out
                return size
            await self.in_database(records.close, batch_id)
            raise
        await self.in_database(partial(records.change, remote_id=remote.id), batch_id)
        return size

    async def is_being_sent(self, batch: Batch) -> bool:
        if batch.worker == self._ledger.holder:
            return batch.id in self._sending
        return await self.in_database(records.is_alive, batch.worker)

    def _follower(self, batch_id: str) -> asyncio.Task[Ending]:
        if batch_id not in self._following:
            following = self._following[batch_id] = self.start(Follower(self, batch_id).to_end())
            following.add_done_callback(lambda _: self._following.pop(batch_id))
        return self._following[batch_id]

    async def follow(self, batch_id: str) -> Ending:
        """Returns once its replies are stored."""
        return await asyncio.shield(self._follower(batch_id))

    async def follow_all(self) -> None:
        """In the background, so that the replies of jobs that nobody resumes are stored in time."""
        for batch in await self.in_database(records.open_batches):
            self._follower(batch.id)

    async def cancel(self, job_id: str) -> None:
        """Tell the providers to stop on a job's batches."""

        async def cancel(batch: Batch) -> None:
            try:
                await Follower(self, batch.id).cancel()
            except (ModelError, InputError) as error:
                log.warning("A batch of job %s may still be going. %s", job_id, error)

        theirs = await self.in_database(records.open_batches, col(Batch.job_id) == job_id)
        await asyncio.gather(*map(cancel, theirs))


def _record(order: Order, sent: Outgoing) -> dict[str, Any]:
    model = order.model
    return {
        "key": order.key,
        "purpose": model.purpose,
        "run_id": model.run_id,
        "replaces": model.replaced_key(order.stored),
        "request": order.stored,
        "sent": {"call": asdict(replace(sent, body={})), "room": order.request.limit},
    }
