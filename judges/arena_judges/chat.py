"""The chat types, and the model protocol that judges and benchmarks are handed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

Role = Literal["system", "user", "assistant"]
# "refusal" covers both the model's own flag and a provider's content filter.
Finish = Literal["stop", "length", "refusal"]
# Greedy samples would all be the same, so a vote needs some randomness.
SAMPLING_TEMPERATURE = 0.7


def known_sum(values: Sequence[Any]) -> Any:
    """Of tokens or costs. It is unknown, and not too low, where any part is."""
    return None if None in values else sum(values)


@dataclass(frozen=True, slots=True)
class Message:
    role: Role
    content: str


@dataclass(frozen=True, slots=True)
class Sampling:
    """How to generate. A provider leaves out what it cannot do, and lists that in `Reply.dropped`."""

    temperature: float = 0.0
    top_p: float = 1.0
    max_tokens: int = 1024
    seed: int | None = None
    stop: tuple[str, ...] = ()
    reasoning: str | None = None  # an effort such as "none" or "high"; None is the provider's default
    top_logprobs: int | None = None
    # Constrained output. Readers must still cope with free text, since not every server has it.
    choices: tuple[str, ...] = ()
    json_schema: Mapping[str, Any] | None = None
    json_object: bool = False


@dataclass(frozen=True, slots=True)
class Request:
    messages: Sequence[Message]
    sampling: Sampling = field(default_factory=Sampling)
    reask: int = 0  # a higher number makes the same request a new call, not a stored one
    # The limit to send, where it is settled, as by --max-tokens. Else a model that thinks is given more
    # than `sampling.max_tokens`. It is no part of a call's key.
    limit: int | None = None


@dataclass(frozen=True, slots=True)
class Usage:
    """Token counts, None where the server gave none. Input includes cached; output includes reasoning."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int = 0
    reasoning_tokens: int = 0
    cache_write_tokens: int = 0  # part of the input too
    tier: str = ""  # words for what changes the price, such as "flex", "batch" or "fast us"


@dataclass(frozen=True, slots=True)
class Reply:
    text: str  # without any thinking
    finish: Finish = "stop"
    reasoning: str = ""
    usage: Usage = field(default_factory=Usage)
    top_logprobs: Mapping[str, float] | None = None  # the candidates for the first token
    dropped: tuple[str, ...] = ()  # names of the Sampling fields that the provider could not honour
    latency: float = 0.0
    cost_usd: float | None = None  # None is unknown, never free
    served: str = ""  # the model that the server says answered
    fingerprint: str = ""  # the server's `system_fingerprint`
    note: str = ""  # the server's words for a block
    limit: int | None = None  # the token limit, where it was raised above the request's


class ModelError(Exception):
    """A model could not answer. The message is fit to show, and never holds a key."""

    paid: Reply | None = None  # what was billed all the same, and cannot be used


class CallFailed(ModelError):
    """This call failed after its retries. Other calls may work, and this one may later."""


class ContextOverflow(ModelError):
    """The prompt is longer than the model's context."""


class ModelUnusable(ModelError):
    """No call can work: a wrong key, an unknown model, a server that cannot start."""


class Unsupported(ModelUnusable):
    """The server lacks a feature that the job cannot do without."""


class Model(Protocol):
    @property
    def name(self) -> str: ...

    async def ask(self, request: Request) -> Reply: ...

    async def count_tokens(self, text: str) -> int | None:
        """The server's own count, or None where it offers none."""

    async def context_limit(self) -> int | None:
        """The most tokens that one call can hold, or None where that is unknown."""


def chat(user: str, system: str | None = None) -> list[Message]:
    return [*([Message("system", system)] if system else []), Message("user", user)]
