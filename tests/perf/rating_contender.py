"""Rates one parquet file with one library, and prints the time that it took and the ratings.

It runs in the peers' environment too. Imports and reading the file are not timed.
"""

import json
import sys
import time

import pandas as pd

FEATURES = ["length", "headers", "lists", "bold"]


def ours(style):
    import arena.votes.files.columns  # noqa: F401  (else its import would be timed)
    from arena.votes.rating import rate

    return lambda table: {row["model"]: row["rating"] for row in rate(table, style_control=style)["models"]}


def arena_rank(style):
    from arena_rank.models.bradley_terry import BradleyTerry
    from arena_rank.models.contextual_bradley_terry import ContextualBradleyTerry
    from arena_rank.utils.data_utils import ContextualPairDataset, PairDataset

    def rate(table):
        if style:
            for name in FEATURES:
                a, b = table[f"{name}_a"], table[f"{name}_b"]
                table[name] = (a - b) / (a + b + 1)
            data = ContextualPairDataset.from_pandas(table, FEATURES, reweighted=False)
            model = ContextualBradleyTerry(
                len(data.competitors), len(FEATURES), reg=0.0
            )  # the same fit as ours
        else:
            data = PairDataset.from_pandas(table)
            model = BradleyTerry(len(data.competitors))
        result = model.compute_ratings_and_cis(data)
        result["rating_upper"].tolist()  # JAX works lazily
        return dict(zip(result["competitors"], result["ratings"].tolist(), strict=True))

    return rate


def evalica(_):
    import evalica
    import numpy as np

    def rate(table):  # ratings only: its intervals would take a bootstrap on top
        winners = {"model_a": evalica.Winner.X, "model_b": evalica.Winner.Y}
        outcomes = [winners.get(label, evalica.Winner.Draw) for label in table["winner"].tolist()]
        scores = evalica.bradley_terry(table["model_a"].tolist(), table["model_b"].tolist(), outcomes).scores
        points = 400 * np.log10(scores)
        return (points - points.mean() + 1000).to_dict()

    return rate


if __name__ == "__main__":
    library, path = sys.argv[1:]
    votes = pd.read_parquet(path)
    work = {"ours": ours, "arena-rank": arena_rank, "evalica": evalica}[library]("length_a" in votes)
    started = time.process_time()
    ratings = work(votes)
    print(json.dumps({"cpu_seconds": time.process_time() - started, "ratings": ratings}))
