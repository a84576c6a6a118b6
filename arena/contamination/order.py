"""The order test: does a model find a benchmark's own order likelier than shuffled ones?

This is the sharded likelihood comparison of Oren et al. 2023 (arXiv:2310.17623). A model that never saw
the file has no reason to prefer its order.
"""

import asyncio
import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import fmean, stdev

from arena import background, wording
from arena.calls.budget import open_budget
from arena.calls.ledger import LedgerModel
from arena.contamination.questions import Questions, text_of
from arena.errors import InputError
from arena.findings.document import Report
from arena.service import Service
from arena_benchmarks.records import Item
from arena_benchmarks.stats.paired import ALPHA
from arena_judges.chat import Reply, Request, Sampling, chat

MIN_SHARDS, MAX_SHARDS = 5, 50
SMALLEST_SHARD, LARGEST_SHARD = 2, 12
SHUFFLES = 10
BYTES_PER_TOKEN = 2  # low, so that a shard fits even where it is all symbols
ASSUMED_CONTEXT = 4096
OPENING = "Questions\n\n"  # the first token has no probability, so it must be the same in every order
TOTAL = "total"


@dataclass(slots=True)
class _Scorer(LedgerModel):
    """Stores a text's log-probability like any other paid reply."""

    async def send(self, request: Request) -> Reply:
        scored = await self.client.prompt_logprobs(request.messages[0].content)
        total = math.fsum(value for value in scored.logprobs if value is not None)
        return Reply(
            "",
            usage=scored.usage,
            top_logprobs={TOTAL: total},
            latency=scored.latency,
            cost_usd=scored.cost_usd,
        )

    async def likelihood(self, texts: Sequence[str]) -> float:
        reply = await self.ask(Request(chat(OPENING + "\n\n".join(texts)), Sampling(max_tokens=1)))
        return (reply.top_logprobs or {})[TOTAL]


def order_report(
    service: Service,
    questions: Questions,
    model: str,
    budget: float | None,
    progress: Callable[[str], None],
    seed: int = 0,
) -> Report:
    budget_id = None if budget is None else open_budget(service, budget, [model])
    scorer = _Scorer(
        service.ledger, service.models.get(model), "audit", salt="likelihood", budget_id=budget_id
    )
    draw = random.Random(seed)
    shards = _shards(questions.items, background.wait(scorer.context_limit()) or ASSUMED_CONTEXT)
    if len(shards) < MIN_SHARDS:
        raise InputError(
            f"The order test needs {MIN_SHARDS} groups of neighbouring questions that fit the context of "
            f"{model}, and {questions.name} gives {len(shards)}."
        )
    shards = draw.sample(shards, min(len(shards), MAX_SHARDS))
    orders = [[shard, *(draw.sample(shard, len(shard)) for _ in range(SHUFFLES))] for shard in shards]
    try:
        gains = background.wait(_gains(scorer, orders, progress))
    finally:
        background.wait(service.ledger.drain())
    p_value = _one_sided_t(gains)
    n = sum(map(len, shards))
    said = (
        f"{model} prefers the published order of {questions.name} (p = {p_value:.2g}), as a model trained "
        "on the file would."
        if p_value < ALPHA
        else f"No sign that {model} knows the order of {questions.name} (p = {p_value:.2g}). "
        "That does not prove it clean."
    )
    facts = {"benchmark": questions.name, "model": model, "n": n, "shards": len(shards), "p_value": p_value}
    facts |= {"detected": p_value < ALPHA, "mean_gain": fmean(gains), "cost_usd": scorer.cost_usd}
    notes = [
        f"{n:,} questions in {len(shards)} groups, each against {SHUFFLES} shuffles. Cost: "
        f"{wording.dollars(scorer.cost_usd)}.",
        "A file whose order means something, such as one sorted by topic, can also set the test off: try a "
        "model that is older than the benchmark. Training on shuffled or reworded questions is not found.",
    ]
    return Report("order", f"Order test of {model} on {questions.name}", said, facts, notes=notes)


def _shards(items: Sequence[Item], context: int) -> list[list[str]]:
    """Runs of neighbours within one subject, since any model prefers a subject's questions side by side."""
    size = max(SMALLEST_SHARD, min(LARGEST_SHARD, len(items) // MAX_SHARDS))
    room = context * BYTES_PER_TOKEN - len(OPENING)
    shards: list[list[str]] = []
    subjects = [list(group) for _, group in groupby(items, lambda item: next(iter(item.tags.values()), None))]
    is_sorted_by_subject = len(subjects) * 2 * SMALLEST_SHARD <= len(items)
    for neighbours in subjects if is_sorted_by_subject else [list(items)]:
        shards.append([])
        for item in neighbours:
            text = "\n".join(filter(None, [text_of(item), item.answer]))
            if len(shards[-1]) == size or _size([*shards[-1], text]) > room:
                shards.append([])
            shards[-1].append(text)
    return [shard for shard in shards if len(shard) >= SMALLEST_SHARD]


def _size(texts: Sequence[str]) -> int:
    return len("\n\n".join(texts).encode(errors="replace"))


async def _gains(
    scorer: _Scorer, orders: list[list[list[str]]], progress: Callable[[str], None]
) -> list[float]:
    """For each shard, the log-probability of its own order less the mean of its shuffles'."""
    gains: list[float] = []
    pace = wording.pace("groups")
    for shard in orders:
        own, *shuffled = await asyncio.gather(*map(scorer.likelihood, shard))
        gains.append(round(own - fmean(shuffled), 6))
        progress(pace(len(gains), len(orders), scorer.cost_usd))
    return gains


def _one_sided_t(gains: Sequence[float]) -> float:
    from scipy.special import stdtr

    error = stdev(gains) / math.sqrt(len(gains))
    if not error:  # all alike: only their common sign speaks
        return 0.5 ** len(gains) if gains[0] > 0 else 1.0
    return float(stdtr(len(gains) - 1, -fmean(gains) / error))
