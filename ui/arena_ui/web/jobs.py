"""The Jobs pages: what is going on, what it has spent, and where its result is."""

from typing import Any

from fastapi import Depends, Request, Response

from arena.decisions.outcome import decision_of
from arena.errors import InputError
from arena.findings.document import Finding
from arena.job_kinds import job_id_of, result_of
from arena.jobs import ending
from arena.jobs.start import resume_jobs
from arena.jobs.steering import overview, pulse, steering
from arena.jobs.views import get_job, list_jobs
from arena.jobs.work import KINDS
from arena.runs import words
from arena.runs.start import views_of
from arena.service import Service
from arena.store.jobs import ACTIVE, Job
from arena.wording import typed_number
from arena_ui import run_words
from arena_ui.api.deps import ServiceDep, needs
from arena_ui.api.jobs import Offset
from arena_ui.web.forms import Sent, SentForm
from arena_ui.web.frame import TEMPLATES, go, page, page_router

router = page_router()
router.dependencies.append(Depends(needs("run")))
TEMPLATES.globals.update(run_words=run_words)
PAGE_SIZE = 25
_KINDS = {
    "judge": "Judging",
    "audit": "Audit of a judge",
    "decision": "Decision or check",
    "stand-in": "Trial of a stand-in judge",
    "order": "Order test",
    "study": "A study's answers",
}
KIND_NAMES = {kind: _KINDS.get(kind, words.title(kind)) for kind in KINDS}


@router.get("/jobs")
def listing(
    request: Request, service: ServiceDep, kind: str = "", status: str = "", offset: Offset = 0
) -> Response:
    shown: dict[str, Any] = {"pulse": pulse(service), "answer": overview(service), "kinds": KIND_NAMES}
    try:
        jobs, total = list_jobs(service, offset, PAGE_SIZE, kind, status)
    except InputError as error:
        return page(request, "jobs.html", error, **shown)
    return page(request, "jobs.html", jobs=jobs, paging=(offset, PAGE_SIZE, total), **shown)


@router.get("/jobs/pulse")
def changes(service: ServiceDep, job: str | None = None) -> str:
    return pulse(service, job)


@router.get("/jobs/{job_id}")
def one(job_id: str, request: Request, service: ServiceDep) -> Response:
    return _job_page(request, service, job_id_of(service, job_id))


@router.post("/jobs/{job_id}")
def act(job_id: str, request: Request, service: ServiceDep, form: Sent) -> Response:
    job = get_job(service, job_id_of(service, job_id))
    try:
        steer(service, job, form)
    except InputError as error:
        return _job_page(request, service, job.id, error, typed=form.data)
    return go(f"/jobs/{job.id}")


def steer(service: Service, job: Job, form: SentForm) -> None:
    """An empty budget keeps the cap that the job has."""
    match form.text("action"):
        case "cancel":
            ending.cancel(service, job.id)
        case "resume":
            others = steering(service, job).stopped_too if form.text("together") else []
            resume_jobs(service, [job, *others], typed_number(form.text("budget"), "the budget"))
        case _:
            raise InputError("This page has no such button.")


def _job_page(
    request: Request, service: Service, job_id: str, error: InputError | None = None, **shown: Any
) -> Response:
    shown["pulse"] = pulse(service, job_id)  # first, so that no change falls between it and the rest
    job = get_job(service, job_id)
    try:
        shown |= _result(service, job)
    except InputError as problem:
        shown["no_result"] = str(problem)
    shown |= {"state": steering(service, job), "runs": views_of(service, [job]), "settings": job.settings}
    return page(request, "job.html", error, kinds=KIND_NAMES, **shown)


def _result(service: Service, job: Job) -> dict[str, Any]:
    if job.kind == "decision":
        return {"report": decision_of(service, job)}
    if job.status in ACTIVE or job.kind in ("run", "study"):  # those two have pages of their own
        return {}
    result = result_of(service, job)
    return {"report" if isinstance(result, Finding) else "judging": result}
