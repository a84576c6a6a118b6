"""The Compare page: any two runs, question by question. The address holds the whole view."""

from typing import Any

import gradio as gr
from markupsafe import Markup

from arena import wording
from arena.decisions.compare import compare
from arena.decisions.layout import comparison_finding
from arena.decisions.outcome import decision_of
from arena.decisions.pairing import latest_pair
from arena.errors import InputError
from arena.jobs.views import get_job
from arena.runs import queries
from arena.service import Service
from arena_ui.report.blocks import WORKING, area, file_link
from arena_ui.web.common import friendly, notices, require, sign_in_notice

OWN_RULE = ("The runs' own", "")
QUIET: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden"}
TOO_FEW = Markup(
    '<p class="muted">This needs two runs on the same questions. <a href="/runs">Start a run</a> with two '
    "models.</p>"
)
TO_ADDRESS = """(a, b, rule, margin) => {
    const view = Object.entries({a, b, rule, margin}).filter(([, value]) => value);
    if (a && b) history.replaceState(null, "", location.pathname + "?" + new URLSearchParams(view));
}"""


def build(page: gr.Blocks, service: Service) -> None:
    gr.HTML('<h2>Compare two runs</h2><p class="muted">Is the difference real, and what does it cost?</p>')
    with gr.Row(visible=False) as choosers:
        first, second = (gr.Dropdown(label=f"Run {side}", scale=3, min_width=280) for side in "AB")
        rule = gr.Dropdown([OWN_RULE], label="Rule", allow_custom_value=True)
        margin = gr.Textbox(label="Margin, in points", placeholder="0", max_lines=1)
    shown = gr.State(WORKING)
    area(page, shown)

    @friendly
    def show(a: str, b: str, chosen: str, points: str, request: gr.Request) -> dict[Any, Any]:
        require(request, "run")
        try:
            runs = queries.get_run(service, a or ""), queries.get_run(service, b or "")
            rules = list(queries.benchmark_of(runs[0]).rules)
            chosen = chosen if chosen in rules else ""
            found = compare(service, *runs, chosen or None, wording.typed_number(points, "the margin") or 0.0)
        except InputError as error:
            return {shown: (None, notices([error]))}
        view = {"a": a, "b": b, "margin": found["margin"]} | ({"rule": chosen} if chosen else {})
        return {
            rule: gr.Dropdown([OWN_RULE, *rules], value=chosen),
            shown: (comparison_finding(found), file_link("/api/v1/compare", view)),
        }

    @friendly
    def open_page(request: gr.Request) -> dict[Any, Any]:
        if notice := sign_in_notice(request, "run"):
            return {shown: (None, notice)}
        asked = dict(request.query_params)
        if job_id := asked.get("job"):
            found = decision_of(service, get_job(service, job_id))
            return {shown: (found, file_link(f"/api/v1/decisions/{found.figures['job']}", {}))}
        runs = [run for run in queries.finished_runs(service) if run.score is not None]
        a, b = latest_pair(runs, asked.get("a"), asked.get("b"))
        known = {
            run.id: f"{run.benchmark} · {run.model} · {wording.number(run.score)} · {run.id}" for run in runs
        }
        if not (a and b) and (a or b) in (None, *known):
            return {shown: (None, TOO_FEW)}
        choices = [(label, run_id) for run_id, label in known.items()]
        return {
            choosers: gr.Row(visible=True),
            first: gr.Dropdown(choices, value=a if a in known else None),
            second: gr.Dropdown(choices, value=b if b in known else None),
            margin: asked.get("margin", ""),
        } | show(a or b or "", b or "", asked.get("rule", ""), asked.get("margin", ""), request)

    view = [first, second, rule, margin]
    opened = page.load(open_page, outputs=[choosers, *view, shown], **QUIET)
    edits = [first.input, second.input, rule.input, margin.submit, margin.blur]
    edited = gr.on(edits, show, view, [rule, shown], trigger_mode="always_last", **QUIET)
    for event in (opened, edited):
        event.then(None, view, js=TO_ADDRESS, **QUIET)
