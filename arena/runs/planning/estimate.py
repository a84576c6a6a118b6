"""A dry run: what a run would call and cost. The benchmark's own code is run against stand-ins that count."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from typing_extensions import TypedDict

from arena import background
from arena.calls.ledger import LedgerModel, total_cost
from arena.models.batch_prices import batch_cost
from arena.runs import queries
from arena.runs.grading import Grader, Task
from arena.runs.planning.plan import Plan
from arena.service import Service
from arena_judges.chat import Reply, Request, Usage

BYTES_PER_TOKEN = 4
TOKENS_PER_MESSAGE = 4
USUAL_OUTPUT_TOKENS = 400
ITEMS_AT_ONCE = 256
METHOD = (
    f"Tokens are estimated at {BYTES_PER_TOKEN} bytes each, and replies at {USUAL_OUTPUT_TOKENS} tokens or "
    'their limit. "At most" has every reply reach its limit. Asking a judge again is not counted. '
    "In batches, with --batch, OpenAI's and Anthropic's models cost half."
)


class Spending(TypedDict):
    """Of the calls that are not stored yet. Null is an unknown price."""

    calls: int
    stored: int
    input_tokens: int
    output_tokens: int
    usd: float | None
    most_usd: float | None
    batch_usd: float | None  # the same two, for a job in batches
    most_batch_usd: float | None


class RunEstimate(TypedDict):
    benchmark: str
    model: str
    questions: int
    answering: Spending
    judging: Spending
    warnings: list[str]


class Estimates(TypedDict):
    estimates: list[RunEstimate]
    usd: float | None
    most_usd: float | None
    batch_usd: float | None
    most_batch_usd: float | None
    method: str


@dataclass
class _Tally:
    spending: dict[bool, Spending]  # by whether it is the tested model's
    seen: set[str]  # the calls counted so far, which a later run will find stored


@dataclass(slots=True)
class _Counting(LedgerModel):
    tally: _Tally = field(kw_only=True)
    at_most: bool = False

    async def ask(self, request: Request) -> Reply:
        key, request, _ = self.describe(request)
        spending = self.tally.spending[self.purpose == "answer"]
        found = await self.ledger.find(key)
        is_new = key not in self.tally.seen
        self.tally.seen.add(key)
        if found:
            spending["stored"] += 1
            return found[1]
        output = (
            request.sampling.max_tokens
            if self.at_most
            else min(request.sampling.max_tokens, USUAL_OUTPUT_TOKENS)
        )
        size = sum(len(message.content.encode(errors="replace")) for message in request.messages)
        usage = Usage(size // BYTES_PER_TOKEN + TOKENS_PER_MESSAGE * len(request.messages), output)
        if is_new and not request.reask:
            spending["calls"] += 1
            spending["input_tokens"] += usage.input_tokens or 0
            spending["output_tokens"] += output
            spending["usd"] = total_cost([spending["usd"], self.client.cost(usage)])
            spending["batch_usd"] = total_cost([spending["batch_usd"], batch_cost(self.client, usage)])
        # Each stand-in answer differs, as real ones would, so that each needs its own verdict.
        return Reply((f"{key} " * output)[: max(len(key), output * BYTES_PER_TOKEN)], usage=usage)

    async def count_tokens(self, text: str) -> int | None:
        return len(text.encode(errors="replace")) // BYTES_PER_TOKEN

    async def context_limit(self) -> int | None:
        return None


def estimate(service: Service, plans: Sequence[Plan]) -> Estimates:
    seen: dict[bool, set[str]] = {False: set(), True: set()}
    estimates = [_estimate_run(service, plan, seen) for plan in plans]
    parts = [part for each in estimates for part in (each["answering"], each["judging"])]
    return Estimates(
        estimates=estimates,
        usd=total_cost(part["usd"] for part in parts),
        most_usd=total_cost(part["most_usd"] for part in parts),
        batch_usd=total_cost(part["batch_usd"] for part in parts),
        most_batch_usd=total_cost(part["most_batch_usd"] for part in parts),
        method=METHOD,
    )


def _estimate_run(service: Service, plan: Plan, seen: dict[bool, set[str]]) -> RunEstimate:
    usual, most = (
        background.wait(_count(service, plan, at_most, seen[at_most])) for at_most in (False, True)
    )
    for side, spending in usual.items():
        spending["most_usd"], spending["most_batch_usd"] = most[side]["usd"], most[side]["batch_usd"]
    run = plan.run
    return RunEstimate(
        benchmark=run.benchmark,
        model=run.model,
        questions=run.questions,
        answering=usual[True],
        judging=usual[False],
        warnings=run.warnings,
    )


async def _count(service: Service, plan: Plan, at_most: bool, seen: set[str]) -> dict[bool, Spending]:
    nothing = partial(Spending, calls=0, stored=0, input_tokens=0, output_tokens=0, usd=0.0, most_usd=0.0)
    nothing = partial(nothing, batch_usd=0.0, most_batch_usd=0.0)
    tally = _Tally({True: nothing(), False: nothing()}, seen)

    def make_model(name: str, purpose: str, **details: Any) -> LedgerModel:
        return _Counting(
            service.ledger, service.models.get(name), purpose, tally=tally, at_most=at_most, **details
        )

    benchmark = queries.benchmark_of(plan.run)
    grader = Grader(plan.run, benchmark, make_model)
    recorded = plan.replies or {}
    tasks = [
        Task(position, item, sample, recorded.get((item.id, sample)))
        for position, item in enumerate(plan.items)
        for sample in range(benchmark.options.samples)
    ]
    step = grader.grade if benchmark.needs_judge else partial(grader.answer, asked=[])
    for start in range(0, len(tasks), ITEMS_AT_ONCE):
        await asyncio.gather(*map(step, tasks[start : start + ITEMS_AT_ONCE]))
    return tally.spending
