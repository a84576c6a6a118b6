"""A call as a batch holds it. The model's own dialect writes and reads it, with all that it has learnt."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

from arena.models.batch_prices import in_batch
from arena.models.dialect import Draft, Json, Outgoing
from arena.models.faults import Fault, Kind, raise_if_error
from arena.models.prices import most_usage
from arena_judges.chat import CallFailed, Reply, Request

if TYPE_CHECKING:
    from arena.models.client import Client


def most_cost(client: "Client", request: Request) -> float | None:
    """As `Client.most_cost`, at the batch's price."""
    sent = most_usage(request)
    stored = (sent.input_tokens or 0) * client.dialect.marks_cache
    most = replace(sent, output_tokens=client.limits.most_written(request), cache_write_tokens=stored)
    return client.cost(in_batch(client.settings, most))


async def write(client: "Client", requests: Sequence[Request]) -> list[Outgoing]:
    """Their limits are settled already. A start that several share is marked for the provider's cache."""
    written = []
    with ExitStack() as expected:
        for request in requests:
            expected.enter_context(client.cache.expecting(request))
        for request in requests:
            sampling = request.sampling
            sampling = replace(sampling, reasoning=sampling.reasoning or client.settings.reasoning)
            limit = max(request.limit or sampling.max_tokens, client.limits.least)
            async with client.cache.marking(request) as mark:
                written.append(
                    client.dialect.write(replace(request, sampling=sampling, limit=limit), False, mark)
                )
    return written


def read(client: "Client", sent: Outgoing, data: Json) -> Reply:
    """Raises a Fault for a hollow reply, and CallFailed for one that is billed but cannot be used."""
    draft = Draft()
    try:
        raise_if_error(data)
        client.dialect.read(data, draft)
    except (LookupError, TypeError, AttributeError):
        raise Fault(Kind.BROKEN, "its reply does not have the shape of this API") from None
    draft.note = draft.note and client.connection.scrubbed(draft.note)
    draft.usage = in_batch(client.settings, draft.usage)
    reply = client.dialect.reply(sent, draft, 0.0, client.cost(draft.usage))
    if draft.spoilt:
        error = CallFailed(f"{client.name} gave a reply that must be thrown away ({draft.spoilt}).")
        error.paid = reply
        raise error
    if client.limits.was_ignored(sent.limit, reply):
        return replace(reply, dropped=(*reply.dropped, "max_tokens"))
    return reply


def adapt(client: "Client", sent: Outgoing, fault: Fault) -> bool:
    """Give up the value that a batch refused though a live call took it. False if none can go."""
    return fault.kind in (Kind.REJECTED, Kind.FORBIDDEN) and client.dialect.adapt(sent, fault)
