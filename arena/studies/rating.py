"""What a rater can do: take the next pair, vote, skip, comment and undo. No result names a contestant."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NotRequired

from sqlalchemy import delete
from sqlmodel import Session, col, select
from typing_extensions import TypedDict

from arena.access.callers import Caller
from arena.battles import issued
from arena.battles.results import StoredAnswers, stored_answers
from arena.battles.turns import Answer, Shown, Turn, Voter, show
from arena.errors import Conflict, Forbidden, InputError, NotFound, TooLarge
from arena.service import Service
from arena.store.live import IssuedBattle
from arena.store.studies import STUDY, Assignment, Invitation, Study, StudyPrompt
from arena.studies import ballots, design
from arena.studies.seats import Seats, get_study

LONGEST_COMMENT = 2000


class Progress(TypedDict):
    """One rater's view of a study."""

    study: str
    question: str
    scale: str
    status: str
    done: int  # their votes
    left: int  # the most that they can still cast; others take from it too
    skipped: int  # that still lack votes
    last: str | None  # the id of their latest vote's battle
    votes: int  # everyone's
    votes_needed: int


class NextPair(StoredAnswers):
    """Of a single answer, `b` is empty."""

    comment: str | None
    progress: Progress


class Counted(TypedDict):
    """Any vote's answer. A study's has null for the names, and alone has `progress`."""

    model_a: str | None
    model_b: str | None
    rated: bool
    excluded: str | None
    progress: NotRequired[Progress]


class NoneLeft(NotFound):
    """This rater has nothing to rate just now."""


def status_of(study: Study) -> str:
    return "closed" if study.closed_at else "preparing" if study.tasks is None else "open"


def progress(service: Service, caller: Caller, name: str) -> Progress:
    with service.store.read() as session:
        study = get_study(session, name)
        return _progress(session, study, _rater(session, study, caller))


def studies_for(service: Service, caller: Caller) -> list[str]:
    """The open ones that this caller may rate."""
    going = select(Study).filter_by(closed_at=None).where(col(Study.tasks).is_not(None))
    with service.store.read() as session:
        studies = session.exec(going.order_by(col(Study.created_at))).all()
        return [study.name for study in studies if not _why_not(session, study, caller)]


def take(service: Service, caller: Caller, name: str, *, skipped: bool = False) -> tuple[Shown, NextPair]:
    """Until they deal with it, it is the same pair. `skipped` lets those that they skipped come back."""
    with _rating(service, caller, name, NoneLeft) as (session, study, voter):
        seats = Seats(session, study)
        if in_hand := seats.in_hand(voter.id):
            assignment = session.get_one(Assignment, in_hand)
        elif free := seats.best_free(voter.id, skipped=skipped):
            assignment = _assign(service, session, study, voter, *free)
        else:
            raise NoneLeft(_why_none(_progress(session, study, voter)))
        return _hold(session, study, voter, assignment)


def is_of_study(service: Service, battle_id: str) -> bool:
    with service.store.read() as session:
        return battle_id.isalnum() and session.get(Assignment, battle_id) is not None


def vote(
    service: Service, caller: Caller, battle_id: str, verdict: ballots.Verdict, comment: str | None = None
) -> Counted:
    """Never limited or cleaned: the seats are the limit."""
    with _theirs(service, caller, battle_id) as (session, study, voter, assignment):
        _require_in_hand(assignment)
        _set_comment(assignment, comment)
        battle = session.get_one(IssuedBattle, battle_id)
        assignment.vote_id = ballots.cast(session, study, battle, verdict)
        assignment.seconds = time.time() - assignment.shown_at
        now = _progress(session, study, voter)
    return Counted(model_a=None, model_b=None, rated=True, excluded=None, progress=now)


def skip(service: Service, caller: Caller, battle_id: str, comment: str | None = None) -> Progress:
    """It goes to someone else."""
    with _theirs(service, caller, battle_id) as (session, study, voter, assignment):
        if assignment.vote_id:
            _require_in_hand(assignment)
        _set_comment(assignment, comment)
        assignment.seat, assignment.skipped = None, True
        return _progress(session, study, voter)


def add_comment(service: Service, caller: Caller, battle_id: str, comment: str) -> Progress:
    """In place of their earlier one on that pair."""
    with _theirs(service, caller, battle_id) as (session, study, voter, assignment):
        _set_comment(assignment, comment)
        return _progress(session, study, voter)


def undo(service: Service, caller: Caller, name: str, battle_id: str | None = None) -> NextPair:
    """Take back the latest vote, and give its pair again. With its id, a repeat takes back no second one."""
    with _rating(service, caller, name) as (session, study, voter):
        last = _progress(session, study, voter)["last"]
        if last is None or battle_id not in (None, last):
            raise Conflict("That is not your latest vote." if last else "You have no vote to undo.")
        assignment = session.get_one(Assignment, last)
        ballots.withdraw(session, assignment)
        return _hold(session, study, voter, assignment)[1]


