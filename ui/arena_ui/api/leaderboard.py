"""Routes for ratings: the leaderboard, the pools and uploads of votes."""

from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query

from arena.errors import Forbidden, InputError
from arena.ratings.query import Assist, BoardQuery, Cluster, Intervals, Method
from arena.store.votes import LIVE_POOL
from arena.votes import boards, counts, importing
from arena_ui.api.deps import UPLOAD_BODY, Caller, CallerDep, ServiceDep, Upload, needs

router = APIRouter(tags=["ratings"])
Repeated = Annotated[list[str] | None, Query()]


@router.get("/leaderboard")
def leaderboard(
    service: ServiceDep,
    caller: CallerDep,
    pool: str = LIVE_POOL,
    judge: str | None = None,
    method: Method = "bt",
    style_control: bool = False,
    style_feature: Repeated = None,
    cluster: Cluster = "auto",
    intervals: Intervals = "sandwich",
    assist: Assist | None = None,
    category: str | None = None,
    language: str | None = None,
    since: str | None = None,
    until: str | None = None,
    without_voter: Repeated = None,
) -> dict[str, Any]:
    """Rate the models in a pool. Needs no key, except with `without_voter`."""
    if without_voter and not caller.can("run"):
        raise Forbidden(
            "Refitting without a voter shows how they voted, so it needs a key with the scope 'run'."
        )
    query = BoardQuery(
        pool=pool,
        judge=judge or None,
        method=method,
        style_control=style_control,
        style_features=tuple(style_feature or ()),
        cluster=cluster,
        intervals=intervals,
        assist=assist,
        category=category,
        language=language,
        since=since,
        until=until,
        without_voters=tuple(without_voter or ()),
    )
    return dict(boards.leaderboard(service, query))


@router.get("/pools")
def pools(service: ServiceDep) -> dict[str, Any]:
    """The pools, each with its number of human votes and of each judge's verdicts."""
    return {"pools": [asdict(pool) for pool in counts.pools(service)]}


@router.post("/votes", openapi_extra=UPLOAD_BODY)
def upload_votes(
    service: ServiceDep,
    caller: Annotated[Caller, Depends(needs("run"))],
    file: Upload,
    pool: str | None = None,
    judge: str | None = None,
    human: bool = False,
    clean: bool = False,
) -> dict[str, Any]:
    """Add a file of human votes, or of a judge's verdicts, to a pool. The pool `live` needs an admin key."""
    pool = pool or file.fields.get("pool")
    if not pool:
        raise InputError("Name the pool to add the votes to, as in POST /votes?pool=NAME.")
    if pool == LIVE_POOL and not caller.can("admin"):
        raise Forbidden("Adding to the site's own pool needs an admin key. Choose another pool.")

    def is_on(field: str) -> bool:
        return file.fields.get(field, "").lower() in ("1", "true", "on", "yes")

    judge = judge or file.fields.get("judge") or None
    target = importing.Target(pool, judge, human or is_on("human"), clean or is_on("clean"))
    return dict(importing.import_votes(service, file.path, target, file.name))
