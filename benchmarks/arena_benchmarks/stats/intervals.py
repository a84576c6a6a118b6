"""95% intervals for a mean over questions."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Z = 1.959963984540054
ROUNDS = 2000
# Beyond this many questions resampling and the normal formula agree, and the formula is far cheaper.
MAX_RESAMPLED = 5000


def wilson(successes: float, n: float) -> tuple[float, float]:
    """The interval for a share, 0 to 1. Effective counts, which are not whole, lie between whole ones."""
    share, whole = successes / n, max(1, round(n))
    below, part = divmod(share * whole, 1)
    low, high = _wilson(int(below), whole)
    if part:
        low, high = (1 - part) * np.array([low, high]) + part * np.array(_wilson(int(below) + 1, whole))
    return float(min(share, low)), float(max(share, high))


@lru_cache(maxsize=4096)
def _wilson(successes: int, n: int) -> tuple[float, float]:
    from scipy.stats import binomtest  # slow to import, and most commands need no new interval

    # The interval does not depend on the share under test, and testing the one seen takes no search.
    low, high = binomtest(successes, n, successes / n).proportion_ci(method="wilson")
    return low, high


def bootstrap(
    n: int, statistic: Callable[[NDArray[np.int64]], float], rounds: int = ROUNDS, seed: int = 0
) -> tuple[float, float]:
    """Resample n units, given to `statistic` as indexes. Rounds where it is NaN are left out."""
    generator = np.random.default_rng(seed)
    values = [statistic(generator.integers(n, size=n)) for _ in range(rounds)]
    low, high = np.nanpercentile(values, [2.5, 97.5])
    return float(low), float(high)


def mean_interval(groups: Sequence[Sequence[float]], scale: tuple[float, float]) -> tuple[float, float]:
    """The interval for the mean of all values, where each group (a question) is drawn as a whole."""
    lowest, highest = scale
    n = len(groups)
    sums = np.fromiter((math.fsum(group) for group in groups), float, n)
    sizes = np.fromiter((len(group) for group in groups), float, n)
    mean = float(sums.sum() / sizes.sum())
    if (sizes == 1).all() and np.isin(sums, scale).all():
        low, high = wilson(float((sums == highest).sum()), n)
        return lowest + low * (highest - lowest), lowest + high * (highest - lowest)
    if n > MAX_RESAMPLED:
        half = Z * math.sqrt(((sums - mean * sizes) ** 2).sum()) / sizes.sum()
        low, high = mean - half, mean + half
    else:
        low, high = _resample_ratio(sums, sizes)
    # Resampling cannot show values that were never seen, so a few equal grades would look certain.
    # Allow for the share of questions that could lie at either end of the scale without turning up.
    unseen = wilson(0, n)[1]
    low = min(low, mean - unseen * (mean - lowest))
    high = max(high, mean + unseen * (highest - mean))
    return float(max(lowest, low)), float(min(highest, high))


def _resample_ratio(sums: NDArray[np.float64], sizes: NDArray[np.float64]) -> tuple[float, float]:
    order = np.lexsort((sizes, sums))  # the same grades give the same interval, in any order
    sums, sizes = sums[order], sizes[order]
    generator = np.random.default_rng(0)
    draws = (generator.integers(len(sums), size=(100, len(sums))) for _ in range(ROUNDS // 100))
    means = [sums[drawn].sum(axis=1) / sizes[drawn].sum(axis=1) for drawn in draws]
    low, high = np.percentile(np.concatenate(means), [2.5, 97.5])
    return float(low), float(high)
