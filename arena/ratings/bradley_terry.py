"""The Bradley-Terry model (1952), fitted by Newton's method: P(a beats b) = s(strength a - strength b).

A tie is half a win. With style features the logit gains a coefficient times each feature.
"""

import math
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import expit
from threadpoolctl import ThreadpoolController

from arena.ratings.table import Floats, Indexes, Votes

POINTS = 400 / math.log(10)  # rating points per logit
MEAN_RATING = 1000.0
PRIOR_SD = 2.0  # logits, or about 350 points: wider than the spread of models in any public arena
# Residuals understate the noise until a model has several decisive votes; all ties would show none.
TRUSTED_DECISIVE_VOTES = 10
_MAX_STEPS = 50
_RUNAWAY_LOGITS = 30
_libraries = ThreadpoolController()


def one_thread() -> AbstractContextManager[object]:
    """On matrices this small, BLAS's threads only wait for each other: far more CPU, and no quicker."""
    return _libraries.limit(limits=1, user_api="blas")


@dataclass(frozen=True)
class Design:
    """The regression's matrix X, never built: a row is +1 for a, -1 for b, and the vote's features."""

    votes: Votes
    features: Floats  # [feature, vote]

    @classmethod
    def plain(cls, votes: Votes) -> "Design":
        return cls(votes, np.empty((0, len(votes.a))))

    @property
    def size(self) -> int:
        return len(self.votes.models) + len(self.features)

    @cached_property
    def _cells(self) -> Indexes:
        return self.votes.a.astype(np.intp) * len(self.votes.models) + self.votes.b

    @cached_property
    def parts(self) -> list["Design"]:
        """The same rows in pieces that fit the processor's cache."""
        votes = self.votes
        return [
            Design(
                Votes(votes.models, votes.a[rows], votes.b[rows], votes.score[rows], votes.count[rows]),
                self.features[:, rows],
            )
            for rows in votes.slices()
        ]

    def chances(self, parameters: Floats) -> Floats:
        strengths, coefficients = np.split(parameters, [len(self.votes.models)])
        logits = np.subtract.outer(strengths, strengths).ravel()[self._cells]
        if len(coefficients):
            logits += coefficients @ self.features
        return expit(logits, out=logits)

    def sums(self, values: Floats) -> Floats:
        """X' values"""
        return np.concatenate([self._net(values), self.features @ values])

    def squares(self, weights: Floats) -> Floats:
        """X' diag(weights) X"""
        models = len(self.votes.models)
        pairs = self._by_pair(weights)
        pairs = pairs + pairs.T
        result = np.zeros((self.size, self.size))
        result[:models, :models] = np.diag(pairs.sum(axis=1)) - pairs
        for place, feature in enumerate(self.features, models):
            result[place] = result[:, place] = self.sums(weights * feature)
        return result

    def _net(self, values: Floats) -> Floats:
        pairs = self._by_pair(values)
        return pairs.sum(axis=1) - pairs.sum(axis=0)

    def _by_pair(self, values: Floats) -> Floats:
        models = len(self.votes.models)
        return (
            np.bincount(self._cells, values, models * models)
            .reshape(models, models)
            .astype(float, copy=False)
        )


@dataclass(frozen=True)
class Fit:
    """Parameters are the models' strengths, in logits with mean 0, and then the features' coefficients."""

    models: list[str]
    parameters: Floats
    covariance: Floats  # the sandwich estimate, with votes taken as independent
    information: Floats  # the curvature of the loss, made invertible
    exact: bool  # False where the votes allow no finite fit, so that the weak prior was used
    groups: Indexes  # models with the same number are linked by a chain of battles

    @property
    def strengths(self) -> Floats:
        return self.parameters[: len(self.models)]

    @property
    def ratings(self) -> Floats:
        return MEAN_RATING + POINTS * self.strengths

    def centred(self, covariance: Floats) -> Floats:
        """A covariance of the parameters, for strengths measured from their mean."""
        models = len(self.models)
        result = covariance.copy()
        result[:models] -= result[:models].mean(axis=0)
        result[:, :models] -= result[:, :models].mean(axis=1, keepdims=True)
        return result


