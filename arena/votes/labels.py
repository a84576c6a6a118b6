"""Labels: votes on one answer. Its battle has only side A, and no rating counts them."""

import unicodedata
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, select
from sqlmodel import Session, col

from arena.service import Service
from arena.store.encoding import digest
from arena.store.votes import HUMAN, LABEL, Battle, PairCount, Vote
from arena.votes.files.texts import alternating
from arena.votes.writing import add_battle, add_vote, delete_votes
from arena_judges.thinking import split_thinking

Mark = bool | float  # pass or fail, or else a grade
IS_LABEL: ColumnElement[bool] = col(Vote.score).is_not(None)
UNNAMED = "unnamed"  # the model of an answer whose source names none


@dataclass(frozen=True, slots=True)
class Answer:
    """In one pool, it is the same answer when its three texts are."""

    question: str
    response: str
    reference: str | None = None
    model: str | None = None
    category: str | None = None

    def battle(self, pool: str) -> Battle:
        question, response = self.question.strip(), split_thinking(self.response)[0].strip()
        texts = [_as_read(text) for text in (question, response, self.reference or "")]
        return Battle(
            id=digest([LABEL, pool, *texts]),
            pool=pool,
            model_a=self.model or UNNAMED,
            model_b=self.model or UNNAMED,
            question=digest(texts[0]),
            category=self.category,
            conversation_a=alternating([question, response]),
            reference=self.reference or None,
        )


def _as_read(text: str) -> str:
    """Two people's spreadsheets may write the same accents and spaces in different ways."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ")


def as_vote(battle: Battle, mark: Mark, key: str, **fields: Any) -> Vote:
    """A pass is a win for A, and a fail a loss. A grade is neither."""
    winner = "a" if mark is True else "b" if mark is False else "tie"
    fields |= {"battle_id": battle.id, "pool": battle.pool}
    return Vote(key=key, winner=winner, score=float(mark), excluded=LABEL, **fields)


def add_label(
    session: Session,
    pool: str,
    answer: Answer,
    mark: Mark,
    voter: str | None = None,
    *,
    judge: str = HUMAN,
    nth: int = 0,
    preview: bool = False,
    **fields: Any,
) -> Literal["added", "replaced", "known"]:
    """Store one label, in place of the same voter's earlier one on that answer.

    `nth` tells apart unnamed voters on one answer. `fields` are further columns of the vote.
    """
    battle = answer.battle(pool)
    key = digest([battle.id, judge, voter, nth])
    vote = as_vote(battle, mark, key, voter=voter, judge=judge, **fields)
    stored = select(col(Vote.id), col(Vote.winner), col(Vote.score), col(Vote.confidence)).filter_by(key=key)
    earlier = session.execute(stored).first()
    if earlier and earlier[1:] == (vote.winner, vote.score, vote.confidence):
        return "known"
    if preview:
        return "replaced" if earlier else "added"
    if earlier:
        delete_votes(session, [earlier.id])
    add_battle(session, battle)
    return "known" if not add_vote(session, vote) else "replaced" if earlier else "added"


def holds_labels(service: Service, pool: str) -> bool:
    """Labels and no votes on pairs, so that it is judged and reported answer by answer."""
    return kinds_in(service, pool) == {True}


def kinds_in(service: Service, pool: str) -> set[bool]:
    """True for labels, and False for votes on pairs."""
    held = col(PairCount.wins_a) + col(PairCount.wins_b) + col(PairCount.ties) > 0
    with service.store.read() as session:
        kinds = select(col(PairCount.excluded)).filter_by(pool=pool).where(held).distinct()
        return {reason == LABEL for reason in session.scalars(kinds)}


def is_graded(session: Session, pool: str) -> bool | None:
    """Whether people's labels in the pool are grades, not passes and fails. None where it has none."""
    winner = session.scalar(
        select(col(Vote.winner)).filter_by(pool=pool, judge=HUMAN).where(IS_LABEL).limit(1)
    )
    return None if winner is None else winner == "tie"
