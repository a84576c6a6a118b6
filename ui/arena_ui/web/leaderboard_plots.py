"""The Leaderboard page's plots. Models stand at numbered places, so a name is only ever a label."""

from datetime import UTC, datetime
from typing import Any

import plotly.graph_objects as go

from arena.ratings.board import Board, ModelRow
from arena.ratings.history import History
from arena_ui.plots import COLOURS, TEXT, literal, short_label, styled

MAX_ROWS = 60
MAX_IN_HEAT_MAP = 20
_WIN_COLOURS = [[0, "#d97706"], [0.5, "#e5e7eb"], [1, "#4f46e5"]]
_COUNT_COLOURS = [[0, "#ccfbf1"], [1, "#0f766e"]]


def intervals(models: list[ModelRow]) -> go.Figure:
    rows = models[:MAX_ROWS]
    places = list(range(len(rows)))
    whiskers = {
        "array": [row["interval"][1] - row["rating"] for row in rows],
        "arrayminus": [row["rating"] - row["interval"][0] for row in rows],
        "width": 3,
    }
    hover = [
        "{}<br>{:.0f} ({:.0f} to {:.0f})".format(literal(r["model"]), r["rating"], *r["interval"])
        for r in rows
    ]
    dots: dict[str, Any] = {"y": places, "mode": "markers", "hoverinfo": "text"}
    figure = go.Figure(
        go.Scatter(x=[row["rating"] for row in rows], error_x=whiskers, text=hover, name="This board", **dots)
    )
    plain = [row["plain"]["rating"] for row in rows if "plain" in row]
    if plain:
        marker = {"symbol": "diamond-open", "color": COLOURS[2], "size": 8}
        figure.add_scatter(
            x=plain, text=[f"Plain: {r:.0f}" for r in plain], marker=marker, name="Plain", **dots
        )
    figure.update_xaxes(title_text="Rating, 95% interval")
    figure.update_yaxes(**_names(rows), range=[len(rows) - 0.5, -0.5], zeroline=False)
    figure.update_layout(showlegend=bool(plain), legend={"orientation": "h", "yanchor": "bottom", "y": 1})
    return _finished(figure, 110 + 24 * len(rows))


def heat_maps(board: Board, models: list[ModelRow]) -> tuple[go.Figure, go.Figure]:
    """Win rates, and numbers of battles."""
    rows = models[:MAX_IN_HEAT_MAP]
    names = [row["model"] for row in rows]
    rates, battles = (grid.tolist() for grid in board.head_to_head(names))
    hover = [
        [
            f"{literal(model)}<br>against {literal(other)}<br>{rate:.0%} of {n:,.0f} battles" if n else ""
            for other, rate, n in zip(names, row_rates, row_battles, strict=True)
        ]
        for model, row_rates, row_battles in zip(names, rates, battles, strict=True)
    ]

    def drawn(cells: list[list[float]], number_format: str, **scale: Any) -> go.Figure:
        met = [
            [cell if n else None for cell, n in zip(*line, strict=True)]
            for line in zip(cells, battles, strict=True)
        ]
        bar = {"orientation": "h", "thickness": 8, "tickformat": number_format, "outlinewidth": 0}
        cell_look: dict[str, Any] = {"xgap": 1, "ygap": 1, "hoverongaps": False, "hoverinfo": "text"}
        figure = go.Figure(go.Heatmap(z=met, text=hover, colorbar=bar, **cell_look, **scale))
        figure.update_xaxes(
            **_names(rows), title_text="Opponent", tickangle=-90, showgrid=False, zeroline=False
        )
        figure.update_yaxes(**_names(rows), autorange="reversed", showgrid=False, zeroline=False)
        return _finished(figure, 280 + 16 * len(rows))

    return (
        drawn(rates, ".0%", colorscale=_WIN_COLOURS, zmin=0, zmax=1),
        drawn(battles, "~s", colorscale=_COUNT_COLOURS, zmin=0, zmax=max(5, *map(max, battles))),
    )


def over_time(history: History, models: list[ModelRow]) -> go.Figure:
    """The leaders in colour, and the others in grey behind them."""
    moments = [datetime.fromtimestamp(at, UTC) if history["dated"] else at for at in history["moments"]]
    figure = go.Figure()
    shown = [row["model"] for row in models[:MAX_ROWS] if row["model"] in history["ratings"]]
    for place, model in reversed(list(enumerate(shown))):
        is_leader = place < len(COLOURS)
        figure.add_scatter(
            x=moments,
            y=history["ratings"][model],
            name=short_label(model),
            text=literal(model),
            hovertemplate="%{text}<br>%{y:.0f}<extra></extra>",
            mode="lines+markers" if is_leader else "lines",
            line={"color": COLOURS[place], "width": 2} if is_leader else {"color": TEXT, "width": 0.5},
            marker={"size": 4},
            showlegend=is_leader,
        )
    figure.update_xaxes(title_text="Date (UTC)" if history["dated"] else "Votes, in stored order")
    figure.update_yaxes(title_text="Plain rating")
    figure.update_layout(legend={"orientation": "h", "yanchor": "bottom", "y": 1, "traceorder": "reversed"})
    return _finished(figure, 480)


def _finished(figure: go.Figure, height: int) -> go.Figure:
    return styled(figure).update_layout(
        height=height, dragmode=False, margin={"l": 8, "r": 8, "t": 32, "b": 8}
    )


def _names(rows: list[ModelRow]) -> dict[str, Any]:
    labels = [short_label(row["model"]) for row in rows]
    return {"tickvals": list(range(len(rows))), "ticktext": labels, "tickfont": {"size": 11}}
