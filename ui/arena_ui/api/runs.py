"""Routes for runs: start, watch, inspect, compare, and the uploads that feed them."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import StreamingResponse
from typing_extensions import TypedDict

from arena.decisions.outcome import estimate_request, plan_request
from arena.errors import InputError
from arena.jobs import ending
from arena.jobs.start import start_jobs
from arena.runs import item_sets, listing, queries, sheets
from arena.runs.catalogue import BenchmarkView, list_benchmarks
from arena.runs.items import ItemView, list_items, open_item
from arena.runs.planning.estimate import Estimates
from arena.runs.planning.recorded import plan_answers, plan_rescore
from arena.runs.planning.request import RunRequest
from arena.runs.start import start_runs, views_of
from arena.runs.views import RunView, run_view
from arena.store.runs import QuestionSet
from arena.versions import short
from arena_ui.api import housekeeping
from arena_ui.api.deps import UPLOAD_BODY, ServiceDep, Upload, needs
from arena_ui.api.jobs import EVENT_STREAM, Offset, Once, Page, PageSize, event_stream, page_of
from arena_ui.report.rest import gives_files, table_file

router = APIRouter(tags=["runs"])
keyed = APIRouter(dependencies=[Depends(needs("run"))])
USUAL_PAGE = 50
TABLES = ("csv", "xlsx", "jsonl")
Form = Annotated[Literal["json", "csv", "xlsx", "jsonl"], Query(alias="format")]


class Benchmarks(TypedDict):
    benchmarks: list[BenchmarkView]


class Runs(TypedDict):
    runs: list[RunView]


class RunPage(Runs, Page):
    warnings: list[str]


class ItemPage(Page):
    items: list[ItemView]


class QuestionSetView(TypedDict):
    id: str
    name: str
    version: str
    label: str  # its name, as name@3f2a where it has several versions
    questions: int
    created_at: float
    warnings: list[str]  # what was guessed in reading it


class QuestionSets(TypedDict):
    question_sets: list[QuestionSetView]


@router.get("/benchmarks")
def benchmarks() -> Benchmarks:
    """The catalogue."""
    return {"benchmarks": list_benchmarks()}


@keyed.post("/runs", status_code=202)
def start(request: RunRequest, service: ServiceDep, once: Once) -> Runs:
    """Start runs. A request that repeats an earlier one resumes or returns its runs."""
    plans = plan_request(service, request, local=False)
    jobs = start_jobs(service, plans, request.budget, once=once(request.identity()))
    return {"runs": views_of(service, jobs)}


@keyed.post("/runs/estimate")
def dry_run(request: RunRequest, service: ServiceDep) -> Estimates:
    """The calls, tokens and cost that these runs would take. Nothing is spent."""
    return estimate_request(service, request, local=False)


@keyed.get("/runs", response_model=RunPage, responses=gives_files(RunPage, *TABLES))
def runs(
    service: ServiceDep,
    model: Annotated[str | None, Query(description="A name for all its versions, or name@3f2a.")] = None,
    benchmark: str | None = None,
    tag: str | None = None,
    status: str | None = None,
    since: Annotated[str | None, Query(description="A date such as 2026-08-14.")] = None,
    search: Annotated[
        str | None, Query(description="Words of an id, name, rule, judge, tag or note.")
    ] = None,
    offset: Offset = 0,
    limit: Annotated[
        int | None, Query(ge=1, le=1000, description="By default 50, and in a file all.")
    ] = None,
    form: Form = "json",
) -> RunPage | Response:
    """Runs, newest first."""
    only = listing.RunFilter(model, benchmark, tag, status, since, search)
    if form == "json":
        found = listing.list_runs(service, only, offset, limit or USUAL_PAGE)
        return {**found, **page_of(found["total"], offset, limit or USUAL_PAGE)}
    rows = listing.as_rows(listing.list_runs(service, only, offset, limit)["runs"])
    return table_file(["runs", *map(" ".join, only.chosen().items())], form, rows)


@keyed.get("/runs/{run_id}", response_model=RunView, responses=gives_files(RunView, *TABLES))
def one_run(run_id: str, service: ServiceDep, form: Form = "json") -> Any:
    """One run, with its progress and cost so far. As a file, all its items."""
    if form != "json":
        return items(run_id, service, form=form)
    return run_view(service, queries.get_run(service, run_id))


@keyed.get("/runs/{run_id}/items", response_model=ItemPage, responses=gives_files(ItemPage, *TABLES))
def items(
    run_id: str,
    service: ServiceDep,
    only: Annotated[str | None, Query(description="right, wrong, badly-formatted, or an outcome.")] = None,
    item: Annotated[str | None, Query(description="Just this item, with the calls behind it.")] = None,
    offset: Offset = 0,
    limit: PageSize = 100,
    form: Form = "json",
) -> ItemPage | Response:
    """A run's items with their responses and verdicts. A file is not paged: it has all that pass `only`."""
    run = queries.get_run(service, run_id)
    if form != "json":
        if item is not None:
            raise InputError("One item comes as JSON only. Leave out `item` or `format`.")
        view = run_view(service, run)
        return table_file(
            sheets.scope(view, only), form, sheets.run_rows(service, view, only, flat=form != "jsonl")
        )
    if item is not None:
        parts = open_item(service, run, item)
        return {"items": parts, "total": len(parts), "next_offset": None}
    page, total = list_items(service, run, only, offset, limit)
    return {"items": page, **page_of(total, offset, limit)}


