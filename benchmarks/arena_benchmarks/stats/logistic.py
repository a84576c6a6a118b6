"""Logistic regression with soft labels, row weights and a ridge penalty."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
MAX_STEPS = 100
TOLERANCE = 1e-10


@dataclass(frozen=True, slots=True)
class LogisticFit:
    coefficients: Floats
    shifts: Floats  # one row each: how far the coefficients would move back if that row were left out
    unsettled: Floats  # the covariance of what only the penalty decides


def sigmoid(logits: Floats) -> Floats:
    return np.exp(-np.logaddexp(0.0, -logits))


def fit_logistic(features: Floats, labels: Floats, weights: Floats, ridge: Floats) -> LogisticFit:
    """Minimise weighted cross-entropy plus ridge · coefficients² / 2. Labels lie from 0 to 1."""

    def loss(coefficients: Floats) -> float:
        logits = features @ coefficients
        return float(weights @ (np.logaddexp(0.0, logits) - labels * logits) + ridge @ coefficients**2 / 2)

    coefficients = np.zeros(features.shape[1])
    for _ in range(MAX_STEPS):
        predicted = sigmoid(features @ coefficients)
        residuals, curvature = weights * (labels - predicted), weights * predicted * (1 - predicted)
        inverse = np.linalg.inv((features.T * curvature) @ features + np.diag(ridge))
        step = inverse @ (features.T @ residuals - ridge * coefficients)
        if np.abs(step).max() < TOLERANCE:
            break
        ceiling = loss(coefficients) + TOLERANCE
        while loss(coefficients + step) > ceiling:
            step /= 2
        coefficients = coefficients + step
    pulls = features @ inverse
    leverage = curvature * (pulls * features).sum(axis=1)
    # One Newton step of the jackknife (Pregibon 1981), which holds up on a few rows.
    shifts = pulls * (residuals / (1 - leverage))[:, None]
    return LogisticFit(coefficients, shifts, (inverse * ridge) @ inverse)
