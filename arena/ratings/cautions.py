"""Warnings for votes that cannot carry an ordinary leaderboard."""

import numpy as np
from numpy.typing import NDArray

from arena.ratings.bradley_terry import Fit
from arena.ratings.table import Votes
from arena_benchmarks.errors import first_few

FEW_VOTES = 30

ELO = (
    "Online Elo depends on the order of the votes and lags behind them. Each interval is the Bradley-Terry "
    "one, stretched to take in the Elo rating."
)
ELO_OF_COUNTS = "These votes came as counts, which have no order, so Elo took them in a seeded random order."
JUDGE_AS_PRIOR = (
    "These ratings lean on the judge. Their intervals hold only on average over the models, and can miss "
    "for one that the judge favours or dislikes more than people do, such as one of its own family."
)


def about_votes(counts: Votes, fitted: Fit) -> list[str]:
    def named(chosen: NDArray[np.bool_]) -> str:
        return first_few(counts.models[index] for index in np.flatnonzero(chosen))

    first_won, second_won, tied = counts.tallies()
    beat = first_won + second_won.T
    wins, losses, ties = beat.sum(axis=1), beat.sum(axis=0), (tied + tied.T).sum(axis=0)
    warnings = []
    if fitted.groups.any():
        groups = [f"({named(fitted.groups == group)})" for group in range(fitted.groups.max() + 1)]
        warnings.append(
            f"The models form {len(groups)} disconnected groups that never met: {first_few(groups, 3)}. "
            "Ratings compare only within a group, until there are battles between them."
        )
    if (undefeated := losses + ties == 0).any():
        warnings.append(f"Undefeated, so that the votes set no upper limit: {named(undefeated)}.")
    if (winless := wins + ties == 0).any():
        warnings.append(f"Without a win or a tie, so that the votes set no lower limit: {named(winless)}.")
    if not fitted.exact:
        cause = "" if warnings else "One group of models won every battle against the rest. "
        warnings.append(f"{cause}No exact fit exists, so a weak prior keeps the ratings finite.")
    if not wins.any():
        warnings.append("Every vote is a tie, so no model can be told from another.")
    if (few := wins + losses + ties < FEW_VOTES).any():
        warnings.append(f"Fewer than {FEW_VOTES} votes, so only roughly placed: {named(few)}.")
    return warnings


def about_style(unused: list[str], plain: Fit, controlled: Fit) -> list[str]:
    warnings = []
    if unused:
        warnings.append(f"Not controlled for, as unknown or the same in every battle: {', '.join(unused)}.")
    if plain.exact and not controlled.exact:
        warnings.append(
            "These votes cannot tell the effect of style from the models' strength, so a weak prior was used."
        )
    return warnings
