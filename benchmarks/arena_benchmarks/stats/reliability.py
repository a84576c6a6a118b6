"""How far any number of raters agree, where each has rated only some of the units."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from arena_benchmarks.stats.intervals import bootstrap, wilson

ONE_IN_A_HUNDRED = 2.3263478740408408  # one-sided


def krippendorff_alpha(
    units: Iterable[tuple[Hashable, Sequence[float]]], *, numeric: bool = False
) -> tuple[float, tuple[float, float]] | None:
    """Of (question, a unit's values), with an interval that draws whole questions.

    Values are categories, unless they are `numeric`: Krippendorff's nominal and interval metrics. None
    where no unit has two values, or all values are the same.
    """
    paired = [(question, given) for question, given in units if len(given) > 1]
    values = np.unique([value for _, given in paired for value in given])
    if len(values) < 2:
        return None
    distance = (values[:, None] - values) ** 2 if numeric else 1 - np.eye(len(values))
    questions = {question: at for at, question in enumerate(dict.fromkeys(q for q, _ in paired))}
    counts, observed = np.zeros((len(questions), len(values))), np.zeros(len(questions))
    for question, given in paired:
        own = np.bincount(np.searchsorted(values, given), minlength=len(values))
        counts[questions[question]] += own
        observed[questions[question]] += own @ distance @ own / (len(given) - 1)

    def alpha(drawn: NDArray[np.int64]) -> float:
        totals = counts[drawn].sum(axis=0)
        expected = totals @ distance @ totals / (totals.sum() - 1)
        return float(1 - observed[drawn].sum() / expected) if expected else math.nan

    value = alpha(np.arange(len(questions)))
    low, high = bootstrap(len(questions), alpha)
    # A few questions that all agree would otherwise look certain.
    unseen = wilson(0, len(questions))[1]
    return value, (max(-1.0, min(low, value - unseen * (value + 1))), max(high, value + unseen * (1 - value)))


def falls_short(own: Sequence[tuple[Hashable, float]], others: Sequence[tuple[Hashable, float]]) -> bool:
    """Whether the mean of (question, value) is under half of the others', and surely below it."""
    if min(len({question for question, _ in side}) for side in (own, others)) < 10:
        return False
    means = [float(np.mean([value for _, value in side])) for side in (own, others)]
    pulls: dict[Hashable, float] = defaultdict(float)
    for side, mean, sign in zip((own, others), means, (-1, 1), strict=True):
        for question, value in side:
            pulls[question] += sign * (value - mean) / len(side)
    return means[0] < means[1] / 2 and means[1] - means[0] > ONE_IN_A_HUNDRED * math.hypot(*pulls.values())
