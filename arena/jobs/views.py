"""Reads jobs. The public job object is the same in --json, REST and Python."""

import time
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import func, select
from sqlmodel import Session, col
from typing_extensions import TypedDict

from arena.calls.batches.records import open_batches
from arena.calls.budget import overspent
from arena.errors import InputError, NotFound
from arena.jobs import roster
from arena.jobs.work import KINDS, work_of
from arena.service import Service
from arena.store.calls import Batch, Budget, Call
from arena.store.jobs import ACTIVE, Job
from arena.store.runs import Run
from arena.wording import count, dollars, duration
from arena_benchmarks.errors import unknown

STATUSES = (*ACTIVE, "done", "incomplete", "stopped", "cancelled", "failed")
UNSERVED = "No process is working on it: run `arena resume {}`, or start `arena serve` or `arena worker`"


class JobView(TypedDict):
    """`done` counts the `failed` too. Money is null where it is unknown, or where there is no budget."""

    id: str
    kind: str
    title: str
    status: str
    error: str | None
    unit: str
    total: int
    done: int
    failed: int
    spent_usd: float | None
    budget_usd: float | None
    seconds_left: float | None
    waiting_for: str | None  # such as a model's download, or a batch
    warnings: list[str]
    created_at: float
    finished_at: float | None


def get_job(service: Service, job_id: str) -> Job:
    with service.store.read() as session:
        job = session.get(Job, job_id) if job_id.isascii() and job_id.isalnum() else None
    if job is None:
        raise NotFound(f"There is no job {job_id!r}. `arena jobs` lists them.")
    return job


def list_jobs(
    service: Service, offset: int = 0, limit: int = 50, kind: str | None = None, status: str | None = None
) -> tuple[list[JobView], int]:
    """A page of jobs, newest first, and how many pass the filters."""
    only = {name: text.strip().lower() for name, text in (("kind", kind), ("status", status)) if text}
    for name, known in (("kind", KINDS), ("status", STATUSES)):
        if name in only and only[name] not in known:
            raise InputError(unknown(name, only[name], known))
    newest_first = select(Job).filter_by(**only).order_by(col(Job.created_at).desc(), col(Job.id))
    with service.store.read() as session:
        page = session.scalars(newest_first.offset(offset).limit(limit)).all()
        total = session.scalar(select(func.count()).select_from(Job).filter_by(**only)) or 0
    return [job_view(service, job) for job in page], total


def paid_by(session: Session, job_ids: Collection[str]) -> Any:
    """Matches these jobs' calls, which are booked to a job's runs if it has any."""
    run_ids = session.scalars(select(col(Run.id)).where(col(Run.job_id).in_(job_ids)))
    return col(Call.run_id).in_({*job_ids, *run_ids})


def spent(session: Session, *calls: Any) -> float | None:
    paid = select(func.sum(Call.cost_usd), func.count() - func.count(col(Call.cost_usd)))
    usd, unpriced = session.execute(paid.where(*calls)).one()
    return None if unpriced else usd or 0.0


def _batches_of(service: Service, job_id: str) -> Sequence[Batch]:
    return open_batches(service.store, col(Batch.job_id) == job_id)


def _waiting_words(batches: Sequence[Batch]) -> str:
    size, done = sum(batch.size for batch in batches), sum(batch.done for batch in batches)
    models = " and ".join(dict.fromkeys(batch.model for batch in batches))
    return (
        f"Waiting for {'a batch' if len(batches) == 1 else f'{len(batches)} batches'} of {models}: "
        f"{done:,} of {count(size, 'call')} done. A batch can take a day"
    )


def open_batch_warning(service: Service, job_id: str) -> str | None:
    """For a job that has stopped."""
    if not (batches := _batches_of(service, job_id)):
        return None
    calls = count(sum(batch.size for batch in batches), "call")
    if all(batch.cancelled for batch in batches):
        return (
            f"The provider is still stopping a batch of {calls}. To store the replies that it has billed, "
            f"run `arena cancel {job_id}` again, or `arena resume {job_id}`, within 29 days."
        )
    return (
        f"A batch of {calls} goes on at the provider, and is not counted in what was spent. "
        f"`arena resume {job_id}` collects it, within 29 days, and `arena cancel {job_id}` stops it."
    )


def job_view(service: Service, job: Job) -> JobView:
    work = work_of(service, job)
    with service.store.read() as session:
        total, done, failed = work.progress(session)
        spent_usd = spent(session, paid_by(session, [job.id]))
        budget = session.get(Budget, job.budget_id) if job.budget_id else None
        is_served = job.status in ACTIVE and job.queue in roster.served_queues(service, session)
    new = done - job.done_at_start
    statuses = (
        service.models.get(name).status() for name in service.models.names() if name in job.identities
    )
    unserved = UNSERVED.format(job.id) if job.status in ACTIVE else None
    batches = _batches_of(service, job.id) if is_served else ()
    waiting_for = _waiting_words(batches) if batches else next(filter(None, statuses), None)
    is_steady = is_served and new > 0 and not (batches or job.batch)
    warnings = [
        overspent(service.store, budget.id) if budget else None,
        None if is_served else open_batch_warning(service, job.id),
    ]
    return JobView(
        id=job.id,
        kind=job.kind,
        title=job.title,
        status=job.status,
        error=job.error,
        unit=work.noun,
        total=total,
        done=done,
        failed=failed,
        spent_usd=spent_usd,
        budget_usd=budget.cap_usd if budget else None,
        seconds_left=(total - done) * (time.time() - job.started_at) / new if is_steady else None,
        waiting_for=waiting_for if is_served else unserved,
        warnings=[*filter(None, warnings), *job.notes],
        created_at=job.created_at,
        finished_at=job.finished_at,
    )


def progress_words(job: JobView) -> str:
    said = f"{job['done']:,} of {job['total']:,} {job['unit']}s, spent {dollars(job['spent_usd'])}"
    about = "at most" if job["kind"] == "decision" else "about"  # it stops once it knows
    left = f", {about} {duration(job['seconds_left'])} left" if job["seconds_left"] else ""
    return job["waiting_for"] or said + left
