"""What a server's error means. Providers disagree on statuses, so the wording is read too."""

import json
import math
import re
import time
from collections.abc import Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import Any


class Kind(Enum):
    UNREACHABLE = auto()
    TIMEOUT = auto()
    THROTTLED = auto()
    OVERLOADED = auto()
    BROKEN = auto()  # a server error, a cut connection, a reply that cannot be read
    BAD_KEY = auto()
    FORBIDDEN = auto()  # the key, or one parameter
    NO_QUOTA = auto()
    NOT_FOUND = auto()
    TOO_LONG = auto()
    OVER_TIER = auto()  # one request is more than the account may send in a minute
    LIMIT_TOO_LOW = auto()  # the token limit ran out, or would, before any answer
    BLOCKED = auto()  # the provider's policy, against this prompt or the whole account
    REJECTED = auto()  # any other fault in the request


class Fault(Exception):
    """One failed try. Its text is the server's, so it is shown only through `scrubbed`."""

    def __init__(self, kind: Kind, text: str, *, parameter: str = "", wait: float | None = None) -> None:
        super().__init__(text)
        self.kind, self.parameter, self.wait = kind, parameter, wait
        self.is_final = False  # the server said not to try again


_NO_QUOTA = re.compile(
    r"insufficient[_ ](quota|balance|credits)|credit[_ ]balance|billing_(error|hard_limit|not)"
    r"|spend(ing)?[_ ](limit|cap)|usage_limit_exceeded|reached your .{0,30}usage limit"
)
_OVER_TIER = re.compile(r"request too large.*(per min|per day|[ (][io]?tpm)", re.DOTALL)
_BAD_KEY = re.compile(r"invalid_api_key|api key not valid|incorrect api key")
_BLOCKED = re.compile(
    r"(content|cyber|bio)[_ ](policy|filter|management)|usage polic|safety system|invalid_prompt|exists risk"
    r"|data_inspection_failed|flagged|moderation|guardrail|prohibited[_ ]content"
    r"|(request|prompt) (was )?blocked"
    r"|(account|organi[sz]ation|project|access)\b.{0,60}(suspended|deactivated|banned|been disabled)"
)
_LIMIT_TOO_LOW = re.compile(
    r"output limit was reached|higher max_\w*tokens"
    r"|max_\w*tokens.{0,60}(below (the )?minimum|too (low|small)|(at least|>=|greater than or equal to) \d)"
)
_TOO_LONG = re.compile(
    r"context[_ ](length|size|window|limit)|prompt is too long|maximum model length|string_above_max_length"
    r"|input token count|too many tokens"
)
_NO_MODEL = re.compile(
    r"model_not_found|(unknown|invalid|not a valid) model|model( \S+)? (does )?not (exist|found)"
    r"|model_(deprecated|decommissioned|retired)"
    r"|model( \S+)? (has been|is|was) (deprecated|retired|decommissioned|shut down|no longer)"
)
_STATUS_OF_TYPE = {"overloaded_error": 529, "rate_limit_error": 429, "invalid_request_error": 400}


def http_fault(status: int, headers: Mapping[str, str], body: bytes) -> Fault:
    text = body[:20_000].decode(errors="replace")
    try:
        parsed = json.loads(text)
    except ValueError:
        parsed = re.sub(r"<[^<>]*>", " ", text)  # a proxy's HTML page
    fault = _classified(status, parsed, retry_after(headers))
    fault.is_final = headers.get("x-should-retry") == "false"
    return fault


def raise_if_error(data: Mapping[str, Any]) -> None:
    """Streams, and some gateways, report an error under status 200."""
    if error := data.get("error"):
        details = error if isinstance(error, dict) else {}
        code = details.get("code")
        status = code if isinstance(code, int) else _STATUS_OF_TYPE.get(str(details.get("type")), 500)
        raise _classified(status, data, None)


def _classified(status: int, body: Any, wait: float | None) -> Fault:
    body = body[0] if isinstance(body, list) and body else body
    error = body.get("error") or body if isinstance(body, dict) else body
    details = error if isinstance(error, dict) else {}
    message = str(details.get("message") or details.get("detail") or error).strip()
    # A gateway gives the upstream cause here. What it quotes of the prompt is no clue.
    more = details.get("metadata") or details.get("details") or {}
    more = (
        {name: name != "flagged_input" and part for name, part in more.items()} if type(more) is dict else {}
    )
    if cause := more.get("raw") or more.get("reasons"):
        message = f"{message} ({cause})"
    clues = f"{details.get('type')} {details.get('code')} {message} {more}".lower()
    if status == 402 and (wait is not None or "in_flight_budget" in clues):
        kind = Kind.THROTTLED  # the credit is only held by calls in flight
    elif status == 403 and more.keys() & {"reasons", "patterns"}:
        kind = Kind.BLOCKED
    else:
        kind = _kind(status, clues)
    if kind is Kind.BLOCKED and not isinstance(body, dict):
        kind = Kind.FORBIDDEN if status == 403 else Kind.REJECTED  # a firewall's page, not the provider's
    text = f"HTTP {status}: {message}" if message else f"HTTP {status}"
    return Fault(kind, text, parameter=str(details.get("param") or ""), wait=wait)


def _kind(status: int, clues: str) -> Kind:
    if status in (503, 529):
        return Kind.OVERLOADED
    if status >= 500 or status in (408, 409, 425) or status < 300:
        return Kind.BROKEN
    if status == 402 or _NO_QUOTA.search(clues):
        return Kind.NO_QUOTA
    if _OVER_TIER.search(clues):
        return Kind.OVER_TIER
    if status == 429:
        return Kind.OVER_TIER if "request too large" in clues else Kind.THROTTLED
    if status == 401 or _BAD_KEY.search(clues):
        return Kind.BAD_KEY
    if status in (404, 405, 410) or status < 400 or _NO_MODEL.search(clues):
        return Kind.NOT_FOUND
    if status == 413 or _TOO_LONG.search(clues):
        return Kind.TOO_LONG
    if _BLOCKED.search(clues):
        return Kind.BLOCKED
    if _LIMIT_TOO_LOW.search(clues):
        return Kind.LIMIT_TOO_LOW
    return Kind.FORBIDDEN if status == 403 else Kind.REJECTED


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Seconds to wait, given as milliseconds, seconds or a date."""
    for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        try:
            seconds = float(headers.get(header, "")) * unit
        except ValueError:
            continue
        if math.isfinite(seconds):
            return max(0, seconds)
    until = _timestamp(headers.get("retry-after", ""))
    # The server's own clock is the one that its date refers to.
    return None if until is None else max(0, until - (_timestamp(headers.get("date", "")) or time.time()))


def _timestamp(date: str) -> float | None:
    try:
        moment = parsedate_to_datetime(date)
    except (ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def scrubbed(text: str, key: str | None) -> str:
    """A server's words on one short line, without the key, whole or half masked."""
    text = re.sub(
        r"\bsk-[\w*.-]{6,}|\bBearer [\w*.=+/-]{12,}", "[key]", text.replace(key, "[key]") if key else text
    )
    return " ".join(text.split())[:400].rstrip(".")
