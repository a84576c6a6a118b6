"""Asks cheap judges first, and passes on what they are not sure of (Jung, Brahman and Choi 2024)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

MAX_STEPS = 3
NEARLY_AS_MANY = 0.05  # of the votes: a cheaper cascade may decide this many fewer than the fullest one
SURE = 2.576  # 99%, not 95%, since the best of many thresholds and orders is taken
ABSTAINS = -1.0  # the confidence of a tie, or of no verdict


@dataclass(frozen=True, slots=True)
class Record:
    """One judge on a list of votes."""

    confidence: NDArray[np.float64]
    agrees: NDArray[np.float64]
    cost: float  # of one verdict


@dataclass(frozen=True, slots=True)
class Outcome:
    decided: NDArray[np.bool_]
    agrees: NDArray[np.float64]
    asked: dict[str, float]  # each judge's share of the votes
    cost: float  # for each vote


Cascade = dict[str, float]  # the judges in order, each with the confidence at which it decides


def follow(cascade: Cascade, judges: Mapping[str, Record]) -> Outcome:
    size = len(next(iter(judges.values())).agrees)
    decided, agrees, asked = np.zeros(size, bool), np.zeros(size), {}
    for name, threshold in cascade.items():
        asked[name] = float((~decided).mean())
        taken = ~decided & (judges[name].confidence >= threshold)
        agrees[taken] = judges[name].agrees[taken]
        decided |= taken
    return Outcome(decided, agrees, asked, sum(share * judges[name].cost for name, share in asked.items()))


def fit(judges: Mapping[str, Record], target: float) -> Cascade:
    """The cheapest of the orders that decide nearly the most. Empty where no judge keeps the target."""
    orders = (order for steps in range(1, MAX_STEPS + 1) for order in permutations(judges, steps))
    tried = [
        (cascade, follow(cascade, judges))
        for order in orders
        if (cascade := _in_order(order, judges, target))
    ]
    most = max((outcome.decided.mean() for _, outcome in tried), default=0)
    full = [
        (cascade, outcome) for cascade, outcome in tried if outcome.decided.mean() >= most - NEARLY_AS_MANY
    ]
    return min(full, key=lambda one: (one[1].cost, -one[1].decided.mean()))[0] if full else {}


def _in_order(order: Sequence[str], judges: Mapping[str, Record], target: float) -> Cascade:
    cascade: Cascade = {}
    for name in order:
        if (threshold := _threshold(judges[name], follow(cascade, judges), target)) is not None:
            cascade[name] = threshold
    return cascade


def _threshold(judge: Record, before: Outcome, target: float) -> float | None:
    """The lowest at which the judge keeps the target on what is left, and the cascade is shown to."""
    left = np.flatnonzero(~before.decided & (judge.confidence >= 0))
    if not len(left):
        return None
    order = left[np.argsort(-judge.confidence[left])]
    confidence, agreed, n = judge.confidence[order], judge.agrees[order].cumsum(), np.arange(1, len(left) + 1)
    keeps = np.r_[confidence[1:] < confidence[:-1], True]  # equal confidences go together
    keeps &= (agreed >= target * n) & (
        _floor(agreed + before.agrees.sum(), n + before.decided.sum()) >= target
    )
    return float(confidence[keeps][-1]) if keeps.any() else None


def _floor(agreed: NDArray[np.float64], n: NDArray[np.int_]) -> NDArray[np.float64]:
    """The low end of Wilson's interval."""
    return (agreed + SURE**2 / 2 - SURE * np.sqrt(agreed * (1 - agreed / n) + SURE**2 / 4)) / (n + SURE**2)
