"""What all pages share: the caller, errors fit to show, tables and notices."""

import functools
import inspect
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import aclosing, contextmanager
from typing import TYPE_CHECKING, Any, TypeVar, cast
from urllib.parse import quote, urlsplit

from markupsafe import Markup, escape

from arena.access.callers import Caller
from arena.access.keys import Scope
from arena.errors import EXPECTED, Forbidden, StoreUnavailable
from arena_ui.http.errors import public_message
from arena_ui.http.identity import identify

if TYPE_CHECKING:
    import gradio as gr

log = logging.getLogger("arena.web")
Handler = TypeVar("Handler", bound=Callable[..., Any])
_UNSENDABLE = re.compile("[\x00\ud800-\udfff]")
_NUMERIC = re.compile(r"(?:[-+−–$%±×~<>≤≥()\[\]/.,\d\s]|to|of|unknown)*")


def caller(request: "gr.Request") -> Caller:
    if request.request is None:
        raise Forbidden("This page has lost its connection. Reload it.")
    return identify(request.request)


def require(request: "gr.Request", scope: Scope) -> Caller:
    """Call in every handler that needs a key: hiding a button protects nothing."""
    found = caller(request)
    if not found.can(scope):
        raise Forbidden(f"Sign in with a key that has the scope {scope!r} to do this.")
    return found


def sign_in_url(request: "gr.Request") -> str:
    """The sign-in page, set to come back to the page that the visitor is on."""
    page = urlsplit(request.headers.get("referer", "/"))
    return f"/sign-in?next={quote(f'{page.path}?{page.query}'.rstrip('?'), safe='/')}"


def sign_in_notice(request: "gr.Request", scope: Scope) -> Markup:
    """Empty for a caller who has the scope."""
    if caller(request).can(scope):
        return Markup()
    notice = Markup(
        '<p class="notice info">This needs a key with the scope <code>{}</code>. <a href="{}">Sign in</a></p>'
    )
    return notice.format(scope, sign_in_url(request))


@contextmanager
def _shown_errors() -> Iterator[None]:
    import gradio as gr  # the plain pages do without it

    try:
        yield
    except EXPECTED as error:
        if isinstance(error, StoreUnavailable):
            log.error("%s", error)
        raise gr.Error(str(safe(public_message(error))), print_exception=False) from None


def friendly(handler: Handler) -> Handler:
    """Show an expected error's message. Each kind of function keeps its kind, which Gradio looks at."""

    def plain(*args: Any, **kwargs: Any) -> Any:
        with _shown_errors():
            return handler(*args, **kwargs)

    async def awaited(*args: Any, **kwargs: Any) -> Any:
        with _shown_errors():
            return await handler(*args, **kwargs)

    def generated(*args: Any, **kwargs: Any) -> Any:
        with _shown_errors():
            yield from handler(*args, **kwargs)

    async def streamed(*args: Any, **kwargs: Any) -> Any:
        with _shown_errors():
            async with aclosing(handler(*args, **kwargs)) as stream:
                async for update in stream:
                    yield update

    kinds: list[tuple[Callable[[Any], bool], Any]] = [
        (inspect.isasyncgenfunction, streamed),
        (inspect.isgeneratorfunction, generated),
        (inspect.iscoroutinefunction, awaited),
    ]
    wrapper = next((wrapper for is_kind, wrapper in kinds if is_kind(handler)), plain)
    return cast(Handler, functools.wraps(handler)(wrapper))


def safe(text: object) -> Markup:
    """Escaped, unless it is Markup already, and without the characters that cannot reach a browser."""
    return Markup(_UNSENDABLE.sub("\ufffd", escape(text)))


def table_html(columns: Sequence[object], rows: Iterable[Sequence[object]]) -> Markup:
    """Columns of figures are set to the right."""
    body = [[safe("–" if cell is None else cell) for cell in row] for row in rows]
    numeric = [
        bool(body) and all(_NUMERIC.fullmatch(cell.striptags()) for row in body for cell in row[at : at + 1])
        for at in range(len(columns))
    ]

    # A narrow page may lay each row out as a card, where every cell needs its own label.
    marks = [
        f' data-label="{escape(safe(column).striptags())}"' + ' class="number"' * is_numeric
        for column, is_numeric in zip(columns, numeric, strict=True)
    ]

    def line(tag: str, cells: Iterable[Markup]) -> str:
        return "".join(f"<{tag}{mark}>{cell}</{tag}>" for cell, mark in zip(cells, marks, strict=False))

    lines = "".join(f"<tr>{line('td', row)}</tr>" for row in body)
    head = f"<thead><tr>{line('th', map(safe, columns))}</tr></thead>"
    return Markup(f'<div class="table-scroll" tabindex="0"><table>{head}<tbody>{lines}</tbody></table></div>')


def notices(warnings: Iterable[object]) -> Markup:
    return Markup().join(Markup('<p class="notice">{}</p>').format(safe(warning)) for warning in warnings)
