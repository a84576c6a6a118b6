"""The caller behind a request, for the REST routes and the pages alike."""

from dataclasses import dataclass

from starlette.requests import HTTPConnection

from arena.access.callers import Caller, Callers, Holder

VOTER_COOKIE = "arena_voter"
SESSION_COOKIE = "arena_session"
SIGNED_OUT = "You are no longer signed in: your session has ended, or your key was revoked."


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
    ids = [visit.named_voter, visit.anonymous_voter]
    if holder:
        ids.insert(0 if holder.one_voter else 1, holder.voter)
    voter, *others = filter(None, ids)
    return Caller(voter, visit.address, holder, visit.named_voter is not None, tuple(others))


def _holder(request: HTTPConnection, callers: Callers) -> Holder | None:
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return callers.by_key(key)
    token = request.cookies.get(SESSION_COOKIE)
    return callers.by_session(token) if token else None
