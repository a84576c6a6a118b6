"""A rater's invitation is a key that is one voter, in a link."""

from collections.abc import Sequence
from urllib.parse import urlencode

from sqlalchemy import update
from sqlmodel import Session, col, select
from typing_extensions import TypedDict

from arena.access import keys
from arena.errors import Conflict, InputError, NotFound
from arena.service import Service
from arena.store.access import ApiKey
from arena.store.studies import Assignment, Invitation
from arena.studies.seats import get_study
from arena_benchmarks.errors import unknown

USUAL_SITE = "http://127.0.0.1:7860"
MAX_AT_ONCE = 200


class Invited(TypedDict):
    name: str
    voter: str
    key: str  # seen only now
    link: str
    renewed: bool  # they were invited before: they stay the same rater, and their old link no longer works


class Invitations(TypedDict):
    invitations: list[Invited]


def page_of(name: str) -> str:
    return f"/study?{urlencode({'name': name})}"


def invite(service: Service, name: str, raters: Sequence[str], site: str = USUAL_SITE) -> Invitations:
    wanted = list(dict.fromkeys(" ".join(rater.split()) for rater in raters))
    if not 0 < len(wanted) <= MAX_AT_ONCE or not all(
        0 < len(one) <= 100 and one.isprintable() for one in wanted
    ):
        raise InputError(f"Name 1 to {MAX_AT_ONCE} raters, each in up to 100 characters.")
    found = []
    with service.store.write() as session:
        if get_study(session, name, lock=True).closed_at:
            raise Conflict(f"The study {name} is closed, so it takes no more raters.")
        known = {one.rater: one.key_id for one in session.exec(select(Invitation).filter_by(study=name))}
        for rater in wanted:
            if rater in known:
                made = keys.renew_key(session, known[rater])
            else:
                made = keys.add_key(session, f"{rater} ({name})", ["vote"], one_voter=True)
                session.add(Invitation(key_id=made["id"], study=name, rater=rater))
            # A browser sends no server what follows the #, so the key reaches no log.
            link = f"{site.rstrip('/')}/sign-in?{urlencode({'next': page_of(name)})}#{made['key']}"
            voter = keys.voter_of(made["id"])
            found.append(Invited(name=rater, voter=voter, key=made["key"], link=link, renewed=rater in known))
    return Invitations(invitations=found)


def revoke(service: Service, name: str, rater: str) -> None:
    """Their votes stay, and what they hold returns to the queue."""
    with service.store.write() as session:
        get_study(session, name, lock=True)
        known = {one.rater: one.key_id for one in session.exec(select(Invitation).filter_by(study=name))}
        if rater not in known:
            raise NotFound(unknown(f"rater invited to {name}", rater, known))
        keys.end_key(session.get_one(ApiKey, known[rater]))
        theirs = update(Assignment).filter_by(study=name, voter=keys.voter_of(known[rater]), vote_id=None)
        session.exec(theirs.values(seat=None))


def raters_of(session: Session, name: str) -> dict[str, tuple[str, bool, bool]]:
    """Each voter who was invited or has taken part: their name, whether invited, and whether revoked."""
    invited = {one.key_id: one.rater for one in session.exec(select(Invitation).filter_by(study=name))}
    active = set(session.exec(select(Assignment.voter).filter_by(study=name).distinct()))
    found = {
        keys.voter_of(key.id): (invited.get(key.id, key.name), key.id in invited, key.revoked_at is not None)
        for key in session.exec(select(ApiKey).order_by(col(ApiKey.created_at)))
        if key.id in invited or keys.voter_of(key.id) in active
    }
    return found | dict.fromkeys(sorted(active - found.keys()), ("admin", False, False))  # ARENA_API_KEY
