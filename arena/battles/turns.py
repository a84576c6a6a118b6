"""The records of a battle in progress: who asks, what was said, and what the voter may see of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from arena.store.live import IssuedBattle

SIDES = ("a", "b")


@dataclass(frozen=True, slots=True)
class Voter:
    id: str
    address: str  # a keyed hash
    has_key: bool = False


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
    state: str
    turns: Sequence[Turn]
    models: tuple[str, str] | None = None
    winner: str | None = None
    leaked: bool = False
    excluded: str | None = None  # why the vote just cast is not rated
    note: str | None = None  # what it waits for, or what went wrong


def turns_of(battle: IssuedBattle) -> list[Turn]:
    return [Turn(turn["prompt"], Answer(**turn["a"]), Answer(**turn["b"])) for turn in battle.turns]


def conversation(turns: Sequence[Turn], side: str) -> list[dict[str, Any]]:
    return [
        {"role": role, "content": content}
        for turn in turns
        for role, content in (("user", turn.prompt), ("assistant", getattr(turn, side).text))
    ]


def show(battle: IssuedBattle, *, note: str | None = None, excluded: str | None = None) -> Shown:
    turns = turns_of(battle)
    models = (battle.model_a, battle.model_b) if battle.mode == "named" or battle.state == "voted" else None
    if models is None:
        turns = [Turn(t.prompt, Answer(t.a.text, t.a.cut), Answer(t.b.text, t.b.cut)) for t in turns]
    return Shown(
        battle.id, battle.mode, battle.state, turns, models, battle.winner, battle.leaked, excluded, note
    )
