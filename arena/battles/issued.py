"""The states of an issued battle. Each change locks the battle's row, so it holds across replicas.

A turn is `answering`, and ends `ready` or `stopped`. Only a ready battle takes its vote, which makes it
`voted`. When a model fails, the battle goes back to what it was, or is `failed` if it had no answers yet.
"""

import secrets
import time
from collections.abc import Sequence
from dataclasses import asdict

from sqlmodel import Session, col, select

from arena.battles.turns import Turn, Voter, conversation, digest_of, turns_of
from arena.errors import Conflict, Forbidden, NotFound
from arena.service import Service
from arena.store.live import IssuedBattle
from arena.votes.leaks import gives_away, own_names
from arena.wording import count

MODES = ("blind", "named", "stored")  # of the Battle page
RESUME_SECONDS = 24 * 3600
ORPHAN_SECONDS = 15  # a round that has not touched its battle for this long has lost its server
_WHY_NOT = {
    "answering": "The models are still answering. Wait until both have finished, or stop them.",
    "stopped": "The answers were stopped before their end. Regenerate them, or start a new battle.",
    "failed": "A model could not answer in this battle. Start a new one for a fresh pair.",
    "voted": "This battle already has its vote. Start a new one.",
}


class MovedOn(Conflict):
    """The voter acted on answers that the battle no longer has."""

    def __init__(self) -> None:
        super().__init__("This battle has changed in another window, so nothing was done. Read it again.")


OUT_OF_DATE = (MovedOn, NotFound, Forbidden)  # what a page hears when another window got there first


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
    if battle.voter not in voter.ids:
        raise Forbidden("This battle was issued to another voter. Start your own.")
    return battle


def load(service: Service, voter: Voter, battle_id: str, digest: str | None = None) -> IssuedBattle:
    """With the digest of what the voter was shown, it is refused if it is no longer that."""
    with service.store.read() as session:
        battle = owned(session, voter, battle_id, lock=False)
    if battle.state == "answering" and battle.touched_at < time.time() - ORPHAN_SECONDS:
        battle = mark_stopped(service, voter, battle_id)
    if digest and battle.state != "answering" and digest != digest_of(turns_of(battle), battle.winner):
        raise MovedOn
    return battle


def latest(service: Service, voter: Voter) -> IssuedBattle | None:
    """The battle that the voter was last at, unless they have voted or left: a new page goes on with it."""
    recent = (
        select(IssuedBattle)
        .where(col(IssuedBattle.voter).in_(voter.ids), col(IssuedBattle.mode).in_(MODES))
        .where(IssuedBattle.touched_at > time.time() - RESUME_SECONDS)
        .order_by(col(IssuedBattle.touched_at).desc())
        .limit(1)
    )
    with service.store.read() as session:
        battle = session.exec(recent).first()
    return battle if battle and battle.state != "voted" and not battle.abandoned else None


def expect(battle: IssuedBattle, *states: str) -> None:
    if battle.state not in states:
        raise Conflict(_WHY_NOT[battle.state])


def claim(session: Session, voter: Voter, seen: IssuedBattle) -> IssuedBattle:
    """The battle's row, locked, if no round has begun since it was read."""
    battle = owned(session, voter, seen.id)
    if battle.rounds != seen.rounds:
        raise MovedOn
    battle.voter = voter.id  # they may have signed in since it was issued
    battle.touched_at, battle.abandoned = time.time(), False
    battle.failure = battle.unanswered = None
    return battle


def versions(service: Service, battle: IssuedBattle) -> tuple[str, str]:
    """Of its models as they are now. All of one side's answers must come from one version."""
    if set(battle.models) <= set(service.models.names()):
        a, b = (service.models.get(name).identity for name in battle.models)
        if (battle.version_a, battle.version_b) in ((None, None), (a, b)):
            return a, b
    raise Conflict("One of the models has been changed since it answered. Vote, or start a new battle.")


def is_over(battle: IssuedBattle) -> bool:
    """Whether the voter's next prompt starts a new battle, as there is no conversation to go on with."""
    return battle.state in ("voted", "failed") or (battle.state == "stopped" and len(battle.turns) == 1)


def with_prompt(service: Service, battle: IssuedBattle, prompt: str | None) -> list[Turn]:
    """The battle's turns, ending in the one to answer: a new one, or with no prompt the last one again."""
    turns, most = turns_of(battle), service.settings.voting.max_turns
    if battle.mode not in ("blind", "named"):
        raise Conflict("These answers were stored earlier. Start a blind battle to ask your own.")
    if prompt is None or (battle.state == "stopped" and not is_over(battle)):
        expect(battle, "ready", "stopped")
        return [*turns[:-1], Turn(prompt or turns[-1].prompt)]
    expect(battle, "ready")
    if len(turns) >= most:
        raise Conflict(f"A battle has at most {count(most, 'turn')}. Vote, or start a new battle.")
    return [*turns, Turn(prompt)]


def set_turns(service: Service, battle: IssuedBattle, turns: Sequence[Turn]) -> None:
    battle.turns = [asdict(turn) for turn in turns]
    note_leak(service, battle, turns)


def note_leak(service: Service, battle: IssuedBattle, turns: Sequence[Turn]) -> None:
    battle.leaked = battle.mode != "named" and (
        battle.leaked
        or gives_away(conversation(turns, "a"), own_names(service, battle.model_a))
        or gives_away(conversation(turns, "b"), own_names(service, battle.model_b))
    )


def mark_stopped(service: Service, voter: Voter, battle_id: str, *, abandon: bool = False) -> IssuedBattle:
    with service.store.write() as session:
        battle = owned(session, voter, battle_id)
        if battle.state == "answering":
            battle.state = "stopped"
        if abandon:
            battle.abandoned, battle.touched_at = True, time.time()
        return battle
