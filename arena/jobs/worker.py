"""A worker: the threads that make this process take part in jobs."""

import asyncio
import logging
import math
import os
import random
import threading
import time
import uuid
from concurrent.futures import Future
from contextlib import suppress
from typing import ClassVar, Literal

from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError
from sqlmodel import col

from arena import background
from arena.errors import StoreUnavailable
from arena.jobs import durable, ending, roster, start
from arena.jobs.executor import Executor
from arena.jobs.work import work_of
from arena.models.batch_prices import may_batch
from arena.service import Service
from arena.store.database import first_line
from arena.store.jobs import ACTIVE, Heartbeat, Job

log = logging.getLogger("arena.jobs")
SWEEP_SECONDS = 0.5
COLLECT_SECONDS = 600  # between a server's looks for batches that nobody follows
USUAL_SHARDS, MAX_SHARDS, MIN_SHARD = 64, 256, 4
_one_at_a_time = threading.Lock()  # DBOS is one per process


class Worker:
    """Works in the background while the `with` block lasts. A command's worker serves only its own jobs."""

    _current: ClassVar["Worker | None"] = None

    def __init__(self, service: Service, kind: Literal["command", "server", "worker"]) -> None:
        self.service = service
        self.id = uuid.uuid4().hex
        self.queue = f"command-{self.id}" if kind == "command" else roster.SHARED_QUEUE
        self.watched: set[str] = set()  # jobs that a command takes over if their own workers vanish
        self.outage: StoreUnavailable | None = None  # set once paid work has been lost to the database
        self.is_patient = kind == "command"  # whether, at its end, it waits for every call in flight
        self._heartbeat = Heartbeat(
            id=self.id,
            kind=kind,
            host=roster.this_host(),
            pid=os.getpid(),
            queue=self.queue,
            identities={} if kind == "command" else roster.identities(service, service.models.names()),
            seen_at=0,
        )
        self._stopping = threading.Event()
        self._lock = threading.Lock()
        self._executors: dict[tuple[str, float], Executor] = {}
        self._working: dict[str, Future[None]] = {}  # by workflow
        self._heard_since = self._heard_at = time.monotonic()
        self._threads = [threading.Thread(target=loop, daemon=True) for loop in (self._beat, self._sweep)]

    @classmethod
    def serving(cls, service: Service) -> "Worker | None":
        """The server's own worker, for a request that waits for its job."""
        worker = cls._current
        return (
            worker if worker and worker.service is service and worker.queue == roster.SHARED_QUEUE else None
        )

    def __enter__(self) -> "Worker":
        _one_at_a_time.acquire()
        try:
            self.service.ledger.holder = self.id
            roster.report_in(self.service, self._heartbeat)
            with self.service.store.plain_errors():
                durable.launch(self.service.store, self.id, self.queue, self)
        except BaseException:
            durable.shut_down()
            _one_at_a_time.release()
            raise
        Worker._current = self
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        Worker._current = None
        try:
            self._stop_working()
        finally:
            with suppress(StoreUnavailable, SQLAlchemyError):  # then the others notice the silence
                if self.queue != roster.SHARED_QUEUE and not self.outage:
                    durable.drop_queue(self.queue)
            durable.shut_down()
            with suppress(StoreUnavailable, SQLAlchemyError):
                roster.remove(self.service, self.id)
            _one_at_a_time.release()

    def _stop_working(self) -> None:
        """Its workflows stay unfinished, and are recovered by whoever finds this worker gone."""
        with self._lock:
            self._stopping.set()
            for working in self._working.values():
                working.cancel()
        roster.wake.set()
        ledger = self.service.ledger
        background.wait(ledger.drain(math.inf) if self.is_patient and not self.outage else ledger.drain())
        for thread in self._threads:
            thread.join(timeout=5)

    async def work(self, workflow_id: str, job_id: str, started_at: float, shard: range) -> None:
        with self._lock:
            if self._stopping.is_set():
                raise asyncio.CancelledError
            if (job_id, started_at) not in self._executors:
                self._executors[job_id, started_at] = Executor(self.service, job_id, started_at)
            working = background.start(self._executors[job_id, started_at].work(shard))
            self._working[workflow_id] = working
        try:
            await asyncio.wrap_future(working)
        except StoreUnavailable as error:
            self.outage = error
            raise
        finally:
            with self._lock:
                if self._working.get(workflow_id) is working:
                    del self._working[workflow_id]

    def finish(self, job_id: str, started_at: float) -> None:
        ending.finish(self.service, job_id, started_at)

    def _beat(self) -> None:
        timeout = self.service.settings.runs.worker_timeout
        while not self._stopping.wait(timeout / 6):
            with suppress(StoreUnavailable):
                roster.report_in(self.service, self._heartbeat)
                now = time.monotonic()
                if now - self._heard_at > timeout / 2:
                    self._heard_since = now
                self._heard_at = now

    def _has_been_heard(self) -> bool:
        timeout, now = self.service.settings.runs.worker_timeout, time.monotonic()
        return now - self._heard_at < timeout / 2 < now - self._heard_since

    def _sweep(self) -> None:
        last_problem, collect_at = "", 0.0
        while not self._stopping.is_set():
            roster.wake.clear()
            try:
                self._reconcile()
                if self.queue == roster.SHARED_QUEUE and time.monotonic() >= collect_at:
                    background.wait(self.service.ledger.batches.follow_all())
                    collect_at = time.monotonic() + COLLECT_SECONDS
                last_problem = ""
            except Exception as error:  # this thread must outlive any one job's trouble
                if type(error).__name__ != last_problem and not self._stopping.is_set():
                    expected = isinstance(error, StoreUnavailable | SQLAlchemyError)
                    log.warning("Jobs cannot advance for now: %s", first_line(error), exc_info=not expected)
                last_problem = type(error).__name__
            roster.wake.wait(SWEEP_SECONDS)

    def _reconcile(self) -> None:
        """Make the workflows agree with the jobs and the living. Safe when several workers do it at once.

        Each thing is read after what depends on it, or what has only just begun would look abandoned.
        """
        with self._lock:
            working, executors = dict(self._working), set(self._executors)
        workflows = durable.under_way()
        with self.service.store.read() as session:
            jobs = list(session.scalars(select(Job).where(col(Job.status).in_(ACTIVE))))
        alive, gone = roster.take_roll(self.service, trust_silence=self._has_been_heard())
        for queue in {worker.queue for worker in gone} - {roster.SHARED_QUEUE}:
            durable.drop_queue(queue)
        wanted = tuple(durable.workflow_id(job) for job in jobs if not job.halted)
        for workflow, work in working.items():
            if workflows.get(workflow) != self.id or not workflow.startswith(wanted):
                work.cancel()
        if unwanted := [workflow for workflow in workflows if not workflow.startswith(wanted)]:
            durable.cancel(unwanted)
        if lost := set(workflows.values()) - {self.id, *(worker.id for worker in alive)}:
            durable.recover(lost)
        with self._lock:
            for ended in executors - {(job.id, job.started_at) for job in jobs}:
                del self._executors[ended]
        self._advance(jobs, {self.queue, *(worker.queue for worker in alive)})

    def _advance(self, jobs: list[Job], served: set[str]) -> None:
        have_ended = durable.have_ended([job for job in jobs if job.queue == self.queue])
        for job in random.sample(jobs, len(jobs)):  # so that one job's trouble cannot always come first
            if job.queue not in served:
                self._adopt(job)
            elif job.queue != self.queue:
                continue
            elif job.halted or have_ended.get(durable.workflow_id(job)):
                self.finish(job.id, job.started_at)
            elif durable.workflow_id(job) not in have_ended:
                in_batches = self._is_in_batches(job)
                durable.enqueue(job, job.size if in_batches else self._shard_size(job), in_batches)

    def _adopt(self, job: Job) -> None:
        is_shared = self.queue == roster.SHARED_QUEUE
        if not is_shared and job.id not in self.watched:
            return
        if not job.halted and roster.identities(self.service, job.identities) == job.identities:
            log.info("Taking over job %s, whose process has ended.", job.id)
            start.take_over(self.service, job, self.queue)
        else:
            reason = f"The process that ran it has ended. {ending.how_to_go_on(job.id)}"
            ending.stop(self.service, job, "incomplete", reason)

    def _is_in_batches(self, job: Job) -> bool:
        """Then one worker has all of it, so that its calls share a batch."""
        models = (self.service.models.get(name) for name in roster.identities(self.service, job.identities))
        return any(may_batch(model.settings) and (job.batch or model.settings.batch) for model in models)

    def _shard_size(self, job: Job) -> int:
        """Small enough to spread over workers, yet a worker's few shards at a time keep its models busy."""
        known = roster.identities(self.service, job.identities)
        if self.queue != roster.SHARED_QUEUE or not known or work_of(self.service, job).needs_one_worker:
            return job.size
        slots = max(self.service.models.get(name).settings.concurrency for name in known)
        usual = min(job.size // USUAL_SHARDS, 4 * slots)
        return max(MIN_SHARD, slots // 2, usual, job.size // MAX_SHARDS)