@keyed.get("/runs/{run_id}/events", **EVENT_STREAM)
def events(run_id: str, service: ServiceDep) -> StreamingResponse:
    """Server-sent events, each holding the run: `progress` every second, then one `end`."""
    return event_stream(lambda: one_run(run_id, service))


@keyed.post("/runs/{run_id}/cancel")
def cancel(run_id: str, service: ServiceDep) -> RunView:
    """Stop a run. Starting it again resumes it."""
    ending.cancel(service, queries.get_run(service, run_id).job_id)
    return one_run(run_id, service)


@keyed.post("/runs/{run_id}/rescore", status_code=202)
def rescore(
    run_id: str,
    service: ServiceDep,
    rule: str | None = None,
    extractor: str | None = None,
    budget: float | None = None,
) -> Runs:
    """Score a run's stored replies again, as a new run. Only an extractor, if one is named, is called."""
    plan = plan_rescore(service, queries.get_run(service, run_id), rule, extractor, local=False)
    return {"runs": [run_view(service, run) for run in start_runs(service, [plan], budget)]}


@keyed.post("/question-sets", status_code=201, openapi_extra=UPLOAD_BODY)
def upload_questions(file: Upload, service: ServiceDep) -> QuestionSetView:
    """Upload a question file. Its id then serves as a benchmark's name."""
    stored = item_sets.upload(service, file.path, file.fields.get("name") or file.name)
    return _set_view(stored, item_sets.uploaded(service))


@keyed.get("/question-sets")
def question_sets(service: ServiceDep) -> QuestionSets:
    """The uploaded question sets, newest first. A name alone means its newest version."""
    uploads = item_sets.uploaded(service)
    return {"question_sets": [_set_view(one, uploads) for one in uploads]}


def _set_view(one: QuestionSet, uploads: list[QuestionSet]) -> QuestionSetView:
    return QuestionSetView(
        id=one.id,
        name=one.name,
        version=short(one.set_id, [other.set_id for other in uploads if other.name == one.name]),
        label=item_sets.label_of(one, uploads),
        questions=one.size,
        created_at=one.created_at,
        warnings=one.warnings,
    )


@keyed.post("/answers", status_code=202, openapi_extra=UPLOAD_BODY)
def upload_answers(
    file: Upload,
    service: ServiceDep,
    benchmark: str | None = None,
    model: str | None = None,
    rule: str | None = None,
    judge: Annotated[list[str] | None, Query()] = None,
    baseline: Annotated[list[str] | None, Query()] = None,
    budget: float | None = None,
    extractor: str | None = None,
) -> Runs:
    """Score a file of recorded answers. `benchmark` and `model` are needed, in the query or the form."""
    given = {
        "benchmark": benchmark,
        "model": model,
        "rule": rule,
        "judge": judge,
        "baseline": baseline,
        "budget": budget,
        "extractor": extractor,
    }
    values = {name: file.fields.get(name) if value is None else value for name, value in given.items()}
    if not values["benchmark"] or not values["model"]:
        raise InputError("Say whose answers to what these are: ?benchmark=NAME&model=NAME.")
    request = RunRequest.of(models=values.pop("model"), **values)
    # Under its own name, so that a message names the sender's file and an official format is recognised.
    named = file.path.rename(file.path.with_name("upload" if file.name.strip(".") == "" else file.name[-60:]))
    plan = plan_answers(
        service, request.benchmark or "", named, request.models[0], request.options(), local=False
    )
    return {"runs": [run_view(service, run) for run in start_runs(service, [plan], budget=request.budget)]}


router.include_router(keyed)
router.include_router(housekeeping.router)
