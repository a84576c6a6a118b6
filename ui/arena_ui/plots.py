"""One look for every plot. A clear background and mid-tone greys suit light and dark."""

import json
from collections.abc import Mapping
from functools import cache
from html import escape
from importlib.metadata import distribution
from pathlib import Path
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

COLOURS = ["#6366f1", "#0d9488", "#d97706", "#db2777", "#0284c7", "#65a30d", "#9333ea", "#dc2626"]
TEXT = "#748398"
_LABEL_LENGTH = 24
_GRID = "rgba(128, 140, 160, 0.25)"
_CLEAR = "rgba(0, 0, 0, 0)"


def styled(figure: "Figure") -> "Figure":
    """Set as the figure's template, so whatever the figure sets itself wins."""
    lines = {"gridcolor": _GRID, "linecolor": _GRID}
    axis = lines | {"zerolinecolor": _GRID, "automargin": True, "title": {"standoff": 10}}
    figure.layout.template = {
        "layout": {
            "font": {"family": "system-ui, sans-serif", "size": 13, "color": TEXT},
            "paper_bgcolor": _CLEAR,
            "plot_bgcolor": _CLEAR,
            "colorway": COLOURS,
            "margin": {"l": 16, "r": 16, "t": 48, "b": 16},
            "title": {"x": 0.01, "font": {"size": 15}},
            "xaxis": axis,
            "yaxis": axis,
            "polar": {"bgcolor": _CLEAR, "angularaxis": lines, "radialaxis": lines},
            "hoverlabel": {"bgcolor": "#1e293b", "font": {"color": "#f1f5f9"}},
            "modebar": {"bgcolor": _CLEAR, "color": TEXT, "activecolor": COLOURS[0]},
        }
    }
    return figure


def embedded(figure: "Figure | Mapping[str, Any]") -> Markup:
    """For `script` to draw."""
    text = json.dumps(figure) if isinstance(figure, Mapping) else figure.to_json()
    height = json.loads(text)["layout"].get("height", 400)
    return Markup('<div class="plot" style="height: {}px" data-figure="{}"></div>').format(height, text)


@cache
def script() -> str:
    """Plotly, and what draws each embedded figure with it."""
    plotly = Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))
    return ";\n".join(path.read_text("utf-8") for path in (plotly, Path(__file__).with_suffix(".js")))


def literal(text: str) -> str:
    """Plotly reads tags, TeX and %{templates} in its labels."""
    printable = "".join(character if character.isprintable() else "\ufffd" for character in text)
    return escape(printable, quote=False).replace("$", "&#36;").replace("%", "&#37;")


def short_label(name: str) -> str:
    """Keeps both ends, since models' names often differ only in the last."""
    half = _LABEL_LENGTH // 2
    return literal(name if len(name) <= _LABEL_LENGTH else f"{name[:half]}…{name[1 - half :]}")
