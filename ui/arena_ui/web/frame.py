"""The frame of the plain pages. A view is a GET, so its address is all there is to it."""

import logging
from collections.abc import Callable, Coroutine, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.dependencies.utils import get_flat_params
from fastapi.exceptions import RequestValidationError
from fastapi.params import Query
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute
from jinja2 import Environment, FileSystemLoader
from markupsafe import Markup
from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import ImmutableMultiDict
from starlette.exceptions import HTTPException

from arena import wording
from arena.access.callers import Caller
from arena.errors import EXPECTED, Forbidden, InputError, StoreUnavailable
from arena.runs import words
from arena_ui import plots
from arena_ui.http import errors
from arena_ui.http.identity import identify
from arena_ui.report import page as report_page
from arena_ui.web.markup import safe, table_html

log = logging.getLogger("arena.web")
# Each page's name, and whether it is of use without a key that has the scope `run`.
PAGES = {
    "/": ("Battle", True),
    "/leaderboard": ("Leaderboard", True),
    "/runs": ("Runs", False),
    "/compare": ("Compare", False),
    "/reports": ("Reports", True),
    "/judges": ("Judges", True),
    "/studies": ("Studies", True),
    "/jobs": ("Jobs", False),
    "/data": ("Data", False),
    "/import": ("Import", False),
}
SIGN_IN = "This needs a key with the scope 'run'."
_HERE = Path(__file__).parent
_NO_MEANING = ("__theme", "utm_")  # what Gradio and mail programs add to a link


@cache
def asset(name: str) -> Markup:
    """A style sheet, script or picture of ours, to stand in the page."""
    return Markup((_HERE / name).read_text(encoding="utf-8"))


def link(path: str, given: Mapping[str, object] | None = None, /, **more: object) -> str:
    """An address. None, False and empty values are left out, and a list repeats its name."""
    pairs = [
        (name, "true" if one is True else str(one))
        for name, value in {**(given or {}), **more}.items()
        for one in (value if isinstance(value, list | tuple) else [value])
        if one is not None and one is not False and one != ""
    ]
    return f"{path}?{urlencode(pairs, errors='replace')}".removesuffix("?")


def query_of(request: Request) -> dict[str, list[str]]:
    return {name: request.query_params.getlist(name) for name in request.query_params}


def go(path: str, given: Mapping[str, object] | None = None, /, **more: object) -> Response:
    """What an action answers, so that a reload does not do it again."""
    return RedirectResponse(link(path, given, **more), 303)


TEMPLATES = Environment(
    loader=FileSystemLoader(_HERE), autoescape=True, finalize=safe, trim_blocks=True, lstrip_blocks=True
)
TEMPLATES.globals.update(
    asset=asset,
    link=link,
    wording=wording,
    words=words,
    table_html=table_html,
    show=report_page.show,
    page_words=report_page.in_page_words,
    plots=plots,
    report_css=Markup(report_page.CSS),
)


def header(title: str, path: str, here: str, caller: Caller | None) -> Markup:
    """`caller` is None while it is not known who is calling."""
    is_analyst = caller is not None and caller.can("run")
    pages = {to: name for to, (name, is_open) in PAGES.items() if is_open or is_analyst or to == path}
    values = {"title": title, "path": path, "here": here, "caller": caller, "pages": pages}
    return Markup(TEMPLATES.get_template("header.html").render(values))


def page(
    request: Request,
    template: str,
    error: Exception | None = None,
    *,
    typed: ImmutableMultiDict[str, Any] | None = None,
    **values: Any,
) -> Response:
    """Fields show what is in `typed`: by default the address's parameters."""
    caller = None if isinstance(error, StoreUnavailable) else identify(request)
    title, query = request.app.state.service.settings.server.title, query_of(request)
    here = link(request.url.path, query)
    section = "/" + request.url.path.split("/")[1]
    back_here = here if request.method == "GET" else link(section, query)
    text = TEMPLATES.get_template(template).render(
        title=title,
        page_name=PAGES.get(section, ("",))[0],
        header=header(title, section, back_here, caller),
        back_here=back_here,  # after signing in
        viewer=caller,  # `caller` is a word of Jinja's
        path=request.url.path,
        query=query,
        here=partial(link, request.url.path, query),
        typed=request.query_params if typed is None else typed,
        error=error and (error.detail if isinstance(error, HTTPException) else errors.public_message(error)),
        needs_key=isinstance(error, Forbidden),
        **values,
    )
    return HTMLResponse(text, _status(error), {"Cache-Control": "no-store"})


def _status(error: Exception | None) -> int:
    if error is None:
        return 200
    return (error if isinstance(error, HTTPException) else errors.expected(error)).status_code


def require(caller: Caller) -> None:
    """Call in every view and action that needs a key: hiding a button protects nothing."""
    if not caller.can("run"):
        raise Forbidden(SIGN_IN)


class _Page(APIRoute):
    """Tidies the address that a form made, refuses what the view would ignore, and shows errors as a page."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()
        known = {one.alias for one in get_flat_params(self.dependant) if isinstance(one.field_info, Query)}

        async def handle(request: Request) -> Response:
            try:
                return _tidied(request, known) or await handler(request)
            except (*EXPECTED, HTTPException, RequestValidationError) as error:
                if request.headers.get("accept") == "application/json":  # a page's script asked
                    raise
                return await run_in_threadpool(page, request, "frame.html", _for_people(error))

        return handle


def _tidied(request: Request, known: set[str]) -> Response | None:
    if request.method != "GET":
        return None
    given = request.query_params.multi_items()
    kept = [
        (name.replace("-", "_"), value.strip())
        for name, value in given
        if value.strip() and not name.startswith(_NO_MEANING)
    ]
    if unknown := next((name for name, _ in kept if name not in known), None):
        takes = ", ".join(sorted(known)) or "nothing"
        raise InputError(f"This page does not know {unknown[:60]!r} in its address. It takes: {takes}.")
    if len(kept) == len(given) and all(name in known for name, _ in given):
        return None
    return RedirectResponse(f"{request.url.path}?{urlencode(kept)}".removesuffix("?"), 303)


def _for_people(error: Exception) -> Exception:
    if isinstance(error, StoreUnavailable):
        log.error("%s", error)
    if isinstance(error, HTTPException) and error.status_code == 401:
        return Forbidden(SIGN_IN)
    if isinstance(error, RequestValidationError):
        return mistake(error)
    return error


def mistake(error: RequestValidationError | ValidationError) -> InputError:
    return InputError(" ".join(map(_problem, error.errors()[:5])))


def _problem(found: Mapping[str, Any]) -> str:
    name = next(part for part in reversed(found["loc"]) if isinstance(part, str)).replace("_", " ")[:60]
    if found["type"] == "missing":
        return f"Fill in {name}."
    should = found["msg"].partition(", unable")[0].replace("Input should", "it should")
    should = should.replace("a valid integer", "a whole number").replace("a valid ", "a ")
    return f"{name.capitalize()} cannot be {wording.shorten(str(found['input']))!r}: {should}."


def page_router() -> APIRouter:
    return APIRouter(route_class=_Page, include_in_schema=False)
