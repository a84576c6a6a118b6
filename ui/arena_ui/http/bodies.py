"""Limits on what a request may carry. A body is refused as soon as it is known to pass one."""

import re
from itertools import accumulate

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from arena.settings.server import ServerSettings
from arena_benchmarks.files.limits import MAX_NESTING

_ESCAPE = re.compile(rb"\\.", re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


def allow_upload(scope: Scope) -> None:
    """Call before reading the body, once the caller is known to hold a key."""
    scope["arena.body"].is_upload = True


class BodyLimits:
    def __init__(self, app: ASGIApp, settings: ServerSettings) -> None:
        self.app, self.settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            receive = scope["arena.body"] = _Body(receive, Headers(scope=scope), self.settings)
        await self.app(scope, receive, send)


class _Body:
    def __init__(self, receive: Receive, headers: Headers, settings: ServerSettings) -> None:
        self.receive, self.settings = receive, settings
        length = headers.get("content-length", "")
        self.declared = int(length) if length.isdecimal() else 0
        self.is_upload = False
        self.size = 0
        self.pieces: list[bytes] = []

    async def __call__(self) -> Message:
        self._check_size(self.declared)
        message = await self.receive()
        self.size += len(message.get("body", b""))
        self._check_size(self.size)
        if message["type"] == "http.request" and not self.is_upload:
            self.pieces.append(message.get("body", b""))
            if not message.get("more_body"):
                _check_nesting(b"".join(self.pieces))
                self.pieces.clear()
        return message

    def _check_size(self, size: int) -> None:
        setting = "upload_mb" if self.is_upload else "body_mb"
        most = getattr(self.settings, setting)
        if size > most * 2**20:
            raise HTTPException(413, f"The request is over {most:g} MB, this site's limit ({setting}).")


def _check_nesting(body: bytes) -> None:
    """Counted before parsing, since parsers recurse."""
    outside_strings = b"".join(_ESCAPE.sub(b"", body).split(b'"')[::2])
    steps = (1 if bracket in b"[{" else -1 for bracket in outside_strings.translate(None, _NOT_BRACKETS))
    if any(depth > MAX_NESTING for depth in accumulate(steps)):
        raise HTTPException(422, f"JSON may be nested {MAX_NESTING} deep.")
