"""The form that starts runs, a decision or a check. Its fields are those of POST /runs."""

import shlex
from typing import Any

from fastapi import Depends, Request, Response
from pydantic import ValidationError
from starlette.datastructures import ImmutableMultiDict

from arena.decisions.outcome import estimate_request, plan_request
from arena.decisions.plan import CheckRequest
from arena.errors import InputError
from arena.jobs.start import start_jobs
from arena.jobs.steering import refuse_lifting_caps, steering
from arena.runs import item_sets, listing, queries
from arena.runs.catalogue import list_benchmarks
from arena.runs.planning.again import judged_despite_answers, request_like
from arena.runs.planning.request import RunRequest, settings_of
from arena.service import Service
from arena.wording import typed_number
from arena_benchmarks import catalogue
from arena_benchmarks.errors import unknown
from arena_ui.api.deps import ServiceDep, needs
from arena_ui.web.address import takes
from arena_ui.web.forms import Sent, SentForm
from arena_ui.web.frame import go, mistake, page, page_router, query_of

router = page_router()
router.dependencies.append(Depends(needs("run")))
SUITE = "suite:"  # suites share a list with the benchmarks
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


@router.get("/runs/new", dependencies=[takes(CheckRequest)])
def blank(request: Request, service: ServiceDep, like: str | None = None) -> Response:
    given: dict[str, Any] = {}
    if like:
        run = queries.get_run(service, like)
        given = request_like(service, run) | {"budget": steering(service, run.job).job["budget_usd"]}
        given["settings"] = shlex.join(map("=".join, given["settings"].items()))
        given["baseline"] = ", ".join(given["baseline"])
    given |= query_of(request)
    if suite := request.query_params.get("suite"):
        given["benchmark"] = SUITE + suite
    pairs = [
        (name, str(one))
        for name, value in given.items()
        for one in (value if isinstance(value, list) else [value])
        if one is not None
    ]
    return _form(request, service, ImmutableMultiDict(pairs))


@router.post("/runs/new")
def send(request: Request, service: ServiceDep, form: Sent) -> Response:
    action = form.text("action")
    shown: dict[str, Any] = {}
    try:
        for path in form.files("file"):
            shown["upload"] = item_sets.upload(service, path, path.name)
        wanted = _request(form, shown["upload"].id if shown else form.text("benchmark") or "")
        if action == "by-rule":
            wanted = wanted.model_copy(update={"judge": [], "baseline": []})
        answered = [] if action == "by-judge" else judged_despite_answers(service, wanted, local=False)
        if answered or action not in ("start", "by-rule", "by-judge"):
            found = estimate_request(service, wanted, local=False)
            return _form(request, service, form.data, estimate=found, answered=answered, **shown)
        return _start(service, wanted, may_lift_caps=bool(form.text("budget")))
    except InputError as error:
        return _form(request, service, form.data, error, **shown)


def _start(service: Service, wanted: RunRequest, may_lift_caps: bool) -> Response:
    plans = plan_request(service, wanted, local=False)
    if not may_lift_caps:
        refuse_lifting_caps(service, plans)
    jobs = start_jobs(service, plans, wanted.budget)
    if wanted.until_decided:
        return go(f"/jobs/{jobs[0].id}")
    runs = queries.runs_of(service, jobs)
    is_old = all(job.status == "done" for job in jobs) and jobs[0].id != plans[0].job.id
    is_field = len(runs) > 1 and not wanted.suite
    return go(
        "/compare" if is_field else "/runs",
        run=[run.id for run in runs],
        margin=f"{wanted.margin:g}" if is_field and wanted.margin else None,
        said=is_old and "repeated",
    )


def _request(form: SentForm, benchmark: str) -> RunRequest:
    """The fields that the chosen kind hides do not count."""
    is_check, models = form.text("kind") == "check", form.texts("models")
    if not benchmark:
        raise InputError("Choose a benchmark, or a file of your own questions.")
    if not models or (is_check and len(models) > 1):
        raise InputError("Choose the one model to check." if is_check else "Choose at least one model.")
    if is_check and not form.text("against"):
        raise InputError("Say what to check it against: a run's id, a tag or a model.")
    effort = (form.text("reasoning") or "").lower()
    if effort and effort not in EFFORTS:
        raise InputError(unknown("reasoning effort", effort, EFFORTS))
    given = {
        "suite" if benchmark.startswith(SUITE) else "benchmark": benchmark.removeprefix(SUITE),
        "models": models,
        "judge": form.texts("judge"),
        "rule": (form.text("rule") or "").lower() or None,
        "reasoning": effort or None,
        "budget": form.budget(),
        "settings": _settings(form.text("settings") or ""),
        **{name: form.text(name) for name in ("extractor", "revision", "note", "seed")},
        **{name: bool(form.text(name)) for name in ("fresh", "batch")},
        **{name: form.whole(name) for name in ("limit", "samples", "max_tokens")},
        **{name: typed_number(form.text(name), f"the {name}") for name in ("margin", "temperature")},
        **{name: _listed(form.text(name) or "") for name in ("baseline", "tags")},
        # To the letter, or the stored replies to the same prompt would not be found.
        **{
            name: str(form.data[name]).replace("\r\n", "\n")
            for name in ("system", "template")
            if form.text(name)
        },
        **(
            {"against": form.text("against")}
            if is_check
            else {"until_decided": bool(form.text("until_decided"))}
        ),
    }
    try:
        kind = CheckRequest if is_check else RunRequest
        return kind.model_validate({name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        raise mistake(error) from None


def _listed(text: str) -> list[str]:
    return [one.strip() for one in text.split(",") if one.strip()]


def _settings(text: str) -> dict[str, str]:
    try:
        return settings_of(
            [pair.rstrip(",;") for pair in shlex.split("=".join(map(str.strip, text.split("="))))]
        )
    except ValueError as error:
        raise InputError("Write the settings as NAME=VALUE, with spaces between them.") from error


def _form(
    request: Request,
    service: Service,
    typed: ImmutableMultiDict[str, Any],
    error: InputError | None = None,
    **shown: Any,
) -> Response:
    uploads, models = item_sets.uploaded(service), service.models.names()
    suites = {**catalogue.SUITES, **{name: one.benchmarks for name, one in service.settings.suites.items()}}
    return page(
        request,
        "run_form.html",
        error,
        typed=typed,
        benchmarks=list_benchmarks(),
        uploads={one.id: f"{item_sets.label_of(one, uploads)} ({one.size:,} questions)" for one in uploads},
        suites={SUITE + name: members for name, members in suites.items()},
        models=models,
        judges=[*service.settings.judges, *models],
        usual_judge=service.models.default_judge(),
        efforts=EFFORTS,
        tags=listing.stock(service).tags,
        **shown,
    )
