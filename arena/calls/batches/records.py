"""Reads and writes the tables of batches. Each write is safe to repeat."""

import time
from bisect import bisect_right
from collections.abc import Collection, Sequence
from itertools import accumulate
from typing import Any

from sqlalchemy import delete, insert, select, update
from sqlmodel import Session, col

from arena.calls import budget, rows
from arena.store.batching import LARGEST_BATCH
from arena.store.calls import Batch, BatchCall, Hold
from arena.store.database import Store
from arena.store.jobs import ACTIVE, Heartbeat, Job

OPEN = col(Batch.ended_at).is_(None)
HOLDER = "batch"  # in place of a worker, since the hold must outlive the one that made it


def get(store: Store, batch_id: str) -> Batch:
    with store.read() as session:
        return session.get_one(Batch, batch_id)


def open_batches(store: Store, *conditions: Any) -> Sequence[Batch]:
    with store.read() as session:
        return session.scalars(select(Batch).where(OPEN, *conditions).order_by(col(Batch.created_at))).all()


def left_over(store: Store, job: Job) -> Sequence[Batch]:
    """The job's own open batches, and those that were holding its budget when it started."""
    holds = select(col(Hold.id)).where(col(Hold.budget_id) == (job.budget_id or ""))
    on_its_budget = col(Batch.id).in_(holds) & (col(Batch.created_at) < job.started_at)
    return open_batches(store, (col(Batch.job_id) == job.id) | on_its_budget)


def calls_of(store: Store, batch_id: str) -> dict[str, BatchCall]:
    with store.read() as session:
        return {call.key: call for call in session.scalars(select(BatchCall).filter_by(batch_id=batch_id))}


def holding(store: Store, keys: list[str]) -> list[str | None]:
    """For each call, the open batch that it is in."""
    query = select(col(BatchCall.key), col(BatchCall.batch_id)).where(col(BatchCall.key).in_(keys))
    with store.read() as session:
        found = dict(session.execute(query).all())
    return [found.get(key) for key in keys]


def claimed(store: Store, remote_ids: Collection[str]) -> set[str | None]:
    with store.read() as session:
        return set(session.scalars(select(col(Batch.remote_id)).where(col(Batch.remote_id).in_(remote_ids))))


def is_alive(store: Store, worker: str) -> bool:
    with store.read() as session:
        return session.get(Heartbeat, worker) is not None


def add(
    store: Store,
    batch: Batch,
    calls: list[dict[str, Any]],
    costs: list[float | None],
    hold: budget.Held | None,
) -> int:
    """Record as many of the calls as the budget covers, or none if the job has been stopped.

    `hold` covers the first call, and becomes the batch's own in the same step. So no crash charges it.
    """
    with store.transaction(brief=False) as connection:
        if size := connection.scalar(select(col(Batch.size)).filter_by(id=batch.id)):
            return size
        size = len(calls)
        if hold:
            budget.settle(connection, hold.id, 0.0)
            free = budget.free_usd(connection, hold.budget_id)
            size = max(1, bisect_right(list(accumulate(cost or 0 for cost in costs)), free))
        going = select(col(Job.id)).filter_by(id=batch.job_id, halted=None).where(col(Job.status).in_(ACTIVE))
        if not connection.scalar(going):
            return 0
        most = rows.total_cost(costs[:size])
        connection.execute(insert(Batch), batch.model_dump() | {"size": size, "most_usd": most})
        connection.execute(insert(BatchCall).values(batch_id=batch.id), calls[:size])
        if hold:
            connection.execute(
                insert(Hold).values(id=batch.id, budget_id=hold.budget_id, worker=HOLDER, usd=most)
            )
        return size


def change(store: Store, batch_id: str, **values: Any) -> None:
    with store.transaction() as connection:
        connection.execute(update(Batch).filter_by(id=batch_id).values(values))


def close(store: Store, batch_id: str, paid: Sequence[dict[str, Any]] = (), is_lost: bool = False) -> None:
    """Store its replies and settle its hold, once. One that is lost may have been billed in full."""
    with store.transaction(brief=False) as connection:
        ending = update(Batch).filter_by(id=batch_id).where(OPEN).values(ended_at=time.time())
        if not connection.execute(ending).rowcount:
            return
        for start in range(0, len(paid), LARGEST_BATCH):
            rows.write_calls(store, connection, list(map(rows.Paid, paid[start : start + LARGEST_BATCH])))
        usd = None if is_lost else rows.total_cost(row["cost_usd"] for row in paid)
        budget.settle(connection, batch_id, usd)
        connection.execute(delete(BatchCall).filter_by(batch_id=batch_id))


def hold_in(session: Session, job_ids: Collection[str], budget_id: str) -> None:
    """These jobs' open batches count against their new budget."""
    theirs = select(Batch).where(OPEN, col(Batch.job_id).in_(job_ids)).with_for_update()
    for batch in session.scalars(theirs).all():
        session.merge(Hold(id=batch.id, budget_id=budget_id, worker=HOLDER, usd=batch.most_usd or 0.0))


def note(store: Store, job_id: str, text: str) -> None:
    with store.write() as session:
        job = session.get(Job, job_id, with_for_update={"key_share": True})
        if job and text not in job.notes:
            job.notes = [*job.notes, text]
