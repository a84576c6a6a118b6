"""The Reports page."""

from pathlib import Path
from typing import Any

import gradio as gr
from markupsafe import Markup

from arena.errors import InputError
from arena.judging.audit import CALLS_PER_PAIR, audit_judge
from arena.judging.probes import USUAL_AUDIT_PAIRS
from arena.reports.audit.report import judge_report
from arena.reports.build import REPORTS, build_report
from arena.reports.correlation.report import correlation_report
from arena.reports.correlation.score_table import read_score_table
from arena.reports.query import ReportQuery
from arena.service import Service
from arena.store.votes import LIVE_POOL
from arena.votes.counts import pools
from arena.wording import typed_number
from arena_ui.report.blocks import WORKING, Shown, area, file_link
from arena_ui.report.page import CSS
from arena_ui.web.common import caller, friendly, notices, require, sign_in_notice

__all__ = ["CSS", "build"]

PROGRESS = gr.Progress()  # as a default value, it asks Gradio for a progress bar
PRIVATE: dict[str, Any] = {"api_visibility": "private"}
TYPED: dict[str, Any] = {"max_lines": 1, "info": "Enter applies it"}
# The parameters, as REST names them, that each report offers.
FILTERS = {
    "agreement": ("voters", "turn", "category"),
    "correlation": ("reference", "benchmark", "top", "complete_rows"),
    "cost": ("margin", "run"),
    "cascade": ("benchmark", "then", "margin"),
    "panorama": ("run",),
    "soundness": ("benchmark",),
    "history": ("model", "benchmark"),
}


def build(page: gr.Blocks, service: Service) -> None:
    shown = gr.State(WORKING)
    with gr.Row():
        name = gr.Radio(
            [(name.title(), name) for name in REPORTS],
            value="agreement",
            label="Report",
            scale=3,
            min_width=320,
        )
        pool = gr.Dropdown([LIVE_POOL], label="Pool", filterable=False)
    with gr.Row():
        filters = _filters()
    with gr.Accordion("Your own score table", open=False, visible=False) as for_correlation:
        table = gr.File(label="A row per model, a column per benchmark (needs a key)", height=140)
    with gr.Column(visible=False) as for_judge:
        _audit_form(page, service, shown)
    area(page, shown)

    @friendly
    def arrive(request: gr.Request) -> list[Any]:
        asked = dict(request.query_params)
        votes = {LIVE_POOL: 0} | {found.name: found.votes for found in pools(service)}
        first = next((name for name in (asked.get("pool", ""), *votes) if votes.get(name)), LIVE_POOL)
        report = asked["report"] if asked.get("report") in REPORTS else "agreement"
        return [report, gr.update(choices=list(votes), value=first)]

    @friendly
    def refresh(request: gr.Request, name: str, pool: str, upload: str | None, *values: Any) -> list[Any]:
        given = {field: value for field, value in zip(filters, values, strict=True) if value}
        chosen = {"pool": pool} | {field: given[field] for field in FILTERS.get(name, ()) if field in given}
        found = _report(service, request, name, chosen, upload if name == "correlation" else None)
        offered = [field in FILTERS.get(name, ()) for field in filters]
        return [
            found,
            *(gr.update(visible=one) for one in (name == "correlation", name == "judge", *offered)),
        ]

    wiring = {"inputs": [name, pool, table, *filters.values()], "show_progress": "minimal", **PRIVATE}
    wiring |= {"outputs": [shown, for_correlation, for_judge, *filters.values()], "show_progress_on": name}
    page.load(arrive, outputs=[name, pool], show_progress="hidden", **PRIVATE).then(refresh, **wiring)
    edits = [field.submit if isinstance(field, gr.Textbox) else field.change for field in filters.values()]
    gr.on([name.input, pool.input, table.change, *edits], refresh, trigger_mode="always_last", **wiring)


def _filters() -> dict[str, Any]:
    turns = [("Any", 0), *((str(turn), turn) for turn in range(1, 6))]
    tops = [("All", 0), *((f"Top {k}", k) for k in (5, 6, 10, 20))]
    return {
        "voters": gr.Textbox(label="Voters", placeholder="expert_*", **TYPED),
        "turn": gr.Dropdown(turns, value=0, label="Turn"),
        "category": gr.Textbox(label="Category", **TYPED),
        "reference": gr.Textbox(label="Reference", placeholder="the arena", visible=False, **TYPED),
        "benchmark": gr.Textbox(label="Benchmark", visible=False, **TYPED),
        "top": gr.Dropdown(tops, value=0, label="Models", visible=False),
        "complete_rows": gr.Checkbox(label="Only models with every score", visible=False),
        "model": gr.Textbox(label="Model", placeholder="the last one run", visible=False, **TYPED),
        "then": gr.Textbox(label="Strong model", placeholder="the best", visible=False, **TYPED),
        "margin": gr.Textbox(label="Margin, in points", visible=False, **TYPED),
        "run": gr.Textbox(label="Count these runs", placeholder="their ids", visible=False, **TYPED),
    }


def _audit_form(page: gr.Blocks, service: Service, shown: gr.State) -> None:
    notice = gr.HTML()
    with gr.Row(equal_height=True, visible=False) as form:
        judge = gr.Dropdown([], label="Judge")
        limit = gr.Number(USUAL_AUDIT_PAIRS, label=f"Pairs, at {CALLS_PER_PAIR} calls each", precision=0)
        budget = gr.Textbox(label="Budget in dollars", placeholder="none", max_lines=1)
        start = gr.Button("Audit", variant="primary")

    @friendly
    def arrive(request: gr.Request) -> list[Any]:
        judges = service.models.names() if caller(request).can("run") else []
        usual = service.models.default_judge()
        choices = gr.update(choices=judges, value=usual if usual in judges else next(iter(judges), None))
        return [sign_in_notice(request, "run"), gr.update(visible=bool(judges)), choices]

    @friendly
    def audit(request: gr.Request, judge: str, limit: int | None, budget: str, bar: Any = PROGRESS) -> Shown:
        require(request, "run")
        done = audit_judge(service, judge, None, limit or 0, typed_number(budget, "the budget"), bar)
        link = _file_link("judge", {"judge": done.judge})
        return judge_report(service, ReportQuery(private=True), done), link

    page.load(arrive, outputs=[notice, form, judge], show_progress="hidden", **PRIVATE)
    start.click(audit, [judge, limit, budget], shown, show_progress_on=judge, **PRIVATE)


def _report(
    service: Service, request: gr.Request, name: str, chosen: dict[str, Any], upload: str | None
) -> Shown:
    """A mistake replaces the report, so that no figures stand under filters that they do not match."""
    try:
        margin, runs = (
            typed_number(chosen.pop("margin", ""), "the margin"),
            chosen.pop("run", "").replace(",", " ").split(),
        )
        query = ReportQuery(**chosen, margin=margin, runs=runs, private=caller(request).can("run"))
        chosen |= {"run": runs} | ({} if margin is None else {"margin": margin})
        if upload:
            require(request, "run")
            return correlation_report(service, query, read_score_table(Path(upload))), Markup()
        return build_report(service, name, query), _file_link(name, chosen)
    except InputError as error:
        return None, notices([error])


def _file_link(name: str, chosen: dict[str, Any]) -> Markup:
    return file_link(f"/api/v1/reports/{name}", chosen)
