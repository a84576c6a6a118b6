"""A pool's votes in memory, for boards that need more than counts. Large pools reload in the background."""

import json
import logging
import threading
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from sqlalchemy import Text, cast, select
from sqlmodel import col

from arena.ratings.table import Votes, collect
from arena.store.database import Store
from arena.store.votes import Battle, Vote

log = logging.getLogger("arena.ratings")
T = TypeVar("T")

ALWAYS_FRESH = 10_000  # votes: a pool this small reloads while the reader waits
_MAX_DRIFT = 0.05  # of the votes: after a larger change, such as an import, the old fit says too little
_REST = 10  # times as long as a reload took, before the next: a busy pool must not keep a core busy
_MAX_RESULTS = 16
_MAX_SNAPSHOTS = 8
_ROWS_AT_ONCE = 20_000


class Snapshot:
    """The votes at one moment, and what has been worked out from them."""

    def __init__(self, store: Store, pool: str, judge: str, stamp: int) -> None:
        self.stamp, self.taken_at = stamp, time.monotonic()
        self.votes = collect(_batches(store, pool, judge))
        self.results: dict[Hashable, tuple[Callable[[Votes], Any], Any]] = {}
        self._working = threading.Lock()

    def result(self, key: Hashable, work: Callable[[Votes], T]) -> T:
        if known := self.results.get(key):
            return known[1]
        with self._working:
            known = self.results.get(key) or (work, work(self.votes))
            self.results = dict([*self.results.items(), (key, known)][-_MAX_RESULTS:])
        return known[1]


class _Slot:
    def __init__(self) -> None:
        self.snapshot: Snapshot | None = None
        self.loading = threading.Lock()
        self.rest_until = 0.0


_slots: WeakKeyDictionary[Store, dict[tuple[str, str], _Slot]] = WeakKeyDictionary()
_finding = threading.Lock()


def snapshot(store: Store, pool: str, judge: str, stamp: int, votes: int) -> Snapshot:
    """`stamp` changes whenever the `votes` stored votes do. The result has an older one if it is behind."""
    with _finding:
        slots = _slots.setdefault(store, {})
        slot = slots[pool, judge] = slots.pop((pool, judge), _Slot())
        if len(slots) > _MAX_SNAPSHOTS:
            del slots[next(iter(slots))]
    known = slot.snapshot
    if known and known.stamp == stamp:
        return known
    if known and votes > ALWAYS_FRESH and abs(known.votes.total - votes) <= _MAX_DRIFT * votes:
        if time.monotonic() >= slot.rest_until and slot.loading.acquire(blocking=False):
            arguments = (slot, known, store, pool, judge, stamp)
            threading.Thread(target=_reload, args=arguments, name="arena-refit", daemon=True).start()
        return known
    with slot.loading:
        if slot.snapshot is None or slot.snapshot.stamp != stamp:
            slot.snapshot = Snapshot(store, pool, judge, stamp)
        return slot.snapshot


def _reload(slot: _Slot, old: Snapshot, store: Store, pool: str, judge: str, stamp: int) -> None:
    started = time.monotonic()
    try:
        fresh = Snapshot(store, pool, judge, stamp)
        try:
            for key, (work, _) in old.results.items():
                fresh.result(key, work)
        finally:
            slot.snapshot = fresh
    except Exception as error:
        log.warning("Could not refit the pool %s: %s", pool, error)
    finally:
        slot.rest_until = time.monotonic() + _REST * (time.monotonic() - started)
        slot.loading.release()


def _batches(store: Store, pool: str, judge: str) -> Iterator[dict[str, Sequence[Any]]]:
    columns: dict[str, Any] = {
        "model_a": Battle.model_a,
        "model_b": Battle.model_b,
        "prompt": Battle.question,
        "turn": Battle.turn,
        "category": Battle.category,
        "language": Battle.language,
        "style_a": cast(Battle.style_a, Text),
        "style_b": cast(Battle.style_b, Text),
        "battle": Vote.battle_id,
        "winner": Vote.winner,
        "count": Vote.count,
        "voter": Vote.voter,
        "excluded": Vote.excluded,
        "time": Vote.created_at,
    }
    query = select(*columns.values()).join_from(Vote, Battle)
    query = query.where(col(Vote.pool) == pool, col(Vote.judge) == judge).order_by(col(Vote.id))
    with store.read() as session:
        found = session.connection().execute(query.execution_options(yield_per=_ROWS_AT_ONCE))
        for rows in found.partitions():
            batch: dict[str, Sequence[Any]] = dict(zip(columns, zip(*rows, strict=True), strict=True))
            for side in ("style_a", "style_b"):  # one parse for the batch costs a tenth of one for each row
                batch[side] = json.loads(f"[{','.join(text or 'null' for text in batch[side])}]")
            parts = (batch[name] for name in ("battle", "prompt", "turn", "model_a", "model_b"))
            batch["identity"] = [
                (hash(battle), hash((prompt or battle, turn, (a, b) if a < b else (b, a))))
                for battle, prompt, turn, a, b in zip(*parts, strict=True)
            ]
            yield batch
