"""Leaderboards of stored pools. Plain ratings come from the running counts, so they never lag a vote."""

import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import TypeVar

from arena.errors import NotFound
from arena.ratings.board import Board, Leaderboard
from arena.ratings.history import History, history
from arena.ratings.methods import build_board
from arena.ratings.query import BoardQuery
from arena.ratings.selection import choices, select
from arena.ratings.table import Votes
from arena.service import Service
from arena.store.votes import HUMAN, LIVE_POOL
from arena.votes.counts import excluded_counts, pair_columns, pools
from arena.votes.snapshots import Snapshot, snapshot
from arena_benchmarks.errors import first_few, unknown

__all__ = ["BoardQuery", "Overview", "board", "leaderboard", "overview"]

T = TypeVar("T")
TRY_THE_DEMO = "Run `arena demo` to load public votes."


@dataclass(frozen=True)
class Overview:
    """What the page shows around a board."""

    categories: list[str]
    languages: list[str]
    history: History | None


class _Source:
    """One judge's verdicts in a pool, or the people's votes."""

    def __init__(self, service: Service, pool: str, judge: str) -> None:
        self.counts = counts = Votes.from_counts(pair_columns(service, pool, judge))
        self.excluded = excluded_counts(service, pool, judge)
        self.total = self.counts.total + sum(self.excluded.values())
        tallies = (column.tobytes() for column in (counts.a, counts.b, counts.score, counts.count))
        self._stamp = hash((*counts.models, *tallies, *self.excluded.items()))
        self._where = (service.store, pool, judge)
        self.age: float | None = None  # of the snapshot last used, if it was behind

    def snapshot(self) -> Snapshot:
        found = snapshot(*self._where, self._stamp, self.total)
        self.age = None if found.stamp == self._stamp else round(time.monotonic() - found.taken_at, 1)
        return found

    def result(self, key: Hashable, work: Callable[[Votes], T]) -> T:
        return self.snapshot().result(key, work)


def leaderboard(service: Service, query: BoardQuery) -> Leaderboard:
    """The public object of `arena leaderboard` and GET /leaderboard."""
    return board(service, query).view()


def board(service: Service, query: BoardQuery) -> Board:
    source = _source(service, query)
    if not source.total:
        return Board(query, source.counts, None, {}, [_why_empty(service, query)])
    if query.assist:
        judge = _source(service, replace(query, assist=None))
        verdicts = judge.snapshot()
        judged = verdicts.votes
        assisted = source.result((query, verdicts.stamp), lambda votes: build_board(votes, query, judged))
        return replace(assisted, refit_age=source.age or judge.age)
    if query.is_plain and query.cluster == "none":
        return _from_counts(source, query)
    fitted = source.result(query, lambda votes: build_board(votes, query))
    if source.age is not None and query.is_plain:
        fresh = _from_counts(source, replace(query, cluster="none", intervals="sandwich"))
        fitted = replace(fresh.widened_like(fitted), query=query)
    return replace(fitted, refit_age=source.age)


def overview(service: Service, query: BoardQuery) -> Overview:
    def work(votes: Votes) -> Overview:
        over_time = history(select(votes, query).votes)
        return Overview(choices(votes, "category"), choices(votes, "language"), over_time)

    source = _source(service, query)
    return source.result((Overview, query), work) if source.total else Overview([], [], None)


def _source(service: Service, query: BoardQuery) -> _Source:
    judge = HUMAN if query.assist else query.judge or HUMAN
    source = _Source(service, query.pool, judge)
    if not source.total:
        known = {pool.name: pool for pool in pools(service)}
        if query.pool not in known and query.pool != LIVE_POOL:
            raise NotFound(unknown("pool", query.pool, {*known, LIVE_POOL}) + " " + TRY_THE_DEMO)
        if judge != HUMAN:
            judges = known[query.pool].judges if query.pool in known else {}
            raise NotFound(
                unknown("judge", judge, judges) + " `arena judge` has a judge decide a pool's battles."
            )
    return source


def _from_counts(source: _Source, query: BoardQuery) -> Board:
    fitted = build_board(source.counts, query)
    return replace(fitted, left_out=source.excluded | fitted.left_out)


def _why_empty(service: Service, query: BoardQuery) -> str:
    others = pools(service)
    judges = next((pool.judges for pool in others if pool.name == query.pool), None)
    if judges:
        return f"The pool {query.pool} has no human votes. Name one of its judges: {first_few(judges)}."
    elsewhere = f"Pools with votes: {first_few(pool.name for pool in others)}." if others else TRY_THE_DEMO
    return f"The pool {query.pool} has no votes yet. {elsewhere}"
