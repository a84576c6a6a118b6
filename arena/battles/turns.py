"""The records of a battle in progress: who asks, what was said, and what the voter may see of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from arena.store.encoding import digest
from arena.store.live import IssuedBattle
from arena.store.studies import STUDY

SIDES = ("a", "b")


@dataclass(frozen=True, slots=True)
class Voter:
    id: str
    address: str  # a keyed hash
    has_key: bool = False  # with the scope vote
    key_id: str | None = None  # all of a key's voters share its hourly limit
    one_voter: bool = False  # the key is one person's, and has one person's limit
    other_ids: tuple[str, ...] = ()  # who this browser was before it signed in

    @property
    def ids(self) -> tuple[str, ...]:
        return (self.id, *self.other_ids)


@dataclass(frozen=True, slots=True)
class Answer:
    text: str = ""
    cut: bool = False  # by the token limit
    cost_usd: float | None = None


@dataclass(frozen=True, slots=True)
class Turn:
    prompt: str
    a: Answer = field(default_factory=Answer)
    b: Answer = field(default_factory=Answer)


@dataclass(frozen=True, slots=True)
class Shown:
    """All that may reach a voter. It holds no name, and no cost, until the battle stops being blind."""

    id: str
    mode: str
    state: str  # an issued battle's, or deleted
    turns: Sequence[Turn]
    models: tuple[str, str] | None = None
    winner: str | None = None
    leaked: bool = False
    excluded: str | None = None  # why the vote just cast is not rated
    note: str | None = None  # what it waits for, or what went wrong
    failed: bool = False  # the last round did, and the note says why
    unanswered: str | None = None  # the prompt that it failed on, to be sent again

    @property
    def digest(self) -> str:
        return digest_of(self.turns, self.winner)


def digest_of(turns: Sequence[Turn], winner: str | None) -> str:
    """Stands for what a voter has read, so that a vote cannot land on anything else."""
    return digest([[(turn.prompt, turn.a.text, turn.b.text) for turn in turns], winner])[:16]


def turns_of(battle: IssuedBattle) -> list[Turn]:
    return [Turn(turn["prompt"], Answer(**turn["a"]), Answer(**turn["b"])) for turn in battle.turns]


def conversation(turns: Sequence[Turn], side: str) -> list[dict[str, Any]]:
    return [
        {"role": role, "content": content}
        for turn in turns
        for role, content in (("user", turn.prompt), ("assistant", getattr(turn, side).text))
    ]


def show(battle: IssuedBattle, *, excluded: str | None = None) -> Shown:
    turns = turns_of(battle)
    is_told = battle.mode == "named" or (battle.state == "voted" and battle.mode != STUDY)
    models = battle.models if is_told else None
    if models is None:
        turns = [Turn(t.prompt, Answer(t.a.text, t.a.cut), Answer(t.b.text, t.b.cut)) for t in turns]
    return Shown(
        battle.id,
        battle.mode,
        battle.state,
        turns,
        models,
        battle.winner,
        battle.leaked,
        excluded,
        note=battle.failure,
        failed=battle.failure is not None,
        unanswered=battle.unanswered,
    )
