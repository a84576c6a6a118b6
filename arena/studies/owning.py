"""What a study's owner can do: start it, follow it, open it early and close it. These name contestants."""

import time
from collections import Counter

from sqlmodel import col, select
from typing_extensions import TypedDict

from arena.errors import Conflict
from arena.jobs.follow import Watch, do_jobs
from arena.jobs.start import start_jobs
from arena.jobs.views import JobView, get_job, job_view
from arena.runs.planning.estimate import Estimates
from arena.service import Service
from arena.store.jobs import ACTIVE, Job
from arena.store.studies import Study
from arena.studies import design
from arena.studies.answers import open_with_answers
from arena.studies.invitations import raters_of
from arena.studies.planning import StudyPlan
from arena.studies.rating import status_of
from arena.studies.seats import Seats, get_study
from arena.wording import count, dollars


class RaterView(TypedDict):
    voter: str
    name: str
    invited: bool
    revoked: bool
    votes: int
    skipped: int


class StudyView(TypedDict):
    name: str
    status: str  # planned (a dry run), preparing, open or closed
    conclusion: str
    question: str
    scale: str
    benchmark: str
    models: list[str]
    prompts: int
    pairs: int  # or single answers
    raters_per_pair: int
    votes_needed: int  # in all
    votes: int
    held: int  # in a rater's hands just now
    raters: list[RaterView]
    job: JobView | None  # that makes its answers
    estimate: Estimates | None  # of the calls, where the study has just been planned
    warnings: list[str]
    created_at: float
    closed_at: float | None


class Studies(TypedDict):
    studies: list[StudyView]


def preview(service: Service, plan: StudyPlan) -> StudyView:
    """Nothing is stored or spent."""
    view = _view(plan.study, [], None, 0)
    pairs = count(view["pairs"], design.noun_of(view["scale"]))
    size = f"{pairs} and need {count(view['votes_needed'], 'vote')}"
    view["status"], view["conclusion"] = "planned", f"The study {view['name']} would have {size}."
    view["estimate"] = plan.cost(service)
    return view


def cost_words(cost: Estimates) -> str:
    calls, stored = (sum(one["answering"][what] for one in cost["estimates"]) for what in ("calls", "stored"))
    if not calls:
        return "Every answer is stored already, so this costs nothing."
    usd = f"about {dollars(cost['usd'])}, and at most {dollars(cost['most_usd'])}"
    price = "an unknown sum, since a model has no price" if cost["usd"] is None else usd
    return f"Making {count(calls, 'answer')} costs {price}." + f" {stored:,} more are stored." * bool(stored)


def start(service: Service, plan: StudyPlan, budget: float | None) -> StudyView:
    """For a server's or a worker's queue."""
    if not _is_made(service, plan):
        start_jobs(service, [plan.job], budget)
    return status(service, plan.study.name)


def create(service: Service, plan: StudyPlan, budget: float | None, watch: Watch | None = None) -> StudyView:
    """Waits for the answers. Repeating it goes on with those that are missing."""
    if not _is_made(service, plan):
        do_jobs(service, [plan.job], budget, watch)
    return status(service, plan.study.name)


def _is_made(service: Service, plan: StudyPlan) -> bool:
    with service.store.read() as session:
        study = session.get(Study, plan.study.name)
    return study is not None and study.tasks is not None and study.fingerprint == plan.study.fingerprint


def status(service: Service, name: str) -> StudyView:
    with service.store.read() as session:
        study = get_study(session, name)
        seats, known = Seats(session, study), raters_of(session, name)
        job = session.get(Job, study.job_id)
    votes = Counter(row.voter for row in seats.rows if row.vote_id)
    skips = Counter(row.voter for row in seats.rows if row.skipped)
    raters = [
        RaterView(
            voter=one, name=called, invited=invited, revoked=revoked, votes=votes[one], skipped=skips[one]
        )
        for one, (called, invited, revoked) in known.items()
    ]
    return _view(study, raters, job_view(service, job) if job else None, sum(map(seats.is_held, seats.rows)))


def list_studies(service: Service) -> Studies:
    with service.store.read() as session:
        names = session.exec(select(Study.name).order_by(col(Study.created_at).desc())).all()
    return Studies(studies=[status(service, name) for name in names])


def open_study(service: Service, name: str) -> StudyView:
    """Go ahead without the answers that could not be made. One that was closed stays so: it is not blind."""
    with service.store.read() as session:
        study = get_study(session, name)
    if study.closed_at:
        raise Conflict(f"The study {name} is closed, and its raters may know the names. Create another.")
    if study.tasks is None and get_job(service, study.job_id).status in ACTIVE:
        raise Conflict(f"Its answers are still being made. Wait, or run `arena cancel {study.job_id}` first.")
    open_with_answers(service, study.job_id)
    return status(service, name)


def close(service: Service, name: str) -> StudyView:
    """No vote is taken or undone after this, and its pool is shown like any other."""
    with service.store.write() as session:
        study = get_study(session, name, lock=True)
        if study.tasks is None:
            raise Conflict(
                f"The study {name} has not opened. `arena cancel {study.job_id}` stops its answers."
            )
        study.closed_at = study.closed_at or time.time()
    return status(service, name)


def _view(study: Study, raters: list[RaterView], job: JobView | None, held: int) -> StudyView:
    planned = study.prompts * len(design.groups_of(study.models, study.scale))
    pairs, noun = planned if study.tasks is None else len(study.tasks), design.noun_of(study.scale)
    votes, needed, warnings = (
        sum(rater["votes"] for rater in raters),
        pairs * study.raters,
        list(study.warnings),
    )
    said = f"The study {study.name} is {status_of(study)}, with {votes:,} of {count(needed, 'vote')}"
    said += f": {count(pairs, noun)}, each for {count(study.raters, 'rater')}."
    able = sum(not rater["revoked"] for rater in raters)
    if job and study.tasks is None and job["status"] not in ACTIVE:
        warnings.append(
            f"Its answers are not all made. `arena resume {job['id']}` goes on with them, and "
            "`arena study open` goes ahead without them."
        )
    elif 0 < able < study.raters and votes < needed and not study.closed_at:
        warnings.append(
            f"Each {noun} needs {study.raters} different people, and the study has {able}. Invite more."
        )
    return StudyView(
        name=study.name,
        status=status_of(study),
        conclusion=said,
        question=study.question,
        scale=study.scale,
        benchmark=study.benchmark,
        models=list(study.models),
        prompts=study.prompts,
        pairs=pairs,
        raters_per_pair=study.raters,
        votes_needed=needed,
        votes=votes,
        held=held,
        raters=raters,
        job=job,
        estimate=None,
        warnings=warnings,
        created_at=study.created_at,
        closed_at=study.closed_at,
    )
