"""Tests that may be looked at after every question, by betting (Waudby-Smith and Ramdas 2024).

A bettor who stakes on "the mean gap is above m" grows rich only if it is: by Ville's inequality, the wealth
of a wrong one ever reaches 1 / a with a chance of at most a. Wealth is the mean over a fixed set of stakes,
so it depends only on how often each gap was seen, and a look costs next to nothing.

Feed the questions in an order drawn at random beforehand, never in the order of arrival. What is estimated
is the mean gap on questions like these, as in `paired`, and not the gap on this very file. Where the file
is itself the whole of interest the test holds too, and is only more cautious: so it may end undecided at
the last question.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from arena_benchmarks.stats.paired import ALPHA, Decision, Paired

# The share of its wealth that each bettor would lose at the worst gap. Bold ones suit wide gaps, and
# models that seldom differ; timid ones suit narrow gaps.
STAKES = np.array([0.9, 0.7, 0.5, 0.35, 0.22, 0.12, 0.05])
# On a long run the bound is nearly reached, so only this share of alpha is used, to stay clear of it.
ALPHA_USED = 0.75
BLOCK = 256  # questions weighed at once
SEQUENCE = "confidence sequence"


class SequentialTest:
    """Of B - A, where a gap is at most `span` either way. It stops at its first decision, and keeps it.

    `alpha` is the chance of any wrong decision. A suite of k tests gives each alpha / k.
    """

    def __init__(self, span: float = 100.0, margin: float = 0.0, alpha: float = ALPHA) -> None:
        self.span, self.margin = span, margin
        self.decision: Decision = "undecided"
        self._alpha, self._goal = alpha, _goal(alpha / 2)
        self._gaps: list[float] = []  # as shares of the span
        self._null = -min(margin / span, 1 - 1e-9)
        self._wealth = np.zeros((2, len(STAKES)))  # logarithms, of those who bet above and below the margin

    @property
    def n(self) -> int:
        """The questions taken. Once decided, the last of them is the deciding one."""
        return len(self._gaps)

    @property
    def difference(self) -> float:
        """After an early stop this flatters the leader, so show the interval with it."""
        return self.span * math.fsum(self._gaps) / max(self.n, 1)

    def feed(self, gaps: Iterable[float]) -> Decision:
        """Take the next questions' gaps. Those after the deciding one are ignored."""
        shares = np.fromiter(gaps, float) / self.span
        if not (np.abs(shares) <= 1 + 1e-9).all():
            raise ValueError(f"a gap is not within {self.span:g} either way")
        for start in range(0, len(shares), BLOCK):
            if self.decision == "undecided":
                self._take(shares[start : start + BLOCK].clip(-1, 1))
        return self.decision

    def _take(self, shares: NDArray[np.float64]) -> None:
        gains = np.stack([_gains(shares, self._null), _gains(-shares, -self._null)], axis=1)
        paths = self._wealth + gains.cumsum(axis=0)
        rich = _log_mean(paths) >= self._goal
        last = int(rich.any(axis=1).argmax()) if rich.any() else len(shares) - 1
        self._gaps += shares[: last + 1].tolist()
        self._wealth = paths[last]
        if rich[last, 0]:
            self.decision = "better" if not self.margin or self.interval[0] > 0 else "not_worse"
        elif rich[last, 1]:
            self.decision = "worse"

    @property
    def interval(self) -> tuple[float, float]:
        """Holds the true gap at every look at once, but for alpha. It agrees with `decision`."""
        low, high = mean_sequence(self._gaps, (-1.0, 1.0), self._alpha)
        return self.span * low, self.span * high

    @property
    def soonest(self) -> int:
        """No fewer questions than this can decide, so asking that many ahead wastes nothing."""
        nulls = (self._null, -self._null)
        return min(_soonest(*bet, self._goal) for bet in zip(self._wealth, nulls, strict=True))


def mean_sequence(
    scores: Sequence[float], scale: tuple[float, float], alpha: float = ALPHA
) -> tuple[float, float]:
    """An interval of the mean that holds whatever made the asking stop."""
    middle, half = (scale[0] + scale[1]) / 2, (scale[1] - scale[0]) / 2
    values, counts = np.unique((np.array(scores, float) - middle) / half, return_counts=True)
    low, high = (_lower_end(side.clip(-1, 1), counts, _goal(alpha / 2)) for side in (values, -values))
    return middle + half * low, middle - half * high


def compare_stopped(
    a: Mapping[str, float], b: Mapping[str, float], scale: tuple[float, float], alpha: float = ALPHA
) -> Paired:
    """As `compare_scores`, where the scores themselves had a say in how many questions there are."""
    gaps, span = np.array([b[question] - a[question] for question in a if question in b]), scale[1] - scale[0]
    richest = max(float(_log_mean(_gains(side / span, 0.0).sum(axis=0))) for side in (gaps, -gaps))
    return Paired(
        float(gaps.mean()),
        mean_sequence(gaps.tolist(), (-span, span), alpha),
        min(1.0, 2 / ALPHA_USED * math.exp(-richest)),
        len(gaps),
        int((gaps < 0).sum()),
        int((gaps > 0).sum()),
        SEQUENCE,
        float(gaps.std()),
        span,
        math.sqrt(2 * (_goal(alpha / 2) + 1)),  # spreading the wealth over the stakes costs about 1
    )


