"""Notices a server that cuts a long prompt and answers all the same, as Ollama does.

The only sign is the count of prompt tokens. A suspect count is tested: a longer prompt must count as more.
"""

import re
from collections.abc import Awaitable, Callable
from dataclasses import replace

from arena.models.address import is_known_server
from arena.models.blocks import with_cost_of
from arena.settings.models import ModelSettings
from arena_judges.chat import ContextOverflow, ModelError, Reply, Request

SMALLEST_CONTEXT = 256
MAX_BYTES_PER_TOKEN = 10
MAX_FALSE_ALARMS = 3  # a server may count in a way of its own, and each test is paid for
_NEVER_SELF_HOSTED = re.compile(r"claude-|gpt-[5-9]")  # behind a proxy, they still refuse a long prompt
PADDING = "0 1 2 3 4 5 6 7 8 9\n"


class CutPrompts:
    def __init__(self, name: str, settings: ModelSettings) -> None:
        self._name, self._context = name, settings.max_model_len
        self._is_possible = not (is_known_server(settings) or _NEVER_SELF_HOSTED.search(settings.model))
        self._longest = self._false_alarms = 0

    async def check(
        self, request: Request, reply: Reply, ask: Callable[[Request], Awaitable[Reply]]
    ) -> Reply:
        counted = reply.usage.input_tokens or 0
        if not self._is_possible or counted < SMALLEST_CONTEXT:
            return reply
        if self._is_suspect(request, counted):
            try:
                second = await ask(_padded(request))
            except ContextOverflow:  # so this server refuses, and does not cut
                return reply
            except ModelError as failure:
                failure.paid = reply
                raise
            reply = with_cost_of(second, reply)
            if second.usage.input_tokens == counted:
                error = ContextOverflow(
                    f"The server of {self._name} cut the prompt to {counted:,} tokens. Give it a longer "
                    "context: for Ollama, set OLLAMA_CONTEXT_LENGTH or num_ctx."
                )
                error.paid = reply
                raise error
            self._false_alarms += counted % SMALLEST_CONTEXT != 0
        self._longest = max(self._longest, counted)
        return reply

    def _is_suspect(self, request: Request, counted: int) -> bool:
        texts = [message.content for message in request.messages]
        size = sum(len(text.encode(errors="replace")) for text in texts)
        is_round = counted % 512 in (0, 511) or counted in (SMALLEST_CONTEXT, self._context)
        if is_round and self._longest <= counted < size:
            return True
        least = max(sum(len(text.split()) for text in texts), size // MAX_BYTES_PER_TOKEN)
        return counted < least and self._false_alarms < MAX_FALSE_ALARMS


def _padded(request: Request) -> Request:
    """Longer in the first turn, since a server may drop whole early turns."""
    messages = list(request.messages)
    first = next((at for at, message in enumerate(messages) if message.role == "user"), 0)
    messages[first] = replace(messages[first], content=PADDING + messages[first].content)
    return Request(messages, replace(request.sampling, max_tokens=1), limit=1)
