"""One model, whatever its provider. It can be called from any event loop, and stores nothing."""

import asyncio
import re
import time
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from contextlib import aclosing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial

from arena import background
from arena.models.anthropic_dialect import AnthropicDialect
from arena.models.blocks import PROBE, Blocks, is_block, with_cost_of
from arena.models.connection import Connection, Try
from arena.models.cut_prompts import CutPrompts
from arena.models.dialect import Draft, Outgoing
from arena.models.faults import Fault, Kind
from arena.models.identity import identity
from arena.models.lookups import Lookups
from arena.models.openai_dialect import OpenAIDialect, read_usage
from arena.models.prices import Prices, most_usage
from arena.models.prompt_cache import Mark, PromptCache
from arena.models.prompting import prompted
from arena.models.token_limits import TokenLimits
from arena.settings.models import BUILT_IN, ModelSettings
from arena.store.database import Store
from arena_judges.chat import CallFailed, ModelUnusable, Reply, Request, Sampling, Unsupported, Usage, chat

Show = Callable[[str], None]
PREFIX_CHARACTERS = 4000
_LIMIT_TOO_HIGH = re.compile(r"max_\w*tokens")


@dataclass(frozen=True, slots=True)
class ScoredText(Reply):
    """A given text, with the model's log-probability of each token. The first has none."""

    tokens: tuple[str, ...] = ()
    logprobs: tuple[float | None, ...] = ()


