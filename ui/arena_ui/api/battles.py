"""Routes for battles and votes."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Header
from pydantic import BaseModel, Field, StrictInt

from arena.battles import casting, deletion, matchmaking, results, stored, voters
from arena.battles import live as battles
from arena.battles.turns import Voter
from arena.errors import InputError
from arena.ratings.winner import Winner
from arena.studies import rating
from arena_ui.api.deps import Caller, ServiceDep, needs

router = APIRouter(tags=["battles"])


class Prompt(BaseModel):
    prompt: str


class NewBattle(Prompt):
    models: list[str] | None = Field(default=None, description="Two names, for a battle that is never rated.")


class Ballot(BaseModel):
    winner: Winner | None = None
    label: Literal["pass", "fail"] | StrictInt | None = Field(
        default=None, description="In place of `winner`, in a study of single answers."
    )
    comment: str | None = Field(default=None, description="Kept only in a study.")
    digest: str | None = Field(default=None, description="That of the answers shown. 409 if they changed.")


Voting = Annotated[Caller, Depends(needs("vote"))]
Relayed = Annotated[
    str | None,
    Header(pattern=r"^[!-~]{1,100}$", description="Whose battle this is, when a key relays many people."),
]


async def _voter(caller: Voting, arena_voter: Relayed = None) -> Voter:
    return voters.through_key(caller, arena_voter)


VoterDep = Annotated[Voter, Depends(_voter)]


@router.post("/battles")
async def start_battle(body: NewBattle, service: ServiceDep, voter: VoterDep) -> results.Answers:
    """Two unnamed models' answers to the prompt, as `a` and `b`."""
    return await results.answered(battles.start(service, voter, body.prompt, body.models, watched=False))


@router.post("/battles/stored")
def start_stored_battle(service: ServiceDep, voter: VoterDep) -> results.StoredAnswers:
    """Two unnamed models' stored answers to a benchmark item. No model is called."""
    return results.stored_answers(stored.issue(service, voter))


@router.post("/battles/{battle_id}/turns")
async def follow_up(battle_id: str, body: Prompt, service: ServiceDep, voter: VoterDep) -> results.Answers:
    """The same two models' answers to a further prompt."""
    return await results.answered(battles.go_on(service, voter, battle_id, body.prompt, watched=False))


@router.post("/battles/{battle_id}/regenerate")
async def regenerate(battle_id: str, service: ServiceDep, voter: VoterDep) -> results.Answers:
    """New answers to the last prompt."""
    return await results.answered(battles.go_on(service, voter, battle_id, None, watched=False))


@router.post("/battles/{battle_id}/vote")
def vote(
    battle_id: str, body: Ballot, service: ServiceDep, caller: Voting, arena_voter: Relayed = None
) -> rating.Counted:
    """Cast the battle's one vote and learn the names, unless it is a study's.

    `excluded` says why a vote is kept but not rated.
    """
    verdict = body.winner or body.label
    if verdict is not None and rating.is_of_study(service, battle_id):
        return rating.vote(service, caller, battle_id, verdict, body.comment)
    if body.winner is None:
        raise InputError("Give a `winner`: a, b, tie or both_bad. A study of single answers takes a `label`.")
    voter = voters.through_key(caller, arena_voter)
    return rating.Counted(**results.reveal(casting.cast(service, voter, battle_id, body.winner, body.digest)))


@router.get("/battles/shares")
def list_shares(service: ServiceDep) -> matchmaking.Shares:
    """Each model's chance of being in the next blind battle, and its rated votes."""
    return {"models": matchmaking.shares(service)}


@router.delete("/voters/me")
async def delete_own_data(service: ServiceDep, voter: VoterDep) -> deletion.Deleted:
    """Delete the calling voter's prompts, answers and votes."""
    return await battles.forget(service, voter)


@router.delete("/voters", dependencies=[Depends(needs("admin"))])
def delete_voter(voter: str, service: ServiceDep) -> deletion.Deleted:
    """Delete any voter's prompts, answers and votes."""
    return deletion.delete_voter(service, voter)
