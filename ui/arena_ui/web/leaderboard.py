"""The Leaderboard page. Its address has the parameters of GET /leaderboard."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from fastapi import Request, Response

from arena.access.callers import Caller
from arena.errors import InputError
from arena.ratings.query import BoardQuery
from arena.reports.standings import board_finding
from arena.service import Service
from arena.store.votes import LIVE_POOL
from arena.votes import boards
from arena.votes.counts import pools
from arena_benchmarks.stats.style import FEATURES
from arena_ui.api.deps import CallerDep, ServiceDep
from arena_ui.api.leaderboard import board_query
from arena_ui.board_table import board_table, style_table
from arena_ui.web import leaderboard_plots as plots
from arena_ui.web.address import read, takes
from arena_ui.web.frame import go, link, page, page_router, query_of

router = page_router()
_FILTERS = ("pool", "category", "language", "since", "until", "without_voter", "cluster")


@router.get("/leaderboard", dependencies=[takes(board_query)])
def show(request: Request, service: ServiceDep, caller: CallerDep, pool: str = "") -> Response:
    if not pool:  # which is the usual one changes, and a link must not
        return go("/leaderboard", {"pool": boards.usual_pool(service)} | query_of(request))
    known = {one.name: one for one in pools(service)}
    judges = list(known[pool].judges) if pool in known else []
    values: dict[str, Any] = {"pools": list(dict.fromkeys([LIVE_POOL, *known])), "judges": judges}
    values |= {"features": list(FEATURES), **_kinds(query_of(request), judges)}
    try:
        values |= _board(service, caller, read(board_query, query_of(request)))
    except InputError as error:
        with suppress(InputError):  # so that a filter can be chosen anew
            values["overview"] = boards.overview(service, BoardQuery(pool), caller)
        return page(request, "leaderboard.html", error, **values)
    return page(request, "leaderboard.html", **values)


def _kinds(asked: dict[str, list[str]], judges: list[str]) -> dict[str, Any]:
    """The address of each kind of board. A judge that only assisted is not carried over to the others."""
    same = {name: asked.get(name) for name in _FILTERS}
    alone = same | {
        "intervals": asked.get("intervals"),
        "judge": "assist" not in asked and asked.get("judge"),
    }
    kinds: dict[str, tuple[str, Mapping[str, object]]] = {
        "bt": ("Bradley-Terry", alone),
        "style": ("With style control", alone | {"style_control": True}),
        "elo": ("Online Elo", alone | {"method": "elo"}),
    }
    if judges:
        judge = {"judge": asked.get("judge") or judges[0]}
        kinds["corrected"] = ("Judge-assisted: bias-corrected", same | judge | {"assist": "corrected"})
        kinds["prior"] = ("Judge-assisted: as a prior", same | judge | {"assist": "prior"})
    return {
        "kinds": {words: link("/leaderboard", given) for words, given in kinds.values()},
        "names": {kind: words for kind, (words, _) in kinds.items()},
    }


def _board(service: Service, caller: Caller, query: BoardQuery) -> dict[str, Any]:
    overview = boards.overview(service, query, caller)  # which also checks the caller's rights
    board = boards.board(service, query, is_visitor=not caller.can("run"))
    report = board_finding(board)
    values = {
        "overview": overview,
        "report": report,
        "kind": query.assist or ("style" if query.style_control else query.method),
    }
    if not (models := report.figures["models"]):
        return values
    return values | {
        "table": board_table(report.figures),
        "style": style_table(report.figures),
        "heat_maps": plots.heat_maps(board, models),
        "history": overview["history"] and plots.over_time(overview["history"], models),
    }
