"""A report's charts as plotly figures."""

from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from arena.findings.document import Chart, Point
from arena_benchmarks.records import Interval
from arena_ui.plots import literal, short_label, styled

PLAIN, MARKED, WHISKER = "#4c78dd", "#e8730c", "rgba(128, 128, 128, 0.7)"
MAX_LABELS = 14  # beyond this only marked points keep theirs; the others show on hover


def figure(chart: Chart) -> go.Figure:
    drawn = go.Figure(_rows(chart) if chart.y_title is None else _scatter(chart))
    styled(drawn)
    drawn.update_layout(showlegend=False, margin={"l": 8, "r": 16, "t": 16, "b": 8}, dragmode=False)
    drawn.update_xaxes(title_text=literal(chart.x_title), automargin=True, zeroline=False)
    drawn.update_yaxes(title_text=literal(chart.y_title or ""), automargin=True, zeroline=False)
    if chart.y_title is None:
        places = list(range(len(chart.points)))
        drawn.update_yaxes(tickvals=places, ticktext=[short_label(point.label) for point in chart.points])
        drawn.update_yaxes(range=[len(places) - 0.5, -0.5], showgrid=False, ticklabelstandoff=8)
    for x in chart.guides:
        drawn.add_vline(x, line={"color": WHISKER, "dash": "dot"})
    xs = [point.x for point in chart.points]
    if chart.frontier and min(xs) > 0:
        ticks = 1 if max(xs) > 50 * min(xs) else "D2"  # at each power of ten, or also at its 2 and 5
        drawn.update_xaxes(type="log", dtick=ticks, tickformat="~r")
    return drawn.update_layout(height=80 + 26 * len(chart.points) if chart.y_title is None else 400)


def _rows(chart: Chart) -> list[go.Scatter]:
    return [_dots(chart.points, y=list(range(len(chart.points))), mode="markers")]


def _scatter(chart: Chart) -> list[go.Scatter]:
    points = chart.points
    ys = [point.y for point in points]
    middle = sorted(point.x for point in points)[(len(points) - 1) // 2]
    upwards = sorted(range(len(points)), key=ys.__getitem__)  # neighbours' labels go above and below in turn
    heights = {at: ("top", "bottom")[place % 2] for place, at in enumerate(upwards)}
    dots = _dots(
        points,
        y=ys,
        error_y=_whiskers(ys, [point.y_interval for point in points]),
        mode="markers+text",
        text=[
            short_label(point.label) if point.marked or len(points) <= MAX_LABELS else "" for point in points
        ],
        textposition=[
            f"{heights[at]} {'left' if one.x > middle else 'right'}" for at, one in enumerate(points)
        ],
        textfont={"size": 11},
        cliponaxis=False,
    )
    steps = sorted((point.x, point.y) for point in points if point.marked and chart.frontier)
    line = {"color": MARKED, "shape": "hv", "dash": "dot", "width": 1.5}
    x, y = [step[0] for step in steps], [step[1] for step in steps]
    return [go.Scatter(x=x, y=y, mode="lines", line=line, hoverinfo="skip"), dots]


def _dots(points: Sequence[Point], **more: Any) -> go.Scatter:
    xs = [point.x for point in points]
    return go.Scatter(
        x=xs,
        error_x=_whiskers(xs, [point.x_interval for point in points]),
        marker={"size": 9, "color": [MARKED if point.marked else PLAIN for point in points]},
        hovertext=[literal(point.label) for point in points],
        hoverinfo="text+x+y" if "text" in more else "text+x",
        **more,
    )


def _whiskers(values: Sequence[float], intervals: Sequence[Interval | None]) -> dict[str, Any]:
    spans = [(value, *(bounds or (value, value))) for value, bounds in zip(values, intervals, strict=True)]
    return {
        "array": [high - value for value, _, high in spans],
        "arrayminus": [value - low for value, low, _ in spans],
        "color": WHISKER,
        "width": 0,
        "thickness": 1.5,
    }