class Client:
    members: Sequence["Client"] = ()  # a cascade's, with the one that it falls back on last

    def __init__(
        self, name: str, settings: ModelSettings, store: Store, base: "Client | None" = None
    ) -> None:
        """`base` is a model that it extends, and whose server and limits it shares."""
        self.name, self.settings = name, settings
        self.is_weak = any(settings.model == tiny.model for tiny in BUILT_IN.values())
        self.base = base
        self.connection: Connection = base.connection if base else Connection(name, settings, store)
        self.dialect = (AnthropicDialect if settings.provider == "anthropic" else OpenAIDialect)(settings)
        self._prices = Prices(settings)
        self.limits = TokenLimits(settings)
        self.cache = PromptCache(self.dialect.marks_cache)
        self.blocks = Blocks(self.probe, lambda: self.connection.is_busy)
        self._cuts = CutPrompts(name, settings)
        self._identities: dict[str | None, str] = {}
        self._lookups = Lookups(settings, self.connection)

    @property
    def identity(self) -> str:
        return self.identity_at(None)

    def identity_at(self, revision: str | None) -> str:
        """Its identity for a run that names a revision of its own."""
        if revision not in self._identities:
            self._identities[revision] = identity(self.name, self.settings, revision, *self._behind())
        return self._identities[revision]

    def _behind(self) -> Sequence[object]:
        return ()

    def require_usable(self) -> None:
        """Raises InputError for a mistake in its settings that shows without a call."""
        for member in self.members:
            member.require_usable()

    @property
    def involved(self) -> list["Client"]:
        """Itself, and every model that answers for it."""
        return [self, *(each for member in self.members for each in member.involved)]

    @property
    def lineage(self) -> list[str]:
        """The names that its errors and its status may hold."""
        return [self.name, *(self.base.lineage if self.base else ())]

    def prompted(self, request: Request) -> Request:
        """The request as this model sends it."""
        return prompted(self.settings, request)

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
        request = self.prompted(request)
        sent = most_usage(request).input_tokens or 0
        stored = sent if self.dialect.marks_cache else 0
        return self._prices.most_cost(
            Usage(sent, self.limits.most_written(request), cache_write_tokens=stored)
        )

    async def prepare(self) -> None:
        """Find the key, or download and launch. Calls do this themselves when they must."""
        await background.on_loop(self.connection.open())

    async def close(self) -> None:
        await self.connection.close()

    async def probe(self) -> Reply:
        """One harmless, cheap question. ModelUnusable if turned away; CallFailed if a fault may pass."""
        reply = await background.on_loop(self._call(PROBE, live=True, is_probe=True))
        if is_block(reply):
            raise ModelUnusable(
                f"{self.name} turns away even a harmless question ({reply.note or 'refusal'}), "
                "so the account or the model cannot be used. Take that up with its provider."
            )
        return reply

    async def ask(self, request: Request, *, live: bool = False, user: str = "") -> Reply:
        """`user` is sent as a hash, so that a provider can block one visitor and not the whole account."""
        return await background.on_loop(self._ask(request, live, None, user))

    def stream(self, request: Request, *, user: str = "") -> AsyncGenerator[str | Reply, None]:
        """The visible text piece by piece, then the whole Reply. It never queues behind a run."""
        return background.stream_on_loop(self._stream(request, user))

    async def _stream(self, request: Request, user: str) -> AsyncGenerator[str | Reply, None]:
        pieces: asyncio.Queue[str | None] = asyncio.Queue()
        asking = asyncio.create_task(self._ask(request, True, pieces.put_nowait, user))
        asking.add_done_callback(lambda _: pieces.put_nowait(None))
        try:
            while (piece := await pieces.get()) is not None:
                yield piece
            yield await asking
        finally:
            asking.cancel()

    async def _ask(self, request: Request, live: bool, show: Show | None, user: str) -> Reply:
        """For a job, the ledger settles the limit and confirms blocks, since it holds the money and slots."""
        request, call = self.prompted(request), partial(self._call, live=live, user=user)
        async with nullcontext() if live else self.cache.marking(request) as mark:
            fitted = self.limits.fit(request)
            reply = await call(fitted, show=show, mark=mark)
            if (
                not request.limit
                and self.limits.outgrown(request, replace(reply, limit=fitted.limit))
                and not (show and reply.text)
            ):
                reply = with_cost_of(reply, await call(self.limits.fit(request), show=show, mark=mark))
        reply = await self._cuts.check(request, reply, call)
        return await self.blocks.confirm(reply, patience=0) if live and is_block(reply) else reply

    async def _call(
        self,
        request: Request,
        *,
        live: bool,
        show: Show | None = None,
        mark: Mark | None = None,
        user: str = "",
        is_probe: bool = False,
    ) -> Reply:
        if self.settings.reasoning and request.sampling.reasoning is None:
            request = replace(request, sampling=replace(request.sampling, reasoning=self.settings.reasoning))
        asked = request.sampling.max_tokens

        async def send(this_try: Try) -> Reply:
            limit = request.limit or asked
            while True:  # ends, since each round gives up a value that the server refused
                limit = max(limit, self.limits.least)
                stream = show is not None or self.dialect.must_stream(limit)
                limited = request if limit == request.limit else replace(request, limit=limit)
                sent = self.dialect.write(limited, stream, mark, user)
                try:
                    return self._reply(this_try, sent, await self._exchange(this_try, sent, show))
                except Fault as fault:
                    if fault.kind is Kind.LIMIT_TOO_LOW and self.limits.raise_least(limit):
                        continue
                    if fault.kind in (Kind.BLOCKED, Kind.LIMIT_TOO_LOW):
                        return self._reply(this_try, sent, _turned_away(fault))
                    if this_try.is_final:
                        raise
                    if fault.kind in (Kind.REJECTED, Kind.FORBIDDEN) and self.dialect.adapt(sent, fault):
                        continue
                    if limit > max(asked, self.limits.least) and _wants_lower_limit(fault):
                        limit = max(asked, limit // 2)  # the room to think was our own addition
                    elif is_probe and fault.kind is Kind.REJECTED:
                        return self._reply(this_try, sent, _turned_away(fault))
                    else:
                        raise

        opening = next((message.content for message in request.messages if message.role == "user"), "")
        most_tokens = _total(most_usage(request)) or 0
        return await self.connection.call(
            send, live=live, most_tokens=most_tokens, prefix=opening[:PREFIX_CHARACTERS]
        )

    async def _exchange(self, this_try: Try, sent: Outgoing, show: Show | None) -> Draft:
        transport, url = this_try.replica.transport, this_try.replica.url + self.dialect.chat_path
        draft = Draft()
        if sent.body.get("stream"):
            async with aclosing(transport.events(url, sent.body)) as events:
                async for event in events:
                    with _expected_shape():
                        self.dialect.read_event(event, draft)
                    if show and (piece := draft.newly_visible()):
                        this_try.is_final = True
                        show(piece)
        else:
            data = await transport.fetch(url, sent.body)
            with _expected_shape():
                self.dialect.read(data, draft)
        return draft

    def _reply(self, this_try: Try, sent: Outgoing, draft: Draft) -> Reply:
        draft.note = draft.note and self.connection.scrubbed(draft.note)
        reply = self.dialect.reply(sent, draft, *self._bill(this_try, draft.usage))
        self._prices.tiers.add(reply.usage.tier)
        if not is_block(reply):
            self.blocks.answered(this_try.started)
        if draft.spoilt:
            error = CallFailed(f"{self.name} gave a reply that must be thrown away ({draft.spoilt}).")
            error.paid = reply
            raise error
        if self.limits.was_ignored(sent.limit, reply):
            if "max_tokens" not in sent.body:  # the name that every older server knows
                self.dialect.rename_limit(sent)
            return replace(reply, dropped=(*reply.dropped, "max_tokens"))
        return reply

    def _bill(self, this_try: Try, usage: Usage) -> tuple[float, float | None]:
        """The try's latency and cost."""
        latency, per_second = time.monotonic() - this_try.started, self._prices.per_second
        this_try.tokens_used = _total(usage)
        return latency, self.cost(usage) if per_second is None else per_second * this_try.gpu_seconds()

    async def prompt_logprobs(self, text: str) -> ScoredText:
        """How likely the model finds each token of a text."""
        unsupported = Unsupported(
            f"{self.name} cannot score a given text. Serve the model with vLLM for that."
        )
        if self.settings.provider not in ("openai", "vllm"):
            raise unsupported
        body = {"model": self.settings.model, "prompt": text, "max_tokens": 0, "echo": True, "logprobs": 1}

        async def send(this_try: Try) -> ScoredText:
            try:
                data = await this_try.replica.transport.fetch(f"{this_try.replica.url}/completions", body)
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
            latency, cost = self._bill(this_try, usage)
            return ScoredText(
                text, usage=usage, latency=latency, cost_usd=cost, tokens=tokens, logprobs=logprobs
            )

        most_tokens = _total(most_usage(Request(chat(text), Sampling(max_tokens=1)))) or 0
        return await background.on_loop(self.connection.call(send, live=False, most_tokens=most_tokens))

    async def count_tokens(self, text: str) -> int | None:
        return await self._lookups.count_tokens(text)

    async def context_limit(self) -> int | None:
        return await self._lookups.context_limit()


def _turned_away(fault: Fault) -> Draft:
    """Such a request uses no tokens."""
    if fault.kind is Kind.LIMIT_TOO_LOW:
        return Draft(finish="length", usage=Usage(0, 0))
    return Draft(finish="refusal", usage=Usage(0, 0), note=str(fault))


def _wants_lower_limit(fault: Fault) -> bool:
    names_it = fault.kind is Kind.REJECTED and _LIMIT_TOO_HIGH.search(f"{fault.parameter} {fault}")
    return bool(names_it) or fault.kind in (Kind.TOO_LONG, Kind.OVER_TIER)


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
