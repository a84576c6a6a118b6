"""A weighted mean of group means, where one question may count in several groups."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping

from arena_benchmarks.stats.intervals import mean_interval, wilson

MIN_FOR_SPREAD = 10


def macro_mean(
    values: Mapping[object, Iterable[tuple[str, float]]],
    weights: Mapping[object, float],
    scale: tuple[float, float],
) -> tuple[float, tuple[float, float], int]:
    """The mean, its 95% interval and the number of questions, from each group's (question, value) pairs."""
    total = math.fsum(weights[group] for group in values)
    mean = 0.0
    pulls: dict[str, float] = defaultdict(float)
    shares: dict[str, float] = defaultdict(float)
    groups = {group: sorted(values[group]) for group in sorted(values, key=str)}
    for group, pairs in groups.items():
        share = weights[group] / total
        group_mean = math.fsum(value for _, value in pairs) / len(pairs)
        mean += share * group_mean
        for question, value in pairs:
            pulls[question] += share * (value - group_mean) / len(pairs)
            shares[question] += share / len(pairs)
    if min(len(dict(pairs)) for pairs in groups.values()) < MIN_FOR_SPREAD:
        # So few questions hide their group's spread. Assume the widest, at Kish's effective n.
        effective, (lowest, highest) = 1 / math.fsum(share**2 for share in shares.values()), scale
        low, high = wilson(min(1.0, max(0.0, (mean - lowest) / (highest - lowest))) * effective, effective)
        return mean, (lowest + low * (highest - lowest), lowest + high * (highest - lowest)), len(pulls)
    # Each question's pull on the mean, scaled so that resampling these numbers resamples whole questions.
    stand_ins = [[mean + len(pulls) * pull] for pull in pulls.values()]
    return mean, mean_interval(stand_ins, scale), len(pulls)
