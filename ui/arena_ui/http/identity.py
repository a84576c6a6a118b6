"""The caller behind a request, for the REST routes and the pages alike."""

from dataclasses import dataclass

from starlette.requests import HTTPConnection

from arena.access.callers import Caller, Callers, Holder

VOTER_COOKIE = "arena_voter"
SESSION_COOKIE = "arena_session"


@dataclass(frozen=True, slots=True)
class Visit:
    """What the gate learned without the database. It travels in the request's scope."""

    callers: Callers
    anonymous_voter: str
    named_voter: str | None  # by a trusted proxy
    address: str


def visit_of(request: HTTPConnection) -> Visit:
    return request.scope["arena.visit"]


def identify(request: HTTPConnection) -> Caller:
    """The key is looked up each time, so revoking it takes effect at once."""
    visit = visit_of(request)
    holder = _holder(request, visit.callers)
    voter = visit.named_voter or (f"key-{holder.id}" if holder else visit.anonymous_voter)
    return Caller(voter, visit.address, holder)


def _holder(request: HTTPConnection, callers: Callers) -> Holder | None:
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return callers.by_key(key)
    token = request.cookies.get(SESSION_COOKIE)
    return callers.by_session(token) if token else None
