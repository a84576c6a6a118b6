"""Follows a batch to its end and stores its replies. Any process can: the database holds all it needs."""

import asyncio
import time
from contextlib import aclosing
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from arena.calls import rows
from arena.calls.batches import records
from arena.models import batch_dialect
from arena.models.batch_api import PASSING, TRANSFER_SECONDS, BatchApi, Remote, batch_api, in_time
from arena.models.blocks import is_block
from arena.models.dialect import Outgoing
from arena.models.faults import Fault, Kind
from arena.store.calls import Batch, BatchCall
from arena_judges.chat import ModelError, ModelUnusable, Reply

if TYPE_CHECKING:
    from arena.calls.batches.sending import Batches
    from arena.models.client import Client

FIRST_PAUSE, LONGEST_PAUSE = 0.25, 60.0  # between them, a fifth of the time waited so far
OUTAGE_SECONDS = 3600  # of a provider that cannot be asked, before the job stops
LISTING_SECONDS = 10.0  # for a batch that has just arrived to show in its provider's list
KEPT_SECONDS = 29 * 86_400
CANCEL_SECONDS = 5.0


class Ending(NamedTuple):
    """What went wrong. The replies themselves are in the ledger."""

    troubles: dict[str, Fault | ModelError]  # by key
    refusal: Fault | None = None  # of the whole batch
    is_cancelled: bool = False


