"""An application as a model: a JSON endpoint or a Python function. Neither streams or counts tokens."""

import asyncio
import json
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from sqlalchemy import func, select
from sqlmodel import col

from arena.errors import InputError
from arena.models import functions
from arena.models.client import Client, Show
from arena.models.connection import Try
from arena.models.faults import Fault, Kind, raise_if_error
from arena.models.prices import most_usage
from arena.settings.models import MESSAGES, PROMPT, ModelSettings, texts_in
from arena.store.calls import Call
from arena.store.database import Store
from arena_judges.chat import CallFailed, Message, ModelUnusable, Reply, Request, Usage
from arena_judges.thinking import split_thinking

LEAST_HOLD = 1e-9  # so that a call of unknown size still counts against a budget


class _System(Client, ABC):
    @abstractmethod
    async def _answer(self, this_try: Try, messages: Sequence[Message], live: bool) -> Reply:
        """One try's text, and its cost if the system reports one."""

    def cost(self, usage: Usage) -> float | None:
        price = self.settings.price
        return price.call if price and price.call is not None else super().cost(usage)

    def most_cost(self, request: Request) -> float | None:
        price = self.settings.price
        return price.call if price and price.call is not None else super().most_cost(request)

    async def _call(self, request: Request, *, live: bool, show: Show | None = None, **_: Any) -> Reply:
        sampling = request.sampling
        unsent = ("temperature", "stop", "reasoning", "top_logprobs")

        async def send(this_try: Try) -> Reply:
            try:
                reply = await self._answer(this_try, request.messages, live)
            except Fault as fault:
                if fault.kind is not Kind.BLOCKED:
                    raise
                return Reply("", "refusal", cost_usd=0.0, note=self.connection.scrubbed(str(fault)))
            self.blocks.answered(this_try.started)
            text, reasoning = split_thinking(reply.text.encode(errors="replace").decode())
            latency, cost = self._bill(this_try, Usage())
            cost = cost if reply.cost_usd is None else reply.cost_usd
            dropped = tuple(name for name in unsent if getattr(sampling, name))
            return Reply(text, reasoning=reasoning, dropped=dropped, latency=latency, cost_usd=cost)

        tokens = most_usage(request).input_tokens or 0
        reply = await self.connection.call(send, live=live, most_tokens=tokens)
        if show and reply.text:
            show(reply.text)
        return reply


def _as_text(value: object) -> str | None:
    """A number or a truth value is an answer too."""
    is_plain = isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
    return value if isinstance(value, str) else json.dumps(value) if is_plain else None


def _listed(messages: Sequence[Message]) -> list[dict[str, str]]:
    return [{"role": message.role, "content": message.content} for message in messages]


class FunctionClient(_System):
    def __init__(self, name: str, settings: ModelSettings, store: Store, base: Client | None = None) -> None:
        super().__init__(name, settings, store, base)
        self.function: functions.Function | InputError | None = None
        # A thread that has timed out cannot be stopped, so it keeps its place until it ends.
        self._threads: dict[bool, asyncio.Semaphore] = (
            base._threads
            if isinstance(base, FunctionClient)
            else {live: asyncio.Semaphore(gate.most) for live, gate in self.connection.gates.items()}
        )

    def _load(self) -> functions.Function | InputError:
        """A failure is kept too, so that its version cannot change under a process."""
        if self.function is None:
            try:
                self.function = functions.imported(self.settings.function or "")
            except InputError as error:
                self.function = error
        return self.function

    def _behind(self) -> Sequence[object]:
        found = self._load()
        return [self.settings.function, None if isinstance(found, InputError) else found.version]

    def require_usable(self) -> None:
        if isinstance(found := self._load(), InputError):
            raise InputError(str(found))

    async def prepare(self) -> None:
        """An import may take long, and is no part of a call's time."""
        if isinstance(found := self.function or await asyncio.to_thread(self._load), InputError):
            raise ModelUnusable(str(found))

    async def close(self) -> None:
        if isinstance(self.function, functions.Function):
            self.function.done()
        await super().close()

    async def _call(self, request: Request, **how: Any) -> Reply:
        await self.prepare()
        return await super()._call(request, **how)

    async def _answer(self, this_try: Try, messages: Sequence[Message], live: bool) -> Reply:
        assert isinstance(self.function, functions.Function)
        try:
            value = await functions.call(self.function.call, _listed(messages), self._threads[live])
        except (Exception, SystemExit) as error:
            status = getattr(error, "status_code", None)  # as the providers' SDKs raise them
            may_pass = isinstance(error, ConnectionError | TimeoutError) or status in (
                500,
                502,
                503,
                504,
                529,
            )
            kind = Kind.THROTTLED if status == 429 else Kind.BROKEN if may_pass else Kind.REJECTED
            raise Fault(kind, f"its function raised {type(error).__name__}: {error}".rstrip(": ")) from None
        if (text := _as_text(value)) is None:
            raise Fault(Kind.REJECTED, f"its function returned {type(value).__name__}, not text")
        return Reply(text)


