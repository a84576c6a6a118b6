"""Stores planned runs, or picks up the stored ones that they repeat. Workers find them by their shards."""

import time
import uuid
from collections.abc import Sequence

from sqlalchemy import delete, func, insert, select, text
from sqlmodel import Session, col

from arena.calls.budget import require_prices
from arena.errors import Conflict
from arena.runs import item_sets, roster, summary
from arena.runs.planning.plan import Plan
from arena.runs.queries import NEWEST_FIRST, get_run
from arena.service import Service
from arena.store.calls import Budget, Call
from arena.store.encoding import digest, reply_json
from arena.store.runs import ACTIVE, IdempotencyKey, Run, RunAnswer, RunResult, Shard

USUAL_SHARDS = 64
SMALLEST_SHARD = 4
SLOTS_PER_SHARD = 4  # the most items, as a multiple of the calls in flight
SHARD_WITHOUT_CALLS = 500


def start_runs(
    service: Service,
    plans: Sequence[Plan],
    queue: str = roster.SHARED_QUEUE,
    budget: float | None = None,
    once: IdempotencyKey | None = None,
) -> list[Run]:
    """All the runs start, or none. A run that is done is returned as it is, and one that stopped goes on."""
    if budget is not None:
        require_prices(service, {name for plan in plans for name in plan.run.identities})
    with service.store.write() as session:
        if not service.store.is_sqlite:  # or two equal requests at once would each make a run, and pay twice
            session.execute(text("SELECT pg_advisory_xact_lock(hashtext('arena start'))"))
        run_ids = _repeated(session, once) if once else None
        if run_ids is None:
            runs = {run.id: run for run in (_find_or_add(service, session, plan) for plan in plans)}
            for run in runs.values():
                if run.status != "done" and not _is_in_hand(service, session, run):
                    _begin_attempt(service, session, run, queue)
            _apply_budget(session, list(runs.values()), budget)
            run_ids = list(runs)
            if once:
                session.add(IdempotencyKey(key=once.key, request=once.request, run_ids=run_ids))
    for plan in plans:
        if plan.results and plan.run.id in run_ids:
            summary.finish(service, plan.run.id)
    roster.wake.set()
    return [get_run(service, run_id) for run_id in run_ids]


def idempotency(caller: str, key: str, request: object) -> IdempotencyKey:
    return IdempotencyKey(key=digest([caller, key]), request=digest(request), run_ids=[])


def _repeated(session: Session, once: IdempotencyKey) -> list[str] | None:
    earlier = session.get(IdempotencyKey, once.key)
    if earlier and earlier.request != once.request:
        raise Conflict("This Idempotency-Key was used for a different request. Send a new key.")
    return earlier.run_ids if earlier else None


def _find_or_add(service: Service, session: Session, plan: Plan) -> Run:
    run = plan.run
    same = select(Run).where(col(Run.fingerprint) == run.fingerprint).order_by(*NEWEST_FIRST)
    earlier = session.scalars(same.limit(1).with_for_update(key_share=True)).first()
    # A fresh run that was interrupted is resumed too, or its paid replies would be asked a third time.
    if earlier and (not run.fresh or (earlier.fresh and earlier.status != "done")):
        return earlier
    item_sets.save(service, session.connection(), run.set_id, plan.items)
    session.add(run)
    session.flush()
    if plan.results:
        session.connection().execute(insert(RunResult), list(plan.results))
    if plan.replies:
        positions = {item.id: position for position, item in enumerate(plan.items)}
        answers = [
            {
                "run_id": run.id,
                "position": positions[item_id],
                "sample": sample,
                "replies": list(map(reply_json, parts)),
            }
            for (item_id, sample), parts in plan.replies.items()
            if item_id in positions
        ]
        if answers:
            session.connection().execute(insert(RunAnswer), answers)
    return run


def _is_in_hand(service: Service, session: Session, run: Run) -> bool:
    return run.status in ACTIVE and not run.halted and run.queue in roster.served_queues(service, session)


def _begin_attempt(service: Service, session: Session, run: Run, queue: str) -> None:
    run.status, run.queue, run.started_at = "queued", queue, time.time()
    run.halted = run.error = run.summary = run.finished_at = None
    session.execute(
        delete(RunResult).where(col(RunResult.run_id) == run.id, col(RunResult.outcome) == "failed")
    )
    session.execute(delete(Shard).where(col(Shard.run_id) == run.id))
    if run.source != "judgments":
        size = _shard_size(service, run)
        shards = [
            {
                "run_id": run.id,
                "start": start,
                "stop": min(start + size, run.questions),
                "workflow_id": roster.new_id(),
            }
            for start in range(0, run.questions, size)
        ]
        session.connection().execute(insert(Shard), shards)


def _shard_size(service: Service, run: Run) -> int:
    """Small enough to spread over workers, yet a worker's few shards at a time keep its models busy."""
    if not run.identities:
        return SHARD_WITHOUT_CALLS
    slots = max(service.models.get(name).settings.concurrency for name in run.identities)
    if run.queue != roster.SHARED_QUEUE:  # one process does it all
        return SLOTS_PER_SHARD * slots
    return max(SMALLEST_SHARD, slots // 2, min(run.questions // USUAL_SHARDS, SLOTS_PER_SHARD * slots))


def _apply_budget(session: Session, runs: list[Run], cap: float | None) -> None:
    """The cap covers what the runs have spent in earlier attempts too."""
    budget = None
    if cap is not None:
        run_ids = {run.id for run in runs}
        earlier = runs[0].budget_id
        if (
            earlier
            and set(session.scalars(select(col(Run.id)).where(col(Run.budget_id) == earlier))) == run_ids
        ):
            budget = session.get_one(Budget, earlier)  # it also knows of calls that were lost in a crash
            budget.cap_usd = cap
        else:
            spent = session.scalar(select(func.sum(Call.cost_usd)).where(col(Call.run_id).in_(run_ids)))
            budget = Budget(id=uuid.uuid4().hex, cap_usd=cap, spent_usd=spent or 0.0)
            session.add(budget)
        session.flush()
    for run in runs:
        if run.status == "running" and budget and run.budget_id != budget.id:
            raise Conflict(
                f"Run {run.id} is already going without this budget. Cancel it, then start it again."
            )
        if run.status != "running":
            run.budget_id = budget.id if budget else None
