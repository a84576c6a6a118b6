"""A vote as a file gives it, whatever the layout."""

import hashlib
from dataclasses import dataclass
from typing import Any

from arena.ratings.style import count_style
from arena.votes.files.texts import Conversation


@dataclass(slots=True)
class Record:
    """One vote, or `count` like ones, with its battle."""

    model_a: str
    model_b: str
    winner: str
    count: int = 1
    id: str | None = None
    question: str | None = None
    turn: int = 1
    voter: str | None = None
    judge: str | None = None  # only where the row itself names a model
    category: str | None = None
    language: str | None = None
    time: float | None = None
    excluded: str | None = None
    conversation_a: Conversation | None = None
    conversation_b: Conversation | None = None
    style_a: list[int] | None = None
    style_b: list[int] | None = None
    detail: dict[str, Any] | None = None
    exported_key: str | None = None  # in a file that Arena wrote

    def set_texts(self, a: Conversation | None, b: Conversation | None, prompt: str | None = None) -> None:
        if a and b:
            self.conversation_a, self.conversation_b = a, b
            if self.style_a is None:
                self.style_a, self.style_b = count_style(a), count_style(b)
            prompt = prompt or "\n".join(message["content"] for message in a if message["role"] == "user")
        self.question = self.question or (prompt and prompt.strip()) or None
        if self.question and len(self.question) > 64:
            self.question = hashlib.sha256(self.question.encode(errors="surrogatepass")).hexdigest()[:32]
