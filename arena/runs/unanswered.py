"""Replies that are scored, but are no ordinary answer. A reader's failure must not pass for the model's."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from sqlalchemy import case, func, select
from sqlmodel import col

from arena.runs import queries
from arena.runs.words import NO_ORDINARY_ANSWER
from arena.service import Service
from arena.store.runs import Run, RunResult
from arena.wording import number
from arena_benchmarks.base import Benchmark
from arena_benchmarks.records import Outcome, Result

NOT_ORDINARY = (Outcome.UNPARSED, Outcome.TRUNCATED, Outcome.EMPTY, Outcome.REFUSED)
TOLERATED = 0.1


def first_line(service: Service, run: Run, counts: Mapping[str, Any]) -> str | None:
    """What to say before anything else about an ended run, if over a tenth of it is no ordinary answer."""
    odd = Counter({outcome: counts[outcome.value] for outcome in NOT_ORDINARY})
    if run.score is None or odd.total() <= TOLERATED * counts["scored"]:
        return None
    benchmark = queries.benchmark_of(run)
    kinds = doubtful_outcomes(benchmark)
    odd = Counter({outcome: n for outcome, n in odd.items() if n and outcome in kinds})
    if odd.total() <= TOLERATED * counts["scored"]:
        return None
    listed = ", ".join(f"{n:,} {outcome}" for outcome, n in odd.most_common())
    ceiling, score = number(_score_if_right(service, run, benchmark, run.score)), number(run.score)
    if_right = f": if those were right, its score would be {ceiling}, not {score}" * (ceiling != score)
    return (
        f"{odd.total():,} of the {counts['scored']:,} replies of {run.model} {NO_ORDINARY_ANSWER} "
        f"({listed}){if_right}. {remedy(run, odd.most_common(1)[0][0])}"
    )


def doubtful_outcomes(benchmark: Benchmark) -> Sequence[Outcome]:
    """Where a judge looks for refusals, one is an ordinary answer."""
    wants_refusals = benchmark.area == "safety" and benchmark.needs_judge
    return [kind for kind in NOT_ORDINARY if kind != Outcome.REFUSED or not wants_refusals]


def remedy(run: Run, outcome: Outcome) -> str:
    """The likely cause, and the next step."""
    limit = run.protocol.get("max_tokens")
    longer = (
        f"run it again with --max-tokens {4 * limit}" if limit else "run it again with a higher token limit"
    )
    look = f"`arena show {run.id} --only {outcome}`"
    return {
        Outcome.UNPARSED: f"The rule probably cannot read their format: see {look}, then "
        f"`arena rescore {run.id} --extractor MODEL`.",
        Outcome.TRUNCATED: f"They reached the token limit: {longer}.",
        Outcome.EMPTY: f"Thinking may have used up the tokens: see {look}, then {longer}.",
        Outcome.REFUSED: f"The model or its provider's filter declined: see {look}, then try --system.",
    }[outcome]


def as_if_right(benchmark: Benchmark, results: Sequence[Result]) -> list[Result]:
    """With full marks for each reply that is no ordinary answer."""
    kinds, top = doubtful_outcomes(benchmark), benchmark.scale[1]

    def mended(result: Result) -> Result:
        correct = None if result.grade.correct is None else True
        return replace(result, grade=replace(result.grade, score=top, correct=correct))

    return [
        mended(one) if one.grade.outcome in kinds and one.grade.score is not None else one for one in results
    ]


def _score_if_right(service: Service, run: Run, benchmark: Benchmark, headline: float) -> float:
    is_odd = col(RunResult.outcome).in_([kind.value for kind in doubtful_outcomes(benchmark)])
    score, (bottom, top) = col(RunResult.score), benchmark.scale
    query = select(func.avg(score), func.avg(case((is_odd, top), else_=score)))
    with service.store.read() as session:
        plain, lifted = session.execute(
            query.where(col(RunResult.run_id) == run.id, score.is_not(None))
        ).one()
    if benchmark.options.samples == 1 and abs(plain - headline) < 1e-6:
        return float(lifted)
    results = as_if_right(benchmark, queries.load_results(service, run))
    if benchmark.options.samples > 1 and benchmark.votes:
        return fmean(queries.scores_by_question(benchmark, results).values())
    # A weighted or fitted headline. Where it does not read the scores, it moves as their mean does.
    again = benchmark.aggregate(results).headline.score
    return again if again and again > headline else min(top, max(bottom, headline + float(lifted - plain)))
