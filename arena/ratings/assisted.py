"""Two ways to sharpen few human votes with a judge's many verdicts, without pooling the two."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, softmax

from arena.ratings.bradley_terry import PRIOR_SD, Design, Fit, fit, fit_design
from arena.ratings.table import Floats, Votes
from arena_benchmarks.errors import InputError

MIN_MATCHED = 30
MIN_SHARED_MODELS = 4
_DISAGREEMENTS = np.geomspace(0.02, 2.0, 40)  # logits: how far a model may stand from the judge's view of it


@dataclass(frozen=True)
class Verdicts:
    votes: Votes  # all of the judge's
    on: Mapping[int, float]  # by a human vote's id: the judge's score for the model that it showed first


def corrected(votes: Votes, plain: Fit, verdicts: Votes, on: Mapping[int, float]) -> tuple[Design, Fit, str]:
    """Prediction-powered inference with a tuned weight (Angelopoulos, Duchi and Zrnic 2023).

    Where the judge was surprised by a battle, people tend to be too. The judge's surprises average zero,
    so taking a share of them out of the human votes removes noise and adds none of the judge's bias.
    """
    assert votes.ids is not None
    said = np.array([on.get(vote_id, np.nan) for vote_id in votes.ids.tolist()])
    matched = ~np.isnan(said)
    if matched.sum() < MIN_MATCHED:
        raise InputError(
            f"The judge decided {matched.sum()} of the battles that people voted on, and the correction "
            f"needs {MIN_MATCHED}. Have it decide more with `arena judge`."
        )
    judge = fit(verdicts)
    strengths, judge_covariance = _aligned(judge, votes.models)[:2]
    surprise = np.where(matched, said - expit(strengths[votes.a] - strengths[votes.b]), 0.0)
    residuals = votes.score - Design.plain(votes).chances(plain.parameters)
    weight = float(np.clip(surprise @ residuals / (surprise @ surprise + 1e-9), 0, 1))
    design = Design.plain(replace(votes, score=votes.score - weight * surprise))
    fitted = fit_design(design, plain.parameters) if plain.exact else plain
    # The judge's own ratings are estimates too, and their error passes through the correction.
    chances = design.chances(strengths)
    passed = weight * np.linalg.solve(fitted.information, design.squares(matched * chances * (1 - chances)))
    covariance = fitted.covariance + fitted.centred(passed @ judge_covariance @ passed.T)
    worth = np.trace(plain.covariance) / np.trace(covariance)
    note = (
        f"The judge decided {matched.sum():,} of these battles and {verdicts.total:,} in all, which makes "
        f"the human votes worth about {worth:.2f} times their number. This holds only if the battles that "
        "people voted on are a random sample of the judge's."
    )
    return design, replace(fitted, covariance=covariance), note


def with_prior(plain: Fit, covariance: Floats, verdicts: Votes) -> Fit:
    """Shrink the human ratings towards a line through the judge's (Fay and Herriot 1979).

    The line, and how far models stand from it, are both learnt from the human votes.
    """
    strengths, judge_covariance, judged = _aligned(fit(verdicts), plain.models)
    if judged.sum() < MIN_SHARED_MODELS or np.ptp(strengths[judged > 0]) < 1e-6:
        raise InputError(
            f"The judge as a prior needs at least {MIN_SHARED_MODELS} models that both it and people "
            "rated, and verdicts that tell them apart. Use the plain board, or the bias-corrected one."
        )
    observed, size = plain.strengths, len(plain.models)
    line = np.column_stack([np.ones(size), strengths])
    slope = np.linalg.lstsq(line, observed)[0][1]
    fixed = slope**2 * judge_covariance + PRIOR_SD**2 * np.diag(1 - judged)
    evidence, means, covariances = [], [], []
    for spread in _DISAGREEMENTS:
        precision = np.linalg.inv(covariance + fixed + spread**2 * np.eye(size))
        about_line = line.T @ precision @ line
        off_line = precision - precision @ line @ np.linalg.solve(about_line, line.T @ precision)
        fit_of_spread = np.linalg.slogdet(precision)[1] - np.linalg.slogdet(about_line)[1]
        # The grid is geometric, so weighting by the spread makes its prior flat.
        evidence.append((fit_of_spread - observed @ off_line @ observed) / 2 + np.log(spread))
        means.append(observed - covariance @ off_line @ observed)
        covariances.append(covariance - covariance @ off_line @ covariance)
    weights = softmax(evidence)
    mean = weights @ np.array(means)
    mixed = np.tensordot(weights, covariances, 1) + np.cov(np.array(means).T, aweights=weights, ddof=0)
    return replace(plain, parameters=mean - mean.mean(), covariance=plain.centred(mixed))


def _aligned(judge: Fit, models: list[str]) -> tuple[Floats, Floats, Floats]:
    """The judge's strengths and their covariance in the order of `models`, and 1 for each that it rated."""
    picker = np.equal.outer(np.array(models, object), np.array(judge.models, object)).astype(float)
    return picker @ judge.strengths, picker @ judge.covariance @ picker.T, picker.sum(axis=1)
