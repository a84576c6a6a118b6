"""Asks a judge until its reply can be read, at most twice."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from arena_judges.chat import Model, Reply, Request

T = TypeVar("T")
UNREADABLE = "The judge's verdict could not be read."


@dataclass(frozen=True, slots=True)
class Reading(Generic[T]):
    value: T | None  # None when both replies were unreadable
    reply: Reply  # the last one


async def ask_readable(
    judge: Model, request: Request, read: Callable[[str], T | None], second: Request | None = None
) -> Reading[T]:
    """Ask, and once more (with `second`, if given) when `read` finds nothing in the reply's text."""
    reply = await judge.ask(request)
    if (value := read(reply.text)) is None:
        reply = await judge.ask(again(second or request))
        value = read(reply.text)
    return Reading(value, reply)


def again(request: Request) -> Request:
    return replace(request, reask=request.reask + 1)


async def together(calls: Iterable[Awaitable[T]]) -> list[T]:
    """Await all at once. A failure is raised only after the rest have ended, so no paid reply is lost."""
    tasks = [asyncio.ensure_future(call) for call in calls]
    await asyncio.gather(*tasks, return_exceptions=True)
    return [task.result() for task in tasks]
