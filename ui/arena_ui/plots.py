"""One look for every plot. A figure is Plotly's JSON, which plots.js draws in the page's own colours."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from html import escape
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from markupsafe import Markup

Json = dict[str, Any]
COLOURS = ["#6366f1", "#0d9488", "#d97706", "#db2777", "#0284c7", "#65a30d", "#9333ea", "#dc2626"]
GREY = "rgba(128, 140, 160, 0.7)"
_LABEL_LENGTH = 28
_CLEAR = "rgba(0, 0, 0, 0)"
_LINES = dict.fromkeys(("gridcolor", "linecolor"), "rgba(128, 140, 160, 0.22)")
_AXIS = _LINES | {"zeroline": False, "automargin": True, "fixedrange": True, "title": {"standoff": 10}}
_LOOK = {
    "layout": {
        "font": {"family": "system-ui, sans-serif", "size": 12},
        "paper_bgcolor": _CLEAR,
        "plot_bgcolor": _CLEAR,
        "colorway": COLOURS,
        "margin": {"l": 8, "r": 12, "t": 12, "b": 8},
        "title": {"x": 0.01, "font": {"size": 15}},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
        "polar": {"bgcolor": _CLEAR, "angularaxis": _LINES, "radialaxis": _LINES},
        "hoverlabel": {"bgcolor": "#1e293b", "font": {"color": "#f1f5f9"}},
    }
}


def embedded(figure: Mapping[str, Any]) -> Markup:
    """For `script` to draw."""
    text = json.dumps({"data": figure["data"], "layout": figure["layout"] | {"template": _LOOK}})
    plot = Markup('<div class="plot" style="height: {}px" data-figure="{}"></div>')
    return plot.format(figure["layout"].get("height", 400), text)


@cache
def script() -> str:
    """Plotly, and what draws each embedded figure with it."""
    plotly = Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))
    return ";\n".join(path.read_text("utf-8") for path in (plotly, Path(__file__).with_suffix(".js")))


def literal(text: str) -> str:
    """Plotly reads tags, TeX and %{templates} in its labels."""
    printable = "".join(character if character.isprintable() else "\ufffd" for character in text)
    return escape(printable, quote=False).replace("$", "&#36;").replace("%", "&#37;")


def short_labels(names: Sequence[str]) -> list[str]:
    """Each name as short as it can be while no other reads the same."""
    forms = {name: _forms(name) for name in names}
    while True:
        uses = Counter(own[0] for own in forms.values())
        clashing = [own for own in forms.values() if uses[own[0]] > 1 and len(own) > 1]
        if not clashing:
            return [literal(forms[name][0]) for name in names]
        for own in clashing:
            del own[0]


def _forms(name: str) -> list[str]:
    """Shortest first. The maker goes first, then the middle: names often differ only at the end."""

    def cut(text: str, most: int) -> str:
        return text if len(text) <= most else f"{text[: most - 9]}…{text[-8:]}"

    if len(name) <= _LABEL_LENGTH:
        return [name]
    if len(parts := re.split(r"( \+ |, then )", name)) > 1:  # a cascade, of which each model must show
        return ["".join(cut(part.rpartition("/")[2] or part, 22) for part in parts), name]
    bare = name.rpartition("/")[2] or name
    return [cut(bare, _LABEL_LENGTH), cut(bare, 40), cut(name, 40), name]
