"""The form that starts runs, or estimates them."""

from pathlib import Path
from typing import Any

import gradio as gr
from markupsafe import Markup

from arena.decisions.outcome import estimate_request, plan_request
from arena.errors import InputError
from arena.jobs.start import start_jobs
from arena.runs import item_sets
from arena.runs.planning.request import RunRequest, settings_of
from arena.runs.queries import runs_of
from arena.service import Service
from arena_benchmarks import catalogue
from arena_ui import run_words
from arena_ui.web.common import caller, friendly, notices, require, table_html

PRIVATE: dict[str, Any] = {"api_visibility": "private", "show_progress": "minimal"}
_TEXTS = {
    "rule": ("Rule", "such as strict, math or choice"),
    "template": ("Template", "a name, or a text with {question}"),
    "system": ("System prompt", ""),
    "reasoning": ("Reasoning effort", "none, low, medium or high"),
    "temperature": ("Temperature", "the benchmark's own"),
    "max_tokens": ("Token limit", "the benchmark's own"),
    "samples": ("Samples", "1"),
    "baseline": ("Baseline", "a model or a run to judge against"),
    "settings": ("Settings", "NAME=VALUE, with spaces between"),
}


def build(page: gr.Blocks, service: Service) -> gr.HTML:
    """Returns the component that changes when a run has started."""
    models = service.models.names()
    with gr.Row():
        benchmark = gr.Dropdown(
            catalogue.names(), value="starter", label="Benchmark", allow_custom_value=True
        )
        fields: dict[str, gr.components.Component] = {
            "benchmark": benchmark,
            "models": gr.Dropdown(models, value=models[:1], multiselect=True, label="Models"),
            "judge": gr.Dropdown(
                [*service.settings.judges, *models], value=[], multiselect=True, label="Judges, where needed"
            ),
        }
    with gr.Row():
        fields["limit"] = gr.Textbox(label="Questions", placeholder="all", min_width=120)
        fields["budget"] = gr.Textbox(label="Budget in USD", placeholder="no cap", min_width=120)
    with gr.Row():
        fields["until_decided"] = gr.Checkbox(label="Stop as soon as the best model is known", min_width=280)
        fields["margin"] = gr.Textbox(label="Margin in points", placeholder="0", min_width=120)
    with gr.Accordion("Change the protocol", open=False), gr.Row():
        for name, (label, hint) in _TEXTS.items():
            fields[name] = gr.Textbox(label=label, placeholder=hint, min_width=280)
    with gr.Row():
        start = gr.Button("Start run", variant="primary")
        dry_run = gr.Button("Estimate cost")
        upload = gr.UploadButton("Upload your own questions", size="lg")
    outcome = gr.HTML()

    def request_of(values: dict[Any, Any]) -> RunRequest:
        given = {name: values[field] or None for name, field in fields.items()}
        if not given["models"]:
            raise InputError("Choose at least one model.")
        return RunRequest.of(**given | {"settings": settings_of((given["settings"] or "").split())})

    @friendly
    def start_run(values: dict[Any, Any], request: gr.Request) -> str:
        require(request, "run")
        wanted = request_of(values)
        runs = runs_of(
            service, start_jobs(service, plan_request(service, wanted, local=False), wanted.budget)
        )
        link = Markup('<p class="notice info"><a href="/runs?run={0}">{1} on {2}</a> {3}.</p>')
        states = dict.fromkeys(("done", "partial"), "was done already, so nothing was asked again")
        decision = Markup('<p class="notice info"><a href="/compare?job={}">See the decision</a> so far.</p>')
        return decision.format(runs[0].job_id) * wanted.until_decided + Markup().join(
            link.format(run.id, run.model, run.benchmark, states.get(run.status, "has started"))
            for run in runs
        )

    @friendly
    def estimate_cost(values: dict[Any, Any], request: gr.Request) -> str:
        require(request, "run")
        found = estimate_request(service, request_of(values), local=False)
        table = table_html(run_words.ESTIMATE_COLUMNS, run_words.estimate_rows(found))
        warnings = dict.fromkeys(warning for each in found["estimates"] for warning in each["warnings"])
        return table + Markup('<p class="muted">{}</p>').format(found["method"]) + notices(warnings)

    def choices() -> list[Any]:
        uploads = [
            (f"{each.name} ({each.size:,} questions)", each.id) for each in item_sets.uploaded(service)
        ]
        return [*catalogue.names(), *uploads]

    @friendly
    def upload_questions(path: str, request: gr.Request) -> dict[str, Any]:
        require(request, "run")
        stored = item_sets.upload(service, Path(path), Path(path).name)
        return gr.update(choices=choices(), value=stored.id)

    @friendly
    def list_uploads(request: gr.Request) -> dict[str, Any]:
        return gr.update(choices=choices()) if caller(request).can("run") else gr.skip()

    inputs: set[Any] = set(fields.values())
    start.click(start_run, inputs, outcome, **PRIVATE)
    dry_run.click(estimate_cost, inputs, outcome, **PRIVATE)
    upload.upload(upload_questions, upload, benchmark, **PRIVATE)
    page.load(list_uploads, outputs=benchmark, **PRIVATE)
    return outcome
