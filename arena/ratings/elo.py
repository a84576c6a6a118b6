"""Online Elo, as FastChat computes it. Unlike Bradley-Terry, it depends on the order of the votes."""

import numpy as np

from arena.ratings.bradley_terry import MEAN_RATING
from arena.ratings.table import Floats, Indexes, Votes
from arena_benchmarks.errors import TooLarge

K = 4.0
MAX_VOTES = 20_000_000
_ROWS_AT_ONCE = 100_000


def online_elo(votes: Votes) -> Floats:
    ratings = [MEAN_RATING] * len(votes.models)
    order = _order(votes)
    for start in range(0, len(order), _ROWS_AT_ONCE):
        rows = order[start : start + _ROWS_AT_ONCE]
        columns = votes.a[rows].tolist(), votes.b[rows].tolist(), votes.score[rows].tolist()
        for a, b, score in zip(*columns, strict=True):
            gain = K * (score - 1 / (1 + 10 ** ((ratings[b] - ratings[a]) / 400)))
            ratings[a] += gain
            ratings[b] -= gain
    return np.array(ratings)


def _order(votes: Votes) -> Indexes:
    """By time where all votes have one, else as given. Counts have no order, so they are shuffled."""
    if votes.total > MAX_VOTES:
        raise TooLarge(
            f"Online Elo takes at most {MAX_VOTES:,} votes. Use Bradley-Terry, which has no limit."
        )
    rows = np.arange(len(votes.a))
    if (votes.count > 1).any():
        return np.random.default_rng(0).permutation(np.repeat(rows, votes.count.astype(int)))
    if votes.time is None or np.isnan(votes.time).any():
        return rows
    return np.argsort(votes.time, kind="stable")
