"""Starts planned runs as jobs, and waits for them if asked to."""

from collections.abc import Callable, Sequence
from itertools import islice

from sqlalchemy import insert, select
from sqlmodel import Session, col

from arena.jobs.follow import do_jobs
from arena.jobs.start import start_jobs
from arena.jobs.work import JobPlan
from arena.runs import item_sets
from arena.runs.listing import tag_run
from arena.runs.planning.plan import Plan
from arena.runs.provenance import is_superseded
from arena.runs.queries import REPLIES_AT_ONCE, runs_of
from arena.runs.views import RunView, run_view
from arena.service import Service
from arena.store.encoding import digest, reply_json
from arena.store.jobs import IdempotencyKey, Job
from arena.store.runs import Run, RunAnswer, RunResult

Progress = Callable[[list[RunView]], None]


def start_runs(
    service: Service, plans: Sequence[Plan], budget: float | None = None, once: IdempotencyKey | None = None
) -> list[Run]:
    """For a server's or a worker's queue."""
    return runs_of(service, start_jobs(service, [as_job(service, plan) for plan in plans], budget, once=once))


def run_to_end(
    service: Service, plans: list[Plan], budget: float | None = None, progress: Progress | None = None
) -> list[RunView]:
    """Empties `plans`, so that a large run's questions do not stay in memory while it lasts."""
    planned = [as_job(service, plan) for plan in plans]
    plans.clear()
    watch = (lambda jobs: progress(views_of(service, jobs))) if progress else None
    return views_of(service, do_jobs(service, planned, budget, watch))


def views_of(service: Service, jobs: Sequence[Job]) -> list[RunView]:
    return [run_view(service, run) for run in runs_of(service, jobs)]


def as_job(service: Service, plan: Plan) -> JobPlan:
    """A command that repeats an earlier run gives that run its tags and note."""
    run = plan.run
    fingerprint, earlier = (run.fingerprint, []) if run.fresh else repeated(service, run.fingerprint)
    if earlier and (run.tags or run.note):
        tag_run(service, earlier[0].id, run.tags, note=run.note)
    job = Job(
        id=run.id,
        kind="run",
        title=f"{run.model} on {run.benchmark}",
        fingerprint=fingerprint,
        identities=run.identities,
        size=0 if plan.results else run.questions,
        batch=plan.batch,
    )
    return JobPlan(
        job,
        lambda session, job_id: store_run(service, session, plan, job_id),
        "ignore" if run.fresh else "reuse",
    )


def repeated(service: Service, fingerprint: str) -> tuple[str, list[Run]]:
    """A job's fingerprint, and the runs that it repeats. Replies that were since asked afresh make it new."""
    newest = select(Job).order_by(col(Job.created_at).desc()).limit(1)
    while True:
        with service.store.read() as session:
            job = session.scalars(newest.filter_by(fingerprint=fingerprint)).first()
        runs = runs_of(service, [job] if job else [])
        if not any(is_superseded(service, run) for run in runs):
            return fingerprint, runs
        fingerprint = digest([fingerprint, runs[0].job_id])


def store_run(service: Service, session: Session, plan: Plan, job_id: str) -> None:
    run = plan.run
    run.job_id = job_id
    item_sets.save(service, session.connection(), run.set_id, plan.items)
    session.add(run)
    session.flush()
    if plan.results:
        session.connection().execute(insert(RunResult), list(plan.results))
    positions = {item.id: position for position, item in enumerate(plan.items if plan.replies else ())}
    answers = (
        {"position": positions[item_id], "sample": sample, "replies": list(map(reply_json, parts))}
        for (item_id, sample), parts in (plan.replies or {}).items()
        if item_id in positions
    )
    while some := list(islice(answers, REPLIES_AT_ONCE)):
        session.connection().execute(insert(RunAnswer), [answer | {"run_id": run.id} for answer in some])
