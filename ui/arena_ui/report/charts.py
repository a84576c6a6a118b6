"""A report's charts as Plotly's figures."""

import math
from collections.abc import Sequence
from dataclasses import replace

from arena.findings.document import Chart, Point
from arena_benchmarks.records import Interval
from arena_ui.plots import COLOURS, GREY, Json, literal, short_labels

PLAIN, MARKED = COLOURS[0], "#e8730c"
MAX_LABELS = 24  # beyond this only marked points keep theirs; the others show on hover
FREE_GAP = 4  # a logarithmic axis has no 0, so what is free stands this many times below the cheapest


def figure(chart: Chart) -> Json:
    points, labels = chart.points, short_labels([point.label for point in chart.points])
    x_axis: Json = {"title": {"text": literal(chart.x_title)}}
    guide = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "line": {"color": GREY, "dash": "dot"}}
    layout = {"showlegend": False, "shapes": [guide | {"x0": x, "x1": x} for x in chart.guides]}
    if chart.y_title is None:
        rows = list(range(len(points)))
        y_axis = {"tickvals": rows, "ticktext": labels, "range": [len(rows) - 0.5, -0.5], "showgrid": False}
        layout |= {"xaxis": x_axis, "yaxis": y_axis | {"ticklabelstandoff": 8}, "height": 80 + 26 * len(rows)}
        return {"data": [_dots(points) | {"y": rows, "hovertext": _hover(points, False)}], "layout": layout}
    hover = _hover(points, True)
    if chart.frontier and (prices := [point.x for point in points if point.x > 0]):
        free = min(prices) / FREE_GAP
        points = [point if point.x > 0 else replace(point, x=free, x_interval=None) for point in points]
        x_axis |= _price_axis(prices, free if len(prices) < len(points) else None)
    elif [point.x for point in points] == list(range(1, len(points) + 1)):  # places in an order
        x_axis |= {"dtick": math.ceil(len(points) / 10), "range": [0.5, len(points) + 0.5]}
    ys = [point.y for point in points]
    marked_first = sorted(range(len(points)), key=lambda at: not points[at].marked)
    named = [[at, labels[at]] for at in marked_first if points[at].marked or len(points) <= MAX_LABELS]
    dots = _dots(points) | {"y": ys, "hovertext": hover, "meta": {"labels": named}}
    dots["error_y"] = _whiskers(ys, [point.y_interval for point in points])
    steps = sorted((point.x, point.y) for point in points if point.marked and chart.frontier)
    frontier = {"x": [x for x, _ in steps], "y": [y for _, y in steps], "mode": "lines", "hoverinfo": "skip"}
    line = {"color": MARKED, "shape": "hv", "dash": "dot", "width": 1.5}
    layout |= {"xaxis": x_axis, "yaxis": {"title": {"text": literal(chart.y_title)}}, "height": 400}
    return {"data": [frontier | {"line": line}, dots], "layout": layout}


def _price_axis(prices: Sequence[float], free: float | None) -> Json:
    low, high = min(prices) / 2, max(prices) * 2
    steps = (1,) if high > 200 * low else (1, 3) if high > 30 * low else (1, 2, 5)
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    ticks = {
        step * 10.0**power: f"{step * 10.0**power:,.{max(0, -power)}f}"
        for power in powers
        for step in steps
        if low <= step * 10.0**power <= high
    } | ({free: "free"} if free else {})
    ends = [math.log10(free / 1.5 if free else low), math.log10(high)]
    return {"type": "log", "tickvals": list(ticks), "ticktext": list(ticks.values()), "range": ends}


def _hover(points: Sequence[Point], has_y: bool) -> list[str]:
    return [f"{literal(one.label)}<br>{one.x:,.4g}" + f"; {one.y:,.4g}" * has_y for one in points]


def _dots(points: Sequence[Point]) -> Json:
    xs = [point.x for point in points]
    return {
        "x": xs,
        "mode": "markers",
        "error_x": _whiskers(xs, [point.x_interval for point in points]),
        "marker": {"size": 9, "color": [MARKED if point.marked else PLAIN for point in points]},
        "hoverinfo": "text",
        "cliponaxis": False,
    }


def _whiskers(values: Sequence[float], intervals: Sequence[Interval | None]) -> Json:
    spans = [(value, *(bounds or (value, value))) for value, bounds in zip(values, intervals, strict=True)]
    return {
        "array": [high - value for value, _, high in spans],
        "arrayminus": [value - low for value, low, _ in spans],
        "color": GREY,
        "width": 0,
        "thickness": 1.5,
    }
