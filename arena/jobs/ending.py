"""Ends a start of a job: tells its workers to stop if need be, and gives it its status."""

import logging
import time
from typing import Any

from sqlalchemy import update
from sqlmodel import col

from arena import background
from arena.errors import InputError, StoreUnavailable
from arena.jobs import roster, views
from arena.jobs.work import work_of
from arena.service import Service
from arena.store.jobs import ACTIVE, Job
from arena.wording import count

log = logging.getLogger("arena.jobs")


def how_to_go_on(*job_ids: str) -> str:
    return f"What was paid for is stored, and `arena resume {' '.join(job_ids)}` goes on from there."


def is_active(job_id: str, started_at: float) -> tuple[Any, ...]:
    return col(Job.id) == job_id, col(Job.started_at) == started_at, col(Job.status).in_(ACTIVE)


def is_going(job_id: str, started_at: float) -> tuple[Any, ...]:
    return *is_active(job_id, started_at), col(Job.halted).is_(None)


def halt(service: Service, job_id: str, status: str, error: str | None = None, *, started_at: float) -> None:
    """Tell every worker to stop on this start. `finish` gives it the status."""
    with service.store.transaction() as connection:
        connection.execute(
            update(Job).where(*is_going(job_id, started_at)).values(halted=status, error=error)
        )
    roster.wake.set()


def stop(service: Service, job: Job, status: str, error: str | None = None) -> None:
    halt(service, job.id, status, error, started_at=job.started_at)
    finish(service, job.id, job.started_at)


def cancel(service: Service, job_id: str) -> Job:
    """Its batches are stopped too, unlike by Ctrl-C, which only stops the waiting."""
    stop(service, views.get_job(service, job_id), "cancelled")
    background.wait(service.ledger.batches.cancel(job_id))
    return views.get_job(service, job_id)


def finish(service: Service, job_id: str, started_at: float) -> None:
    """For a start that was halted or has no shard left. Safe to repeat, on any worker."""
    job = views.get_job(service, job_id)
    if job.status not in ACTIVE or job.started_at != started_at:
        return
    try:
        status, error = _conclude(service, job)
    except StoreUnavailable:
        raise
    except InputError as problem:  # such as a data file that this machine cannot get
        status, error = "failed", str(problem)
    except Exception as fault:  # or the job would stay open, and every sweep would meet the fault again
        log.exception("Job %s could not be summed up", job.id)
        status, error = "failed", f"Summing up raised {type(fault).__name__}. The log has the details."
    with service.store.transaction() as connection:
        ended = update(Job).where(*is_active(job.id, started_at))
        connection.execute(ended.values(status=status, error=error, finished_at=time.time()))


def _conclude(service: Service, job: Job) -> tuple[str, str | None]:
    work = work_of(service, job)
    work.conclude()
    with service.store.read() as session:
        total, done, failed = work.progress(session)
    if done >= total and not failed:
        return "done", None
    if job.halted:
        return job.halted, job.error
    again = (
        f" Repeat the command, or run `arena resume {job.id}`, to try just those again." if job.size else ""
    )
    return "incomplete", f"{count(total - done + failed, work.noun)} failed.{again}"
