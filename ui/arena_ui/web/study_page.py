"""The frame of the study pages. They are plain forms, which open at once on a rater's phone."""

from functools import cache
from pathlib import Path
from typing import Any

from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader
from markupsafe import Markup

from arena.errors import InputError
from arena.studies.invitations import page_of
from arena_ui.http import errors
from arena_ui.http.identity import identify
from arena_ui.report import page as report_page
from arena_ui.web import battle
from arena_ui.web.common import safe

_HERE = Path(__file__).parent
_TEMPLATES = Environment(loader=FileSystemLoader(_HERE), autoescape=True, finalize=safe)


@cache
def _css() -> Markup:
    return Markup(battle.CSS + report_page.CSS + (_HERE / "study.css").read_text(encoding="utf-8"))


def page(request: Request, template: str, error: InputError | None = None, **values: Any) -> Response:
    text = _TEMPLATES.get_template(template).render(
        title=request.app.state.service.settings.server.title,
        holder=identify(request).key,
        here=f"{request.url.path}?{request.url.query}".rstrip("?"),
        css=_css(),
        error=error,
        page_of=page_of,
        **values,
    )
    status = errors.expected(error).status_code if error else 200
    return HTMLResponse(text, status, {"Cache-Control": "no-store"})
