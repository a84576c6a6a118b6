"""What a scope does not settle by itself: who may vote, and who may touch the votes cast on this site."""

from sqlmodel import col, select

from arena.access.callers import Caller
from arena.errors import Forbidden
from arena.settings.server import ServerSettings
from arena.store.database import Store
from arena.store.live import STORED_POOL
from arena.store.studies import Study
from arena.store.votes import LIVE_POOL

OWN_POOLS = (LIVE_POOL, STORED_POOL)
_BY_VOTER = "Choosing among this site's voters shows how they voted, so it needs a key with the scope 'run'."


def check_may_vote(caller: Caller, settings: ServerSettings) -> None:
    """On the pages. Anybody may vote on a public site."""
    if settings.private and not (caller.can("vote") or caller.is_named):
        raise Forbidden("Voting in this private arena needs a key with the scope 'vote'. Sign in with one.")


def check_voter_filter(pool: str, voters: str | None, *, has_run_key: bool) -> None:
    if voters and pool in OWN_POOLS and not has_run_key:
        raise Forbidden(_BY_VOTER)


def study_pools(store: Store) -> dict[str, bool]:
    """The pool of each study, and whether it is still blind."""
    with store.read() as session:
        return dict(session.exec(select(Study.name, col(Study.closed_at).is_(None))).all())


def check_visitors_pool(store: Store, pool: str | None, voters: str | None = None) -> None:
    """For a reader with no `run` key. A board that moves with a rater's vote would tell them the names."""
    studies = study_pools(store)
    if studies.get(pool or ""):
        raise Forbidden(f"The study {pool} is blind until its owner closes it, so its results are not shown.")
    if voters and pool in studies:
        raise Forbidden(_BY_VOTER)


def check_study_upload(store: Store, caller: Caller, pool: str, judge: str | None) -> None:
    if not (caller.can("admin") or judge) and pool in study_pools(store):
        raise Forbidden(f"Adding votes to the study {pool!r} needs an admin key. Choose another pool.")


def check_vote_download(caller: Caller, pool: str) -> None:
    if pool in OWN_POOLS and not caller.can("admin"):
        raise Forbidden(f"The pool {pool!r} holds visitors' conversations, so its file needs an admin key.")


def check_vote_upload(caller: Caller, pool: str, judge: str | None) -> None:
    """An upload can name any voter. One that names a judge holds only that judge's verdicts."""
    if not caller.can("admin") and (pool == LIVE_POOL or (pool in OWN_POOLS and not judge)):
        raise Forbidden(f"Adding to the site's own pool {pool!r} needs an admin key. Choose another pool.")
