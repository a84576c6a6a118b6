"""What every wire format shares: a call's body, its reply in the making, and refused parameters."""

import json
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

from arena.models.faults import Fault, Kind
from arena.settings.models import ModelSettings
from arena_judges.chat import Finish, Reply, Request, Sampling, Usage
from arena_judges.thinking import split_thinking

Json = dict[str, Any]
_ABOUT_THE_VALUE = re.compile(
    r"between|(greater|less) than|m(ax|in)imum|must be in|too (large|many)|invalid schema"
)
_WRAPPING_TOKENS = 16


@dataclass(slots=True)
class Outgoing:
    body: Json
    optional: dict[str, Json]  # by the name of a Sampling field: what it added to the body
    dropped: list[str]
    wraps_choice: bool


@dataclass(slots=True)
class Draft:
    """A reply as it arrives."""

    text: str = ""
    reasoning: str = ""
    finish: Finish | None = None
    usage: Usage = field(default_factory=Usage)
    top_logprobs: dict[str, float] | None = None
    _shown: int = 0

    def newly_visible(self) -> str:
        """The text to stream next. Thinking, and what may turn out to open it, is held back."""
        if not self._shown:
            visible = split_thinking(self.text)[0]
            if "<think>".startswith(visible.lstrip()):
                return ""
            self._shown = len(self.text)
            return visible
        start, self._shown = self._shown, len(self.text)
        return self.text[start:]


class Dialect(ABC):
    """One model's wire format. It remembers what the server refused."""

    chat_path: str

    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        self._refused: set[str] = set()

    @abstractmethod
    def _required(self, request: Request, stream: bool) -> Json: ...

    @abstractmethod
    def _optional(self, sampling: Sampling, stream: bool) -> dict[str, Json]:
        """The body's part for each setting that this format can express."""

    @abstractmethod
    def read(self, data: Json, draft: Draft) -> None:
        """Take in a whole reply."""

    @abstractmethod
    def read_event(self, event: Json, draft: Draft) -> None:
        """Take in one event of a stream."""

    def must_stream(self, sampling: Sampling) -> bool:
        return False

    def write(self, request: Request, stream: bool) -> Outgoing:
        sampling = request.sampling
        wanted = _wanted(sampling) | ({"usage"} if stream else set())
        optional = {
            name: part
            for name, part in self._optional(sampling, stream).items()
            if name in wanted and not (self._refused and self._refused & {name, f"{name}={part}"})
        }
        body = self._required(request, stream)
        for part in (*optional.values(), self.settings.extra_body):
            for key, value in part.items():
                both_tables = isinstance(value, dict) and isinstance(body.get(key), dict)
                body[key] = body[key] | value if both_tables else value
        harmless = {"usage"} | ({"top_p"} if sampling.top_p == 1 else set())
        wraps_choice = "choices" in optional and self.settings.provider in ("openai", "anthropic")
        return Outgoing(body, optional, sorted(wanted - optional.keys() - harmless), wraps_choice)

    def adapt(self, sent: Outgoing, fault: Fault) -> bool:
        """Give up the parameter that a refusal names. False if it names none that can go."""
        for text in (fault.parameter, str(fault).lower()):
            named = [(at, name) for name, part in sent.optional.items() if (at := _mention(text, part))]
            if named:
                name = min(named)[1]
                # One value out of range must not cost later runs the parameter.
                by_value = name != "seed" and _ABOUT_THE_VALUE.search(str(fault).lower())
                self._refused.add(f"{name}={sent.optional[name]}" if by_value else name)
                return True
        return False

    def reply(self, sent: Outgoing, draft: Draft, latency: float, cost_usd: float | None) -> Reply:
        if draft.finish is None:
            raise Fault(Kind.BROKEN, "its reply stopped before the end")
        text, thinking = split_thinking(draft.text)
        no_logprobs = "top_logprobs" in sent.optional and draft.text and draft.top_logprobs is None
        return Reply(
            text=_unwrapped(text) if sent.wraps_choice else text,
            finish=draft.finish,
            reasoning="\n".join(filter(None, (draft.reasoning.strip(), thinking))),
            usage=draft.usage,
            top_logprobs=draft.top_logprobs,
            dropped=(*sent.dropped, *(["top_logprobs"] if no_logprobs else [])),
            latency=latency,
            cost_usd=cost_usd,
        )


def _wanted(sampling: Sampling) -> set[str]:
    given = {
        name
        for name in ("stop", "reasoning", "top_logprobs", "choices", "json_schema")
        if getattr(sampling, name)
    }
    if sampling.seed is not None:
        given.add("seed")
    if sampling.json_object and not sampling.json_schema:
        given.add("json_object")
    return given | {"temperature", "top_p"}


def _mention(text: str, part: Json) -> tuple[int, int] | None:
    """Where the text first names one of the part's keys. A longer name at the same place sorts first."""
    inner = [(key, name) for key, value in part.items() if isinstance(value, dict) for name in value]
    names = [*(f"{key}_{name}" for key, name in inner), *part, *(name for _, name in inner if name != "type")]
    words = "|".join(name.replace("_", "[_ .-]") for name in names)
    found = re.search(rf"(?<![a-z_])({words})(?![a-z_])", text)
    return (found.start(), -found.end()) if found else None


def choice_schema(sampling: Sampling) -> Json | None:
    """Hosted APIs constrain only JSON. That takes room, and hides the first token's probabilities."""
    if not sampling.choices or sampling.top_logprobs:
        return None
    if sampling.max_tokens < max(map(len, sampling.choices)) + _WRAPPING_TOKENS:
        return None
    choice = {"type": "string", "enum": list(sampling.choices)}
    return {
        "type": "object",
        "properties": {"choice": choice},
        "required": ["choice"],
        "additionalProperties": False,
    }


def _unwrapped(text: str) -> str:
    try:
        return str(json.loads(text)["choice"])
    except (ValueError, KeyError, TypeError, RecursionError):
        return text


def token_count(value: object) -> int | None:
    return int(value) if isinstance(value, int | float) and 0 <= value < 2**31 else None