def fit(votes: Votes, features: Floats | None = None, start: Floats | None = None) -> Fit:
    """The maximum-likelihood fit where it exists, else the fit under a weak normal prior."""
    if features is None or not len(features):
        return fit_design(Design.plain(votes.collapsed()), start)
    return fit_design(Design(votes, features), start)


def fit_design(design: Design, start: Floats | None = None) -> Fit:
    """Like `fit`, row by row, so that a score may be any number."""
    votes = design.votes
    tallies = votes.tallies()
    beat_or_tied = tallies[0] + tallies[1].T + tallies[2] + tallies[2].T
    exists = connected_components(beat_or_tied, connection="strong")[0] == 1
    found = _newton(design, 0.0, start) if exists else None
    precision = 0.0 if found else PRIOR_SD**-2
    found = found or _newton(design, precision, None)
    assert found, "under the prior the loss is strictly convex"
    parameters, information = found
    groups = connected_components(beat_or_tied, directed=False)[1]
    bread: Any = np.linalg.inv(information)
    meat = sum(
        part.squares(part.votes.count * (part.votes.score - part.chances(parameters)) ** 2)
        for part in design.parts
    )
    sandwich = bread @ (meat + precision * np.eye(design.size)) @ bread
    result = Fit(votes.models, parameters, sandwich, information, not precision, groups)
    decisive = tallies[:2].sum(axis=(0, 1)) + tallies[:2].sum(axis=(0, 2))
    return replace(result, covariance=_with_unseen_noise(result, bread, decisive))


def _with_unseen_noise(fitted: Fit, bread: Floats, decisive: Floats) -> Floats:
    """Add what residuals cannot show: the noise in very few votes, and the gaps between unlinked groups."""
    models, covariance = len(fitted.models), fitted.covariance.copy()
    if fitted.groups.any():
        covariance[:models, :models] += PRIOR_SD**2 * np.equal.outer(fitted.groups, fitted.groups)
    covariance = fitted.centred(covariance)
    evidence = np.concatenate([decisive, np.full(len(bread) - models, decisive.sum() / 2)])
    doubt = TRUSTED_DECISIVE_VOTES / np.maximum(evidence, TRUSTED_DECISIVE_VOTES)
    least = doubt * np.diag(fitted.centred(bread))
    return covariance + np.diag(np.maximum(least - np.diag(covariance), 0))


def _newton(design: Design, precision: float, start: Floats | None) -> tuple[Floats, Floats] | None:
    """The parameters and the information there, or None if they run off to infinity."""
    votes, models = design.votes, len(design.votes.models)
    # Adding a constant to all strengths changes nothing. Penalising their sum holds the mean at 0.
    penalty = precision * np.eye(design.size)
    penalty[:models, :models] += votes.count.sum() / models**2
    parameters = np.zeros(design.size) if start is None else start.copy()
    reach, last = 2.0, np.zeros(design.size)
    for _ in range(_MAX_STEPS * (10 if precision else 1)):
        gradient, information = -penalty @ parameters, penalty.copy()
        for part in design.parts:
            chances = part.chances(parameters)
            gradient += part.sums(part.votes.count * (part.votes.score - chances))
            information += part.squares(part.votes.count * chances * (1 - chances))
        try:
            step = np.linalg.solve(information, gradient)
        except np.linalg.LinAlgError:
            return None
        longest = np.abs(step).max()
        if longest < 1e-5:  # convergence is quadratic, so this last step leaves about 1e-10
            return (parameters + step, information) if precision or _is_firm(information, models) else None
        if longest > reach and gradient @ last < 0:  # the last step overshot
            reach /= 2
        last = step * min(1.0, reach / longest)
        parameters += last
        if not precision and np.abs(parameters).max() > _RUNAWAY_LOGITS:
            return None
    return None


def _is_firm(information: Floats, models: int) -> bool:
    """False where a feature only restates who the models are, so that the votes cannot part the two."""
    return len(information) == models or np.linalg.eigvalsh(information)[0] > 1e-3
