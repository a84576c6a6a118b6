"""The outermost layer: every response gets the safety headers, and every request is counted and logged."""

import logging
import time

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from arena.errors import EXPECTED, StoreUnavailable
from arena_ui.http import errors
from arena_ui.http.metrics import Metrics

log = logging.getLogger("arena.http")

# Gradio starts from inline scripts and compiles its templates in the browser. No other host is allowed.
_POLICY = (
    "default-src 'self'; script-src 'self' 'unsafe-inline' 'unsafe-eval'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:; font-src 'self' data:; object-src 'none'; base-uri 'self'; "
    "form-action 'self'; frame-ancestors 'none'"
)
_HEADERS = {
    "content-security-policy": _POLICY,
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
}


class Frame:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self.app, self.metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, has_answered = time.perf_counter(), False

        async def send_framed(message: Message) -> None:
            nonlocal has_answered
            if message["type"] == "http.response.start":
                has_answered = True
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                self._record(scope, message["status"], time.perf_counter() - started)
            await send(message)

        try:
            await self.app(scope, receive, send_framed)
        except ClientDisconnect:
            pass
        except Exception as error:
            response = _failure(error)
            if not has_answered:
                await response(scope, receive, send_framed)
        return None

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        route = self.metrics.count(scope, status, seconds)
        fields = {"method": scope["method"], "route": route, "status": status, "ms": round(1000 * seconds, 1)}
        log.debug("request", extra={"fields": fields})


def _failure(error: Exception) -> errors.AsciiJson:
    if isinstance(error, StoreUnavailable):
        log.error("%s", error)
    if isinstance(error, EXPECTED):
        return errors.expected(error)
    log.error("A request failed", exc_info=error)
    return errors.refusal(500, "Something went wrong in Arena. The server's log has the cause.")
