"""How far each model is behind the best, and whether the data can tell."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from heapq import nsmallest
from statistics import fmean

from sqlalchemy import select
from sqlmodel import col

from arena.ratings.board import Board
from arena.reports.columns import Column, Score
from arena.reports.memo import remembered
from arena.runs.queries import benchmark_of, load_results, scores_by_question
from arena.service import Service
from arena.store.runs import Run, RunResult
from arena_benchmarks.base import Benchmark
from arena_benchmarks.errors import first_few
from arena_benchmarks.records import Interval
from arena_benchmarks.stats.intervals import Z
from arena_benchmarks.stats.paired import ALPHA, compare_scores

NEAR_CEILING = 0.9  # of the scale
MAX_HARDEST = 3


@dataclass(frozen=True, slots=True)
class Gap:
    interval: Interval  # of the best's score less this model's
    p_value: float | None = None  # of the paired test, where there is one

    @property
    def detectable(self) -> bool:
        return self.interval[0] > 0 if self.p_value is None else self.p_value < ALPHA


@dataclass(frozen=True, slots=True)
class Contest:
    """A benchmark's runs, question by question."""

    benchmark: Benchmark
    correct: dict[str, int | None]  # None where answers are graded, not right or wrong
    gaps: dict[str, Gap]  # of every model but the best, under the column's protocol
    hardest: dict[str, dict[str, float]]  # item: model: score


_Figures = tuple[dict[str, int | None], dict[str, Gap], dict[str, dict[str, float]]]  # of a Contest


def arena_gaps(column: Column, board: Board, aliases: Mapping[str, str]) -> dict[str, Gap]:
    rated_as = {aliases.get(model, model): model for model in board.counts.models}
    best, *others = column.ranked()
    return {model: Gap(board.difference_interval(rated_as[best], rated_as[model])) for model in others}


def contest(service: Service, column: Column) -> Contest:
    best, *others = column.alike().ranked()
    benchmark = benchmark_of(column.only([best]).runs[0])

    def work() -> _Figures:
        marks = {model: marks_of(service, score.run) for model, score in column.scores.items() if score.run}
        gaps = {
            model: _gap(
                column.scores[best], column.scores[model], marks[best][0], marks[model][0], benchmark.scale
            )
            for model in others
        }
        by_item: dict[str, list[float]] = defaultdict(list)
        for scores, _ in marks.values():
            for item, score in scores.items():
                by_item[item].append(score)
        hardest = nsmallest(
            MAX_HARDEST, by_item, key=lambda item: (-len(by_item[item]), fmean(by_item[item]))
        )
        return (
            {model: right for model, (_, right) in marks.items()},
            gaps,
            {
                item: {model: own[item] for model, (own, _) in marks.items() if item in own}
                for item in hardest
            },
        )

    what = ["contest", [(model, one.off_protocol) for model, one in column.scores.items()]]
    return Contest(benchmark, *remembered(service, what, column.runs, _Figures, work))


def marks_of(service: Service, run: Run) -> tuple[dict[str, float], int | None]:
    """A score for each question, and how many answers are right."""
    if run.total == run.questions:  # nothing to reduce, so three columns do
        columns = col(RunResult.item_id), col(RunResult.score), col(RunResult.correct)
        query = select(*columns).where(col(RunResult.run_id) == run.id, col(RunResult.score).is_not(None))
        with service.store.read() as session:
            rows = session.connection().execute(query.order_by(col(RunResult.position))).all()
        scores: dict[str, float] = {item: score for item, score, _ in rows if score is not None}
        verdicts = [row[2] for row in rows]
    else:
        benchmark, results = benchmark_of(run), load_results(service, run)
        scores = scores_by_question(benchmark, results)
        verdicts = [result.grade.correct for result in benchmark.reduce(results)]
    return scores, None if None in verdicts else sum(map(bool, verdicts))


def saturation(column: Column, gaps: dict[str, Gap], scale: Interval | None) -> list[str]:
    """A note if the runner-up is not detectably behind. `scale` is None for ratings."""
    best, *others = column.alike().ranked()
    if not others or gaps[others[0]].detectable:
        return []
    level = [best, *(model for model in others if not gaps[model].detectable)]
    said = f"{column.name} cannot tell its top models apart: {first_few(level)}."
    if scale and column.scores[best].value >= scale[0] + NEAR_CEILING * (scale[1] - scale[0]):
        return [f"Saturation: {said} They are near its ceiling, so try a harder benchmark."]
    return [f"Saturation: {said} More {'questions' if scale else 'votes'} may part them."]


def _gap(
    best: Score, other: Score, of_best: Mapping[str, float], of_other: Mapping[str, float], scale: Interval
) -> Gap:
    """Paired by question, unless the scores are no plain means of those, as under length control."""
    lead = best.value - other.value
    if best.run and other.run and best.run.set_id == other.run.set_id and of_best.keys() & of_other.keys():
        paired = compare_scores(of_other, of_best, scale)
        if abs(paired.difference - lead) <= (scale[1] - scale[0]) / 200:
            return Gap(paired.interval, paired.p_value)
    margin = Z * math.hypot(best.error, other.error)
    return Gap((lead - margin, lead + margin))
