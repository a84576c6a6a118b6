"""A pool's votes in memory, for boards that need more than counts. Large pools reload in the background."""

import logging
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from itertools import repeat
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np
from sqlalchemy import BigInteger, cast, select, text
from sqlmodel import col

from arena.ratings.table import Votes, collect
from arena.store.bulk import read_columns
from arena.store.database import Store
from arena.store.votes import Battle, Vote
from arena.versions import Version
from arena.votes.counts import PEOPLE, ModelVersions
from arena.votes.reading import cast_by, comparable, meetings

log = logging.getLogger("arena.ratings")
T = TypeVar("T")

ALWAYS_FRESH = 10_000  # votes: a pool this small reloads while the reader waits
_MAX_DRIFT = 0.05  # of the votes: after more new ones, the old fit says too little
_REST = 10  # times as long as a reload took, before the next: a busy pool must not keep a core busy
_MAX_RESULTS = 16
_MAX_SNAPSHOTS = 8
# Looking up a hash costs more than all the rest. Votes mostly lie in their battles' order, so try that first.
_ITS_BATTLE = text("""battles.rowid = coalesce(
    (SELECT b.rowid FROM battles AS b WHERE +b.id = votes.battle_id AND b.rowid = votes.id + (
        SELECT b.rowid - v.id FROM votes AS v JOIN battles AS b ON b.id = v.battle_id WHERE v.id = :first)),
    (SELECT b.rowid FROM battles AS b WHERE b.id = votes.battle_id)
)""").bindparams(first=0)


class Origin(NamedTuple):
    store: Store
    pool: str
    judge: Version
    models: ModelVersions


class Stamp(NamedTuple):
    """Changes whenever the stored votes do."""

    content: int  # a hash of the running counts
    imports: frozenset[str]
    rated: int  # votes
    total: int
    people: int  # their votes, which date a judge's

    def just_adds_to(self, old: "Stamp") -> bool:
        """Whether a few votes were cast since. Not after an import, a deletion or a cleaning."""
        new = (self.rated - old.rated, self.total - old.total, self.people - old.people)
        is_few = 0 < max(new[1:]) <= _MAX_DRIFT * self.total
        return self.imports == old.imports and min(new) >= 0 and is_few


class Snapshot:
    """The votes at one moment, and what has been worked out from them."""

    def __init__(self, origin: Origin, stamp: Stamp) -> None:
        self.stamp, self.taken_at = stamp, time.monotonic()
        self.votes = collect(_batches(origin))
        self.results: dict[Hashable, tuple[Callable[[Votes], Any] | None, Any]] = {}
        self._working: WeakValueDictionary[Hashable, threading.Semaphore] = WeakValueDictionary()

    def result(self, key: Hashable, work: Callable[[Votes], T], renew: bool = True) -> T:
        """With `renew`, the next snapshot works it out too before it takes this one's place."""
        if known := self.results.get(key):
            return known[1]
        with _finding:  # a reader waits only for another who asks for the same
            working = self._working.setdefault(key, threading.Semaphore())
        with working:
            known = self.results.get(key) or (work if renew else None, work(self.votes))
            with _finding:
                self.results = dict([*self.results.items(), (key, known)][-_MAX_RESULTS:])
        return known[1]


class _Slot:
    def __init__(self) -> None:
        self.snapshot: Snapshot | None = None
        self.loading = threading.Lock()
        self.rest_until = 0.0


_slots: WeakKeyDictionary[Store, dict[tuple[str, Version], _Slot]] = WeakKeyDictionary()
_finding = threading.Lock()


def snapshot(origin: Origin, stamp: Stamp) -> Snapshot:
    """The result has an older stamp if it is behind."""
    store, pool, judge, _ = origin
    with _finding:
        slots = _slots.setdefault(store, {})
        slot = slots[pool, judge] = slots.pop((pool, judge), _Slot())
        if len(slots) > _MAX_SNAPSHOTS:
            del slots[next(iter(slots))]
    known = slot.snapshot
    if known and known.stamp == stamp:
        return known
    if known and stamp.total > ALWAYS_FRESH and stamp.just_adds_to(known.stamp):
        if time.monotonic() >= slot.rest_until and slot.loading.acquire(blocking=False):
            arguments = (slot, known, origin, stamp)
            threading.Thread(target=_reload, args=arguments, name="arena-refit", daemon=True).start()
        return known
    with slot.loading:
        if slot.snapshot is None or slot.snapshot.stamp != stamp:
            slot.snapshot = Snapshot(origin, stamp)
        return slot.snapshot


def _reload(slot: _Slot, old: Snapshot, origin: Origin, stamp: Stamp) -> None:
    started = time.monotonic()
    try:
        fresh = Snapshot(origin, stamp)
        try:
            for key, (work, _) in old.results.items():
                if work:
                    fresh.result(key, work)
        finally:
            slot.snapshot = fresh
    except Exception as error:
        log.warning("Could not refit the pool %s: %s", origin.pool, error)
    finally:
        slot.rest_until = time.monotonic() + _REST * (time.monotonic() - started)
        slot.loading.release()


def _batches(origin: Origin) -> Iterator[dict[str, list[Any]]]:
    store, pool, judge, models = origin
    dates = {} if judge == PEOPLE else _battle_dates(origin)
    columns: dict[str, Any] = {
        "model_a": Battle.model_a,
        "model_b": Battle.model_b,
        "prompt": Battle.question,
        "category": Battle.category,
        "language": Battle.language,
        "style_a": Battle.style_a,
        "style_b": Battle.style_b,
        "winner": Vote.winner,
        "count": Vote.count,
        "voter": Vote.voter,
        "excluded": Vote.excluded,
        "time": cast(col(Vote.created_at) * 1e6, BigInteger),  # SQLite prints too few of a float's digits
    }
    if models:
        columns |= {"version_a": Battle.version_a, "version_b": Battle.version_b}
    rows = select(col(Vote.id)).join_from(Vote, Battle, _ITS_BATTLE if store.is_sqlite else None)
    for batch in read_columns(store, rows.where(cast_by(pool, judge)), columns):
        if "time" in batch:
            batch["time"] = (np.array(batch["time"], float) / 1e6).tolist()
        for side in "ab" if models else "":
            versions = batch.get(f"version_{side}", repeat(None))
            batch[f"model_{side}"] = list(map(models.label, batch[f"model_{side}"], versions))
        if dates:
            batch["time"] = list(map(dates.get, batch["ids"], batch.get("time", repeat(None))))
        yield batch


def _battle_dates(origin: Origin) -> dict[int, float | None]:
    """For each verdict, when a person first voted on its battle. When it was judged says nothing."""
    store, pool, judge, _ = origin
    dated = cast_by(pool, PEOPLE) & col(Vote.created_at).is_not(None)
    with store.read() as session:
        if session.scalar(select(col(Vote.id)).where(dated).limit(1)) is None:
            return {}
    both = comparable(store, dated | cast_by(pool, judge))
    people = sorted((vote for vote in both if not vote.judge), key=lambda vote: vote.time or 0)
    verdicts = (vote for vote in both if vote.judge)
    return {verdict.vote_id: votes[0].time for verdict, votes in meetings(verdicts, people)}
