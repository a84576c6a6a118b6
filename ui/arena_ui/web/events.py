"""What the handlers of Gradio's events share: the caller, and errors fit to show."""

import functools
import inspect
import logging
from collections.abc import Callable, Iterator
from contextlib import aclosing, contextmanager
from typing import Any, TypeVar, cast

import gradio as gr

from arena.access.callers import Caller
from arena.errors import EXPECTED, Forbidden, StoreUnavailable
from arena_ui.http.errors import public_message
from arena_ui.http.identity import identify
from arena_ui.web.markup import safe

log = logging.getLogger("arena.web")
Handler = TypeVar("Handler", bound=Callable[..., Any])


def caller(request: gr.Request) -> Caller:
    if request.request is None:
        raise Forbidden("This page has lost its connection. Reload it.")
    return identify(request.request)


@contextmanager
def _shown_errors() -> Iterator[None]:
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

    async def streamed(*args: Any, **kwargs: Any) -> Any:
        with _shown_errors():
            async with aclosing(handler(*args, **kwargs)) as stream:
                async for update in stream:
                    yield update

    kinds: list[tuple[Callable[[Any], bool], Any]] = [
        (inspect.isasyncgenfunction, streamed),
        (inspect.iscoroutinefunction, awaited),
    ]
    wrapper = next((wrapper for is_kind, wrapper in kinds if is_kind(handler)), plain)
    return cast(Handler, functools.wraps(handler)(wrapper))
