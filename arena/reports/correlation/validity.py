"""The figures that say how well one column of scores stands in for another."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np
from typing_extensions import TypedDict

from arena.calls.ledger import total_cost
from arena.reports.columns import Column
from arena_benchmarks.records import Interval
from arena_benchmarks.stats.correlation import METHODS, Correlation, correlate, ranks, separations

ENOUGH_MODELS = 5
USUAL_TOP = 6
MAX_MISRANKED = 5
REVERSED = -0.5  # below this correlation, a column's lowest score ranks first


class FitJson(TypedDict):
    n: int
    spearman: float | None
    pearson: float | None
    kendall: float | None
    intervals: dict[str, Interval | None]


class Misranked(TypedDict):
    model: str
    rank: float
    reference_rank: float


class ValidityJson(FitJson):
    benchmark: str
    models: list[str]
    overall: FitJson
    top: FitJson | None
    separability: float | None
    agreement_on_separated: float | None
    pairs_both_separate: int | None
    misranked: list[Misranked]
    run_usd: float | None


@dataclass(frozen=True, slots=True)
class Fit:
    models: list[str]
    by_method: dict[str, Correlation | None]

    def as_json(self) -> FitJson:
        values = {method: one.value if one else None for method, one in self.by_method.items()}
        return FitJson(
            n=len(self.models),
            spearman=values["spearman"],
            pearson=values["pearson"],
            kendall=values["kendall"],
            intervals={method: one.interval if one else None for method, one in self.by_method.items()},
        )


@dataclass(frozen=True, slots=True)
class Pairs:
    """So many of so many pairs of models."""

    count: int
    of: int

    @property
    def share(self) -> float | None:
        return self.count / self.of if self.of else None


@dataclass(frozen=True, slots=True)
class Validity:
    column: Column
    overall: Fit
    top: Fit | None
    headline: Fit  # the top where the user asked for it, else overall
    separability: Pairs | None
    agreement: Pairs | None
    misranked: list[tuple[str, float, float]]  # the model, its rank here and its rank in the reference
    run_usd: float | None

    @property
    def n(self) -> int:
        return len(self.headline.models)

    @property
    def spearman(self) -> Correlation | None:
        return self.headline.by_method["spearman"]

    @property
    def direction(self) -> int:
        """1 or -1, where the interval leaves out 0. Otherwise 0: it may be noise."""
        low, high = (self.spearman.interval if self.spearman else None) or (-1, 1)
        return (low > 0) - (high < 0)

    def as_json(self) -> ValidityJson:
        return ValidityJson(
            benchmark=self.column.name,
            **self.headline.as_json(),
            models=self.headline.models,
            overall=self.overall.as_json(),
            top=self.top.as_json() if self.top else None,
            separability=self.separability.share if self.separability else None,
            agreement_on_separated=self.agreement.share if self.agreement else None,
            pairs_both_separate=self.agreement.of if self.agreement else None,
            misranked=[
                Misranked(model=model, rank=own, reference_rank=other) for model, own, other in self.misranked
            ],
            run_usd=self.run_usd,
        )


def shared_models(column: Column, reference: Column) -> list[str]:
    """The best by the reference first."""
    return [model for model in reference.ranked() if model in column.scores]


def rank_correlation(first: Column, second: Column) -> float | None:
    models = shared_models(first, second)
    found = correlate("spearman", _values(first, models), _values(second, models))
    return found.value if found else None


def fit(column: Column, reference: Column, models: list[str]) -> Fit:
    values = [_values(side, models) for side in (column, reference)]
    errors = [[side.scores[model].error for model in models] for side in (column, reference)]
    return Fit(models, {method: correlate(method, *values, *errors) for method in METHODS})


def validate(column: Column, reference: Column, top: int | None) -> Validity:
    models = shared_models(column, reference)
    column = column.only(models) if reference.scores else column  # what is left out counts in no figure
    overall = fit(column, reference, models)
    best = models[: top or USUAL_TOP]
    among_best = fit(column, reference, best) if len(best) < len(models) else None
    headline = among_best if top and among_best else overall
    totals = (total_cost([score.model_usd, score.judge_usd]) for score in column.scores.values())
    costs = [usd for usd in totals if usd is not None]
    sign = -1 if (rank_correlation(column, reference) or 0) < REVERSED else 1
    return Validity(
        column,
        overall,
        among_best,
        headline,
        _separability(column),
        _agreement(column.only(models), reference.only(models), sign),
        _misranked(column, reference, headline.models, sign) if headline.by_method["spearman"] else [],
        median(costs) if costs else None,
    )


def _values(column: Column, models: Sequence[str]) -> np.ndarray:
    return np.array([column.scores[model].value for model in models])


def _separations(column: Column) -> np.ndarray:
    return separations([score.interval or () for score in column.scores.values()])


def _separability(column: Column) -> Pairs | None:
    if not (column.scores and column.has_intervals):
        return None
    apart = _separations(column)
    return Pairs(int(np.count_nonzero(apart)), len(apart))


def _agreement(column: Column, reference: Column, sign: int) -> Pairs | None:
    if not (column.has_intervals and reference.has_intervals):
        return None
    both = sign * _separations(column) * _separations(reference)
    return Pairs(int((both > 0).sum()), int(np.count_nonzero(both)))


def _misranked(
    column: Column, reference: Column, models: Sequence[str], sign: int
) -> list[tuple[str, float, float]]:
    own, expected = ranks(sign * _values(column, models)).tolist(), ranks(_values(reference, models)).tolist()
    moved = [row for row in zip(models, own, expected, strict=True) if abs(row[1] - row[2]) >= 1]
    return sorted(moved, key=lambda row: -abs(row[1] - row[2]))[:MAX_MISRANKED]
