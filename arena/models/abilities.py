"""Tries one model on all that Arena relies on. A warning is a lack that Arena works around or reports."""

import json
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

from arena_judges.chat import ContextOverflow, Reply, Request, Sampling, Usage, chat

if TYPE_CHECKING:
    from arena.models.client import Client

Status = Literal["ok", "warning", "failed"]
LIMIT = 16
LONG_PROMPT = 5000  # tokens: past the context that small servers start with
MAX_OVERFLOW_USD = 0.05
SCHEMA = {
    "type": "object",
    "properties": {"colour": {"type": "string", "enum": ["mauve", "teal"]}},
    "required": ["colour"],
    "additionalProperties": False,
}


class Trial:
    def __init__(self, client: "Client", record: Callable[[Request, Reply], Awaitable[object]]) -> None:
        self._client, self._record = client, record
        self.costs: list[float | None] = []

    def checks(self) -> dict[str, Callable[[], Awaitable[tuple[Status, str]]]]:
        return {
            "limits": self._limits,
            "reasoning off": self._reasoning_off,
            "log-probabilities": self._logprobs,
            "schema": self._schema,
            "streaming": self._streaming,
            "usage": self._usage,
            "overflow": self._overflow,
        }

    async def _paid(self, request: Request, reply: Reply) -> Reply:
        self.costs.append(reply.cost_usd)
        await self._record(request, reply)
        return reply

    async def _ask(self, text: str, limit: int, **sampling: Any) -> Reply:
        request = _request(text, limit, **sampling)
        try:
            return await self._paid(request, await self._client.ask(request, live=True))
        except ContextOverflow as error:
            if error.paid:
                await self._paid(request, error.paid)
            raise

    async def _limits(self) -> tuple[Status, str]:
        for _ in range(2):  # the first reply may teach the client another name for the limit
            reply = await self._ask("Count from 1 to 100, with commas between.", LIMIT)
            written = reply.usage.output_tokens or len(reply.text.split())
            if written <= 2 * LIMIT:
                if reply.finish == "length":
                    return "ok", f"Stopped at a limit of {LIMIT} tokens."
                return "warning", f"Its reply ended before the limit of {LIMIT} tokens, so that is untried."
        return "failed", f"Wrote {written:,} tokens under a limit of {LIMIT}. A budget can be passed."

    async def _reasoning_off(self) -> tuple[Status, str]:
        reply = await self._ask("What is 17 times 23? Give only the number.", 256)
        if reply.reasoning or reply.usage.reasoning_tokens or not reply.text:
            return "warning", "It thinks all the same. Small limits are raised, and calls cost more."
        return "ok", "Answered without thinking."

    async def _logprobs(self) -> tuple[Status, str]:
        reply = await self._ask("Reply with one letter, A or B.", 1, top_logprobs=20)
        if reply.top_logprobs:
            return "ok", f"Candidates for the first token: {len(reply.top_logprobs)}."
        return "warning", "None. by=logprobs cannot be used, and AlpacaEval's verdicts are not weighted."

    async def _schema(self) -> tuple[Status, str]:
        reply = await self._ask("Name a colour.", 1024, json_schema=SCHEMA)
        with suppress(ValueError):
            if json.loads(reply.text) in ({"colour": "mauve"}, {"colour": "teal"}):
                return "ok", "Kept to a JSON schema."
        return "warning", "Did not keep to a JSON schema. As a judge, more of its verdicts may be unreadable."

    async def _streaming(self) -> tuple[Status, str]:
        request = _request("Say hello in ten words.", 256)
        async with aclosing(self._client.stream(request)) as stream:
            *pieces, reply = [piece async for piece in stream]
        assert isinstance(reply, Reply)
        await self._paid(request, reply)
        if len(pieces) < 2:
            return "warning", "The reply did not come in pieces, so voters will wait for all of it."
        if reply.usage.output_tokens is None:
            return "warning", "Streams have no token counts, so battles' costs will be unknown."
        return "ok", f"{len(pieces)} pieces, with token counts."

    async def _usage(self) -> tuple[Status, str]:
        usage = (await self._ask("Say hello.", LIMIT)).usage
        if usage.input_tokens is None or usage.output_tokens is None:
            return "warning", "No token counts: costs are unknown, and a cut prompt cannot be noticed."
        return "ok", f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out."

    async def _overflow(self) -> tuple[Status, str]:
        """Past the context where that is known and cheap, since a server that cuts the prompt bills it."""
        context, tokens = await self._client.context_limit(), LONG_PROMPT
        if context and (self._client.cost(Usage(context, 0)) or 0) <= MAX_OVERFLOW_USD:
            tokens = context + 100
        try:
            await self._ask("so " * tokens + "Say hello.", LIMIT)
        except ContextOverflow as error:
            if error.paid:
                return "warning", f"{error} Such items are not graded."
            return "ok", f"Refused a prompt of {tokens:,} tokens as too long."
        if context and tokens > context:
            return "warning", f"Took {tokens:,} tokens, though max_model_len says {context:,}."
        return "ok", f"Took a prompt of {tokens:,} tokens whole. Longer ones are untried."


def _request(text: str, limit: int, **sampling: Any) -> Request:
    return Request(chat(text), replace(Sampling(max_tokens=limit, reasoning="none"), **sampling), limit=limit)
