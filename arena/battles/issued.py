"""The states of an issued battle. Each change locks the battle's row, so it holds across replicas.

A turn is `answering`, and ends `ready`, `stopped` or `failed`. Only a ready battle takes a follow-up or its
vote, which makes it `voted`. A ready or stopped one can have its last turn asked again.
"""

import secrets
import time
from collections.abc import Sequence
from dataclasses import asdict

from sqlmodel import Session, col, select

from arena.battles.turns import Shown, Turn, Voter, conversation, show, turns_of
from arena.errors import Conflict, Forbidden, NotFound
from arena.service import Service
from arena.store.live import IssuedBattle
from arena.votes.leaks import gives_away, own_names
from arena.wording import count

RESUME_SECONDS = 3600
_WHY_NOT = {
    "answering": "The models are still answering. Wait until both have finished, or stop them.",
    "stopped": "The answers were stopped before their end. Regenerate them, or start a new battle.",
    "failed": "A model could not answer in this battle. Start a new one for a fresh pair.",
    "voted": "This battle already has its vote. Start a new one.",
}


def new_battle(voter: Voter, mode: str, pair: Sequence[str], chance: float | None = None) -> IssuedBattle:
    return IssuedBattle(
        id=secrets.token_hex(16),
        voter=voter.id,
        mode=mode,
        model_a=pair[0],
        model_b=pair[1],
        chance=chance,
        state="ready",
        created_at=time.time(),
    )


def owned(session: Session, voter: Voter, battle_id: str, *, lock: bool = True) -> IssuedBattle:
    battle = (
        session.get(IssuedBattle, battle_id, with_for_update=lock or None) if battle_id.isalnum() else None
    )
    if battle is None:
        raise NotFound("There is no such battle. Start a new one.")
    if battle.voter != voter.id:
        raise Forbidden("This battle was issued to another voter. Start your own.")
    return battle


def expect(battle: IssuedBattle, *states: str) -> None:
    if battle.state not in states:
        raise Conflict(_WHY_NOT[battle.state])


def unchanged(session: Session, voter: Voter, seen: IssuedBattle) -> IssuedBattle:
    """The battle's row, locked, if no turn has begun since it was read."""
    battle = owned(session, voter, seen.id)
    if battle.rounds != seen.rounds:
        raise Conflict("This battle has moved on in another window. Reload the page.")
    return battle


def with_prompt(service: Service, battle: IssuedBattle, prompt: str | None) -> list[Turn]:
    """The battle's turns, ending in the one to answer: a new one, or with no prompt the last one again."""
    turns, most = turns_of(battle), service.settings.voting.max_turns
    if battle.mode == "stored":
        raise Conflict("These answers were stored by a benchmark run. Start a blind battle to ask your own.")
    if prompt is None:
        expect(battle, "ready", "stopped")
        return [*turns[:-1], Turn(turns[-1].prompt)]
    expect(battle, "ready")
    if len(turns) >= most:
        raise Conflict(f"A battle has at most {count(most, 'turn')}. Vote, or start a new battle.")
    return [*turns, Turn(prompt)]


def begin_turn(
    service: Service, session: Session, voter: Voter, seen: IssuedBattle, turns: Sequence[Turn]
) -> IssuedBattle:
    battle = unchanged(session, voter, seen) if seen.rounds else seen
    expect(battle, "ready", "stopped")
    set_turns(service, battle, turns)
    battle.state, battle.rounds = "answering", battle.rounds + 1
    session.add(battle)
    return battle


def set_turns(service: Service, battle: IssuedBattle, turns: Sequence[Turn]) -> None:
    battle.turns = [asdict(turn) for turn in turns]
    battle.leaked = battle.mode != "named" and (
        battle.leaked
        or gives_away(conversation(turns, "a"), own_names(service, battle.model_a))
        or gives_away(conversation(turns, "b"), own_names(service, battle.model_b))
    )


def end_turn(service: Service, session: Session, asked: IssuedBattle, turn: Turn, state: str) -> IssuedBattle:
    """Keep the last turn's answers, unless the battle was deleted or asked again in the meantime."""
    battle = session.get(IssuedBattle, asked.id, with_for_update=True)
    if battle is None or battle.rounds != asked.rounds:
        superseded = IssuedBattle.model_validate(asked, update={"state": "stopped"})
        set_turns(service, superseded, [*turns_of(asked)[:-1], turn])
        if battle and superseded.leaked:
            battle.leaked = True
        return superseded
    set_turns(service, battle, [*turns_of(battle)[:-1], turn])
    if battle.state == "answering":
        battle.state = state
    return battle


def mark_stopped(service: Service, voter: Voter, battle_id: str) -> Shown:
    with service.store.write() as session:
        battle = owned(session, voter, battle_id)
        if battle.state == "answering":
            battle.state = "stopped"
        return show(battle)


def load(service: Service, voter: Voter, battle_id: str) -> IssuedBattle:
    with service.store.read() as session:
        return owned(session, voter, battle_id, lock=False)


def is_open(service: Service, voter: Voter, battle_id: str) -> bool:
    """Whether the voter's next prompt belongs to this battle, rather than starting a new one."""
    try:
        return load(service, voter, battle_id).state in ("ready", "answering")
    except (NotFound, Forbidden):  # deleted in another window, or the visitor has signed in since
        return False


def awaiting_vote(service: Service, voter: Voter) -> Shown | None:
    """The voter's latest battle, if it is recent and still open: a reloaded page goes on with it."""
    latest = (
        select(IssuedBattle)
        .where(IssuedBattle.voter == voter.id, IssuedBattle.created_at > time.time() - RESUME_SECONDS)
        .order_by(col(IssuedBattle.created_at).desc())
        .limit(1)
    )
    with service.store.read() as session:
        battle = session.exec(latest).first()
    return show(battle) if battle and battle.state == "ready" and battle.mode != "named" else None
