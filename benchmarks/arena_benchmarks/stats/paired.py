"""Compares two sets of scores on the same questions."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from arena_benchmarks.stats.intervals import MAX_RESAMPLED, Z, mean_interval

ALPHA = 0.05
POWER = 0.8
Z_POWER = 0.8416212335729143
FLIPS = 10_000


@dataclass(frozen=True, slots=True)
class Paired:
    difference: float  # B - A
    interval: tuple[float, float]
    p_value: float
    detectable: float | None  # the smallest true gap found 80% of the time; None if n is too small for any
    n: int
    only_a: int  # questions where A did better
    only_b: int
    test: str


def compare_scores(a: Mapping[str, float], b: Mapping[str, float], scale: tuple[float, float]) -> Paired:
    """Over the questions that both have: exact McNemar for right and wrong, else paired resampling."""
    shared = sorted(a.keys() & b.keys())
    if not shared:
        raise ValueError("the two have no question in common")
    scores = np.array([(a[question], b[question]) for question in shared], float)
    gaps, n, span = scores[:, 1] - scores[:, 0], len(shared), scale[1] - scale[0]
    only_a, only_b = int((gaps < 0).sum()), int((gaps > 0).sum())
    if np.isin(scores, scale).all():
        low, high = _tango_interval(only_a, only_b, n)
        share = _detectable_share(only_a + only_b, n)
        interval, detectable = (low * span, high * span), share and share * span
        p_value, test = mcnemar(only_a, only_b), "exact McNemar"
    else:
        interval = mean_interval([[gap] for gap in gaps], (-span, span))
        p_value, test = _flip_signs(gaps), "paired resampling"
        error = (interval[1] - interval[0]) / (2 * Z)
        detectable = min(span, (Z + Z_POWER) * error) if mcnemar(0, n) < ALPHA else None
    return Paired(float(gaps.mean()), interval, p_value, detectable, n, only_a, only_b, test)


def mcnemar(only_a: int, only_b: int) -> float:
    """The exact two-sided p-value (McNemar 1947)."""
    from scipy.special import bdtr

    return min(1.0, 2 * float(bdtr(min(only_a, only_b), only_a + only_b, 0.5)))


def _tango_interval(only_a: int, only_b: int, n: int) -> tuple[float, float]:
    """The score interval for a difference of paired shares (Tango 1998), which never has zero width."""

    def is_plausible(gap: float) -> bool:
        linear = -only_a - only_b + (2 * n - only_b + only_a) * gap
        a_share = (math.sqrt(max(0.0, linear**2 + 8 * n * only_a * gap * (1 - gap))) - linear) / (4 * n)
        return (only_b - only_a - n * gap) ** 2 <= Z * Z * n * (2 * a_share + gap * (1 - gap))

    def edge(outside: float) -> float:
        inside = (only_b - only_a) / n
        for _ in range(50):
            middle = (inside + outside) / 2
            inside, outside = (middle, outside) if is_plausible(middle) else (inside, middle)
        return inside

    return edge(-1.0), edge(1.0)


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


def _flip_signs(gaps: NDArray[np.float64]) -> float:
    """How often swapping the two runs within each question gives a gap as large as the one seen."""
    gaps = np.sort(gaps[gaps != 0])
    seen = abs(gaps.sum())
    if len(gaps) > MAX_RESAMPLED:
        return math.erfc(seen / math.sqrt(2 * (gaps**2).sum()))
    generator = np.random.default_rng(0)
    flips = (generator.choice([-1.0, 1.0], size=(100, len(gaps))) for _ in range(FLIPS // 100))
    as_large = sum(int((abs(signs @ gaps) >= seen - 1e-9).sum()) for signs in flips)
    return (as_large + 1) / (FLIPS + 1)
