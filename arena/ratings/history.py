"""Ratings over time: the fit to the votes so far, at several moments."""

import numpy as np
from typing_extensions import TypedDict

from arena.ratings.bradley_terry import fit, one_thread
from arena.ratings.table import Votes

MOMENTS = 16


class History(TypedDict):
    dated: bool
    moments: list[float]  # Unix seconds, or where votes have no dates the number of votes so far
    ratings: dict[str, list[float | None]]  # None before a model's first vote


def history(votes: Votes) -> History | None:
    """None where the votes have no order, or too few moments for a line."""
    dated = votes.time is not None and not np.isnan(votes.time).any()
    if not votes.total or (not dated and (votes.count > 1).any()):
        return None
    clock = votes.time if dated and votes.time is not None else np.arange(1.0, len(votes.a) + 1)
    moments = np.unique(np.quantile(clock, np.linspace(1 / MOMENTS, 1, MOMENTS), method="lower")).tolist()
    if len(moments) < 2:
        return None
    final = dict(zip(votes.models, fit(votes).ratings.tolist(), strict=True))
    ratings: dict[str, list[float | None]] = {model: [] for model in votes.models}
    for moment in moments:
        so_far = Votes(votes.models, votes.a, votes.b, votes.score, votes.count * (clock <= moment))
        with one_thread():
            fitted = fit(so_far.collapsed().trimmed())
        # Else a strong newcomer would seem to drag all the others down.
        shift = np.mean([final[model] for model in fitted.models]) - fitted.ratings.mean()
        then = dict(zip(fitted.models, (fitted.ratings + shift).tolist(), strict=True))
        for model, line in ratings.items():
            line.append(then.get(model))
    return History(dated=dated, moments=moments, ratings=ratings)
