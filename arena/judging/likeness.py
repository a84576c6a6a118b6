"""How like the official judge a stand-in is, on the answers that both graded. Their scales may differ."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from typing_extensions import TypedDict

from arena.calls.ledger import total_cost
from arena.runs import sources
from arena.store.jobs import Job, Step
from arena.versions import short
from arena_benchmarks.base import Benchmark
from arena_benchmarks.common.judged import POINTS
from arena_benchmarks.records import Grade, Interval, Options, Result
from arena_benchmarks.stats.agreement import clustered_mean, kappa
from arena_benchmarks.stats.correlation import correlate, ranks, separations
from arena_benchmarks.stats.leaning import leaning


class Rejudged(TypedDict):
    """`published` is from all the recorded verdicts, and `official` from those on the sample."""

    model: str
    score: float
    interval: Interval
    n: int
    official: float
    published: float
    published_interval: Interval


class Order(TypedDict):
    """Of the pairs of models, against their published scores."""

    pairs: int
    kept: int
    kept_by_official: int  # on the same sample, so what is missing here is the sample's doing
    reversed: list[list[str]]  # the published winner first, where both judges' intervals are apart
    kendall: float | None
    kendall_interval: Interval | None


class StandIn(TypedDict):
    """A bias is the share of verdicts that the longer answer, or the first shown, wins by that alone."""

    job: str
    judge: str
    version: str
    benchmark: str
    official_judge: str
    metric: str
    questions: int
    answers: int
    ungraded: int
    comparisons: int  # of two answers to one question, which the official judge told apart
    agreement: float | None  # on those. The stand-in's tie counts as half
    agreement_interval: Interval | None
    kappa: float | None  # with both judges' ties
    kappa_interval: Interval | None
    leniency: float | None  # the mean grade less the official one, where they share a scale
    leniency_interval: Interval | None
    length_bias: float | None
    length_bias_interval: Interval | None
    side_bias: float | None  # null where a judge sees one answer at a time, or both orders
    side_bias_interval: Interval | None
    inconsistent: float | None  # where it sees both orders: the share of its verdicts that they change
    order: Order
    models: list[Rejudged]  # in the published order
    cost_usd: float | None  # reused replies included
    usd_per_run: float | None  # to judge one model on the whole benchmark
    warnings: list[str]


class Comparison(NamedTuple):
    """Two answers to one question. Each number is above 0 where it speaks for the first."""

    question: str
    official: float
    judged: float
    longer: float
    shown_first: float = 0.0


def measure(job: Job, benchmark: Benchmark, steps: Sequence[Step]) -> StandIn:
    settings, graded = job.settings, [step for step in steps if step.result["score"] is not None]
    official = sources.build(settings["benchmark"], Options())
    found = list(_against_baseline(graded) if benchmark.options.baselines else _between_models(graded))
    questions = [one.question for one in found]
    values = np.array([one[1:] for one in found]).reshape(-1, 4)
    theirs, own, longer, side = np.sign(values).T
    # A close call is the easier to overturn, so how sure the official judge was is held equal too.
    margin = np.column_stack([values[:, 0], theirs * ranks(abs(values[:, 0]))])
    agreement = clustered_mean(
        (question, (1 + a * b) / 2) for question, a, b in zip(questions, theirs, own, strict=True) if a
    )
    low, high = official.scale
    leniency = clustered_mean(
        (
            (step.task["question"], round(step.result["score"] - step.task["official"]["score"], 6))
            for step in graded
        ),
        (low - high, high - low),
    )
    if benchmark.options.own_judge and not benchmark.options.baselines:
        leniency = None
    changed = [
        marks["inconsistent"] for step in graded if "inconsistent" in (marks := step.result["metrics"])
    ]
    metric, models = _models(job, benchmark, official, graded)
    cost = total_cost(step.result["usd"] for step in steps)
    warnings = Counter(warning for step in steps for warning in step.result["warnings"])
    figures: Any = {
        "job": job.id,
        "judge": settings["judge"],
        "version": short(settings["judge_version"], ()),
        "benchmark": settings["benchmark"],
        "official_judge": official.official_judges[0],
        "metric": metric,
        "questions": len({step.task["question"] for step in graded}),
        "answers": len(graded),
        "ungraded": len(steps) - len(graded),
        "comparisons": agreement.n if agreement else 0,
        **_fields("agreement", (agreement.value, agreement.interval) if agreement else None),
        **_fields(
            "kappa", kappa((theirs + 1).astype(int).tolist(), (own + 1).astype(int).tolist(), questions)
        ),
        **_fields("leniency", (leniency.value, leniency.interval) if leniency else None),
        **_fields("length_bias", leaning(own, longer, np.column_stack([theirs, margin, side]), questions)),
        **_fields("side_bias", leaning(own, side, np.column_stack([theirs, margin, longer]), questions)),
        "inconsistent": sum(changed) / len(changed) if changed else None,
        "order": _order(models),
        "models": models,
        "cost_usd": cost,
        "usd_per_run": cost / len(steps) * settings["answers_per_run"]
        if steps and cost is not None
        else None,
        "warnings": [f"{text} ({n:,} of {len(steps):,} answers)" for text, n in warnings.most_common()],
    }
    return figures


def _fields(name: str, found: tuple[float, Interval] | None) -> dict[str, Any]:
    return dict(zip((name, f"{name}_interval"), found or (None, None), strict=True))


def _against_baseline(steps: Sequence[Step]) -> Iterator[Comparison]:
    for step in steps:
        official, sizes = step.task["official"]["score"], step.task["official"]["metrics"]
        yield Comparison(
            step.task["question"],
            official - POINTS["tie"],
            step.result["score"] - POINTS["tie"],
            sizes["length"] - sizes["baseline_length"],
            {"model": 1, "baseline": -1}.get(step.result["detail"].get("slot_m"), 0),
        )


def _between_models(steps: Sequence[Step]) -> Iterator[Comparison]:
    alike: dict[tuple[str, int], list[Any]] = defaultdict(list)
    for step in steps:
        marks = step.task["official"]["score"], step.result["score"], len(step.task["answers"][-1])
        alike[step.task["question"], step.task["part"]].append(np.array(marks))
    for (question, _), answers in alike.items():
        for first, second in combinations(answers, 2):
            yield Comparison(question, *(first - second))


def _models(
    job: Job, benchmark: Benchmark, official: Benchmark, steps: Sequence[Step]
) -> tuple[str, list[Rejudged]]:
    def result(step: Step, grade: dict[str, Any]) -> Result:
        return Result(
            step.task["question"], Grade(grade["score"], metrics=grade["metrics"]), 0, step.task["part"]
        )

    models, metric = [], benchmark.metric
    for model, published in job.settings["published"].items():
        if own := [step for step in steps if step.task["model"] == model]:
            summary = benchmark.aggregate([result(step, step.result) for step in own])
            sample = official.aggregate([result(step, step.task["official"]) for step in own]).headline
            row: Any = {"model": model, **asdict(summary.headline), "official": sample.score}
            models.append(
                row | {"published": published["score"], "published_interval": published["interval"]}
            )
            metric = summary.metric or metric
    return metric, sorted(models, key=lambda row: -row["published"])


def _order(models: Sequence[Rejudged]) -> Order:
    pairs = list(combinations(models, 2))
    apart = separations([one["published_interval"] for one in models]) * separations(
        [one["interval"] for one in models]
    )
    tau = correlate("kendall", [one["published"] for one in models], [one["score"] for one in models])
    return Order(
        pairs=len(pairs),
        kept=sum(a["score"] > b["score"] for a, b in pairs),
        kept_by_official=sum(a["official"] > b["official"] for a, b in pairs),
        reversed=[[a["model"], b["model"]] for (a, b), way in zip(pairs, apart, strict=True) if way < 0],
        kendall=tau.value if tau else None,
        kendall_interval=tau.interval if tau else None,
    )
