"""Compares two sets of scores on the same questions. One test gives the interval, p-value and decision.

The test is Gaffke's (2005): to bound a mean from below, add one question at the worst gap and weigh all the
questions at random, as the Bayesian bootstrap does. On right and wrong answers it is the exact McNemar test.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from arena_benchmarks.stats.intervals import Z

ALPHA = 0.05
POWER = 0.8
Z_POWER = 0.8416212335729143
MCNEMAR, RESAMPLING = "exact McNemar", "paired resampling"

Decision = Literal["better", "not_worse", "worse", "undecided"]
Values = NDArray[np.float64]


def decide(interval: tuple[float, float], margin: float = 0.0) -> Decision:
    """About B, from the interval of B - A and the loss that does not matter."""
    low, high = interval
    if low > -margin:
        return "better" if low > 0 else "not_worse"
    return "worse" if high < -margin else "undecided"


@dataclass(frozen=True, slots=True)
class Paired:
    difference: float  # B - A
    interval: tuple[float, float]  # leaves out 0 exactly when the p-value is below alpha
    p_value: float
    n: int
    only_a: int  # questions where A did better
    only_b: int
    test: str
    deviation: float  # the standard deviation of the gaps
    span: float  # of the scale
    z: float = Z  # about how many standard errors the interval reaches either way

    @property
    def detectable(self) -> float | None:
        """The smallest true gap that is found 80% of the time. None if n is too small for any."""
        if self.test == MCNEMAR:
            share = _detectable_share(self.only_a + self.only_b, self.n)
            return share and share * self.span
        error = (self.interval[1] - self.interval[0]) / (2 * self.z)
        return min(self.span, (self.z + Z_POWER) * error) if mcnemar(0, self.n) < ALPHA else None

    def more_needed(self, margin: float = 0.0) -> int | None:
        """How many more questions would decide 80% of the time, if the gap seen is the true one."""
        room = abs(self.difference + margin)
        if room < self.span * 1e-9:
            return None
        noise = (self.z + Z_POWER) * self.deviation
        usual = ((noise + math.sqrt(noise**2 + 4 * room * self.span)) / (2 * room)) ** 2
        never_differing = max(-math.log(ALPHA / 2), 0.6 * self.z**2) * self.span / room
        return max(1, math.ceil(max(usual, never_differing)) - self.n)


def compare_scores(
    a: Mapping[str, float], b: Mapping[str, float], scale: tuple[float, float], alpha: float = ALPHA
) -> Paired:
    """Over the questions that both have."""
    shared = sorted(a.keys() & b.keys())
    first, second = (np.array([side[question] for question in shared], float) for side in (a, b))
    return compare_aligned(first, second, scale, alpha)


def compare_aligned(a: Values, b: Values, scale: tuple[float, float], alpha: float = ALPHA) -> Paired:
    """The two hold the same questions in the same order."""
    if not len(a):
        raise ValueError("the two have no question in common")
    gaps, span = b - a, scale[1] - scale[0]
    only_a, only_b = int((gaps < 0).sum()), int((gaps > 0).sum())
    is_binary = all(((side == scale[0]) | (side == scale[1])).all() for side in (a, b))
    values, counts = np.unique(gaps / span, return_counts=True)
    exact = (_sign_test(only_b, only_a), _sign_test(only_a, only_b)) if is_binary else (None, None)
    low, p_above = _lower_end(values, counts, alpha / 2, exact[0])
    high, p_below = _lower_end(-values, counts, alpha / 2, exact[1])
    return Paired(
        float(gaps.mean()),
        (low * span, 0.0 - high * span),
        min(1.0, 2 * min(p_above, p_below)),
        len(gaps),
        only_a,
        only_b,
        MCNEMAR if is_binary else RESAMPLING,
        float(gaps.std()),
        span,
    )


def mcnemar(only_a: int, only_b: int) -> float:
    """The exact two-sided p-value (McNemar 1947)."""
    return min(1.0, 2 * _sign_test(max(only_a, only_b), min(only_a, only_b)))


def _sign_test(wins: int, losses: int) -> float:
    from scipy.special import bdtr

    return float(bdtr(losses, wins + losses, 0.5))


def _lower_end(
    values: Values, counts: NDArray[np.intp], tail: float, exact: float | None
) -> tuple[float, float]:
    """For gaps from -1 to 1: the interval's lower end, and the one-sided p-value of a mean of 0.

    Between equal models a loss is as likely as a gain of its size, so against 0 the added question is as bad
    as the widest gap seen. Against a margin it is the worst that the scale allows.
    """
    mirrored = _Weighing(values, counts, -float(np.abs(values).max()))
    p_value = mirrored.chance_below_zero() if exact is None else exact
    if p_value < tail:
        return max(mirrored.quantile(tail), 1e-9), p_value
    return min(_Weighing(values, counts, -1.0).quantile(tail), 0.0), p_value


class _Weighing:
    """The lower tail of a mean under Dirichlet weights, by the saddlepoint formula, which needs no draws."""

    FURTHEST, NEAREST = -25.0, 12.0  # the range of `tilt`

    def __init__(self, values: Values, counts: NDArray[np.intp], worst: float) -> None:
        self.worst, self.above, self.counts = worst, np.append(values - worst, 0.0), np.append(counts, 1)

    def at(self, tilt: float) -> tuple[float, float]:
        """A value, and the chance of a mean below it. Both rise with the tilt."""
        pole = math.exp(tilt)
        weights = self.counts / (self.above + pole)
        mean = float(weights @ self.above / weights.sum())
        root = math.sqrt(max(0.0, 2 * float(self.counts @ np.log((self.above + pole) / (mean + pole)))))
        if root < 1e-3:
            return self.worst + mean, 0.5
        curvature = math.sqrt(self.counts @ ((self.above - mean) / (self.above + pole)) ** 2)
        return self.worst + mean, math.erfc((root + math.log(curvature / root) / root) / math.sqrt(2)) / 2

    def _where(self, which: int, target: float) -> tuple[float, float]:
        from scipy.optimize import brentq

        def excess(tilt: float) -> float:
            return self.at(tilt)[which] - target

        if excess(self.FURTHEST) >= 0:
            return self.at(self.FURTHEST)
        return self.at(brentq(excess, self.FURTHEST, self.NEAREST, xtol=1e-7))

    def quantile(self, tail: float) -> float:
        return self._where(1, tail)[0]

    def chance_below_zero(self) -> float:
        return 0.5 if self.at(self.NEAREST)[0] <= 0 else self._where(0, 0.0)[1]


def _detectable_share(differing: int, n: int) -> float | None:
    """From the exact test's own power, if the runs go on differing on as many questions as they did."""
    from scipy.stats import binom

    def power(gap: float) -> float:
        rate = max(differing / n, gap)
        counts = np.arange(binom.ppf(1e-6, n, rate), binom.ppf(1 - 1e-6, n, rate) + 1)
        most_losses = binom.ppf(ALPHA / 2, counts, 0.5) - 1
        return float(binom.pmf(counts, n, rate) @ binom.cdf(most_losses, counts, (1 - gap / rate) / 2))

    if power(1.0) < POWER:
        return None
    low, high = 0.0, 1.0
    for _ in range(16):
        middle = (low + high) / 2
        low, high = (low, middle) if power(middle) >= POWER else (middle, high)
    return high
