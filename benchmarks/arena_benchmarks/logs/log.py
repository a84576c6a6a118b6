"""What every tool's log is read into, and what the readers share."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from arena_benchmarks.errors import InputError
from arena_benchmarks.records import Item
from arena_judges.chat import Finish, Reply, Usage
from arena_judges.thinking import split_thinking

QUESTION_FIELDS = ("question", "problem", "query", "prompt", "input", "instruction", "inputs", "goal")
LARGEST = 1e18
_TAGS = ("subject", "category", "type", "level")
# Logs hold whole configurations, keys included, so only these settings are kept.
_GENERATION = {
    "temperature": "temperature",
    "top_p": "top_p",
    "max_tokens": "max_tokens",
    "max_gen_toks": "max_tokens",
    "max_new_tokens": "max_tokens",
    "max_completion_tokens": "max_tokens",
    "reasoning_effort": "reasoning",
    "system_message": "system",
    "system_instruction": "system",
}
_SECRET = re.compile(r"key|token$|secret|password|auth|credential|url|header", re.IGNORECASE)


@dataclass(slots=True)
class Entry:
    """One answer with the tool's verdicts. Entries that share an item's id are its samples."""

    item: Item
    values: Mapping[str, float] = field(default_factory=dict)  # by metric, as the tool wrote them
    reply: Reply | None = None  # None where the tool kept no text, as in scoring by likelihood
    extracted: str | None = None
    error: str | None = None  # the tool's or the provider's trouble: its verdicts then do not count
    detail: Mapping[str, Any] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)
    cost_usd: float | None = None


@dataclass(slots=True)
class Log:
    """One model on one task. The first metric of its entries is the tool's usual one."""

    tool: str
    task: str
    model: str | None
    entries: list[Entry]
    date: float | None = None
    generation: Mapping[str, Any] = field(default_factory=dict)  # under the names of a run's protocol
    settings: Mapping[str, str] = field(default_factory=dict)
    stated: Mapping[str, float] = field(default_factory=dict)  # the tool's own mean of each metric
    size: int | None = None  # the questions in the whole task
    warnings: list[str] = field(default_factory=list)


class Layout(BaseModel):
    """The part of a tool's JSON that is read."""

    model_config = ConfigDict(coerce_numbers_to_str=True, protected_namespaces=())

    @classmethod
    def read(cls, value: Any, where: str) -> Self:
        try:
            return cls.model_validate(value)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"])) or "its content"
            raise InputError(
                f"{where}: {place} is not as the tool writes it ({first['msg']}). Use the original log."
            ) from None


def number(value: Any) -> float | None:
    try:
        return found if abs(found := float(value)) < LARGEST else None  # which NaN is not
    except (TypeError, ValueError, OverflowError):
        return None


def numbers(values: Mapping[str, Any]) -> dict[str, float]:
    return {name: found for name, value in values.items() if (found := number(value)) is not None}


def in_order(keyed: Mapping[str, Any]) -> dict[str, Any]:
    """By the letter or number that ends each key. JSON keeps no order, and arg_10 sorts before arg_2."""
    return {key: keyed[key] for key in sorted(keyed, key=lambda key: (len(key), key))}


def text_of(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)


def reply_of(text: str, finish: Finish = "stop") -> Reply:
    answer, thinking = split_thinking(text)
    return Reply(answer, finish, thinking)


def question_in(fields: Mapping[str, Any]) -> str | None:
    texts = {name.lower(): value for name, value in fields.items() if value and isinstance(value, str)}
    return next((texts[name] for name in QUESTION_FIELDS if name in texts), None)


def tags_in(fields: Mapping[str, Any]) -> dict[str, str]:
    return {name: str(fields[name]) for name in _TAGS if isinstance(fields.get(name), str | int)}


def generation_in(*configs: Mapping[str, Any]) -> dict[str, Any]:
    """A later configuration wins."""
    found: dict[str, Any] = {}
    for name, value in (pair for config in configs for pair in config.items() if pair[0] in _GENERATION):
        if isinstance(value, str) and _GENERATION[name] in ("system", "reasoning"):
            found[_GENERATION[name]] = value
        elif (figure := number(value)) is not None:  # a command line's settings may be logged as text
            is_count = _GENERATION[name] == "max_tokens"
            found[_GENERATION[name]] = (
                (int(figure) if is_count else figure) if isinstance(value, str) else value
            )
    return found


def settings_in(values: Mapping[str, Any]) -> dict[str, str]:
    def is_plain(value: Any) -> bool:
        return isinstance(value, str | int | float)

    return {
        name: text_of(value)
        for name, value in values.items()
        if not _SECRET.search(name)
        and (is_plain(value) or (isinstance(value, list) and value and all(map(is_plain, value))))
    }


def unnamed_task(entries: Iterable[Entry]) -> str:
    """The same for the same questions, so that two models meet under it and two tasks do not."""
    questions = sorted({entry.item.question for entry in entries})
    return hashlib.sha256(ascii(questions).encode()).hexdigest()[:8]


def seconds(moment: datetime | None) -> float | None:
    return moment.timestamp() if moment else None
