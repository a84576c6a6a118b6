"""A leaderboard: ratings, intervals and rank ranges, with what a reader must know about them."""

from dataclasses import dataclass, field, replace
from typing import Any, NotRequired

import numpy as np
from typing_extensions import TypedDict

from arena.ratings.query import BoardQuery
from arena.ratings.table import Floats, Indexes, Votes
from arena.wording import by_reason, count
from arena_benchmarks.stats.intervals import Z


class Standing(TypedDict):
    rating: float
    interval: list[float]  # 95%: low, high
    rank: list[int]  # best, worst


class ModelRow(Standing):
    model: str
    votes: int
    share: float  # of all rated battles, the share that it took part in
    win_rate: float  # a tie is half a win
    plain: NotRequired[Standing]  # without style control or a judge's help


class StyleEffect(TypedDict):
    feature: str
    coefficient: float  # logits for a lead of one standard deviation
    interval: list[float]


class Leaderboard(TypedDict):
    title: str
    pool: str | None
    judge: str | None
    method: str
    assist: str | None
    clusters: dict[str, int]  # what the intervals are clustered by, and how many there are
    votes: int
    left_out: dict[str, int]  # by reason
    models: list[ModelRow]  # best first
    style: list[StyleEffect]
    refit_age: float | None  # seconds, where some of it comes from a fit that lacks the newest votes
    warnings: list[str]


@dataclass(frozen=True)
class Ratings:
    """In rating points, in the order of the votes' models."""

    ratings: Floats
    low: Floats
    high: Floats
    covariance: Floats  # with votes taken as independent
    groups: Indexes

    def standings(self) -> list[Standing]:
        """A model outranks another if its whole interval is higher, and battles link the two."""
        above = np.greater.outer(self.low, self.high) & np.equal.outer(self.groups, self.groups)
        best, worst = 1 + above.sum(axis=0), len(self.ratings) - above.sum(axis=1)
        columns = (column.tolist() for column in (self.ratings, self.low, self.high, best, worst))
        return [
            Standing(rating=rating, interval=[low, high], rank=[first, last])
            for rating, low, high, first, last in zip(*columns, strict=True)
        ]

    @property
    def widening(self) -> Floats:
        """How much wider each interval is than independent votes would make it."""
        return (self.high - self.low) / (2 * Z * np.sqrt(np.diag(self.covariance)))


@dataclass(frozen=True)
class Board:
    query: BoardQuery
    counts: Votes  # the rated votes, collapsed
    estimate: Ratings | None  # None where there are no votes
    left_out: dict[str, int]
    warnings: list[str] = field(default_factory=list)
    clusters: dict[str, int] = field(default_factory=dict)
    cluster_warnings: list[str] = field(default_factory=list)
    plain: dict[str, Standing] = field(default_factory=dict)
    style: list[StyleEffect] = field(default_factory=list)
    refit_age: float | None = None

    def difference_interval(self, model: str, other: str) -> tuple[float, float]:
        """The 95% interval of `model`'s rating less `other`'s, widened as the two models' own are."""
        assert self.estimate
        pair = [self.counts.models.index(name) for name in (model, other)]
        contrast = np.array([1.0, -1.0])
        variance = contrast @ self.estimate.covariance[np.ix_(pair, pair)] @ contrast
        margin = Z * np.sqrt(max(variance, 0)) * self.estimate.widening[pair].max()
        difference = contrast @ self.estimate.ratings[pair]
        return float(difference - margin), float(difference + margin)

    def head_to_head(self, models: list[str]) -> tuple[Floats, Floats]:
        """[model, opponent]: the win rate, NaN where the two never met, and the number of battles."""
        first_won, second_won, tied = self.counts.tallies()
        chosen = [self.counts.models.index(model) for model in models]
        wins = (first_won + second_won.T + (tied + tied.T) / 2)[np.ix_(chosen, chosen)]
        battles = wins + wins.T
        return wins / np.where(battles > 0, battles, np.nan), battles

    def widened_like(self, earlier: "Board") -> "Board":
        """These ratings, with intervals as much wider as clustering made those of an earlier board."""
        if not (self.estimate and earlier.estimate):
            return self
        factors = dict(zip(earlier.counts.models, earlier.estimate.widening, strict=True))
        widening = np.array([factors.get(model, max(factors.values())) for model in self.counts.models])
        ratings = self.estimate.ratings
        margins = Z * np.sqrt(np.diag(self.estimate.covariance)) * widening
        estimate = replace(self.estimate, low=ratings - margins, high=ratings + margins)
        return replace(
            self, estimate=estimate, clusters=earlier.clusters, cluster_warnings=earlier.cluster_warnings
        )

    def view(self) -> Leaderboard:
        left_out = [f"Votes left out: {by_reason(self.left_out)}."] if self.left_out else []
        return Leaderboard(
            title=self._title(),
            pool=self.query.pool or None,
            judge=self.query.judge,
            method=self.query.method,
            assist=self.query.assist,
            clusters=dict(self.clusters),
            votes=self.counts.total,
            left_out=dict(self.left_out),
            models=sorted(self._rows(), key=lambda row: -row["rating"]),
            style=list(self.style),
            refit_age=self.refit_age,
            warnings=self.warnings + self.cluster_warnings + left_out,
        )

    def _rows(self) -> list[Any]:
        if self.estimate is None:
            return []
        counts, total = self.counts, self.counts.total
        played = counts.per_model(counts.count)
        lead = counts.count * (counts.score - 0.5)
        size = len(counts.models)
        win_rates = 0.5 + (np.bincount(counts.a, lead, size) - np.bincount(counts.b, lead, size)) / played
        columns = zip(
            counts.models, self.estimate.standings(), played.tolist(), win_rates.tolist(), strict=True
        )
        return [
            {"model": model, **standing, "votes": round(votes), "share": votes / total, "win_rate": win_rate}
            | ({"plain": self.plain[model]} if model in self.plain else {})
            for model, standing, votes, win_rate in columns
        ]

    def _title(self) -> str:
        query, total = self.query, self.counts.total
        if query.assist:
            how = "bias-corrected with" if query.assist == "corrected" else "with a prior from"
            return f"Judge-assisted estimate from {count(total, 'human vote')}, {how} {query.judge}"
        method = "Online Elo" if query.method == "elo" else "Bradley-Terry"
        source = f"{count(total, 'verdict')} by {query.judge}" if query.judge else count(total, "human vote")
        return f"{method} ratings{' with style control' if query.style_control else ''} from {source}"
