"""How often two raters give the same label, with intervals that draw whole questions."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from arena_benchmarks.stats.intervals import Z, mean_interval, wilson


@dataclass(frozen=True, slots=True)
class Mean:
    value: float
    interval: tuple[float, float]
    total: float
    n: int


def clustered_mean(
    values: Iterable[tuple[Hashable, float]], scale: tuple[float, float] = (0.0, 1.0)
) -> Mean | None:
    """The mean of (question, value) pairs, or None where there are none."""
    questions: dict[Hashable, list[float]] = defaultdict(list)
    for question, value in values:
        questions[question].append(value)
    if not questions:
        return None
    groups = list(questions.values())
    total, n = math.fsum(map(math.fsum, groups)), sum(map(len, groups))
    return Mean(total / n, mean_interval(groups, scale), total, n)


def kappa(
    first: Sequence[int], second: Sequence[int], questions: Sequence[Hashable]
) -> tuple[float, tuple[float, float]] | None:
    """Cohen's kappa for labels numbered from 0, and its interval. None where chance alone agrees fully."""
    if not first:
        return None
    a, b = np.asarray(first), np.asarray(second)
    labels = max(a.max(), b.max()) + 1
    shares_a, shares_b = (np.bincount(side, minlength=labels) / len(side) for side in (a, b))
    observed, chance = float((a == b).mean()), float(shares_a @ shares_b)
    if chance == 1:
        return None
    value = (observed - chance) / (1 - chance)

    # The delta method: each comparison's pull on kappa, summed within its question.
    pull = ((a == b) - observed - (1 - value) * (shares_b[a] + shares_a[b] - 2 * chance)) / (1 - chance)
    numbers = {question: at for at, question in enumerate(dict.fromkeys(questions))}
    sums = np.bincount([numbers[question] for question in questions], weights=pull)
    half = Z * math.sqrt(sums @ sums) / len(a)
    # A few questions that all agree would otherwise look certain.
    half = max(half, wilson(0, len(numbers))[1] / (1 - chance))
    return value, (max(-1.0, value - half), min(1.0, value + half))


def needed_for(margin: float) -> int:
    """How many independent observations pin any share to within this margin."""
    return math.ceil((Z / 2 / margin) ** 2)
