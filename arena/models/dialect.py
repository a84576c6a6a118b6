"""What every wire format shares: a call's body, its reply in the making, and refused parameters."""

import hashlib
import json
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from arena.models.faults import Fault, Kind
from arena.models.prompt_cache import Mark
from arena.settings.models import ModelSettings
from arena_judges.chat import Finish, Message, Reply, Request, Sampling, Usage
from arena_judges.thinking import may_open_thinking, split_thinking

Json = dict[str, Any]
UNKNOWN_NAME = re.compile(r"unrecogni[sz]ed|unknown|unexpected|extra|unsupported parameter|not permitted")
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_ABOUT_THINKING = re.compile(r"reasoning|think|effort")
_VARIES = ("seed", "user")  # refused for every value, since each call has its own
_WRAPPING_TOKENS = 16


class Form(NamedTuple):
    """One way to put a setting in a body."""

    part: Json
    is_exact: bool = True


@dataclass(slots=True)
class Outgoing:
    body: Json
    optional: dict[str, Json]  # by the name of a Sampling field: what it added to the body
    dropped: list[str]
    wraps_choice: bool
    limit: int


@dataclass(slots=True)
class Draft:
    """A reply as it arrives."""

    text: str = ""
    reasoning: str = ""
    finish: Finish | None = None
    usage: Usage = field(default_factory=Usage)
    top_logprobs: dict[str, float] | None = None
    served: str = ""
    fingerprint: str = ""
    note: str = ""  # the server's words for a block
    spoilt: str = ""  # why a reply that is billed cannot be used
    _shown: int = 0

    def newly_visible(self) -> str:
        """The text to stream next. Thinking, and what may turn out to open it, is held back."""
        if not self._shown:
            visible = split_thinking(self.text)[0]
            if may_open_thinking(visible):
                return ""
            self._shown = len(self.text)
            return visible
        start, self._shown = self._shown, len(self.text)
        return self.text[start:]


