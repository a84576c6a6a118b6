"""A leaderboard as rows of text, the same in the terminal and on the page."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from arena.wording import count, duration, interval, number

if TYPE_CHECKING:
    from arena.ratings.board import Leaderboard, ModelRow


def board_table(board: "Leaderboard") -> tuple[list[str], list[list[str]]]:
    columns = ["Rank", "Model", "Rating", "95% interval"]
    if any("plain" in row for row in board["models"]):
        columns += ["Plain rating", "Plain rank"]
    return [*columns, "Votes", "Share of battles"], [_cells(row) for row in board["models"]]


def style_table(board: "Leaderboard") -> tuple[list[str], list[list[str]]]:
    rows = [
        [row["feature"], number(row["coefficient"], 3), interval(row["interval"], 3)]
        for row in board["style"]
    ]
    return ["Style", "Coefficient", "95% interval"], rows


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


def _cells(row: "ModelRow") -> list[str]:
    low, high = row["interval"]
    cells = [_rank(row["rank"]), row["model"], f"{row['rating']:.0f}", f"{low:.0f} to {high:.0f}"]
    if "plain" in row:
        cells += [f"{row['plain']['rating']:.0f}", _rank(row["plain"]["rank"])]
    return [*cells, f"{row['votes']:,}", f"{row['share']:.1%}"]


def _rank(bounds: Sequence[int]) -> str:
    best, worst = bounds
    return str(best) if best == worst else f"{best}–{worst}"
