"""A misspelt query parameter is named in the answer's `warnings`, since the answer is not what was meant."""

import json
from functools import cache

from fastapi import Request
from fastapi.dependencies.utils import get_flat_params
from fastapi.params import Query
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from arena.errors import InputError
from arena_benchmarks.errors import first_few
from arena_ui.http.metrics import API_PREFIX

LONGEST_NAME = 60


def _unknown(scope: Scope) -> str | None:
    """In words, for a request that has been routed."""
    if not (dependant := getattr(scope.get("route"), "dependant", None)):
        return None
    known = sorted({one.alias for one in get_flat_params(dependant) if isinstance(one.field_info, Query)})
    names = [repr(name[:LONGEST_NAME]) for name in Request(scope).query_params if name not in known]
    takes = ", ".join(known) or "none"
    return f"Unknown query parameter {first_few(names, 10)}. This route takes: {takes}." if names else None


async def refuse_unknown(request: Request) -> None:
    """For a route that deletes, where a misspelt parameter would delete more than was meant."""
    if problem := _unknown(request.scope):
        raise InputError(f"{problem} Nothing was deleted.")


class UnknownParameters:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["query_string"] or not scope["path"].startswith(API_PREFIX):
            return await self.app(scope, receive, send)
        held: list[Message] = []
        problem = cache(lambda: _unknown(scope))

        async def send_with_warning(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                is_answer = message["status"] < 300 and "content-disposition" not in headers
                if is_answer and headers.get("content-type") == "application/json" and problem():
                    return held.append(message)
            elif held:
                start, answer = held.pop(), None if message.get("more_body") else json.loads(message["body"])
                if isinstance(answer, dict):
                    answer["warnings"] = [*answer.get("warnings", ()), f"{problem()} It was ignored."]
                    message["body"] = json.dumps(answer, separators=(",", ":")).encode()
                    MutableHeaders(scope=start)["content-length"] = str(len(message["body"]))
                await send(start)
            return await send(message)

        return await self.app(scope, receive, send_with_warning)
