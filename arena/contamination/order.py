"""The order test: does a model find a benchmark's own order likelier than shuffled ones?

This is the sharded likelihood comparison of Oren et al. 2023 (arXiv:2310.17623). A model that never saw
the file has no reason to prefer its order.
"""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import fmean, stdev
from typing import Any, Literal

from pydantic import Field
from typing_extensions import TypedDict

from arena import background, wording
from arena.calls.ledger import LedgerModel, total_cost
from arena.contamination.questions import load_questions, text_of
from arena.errors import Conflict, InputError
from arena.findings.document import Finding
from arena.jobs.work import Ask, JobPlan, JobRequest, StepWork, plan_steps
from arena.runs.judges import require_model
from arena.service import Service
from arena.store.jobs import Job
from arena_benchmarks.records import Item
from arena_benchmarks.stats.paired import ALPHA
from arena_judges.chat import Reply, Request, Sampling, chat
from arena_judges.llm.asking import together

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


async def _likelihood(scorer: LedgerModel, texts: Sequence[str]) -> float:
    reply = await scorer.ask(Request(chat(OPENING + "\n\n".join(texts)), Sampling(max_tokens=1)))
    return (reply.top_logprobs or {})[TOTAL]


class OrderRequest(JobRequest):
    """Test whether a model knows the order of a benchmark's questions."""

    kind: Literal["order"] = "order"
    benchmark: str
    model: str
    settings: dict[str, str] = Field({}, description="The benchmark's own settings.")
    seed: int = Field(0, ge=0, le=2**30)


class OrderFigures(TypedDict):
    benchmark: str
    model: str
    n: int
    shards: int
    p_value: float
    detected: bool
    mean_gain: float
    cost_usd: float | None


def plan_order_test(service: Service, request: OrderRequest, local: bool) -> JobPlan:
    model = request.model
    require_model(service, model, local)
    questions = load_questions(service, request.benchmark, request.settings, local)
    context = background.wait(service.models.get(model).context_limit())
    draw = random.Random(request.seed)
    shards = _shards(questions.items, context or ASSUMED_CONTEXT)
    if len(shards) < MIN_SHARDS:
        raise InputError(
            f"The order test needs {MIN_SHARDS} groups of neighbouring questions that fit the context of "
            f"{model}, and {questions.name} gives {len(shards)}."
        )
    shards = draw.sample(shards, min(len(shards), MAX_SHARDS))
    tasks = [
        {"orders": [shard, *(draw.sample(shard, len(shard)) for _ in range(SHUFFLES))]} for shard in shards
    ]
    settings = {"benchmark": questions.name, "model": model, "n": sum(map(len, shards))}
    return plan_steps(
        service, "order", f"Order test of {model} on {questions.name}", [model], tasks, settings, tasks
    )


class OrderWork(StepWork):
    noun = "group"
    calls_per_task = 1 + SHUFFLES

    async def step(self, task: dict[str, Any], ask: Ask) -> tuple[str, dict[str, Any]]:
        """The gain is the log-probability of the group's own order less the mean of its shuffles'."""
        scorer = ask(self.job.settings["model"], "audit", _Scorer, salt="likelihood")
        own, *shuffled = await together(_likelihood(scorer, order) for order in task["orders"])
        return "scored", {"gain": round(own - fmean(shuffled), 6), "usd": scorer.cost_usd}


def order_finding(service: Service, job: Job) -> Finding[OrderFigures]:
    name, model, n = (job.settings[key] for key in ("benchmark", "model", "n"))
    if job.status != "done":
        raise Conflict(f"The order test is {job.status}, so it has no result. {job.error or ''}".strip())
    results = [step.result for step in OrderWork(service, job).steps("scored")]
    if len(results) < MIN_SHARDS:
        raise InputError(f"Too few groups of {name} fit the context of {model}. Set its max_model_len.")
    gains, cost = [result["gain"] for result in results], total_cost(result["usd"] for result in results)
    p_value = _one_sided_t(gains)
    said = (
        f"{model} prefers the published order of {name} (p = {p_value:.2g}), as a model trained "
        "on the file would."
        if p_value < ALPHA
        else f"No sign that {model} knows the order of {name} (p = {p_value:.2g}). "
        "That does not prove it clean."
    )
    figures = OrderFigures(
        benchmark=name,
        model=model,
        n=n,
        shards=len(gains),
        p_value=p_value,
        detected=p_value < ALPHA,
        mean_gain=fmean(gains),
        cost_usd=cost,
    )
    notes = [
        f"{n:,} questions in {job.size} groups, each against {SHUFFLES} shuffles. "
        f"Cost: {wording.dollars(cost)}.",
        "A file whose order means something, such as one sorted by topic, can also set the test off: try a "
        "model that is older than the benchmark. Training on shuffled or reworded questions is not found.",
    ]
    too_long = job.size - len(gains)
    warnings = [f"{wording.count(too_long, 'group')} left out: too long for the context."] if too_long else []
    return Finding("order", job.title, said, figures, warnings=warnings, notes=notes)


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


def _one_sided_t(gains: Sequence[float]) -> float:
    from scipy.special import stdtr

    error = stdev(gains) / math.sqrt(len(gains))
    if not error:  # all alike: only their common sign speaks
        return 0.5 ** len(gains) if gains[0] > 0 else 1.0
    return float(stdtr(len(gains) - 1, -fmean(gains) / error))
