"""Deletes runs, question sets and votes, with the jobs that rest on them. Paid calls stay in the books."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import Text, cast, delete, func, or_, select, text
from sqlmodel import Session, col
from typing_extensions import TypedDict

from arena.errors import Conflict, InputError, NotFound
from arena.jobs.views import paid_by, spent
from arena.runs import item_sets, queries
from arena.service import Service
from arena.store.audits import Trial
from arena.store.jobs import ACTIVE, IdempotencyKey, Job, Step
from arena.store.live import IssuedBattle
from arena.store.runs import KeptFigure, QuestionSet, Run, RunAnswer, RunResult, StoredItem
from arena.store.studies import Study
from arena.versions import parse
from arena.votes import pools
from arena.wording import count, dollars
from arena_benchmarks.errors import first_few, unknown


class Deletion(TypedDict):
    """What was deleted or, in a preview, would be."""

    deleted: bool
    conclusion: str
    runs: list[str]
    question_sets: list[str]
    jobs: list[str]
    spent_usd: float | None  # by them. It stays in the money spent
    warnings: list[str]  # what depends on it


class PoolDeletion(pools.Deletion):
    jobs: list[str]


def delete_any(
    service: Service,
    runs: Sequence[str] = (),
    questions: str | None = None,
    pool: str | None = None,
    judge: str | None = None,
    import_id: str | None = None,
    *,
    preview: bool,
) -> Deletion | PoolDeletion:
    if pool is None and (judge, import_id) != (None, None):
        raise InputError("A judge's verdicts and an import are parts of a pool. Name it with --pool.")
    if bool(runs) + (questions is not None) + (pool is not None) != 1:
        raise InputError("Name one kind of thing to delete: runs, --questions SET or --pool POOL.")
    if pool is not None:
        return delete_votes(service, pool, judge, import_id, preview=preview)
    if questions is not None:
        return delete_questions(service, questions, preview=preview)
    return delete_runs(service, runs, preview=preview)


def delete_runs(service: Service, run_ids: Sequence[str], *, preview: bool) -> Deletion:
    """All of them, or none."""
    runs = [queries.get_run(service, run_id) for run_id in dict.fromkeys(run_ids)]
    ids = [run.id for run in runs]
    with session_for(service, preview) as session:
        jobs = _jobs_on(session, runs)
        require_ended(jobs)
        job_ids = [job.id for job in jobs]
        others = select(col(Run.id)).where(col(Run.job_id).in_(job_ids), col(Run.id).not_in(ids))
        if together := session.scalars(others).all():
            raise Conflict(
                f"A decision or check rests on it and on other runs. Name those too: {' '.join(together)}"
            )
        usd = spent(session, paid_by(session, job_ids))
        warnings = list(_dependents(session, runs, jobs, usd))
        if not preview:
            for table in (RunResult, RunAnswer):
                session.execute(delete(table).where(col(table.run_id).in_(ids)))
            session.execute(delete(Run).where(col(Run.id).in_(ids)))
            session.execute(delete(KeptFigure))  # some name the runs' models and items
            delete_jobs(session, job_ids)
            _delete_unused_items(session, {run.set_id for run in runs})
    listed = first_few((f"{run.id} ({run.model} on {run.benchmark})" for run in runs), 20)
    return Deletion(
        deleted=not preview,
        conclusion=f"{opening(preview)} {count(len(runs), 'run')}: {listed}.",
        runs=ids,
        question_sets=[],
        jobs=job_ids,
        spent_usd=usd,
        warnings=warnings,
    )


def bound_to(service: Service, run: Run) -> list[str]:
    """The run, and those that a decision or a check ties to it. They can be deleted only together."""
    runs = {run.id: run}
    while True:
        with service.store.read() as session:
            jobs = _jobs_on(session, list(runs.values()))
        if not (more := {one.id: one for one in queries.runs_of(service, jobs) if one.id not in runs}):
            return list(runs)
        runs |= more


def delete_questions(service: Service, name: str, *, preview: bool) -> Deletion:
    """One version of an uploaded set: by its id, as `name@3f2a`, or by its name for the newest."""
    uploads = item_sets.uploaded(service)
    if not (found := item_sets.find_upload(uploads, name)):
        raise NotFound(unknown("uploaded question set", name, {one.name for one in uploads}))
    others = [one for one in uploads if one.name == found.name and one.id != found.id]
    shown = item_sets.label_of(found, uploads)
    warnings = [f"{found.name} then means {item_sets.label_of(one, uploads)}." for one in others[:1]]
    with session_for(service, preview) as session:
        is_on_it = (col(Run.set_version) == found.set_id) | (col(Run.set_id) == found.set_id)
        if runs := session.scalars(select(col(Run.id)).filter_by(benchmark=found.name).where(is_on_it)).all():
            warnings.append(f"Its runs stay, with the questions that they asked: {first_few(runs, 10)}.")
        if not preview:
            session.execute(delete(QuestionSet).filter_by(id=found.id))
            _delete_unused_items(session, [found.set_id])
    return Deletion(
        deleted=not preview,
        conclusion=f"{opening(preview)} the question set {shown} ({count(found.size, 'question')}).",
        runs=[],
        question_sets=[found.id],
        jobs=[],
        spent_usd=0.0,
        warnings=warnings,
    )


def delete_votes(
    service: Service, pool: str, judge: str | None = None, import_id: str | None = None, *, preview: bool
) -> PoolDeletion:
    """A judging job goes too where it lists battles, or counts verdicts, that are no longer there."""
    with service.store.read() as session:
        jobs = [job for job in session.scalars(select(Job)) if job.settings.get("pool") == pool]
        is_a_study = session.get(Study, pool) is not None
    if judge:
        jobs = [job for job in jobs if job.settings.get("judge") in (judge, parse(judge)[0])]
    require_ended(jobs)
    found = pools.delete_from_pool(service, pool, judge, import_id, preview=preview)
    job_ids = [job.id for job in jobs]
    if is_a_study and found["votes"]:
        found["warnings"].append(
            f"The study {pool} stays, with its answers and raters, but loses these votes. "
            "`arena study delete` deletes it whole."
        )
    if jobs:
        found["warnings"].append(
            f"The list of jobs loses {first_few(job_ids)}. Verdicts that are not deleted stay."
        )
    if not preview:
        with session_for(service, preview) as session:
            delete_jobs(session, job_ids)
    return PoolDeletion(**found, jobs=job_ids)


def opening(preview: bool) -> str:
    return "This would delete" if preview else "Deleted"


@contextmanager
def session_for(service: Service, preview: bool) -> Iterator[Session]:
    with service.store.read() if preview else service.store.write() as session:
        if not preview and not service.store.is_sqlite:  # so that no job starts on what is being deleted
            session.execute(text("SELECT pg_advisory_xact_lock(hashtext('arena start'))"))
        yield session


def _jobs_on(session: Session, runs: Sequence[Run]) -> list[Job]:
    """Their own, those that are about them, and those that have yet to read them."""
    jobs = []
    for job in session.scalars(select(Job).order_by(col(Job.created_at))).all():
        if any(job.id == run.job_id or run.id in str(job.settings) for run in runs):
            jobs.append(job)
        elif job.status != "done" and job.kind != "run":
            names_one = or_(*(cast(Step.task, Text).contains(run.id) for run in runs))
            if session.scalar(select(col(Step.job_id)).filter_by(job_id=job.id).where(names_one).limit(1)):
                jobs.append(job)
    return jobs


def require_ended(jobs: Sequence[Job]) -> None:
    for job in jobs:
        if job.status in ACTIVE:
            raise Conflict(f"Job {job.id} ({job.title}) is still going. First run `arena cancel {job.id}`.")


def _dependents(
    session: Session, runs: Sequence[Run], jobs: Sequence[Job], usd: float | None
) -> Iterator[str]:
    ids = {run.id for run in runs}
    if complete := sorted({run.benchmark for run in runs if run.status == "done"}):
        yield f"The reports and the history of {first_few(complete)} change."
    if tags := sorted({tag for run in runs for tag in run.tags}):
        yield f"As baselines, these tags then mean an earlier run, or none: {first_few(tags)}."
    if more := [f"{job.id} ({job.title})" for job in jobs if job.id not in {run.job_id for run in runs}]:
        yield f"These jobs rest on it, and go with it: {first_few(more)}."
    voted = session.scalars(select(col(IssuedBattle.source)).filter_by(mode="stored", state="voted"))
    if votes := sum(bool(ids & {source.get("run_a"), source.get("run_b")}) for source in voted if source):
        yield f"The {count(votes, 'vote')} on its answers stay, but no longer check its judge."
    audited = col(Trial.right_run).in_(ids) | col(Trial.wrong_run).in_(ids)
    if trials := session.scalar(select(func.count()).where(audited)):
        yield f"Judges' audits keep {count(trials, 'pair')} of its answers, but cannot show them."
    if any(run.identities for run in runs):
        yield (
            f"What was spent ({dollars(usd)}) stays in the books. So do the replies, which the same command "
            "would reuse unless it has --fresh."
        )


def delete_jobs(session: Session, job_ids: Collection[str]) -> None:
    for key in session.scalars(select(IdempotencyKey)).all():
        if any(job_id in job_ids for job_id in key.job_ids):
            session.delete(key)
    session.execute(delete(Step).where(col(Step.job_id).in_(job_ids)))
    session.execute(delete(Job).where(col(Job.id).in_(job_ids)))


def _delete_unused_items(session: Session, set_ids: Collection[str]) -> None:
    used = {*session.scalars(select(col(Run.set_id))), *session.scalars(select(col(QuestionSet.set_id)))}
    session.execute(delete(StoredItem).where(col(StoredItem.set_id).in_({*set_ids} - used)))
