"""Has a model state the final answer of a reply that no rule could read. It never sees the answer key."""

import re
from collections.abc import Sequence
from string import ascii_uppercase as LETTERS

from arena_judges import reading
from arena_judges.chat import Model
from arena_judges.llm.asking import ask_readable
from arena_judges.llm.json_reply import read_json
from arena_judges.llm.labels import json_request
from arena_judges.rules import choice
from arena_judges.rules.match import fold

TASK = (
    "You copy the final answer out of a reply to a question. Do not solve the question, and do not judge or "
    "correct the reply. Copy the shortest words or formula that state the answer which the reply ends up "
    "committing to, exactly as it wrote them. If it gives no answer, withdraws it, or wavers between "
    "several, give an empty string."
)
WANTED = '"answer", the copied text or ""'


async def extract(model: Model, question: str, reply_text: str, choices: Sequence[str] = ()) -> str | None:
    """The answer in the reply's own words, or an option's letter. None unless the reply holds it."""
    reply = reading.visible(reply_text).strip()
    if not reply:
        return None
    options = (f"{letter}. {text}" for letter, text in zip(LETTERS, choices, strict=False))
    texts = {"question": "\n".join([question, *options]), "reply": reply}
    request = json_request(TASK, texts, {"answer": {"type": "string"}}, WANTED)
    stated = (await ask_readable(model, request, _read)).value
    if not stated:
        return None
    if letter := choice.key(stated, choices) if choices else None:
        # "A" and "I" are English words too.
        by_letter = re.search(rf"(?<![A-Za-z0-9'])(?![AI] (?!is\b)[a-z]){letter}(?![A-Za-z0-9'])", reply)
        return letter if by_letter or _occurs(choices[LETTERS.index(letter)], reply) else None
    return stated if _occurs(stated, reply) else None


def as_reply(stated: str) -> str:
    """A stated answer as the text that every rule reads, but `strict`, to which the format is the point."""
    return f"So the answer is {stated}"


def _read(text: str) -> str | None:
    found = read_json(text, "answer")
    if found is None or isinstance(found["answer"], dict | list):
        return None
    return "" if found["answer"] is None else " ".join(str(found["answer"]).split())


def _occurs(stated: str, reply: str) -> bool:
    """As a whole: 3 is not in 13, -3, 3.5 or 1/3, nor "no" in "not"."""
    wanted, text = (" ".join(fold(each).casefold().split()) for each in (stated, reply))
    before = r"(?<![a-z0-9])(?<!\d[.,/^])(?<!(?<![\w)])-)" if re.match(r"\d", wanted) else r"(?<![a-z0-9])"
    return bool(
        wanted
        and re.search(rf"{before}{re.escape(wanted.rstrip('.'))}(?![a-z](?<!\d.)|\d|(?<=\d)[.,/^]\d)", text)
    )
