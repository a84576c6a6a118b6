"""The plain pages' routes."""

import gzip
import hashlib
from functools import cache

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from starlette.datastructures import Headers
from starlette.routing import Match
from starlette.types import Scope

from arena.errors import NotFound
from arena_ui import plots
from arena_ui.http.metrics import API_PREFIX
from arena_ui.web import (
    compare,
    data,
    imports,
    jobs,
    judge_jobs,
    leaderboard,
    reports,
    run_form,
    runs,
    study_owner,
    study_rater,
)
from arena_ui.web.frame import PAGES, go, page, query_of


class _Stray(APIRoute):
    """Takes what a browser asks for and no route has, before Gradio can answer it in JSON."""

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        is_a_visit = scope["type"] == "http" and "text/html" in Headers(scope=scope).get("accept", "")
        is_ours = scope["path"] != "/" and not scope["path"].startswith((API_PREFIX, "/gradio_api"))
        return super().matches(scope) if is_a_visit and is_ours else (Match.NONE, {})


_scripts = APIRouter(include_in_schema=False)
_strays = APIRouter(include_in_schema=False, route_class=_Stray)
ROUTERS = [
    _scripts,
    compare.router,
    data.router,
    imports.router,
    jobs.router,
    judge_jobs.router,
    leaderboard.router,
    reports.router,
    run_form.router,
    runs.router,
    study_owner.router,
    study_rater.router,
    _strays,
]


@_strays.get("/{path:path}")
def stray(request: Request, path: str) -> Response:
    if (meant := f"/{path.rstrip('/')}") in PAGES:
        return go(meant, query_of(request))
    return page(request, "frame.html", NotFound("There is no page at this address."))


@cache
def _packed() -> tuple[bytes, str]:
    text = plots.script().encode()
    return gzip.compress(text, 5), f'"{hashlib.sha256(text).hexdigest()[:16]}"'


@_scripts.get("/plots.js")
def plots_script(request: Request) -> Response:
    packed, tag = _packed()
    headers = {"ETag": tag, "Cache-Control": "no-cache", "Vary": "Accept-Encoding"}
    if request.headers.get("if-none-match") == tag:
        return Response(status_code=304, headers=headers)
    if "gzip" not in request.headers.get("accept-encoding", ""):
        return Response(plots.script(), media_type="text/javascript", headers=headers)
    return Response(packed, media_type="text/javascript", headers=headers | {"Content-Encoding": "gzip"})
