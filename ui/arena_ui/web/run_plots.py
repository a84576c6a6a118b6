"""Plots of a run's breakdowns."""

from collections.abc import Mapping
from html import escape

import plotly.graph_objects as go

from arena.runs.views import Group, RunView
from arena_ui.plots import COLOURS, styled

CROSS = " × "


def breakdown_plot(run: RunView) -> go.Figure | None:
    """A heat map for a breakdown along two axes, a radar for MT-Bench, else one breakdown's intervals."""
    breakdowns = {tag: groups for tag, groups in run["breakdowns"].items() if len(groups) > 1}
    if not breakdowns:
        return None
    metric = escape(run["metric"] or "score")
    if crossed := next((tag for tag in breakdowns if CROSS in tag), None):
        return styled(_heat_map(crossed, breakdowns[crossed], metric))
    if run["benchmark"] == "mt-bench" and len(breakdowns.get("category", ())) > 2:
        return styled(_radar(breakdowns["category"], metric))
    tag = min(breakdowns, key=lambda tag: len(breakdowns[tag]) > 20)
    figure = _intervals(
        {name: (group["score"], group["interval"]) for name, group in breakdowns[tag].items()}
    )
    return styled(
        figure.update_layout(title=f"By {escape(tag)}", xaxis_title=f"{metric}, with its 95% interval")
    )


def _heat_map(tag: str, groups: Mapping[str, Group], metric: str) -> go.Figure:
    cells = {tuple(name.split(CROSS, 1)): group["score"] for name, group in groups.items()}
    columns, rows = (list(dict.fromkeys(cell[axis] for cell in cells)) for axis in (0, 1))
    scores = [[cells.get((column, row)) for column in columns] for row in rows]
    labels = [["none" if score is None else f"{score:.0f}" for score in row] for row in scores]
    scale = {"zmin": 0, "zmax": 100, "colorscale": "RdYlBu", "colorbar": {"title": metric, "thickness": 12}}
    heat = go.Heatmap(
        x=list(map(escape, columns)),
        y=list(map(escape, rows)),
        z=scores,
        text=labels,
        texttemplate="%{text}",
        xgap=2,
        ygap=2,
        **scale,
    )
    across, down = escape(tag).split(CROSS, 1)
    return go.Figure(heat).update_layout(
        title=f"By {across} and {down}<br><sup>A blank cell has no score: see the warnings</sup>",
        xaxis={"title": across, "type": "category", "showgrid": False},
        yaxis={"title": down, "type": "category", "autorange": "reversed", "showgrid": False},
        margin_t=70,
    )


def _radar(groups: Mapping[str, Group], metric: str) -> go.Figure:
    names = [*groups, next(iter(groups))]  # the first again, to close the outline
    scores = [groups[name]["score"] for name in names]
    top = 10 if max(score or 0 for score in scores) <= 10 and "win" not in metric else 100
    figure = go.Figure(
        go.Scatterpolar(r=scores, theta=list(map(escape, names)), fill="toself", connectgaps=True)
    )
    return figure.update_layout(
        title=f"{metric} by category",
        polar_radialaxis_range=[0, top],
        margin={"l": 80, "r": 80, "b": 40, "t": 70},
    )


def _intervals(rows: Mapping[str, tuple[float | None, list[float] | None]]) -> go.Figure:
    known = {
        escape(name): (score, *bounds)
        for name, (score, bounds) in rows.items()
        if score is not None and bounds
    }
    errors = {
        "array": [high - score for score, _, high in known.values()],
        "arrayminus": [score - low for score, low, _ in known.values()],
    }
    points = go.Scatter(
        x=[score for score, _, _ in known.values()],
        y=list(known),
        mode="markers",
        error_x=errors,
        marker={"size": 9, "color": COLOURS[0]},
    )
    return go.Figure(points).update_layout(
        yaxis={"type": "category", "autorange": "reversed"}, height=150 + 28 * len(known)
    )
