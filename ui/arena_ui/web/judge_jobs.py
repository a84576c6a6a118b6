"""The page that starts a judge on a pool, or tries one. It says what that takes before anything is spent."""

from typing import Any, Literal

from fastapi import Depends, Request, Response

from arena.errors import EXPECTED
from arena.job_kinds import plan_jobs
from arena.jobs.start import start_jobs
from arena.jobs.steering import refuse_lifting_caps
from arena.jobs.work import work_of
from arena.judging.audit import AuditRequest
from arena.judging.battles import JudgeRequest
from arena.judging.probes import USUAL_AUDIT_PAIRS, USUAL_QUESTIONS
from arena.judging.stand_in import StandInRequest
from arena.reports.choices import complete_runs
from arena.runs.judges import weak_warnings
from arena.service import Service
from arena.votes.counts import pools
from arena_benchmarks.official_verdicts import OFFICIAL_VERDICTS
from arena_ui.api.deps import ServiceDep, needs
from arena_ui.web.address import takes
from arena_ui.web.forms import Sent, SentForm
from arena_ui.web.frame import go, page, page_router

router = page_router()
router.dependencies.append(Depends(needs("run")))
Kind = Literal["judge", "audit", "stand-in"]


def _fields(judge: str, pool: str, benchmark: str, limit: str, budget: str) -> None:
    """An address may fill these in."""


@router.get("/judges/start", dependencies=[takes(_fields)])
def show(request: Request, service: ServiceDep, kind: Kind = "judge") -> Response:
    return page(request, "judge_jobs.html", **_choices(service, kind))


@router.post("/judges/start")
def start(request: Request, service: ServiceDep, form: Sent, kind: Kind = "judge") -> Response:
    values = _choices(service, kind)
    try:
        asked = _request(kind, form)
        (plan,) = plans = plan_jobs(service, asked, local=False)
        if not form.text("budget"):
            refuse_lifting_caps(service, plans)
        if form.text("action") == "confirm":
            return go(f"/jobs/{start_jobs(service, plans, asked.budget)[0].id}")
    except EXPECTED as error:
        return page(request, "judge_jobs.html", error, typed=form.data, **values)
    values |= {"job": plan.job, "work": work_of(service, plan.job), "budget": asked.budget}
    warnings = weak_warnings(service, list(plan.job.identities))
    return page(request, "judge_jobs.html", typed=form.data, warnings=warnings, **values)


def _request(kind: Kind, form: SentForm) -> JudgeRequest | AuditRequest | StandInRequest:
    given = {"judge": form.text("judge"), "limit": form.whole("limit"), "budget": form.budget()}
    if kind == "judge":
        return JudgeRequest.of(**given, pool=form.text("pool"), batch=form.text("batch"))
    if given["limit"] is None and form.text("limit"):
        given["limit"] = 10**9  # "all", where none would mean the usual number
    request = AuditRequest if kind == "audit" else StandInRequest
    return request.of(**given, benchmark=form.text("benchmark"), batch=form.text("batch"))


def _choices(service: Service, kind: Kind) -> dict[str, Any]:
    return {
        "kind": kind,
        "judges": [*service.settings.judges, *service.models.names()],
        "usual_judge": service.models.default_judge(),
        "pools": [pool.name for pool in pools(service)],
        "benchmarks": sorted({run.benchmark for run in complete_runs(service)}),
        "official": list(OFFICIAL_VERDICTS),
        "usual": USUAL_AUDIT_PAIRS if kind == "audit" else USUAL_QUESTIONS,
    }