def _goal(chance: float) -> float:
    """The log of the wealth that a wrong bettor reaches with at most this chance."""
    return -math.log(ALPHA_USED * chance)


def _lower_end(values: NDArray[np.float64], counts: NDArray[np.intp], goal: float) -> float:
    refuted, possible = -1.0, 1.0
    for _ in range(40):
        middle = (refuted + possible) / 2
        if _log_mean(counts @ _gains(values, middle)) >= goal:
            refuted = middle
        else:
            possible = middle
    return refuted


def _soonest(wealth: NDArray[np.float64], null: float, goal: float) -> int:
    """Even if every question goes the bettors' way, for their mean is no richer than the richest."""
    return max(1, int(min(BLOCK, ((goal - wealth) / _gains(np.ones(1), null)).min())))


def _gains(shares: NDArray[np.float64], null: float) -> NDArray[np.float64]:
    """By question and stake, the log of what a bet on a mean above `null` multiplies wealth by."""
    return np.log1p(np.outer((shares - null) / (1 + null), STAKES))


def _log_mean(logs: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.log(np.exp(logs.clip(-100, 100)) @ np.full(len(STAKES), 1 / len(STAKES)))  # far past any goal


@dataclass(frozen=True, slots=True)
class Dropped:
    after: int  # questions
    by: str


class Race:
    """Drops each model as soon as it is surely behind another, by more than the margin if there is one.

    Only the best model's k - 1 contests can drop it, so each gets that share of `alpha`. With a margin, half
    of alpha goes to saying who is good enough: surely within the margin of every model that is still in.
    """

    def __init__(
        self, models: Sequence[str], span: float = 100.0, margin: float = 0.0, alpha: float = ALPHA
    ) -> None:
        self.contenders = list(models)
        self.dropped: dict[str, Dropped] = {}
        self.good_enough: list[str] = []  # in the order of proof
        self.n = 0
        self._margin, self._span = margin, span
        self._goal = _goal(alpha / (len(models) - 1) / (2 if margin else 1))
        self._null = -min(margin / span, 1 - 1e-9)
        # For each ordered pair: the wealth of bets that the first is within the margin, and ahead by it.
        pairs = [pair for a, b in combinations(models, 2) for pair in ((a, b), (b, a))]
        self._wealth = {pair: np.zeros((2 if margin else 1, len(STAKES))) for pair in pairs}
        self._within: set[tuple[str, str]] = set()

    @property
    def winner(self) -> str | None:
        return self.contenders[0] if len(self.contenders) == 1 else None

    def feed(self, scores: Mapping[str, Sequence[float]]) -> None:
        """The next questions' scores, of every contender at least, and as many for each."""
        rows = {model: np.asarray(scores[model], float) / self._span for model in self.contenders}
        start, size = 0, min(map(len, rows.values()))
        while start < size and not self.is_over:
            start += self._take(
                {model: rows[model][start : min(size, start + BLOCK)] for model in self.contenders}
            )

    @property
    def is_over(self) -> bool:
        """One is left or, with a margin, all that are left are good enough."""
        return len(self.contenders) == 1 or set(self.contenders) <= set(self.good_enough)

    @property
    def soonest(self) -> int:
        """No fewer questions than this can prove anything new."""
        nulls = (self._null, -self._null) if self._margin else (0.0,)
        return min(
            _soonest(wealth[bet], nulls[bet], self._goal)
            for pair, wealth in self._wealth.items()
            if not self.dropped.keys() & pair
            for bet in range(pair in self._within, len(nulls))
        )

    def _take(self, rows: Mapping[str, NDArray[np.float64]]) -> int:
        """Up to the first question that proves something. Returns how many were taken."""
        nulls = (self._null, -self._null) if self._margin else (0.0,)
        paths, proofs = {}, {}
        for a, b in self._wealth:
            if a in rows and b in rows:
                gains = np.stack([_gains(rows[a] - rows[b], null) for null in nulls], axis=1)
                paths[a, b] = self._wealth[a, b] + gains.cumsum(axis=0)
                proofs[a, b] = _log_mean(paths[a, b]) >= self._goal
                proofs[a, b][:, 0] &= (a, b) not in self._within
        news = np.any([proof.any(axis=1) for proof in proofs.values()], axis=0)
        last = int(news.argmax()) if news.any() else len(news) - 1
        self.n += last + 1
        for (a, b), path in paths.items():
            self._wealth[a, b] = path[last]
            if proofs[a, b][last, -1] and a not in self.dropped:
                self.dropped.setdefault(b, Dropped(self.n, a))
            if proofs[a, b][last, 0] and self._margin:
                self._within.add((a, b))
        self.contenders = [model for model in self.contenders if model not in self.dropped]
        self.good_enough = [model for model in self.good_enough if model not in self.dropped]
        for model in self.contenders if self._margin else ():
            is_good = all((model, other) in self._within for other in self.contenders if other != model)
            self.good_enough += [model] * (is_good and model not in self.good_enough)
        return last + 1