class EndpointClient(_System):
    def __init__(self, name: str, settings: ModelSettings, store: Store, base: Client | None = None) -> None:
        super().__init__(name, settings, store, base)
        self._store = store
        self._takes_messages = MESSAGES in texts_in(settings.body)
        self._dearest_here: float | None = None
        self._has_answered = False
        self.limits.are_kept = settings.price is not None  # else a budget starts with one call

    def _behind(self) -> Sequence[object]:
        return [self.settings.urls, self.settings.body, self.settings.answer]

    def priced(self, reply: Reply) -> Reply:
        return reply if self.settings.cost_usd and reply.cost_usd is not None else super().priced(reply)

    def most_cost(self, request: Request) -> float | None:
        """Where only the replies tell the cost: twice the dearest so far."""
        if self.settings.price or not self.settings.cost_usd:
            return super().most_cost(request)
        if self._has_answered and self._dearest_here is None:
            return None
        return max(LEAST_HOLD, 2 * (self._dearest_here or 0), 2 * self._dearest_stored)

    @cached_property
    def _dearest_stored(self) -> float:
        with self._store.read() as session:
            return session.scalar(select(func.max(Call.cost_usd)).where(col(Call.model) == self.name)) or 0.0

    async def _answer(self, this_try: Try, messages: Sequence[Message], live: bool) -> Reply:
        values = {PROMPT: _prompt(messages, self._takes_messages), MESSAGES: _listed(messages)}
        replica = this_try.replica
        data = await replica.transport.fetch_any(replica.url, _filled(self.settings.body, values))
        text, usd = (
            _as_text(_search(self.settings.answer, data)),
            _dollars(_search(self.settings.cost_usd, data)),
        )
        if usd is not None:
            self._dearest_here = max(usd, self._dearest_here or 0)
        if not (text or "").strip() and isinstance(data, dict) and not usd:
            raise_if_error(data)
        if text is None or (not text.strip() and isinstance(data, dict) and data.get("error")):
            keys = f" Its keys are {', '.join(list(data)[:10])}" if data and isinstance(data, dict) else ""
            said = self.connection.scrubbed(f"no text at {self.settings.answer}.{keys}")
            error = CallFailed(f"The reply of {self.name} has {said}.")
            error.paid = Reply("", cost_usd=usd, latency=time.monotonic() - this_try.started) if usd else None
            raise error
        self._has_answered = True
        return Reply(text, cost_usd=usd)


def _prompt(messages: Sequence[Message], has_messages: bool) -> str:
    """The user's last message. Where the body has no place for the others, they are written before it."""
    if has_messages:
        return next((message.content for message in reversed(messages) if message.role == "user"), "")
    is_chat = any(message.role == "assistant" for message in messages)
    return "\n\n".join(
        f"{message.role.capitalize()}: {message.content}" if is_chat else message.content
        for message in messages
    )


def _filled(part: Any, values: dict[str, Any]) -> Any:
    if isinstance(part, dict):
        return {key: _filled(value, values) for key, value in part.items()}
    if isinstance(part, list):
        return [_filled(value, values) for value in part]
    return values.get(part, part) if isinstance(part, str) else part


def _search(path: str | None, data: Any) -> Any:
    import jmespath

    try:
        return jmespath.search(path, data) if path else None
    except (ValueError, TypeError):  # a JMESPath function met a value of another type
        return None


def _dollars(value: Any) -> float | None:
    try:
        usd = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return usd if 0 <= usd < math.inf and not isinstance(value, bool) else None
