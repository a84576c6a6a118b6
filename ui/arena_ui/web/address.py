"""A view that reads its address as a REST route does, but keeps its form on the page when that fails."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Query
from pydantic import ValidationError, validate_call

from arena_ui.web.frame import mistake

T = TypeVar("T")
_REPEATED = ("alias", "only_run", "run", "style_feature", "without_voter")
_checked: Callable[[Any], Any] = cache(validate_call)


def takes(reader: Callable[..., object]) -> Any:
    """A dependency that declares the parameters of `reader`, and checks none of them."""

    async def declared(**_: object) -> None: ...

    anything: dict[str, Any] = {"default": None, "annotation": Annotated[list[str] | None, Query()]}
    names = inspect.signature(reader).parameters
    parameters = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, **anything) for name in names]
    declared.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return Depends(declared)


def read(reader: Callable[..., T], asked: Mapping[str, list[Any]]) -> T:
    given = {name: values if name in _REPEATED else values[-1] for name, values in asked.items()}
    try:
        return _checked(reader)(**given)
    except ValidationError as error:
        raise mistake(error) from None