class Dialect(ABC):
    """One model's wire format. It remembers what the server refused: each value, at each effort."""

    chat_path: str
    marks_cache = False  # whether the provider caches what is marked, and charges for writing it

    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        self._refused: set[str] = set()

    @abstractmethod
    def _required(self, request: Request, limit: int, stream: bool, mark: Mark | None) -> Json: ...

    @abstractmethod
    def _optional(self, sampling: Sampling, user: str) -> dict[str, Json]:
        """The body's part for each setting that this format can express, but for reasoning."""

    @abstractmethod
    def _efforts(self, effort: str, limit: int) -> list[Form]:
        """The ways to ask for an effort, and then for those nearest to it."""

    @abstractmethod
    def read(self, data: Json, draft: Draft) -> None:
        """Take in a whole reply."""

    @abstractmethod
    def read_event(self, event: Json, draft: Draft) -> None:
        """Take in one event of a stream."""

    def must_stream(self, limit: int) -> bool:
        return False

    def rename_limit(self, sent: Outgoing) -> bool:
        """Send the token limit under another name from now on, if there is one."""
        return False

    def write(self, request: Request, stream: bool, mark: Mark | None = None, user: str = "") -> Outgoing:
        sampling, limit = request.sampling, request.limit or request.sampling.max_tokens
        wanted = _wanted(sampling)
        helps = {"neutral", "cache", *(["usage"] if stream else []), *(["user"] if user else [])}
        # The first token's probabilities mean something only if that token is the answer.
        effort = sampling.reasoning or ("none" if sampling.top_logprobs else None)
        forms = {"reasoning": self._efforts(effort, limit)} if effort else {}
        hashed = user and hashlib.sha256(f"arena {user}".encode(errors="replace")).hexdigest()
        for name, part in self._optional(sampling, hashed).items():
            if name in wanted or name in helps:
                forms[name] = [Form(part)]
                if part.get("top_logprobs", 0) > 5:  # the most that some hosted models give
                    forms[name].append(Form(part | {"top_logprobs": 5}))
        optional: dict[str, Json] = {}
        honoured = {"top_p"} if sampling.top_p == 1 else set()
        for name, options in forms.items():
            for part, is_exact in options:
                if not (self._refused and _refusal(name, part, optional) in self._refused):
                    optional[name] = part
                    honoured |= {name} if is_exact else set()
                    break
        body = self._required(request, limit, stream, mark if "cache" in optional else None)
        for part in (*optional.values(), self.settings.extra_body):
            for key, value in part.items():
                both_tables = isinstance(value, dict) and isinstance(body.get(key), dict)
                body[key] = body[key] | value if both_tables else value
        wraps_choice = "choices" in optional and self.settings.provider in ("openai", "anthropic")
        return Outgoing(body, optional, sorted(wanted - honoured), wraps_choice, limit)

    def adapt(self, sent: Outgoing, fault: Fault) -> bool:
        """Give up the value that a refusal names. False if it names none that can go."""
        said, name = str(fault).lower(), None
        for text in (fault.parameter, said):
            named = [(at, name) for name, part in sent.optional.items() if (at := _mention(text, part))]
            name = name or (min(named)[1] if named else None)
        if not name and "cache" in sent.optional and re.search("cache_control|cache_breakpoint", said):
            name = "cache"
        if not name and "reasoning" in sent.optional and _ABOUT_THINKING.search(said):
            name = "reasoning"
        if not name:
            return False
        parts = [sent.optional[name]]
        if (
            "reasoning_effort" in parts[0]
            and UNKNOWN_NAME.search(said)
            and not re.search("value|variant|enum", said)
        ):
            parts += [{"reasoning_effort": effort} for effort in EFFORTS]
        self._refused.update(_refusal(name, part, sent.optional) for part in parts)
        return True

    def reply(self, sent: Outgoing, draft: Draft, latency: float, cost_usd: float | None) -> Reply:
        if draft.finish is None:
            raise Fault(Kind.BROKEN, "its reply stopped before the end")
        text, thinking = split_thinking(draft.text)
        reasoning = "\n".join(filter(None, (draft.reasoning.strip(), thinking)))
        # Where thinking came first, the probabilities are those of its first token.
        thought_first = reasoning or (draft.finish == "length" and not text)
        logprobs = None if thought_first else draft.top_logprobs
        no_logprobs = "top_logprobs" in sent.optional and (text or thought_first) and logprobs is None
        return Reply(
            text=_unwrapped(text) if sent.wraps_choice else text,
            finish=draft.finish,
            reasoning=reasoning,
            usage=draft.usage,
            top_logprobs=logprobs,
            dropped=(*sent.dropped, *(["top_logprobs"] if no_logprobs else [])),
            latency=latency,
            cost_usd=cost_usd,
            served=draft.served,
            fingerprint=draft.fingerprint,
            note=draft.note,
        )


def _refusal(name: str, part: Json, optional: dict[str, Json]) -> str:
    if name in _VARIES:
        return name
    return f"{name} {part} at {None if name == 'reasoning' else optional.get('reasoning')}"


def nearest_efforts(effort: str) -> list[str]:
    """What stands in for a refused effort: the next ones, as far as high."""
    if effort not in EFFORTS:
        return []
    at, high = EFFORTS.index(effort), EFFORTS.index("high")
    return list(EFFORTS[at + 1 : high + 1] if at <= high else EFFORTS[at - 1 : high - 1 : -1])


def content(message: Message, position: int, mark: Mark | None, marker: Json) -> str | list[Json]:
    """A message's text, in two blocks if the part to cache ends inside it."""
    if mark is None or mark.message != position:
        return message.content
    start, rest = message.content[: mark.offset], message.content[mark.offset :]
    return [{"type": "text", "text": start} | marker, *([{"type": "text", "text": rest}] if rest else [])]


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
    found = re.search(rf"(?<![a-z_])({words})(?![a-z_])", text) if words else None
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
