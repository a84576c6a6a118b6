"""The score that people would give, from a judge's score and its errors on labelled answers."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from arena_benchmarks.stats.intervals import Z

_CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], float)
_STEPS = 2001


class Corrected(NamedTuple):
    score: float
    interval: tuple[float, float]


def correct(
    score: float,
    interval: tuple[float, float],
    people: Sequence[float],
    judge: Sequence[float],
    questions: Sequence[Hashable],
) -> Corrected | None:
    """All values run from 0 to 1. None where the labels do not show that the judge follows people at all.

    The judge's verdict is fitted as a line in people's label, and the line is read backwards. For passes and
    fails that is Rogan and Gladen (1978). The interval holds each score that the run and the line together do
    not rule out (Fieller 1954).
    """
    x, y = np.asarray(people, float), np.asarray(judge, float)
    if len(x) < 2 or np.ptp(x) == 0:
        return None
    numbers = {question: at for at, question in enumerate(dict.fromkeys(questions))}
    groups = np.array([numbers[question] for question in questions])
    (start, slope), _ = _line(x, y, groups)
    # One more answer of each kind, as in Agresti and Coull: a judge that has not yet erred still may.
    padded = np.r_[x, _CORNERS[:, 0]], np.r_[y, _CORNERS[:, 1]], np.r_[groups, len(numbers) + np.arange(4)]
    line, covariance = _line(*padded)
    if slope <= 0 or line[1] <= Z * math.sqrt(covariance[1, 1]):
        return None
    best = min(1.0, max(0.0, (score - start) / slope))
    grid = np.c_[np.ones(_STEPS), np.linspace(0, 1, _STEPS)]
    gap = grid @ line - score
    of_run = np.where(gap > 0, interval[1] - score, score - interval[0])
    fits = gap**2 <= of_run**2 + Z**2 * ((grid @ covariance) * grid).sum(axis=1)
    if not fits.any():  # the judge cannot err on this run as it did on the labels
        return None
    low, high = grid[fits, 1][[0, -1]]
    return Corrected(float(best), (float(min(low, best)), float(max(high, best))))


def _line(x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Intercept and slope, and their covariance with each question drawn as a whole."""
    design = np.c_[np.ones(len(x)), x]
    bread = np.linalg.inv(design.T @ design)
    line = bread @ design.T @ y
    pulls = np.array([np.bincount(groups, column * (y - design @ line)) for column in design.T])
    return line, bread @ (pulls @ pulls.T) @ bread * len(x) / max(1, len(x) - 2)
