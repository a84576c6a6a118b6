"""How closely two sets of scores for the same models agree."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arena_benchmarks.stats.intervals import Z

Floats = NDArray[np.float64]
NOISE_ROUNDS = 200
FEWEST = 3  # any two points lie on a line


@dataclass(frozen=True, slots=True)
class Correlation:
    value: float
    interval: tuple[float, float]


def _signs(values: Floats) -> Floats:
    return np.sign(values[..., :, None] - values[..., None, :])


def ranks(values: Floats) -> Floats:
    """1 for the highest. Equal values share the mean of their places."""
    return (values.shape[-1] + 1 - _signs(values).sum(axis=-1)) / 2


def _cosine(x: Floats, y: Floats) -> Floats:
    return (x * y).sum(axis=-1) / np.sqrt((x * x).sum(axis=-1) * (y * y).sum(axis=-1))


def pearson(x: Floats, y: Floats) -> Floats:
    return _cosine(x - x.mean(axis=-1, keepdims=True), y - y.mean(axis=-1, keepdims=True))


def spearman(x: Floats, y: Floats) -> Floats:
    return pearson(ranks(x), ranks(y))


def kendall(x: Floats, y: Floats) -> Floats:
    """Tau-b."""
    return _cosine(_signs(x).ravel(), _signs(y).ravel())


METHODS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "spearman": spearman,
    "pearson": pearson,
    "kendall": kendall,
}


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
    coefficient = METHODS[method]
    value = float(np.clip(coefficient(xs, ys), -1, 1))
    # A perfect order is known only to within half of one swap of neighbours.
    most = {"spearman": 1 - 6 / (n**3 - n), "kendall": 1 - 2 / (n * n - n), "pearson": 1 - 1e-9}[method]
    variance = _fisher_variance(method, value, n)
    if np.any(x_error) or np.any(y_error):
        draw = np.random.default_rng(0).normal
        redrawn = [coefficient(draw(xs, x_error), draw(ys, y_error)) for _ in range(NOISE_ROUNDS)]  # type: ignore[arg-type]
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
