"""Jobs of any kind: from a request to its plans, and from a job to its result."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field
from typing_extensions import TypedDict

from arena.contamination.order import OrderRequest, order_finding, plan_order_test
from arena.decisions.outcome import decision_of, plan_request
from arena.decisions.plan import CheckRequest
from arena.errors import Conflict, NotFound
from arena.findings.document import Finding
from arena.jobs.follow import Watch, do_jobs
from arena.jobs.views import JobView, job_view
from arena.jobs.work import JobPlan
from arena.judging.audit import AuditRequest, audit_of, plan_audit
from arena.judging.battles import JudgeRequest, Judging, judging_of, plan_judging
from arena.judging.stand_in import StandInRequest, plan_stand_in
from arena.reports.audit.report import judge_report
from arena.reports.query import ReportQuery
from arena.reports.stand_in import stand_in_report
from arena.reports.study.report import study_report
from arena.runs.planning.request import RunRequest
from arena.runs.queries import get_run
from arena.runs.start import views_of
from arena.runs.views import RunView
from arena.service import Service
from arena.store.jobs import ACTIVE, Job

AnyRequest = Annotated[
    RunRequest | CheckRequest | JudgeRequest | AuditRequest | StandInRequest | OrderRequest,
    Field(discriminator="kind"),
]


class Jobs(TypedDict):
    """`runs` are those that these jobs make, if any."""

    jobs: list[JobView]
    runs: list[RunView]


def plan_jobs(service: Service, request: AnyRequest, local: bool) -> list[JobPlan]:
    """Only a `local` caller may name a file, or a model that is not configured."""
    plans = _plans(service, request, local)
    for plan in plans:
        plan.job.batch = request.batch
    return plans


def _plans(service: Service, request: AnyRequest, local: bool) -> list[JobPlan]:
    match request:
        case RunRequest():
            return plan_request(service, request, local)
        case JudgeRequest():
            return [plan_judging(service, request, local)]
        case AuditRequest():
            return [plan_audit(service, request, local)]
        case StandInRequest():
            return [plan_stand_in(service, request, local)]
        case OrderRequest():
            return [plan_order_test(service, request, local)]


def try_judge(
    service: Service, query: ReportQuery, local: bool, watch: Watch | None = None, **options: Any
) -> Finding[Any]:
    """Audit a judge, or set it against the official one, and wait. `options`: limit, budget and batch."""
    kind = StandInRequest if query.against else AuditRequest
    request = kind.of(judge=query.judge, benchmark=query.benchmark, **options)
    [job] = do_jobs(service, plan_jobs(service, request, local), request.budget, watch)
    if query.against:
        return stand_in_report(service, query, job)
    return judge_report(service, query, audit_of(service, job))


def job_id_of(service: Service, text: str) -> str:
    """A run's id stands for its job, which other runs may share."""
    try:
        return get_run(service, text).job_id
    except NotFound:
        return text


def describe(service: Service, jobs: Sequence[Job]) -> Jobs:
    return Jobs(jobs=[job_view(service, job) for job in jobs], runs=views_of(service, jobs))


def result_of(service: Service, job: Job) -> RunView | Judging | Finding[Any]:
    """What the job's own command gives."""
    if job.status in ACTIVE:
        raise Conflict(f"Job {job.id} is still going. Ask again when it has ended.")
    match job.kind:
        case "judge":
            return judging_of(service, job)
        case "audit":
            return judge_report(service, ReportQuery(private=True), audit_of(service, job))
        case "stand-in":
            return stand_in_report(service, ReportQuery(private=True), job)
        case "decision":
            return decision_of(service, job)
        case "study":
            return study_report(service, job.settings["name"])
        case "order":
            return order_finding(service, job)
    return views_of(service, [job])[0]
