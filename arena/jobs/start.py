"""Stores planned jobs, or starts again the stored ones that they repeat. Workers find them by their queue."""

import math
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import func, select, text
from sqlmodel import Session, col

from arena.calls.batches import records
from arena.calls.budget import require_prices
from arena.errors import Conflict, InputError
from arena.jobs import ending, roster, views
from arena.jobs.work import JobPlan, work_of
from arena.service import Service
from arena.store.calls import Budget, Call
from arena.store.encoding import digest
from arena.store.jobs import ACTIVE, IdempotencyKey, Job


def start_jobs(
    service: Service,
    plans: Sequence[JobPlan],
    budget: float | None = None,
    queue: str = roster.SHARED_QUEUE,
    once: IdempotencyKey | None = None,
) -> list[Job]:
    """All the jobs start, or none. One that is done is returned as it is, and one that stopped goes on."""
    _check_budget(service, budget, (plan.job for plan in plans))
    with _starting(service) as session:
        job_ids = _repeated(session, once) if once else None
        if job_ids is None:
            jobs = {job.id: job for job in (_find_or_add(service, session, plan) for plan in plans)}
            # Repeating a renewable command that its budget stopped grants that budget anew.
            anew = all(plan.earlier == "renew" for plan in plans) and all(
                job.status == "stopped" for job in jobs.values()
            )
            for job in jobs.values():
                _begin(service, session, job, queue)
            _apply_budget(session, list(jobs.values()), budget, anew)
            job_ids = list(jobs)
            if once:
                session.add(IdempotencyKey(key=once.key, request=once.request, job_ids=job_ids))
    return _started(service, job_ids)


def resume_jobs(
    service: Service, jobs: Sequence[Job], budget: float | None = None, queue: str = roster.SHARED_QUEUE
) -> list[Job]:
    """They keep their budget. A new cap also holds for the jobs that shared the old one."""
    _check_budget(service, budget, jobs)
    with _starting(service) as session:
        jobs = [session.get_one(Job, job.id, with_for_update={"key_share": True}) for job in jobs]
        for job in jobs:
            if _begin(service, session, job, queue):
                roster.require_same_models(service, job)
        shared = {job.budget_id for job in jobs}
        if budget is not None and len(shared) == 1 and None not in shared:
            session.get_one(Budget, shared.pop()).cap_usd = budget
        elif budget is not None:
            _apply_budget(session, jobs, budget)
    return _started(service, [job.id for job in jobs])


def take_over(service: Service, job: Job, queue: str) -> None:
    """Start a job whose process has ended, unless someone else was first."""
    with _starting(service) as session:
        found = session.get_one(Job, job.id, with_for_update={"key_share": True})
        if found.status in ACTIVE and found.started_at == job.started_at and not found.halted:
            _begin(service, session, found, queue)


def idempotency(caller: str, key: str, request: object) -> IdempotencyKey:
    return IdempotencyKey(key=digest([caller, key]), request=digest(request), job_ids=[])


@contextmanager
def _starting(service: Service) -> Iterator[Session]:
    with service.store.write() as session:
        if not service.store.is_sqlite:  # or two equal requests at once would each make a job, and pay twice
            session.execute(text("SELECT pg_advisory_xact_lock(hashtext('arena start'))"))
        yield session
    roster.wake.set()


def _started(service: Service, job_ids: Sequence[str]) -> list[Job]:
    for job in (views.get_job(service, job_id) for job_id in job_ids):
        if not job.size:  # it needs no worker
            ending.finish(service, job.id, job.started_at)
    return [views.get_job(service, job_id) for job_id in job_ids]


def _repeated(session: Session, once: IdempotencyKey) -> list[str] | None:
    earlier = session.get(IdempotencyKey, once.key)
    if earlier and earlier.request != once.request:
        raise Conflict("This Idempotency-Key was used for a different request. Send a new key.")
    return earlier.job_ids if earlier else None


def _find_or_add(service: Service, session: Session, plan: JobPlan) -> Job:
    same = select(Job).filter_by(fingerprint=plan.job.fingerprint).order_by(col(Job.created_at).desc())
    job = session.scalars(same.limit(1).with_for_update(key_share=True)).first()
    if job and plan.earlier != "ignore":
        is_in_hand = _is_in_hand(service, session, job)
        if not is_in_hand and job.status != "done":
            job.batch = plan.job.batch
        if is_in_hand or plan.earlier == "reuse":
            return job
    if job and plan.earlier == "renew" and job.status != "done":
        job.settings, job.size = plan.job.settings, plan.job.size
    else:
        session.add(job := plan.job)
    session.flush()
    plan.store_inputs(session, job.id)
    return job


def _is_in_hand(service: Service, session: Session, job: Job) -> bool:
    return job.status in ACTIVE and not job.halted and job.queue in roster.served_queues(service, session)


def _begin(service: Service, session: Session, job: Job, queue: str) -> bool:
    if _is_in_hand(service, session, job):
        return False
    work = work_of(service, job)
    if job.size:
        work.reopen(session)
    total, done, _ = work.progress(session)
    if job.status == "done" and done >= total:
        return False
    job.status, job.queue, job.started_at, job.done_at_start = "queued", queue, time.time(), done
    job.halted = job.error = job.finished_at = None
    job.notes = []
    return True


def _check_budget(service: Service, cap: float | None, jobs: Iterable[Job]) -> None:
    if cap is not None:
        if not 0 <= cap < math.inf:
            raise InputError(f"A budget is a number of dollars, 0 or more, not {cap}.")
        require_prices(service, {name for job in jobs for name in job.identities})


def _apply_budget(session: Session, jobs: Sequence[Job], cap: float | None, anew: bool = False) -> None:
    """The cap covers what the jobs have spent in their earlier starts too, unless it is granted `anew`."""
    budget = None
    if cap is not None:
        job_ids, earlier = {job.id for job in jobs}, jobs[0].budget_id
        if earlier and set(session.scalars(select(col(Job.id)).filter_by(budget_id=earlier))) == job_ids:
            budget = session.get_one(Budget, earlier)  # it also knows of calls that were lost in a crash
        else:
            spent = session.scalar(select(func.sum(Call.cost_usd)).where(views.paid_by(session, job_ids)))
            session.add(budget := Budget(id=uuid.uuid4().hex, cap_usd=cap, spent_usd=spent or 0.0))
        budget.cap_usd = cap + budget.spent_usd * anew
        session.flush()
        records.hold_in(session, job_ids, budget.id)
    for job in jobs:
        if job.status == "running" and budget and job.budget_id != budget.id:
            raise Conflict(
                f"Job {job.id} is already going without this budget. Cancel it, then start it again."
            )
        if job.status != "running":
            job.budget_id = budget.id if budget else None
