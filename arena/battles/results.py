"""What a program gets from a battle. No result names a model before the battle stops being blind."""

from collections.abc import AsyncIterator
from typing import NotRequired

from typing_extensions import TypedDict

from arena.battles.turns import Shown, conversation
from arena.errors import Conflict, ModelError


class Answers(TypedDict):
    """The last turn of a battle."""

    id: str
    a: str
    b: str
    prompt: str
    turn: int
    identity_leak: bool
    digest: str  # of the texts; a vote that gives it is refused if they have changed since
    model_a: NotRequired[str]  # only where the voter chose the models
    model_b: NotRequired[str]


class Said(TypedDict):
    role: str
    content: str


class StoredAnswers(Answers):
    conversation_a: list[Said]
    conversation_b: list[Said]


class Reveal(TypedDict):
    model_a: str
    model_b: str
    rated: bool
    excluded: str | None  # why the vote is kept but not rated


def answers(shown: Shown) -> Answers:
    last = shown.turns[-1]
    found = Answers(
        id=shown.id,
        a=last.a.text,
        b=last.b.text,
        prompt=last.prompt,
        turn=len(shown.turns),
        identity_leak=shown.leaked,
        digest=shown.digest,
    )
    if shown.models:
        found["model_a"], found["model_b"] = shown.models
    return found


def stored_answers(shown: Shown) -> StoredAnswers:
    a, b = (
        [Said(role=said["role"], content=said["content"]) for said in conversation(shown.turns, side)]
        for side in "ab"
    )
    return {**answers(shown), "conversation_a": a, "conversation_b": b}


def reveal(voted: Shown) -> Reveal:
    assert voted.models is not None
    a, b = voted.models
    return Reveal(model_a=a, model_b=b, rated=voted.excluded is None, excluded=voted.excluded)


async def answered(frames: AsyncIterator[Shown]) -> Answers:
    """Waits for a turn, and raises unless it ends in two whole answers."""
    shown = [frame async for frame in frames][-1]
    if shown.failed:
        raise ModelError(shown.note)
    if shown.state != "ready":
        raise Conflict("This turn was stopped before its end. Start a new battle.")
    return answers(shown)