class Follower:
    def __init__(self, batches: "Batches", batch_id: str) -> None:
        self._batches, self._id, self._db = batches, batch_id, batches.in_database
        self._foreign: set[str] = set()
        self._missed_since: float | None = None

    async def to_end(self) -> Ending:
        began = heard = time.monotonic()
        while True:
            batch = await self._db(records.get, self._id)
            try:
                if ending := await self._look(batch):
                    return ending
                heard = time.monotonic()
            except Fault as fault:
                if fault.kind not in PASSING or time.monotonic() - heard > OUTAGE_SECONDS:
                    raise self._out_of_reach(batch, fault) from None
            await asyncio.sleep(min(LONGEST_PAUSE, max(FIRST_PAUSE, (time.monotonic() - began) / 5)))

    async def cancel(self) -> None:
        """Its finished part is stored now if the provider is quick, and else by whoever follows it next."""
        await self._db(partial(records.change, cancelled=True), self._id)
        deadline = None
        while not deadline or time.monotonic() < deadline:
            batch = await self._db(records.get, self._id)
            try:
                if await self._look(batch):
                    return
            except Fault as fault:
                raise self._out_of_reach(batch, fault) from None
            deadline = deadline or time.monotonic() + CANCEL_SECONDS
            await asyncio.sleep(FIRST_PAUSE)

    def _out_of_reach(self, batch: Batch, fault: Fault) -> ModelError:
        said = self._batches.models.get(batch.model).connection.scrubbed(str(fault))
        way_out = ", or give it up with `arena cancel {0}`" if fault.kind is Kind.NOT_FOUND else ""
        return ModelUnusable(
            f"The batch {batch.remote_id or batch.id} of {batch.model} is out of reach ({said}). "
            + f"With the key and the address that sent it, run `arena resume {{0}}`{way_out}.".format(
                batch.job_id
            )
        )

    async def _look(self, batch: Batch) -> Ending | None:
        if batch.ended_at:  # another process was first
            return Ending({})
        client = self._batches.models.get(batch.model)
        api = await batch_api(client)
        try:
            if batch.remote_id is None:
                return await self._find(batch, api)
            remote = await api.look(batch.remote_id)
            if remote.has_ended:
                return await self._collect(client, api, remote)
        except Fault as fault:
            is_past = batch.cancelled or time.time() - batch.created_at > KEPT_SECONDS
            if fault.kind is not Kind.NOT_FOUND or not is_past:
                raise
            await self._db(partial(records.close, is_lost=True), self._id)
            return Ending({})
        if batch.cancelled and not remote.is_cancelled:
            try:
                await api.cancel(remote.id)
            except Fault as fault:
                if fault.kind not in (Kind.REJECTED, Kind.BROKEN):  # these say that it is ending anyway
                    raise
        if remote.done != batch.done:
            await self._db(partial(records.change, done=remote.done), self._id)
        return None

    async def _find(self, batch: Batch, api: BatchApi) -> Ending | None:
        """Its sender never learnt whether it arrived. Only a batch that is surely absent is sent again.

        Where the provider keeps no label, one of the same size is waited for: its results show whose it is.
        """
        if await self._batches.is_being_sent(batch):
            return None
        newer = await api.since(batch.sent_after)
        others = self._foreign | await self._db(records.claimed, [remote.id for remote in newer])
        is_undecided = False
        for remote in newer:
            if remote.id in others or (
                remote.label != batch.id if remote.label else remote.size != batch.size
            ):
                continue
            if remote.label or (remote.has_ended and await self._is_ours(api, remote)):
                await self._db(partial(records.change, remote_id=remote.id), self._id)
                return None
            if remote.has_ended:
                self._foreign.add(remote.id)
            else:
                is_undecided = True
        self._missed_since = self._missed_since or time.monotonic()
        if is_undecided or time.monotonic() - self._missed_since < LISTING_SECONDS:
            return None
        if (await self._db(records.get, self._id)).remote_id:  # another follower has found it
            return None
        await self._db(records.close, self._id)
        return Ending({})

    async def _is_ours(self, api: BatchApi, remote: Remote) -> bool:
        async with aclosing(api.results(remote)) as results:
            first = await in_time(anext(results, None), TRANSFER_SECONDS)
        return first is not None and first[0].startswith(call_id(self._id, ""))

    async def _collect(self, client: "Client", api: BatchApi, remote: Remote) -> Ending:
        calls = await self._db(records.calls_of, self._id)
        outcomes = await in_time(self._download(client, api, remote, calls), TRANSFER_SECONDS)

        async def confirm(key: str, block: Reply) -> None:
            try:
                outcomes[key] = await client.blocks.confirm(block, patience=0)
            except ModelError as error:  # the calls share it, so what was billed is kept apart
                outcomes[key] = error
                unusable[key] = block

        unusable = {key: each.paid for key, each in outcomes.items() if isinstance(each, ModelError)}
        blocks = {key: each for key, each in outcomes.items() if isinstance(each, Reply) and is_block(each)}
        await asyncio.gather(*map(confirm, blocks, blocks.values()))
        paid, troubles = [], {}
        for key, outcome in outcomes.items():
            if isinstance(outcome, Reply):
                paid.append(_row(client, calls[key], key, outcome))
                continue
            troubles[key] = outcome
            if (billed := unusable.get(key)) and billed.cost_usd:
                paid.append(_row(client, calls[key], rows.spare_key(key), billed))
        await self._db(records.close, self._id, paid)
        return Ending(troubles, remote.refusal, remote.is_cancelled)

    async def _download(
        self, client: "Client", api: BatchApi, remote: Remote, calls: dict[str, BatchCall]
    ) -> dict[str, Reply | Fault | ModelError]:
        outcomes: dict[str, Reply | Fault | ModelError] = {}
        async with aclosing(api.results(remote)) as results:
            async for name, result in results:
                if (key := name.removeprefix(call_id(self._id, ""))) not in calls:
                    continue
                try:
                    if isinstance(result, Fault):
                        raise result
                    outcomes[key] = batch_dialect.read(client, Outgoing(**calls[key].sent["call"]), result)
                except (Fault, ModelError) as trouble:
                    outcomes[key] = trouble.with_traceback(None)
        return outcomes


def call_id(batch_id: str, key: str) -> str:
    return f"{batch_id}-{key}"


def _row(client: "Client", call: BatchCall, key: str, reply: Reply) -> dict[str, object]:
    reply = rows.with_room(reply, call.purpose, call.request["sampling"]["max_tokens"], call.sent["room"])
    return rows.call_row(key, client.name, call.purpose, call.run_id, call.request, reply, call.replaces)
