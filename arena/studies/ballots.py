"""Puts a rater's verdict into the study's pool as an ordinary vote or label, and takes it out again."""

from sqlalchemy import delete, exists
from sqlmodel import Session, col

from arena.battles.casting import as_rated
from arena.battles.turns import turns_of
from arena.errors import InputError
from arena.ratings.winner import SIDES
from arena.store.live import IssuedBattle
from arena.store.studies import PAIRWISE, PASS_FAIL, Assignment, Study
from arena.store.votes import Battle, Vote
from arena.studies.design import range_of
from arena.votes import labels
from arena.votes.writing import add_battle, add_vote, delete_votes

Verdict = str | int  # one of `choices`


def choices(scale: str) -> list[str]:
    low, high = range_of(scale)
    return {PAIRWISE: list(SIDES), PASS_FAIL: ["pass", "fail"]}.get(scale) or list(
        map(str, range(low, high + 1))
    )


def cast(session: Session, study: Study, shown: IssuedBattle, verdict: Verdict) -> int | None:
    """Gives the vote's id."""
    verdict, key = str(verdict), f"issued:{shown.id}"
    if verdict not in (allowed := choices(study.scale)):
        raise InputError(f"In this study, a vote is one of: {', '.join(allowed)}.")
    if study.scale == PAIRWISE:
        battle = as_rated(shown, study.name)
        vote = Vote(key=key, battle_id=battle.id, pool=study.name, voter=shown.voter, winner=verdict)
    else:
        [turn], category = turns_of(shown), (shown.source or {})["category"]
        battle = labels.Answer(turn.prompt, turn.a.text, None, shown.model_a, category).battle(study.name)
        mark = verdict == "pass" if study.scale == PASS_FAIL else float(verdict)
        vote = labels.as_vote(battle, mark, key, voter=shown.voter)
    add_battle(session, battle, shown.version_a, shown.version_b)
    add_vote(session, vote)
    shown.state = "voted"
    return vote.id


def withdraw(session: Session, assignment: Assignment) -> None:
    vote = session.get_one(Vote, assignment.vote_id)
    assignment.vote_id, assignment.seconds, assignment.held_until = None, None, 0
    session.get_one(IssuedBattle, assignment.id).state = "ready"
    session.flush()
    delete_votes(session, filter(None, [vote.id]))
    is_voted = exists().where(col(Vote.battle_id) == Battle.id)
    session.exec(delete(Battle).where(col(Battle.id) == vote.battle_id, ~is_voted))
