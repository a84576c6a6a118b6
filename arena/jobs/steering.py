"""What a person can do with a job as it stands, and what that would cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import func, select
from sqlmodel import col

from arena.errors import Conflict
from arena.jobs.views import UNSERVED, JobView, job_view, open_batch_warning
from arena.jobs.work import JobPlan
from arena.service import Service
from arena.store.calls import Budget
from arena.store.jobs import ACTIVE, Job
from arena.wording import dollars

STOPPED_SHORT = ("incomplete", "stopped", "cancelled", "failed")


@dataclass(frozen=True, slots=True)
class Steering:
    job: JobView
    can_cancel: bool
    resume: Literal["Continue", "Retry"] | None
    is_free: bool  # it calls no model
    more_usd: float | None  # for all that is left, at the price so far
    budget_spent_usd: float | None  # by all the jobs that share its budget
    sharing: Sequence[Job]  # the others among those

    @property
    def stopped_too(self) -> list[Job]:
        return [job for job in self.sharing if job.status == "stopped"]


def steering(service: Service, job: Job) -> Steering:
    view = job_view(service, job)
    with service.store.read() as session:
        budget = session.get(Budget, job.budget_id) if job.budget_id else None
        others = select(Job).where(col(Job.budget_id) == job.budget_id, col(Job.id) != job.id)
        sharing = session.scalars(others.order_by(col(Job.created_at))).all() if budget else ()
    resume: Literal["Continue", "Retry"] | None = None
    if job.status == "incomplete":  # with no model to ask, the same items would fail again
        resume = "Retry" if job.size and job.identities else None
    elif job.status in STOPPED_SHORT or view["waiting_for"] == UNSERVED.format(job.id):
        resume = "Continue"
    good, spent = view["done"] - view["failed"], view["spent_usd"]
    return Steering(
        view,
        can_cancel=job.status in ACTIVE or open_batch_warning(service, job.id) is not None,
        resume=resume,
        is_free=not job.identities,
        more_usd=spent / good * (view["total"] - good) if good and spent else None,
        budget_spent_usd=budget.spent_usd if budget else None,
        sharing=sharing,
    )


def refuse_lifting_caps(service: Service, plans: Sequence[JobPlan]) -> None:
    """For plans with no budget. They would resume the jobs that they repeat, and take their caps away."""
    newest = select(Job).order_by(col(Job.created_at).desc()).limit(1)
    with service.store.read() as session:
        for plan in (plan for plan in plans if plan.earlier != "ignore"):
            job = session.scalars(newest.filter_by(fingerprint=plan.job.fingerprint)).first()
            if job and job.budget_id and job.status not in ("done", "running"):
                cap = dollars(session.get_one(Budget, job.budget_id).cap_usd)
                raise Conflict(
                    f"This would go on with {job.title} (job {job.id}), which has a budget of {cap}. "
                    "Fill in the budget, or write “no cap” there."
                )


def pulse(service: Service, job_id: str | None = None) -> str:
    """Changes whenever this job, or else any, starts, ends or is deleted."""
    query = select(func.count(), func.max(Job.started_at), func.max(Job.finished_at)).select_from(Job)
    with service.store.read() as session:
        return " ".join(map(str, session.execute(query.filter_by(id=job_id) if job_id else query).one()))


def overview(service: Service) -> str:
    """How all the jobs stand, in one sentence."""
    with service.store.read() as session:
        found = dict(session.execute(select(col(Job.status), func.count()).group_by(Job.status)).all())
    going, short = (sum(found.get(one, 0) for one in group) for group in (ACTIVE, STOPPED_SHORT))
    now = {0: "Nothing is going", 1: "1 job is going"}.get(going, f"{going:,} jobs are going")
    return f"{now}. {found.get('done', 0):,} done" + (f", {short:,} stopped short." if short else ".")
