"""One model, whatever its provider. It can be called from any event loop, and stores nothing."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

from arena import background
from arena.models.anthropic_dialect import AnthropicDialect
from arena.models.connection import Attempt, Connection
from arena.models.dialect import Draft, Json, Outgoing, token_count
from arena.models.faults import Fault, Kind
from arena.models.identity import identity
from arena.models.openai_dialect import OpenAIDialect, read_usage
from arena.models.prices import Prices, most_usage
from arena.settings.models import BUILT_IN, ModelSettings
from arena.store.database import Store
from arena_judges.chat import Reply, Request, Sampling, Unsupported, Usage, chat

PREFIX_CHARACTERS = 4000


@dataclass(frozen=True, slots=True)
class ScoredText(Reply):
    """A given text, with the model's log-probability of each token. The first has none."""

    tokens: tuple[str, ...] = ()
    logprobs: tuple[float | None, ...] = ()


class Client:
    def __init__(self, name: str, settings: ModelSettings, store: Store) -> None:
        self.name, self.settings = name, settings
        self.is_weak = any(settings.model == tiny.model for tiny in BUILT_IN.values())
        self.connection = Connection(name, settings, store)
        self._dialect = (AnthropicDialect if settings.provider == "anthropic" else OpenAIDialect)(settings)
        self._prices = Prices(settings)
        self._context: asyncio.Task[Json | None] | None = None

    @cached_property
    def identity(self) -> str:
        return identity(self.name, self.settings)

    def status(self) -> str | None:
        """What the model is waiting for, such as a download."""
        return self.connection.status()

    def cost(self, usage: Usage) -> float | None:
        """None where the price or the usage is unknown, and for a model that is paid by the hour."""
        return self._prices.cost(usage)

    def priced(self, reply: Reply) -> Reply:
        """A stored or imported reply, at the price in arena.toml, which may have been mended since."""
        cost = self.cost(reply.usage) if self.settings.price or reply.cost_usd is None else None
        return reply if cost in (None, reply.cost_usd) else replace(reply, cost_usd=cost)

    def most_cost(self, request: Request) -> float | None:
        """What this call cannot exceed. None where the price is unknown."""
        return self._prices.most_cost(request)

    async def prepare(self) -> None:
        """Find the key, or download and launch. Calls do this themselves when they must."""
        await background.on_loop(self.connection.open())

    async def ask(self, request: Request, *, live: bool = False) -> Reply:
        return await background.on_loop(self._ask(request, live, None))

    def stream(self, request: Request) -> AsyncGenerator[str | Reply, None]:
        """The visible text piece by piece, then the whole Reply. It never queues behind a run."""
        return background.stream_on_loop(self._stream(request))

    async def _stream(self, request: Request) -> AsyncGenerator[str | Reply, None]:
        pieces: asyncio.Queue[str | None] = asyncio.Queue()
        asking = asyncio.create_task(self._ask(request, True, pieces.put_nowait))
        asking.add_done_callback(lambda _: pieces.put_nowait(None))
        try:
            while (piece := await pieces.get()) is not None:
                yield piece
            yield await asking
        finally:
            asking.cancel()

    async def _ask(self, request: Request, live: bool, show: Callable[[str], None] | None) -> Reply:
        if self.settings.reasoning and request.sampling.reasoning is None:
            request = replace(request, sampling=replace(request.sampling, reasoning=self.settings.reasoning))
        stream = show is not None or self._dialect.must_stream(request.sampling)

        async def send(attempt: Attempt) -> Reply:
            while True:  # ends, since each round gives up one of the body's parameters
                sent = self._dialect.write(request, stream)
                try:
                    return await self._exchange(attempt, sent, show)
                except Fault as fault:
                    if fault.kind is Kind.BLOCKED:
                        return self._blocked(attempt, sent)
                    if (
                        fault.kind is not Kind.REJECTED
                        or attempt.is_final
                        or not self._dialect.adapt(sent, fault)
                    ):
                        raise

        opening = next((message.content for message in request.messages if message.role == "user"), "")
        most_tokens = _total(most_usage(request)) or 0
        return await self.connection.call(
            send, live=live, most_tokens=most_tokens, prefix=opening[:PREFIX_CHARACTERS]
        )

    async def _exchange(self, attempt: Attempt, sent: Outgoing, show: Callable[[str], None] | None) -> Reply:
        transport, url = attempt.replica.transport, attempt.replica.url + self._dialect.chat_path
        draft = Draft()
        if sent.body.get("stream"):
            async with aclosing(transport.events(url, sent.body)) as events:
                async for event in events:
                    with _expected_shape():
                        self._dialect.read_event(event, draft)
                    if show and (piece := draft.newly_visible()):
                        attempt.is_final = True
                        show(piece)
        else:
            data = await transport.fetch(url, sent.body)
            with _expected_shape():
                self._dialect.read(data, draft)
        return self._dialect.reply(sent, draft, *self._bill(attempt, draft.usage))

    def _blocked(self, attempt: Attempt, sent: Outgoing) -> Reply:
        """A request that the provider turns away uses no tokens."""
        draft = Draft(finish="refusal", usage=Usage(0, 0))
        return self._dialect.reply(sent, draft, *self._bill(attempt, draft.usage))

    def _bill(self, attempt: Attempt, usage: Usage) -> tuple[float, float | None]:
        """The attempt's latency and cost."""
        latency, per_second = time.monotonic() - attempt.started, self._prices.per_second
        attempt.tokens_used = _total(usage)
        return latency, self.cost(usage) if per_second is None else per_second * attempt.gpu_seconds()

    async def prompt_logprobs(self, text: str) -> ScoredText:
        """How likely the model finds each token of a text."""
        unsupported = Unsupported(
            f"{self.name} cannot score a given text. Serve the model with vLLM for that."
        )
        if self.settings.provider in ("local", "anthropic"):
            raise unsupported
        body = {"model": self.settings.model, "prompt": text, "max_tokens": 0, "echo": True, "logprobs": 1}

        async def send(attempt: Attempt) -> ScoredText:
            try:
                data = await attempt.replica.transport.fetch(f"{attempt.replica.url}/completions", body)
            except Fault as fault:
                if fault.kind in (Kind.NOT_FOUND, Kind.REJECTED):
                    raise unsupported from None
                raise
            with _expected_shape():
                choice, usage = data["choices"][0], read_usage(data)
                scores = choice.get("logprobs") or {}
                if not scores.get("token_logprobs") or choice["text"] != text:
                    raise unsupported
                tokens, logprobs = tuple(scores["tokens"]), tuple(scores["token_logprobs"])
            latency, cost = self._bill(attempt, usage)
            return ScoredText(
                text, usage=usage, latency=latency, cost_usd=cost, tokens=tokens, logprobs=logprobs
            )

        most_tokens = _total(most_usage(Request(chat(text), Sampling(max_tokens=1)))) or 0
        return await background.on_loop(self.connection.call(send, live=False, most_tokens=most_tokens))

    async def count_tokens(self, text: str) -> int | None:
        if self.settings.provider not in ("vllm", "local"):
            return None
        body = (
            {"content": text}
            if self.settings.provider == "local"
            else {"model": self.settings.model, "prompt": text}
        )
        data = await background.on_loop(self._look_up("/tokenize", body))
        return len(data["tokens"]) if data and isinstance(data.get("tokens"), list) else None

    async def context_limit(self) -> int | None:
        if self.settings.max_model_len or self.settings.provider != "vllm":
            return self.settings.max_model_len
        return await background.on_loop(self._served_context())

    async def _served_context(self) -> int | None:
        self._context = self._context or asyncio.create_task(self._look_up("/v1/models", None))
        listing = None
        try:
            listing = await asyncio.shield(self._context)
        finally:
            if listing is None:
                self._context = None
        served = {entry.get("id"): entry.get("max_model_len") for entry in (listing or {}).get("data") or []}
        return token_count(served.get(self.settings.model))

    async def _look_up(self, path: str, body: Json | None) -> Json | None:
        """A free question to the server. It is only a help, so any fault means that there is no answer."""
        replicas = await self.connection.open()
        for replica in sorted(replicas.all, key=lambda replica: replica.rests_until):
            try:
                async with asyncio.timeout(30):
                    return await replica.transport.fetch(replica.url.removesuffix("/v1") + path, body)
            except (Fault, TimeoutError):
                continue
        return None


def _total(usage: Usage) -> int | None:
    return (
        None
        if usage.input_tokens is None or usage.output_tokens is None
        else usage.input_tokens + usage.output_tokens
    )


@contextmanager
def _expected_shape() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, AttributeError):
        raise Fault(Kind.BROKEN, "its reply does not have the shape of this API") from None
