"""A dry run: what a run would call and cost. The benchmark's own code is run against stand-ins that count."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

from sqlalchemy import func, select
from sqlmodel import col
from typing_extensions import TypedDict

from arena import background
from arena.calls.ledger import LedgerModel, total_cost
from arena.models.batch_prices import batch_cost, may_batch
from arena.models.blocks import PROBE
from arena.runs import queries
from arena.runs.grading import Grader, Task
from arena.runs.judges import models_of
from arena.runs.planning.plan import Plan
from arena.service import Service
from arena.store.calls import Call
from arena.store.runs import Run
from arena.wording import count, dollars
from arena_judges.chat import Reply, Request, Usage

BYTES_PER_TOKEN = 4
TOKENS_PER_MESSAGE = 4
USUAL_OUTPUT_TOKENS = 400
ITEMS_AT_ONCE = 256
LATEST_REPLIES = 1000
METHOD = (
    f"Tokens are estimated at {BYTES_PER_TOKEN} bytes each. Replies are taken to be as long as "
    f"the model's stored ones, on this benchmark if it has any, or else {USUAL_OUTPUT_TOKENS} tokens. "
    '"At most" has every reply reach its limit. Asking a judge again is not counted.'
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
    conclusion: str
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
    usual: Callable[[str, str], Usage]  # a reply's length, by model and purpose
    buys_answers: bool = False


@dataclass(slots=True)
class _Counting(LedgerModel):
    tally: _Tally = field(kw_only=True)
    at_most: bool = False

    async def ask(self, request: Request) -> Reply:
        if self.client.members:  # a cascade, whose members count for it
            return await LedgerModel.ask(self, request)
        key, request, _ = self.describe(request)
        spending = self.tally.spending[self.purpose == "answer"]
        found = await self.ledger.find(key)
        is_new = key not in self.tally.seen
        self.tally.seen.add(key)
        if found:
            spending["stored"] += 1
            return found[1]
        usual, limits = self.tally.usual(self.name, self.purpose), self.client.limits
        output = limits.most_written(request)
        if not self.at_most:  # a model that thinks has its limit raised
            room = usual.reasoning_tokens * (not request.limit) + (limits.fit(request).limit or 0)
            output = min(usual.output_tokens or 0, room)
        shown = output if self.at_most else max(1, output - usual.reasoning_tokens)
        size = sum(len(message.content.encode(errors="replace")) for message in request.messages)
        usage = Usage(size // BYTES_PER_TOKEN + TOKENS_PER_MESSAGE * len(request.messages), output)
        if is_new and not request.reask:
            self.tally.buys_answers |= self.purpose != "judge"
            spending["calls"] += 1
            spending["input_tokens"] += usage.input_tokens or 0
            spending["output_tokens"] += output
            spending["usd"] = total_cost([spending["usd"], self.client.cost(usage)])
            spending["batch_usd"] = total_cost([spending["batch_usd"], batch_cost(self.client, usage)])
        # Each stand-in answer differs, as real ones would, so that each needs its own verdict.
        return Reply((f"{key} " * shown)[: max(len(key), shown * BYTES_PER_TOKEN)], usage=usage)

    async def count_tokens(self, text: str) -> int | None:
        return len(text.encode(errors="replace")) // BYTES_PER_TOKEN

    async def context_limit(self) -> int | None:
        return None


def estimate(service: Service, plans: Sequence[Plan], budget: float | None = None) -> Estimates:
    seen: dict[bool, set[str]] = {False: set(), True: set()}
    estimates = [_estimate_run(service, plan, seen) for plan in plans]
    parts = [part for each in estimates for part in (each["answering"], each["judging"])]
    found = Estimates(
        conclusion="",
        estimates=estimates,
        usd=total_cost(part["usd"] for part in parts),
        most_usd=total_cost(part["most_usd"] for part in parts),
        batch_usd=total_cost(part["batch_usd"] for part in parts),
        most_batch_usd=total_cost(part["most_batch_usd"] for part in parts),
        method=METHOD,
    )
    batch = any(plan.batch for plan in plans)
    usd, most = (found["batch_usd"], found["most_batch_usd"]) if batch else (found["usd"], found["most_usd"])
    found["conclusion"] = _conclusion(sum(part["calls"] for part in parts), usd, most, batch)
    if budget is not None and usd is not None and usd > budget:
        estimates[0]["warnings"].append(
            f"The estimate of {dollars(usd)} is over the budget of {dollars(budget)}, which may stop it."
        )
    return found


def _conclusion(calls: int, usd: float | None, most: float | None, batch: bool) -> str:
    if not calls:
        return "It would make no call: all that it needs is stored."
    made = f"It would make {count(calls, 'call')}{' in batches' * batch}"
    if usd is None:
        return f"{made}, at an unknown cost. Set each model's price in arena.toml."
    return f"{made}, for about {dollars(usd)} and at most {dollars(most)}." if most else f"{made}, for free."


def _usual_reply(service: Service, benchmark: str, model: str, purpose: str) -> Usage:
    purposes = ("answer", "baseline") if purpose in ("answer", "baseline") else (purpose,)
    latest = (
        select(col(Call.output_tokens), col(Call.reasoning_tokens))
        .where(col(Call.model) == model, col(Call.purpose).in_(purposes), col(Call.output_tokens) > 0)
        .order_by(col(Call.created_at).desc())
        .limit(LATEST_REPLIES)
    )
    alike = latest.where(col(Call.run_id).in_(select(col(Run.id)).filter_by(benchmark=benchmark)))
    with service.store.read() as session:
        for replies in (alike, latest):
            output, thinking = session.execute(select(*map(func.avg, replies.subquery().c))).one()
            if output:
                return Usage(0, round(output), reasoning_tokens=round(thinking))
    return Usage(0, USUAL_OUTPUT_TOKENS)


def _estimate_run(service: Service, plan: Plan, seen: dict[bool, set[str]]) -> RunEstimate:
    lengths = cache(partial(_usual_reply, service, plan.run.benchmark))
    options = queries.benchmark_of(plan.run).options
    for name, purpose in [(plan.run.model, "answer"), *((judge, "judge") for judge in models_of(options))]:
        lengths(name, purpose)  # here, and not on the loop that live calls share
    usual, most = (
        background.wait(_count(service, plan, at_most, seen[at_most], lengths)) for at_most in (False, True)
    )
    for side, spending in usual.items():
        spending["most_usd"], spending["most_batch_usd"] = most[side]["usd"], most[side]["batch_usd"]
    run, asked = plan.run, [plan.run.model] * bool(usual[True]["calls"]) + list(models_of(options))
    live = [name for name in asked if plan.batch and not may_batch(service.models.get(name).settings)]
    return RunEstimate(
        benchmark=run.benchmark,
        model=run.model,
        questions=run.questions,
        answering=usual[True],
        judging=usual[False],
        warnings=[
            *run.warnings,
            *(f"{name} has no batch API, so it is priced as asked live." for name in live),
        ],
    )


async def _count(
    service: Service, plan: Plan, at_most: bool, seen: set[str], usual: Callable[[str, str], Usage]
) -> dict[bool, Spending]:
    nothing = partial(Spending, calls=0, stored=0, input_tokens=0, output_tokens=0, usd=0.0, most_usd=0.0)
    nothing = partial(nothing, batch_usd=0.0, most_batch_usd=0.0)
    tally = _Tally({True: nothing(), False: nothing()}, seen, usual)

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
    step = grader.grade if benchmark.options.judges else partial(grader.answer, asked=[])
    for start in range(0, len(tasks), ITEMS_AT_ONCE):
        await asyncio.gather(*map(step, tasks[start : start + ITEMS_AT_ONCE]))
    for judge in models_of(benchmark.options) if tally.buys_answers else ():  # it first shows that it works
        await make_model(judge, "judge", salt=plan.run.id).ask(PROBE)
    return tally.spending
