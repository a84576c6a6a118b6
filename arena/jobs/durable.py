"""All that touches DBOS: one workflow for each start of a job, with a child for each of its shards.

A workflow carries only ids. What it has done is in our own tables, so any worker can do it over.
"""

import asyncio
import logging
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer, SetEnqueueOptions, SetWorkflowID
from filelock import FileLock

from arena.store.database import STALL_SECONDS, Store
from arena.store.jobs import Job

# Set by hand: DBOS would derive it from the code, and every upgrade would strand the workflows under way.
# It is part of each workflow's id, so after a change the jobs under way simply get new ones.
VERSION = "jobs-1"
SHARDS_PER_MODEL = 8  # at a time on each worker, so that a few slow tasks leave no slot idle
POLL_SECONDS = 0.25

# Given no handler, DBOS adds one bound to the standard error of the moment, which a notebook replaces.
logging.getLogger("dbos").addHandler(logging.NullHandler())
logging.getLogger("dbos").propagate = False


class Doer(Protocol):
    async def work(self, workflow_id: str, job_id: str, started_at: float, shard: range) -> None: ...

    def finish(self, job_id: str, started_at: float) -> None: ...


_doer: Doer


@DBOS.step(name="work", retries_allowed=True, max_attempts=10_000, interval_seconds=2, backoff_rate=1)
async def _work(job_id: str, started_at: float, start: int, stop: int) -> None:
    await _doer.work(DBOS.workflow_id or "", job_id, started_at, range(start, stop))


@DBOS.workflow(name="shard")
async def _shard(job_id: str, started_at: float, start: int, stop: int) -> None:
    await _work(job_id, started_at, start, stop)


@DBOS.workflow(name="job")
async def _job(job_id: str, started_at: float, size: int, shard_size: int, queue: str, model: str) -> None:
    if size <= shard_size:
        await _work(job_id, started_at, 0, size)
    else:
        shards = []
        for start in range(0, size, shard_size):
            # Early shards go first, so a small job does not wait for the end of a big one.
            with SetEnqueueOptions(priority=1 + start, queue_partition_key=model):
                stop = min(start + shard_size, size)
                shards.append(
                    await DBOS.enqueue_workflow_async(queue, _shard, job_id, started_at, start, stop)
                )
        for shard in shards:
            await shard.get_result(polling_interval_sec=POLL_SECONDS)
    await asyncio.to_thread(_doer.finish, job_id, started_at)


def launch(store: Store, worker_id: str, queue: str, doer: Doer) -> None:
    global _doer
    _doer = doer
    # Launched where a notebook's event loop runs, DBOS would hand its workflows to that loop, which we block.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(_launch, store, worker_id, queue).result()


def _launch(store: Store, worker_id: str, queue: str) -> None:
    url = store.url.set(database=f"{store.url.database}.dbos") if store.is_sqlite else store.url
    config: DBOSConfig = {
        "name": "arena",
        "system_database_url": url.render_as_string(hide_password=False),
        "application_version": VERSION,
        "executor_id": worker_id,
        "serializer": DBOSPortableJSONSerializer(),  # never pickle
        "log_level": "CRITICAL",  # it logs every poll of an outage that we report once
        "use_listen_notify": False,
        "notification_listener_polling_interval_sec": POLL_SECONDS,
        "sys_db_pool_size": 8,
        "sys_db_idle_transaction_timeout_sec": STALL_SECONDS,
    }
    DBOS(config=config)
    DBOS.listen_queues([queue])
    first_use: AbstractContextManager[Any] = (
        FileLock(f"{url.database}.lock") if store.is_sqlite else nullcontext()
    )
    with first_use:
        DBOS.launch()
    # Partitioned by model, so that a slow model's shards never hold up another's.
    DBOS.register_queue(
        queue,
        partition_worker_concurrency=SHARDS_PER_MODEL,
        polling_interval_sec=POLL_SECONDS,
        on_conflict="always_update",
    )


def workflow_id(job: Job) -> str:
    """Its shards' ids begin with it."""
    return f"{VERSION}/{job.id}/{job.started_at!r}/"


def enqueue(job: Job, shard_size: int, in_batches: bool = False) -> None:
    """Safe to repeat. A workflow that only waits, for its shards or a batch, takes no shard's place."""
    model = next(iter(job.identities.values()), "recorded")
    partition = model if job.size <= shard_size and not in_batches else job.id
    with SetWorkflowID(workflow_id(job)), SetEnqueueOptions(queue_partition_key=partition):
        DBOS.enqueue_workflow(job.queue, _job, job.id, job.started_at, job.size, shard_size, job.queue, model)
    DBOS.wake_queue(job.queue)


def have_ended(jobs: Sequence[Job]) -> dict[str, bool]:
    """By workflow id, for the jobs that have one."""
    ids = list(map(workflow_id, jobs))
    found = DBOS.list_workflows(workflow_ids=ids, load_input=False, load_output=False) if ids else []
    return {each.workflow_id: each.status not in ("PENDING", "ENQUEUED") for each in found}


def under_way() -> dict[str, str]:
    """Each workflow that was taken up and has not ended, with its worker."""
    found = DBOS.list_workflows(status="PENDING", app_version=VERSION, load_input=False, load_output=False)
    return {each.workflow_id: each.executor_id or "" for each in found}


def recover(worker_ids: Collection[str]) -> None:
    DBOS.recover_workflows(list(worker_ids))


def cancel(workflow_ids: Collection[str]) -> None:
    DBOS.cancel_workflows(list(workflow_ids), cancel_children=True)


def drop_queue(queue: str) -> None:
    DBOS.delete_queue(queue)


def shut_down() -> None:
    DBOS.destroy()
