"""Which votes a leaderboard rests on, and how many were left out for what reason."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from arena.ratings.query import BoardQuery
from arena.ratings.table import Labels, Votes
from arena_benchmarks.errors import InputError, unknown

CATEGORY_SEPARATOR = "|"  # a battle may be in several categories


@dataclass(frozen=True)
class Selection:
    votes: Votes
    left_out: dict[str, int]


def select(votes: Votes, query: BoardQuery) -> Selection:
    kept = np.ones(len(votes.a), bool)
    for name, wanted in (("category", query.category), ("language", query.language)):
        if wanted:
            kept &= _having(votes, name, wanted)
    left_out: dict[str, int] = {}

    def leave_out(reason: str, rows: NDArray[np.bool_]) -> None:
        if count := round(votes.count[kept & rows].sum()):
            left_out[reason] = count
            kept[rows] = False

    if query.since or query.until:
        if votes.time is None:
            raise InputError("These votes have no dates. Leave the date range out.")
        start, end = query.period
        kept &= ~((votes.time < start) | (votes.time >= end))
        leave_out("no_date", np.isnan(votes.time))
    if marks := votes.labels.get("excluded"):
        for code, reason in enumerate(marks.names):
            leave_out(reason, marks.codes == code)
    if query.without_voters:
        leave_out("voter_left_out", _cast_by(votes.labels.get("voter"), query.without_voters))
    leave_out("self_battle", votes.a == votes.b)
    return Selection(votes.where(kept).trimmed(), left_out)


def choices(votes: Votes, name: str) -> list[str]:
    """The categories or the languages that these votes can be filtered by."""
    labels = votes.labels[name].names if name in votes.labels else ()
    return sorted({part for label in labels for part in label.split(CATEGORY_SEPARATOR)})


def _having(votes: Votes, name: str, wanted: str) -> NDArray[np.bool_]:
    if name not in votes.labels:
        raise InputError(f"These votes have no {name}. Leave that filter out.")
    labels, folded = votes.labels[name], wanted.strip().casefold()
    matching = [label for label in labels.names if folded in label.casefold().split(CATEGORY_SEPARATOR)]
    if not matching:
        raise InputError(unknown(name, wanted, choices(votes, name)))
    return labels.among(matching)


def _cast_by(voters: Labels | None, wanted: tuple[str, ...]) -> NDArray[np.bool_]:
    missing = sorted(set(wanted).difference(voters.names if voters else ()))
    if missing or voters is None:
        raise InputError(f"No vote here is by {missing[0]!r}. `arena export votes` shows each vote's voter.")
    return voters.among(wanted)
