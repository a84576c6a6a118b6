"""The Compare page: any two runs, question by question."""

from typing import Any

import gradio as gr
from markupsafe import Markup

from arena import wording
from arena.decisions.compare import compare
from arena.errors import InputError
from arena.runs import queries
from arena.service import Service
from arena_ui.web.common import friendly, notices, require, sign_in_notice
from arena_ui.web.run_html import parts
from arena_ui.web.run_plots import difference_plot

OWN_RULE = ""
TOO_FEW = Markup(
    '<p class="muted">This needs two runs on the same questions. <a href="/runs">Start a run</a> with two '
    "models.</p>"
)


def build(page: gr.Blocks, service: Service) -> None:
    gr.HTML('<h2>Compare two runs</h2><p class="muted">Is the difference real, and what does it cost?</p>')
    with gr.Row(visible=False) as choosers:
        first, second = (gr.Dropdown(label=f"Run {side}", scale=3, min_width=280) for side in "AB")
        rule = gr.Dropdown([("The runs' own", OWN_RULE)], label="Rule", allow_custom_value=True)
    summary = gr.HTML(elem_classes="runs")
    plot = gr.Plot(visible=False, show_label=False)
    items = gr.HTML(elem_classes="runs")

    @friendly
    def show(a: str, b: str, chosen: str, request: gr.Request) -> dict[Any, Any]:
        require(request, "run")
        try:
            runs = queries.get_run(service, a or ""), queries.get_run(service, b or "")
            rules = list(queries.benchmark_of(runs[0]).rules)
            chosen = chosen if chosen in rules else OWN_RULE
            found = compare(service, *runs, chosen or None)
        except InputError as error:
            return {summary: notices([error]), plot: gr.Plot(visible=False), items: ""}
        return {
            rule: gr.Dropdown([("The runs' own", OWN_RULE), *rules], value=chosen),
            summary: parts.comparison(found),
            plot: gr.Plot(difference_plot(found), visible=True),
            items: parts.differences(found),
        }

    @friendly
    def open_page(request: gr.Request) -> dict[Any, Any]:
        if notice := sign_in_notice(request, "run"):
            return {summary: notice}
        runs = {run.id: run for run in queries.finished_runs(service) if run.score is not None}
        query = dict(request.query_params)
        # Unless the address names them, the newest two runs that share a benchmark.
        pairs = (
            (a.id, b.id)
            for b in runs.values()
            for a in runs.values()
            if a is not b and a.benchmark == b.benchmark
        )
        pair = next((pair for pair in pairs if pair[0] == query.get("a", pair[0])), None)
        pair = (query["a"], query["b"]) if query.get("a") in runs and query.get("b") in runs else pair
        if pair is None:
            return {summary: TOO_FEW}
        choices = [
            (f"{run.benchmark} · {run.model} · {wording.number(run.score)} · {run.id}", run.id)
            for run in runs.values()
        ]
        shown = {
            choosers: gr.Row(visible=True),
            first: gr.Dropdown(choices, value=pair[0]),
            second: gr.Dropdown(choices, value=pair[1]),
        }
        return shown | show(*pair, query.get("rule", OWN_RULE), request)

    outputs = [rule, summary, plot, items]
    page.load(
        open_page,
        outputs=[choosers, first, second, *outputs],
        api_visibility="private",
        show_progress="hidden",
    )
    gr.on(
        [first.input, second.input, rule.input],
        show,
        [first, second, rule],
        outputs,
        api_visibility="private",
        show_progress="minimal",
    )
