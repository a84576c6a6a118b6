"""Reads what a study's raters said. Votes that reached its pool in any other way are not among them."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlmodel import col

from arena.ratings.winner import SCORES
from arena.service import Service
from arena.store.live import IssuedBattle
from arena.store.studies import Assignment, StudyPrompt
from arena.store.votes import Vote
from arena.studies.seats import get_study


@dataclass(frozen=True, slots=True)
class Rated:
    task: int
    prompt: StudyPrompt
    voter: str
    models: tuple[str, ...]  # as they were shown
    value: float | None  # the first one's share of the win, or its mark or grade; None with no vote
    seconds: float | None
    comment: str | None


def rated(service: Service, name: str) -> list[Rated]:
    """Every vote, and every comment on a pair that got none from its writer."""
    query = (
        select(Assignment, col(IssuedBattle.model_a), col(Vote.winner), col(Vote.score))
        .join(IssuedBattle)
        .outerjoin(Vote, col(Vote.id) == Assignment.vote_id)
        .where(col(Assignment.study) == name)
        .order_by(col(Assignment.shown_at))
    )
    with service.store.read() as session:
        tasks = get_study(session, name).tasks or []
        prompts = {row.position: row for row in session.scalars(select(StudyPrompt).filter_by(study=name))}
        return [
            Rated(
                given.task,
                prompts[tasks[given.task][0]],
                given.voter,
                (first, *(model for model in tasks[given.task][1] if model != first)),
                SCORES.get(winner) if score is None else score,
                given.seconds,
                given.comment,
            )
            for given, first, winner, score in session.execute(query)
            if winner or given.comment
        ]
