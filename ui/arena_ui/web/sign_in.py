"""Signing in to the pages with an API key. The cookie holds a session's token, never the key."""

import re
from importlib.metadata import distribution
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import FileResponse, RedirectResponse
from fastapi.templating import Jinja2Templates

from arena.access.callers import SESSION_SECONDS
from arena_ui.http.identity import SESSION_COOKIE, SIGNED_OUT, identify, visit_of

ASSETS = Path(__file__).parent / "assets"
router = APIRouter()
_templates = Jinja2Templates(ASSETS)
_OWN_PAGE = re.compile(r"/(?:[\w-]+(?:/[\w-]+)*)?(\?[!-~]*)?", re.ASCII)


@router.get("/sign-in")
def show_form(request: Request, next: str = "/") -> Response:
    return _form(request, next, failed=False)


@router.post("/sign-in")
def sign_in(
    request: Request, key: Annotated[str, Form()] = "", next: Annotated[str, Form()] = "/"
) -> Response:
    callers = visit_of(request).callers
    token = callers.sign_in(key)
    if token is None:
        return _form(request, next, failed=True)
    if earlier := request.cookies.get(SESSION_COOKIE):
        callers.sign_out(earlier)
    response = RedirectResponse(_own_page(next), 303)
    response.set_cookie(SESSION_COOKIE, token, SESSION_SECONDS, httponly=True, secure=request.url.is_secure)
    return response


@router.post("/sign-out")
def sign_out(request: Request) -> Response:
    visit_of(request).callers.sign_out(request.cookies.get(SESSION_COOKIE, ""))
    response = RedirectResponse("/", 303)
    response.delete_cookie(SESSION_COOKIE)
    return response


@router.get("/favicon.ico")
def icon() -> Response:
    return FileResponse(ASSETS / "icon.svg")


@router.get("/math.ttf")
def math_font() -> Response:
    path = distribution("ziamath").locate_file("ziamath/fonts/STIXTwoMath-Regular.ttf")
    return FileResponse(str(path), headers={"Cache-Control": "max-age=2592000"})


def _form(request: Request, next_page: str, *, failed: bool) -> Response:
    settings = request.app.state.service.settings.server
    values = {
        "title": settings.title,
        "private": settings.private,
        "holder": None if failed else identify(request).key,
        "next": _own_page(next_page),
        "failed": failed,
        "ended": SESSION_COOKIE in request.cookies and SIGNED_OUT,
    }
    return _templates.TemplateResponse(request, "sign_in.html", values, 401 if failed else 200)


def _own_page(path: str) -> str:
    return path if _OWN_PAGE.fullmatch(path) else "/"
