"""The web application: the REST API and the pages, behind the same checks."""

from fastapi import FastAPI
from pydantic import BaseModel

from arena.access.callers import Callers
from arena.service import Service
from arena_ui.api import battles, decisions, jobs, judging, leaderboard, logs, reports, runs, studies, system
from arena_ui.api.unknown_parameters import UnknownParameters
from arena_ui.http import errors
from arena_ui.http.bodies import BodyLimits
from arena_ui.http.frame import Frame
from arena_ui.http.gate import Gate
from arena_ui.http.metrics import API_PREFIX, Metrics
from arena_ui.web import sign_in


class Refusal(BaseModel):
    detail: str


def create_app(service: Service, *, pages: bool = True, battle: bool = True) -> FastAPI:
    """Without `pages`, only the REST API is served. Only the `battle` page imports Gradio."""
    app = FastAPI(
        title="Arena",
        version="1",
        docs_url=None,  # those pages load their scripts from another site
        redoc_url=None,
        default_response_class=errors.AsciiJson,
    )
    app.state.service, app.state.metrics = service, Metrics(service)
    errors.install(app)
    refusals = {"model": Refusal, "description": "`detail` says what is wrong and what to do."}
    for routes in (runs, jobs, logs, decisions, battles, studies, leaderboard, judging, reports, system):
        app.include_router(routes.router, prefix=API_PREFIX, responses={"default": refusals})
    app.include_router(system.root, responses={"default": refusals})
    app.include_router(sign_in.router, include_in_schema=False)
    if pages:
        from arena_ui.web.pages import ROUTERS

        for router in ROUTERS:
            app.include_router(router)
    if pages and battle:
        from arena_ui.web.site import mount_pages

        mount_pages(app, service)
    settings = service.settings.server
    app.add_middleware(UnknownParameters)
    app.add_middleware(BodyLimits, settings)  # the last added is the outermost
    app.add_middleware(Gate, settings, Callers(service.store))
    app.add_middleware(Frame, app.state.metrics)
    return app
