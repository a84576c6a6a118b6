"""The Leaderboard page's plots. Models stand at numbered places, so a name is only ever a label."""

from datetime import UTC, datetime

from arena.ratings.board import Board, ModelRow
from arena.ratings.history import History
from arena_ui.plots import COLOURS, GREY, Json, literal, short_labels

MAX_LINES = 60
MAX_IN_HEAT_MAP = 20
_WIN_COLOURS = [[0, "#d97706"], [0.5, "#e5e7eb"], [1, "#4f46e5"]]
_COUNT_COLOURS = [[0, "#ccfbf1"], [1, "#0f766e"]]


def heat_maps(board: Board, models: list[ModelRow]) -> tuple[Json, Json]:
    """Win rates, and numbers of battles. Columns go by number, which leaves a phone room for the cells."""
    names = [row["model"] for row in models[:MAX_IN_HEAT_MAP]]
    rates, battles = (grid.tolist() for grid in board.head_to_head(names))
    hover = [
        [
            f"{literal(model)}<br>against {literal(other)}<br>{rate:.0%} of {n:,.0f} battles" if n else ""
            for other, rate, n in zip(names, row_rates, row_battles, strict=True)
        ]
        for model, row_rates, row_battles in zip(names, rates, battles, strict=True)
    ]
    places = list(range(1, len(names) + 1))
    labels = [f"{label} ({place})" for place, label in enumerate(short_labels(names), 1)]
    axis = {"tickvals": places, "showgrid": False, "tickfont": {"size": 11}}
    layout = {
        "xaxis": axis | {"title": {"text": "Opponent"}, "tickvals": places[:: 1 + len(places) // 8]},
        "yaxis": axis | {"ticktext": labels, "autorange": "reversed"},
        "height": 130 + 19 * max(5, len(names)),
    }

    def drawn(cells: list[list[float]], number_format: str, **scale: object) -> Json:
        met = [
            [cell if n else None for cell, n in zip(*line, strict=True)]
            for line in zip(cells, battles, strict=True)
        ]
        bar = {
            "orientation": "h",
            "thickness": 8,
            "tickformat": number_format,
            "outlinewidth": 0,
            "nticks": 4,
        }
        look = {"xgap": 1, "ygap": 1, "hoverongaps": False, "hoverinfo": "text", "colorbar": bar, "zmin": 0}
        grid = {"type": "heatmap", "x": places, "y": places, "z": met, "text": hover}
        return {"data": [grid | look | scale], "layout": layout}

    return (
        drawn(rates, ".0%", colorscale=_WIN_COLOURS, zmax=1),
        drawn(battles, "~s", colorscale=_COUNT_COLOURS, zmax=max(5, *map(max, battles))),
    )


def over_time(history: History, models: list[ModelRow]) -> Json:
    """The leaders in colour, and the others in grey behind them."""
    dated = history["dated"]
    moments = [f"{datetime.fromtimestamp(at, UTC):%F %T}" if dated else at for at in history["moments"]]
    shown = [row["model"] for row in models[:MAX_LINES] if row["model"] in history["ratings"]]
    lines = []
    for place, (model, label) in enumerate(zip(shown, short_labels(shown), strict=True)):
        is_leader = place < len(COLOURS)
        line = {"color": COLOURS[place], "width": 2} if is_leader else {"color": GREY, "width": 0.5}
        lines.append(
            {"x": moments, "y": history["ratings"][model], "name": label, "text": literal(model)}
            | {"mode": "lines+markers" if is_leader else "lines", "line": line, "marker": {"size": 4}}
            | {"hovertemplate": "%{text}<br>%{y:.0f}<extra></extra>", "showlegend": is_leader}
        )
    layout = {
        "xaxis": {"title": {"text": "Date (UTC)" if dated else "Votes, in stored order"}},
        "yaxis": {"title": {"text": "Plain rating"}},
        "legend": {"orientation": "h", "yanchor": "bottom", "y": 1, "traceorder": "reversed"},
        "height": 480,
    }
    return {"data": lines[::-1], "layout": layout}
