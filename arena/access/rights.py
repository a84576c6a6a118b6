"""What a scope does not settle by itself: who may vote, and who may touch the votes cast on this site."""

from arena.access.callers import Caller
from arena.errors import Forbidden
from arena.settings.server import ServerSettings
from arena.store.live import STORED_POOL
from arena.store.votes import LIVE_POOL

OWN_POOLS = (LIVE_POOL, STORED_POOL)


def check_may_vote(caller: Caller, settings: ServerSettings) -> None:
    """On the pages. Anybody may vote on a public site."""
    if settings.private and not (caller.can("vote") or caller.is_named):
        raise Forbidden("Voting in this private arena needs a key with the scope 'vote'. Sign in with one.")


def check_voter_filter(pool: str, voters: str | None, *, has_run_key: bool) -> None:
    if voters and pool in OWN_POOLS and not has_run_key:
        raise Forbidden(
            "Choosing among this site's voters shows how they voted, so it needs a key with the scope 'run'."
        )


def check_vote_upload(caller: Caller, pool: str, judge: str | None) -> None:
    """An upload can name any voter. One that names a judge holds only that judge's verdicts."""
    if not caller.can("admin") and (pool == LIVE_POOL or (pool in OWN_POOLS and not judge)):
        raise Forbidden(f"Adding to the site's own pool {pool!r} needs an admin key. Choose another pool.")
