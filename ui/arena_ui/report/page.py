"""A finding as HTML: pieces for the pages, and one file that fetches nothing."""

import re
from datetime import date
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader
from markupsafe import Markup, escape

from arena.findings.document import Chart, Finding
from arena_ui import plots

_HERE = Path(__file__).parent
_TEMPLATES = Environment(
    loader=FileSystemLoader(_HERE), autoescape=True, trim_blocks=True, lstrip_blocks=True
)


def _commands(text: str) -> Markup:
    return Markup(re.sub(r"`(arena [^`]+)`", r"<code>\1</code>", str(escape(text))))


def _chart(chart: Chart) -> Markup:
    from arena_ui.report.charts import figure

    return plots.embedded(figure(chart))


_TEMPLATES.globals["chart"] = _chart
_TEMPLATES.filters["commands"] = _commands
CSS = (_HERE / "report.css").read_text(encoding="utf-8")
show: Any = _TEMPLATES.get_template("parts.html").module  # its macros, as functions


def whole_file(report: Finding[Any], site: str = "") -> bytes:
    """`site` is the address that links to runs and items lead to."""
    parts = [(part, _plot(part) if isinstance(part, Chart) else None) for part in report.shown_parts()]
    text = _TEMPLATES.get_template("file.html").render(
        report=report,
        parts=parts,
        site=site.rstrip("/"),
        css=Markup(CSS),
        plotly=_plotly() if any(plot for _, plot in parts) else None,
        today=date.today().isoformat(),
    )
    return text.encode(errors="replace")  # a model's text may hold a lone surrogate


def _plot(chart: Chart) -> Markup:
    from arena_ui.report.charts import figure

    config = {"displayModeBar": False, "responsive": True}
    return Markup(figure(chart).to_html(full_html=False, include_plotlyjs=False, config=config))


def _plotly() -> Markup:
    from plotly.offline import get_plotlyjs

    return Markup(get_plotlyjs())
