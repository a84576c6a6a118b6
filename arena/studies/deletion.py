"""Deletes a study with its answers and votes, which frees its name. Paid calls stay in the books."""

from sqlalchemy import delete
from sqlmodel import col, select
from typing_extensions import TypedDict

from arena.access.keys import end_key
from arena.runs.deletion import delete_jobs, delete_votes, opening, require_ended, session_for
from arena.service import Service
from arena.store.access import ApiKey
from arena.store.jobs import Job
from arena.store.live import IssuedBattle
from arena.store.studies import STUDY, Assignment, Invitation, StudyPrompt
from arena.studies.seats import get_study
from arena.votes.counts import pools
from arena.wording import count
from arena_benchmarks.errors import first_few


class StudyDeletion(TypedDict):
    """What was deleted or, in a preview, would be."""

    deleted: bool
    conclusion: str
    study: str
    votes: int  # by people
    jobs: list[str]
    warnings: list[str]


def delete_study(service: Service, name: str, *, preview: bool) -> StudyDeletion:
    def delete_pool(preview: bool) -> tuple[int, list[str], list[str]]:
        if name not in (pool.name for pool in pools(service)):
            return 0, [], []
        found = delete_votes(service, name, preview=preview)
        return found["votes"], found["jobs"], list(found["judges"])

    votes, job_ids, judges = delete_pool(preview=True)  # which refuses while a judge is at work on it
    with session_for(service, preview) as session:
        study = get_study(session, name, lock=not preview)
        jobs = [
            job for job in session.exec(select(Job).filter_by(kind=STUDY)) if job.settings["name"] == name
        ]
        require_ended(jobs)
        invited = session.exec(select(ApiKey).join(Invitation).where(Invitation.study == name)).all()
        job_ids += [job.id for job in jobs]
        size = count(study.prompts, "prompt")
        if not preview:
            for key in invited:  # without its invitation, it could rate any other study
                end_key(key)
            shown = select(Assignment.id).filter_by(study=name)
            session.exec(delete(IssuedBattle).where(col(IssuedBattle.id).in_(shown)))
            for table in (Invitation, StudyPrompt):
                session.exec(delete(table).filter_by(study=name))
            session.delete(study)
            delete_jobs(session, [job.id for job in jobs])
    if not preview:  # only now, so that no vote comes after it
        votes = delete_pool(preview=False)[0]
    return StudyDeletion(
        deleted=not preview,
        conclusion=f"{opening(preview)} the study {name}, with {size} and {count(votes, 'vote')}.",
        study=name,
        votes=votes,
        jobs=job_ids,
        warnings=[f"The links of its {count(len(invited), 'rater')} stop working."] * bool(invited)
        + [f"The verdicts of {first_few(judges)} on its answers go too."] * bool(judges),
    )
