"""A leaderboard as a finding: who leads, and which votes say so."""

from arena.findings.document import Chart, Finding, Point, covering
from arena.ratings.board import Board, Leaderboard
from arena.votes.phrases import footnotes
from arena.wording import interval
from arena_benchmarks.errors import first_few


def board_finding(board: Board) -> Finding[Leaderboard]:
    view, query = board.view(), board.query
    points = [
        Point(row["model"], row["rating"], x_interval=(row["interval"][0], row["interval"][1]))
        for row in view["models"]
    ]
    covers = covering(
        query.pool,
        category=query.category,
        language=query.language,
        since=query.since,
        until=query.until,
        without_voter=", ".join(query.without_voters),
        style_feature=", ".join(query.style_features),
        cluster=query.cluster != "auto" and query.cluster,
        intervals=query.intervals != "sandwich" and query.intervals,
    )
    chart = Chart("Ratings", points, "Rating, 95% interval")
    notes = footnotes(view) if points else []
    return Finding(
        "leaderboard", view["title"], leader(view), view, [chart], view["warnings"], notes, covers=covers
    )


def board_rows(found: Finding[Leaderboard]) -> list[dict[str, object]]:
    """For a spreadsheet. Each row says what it covers, since a file soon loses its name."""
    rows: list[dict[str, object]] = []
    for row in found.figures["models"]:
        cells: dict[str, object] = {"model": row["model"]}
        for prefix, one in (("", row), ("plain_", row.get("plain"))):
            if one:
                names = (prefix + name for name in ("rating", "low", "high", "best_rank", "worst_rank"))
                cells.update(zip(names, (one["rating"], *one["interval"], *one["rank"]), strict=True))
        more = {"votes": row["votes"], "share": row["share"], "win_rate": row["win_rate"]}
        rows.append(cells | more | {"covers": found.title})
    return rows


def leader(view: Leaderboard) -> str:
    if not view["models"]:
        return "There is nothing to rate yet."
    best = view["models"][0]
    rating = f"{best['rating']:,.0f} ({interval(best['interval'], 0)})"
    if rivals := [row["model"] for row in view["models"][1:] if row["rank"][0] == 1]:
        return (
            f"{best['model']} is rated highest, at {rating}, but {first_few(rivals, 4)} could be first too."
        )
    return f"{best['model']} leads, at {rating}, clear of every other model."