@contextmanager
def _rating(
    service: Service, caller: Caller, name: str, when_closed: type[InputError] = Conflict
) -> Iterator[tuple[Session, Study, Voter]]:
    with service.store.write() as session:
        study = get_study(session, name, lock=True)
        voter = _rater(session, study, caller)
        if study.closed_at:
            raise when_closed("This study is closed. Thank you for rating.")
        if study.tasks is None:
            raise Conflict("This study's answers are still being made. Come back in a while.")
        yield session, study, voter


@contextmanager
def _theirs(
    service: Service, caller: Caller, battle_id: str
) -> Iterator[tuple[Session, Study, Voter, Assignment]]:
    def find(session: Session) -> Assignment:
        if battle_id.isalnum() and (found := session.get(Assignment, battle_id)):
            return found
        raise NotFound("No study has such a pair. Take the next one.")

    with service.store.read() as session:
        name = find(session).study
    with _rating(service, caller, name) as (session, study, voter):
        assignment = find(session)
        if assignment.voter != voter.id:
            raise Forbidden("This pair was given to another rater. Take your own.")
        yield session, study, voter, assignment


def _rater(session: Session, study: Study, caller: Caller) -> Voter:
    """A key is one rater, whoever it says that it relays."""
    if why := _why_not(session, study, caller):
        raise Forbidden(why)
    assert caller.key is not None
    return Voter(caller.key.voter, caller.address, has_key=True, key_id=caller.key.id, one_voter=True)


def _why_not(session: Session, study: Study, caller: Caller) -> str | None:
    if caller.key is None or not caller.can("vote"):
        return "Rating needs your invitation link, or a key with the scope 'vote'."
    invitation = session.get(Invitation, caller.key.id)
    if invitation and invitation.study != study.name:
        return "Your invitation is to another study. Open the link that you were sent for this one."
    return (
        "This study is by invitation. Ask its owner for a link."
        if study.invited_only and not invitation
        else None
    )


def _assign(
    service: Service, session: Session, study: Study, voter: Voter, task: int, seat: int, lapsed: str | None
) -> Assignment:
    assert study.tasks is not None
    if lapsed:
        session.get_one(Assignment, lapsed).seat = None
    earlier = session.exec(select(Assignment).filter_by(study=study.name, voter=voter.id, task=task)).first()
    if earlier:  # the sides may differ now, so a vote on what they saw then must not land here
        session.exec(delete(IssuedBattle).filter_by(id=earlier.id))
    position, models = study.tasks[task]
    models = list(design.as_seated(models, seat))
    prompt = session.get_one(StudyPrompt, (study.name, position))
    battle = issued.new_battle(voter, STUDY, (models[0], models[-1]))
    battle.version_a, battle.version_b = (study.models[model] for model in battle.models)
    battle.source = {"question": f"{study.benchmark}:{prompt.item_id}", "category": prompt.category}
    issued.set_turns(service, battle, [Turn(prompt.text, *(Answer(**prompt.answers[one]) for one in models))])
    session.add(battle)
    session.flush()
    assignment = Assignment(
        id=battle.id, study=study.name, task=task, seat=seat, voter=voter.id, held_until=0, shown_at=0
    )
    assignment.comment = earlier.comment if earlier else None
    session.add(assignment)
    return assignment


def _hold(session: Session, study: Study, voter: Voter, assignment: Assignment) -> tuple[Shown, NextPair]:
    now = time.time()
    if assignment.held_until < now:  # else they have only reloaded the page
        assignment.shown_at = now
    assignment.held_until = now + 60 * study.hold_minutes
    shown = show(session.get_one(IssuedBattle, assignment.id))
    now_at = _progress(session, study, voter)
    return shown, {**stored_answers(shown), "comment": assignment.comment, "progress": now_at}


def _require_in_hand(assignment: Assignment) -> None:
    if assignment.vote_id:
        raise Conflict("You have voted on this already. Undo that vote to change it.")
    if assignment.seat is None:
        why = (
            "You skipped this one"
            if assignment.skipped
            else "This one waited too long, and went to someone else"
        )
        raise Conflict(f"{why}, so the vote was not counted. Take the next one.")


def _set_comment(assignment: Assignment, comment: str | None) -> None:
    if comment is not None:
        comment = comment.replace("\r\n", "\n").strip()
        if len(comment) > LONGEST_COMMENT:
            raise TooLarge(f"A comment has at most {LONGEST_COMMENT:,} characters. Shorten it.")
        assignment.comment = comment or None


def _progress(session: Session, study: Study, voter: Voter) -> Progress:
    seats = Seats(session, study)
    theirs, lacking = seats.of(voter.id), seats.lacking_votes()
    voted = [row for row in theirs if row.vote_id]
    skipped = lacking.intersection(row.task for row in theirs if row.skipped)
    return Progress(
        study=study.name,
        question=study.question,
        scale=study.scale,
        status=status_of(study),
        done=len(voted),
        left=len(lacking - skipped - {row.task for row in voted}),
        skipped=len(skipped),
        last=max(voted, key=lambda row: row.vote_id).id if voted else None,
        votes=seats.votes,
        votes_needed=len(study.tasks or ()) * study.raters,
    )


def _why_none(now: Progress) -> str:
    if now["left"]:
        return "Other raters have the rest in hand. Any that they leave come back, so look again later."
    return "You have nothing left to rate" + (
        ", apart from what you skipped." if now["skipped"] else ". Thank you."
    )
