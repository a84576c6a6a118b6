"""Routes for ratings: the leaderboard, the pools and uploads of votes."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request, Response

from arena.access.rights import check_study_upload, check_vote_download
from arena.errors import InputError
from arena.findings.document import Table
from arena.ratings.board import Leaderboard
from arena.ratings.query import Assist, BoardQuery, Cluster, Intervals, Method
from arena.reports.standings import board_finding, board_rows
from arena.store.votes import LIVE_POOL
from arena.votes import boards, importing
from arena.votes.export import export_votes
from arena.votes.label_import import store_labels
from arena.votes.pools import PoolList, list_pools
from arena_ui.api.deps import UPLOAD_BODY, Caller, CallerDep, ServiceDep, Upload, needs
from arena_ui.board_table import board_table, style_table
from arena_ui.report.rest import answer, gives, gives_files, written_file

router = APIRouter(tags=["ratings"])
Repeated = Annotated[list[str] | None, Query()]


def board_query(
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
) -> BoardQuery:
    return BoardQuery(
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


QueryDep = Annotated[BoardQuery, Depends(board_query)]


@router.get("/leaderboard", responses=gives(Leaderboard, "csv", "xlsx", "jsonl"))
def leaderboard(
    request: Request,
    service: ServiceDep,
    caller: CallerDep,
    query: QueryDep,
    form: Annotated[Literal["json", "html", "csv", "xlsx", "jsonl"], Query(alias="format")] = "json",
) -> Any:
    """Rate the models in a pool. Needs no key, except with `without_voter`."""
    view = boards.leaderboard(service, query, caller)
    if form == "json":
        return view
    found = board_finding(boards.board(service, query, is_visitor=not caller.can("run")))
    tables = {"Leaderboard": board_table, "What style is worth": style_table}
    found.parts += [Table(title, *table(found.figures)) for title, table in tables.items()]
    return answer(found, request, form, board_rows(found))


@router.get("/leaderboard/history")
def history(service: ServiceDep, caller: CallerDep, query: QueryDep) -> boards.Overview:
    """The plain ratings over time, and the categories and languages that the board can be filtered by."""
    return boards.overview(service, query, caller)


@router.get("/pools")
def pools(service: ServiceDep, caller: CallerDep) -> PoolList:
    """The pools, each with its imports, and its number of human votes and of each judge's verdicts."""
    return list_pools(service, private=caller.can("run"))


@router.get("/votes", response_class=Response, responses=gives_files(None, "csv", "jsonl"))
def download_votes(
    service: ServiceDep,
    caller: Annotated[Caller, Depends(needs("run"))],
    pool: str,
    judge: Annotated[str | None, Query(description="This judge's verdicts, in place of people's.")] = None,
    pairs: Annotated[bool, Query(description="As prompt, chosen and rejected.")] = False,
    form: Annotated[Literal["jsonl", "csv"], Query(alias="format")] = "jsonl",
) -> Response:
    """A pool's votes or labels, with texts and voters. The site's own pools need an admin key."""
    check_vote_download(caller, pool)
    covers = ["pairs" if pairs else "votes", f"pool {pool}", *[f"judge {judge}"] * bool(judge)]
    return written_file(covers, form, lambda path: export_votes(service, path, pool, judge or None, pairs))


@router.post("/votes", openapi_extra=UPLOAD_BODY)
def upload_votes(
    service: ServiceDep,
    caller: Annotated[Caller, Depends(needs("run"))],
    file: Upload,
    pool: str | None = None,
    judge: str | None = None,
    human: bool = False,
    clean: bool = False,
) -> importing.Imported:
    """Add a file of human votes, or of a judge's verdicts, to a pool. The pool `live` needs an admin key."""
    pool = pool or file.fields.get("pool")
    if not pool:
        raise InputError("Name the pool to add the votes to, as in POST /votes?pool=NAME.")

    def is_on(field: str) -> bool:
        return file.fields.get(field, "").lower() in ("1", "true", "on", "yes")

    judge = judge or file.fields.get("judge") or None
    target = importing.Target(pool, judge, human or is_on("human"), clean or is_on("clean"))
    target.permit(caller)
    check_study_upload(service.store, caller, pool, judge)
    return importing.import_votes(service, file.path, target, file.name)


@router.post("/labels", openapi_extra=UPLOAD_BODY)
def upload_labels(
    service: ServiceDep,
    caller: Annotated[Caller, Depends(needs("run"))],
    file: Upload,
    pool: str | None = None,
    judge: str | None = None,
) -> importing.Imported:
    """Add a file of people's labels on single answers, or of a judge's verdicts on them, to a pool."""
    pool = pool or file.fields.get("pool")
    if not pool:
        raise InputError("Name the pool to add the labels to, as in POST /labels?pool=NAME.")
    target = importing.Target(pool, judge or file.fields.get("judge") or None)
    target.permit(caller)
    check_study_upload(service.store, caller, pool, target.judge)
    return store_labels(service, file.path, target, file.name)
