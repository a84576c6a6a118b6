"""How far one judge leans towards something, such as the longer answer, beyond what another judge does."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from arena_benchmarks.stats.intervals import Z, wilson

FEWEST_QUESTIONS = 20


def leaning(
    verdicts: ArrayLike, trait: ArrayLike, controls: ArrayLike, questions: Sequence[Hashable]
) -> tuple[float, tuple[float, float]] | None:
    """The share of verdicts that the trait decides, -1 to 1, with an interval that draws whole questions.

    A verdict is 1 for the first answer and -1 for the second, and so is the trait for the answer that has it.
    `controls` has a row for each verdict, with what the other judge said. Held equal by least squares, it
    keeps a judge that is merely noisy from seeming to lean against whatever the other one favours.
    There is no intercept, since a judge is not told which answer is whose.
    None where there are too few questions, or the trait cannot be told from the controls.
    """
    numbers = {question: at for at, question in enumerate(dict.fromkeys(questions))}
    if len(numbers) < FEWEST_QUESTIONS:
        return None
    both = np.column_stack([verdicts, trait]).astype(float)
    held = np.reshape(controls, (len(both), -1))
    said, has = (both - held @ np.linalg.lstsq(held, both)[0]).T
    groups = [numbers[question] for question in questions]
    weights = np.bincount(groups, has * has)
    if weights.sum() < 1e-6:
        return None
    value = said @ has / weights.sum()
    # The jackknife over questions, since a few of them may carry most of the weight.
    shifts = np.bincount(groups, (said - value * has) * has) / np.maximum(weights.sum() - weights, 1e-9)
    # Verdicts that all agree would otherwise look certain.
    half = max(Z * np.sqrt(shifts @ shifts), wilson(0, weights.sum() ** 2 / (weights @ weights))[1])
    low, value, high = (np.clip([value - half, value, value + half], -1, 1).round(12) + 0.0).tolist()
    return value, (low, high)
