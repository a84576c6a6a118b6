"""Routes for battles and votes."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Header
from pydantic import BaseModel, Field

from arena.battles import casting, deletion, matchmaking, stored
from arena.battles import live as battles
from arena.battles.turns import RELAY, Shown, Voter, conversation
from arena.errors import Conflict, ModelError
from arena_ui.api.deps import Caller, ServiceDep, needs

router = APIRouter(tags=["battles"])


class Prompt(BaseModel):
    prompt: str


class NewBattle(Prompt):
    models: list[str] | None = Field(default=None, description="Two names, for a battle that is never rated.")


class Ballot(BaseModel):
    winner: Literal["a", "b", "tie", "both_bad"]


async def _voter(
    caller: Annotated[Caller, Depends(needs("vote"))],
    arena_voter: Annotated[
        str | None,
        Header(pattern=r"^[!-~]{1,100}$", description="Whose battle this is, when a key relays many people."),
    ] = None,
) -> Voter:
    name = f"{caller.voter}/{arena_voter}" if arena_voter else f"{RELAY}{caller.voter}"
    return Voter(name, caller.address, has_key=True)


VoterDep = Annotated[Voter, Depends(_voter)]


def _view(shown: Shown) -> dict[str, Any]:
    last = shown.turns[-1]
    view = {
        "id": shown.id,
        "a": last.a.text,
        "b": last.b.text,
        "prompt": last.prompt,
        "turn": len(shown.turns),
    }
    return view | {"identity_leak": shown.leaked} | _names(shown)


def _names(shown: Shown) -> dict[str, Any]:
    return dict(zip(("model_a", "model_b"), shown.models or (), strict=False))


async def _answered(frames: battles.Frames) -> dict[str, Any]:
    shown = [frame async for frame in frames][-1]
    if shown.state == "failed":
        raise ModelError(shown.note)
    if shown.state != "ready":
        raise Conflict("This turn was stopped before its end. Start a new battle.")
    return _view(shown)


@router.post("/battles")
async def start_battle(body: NewBattle, service: ServiceDep, voter: VoterDep) -> dict[str, Any]:
    """Two unnamed models' answers to the prompt, as `a` and `b`."""
    return await _answered(battles.start(service, voter, body.prompt, body.models, watched=False))


@router.post("/battles/stored")
def start_stored_battle(service: ServiceDep, voter: VoterDep) -> dict[str, Any]:
    """Two unnamed models' stored answers to a benchmark item. No model is called."""
    shown = stored.issue(service, voter)
    return _view(shown) | {f"conversation_{side}": conversation(shown.turns, side) for side in "ab"}


@router.post("/battles/{battle_id}/turns")
async def follow_up(battle_id: str, body: Prompt, service: ServiceDep, voter: VoterDep) -> dict[str, Any]:
    """The same two models' answers to a further prompt."""
    return await _answered(battles.go_on(service, voter, battle_id, body.prompt, watched=False))


@router.post("/battles/{battle_id}/regenerate")
async def regenerate(battle_id: str, service: ServiceDep, voter: VoterDep) -> dict[str, Any]:
    """New answers to the last prompt."""
    return await _answered(battles.go_on(service, voter, battle_id, None, watched=False))


@router.post("/battles/{battle_id}/vote")
def vote(battle_id: str, body: Ballot, service: ServiceDep, voter: VoterDep) -> dict[str, Any]:
    """Cast the battle's one vote and learn the names. `excluded` says why a vote is kept but not rated."""
    shown = casting.cast(service, voter, battle_id, body.winner)
    return _names(shown) | {"rated": shown.excluded is None, "excluded": shown.excluded}


@router.get("/battles/shares")
def list_shares(service: ServiceDep) -> dict[str, Any]:
    """Each model's chance of being in the next blind battle, and its rated votes."""
    return {"models": matchmaking.shares(service)}


@router.delete("/voters/me")
def delete_own_data(service: ServiceDep, voter: VoterDep) -> dict[str, int]:
    """Delete the calling voter's prompts, answers and votes."""
    return deletion.delete_voter(service, voter.id)


@router.delete("/voters", dependencies=[Depends(needs("admin"))])
def delete_voter(voter: str, service: ServiceDep) -> dict[str, int]:
    """Delete any voter's prompts, answers and votes."""
    return deletion.delete_voter(service, voter)
