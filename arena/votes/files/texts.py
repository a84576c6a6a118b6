"""The conversations, style counts and categories in a vote file's row, in each public layout."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from arena.ratings.selection import CATEGORY_SEPARATOR
from arena.votes.ballot import Conversation
from arena.votes.files.labels import read_flag, read_nested
from arena_benchmarks.files.table import Row, read_rows
from arena_benchmarks.stats.style import FEATURES

_PUBLISHED_COUNTS = ("sum_assistant_{}_tokens", "header_count_{}", "list_count_{}", "bold_count_{}")
STYLE_COLUMNS = {
    side: [
        (f"{name}_{side}", other.format(side))
        for name, other in zip(FEATURES, _PUBLISHED_COUNTS, strict=True)
    ]
    for side in "ab"
}
_TAGS = {"math": "math", "if": "instruction_following", "creative_writing": "creative_writing"}
_HARD_CRITERIA = 6  # of seven


def read_conversation(row: Row, column: str) -> Conversation | None:
    messages = read_nested(row, column)
    if not messages:
        return None
    if not isinstance(messages, list) or not all(isinstance(m, dict) and "role" in m for m in messages):
        raise row.error(f"{column!r} must be a list of messages, each with a role and a content.")
    return [{"role": str(m["role"]).lower(), "content": _text(m.get("content"))} for m in messages]


def _text(content: Any) -> str:
    if isinstance(content, list):  # parts, of which some may be images
        return "".join(_text(part.get("text") if isinstance(part, dict) else part) for part in content)
    return "" if content is None else str(content)


def from_turns(prompt: str, answer: str) -> Conversation:
    """Each is one text, or a JSON list with a text for every turn."""
    prompts, answers = [prompt], [answer]
    if prompt.startswith('["') and answer.startswith("["):
        with suppress(ValueError, RecursionError):
            prompts, answers = json.loads(prompt), json.loads(answer)
    return alternating([text for turn in zip(prompts, answers, strict=False) for text in turn])


def alternating(texts: list[Any]) -> Conversation:
    return [{"role": ("user", "assistant")[at % 2], "content": _text(text)} for at, text in enumerate(texts)]


def up_to_turn(conversation: Conversation, turn: int) -> Conversation:
    answers = [at for at, message in enumerate(conversation) if message["role"] == "assistant"]
    return conversation[: answers[turn - 1] + 1] if 0 < turn <= len(answers) else conversation


def read_style(row: Row) -> tuple[list[int], list[int]] | None:
    """Counts that the file gives, in columns of their own or under conv_metadata."""
    metadata = read_nested(row, "conv_metadata")
    if isinstance(metadata, dict):
        row = Row(row.number, metadata, {name: name for name in metadata}, row.source)
    a, b = ([_total(row, names) for names in STYLE_COLUMNS[side]] for side in "ab")
    return None if a[0] is None or b[0] is None else ([n or 0 for n in a], [n or 0 for n in b])


def _total(row: Row, names: tuple[str, str]) -> int | None:
    value = row.get(*names)
    if isinstance(value, dict):
        parts = Row(row.number, value, dict.fromkeys(value, names[1]), row.source)
        return sum(parts.count(name) or 0 for name in value)
    return value if value is None or (type(value) is int and 0 <= value < 2**31) else row.count(*names)


def read_tags(row: Row) -> str | None:
    """The categories that Chatbot Arena's classifiers gave a battle."""
    found = ["coding"] if read_flag(row, "is_code") else []
    tags = read_nested(row, "category_tag")
    for version, marks in tags.items() if isinstance(tags, dict) else ():
        name = version.rpartition("_v")[0]
        if isinstance(marks, dict) and name in _TAGS and marks.get(name) is True:
            found.append(_TAGS[name])
        elif isinstance(marks, dict) and name == "criteria":
            found += ["hard"] if sum(mark is True for mark in marks.values()) >= _HARD_CRITERIA else []
    return CATEGORY_SEPARATOR.join(sorted(found)) or None


class LlmfaoTexts:
    """LLMFAO keeps its prompts and answers in two files beside the votes."""

    def __init__(self, folder: Path | None) -> None:
        self.prompts: Mapping[str | None, Row] = {}
        self.answers: Mapping[tuple[str | None, str | None], str] = {}
        if folder and (folder / "prompts.jsonl").is_file() and (folder / "results.jsonl").is_file():
            self.prompts = {row.trimmed("id"): row for row in read_rows(folder / "prompts.jsonl")}
            self.answers = {
                (row.trimmed("prompt"), row.trimmed("name")): row.text("result") or ""
                for row in read_rows(folder / "results.jsonl")
            }

    def category(self, prompt: str | None) -> str | None:
        return self.prompts[prompt].trimmed("type") if prompt in self.prompts else None

    def conversation(self, prompt: str | None, model: str) -> Conversation | None:
        if prompt not in self.prompts or (prompt, model) not in self.answers:
            return None
        return alternating([self.prompts[prompt].text("text"), self.answers[prompt, model]])
