"""Keeps small figures of ended runs, so that a server reads their results once and not on every request."""

from collections.abc import Callable, Hashable, Iterable
from functools import lru_cache
from typing import Any, TypeVar, cast

from arena.store.runs import Run

T = TypeVar("T")


@lru_cache(maxsize=4096)
def _slot(key: Hashable) -> list[Any]:
    return []


def remembered(what: Hashable, runs: Iterable[Run], work: Callable[[], T]) -> T:
    """A run's results change only while it goes, which gives it a new time of ending."""
    slot = _slot((what, tuple((run.id, run.finished_at) for run in runs)))
    if not slot:
        slot.append(work())
    return cast(T, slot[0])
