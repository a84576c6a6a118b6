"""The page on which an owner creates studies, invites raters and reads the result."""

from typing import Annotated, Any

from fastapi import Form, Request, Response
from fastapi.responses import RedirectResponse

from arena.errors import Forbidden, InputError
from arena.findings.document import Chart
from arena.jobs.start import resume_jobs
from arena.jobs.views import get_job, progress_words
from arena.reports.study.report import study_report
from arena.runs import item_sets, queries
from arena.service import Service
from arena.studies import invitations, owning, rating
from arena.studies.planning import StudyRequest, plan_study
from arena.wording import typed_number
from arena_ui.api.deps import CallerDep, ServiceDep
from arena_ui.web.forms import Sent
from arena_ui.web.frame import page, page_router

router = page_router()
Field = Annotated[str, Form()]
RUNS_OFFERED = 30
_NOT_OWNER = "Only a key with the scope 'run' can manage a study. Sign in with one."


@router.get("/studies")
def show(request: Request, service: ServiceDep, caller: CallerDep, name: str = "") -> Response:
    if not caller.can("run"):
        return page(request, "study_owner.html", to_rate=rating.studies_for(service, caller))
    if name:
        return _one(request, service, name)
    runs = [run for run in queries.finished_runs(service) if run.source != "judgments"]
    return page(
        request,
        "study_owner.html",
        studies=owning.list_studies(service)["studies"],
        models=service.models.names(),
        runs=runs[:RUNS_OFFERED],
    )


@router.post("/studies")
def act(
    request: Request, service: ServiceDep, caller: CallerDep, name: str, action: Field, raters: Field = ""
) -> Response:
    if not caller.can("run"):
        return page(request, "study_owner.html", Forbidden(_NOT_OWNER), to_rate=[])
    try:
        if action == "invite":
            names = [one for one in raters.splitlines() if one.strip()]
            return _one(
                request, service, name, **invitations.invite(service, name, names, str(request.base_url))
            )
        if action == "revoke":
            invitations.revoke(service, name, raters)
        elif action == "resume" and (job := owning.status(service, name)["job"]):
            resume_jobs(service, [get_job(service, job["id"])])
        elif action == "open":
            owning.open_study(service, name)
        elif action == "close":
            owning.close(service, name)
    except InputError as error:
        return _one(request, service, name, error)
    return RedirectResponse(f"/studies?{request.url.query}", 303)


@router.post("/studies/new")
def create(service: ServiceDep, form: Sent) -> dict[str, str]:
    """The page's script sends the form, so that its files stay chosen between the cost and the start."""
    questions, answers = form.files("questions"), form.files("answers")
    asked = StudyRequest.of(
        **{name: form.text(name) for name in ("raters", "question", "scale", "limit", "invited_only")},
        name=form.text("name") or "",
        benchmark=item_sets.upload(service, questions[0], questions[0].name).id if questions else None,
        models=form.texts("models"),
        runs=form.texts("runs"),
        budget=typed_number(form.text("budget"), "the budget"),
    )
    plan = plan_study(service, asked, local=False, files=[(None, path) for path in answers])
    if form.text("action") == "create":
        return {"name": owning.start(service, plan, asked.budget)["name"]}
    view = owning.preview(service, plan)
    return {
        "detail": " ".join([view["conclusion"], owning.cost_words(plan.cost(service)), *view["warnings"]])
    }


def _one(
    request: Request, service: Service, name: str, error: InputError | None = None, **values: Any
) -> Response:
    try:
        study, report = owning.status(service, name), study_report(service, name)
    except InputError as missing:
        return page(request, "study_owner.html", missing)
    values["tables"] = [part for part in report.shown_parts() if not isinstance(part, Chart)]
    values["making"] = study["job"] and progress_words(study["job"])
    return page(request, "study_owner.html", error, study=study, report=report, **values)
