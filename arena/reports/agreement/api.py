"""Judging a pool, and the agreement report, from Python."""

from typing import Any

from arena.findings.document import FindingJson
from arena.jobs.follow import do_jobs
from arena.judging.battles import JudgeRequest, Judging, judging_of, plan_judging
from arena.reports.agreement.report import agreement_report
from arena.reports.query import ReportQuery
from arena.service import Service


def judge_pool(
    judge: str | None, pool: str, *, limit: int | None = None, budget: float | None = None
) -> Judging:
    """Have a judge decide a pool's battles or labelled answers. Check `status`: the same call resumes it."""
    request = JudgeRequest.of(judge=judge, pool=pool, limit=limit, budget=budget)
    with Service() as service:
        return judging_of(service, do_jobs(service, [plan_judging(service, request, local=True)], budget)[0])


def agreement(pool: str, **options: Any) -> FindingJson:
    """Judges against people. `options` are those of `arena report agreement`, such as `holdout`."""
    with Service() as service:
        return agreement_report(service, ReportQuery(pool=pool, private=True, **options)).as_json()
