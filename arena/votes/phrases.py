"""What is said about votes, the same in the terminal, on the pages and in Python."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from arena.wording import count, duration

if TYPE_CHECKING:
    from arena.ratings.board import Leaderboard

TRY_THE_DEMO = "Run `arena demo` to load public votes."


def footnotes(board: "Leaderboard") -> list[str]:
    clusters = " and ".join(count(size, name) for name, size in board["clusters"].items())
    notes = [
        "A rank is a range, since models whose intervals overlap could stand in either order.",
        f"Intervals are clustered over {clusters}." if clusters else "Intervals take votes as independent.",
    ]
    if board["style"]:
        notes.append("A style coefficient is the log-odds that a lead of one standard deviation gains.")
    if board["refit_age"] is not None:
        notes.append(f"Votes have come in since the last full refit, {duration(board['refit_age'])} ago.")
    return notes


def votes_and_verdicts(votes: int, judges: Mapping[str, int]) -> str:
    kinds = [count(votes, "human vote")] if votes else []
    kinds += [f"{count(n, 'verdict')} by {judge}" for judge, n in judges.items()]
    return " and ".join(kinds) or "nothing"
