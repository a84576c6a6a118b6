"""The Runs page: start a run, watch it, and open any item. The address says which of these is shown."""

from dataclasses import fields
from typing import Any

import gradio as gr
from markupsafe import Markup

from arena.errors import InputError
from arena.jobs import ending
from arena.runs import queries
from arena.runs.items import list_items, open_item
from arena.runs.listing import RunFilter, list_runs
from arena.runs.views import run_view
from arena.service import Service
from arena.store.jobs import ACTIVE
from arena_ui.web import run_form, run_html
from arena_ui.web.common import friendly, notices, require, sign_in_notice
from arena_ui.web.run_html import parts
from arena_ui.web.run_plots import breakdown_plot

CSS = run_html.CSS
PAGE_SIZE = 25
REFRESH_SECONDS = 1.5
QUIET: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden"}


def build(page: gr.Blocks, service: Service) -> None:
    with gr.Column(visible=False) as form:
        gr.HTML("<h2>Start a run</h2>")
        started = run_form.build(page, service)
    head = gr.HTML(elem_classes="runs")
    cancel = gr.Button("Cancel this run", visible=False)
    plot = gr.Plot(visible=False, show_label=False)
    body = gr.HTML(elem_classes="runs")
    timer = gr.Timer(REFRESH_SECONDS, active=False)

    @friendly
    def show(request: gr.Request) -> dict[Any, Any]:
        if notice := sign_in_notice(request, "run"):
            return {head: notice, timer: gr.Timer(active=False)}
        query = dict(request.query_params)
        offset = int(query["offset"][:9]) if query.get("offset", "").isdecimal() else 0
        try:
            return show_run(query, offset) if "run" in query else show_list(query, offset)
        except InputError as error:
            return {head: notices([error]) + run_html.link("← All runs"), timer: gr.Timer(active=False)}

    def show_list(query: dict[str, str], offset: int) -> dict[Any, Any]:
        only = RunFilter(*(query.get(one.name) for one in fields(RunFilter)))
        found = list_runs(service, only, offset, PAGE_SIZE)
        listing = parts.run_list(found["runs"], found["warnings"], only.chosen())
        return {
            form: gr.Column(visible=True),
            head: listing + parts.pager(offset, PAGE_SIZE, found["total"], only.chosen()),
            timer: gr.Timer(active=any(run["status"] in ACTIVE for run in found["runs"])),
        }

    def show_run(query: dict[str, str], offset: int) -> dict[Any, Any]:
        run = queries.get_run(service, query["run"])
        view, going = run_view(service, run), run.status in ACTIVE
        if "item" in query:
            return {head: parts.item_page(view, open_item(service, run, query["item"]))}
        only = query.get("only")
        items, total = list_items(service, run, only, offset, PAGE_SIZE)
        figure = breakdown_plot(view)
        pager = parts.pager(offset, PAGE_SIZE, total, {"run": run.id, "only": only})
        return {
            head: parts.run_head(view),
            cancel: gr.Button(visible=going),
            plot: gr.Plot(figure, visible=figure is not None),
            body: (Markup() if going else parts.breakdowns(view))
            + parts.item_list(view, items, only)
            + pager,
            timer: gr.Timer(active=going),
        }

    @friendly
    def cancel_run(request: gr.Request) -> dict[Any, Any]:
        require(request, "run")
        ending.cancel(service, dict(request.query_params).get("run", ""))
        return show(request)

    outputs = [form, head, cancel, plot, body, timer]
    gr.on([page.load, timer.tick, started.change], show, outputs=outputs, **QUIET)
    cancel.click(cancel_run, outputs=outputs, **QUIET)
