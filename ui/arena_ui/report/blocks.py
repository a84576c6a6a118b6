"""A finding on a page of the site."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

import gradio as gr
from markupsafe import Markup
from plotly.graph_objects import Figure

from arena.findings.document import Chart, Finding
from arena_ui.plots import styled
from arena_ui.report import charts
from arena_ui.report.page import show
from arena_ui.web.common import safe

Shown = tuple[Finding[Any] | None, Markup]  # the finding, and what stands above it
WORKING: Shown = (None, Markup('<p class="muted">Working…</p>'))


def area(page: gr.Blocks, shown: gr.State) -> None:
    """Draws whatever `shown` holds, here."""
    gr.render([shown], [page.load, shown.change], trigger_mode="always_last", show_progress="hidden")(_draw)


def file_link(route: str, query: Mapping[str, object]) -> Markup:
    link = Markup('<p style="text-align: right"><a href="{}" download>Download as one HTML file</a></p>')
    return link.format(f"{route}?{urlencode({**query, 'format': 'html'}, doseq=True)}")


def _draw(shown: Shown) -> None:
    finding, above = shown
    gr.HTML(above + (safe(show.opening(finding)) if finding else ""))
    if finding is None:
        return
    for part in finding.shown_parts():
        if isinstance(part, Chart):
            gr.HTML(safe(show.caption(part)))
            gr.Plot(styled(Figure(charts.figure(part))), show_label=False, container=False)
        else:
            gr.HTML(safe(show.text_part(part)))
    gr.HTML(safe(show.closing(finding)))
