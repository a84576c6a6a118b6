"""A leaderboard as rows of text, the same in the terminal and on the page."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from arena.wording import interval, number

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


def _cells(row: "ModelRow") -> list[str]:
    low, high = row["interval"]
    cells = [_rank(row["rank"]), row["model"], f"{row['rating']:.0f}", f"{low:.0f} to {high:.0f}"]
    if "plain" in row:
        cells += [f"{row['plain']['rating']:.0f}", _rank(row["plain"]["rank"])]
    return [*cells, f"{row['votes']:,}", f"{row['share']:.1%}"]


def _rank(bounds: Sequence[int]) -> str:
    best, worst = bounds
    return str(best) if best == worst else f"{best}–{worst}"
