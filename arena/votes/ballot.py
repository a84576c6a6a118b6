"""The one vote type: what a file gives, the store takes and the reports read."""

import hashlib
from dataclasses import dataclass
from typing import Any

from arena.ratings.style import count_style
from arena.ratings.winner import OTHER_SIDE, SIDES, Winner

Conversation = list[dict[str, Any]]


@dataclass(slots=True)
class Ballot:
    """A person's or a judge's vote, or `count` like ones, with its battle in the order shown."""

    model_a: str
    model_b: str
    winner: Winner
    count: int = 1
    id: str | None = None  # the battle's: the source's in a file, and Arena's once stored
    question: str | None = None
    turn: int = 1
    voter: str | None = None
    judge: str | None = None  # in a file, only where the row itself names a model
    category: str | None = None
    language: str | None = None
    time: float | None = None
    excluded: str | None = None
    conversation_a: Conversation | None = None
    conversation_b: Conversation | None = None
    style_a: list[int] | None = None
    style_b: list[int] | None = None
    detail: dict[str, Any] | None = None
    confidence: float | None = None  # a judge's, from 0 to 1
    exported_key: str | None = None  # in a file that Arena wrote
    # Only a stored vote has these.
    vote_id: int = 0
    battle_key: str = ""
    judge_version: str | None = None
    version_a: str | None = None
    version_b: str | None = None
    cost_usd: float | None = None
    score: float | None = None  # only of a label

    def set_texts(self, a: Conversation | None, b: Conversation | None, prompt: str | None = None) -> None:
        if a and b:
            self.conversation_a, self.conversation_b = a, b
            if self.style_a is None:
                self.style_a, self.style_b = count_style(a), count_style(b)
            prompt = prompt or "\n".join(message["content"] for message in a if message["role"] == "user")
        self.question = self.question or (prompt and prompt.strip()) or None
        if self.question and len(self.question) > 64:
            self.question = hashlib.sha256(self.question.encode(errors="surrogatepass")).hexdigest()[:32]

    @property
    def models(self) -> tuple[str, str]:
        return self.model_a, self.model_b

    @property
    def side(self) -> int:
        return SIDES[self.winner]

    @property
    def cluster(self) -> str | None:
        return self.question or self.id

    @property
    def lengths(self) -> tuple[int, int] | None:
        return (self.style_a[0], self.style_b[0]) if self.style_a and self.style_b else None

    @property
    def orders(self) -> list[str] | None:
        """The slot that a judge picked in each order; empty where it was shown no pair."""
        return self.detail.get("orders") if self.detail else None

    @property
    def flipped(self) -> bool:
        """Its source says that two orders disagreed, but not how."""
        return "inconsistent" in (self.detail or ())

    def side_of(self, other: "Ballot") -> int:
        """The pick of another vote on the same battle, in this one's order."""
        is_same_order = other.id == self.id or other.models == self.models
        return other.side if is_same_order else OTHER_SIDE[other.side]
