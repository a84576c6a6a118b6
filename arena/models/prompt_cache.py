"""Which start of a prompt to mark for a provider's cache. A write costs extra, so it needs a reader."""

import asyncio
import re
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from arena_judges.chat import Request

LEAST_CHARACTERS = 2000  # no provider caches under 512 tokens
LIFE_SECONDS = 270  # the shortest life is 5 minutes
PROVEN_USES = 6  # a start that keeps coming will come again, even if no call is waiting
MAX_LINES, MAX_STARTS = 400, 20_000
_LINE_END = re.compile(r"\n+(?=\S)")


class Mark(NamedTuple):
    """Where the part to cache ends."""

    message: int
    offset: int


@dataclass(slots=True)
class _Start:
    length: int
    waiting: int = 0  # calls that begin with it and are not sent yet
    uses: int = 0  # each within a cache's life of the one before
    used_at: float = -LIFE_SECONDS
    cached_at: float = -LIFE_SECONDS
    writing: asyncio.Event | None = None


class PromptCache:
    def __init__(self, is_on: bool) -> None:
        self._is_on = is_on
        self._starts: OrderedDict[int, _Start] = OrderedDict()

    @contextmanager
    def expecting(self, request: Request) -> Iterator[dict[Mark, _Start]]:
        """Says that this request is about to be sent."""
        starts = dict(self._starts_of(request)) if self._is_on else {}
        for start in starts.values():
            start.waiting += 1
        try:
            yield starts
        finally:
            for start in starts.values():
                start.waiting -= 1

    @asynccontextmanager
    async def marking(self, request: Request) -> AsyncIterator[Mark | None]:
        """An entry can be read only once it is written, so the first call goes ahead of the rest."""
        with self.expecting(request) as starts:
            if starts:
                await asyncio.sleep(0)  # calls that were started together get to say so
            while (mark := _best(starts)) and (writing := starts[mark].writing):
                await writing.wait()
        now = time.monotonic()
        for start in starts.values():
            start.uses, start.used_at = start.uses + 1 if now - start.used_at < LIFE_SECONDS else 1, now
        if mark is None:
            yield None
            return
        start = starts[mark]
        if writing := asyncio.Event() if now - start.cached_at >= LIFE_SECONDS else None:
            start.writing = writing
        try:
            yield mark
        finally:
            # Also after a failure or a reply that outlasts the entry, or calls would go one at a time.
            start.cached_at = time.monotonic()
            if writing:
                start.writing = None
                writing.set()

    def _starts_of(self, request: Request) -> Iterator[tuple[Mark, _Start]]:
        sampling, before = request.sampling, 0
        name = hash(str((sampling.reasoning, sampling.json_schema, sampling.choices)))  # these are cached too
        for position, message in enumerate(request.messages):
            text, offset = message.content, 0
            lines = _LINE_END.finditer(text, max(0, LEAST_CHARACTERS - before))
            for end in (*(line.end() for line in islice(lines, MAX_LINES)), len(text)):
                piece = text[offset:end]
                name, offset = hash((name, message.role, piece)), end
                if before + end >= LEAST_CHARACTERS and piece.strip():
                    start = self._starts.setdefault(name, _Start(before + end))
                    self._starts.move_to_end(name)
                    yield Mark(position, end), start
            before += len(text)
        while len(self._starts) > MAX_STARTS:
            self._starts.popitem(last=False)


def _best(starts: dict[Mark, _Start]) -> Mark | None:
    """The start that saves the most. One that is cached gives way only to one over twice as long."""
    now = time.monotonic()
    cached = [mark for mark, start in starts.items() if start.writing or now - start.cached_at < LIFE_SECONDS]
    least = 2 * starts[cached[-1]].length if cached else 0
    savings = {}
    for mark, start in starts.items():
        is_proven = start.uses >= PROVEN_USES and now - start.used_at < LIFE_SECONDS
        if start.length > least and (readers := start.waiting - 1 + is_proven):
            savings[mark] = start.length * readers
    return max(savings, key=savings.__getitem__, default=cached[-1] if cached else None)
