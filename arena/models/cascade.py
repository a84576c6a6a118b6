"""Cheap models first, and a strong one where their answers differ or cannot be read."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from arena.models.blocks import PROBE
from arena.models.client import Client, Show
from arena.settings.models import ModelSettings
from arena.store.database import Store
from arena_judges.chat import (
    SAMPLING_TEMPERATURE,
    ContextOverflow,
    ModelError,
    Reply,
    Request,
    Usage,
    known_sum,
)
from arena_judges.rules import same_answer


class Reader:
    """Finds what a reply commits to, with no key and no benchmark to go by."""

    rule = "tolerant"

    async def read(self, reply: Reply) -> str | None:
        from arena_judges import reading
        from arena_judges.reading import lines
        from arena_judges.rules.match import fold

        given, is_set_apart = lines.answers(fold(reading.visible(reply.text)))
        return given[0] if is_set_apart and given else None

    async def settles(self, replies: Sequence[Reply]) -> bool:
        if any(reply.finish != "stop" or not reply.text.strip() for reply in replies):
            return False
        answers = [await self.read(reply) for reply in replies]
        if self.rule == "math":  # it may wait for its worker process
            return await asyncio.to_thread(agree, self.rule, answers)
        return agree(self.rule, answers)


class VerdictReader(Reader):
    """Judges agree when their verdicts do, whatever their reasons, and whatever answer they quote."""

    async def read(self, reply: Reply) -> str | None:
        from arena_judges.llm.json_reply import read_json
        from arena_judges.llm.verdicts import read_grade, read_pick

        fields = read_json(reply.text) or {}
        fields.pop("reason", None)
        if fields:
            return json.dumps(fields, sort_keys=True)
        if marks := re.findall(r"\[\[([^][]{1,20})\]\]", reply.text):  # these keep a verdict's strength
            return marks[-1]
        verdict = read_grade(reply.text) or read_pick(reply.text)
        return str(verdict) if verdict else reply.text.strip() if len(reply.text.split()) == 1 else None


def agree(rule: str, answers: Sequence[str | None]) -> bool:
    """None is an answer that cannot be read."""
    first = answers[0]
    return first is not None and all(one is not None and same_answer(rule, first, one) for one in answers[1:])


class Turn(NamedTuple):
    """One member's call."""

    member: Client
    request: Request
    sample: int
    is_then: bool = False


class CascadeClient(Client):
    def __init__(self, name: str, settings: ModelSettings, store: Store, members: Sequence[Client]) -> None:
        super().__init__(name, settings, store)
        self.members = members
        self.is_weak = all(member.is_weak for member in members)

    def _behind(self) -> Sequence[object]:
        return [member.identity for member in self.members]

    async def _ask(self, request: Request, live: bool, show: Show | None, user: str) -> Reply:
        """For voters and checks. A job's calls go through the ledger one by one: see `calls.cascade`."""
        paid: list[Reply] = []

        async def ask(turn: Turn) -> Reply:
            try:
                paid.append(await turn.member._ask(turn.request, live, show if turn.is_then else None, user))
            except ModelError as error:
                paid.extend([error.paid] if error.paid else [])
                raise
            return paid[-1]

        try:
            reply, is_escalated = await consult(self, request, ask, Reader())
        except ModelError as error:
            error.paid = summed(Reply(""), paid) if paid else None
            raise
        if show and reply.text and not is_escalated:
            show(reply.text)
        return summed(reply, paid)

    async def probe(self) -> Reply:
        replies = [await member.probe() for member in dict.fromkeys(self.members)]
        return replace(summed(replies[-1], replies), latency=sum(reply.latency for reply in replies))

    async def prepare(self) -> None:
        for member in self.members:
            await member.prepare()

    def status(self) -> str | None:
        return next(filter(None, (member.status() for member in self.members)), None)

    def cost(self, usage: Usage) -> float | None:
        """Tokens do not say which members were asked."""
        return 0.0 if self.most_cost(PROBE) == 0 else None

    def priced(self, reply: Reply) -> Reply:
        return reply

    def most_cost(self, request: Request) -> float | None:
        return known_sum([member.most_cost(self.prompted(request)) for member in self.members])

    async def context_limit(self) -> int | None:
        """What is too long for the first members is passed on."""
        return await self.members[-1].context_limit()


async def consult(
    cascade: Client,
    request: Request,
    ask: Callable[[Turn], Awaitable[Reply]],
    reader: Reader,
    sample: int = 0,
) -> tuple[Reply, bool]:
    """The reply that stands, and whether it was escalated. A member that fails is no reason to escalate."""
    *first, then = cascade.members
    request = cascade.prompted(request)
    turns = [
        _turn(member, request, sample, first[:at].count(member), first.count(member))
        for at, member in enumerate(first)
    ]
    results = await asyncio.gather(*map(ask, turns), return_exceptions=True)  # each may be paid for
    for result in results:
        if isinstance(result, BaseException) and not isinstance(result, ContextOverflow):
            raise result
    replies = [result for result in results if isinstance(result, Reply)]
    waited = max((reply.latency for reply in replies), default=0.0)
    if len(replies) == len(first) and await reader.settles(replies):
        return replace(replies[0], latency=waited), False
    reply = await ask(Turn(then, request, sample, is_then=True))
    return replace(reply, latency=waited + reply.latency), True


def _turn(member: Client, request: Request, sample: int, repeat: int, repeats: int) -> Turn:
    """A repeated name is asked as `--samples` would ask it, so that the two share their replies."""
    if repeats == 1:
        return Turn(member, request, sample)
    sampling, own = request.sampling, sample * repeats + repeat
    seed = own if sampling.seed is None else sampling.seed - sample + own
    sampling = replace(sampling, temperature=sampling.temperature or SAMPLING_TEMPERATURE, seed=seed)
    return Turn(member, replace(request, sampling=sampling), own)


def summed(reply: Reply, paid: Sequence[Reply]) -> Reply:
    """The reply, with the tokens and the cost of all the calls behind it."""
    counts = ("input_tokens", "output_tokens", "cached_tokens", "reasoning_tokens", "cache_write_tokens")
    usage = Usage(**{name: known_sum([getattr(each.usage, name) for each in paid]) for name in counts})
    cost = known_sum([each.cost_usd for each in paid])
    return replace(reply, usage=usage, cost_usd=cost, served="", fingerprint="")  # no one server answered
