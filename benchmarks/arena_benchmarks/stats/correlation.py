"""How closely two sets of scores for the same models agree."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arena_benchmarks.stats.intervals import Z

Floats = NDArray[np.float64]
METHODS = ("spearman", "pearson", "kendall")
NOISE_ROUNDS = 200
FEWEST = 3  # any two points lie on a line


@dataclass(frozen=True, slots=True)
class Correlation:
    value: float
    interval: tuple[float, float]


def ranks(values: Floats) -> Floats:
    """1 for the highest. Equal values share the mean of their places."""
    from scipy.stats import rankdata

    return rankdata(-values, axis=-1)


def _coefficient(method: str, x: Floats, y: Floats) -> Floats:
    """Along the last axis, so that all redrawn rounds take one call. Kendall's is tau-b."""
    from scipy import stats

    if method == "kendall":
        return stats.kendalltau(x, y, method="asymptotic", axis=-1).statistic
    return stats.pearsonr(*((ranks(x), ranks(y)) if method == "spearman" else (x, y)), axis=-1).statistic


def correlate(
    method: str, x: ArrayLike, y: ArrayLike, x_error: ArrayLike = 0.0, y_error: ArrayLike = 0.0
) -> Correlation | None:
    """None with under three models, or where one side scores them all alike.

    The 95% interval is Fisher's, for these models as a sample of models. It is widened by how far the
    coefficient moves when each score is drawn again within its standard error.
    """
    xs, ys = np.asarray(x, float), np.asarray(y, float)
    n = len(xs)
    if n < FEWEST or np.ptp(xs) == 0 or np.ptp(ys) == 0:
        return None
    value = float(np.clip(_coefficient(method, xs, ys), -1, 1))
    # A perfect order is known only to within half of one swap of neighbours.
    most = {"spearman": 1 - 6 / (n**3 - n), "kendall": 1 - 2 / (n * n - n), "pearson": 1 - 1e-9}[method]
    variance = _fisher_variance(method, value, n)
    if np.any(x_error) or np.any(y_error):
        draw = np.random.default_rng(0).normal
        rounds = np.array([(draw(xs, x_error), draw(ys, y_error)) for _ in range(NOISE_ROUNDS)])  # type: ignore[arg-type]
        redrawn = _coefficient(method, rounds[:, 0], rounds[:, 1])
        variance += float(np.arctanh(np.clip(redrawn, -most, most)).var())
    centre, half = math.atanh(min(most, max(-most, value))), Z * math.sqrt(variance)
    return Correlation(value, (min(value, math.tanh(centre - half)), max(value, math.tanh(centre + half))))


def _fisher_variance(method: str, value: float, n: int) -> float:
    """Of atanh(coefficient), after Bonett and Wright (2000)."""
    spread, lost = {"pearson": (1.0, 3), "spearman": (1 + value**2 / 2, 3), "kendall": (0.437, 4)}[method]
    return spread / (n - lost) if n > lost else math.inf


def separations(intervals: ArrayLike) -> NDArray[np.int64]:
    """For each pair of models: 1 or -1 where one's interval lies wholly above the other's, else 0."""
    low, high = np.asarray(intervals, float).reshape(-1, 2).T
    above = (low[:, None] > high[None, :]).astype(np.int64)
    return (above - above.T)[np.triu_indices(len(low), k=1)]
