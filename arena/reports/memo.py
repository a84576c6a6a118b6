"""Keeps small figures of ended runs in the database, so that their results are read once, not every time."""

import hashlib
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import bindparam, delete, func, select
from sqlmodel import col

import arena_benchmarks
from arena.errors import StoreUnavailable
from arena.service import Service
from arena.store.encoding import digest
from arena.store.runs import KeptFigure, Run

T = TypeVar("T")
MOST_KEPT = 20_000  # since visitors choose the runs and the aliases
_FIND = select(col(KeptFigure.value)).where(col(KeptFigure.key) == bindparam("key"))
_adapter = cache(TypeAdapter)


@cache
def _code() -> str:
    """So that no figure outlives the code that worked it out."""
    folders = (Path(__file__).parents[1], Path(arena_benchmarks.__file__).parent)
    files = (file for folder in folders for file in sorted(folder.rglob("*.py")))
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()


def remembered(service: Service, what: object, runs: Iterable[Run], kind: Any, work: Callable[[], T]) -> T:
    """`kind` is the type of the figure.

    A run's results change only while it goes, which gives it a new time of ending, and so a new key.
    """
    key = digest([_code(), what, [(run.id, run.finished_at) for run in runs]])
    with service.store.read() as session:
        kept = session.connection().scalar(_FIND, {"key": key})
    if kept is not None:
        with suppress(ValidationError):
            return _adapter(kind).validate_json(kept)
    found = work()
    # It can be worked out again, so a reader waits for no writer. ValueError is for text that is no Unicode.
    with suppress(StoreUnavailable, ValueError):
        row = {"key": key, "value": _adapter(kind).dump_json(found).decode(), "created_at": time.time()}
        with service.store.transaction(wait=False) as connection:
            if (connection.scalar(select(func.count()).select_from(KeptFigure)) or 0) >= MOST_KEPT:
                connection.execute(delete(KeptFigure))
            connection.execute(service.store.insert(KeptFigure).on_conflict_do_nothing(), row)
    return found
