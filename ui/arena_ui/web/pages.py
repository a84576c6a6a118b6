"""The plain pages' routes."""

import gzip
import hashlib
from functools import cache

from fastapi import APIRouter, Request, Response

from arena_ui import plots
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

_scripts = APIRouter(include_in_schema=False)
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
]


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
