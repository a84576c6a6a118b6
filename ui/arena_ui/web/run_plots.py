"""The picture of a run's breakdowns."""

from collections.abc import Mapping

from arena.findings.document import Chart, Point
from arena.runs.views import Group, RunView
from arena_ui.plots import Json, literal
from arena_ui.report import charts

CROSS = " × "
MAX_GROUPS = 60


def breakdown_plot(run: RunView) -> tuple[str, Json] | None:
    """With its title: a heat map along two axes, a radar for MT-Bench, else one breakdown's intervals."""
    breakdowns = {tag: groups for tag, groups in run["breakdowns"].items() if len(groups) > 1}
    metric = run["metric"] or "score"
    if crossed := next((tag for tag in breakdowns if CROSS in tag), None):
        return f"By {crossed.replace(CROSS, ' and ')}", _heat_map(crossed, breakdowns[crossed], metric)
    if run["benchmark"] == "mt-bench" and len(breakdowns.get("category", ())) > 2:
        return "By category", _radar(breakdowns["category"], metric)
    tag = min(breakdowns, key=lambda tag: len(breakdowns[tag]) > 20, default=None)
    if tag is None or len(breakdowns[tag]) > MAX_GROUPS:
        return None
    points = [
        Point(name, group["score"], x_interval=(bounds[0], bounds[1]))
        for name, group in breakdowns[tag].items()
        if group["score"] is not None and (bounds := group["interval"])
    ]
    guides = [] if run["score"] is None else [run["score"]]
    chart = Chart("", points, f"{metric}, with its 95% interval", guides=guides)
    return (f"By {tag}", charts.figure(chart)) if points else None


def _heat_map(tag: str, groups: Mapping[str, Group], metric: str) -> Json:
    cells = {tuple(name.split(CROSS, 1)): group["score"] for name, group in groups.items()}
    columns, rows = (list(dict.fromkeys(cell[axis] for cell in cells)) for axis in (0, 1))
    scores = [[cells.get((column, row)) for column in columns] for row in rows]
    heat = {
        "type": "heatmap",
        "x": list(map(literal, columns)),
        "y": list(map(literal, rows)),
        "z": scores,
        "text": [["none" if score is None else f"{score:.0f}" for score in row] for row in scores],
        "texttemplate": "%{text}",
        "colorscale": [[0, "#d73027"], [0.5, "#ffffbf"], [1, "#4575b4"]],
        "colorbar": {"title": {"text": literal(metric)}, "thickness": 12},
    } | {"zmin": 0, "zmax": 100, "xgap": 2, "ygap": 2}
    across, down = (
        {"title": {"text": literal(name)}, "type": "category", "showgrid": False}
        for name in tag.split(CROSS, 1)
    )
    return {"data": [heat], "layout": {"xaxis": across, "yaxis": down | {"autorange": "reversed"}}}


def _radar(groups: Mapping[str, Group], metric: str) -> Json:
    names = [*groups, next(iter(groups))]  # the first again, to close the outline
    scores = [groups[name]["score"] for name in names]
    top = 10 if max(score or 0 for score in scores) <= 10 and "win" not in metric else 100
    outline = {"type": "scatterpolar", "r": scores, "theta": list(map(literal, names)), "fill": "toself"}
    layout = {"polar": {"radialaxis": {"range": [0, top]}}, "margin": {"l": 80, "r": 80, "b": 40, "t": 40}}
    return {"data": [outline | {"connectgaps": True}], "layout": layout}
