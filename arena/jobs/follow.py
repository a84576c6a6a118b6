"""Starts or resumes jobs from a command, a request or Python, and waits for them."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING

from arena.errors import StoreUnavailable
from arena.jobs import ending, roster
from arena.jobs.start import resume_jobs, start_jobs
from arena.jobs.views import get_job, open_batch_warning
from arena.jobs.work import JobPlan
from arena.service import Service
from arena.store.jobs import ACTIVE, Job

if TYPE_CHECKING:
    from arena.jobs.worker import Worker

log = logging.getLogger("arena.jobs")
Watch = Callable[[Sequence[Job]], None]
POLL_SECONDS = 0.1
REPORT_SECONDS = 0.5


def do_jobs(
    service: Service, plans: list[JobPlan], budget: float | None = None, watch: Watch | None = None
) -> Sequence[Job]:
    """Empties `plans`, so that a large job's inputs do not stay in memory while it lasts."""

    def start(queue: str) -> list[Job]:
        jobs = start_jobs(service, plans, budget, queue)
        plans.clear()
        return jobs

    return _follow(service, [plan.job for plan in plans], start, watch)


def finish_jobs(
    service: Service, job_ids: Sequence[str], budget: float | None = None, watch: Watch | None = None
) -> Sequence[Job]:
    jobs = [get_job(service, job_id) for job_id in dict.fromkeys(job_ids)]
    return _follow(service, jobs, lambda queue: resume_jobs(service, jobs, budget, queue), watch)


def _follow(
    service: Service, planned: Sequence[Job], start: Callable[[str], list[Job]], watch: Watch | None
) -> Sequence[Job]:
    """The work is done here, unless `arena worker` processes are up and can do it. Ctrl-C cancels it."""
    if not any(job.size for job in planned):
        return start(roster.SHARED_QUEUE)
    from arena.jobs.worker import Worker

    jobs: list[Job] = []
    serving = Worker.serving(service)
    try:
        with nullcontext(serving) if serving else Worker(service, "command") as worker:
            is_shared = any(job.identities for job in planned) and roster.workers_can_take(service, planned)
            jobs = start(roster.SHARED_QUEUE if is_shared else worker.queue)
            worker.watched.update(job.id for job in jobs)
            try:
                with _noting_ctrl_c() as pressed:
                    _wait(service, jobs, watch, worker, pressed)
            except KeyboardInterrupt:
                log.warning("Stopping once the calls in flight are stored. Press Ctrl-C again to drop them.")
                for job in jobs:
                    ending.halt(
                        service, job.id, "cancelled", "It was interrupted.", started_at=job.started_at
                    )
                raise
            worker.is_patient &= not any(job.status in ("failed", "incomplete") for job in jobs)
    except KeyboardInterrupt:
        for job in jobs:
            ending.stop(service, job, "cancelled", "It was interrupted.")
        if unfinished := [job.id for job in jobs if get_job(service, job.id).status != "done"]:
            log.warning("Interrupted. %s", ending.how_to_go_on(*unfinished))
        for warning in filter(None, (open_batch_warning(service, job.id) for job in jobs)):
            log.warning("%s", warning)
        raise
    return jobs


@contextmanager
def _noting_ctrl_c() -> Iterator[threading.Event]:
    """Python drops an interrupt that lands in a finalizer, and the job would go on spending."""
    pressed = threading.Event()

    def note(*_: object) -> None:
        pressed.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    is_main = threading.current_thread() is threading.main_thread()
    if is_ours := is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, note)
    try:
        yield pressed
    finally:
        if is_ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)


def _wait(
    service: Service, jobs: list[Job], watch: Watch | None, worker: "Worker", ctrl_c: threading.Event
) -> None:
    """Keeps the list up to date, since a job that is taken over is started anew."""
    next_report, since = 0.0, time.monotonic()
    last_read = since
    while any(job.status in ACTIVE for job in jobs):
        if ctrl_c.is_set():
            raise KeyboardInterrupt
        if worker.outage and worker.queue != roster.SHARED_QUEUE:
            raise StoreUnavailable(f"{worker.outage} {ending.how_to_go_on(*(job.id for job in jobs))}")
        try:
            if watch and (began := time.monotonic()) >= next_report:
                watch(jobs)
                # Counting a large job takes a while, and must not slow the job itself.
                next_report = began + max(REPORT_SECONDS, 40 * (time.monotonic() - began))
            # A long job is looked at less often, which costs it a small share of its time at most.
            time.sleep(min(REPORT_SECONDS / 2, POLL_SECONDS + (time.monotonic() - since) / 20))
            jobs[:] = [get_job(service, job.id) if job.status in ACTIVE else job for job in jobs]
            last_read = time.monotonic()
        except StoreUnavailable:
            if time.monotonic() - last_read > service.settings.runs.database_patience:
                raise
            time.sleep(REPORT_SECONDS)
