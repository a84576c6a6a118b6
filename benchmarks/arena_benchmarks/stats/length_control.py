"""The win rate that a model would have if its answers were as long as the baseline's.

Dubois et al. 2024, "Length-Controlled AlpacaEval", arXiv:2404.04475.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arena_benchmarks.stats.intervals import Z, wilson
from arena_benchmarks.stats.logistic import Floats, LogisticFit, fit_logistic, sigmoid

ANCHOR_WEIGHT = 0.1
RIDGE = 0.001  # just enough to keep the fit finite when every verdict goes one way
UNANCHORED_LENGTH_RIDGE = 0.1  # on a few rows, length alone can separate wins from losses by chance


@dataclass(frozen=True, slots=True)
class Preference:
    question: str
    win: float  # 0 to 1
    length_gap: float  # the baseline's characters less the model's
    difficulty: float = 0.0


@dataclass(frozen=True, slots=True)
class Anchor:
    """The baseline against a longer or shorter self. These stop a model gaining by cut answers."""

    win: float
    scaled_gap: float
    difficulty: float
    weight: float = ANCHOR_WEIGHT


def length_controlled(
    comparisons: Sequence[Preference], anchors: Sequence[Anchor] = ()
) -> tuple[float, tuple[float, float]]:
    """The rate and its 95% interval, 0 to 1. The interval covers the fit and the choice of questions."""
    rows = sorted(comparisons, key=lambda row: (row.question, row.win, row.length_gap))
    wins, gaps, difficulty = np.array([(row.win, row.length_gap, row.difficulty) for row in rows]).T
    _, questions = np.unique([row.question for row in rows], return_inverse=True)
    if not gaps.any() and (wins == 0.5).all():  # the baseline against itself
        return 0.5, _interval(0.5, 0.0, questions.max() + 1)
    spread = gaps.std(ddof=1) if len(rows) > 1 else 0.0
    own = np.column_stack(
        [np.tanh(gaps / spread) if spread else np.sign(gaps), difficulty, np.ones(len(rows))]
    )
    fixed = np.array([(math.tanh(row.scaled_gap), row.difficulty, 0.0) for row in anchors]).reshape(-1, 3)
    ridge = np.array([RIDGE if anchors else UNANCHORED_LENGTH_RIDGE, RIDGE, RIDGE])
    fit = fit_logistic(
        np.vstack([own, fixed]),
        np.concatenate([wins, [row.win for row in anchors]]),
        np.concatenate([np.ones(len(rows)), [row.weight for row in anchors]]),
        ridge,
    )
    rate, error = _rate_at_equal_length(fit, own * [0, 1, 1], questions)
    return rate, _interval(rate, error, questions.max() + 1)


def style_controlled(
    questions: Sequence[str], rows: Sequence[Sequence[float]]
) -> tuple[float, tuple[float, float]]:
    """The rate with no gap in style. Each row holds the outcomes won, those played, and then the gaps."""
    table = np.array(rows, dtype=float)
    won, played, gaps = table[:, 0], table[:, 1], table[:, 2:]
    # Scaled but not centred: the mean gap is the model's own style, which is what is to be taken out.
    sizes = np.sqrt((gaps**2).mean(axis=0))
    features = np.column_stack([np.ones(len(table)), gaps / np.where(sizes > 0, sizes, 1)])
    ridge = np.array([RIDGE] + [UNANCHORED_LENGTH_RIDGE] * len(sizes))
    fit = fit_logistic(features, won / played, played, ridge)
    _, groups = np.unique(questions, return_inverse=True)
    rate, error = _rate_at_equal_length(fit, features * np.eye(len(ridge))[0], groups)
    return rate, _interval(rate, error, groups.max() + 1)


def _rate_at_equal_length(fit: LogisticFit, features: Floats, questions: np.ndarray) -> tuple[float, float]:
    """The mean prediction and its standard error, from how far each question moves it."""
    n = len(features)
    predicted = sigmoid(features @ fit.coefficients)
    rate = float(predicted.mean())
    slope = features.T @ (predicted * (1 - predicted)) / n
    moves = np.bincount(questions, fit.shifts[:n] @ slope + (predicted - rate) / n)
    return rate, math.sqrt(moves @ moves + slope @ fit.unsettled @ slope)


def _interval(rate: float, error: float, n: int) -> tuple[float, float]:
    odds = math.log(rate / (1 - rate))
    half = Z * error / (rate * (1 - rate))
    low, high = sigmoid(np.array([odds - half, odds + half]))
    unseen = wilson(0, n)[1]  # as for any mean: a few questions cannot show what never turned up
    return float(min(low, rate * (1 - unseen))), float(max(high, rate + unseen * (1 - rate)))
