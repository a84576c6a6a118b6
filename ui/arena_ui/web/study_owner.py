"""The pages on which an owner creates studies, invites raters and reads the result."""

from typing import Any

from fastapi import Request, Response

from arena.errors import InputError
from arena.jobs.steering import refuse_lifting_caps, steering
from arena.jobs.views import get_job
from arena.reports.study.report import study_report
from arena.runs import item_sets, queries
from arena.runs.catalogue import list_benchmarks
from arena.service import Service
from arena.studies import invitations, owning, rating
from arena.studies.planning import StudyRequest, plan_study
from arena_ui.api.deps import CallerDep, ServiceDep
from arena_ui.web.forms import Sent, SentForm
from arena_ui.web.frame import go, page, page_router, require
from arena_ui.web.jobs import steer

router = page_router()
RUNS_OFFERED = 30


@router.get("/studies")
def show(request: Request, service: ServiceDep, caller: CallerDep, name: str = "") -> Response:
    if not caller.can("run"):
        return page(request, "studies.html", to_rate=rating.studies_for(service, caller))
    if name:
        return _one(request, service, name)
    return page(request, "studies.html", studies=owning.list_studies(service)["studies"])


@router.post("/studies")
def act(request: Request, service: ServiceDep, form: Sent, name: str) -> Response:
    action, raters = form.text("action"), form.text("raters") or ""
    try:
        if action == "invite":
            names = [one for one in raters.splitlines() if one.strip()]
            links = invitations.invite(service, name, names, str(request.base_url))
            return _one(request, service, name, **links)
        if action == "revoke":
            invitations.revoke(service, name, raters)
        elif action == "open":
            owning.open_study(service, name)
        elif action == "close":
            owning.close(service, name)
        elif job := owning.status(service, name)["job"]:
            steer(service, get_job(service, job["id"]), form)
    except InputError as error:
        return _one(request, service, name, error, typed=form.data)
    return go("/studies", name=name)


def _one(
    request: Request, service: Service, name: str, error: InputError | None = None, **shown: Any
) -> Response:
    study = owning.status(service, name)
    if study["status"] != "preparing":
        shown["report"] = study_report(service, name)
    elif study["job"]:
        shown["state"] = steering(service, get_job(service, study["job"]["id"]))
    return page(request, "study_owner.html", error, study=study, **shown)


@router.get("/studies/new")
def blank(request: Request, service: ServiceDep, caller: CallerDep) -> Response:
    require(caller)
    return _form(request, service)


@router.post("/studies/new")
def create(request: Request, service: ServiceDep, form: Sent) -> Response:
    try:
        asked, answers = _request(service, form), [(None, path) for path in form.files("answers")]
        plan = plan_study(service, asked, local=False, files=answers)
        if not form.text("budget"):
            refuse_lifting_caps(service, [plan.job])
        if form.text("action") == "confirm":
            return go("/studies", name=owning.start(service, plan, asked.budget)["name"])
        planned = owning.preview(service, plan)
    except InputError as error:
        return _form(request, service, error, typed=form.data)
    cost = owning.cost_words(planned["estimate"] or plan.cost(service))
    return _form(request, service, typed=form.data, planned=planned, cost=cost)


def _request(service: Service, form: SentForm) -> StudyRequest:
    uploaded = [item_sets.upload(service, path, path.name).id for path in form.files("file")]
    return StudyRequest.of(
        **{name: form.text(name) for name in ("question", "scale", "invited_only")},
        **{name: form.texts(name) for name in ("models", "runs")},
        **{name: form.whole(name) for name in ("raters", "limit")},
        name=form.needed("name"),
        benchmark=uploaded[0] if uploaded else form.text("benchmark"),
        budget=form.budget(),
    )


def _form(request: Request, service: Service, error: InputError | None = None, **shown: Any) -> Response:
    uploads = item_sets.uploaded(service)
    runs = [run for run in queries.finished_runs(service) if run.source != "judgments"][:RUNS_OFFERED]
    return page(
        request,
        "study_form.html",
        error,
        benchmarks={one.id: item_sets.label_of(one, uploads) for one in uploads}
        | {one["name"]: one["name"] for one in list_benchmarks() if one["track"] == "judge"},
        models=service.models.names(),
        runs={run.id: f"{run.model} on {run.benchmark} ({run.id})" for run in runs},
        **shown,
    )
