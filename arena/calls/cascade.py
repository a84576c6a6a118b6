"""A cascade in a job. It has no calls of its own: each is its member's, to be stored, reused and budgeted."""

from dataclasses import replace
from typing import TYPE_CHECKING

from arena.models.cascade import Turn, VerdictReader, consult, summed
from arena_judges.chat import Reply, Request

if TYPE_CHECKING:
    from arena.calls.ledger import LedgerModel


async def ask(cascade: "LedgerModel", request: Request) -> Reply:
    """The members' keys and replies become the cascade's, also where one of them fails."""
    members: list[LedgerModel] = []
    paid: list[Reply] = []

    async def ask_member(turn: Turn) -> Reply:
        # A copy of the same class, so that a dry run counts the members' calls too.
        member = replace(cascade, client=turn.member, sample=turn.sample, escalated=[], keys=[], replies=[])
        members.append(member)
        paid.append(member.client.priced(await member.ask(turn.request)))
        return paid[-1]

    if cascade.seed is not None and request.sampling.seed is None:
        request = replace(request, sampling=replace(request.sampling, seed=cascade.seed))
    reader = VerdictReader() if cascade.purpose == "judge" else cascade.reader
    try:
        reply, is_escalated = await consult(cascade.client, request, ask_member, reader, cascade.sample)
    finally:
        for member in members:
            cascade.keys += member.keys
            cascade.replies += map(member.client.priced, member.replies)
    cascade.escalated.append(is_escalated)
    return summed(reply, paid)
