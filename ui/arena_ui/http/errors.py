"""Every failure as a status and a JSON `detail` that is fit to show."""

import json
import math
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.responses import JSONResponse

from arena import errors

_STATUSES: dict[type[Exception], int] = {
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    errors.RateLimited: 429,
    errors.InputError: 422,
    errors.ModelError: 502,
    errors.StoreUnavailable: 503,
}
STORE_DOWN = "The database cannot be reached just now. Nothing that was stored is lost. Try again shortly."


class AsciiJson(JSONResponse):
    """Escapes can carry a lone surrogate in a model's text, which UTF-8 cannot."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, allow_nan=False, separators=(",", ":")).encode()


def refusal(status: int, detail: str, retry_after: float = 10) -> AsciiJson:
    wait = {"Retry-After": str(math.ceil(retry_after))}
    extra = {401: {"WWW-Authenticate": "Bearer"}, 429: wait, 503: wait}
    return AsciiJson({"detail": detail}, status, extra.get(status))


def public_message(error: Exception) -> str:
    """The database's address is for the operator's log, not for visitors."""
    return STORE_DOWN if isinstance(error, errors.StoreUnavailable) else str(error)


def expected(error: Exception) -> AsciiJson:
    status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
    if isinstance(error, errors.RateLimited):
        return refusal(status, str(error), error.retry_after)
    return refusal(status, public_message(error))


def install(app: FastAPI) -> None:
    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> AsciiJson:
        problems = (
            f"{'.'.join(map(str, found['loc']))[:200]}: {found['msg']}" for found in error.errors()[:10]
        )
        return refusal(422, "; ".join(problems))
