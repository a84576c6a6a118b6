"""Mean win rate: one figure from scores on scales that cannot be averaged."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
ROUNDS = 400


def win_rates(scores: Floats) -> Floats:
    """The share of rivals that each model beats, a tie being half. Rows are benchmarks; NaN is missing."""
    leads = np.sign(scores[:, :, None] - scores[:, None, :])
    rivals = (~np.isnan(leads)).sum(axis=2) - 1
    return np.where(rivals > 0, (1 + np.nansum(leads, axis=2) / np.maximum(rivals, 1)) / 2, np.nan)


def mean_win_rates(scores: Floats, errors: Floats) -> list[tuple[float, tuple[float, float]] | None]:
    """For each model, with a 95% interval from drawing every score again within its standard error."""
    met = (~np.isnan(win_rates(scores))).sum(axis=0)

    def means(drawn: Floats) -> Floats:
        return np.nansum(win_rates(drawn), axis=0) / np.maximum(met, 1)

    noise = np.random.default_rng(0).standard_normal
    lows, highs = np.percentile(
        [means(scores + errors * noise(scores.shape)) for _ in range(ROUNDS)], [2.5, 97.5], axis=0
    )
    rows = zip(met, means(scores).tolist(), lows.tolist(), highs.tolist(), strict=True)
    return [(mean, (min(mean, low), max(mean, high))) if n else None for n, mean, low, high in rows]
