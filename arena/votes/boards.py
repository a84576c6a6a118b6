"""Leaderboards of stored pools. Plain ratings come from the running counts, so they never lag a vote."""

import time
from collections.abc import Callable, Hashable
from contextlib import nullcontext
from dataclasses import replace
from statistics import fmean
from typing import TypeVar

from sqlmodel import col
from typing_extensions import TypedDict

from arena.access.callers import Caller
from arena.access.rights import check_visitors_pool, study_pools
from arena.access.visitors import SlowLane
from arena.errors import Forbidden, NotFound
from arena.ratings.assisted import Verdicts
from arena.ratings.board import Board, Leaderboard
from arena.ratings.history import History, history
from arena.ratings.methods import build_board
from arena.ratings.query import BoardQuery
from arena.ratings.selection import choices, select
from arena.ratings.table import Votes
from arena.ratings.winner import SIDE_SCORES
from arena.service import Service
from arena.store.votes import LIVE_POOL, Vote
from arena.versions import Version
from arena.votes.counts import (
    PEOPLE,
    ModelVersions,
    excluded_counts,
    find_judge,
    imports_of,
    judges_of,
    model_versions,
    pair_columns,
    pools,
    raters_of,
)
from arena.votes.labels import holds_labels
from arena.votes.phrases import TRY_THE_DEMO
from arena.votes.reading import cast_by, comparable, meetings
from arena.votes.snapshots import Origin, Snapshot, Stamp, snapshot
from arena_benchmarks.errors import first_few, unknown

__all__ = ["TRY_THE_DEMO", "BoardQuery", "Overview", "board", "leaderboard", "overview", "usual_pool"]

T = TypeVar("T")
# Votes times models: past the first a visitor's own fit is slow work, past the second a bootstrap too slow.
SLOW_FIT, MOST_BOOTSTRAPPED = 20_000_000, 200_000_000
MOST_BOOTSTRAPPED_MODELS = 500
_slow_lane = SlowLane()


class Overview(TypedDict):
    """What the page shows around a board."""

    categories: list[str]
    languages: list[str]
    history: History | None


class _Source:
    """One judge's verdicts in a pool, or the people's votes."""

    def __init__(self, service: Service, pool: str, judge: Version, is_visitor: bool) -> None:
        self._is_visitor = is_visitor
        models = model_versions(service, pool)
        a, b, *tallies, versions_a, versions_b = pair_columns(service, pool, judge)
        self.warnings: list[str] = []
        if models:
            self.warnings = _about_versions(models, set(zip(a + b, versions_a + versions_b, strict=True)))
            a, b = list(map(models.label, a, versions_a)), list(map(models.label, b, versions_b))
        self.counts = counts = Votes.from_counts([a, b, *tallies])
        self.excluded = excluded_counts(service, pool, judge)
        self.total = self.counts.total + sum(self.excluded.values())
        columns = (column.tobytes() for column in (counts.a, counts.b, counts.score, counts.count))
        # A revision may leave the counts as they were, and a judge's board has its dates from people.
        people = raters_of(service, pool).get(PEOPLE, 0) if judge != PEOPLE else 0
        content = hash((*counts.models, *columns, *self.excluded.items()))
        self._stamp = Stamp(content, imports_of(service, pool), counts.total, self.total, people)
        self._origin = Origin(service.store, pool, judge, models)
        self.age: float | None = None  # of the snapshot last used, if it was behind

    def snapshot(self) -> Snapshot:
        found = snapshot(self._origin, self._stamp)
        self.age = None if found.stamp == self._stamp else round(time.monotonic() - found.taken_at, 1)
        return found

    def result(self, query: BoardQuery, kind: Hashable, work: Callable[[Votes], T]) -> T:
        found, key = self.snapshot(), (query, kind)
        is_bootstrap = kind is Board and query.intervals == "bootstrap"
        models = len(found.votes.models)
        size = len(found.votes.a) * models
        if (
            self._is_visitor
            and is_bootstrap
            and (size > MOST_BOOTSTRAPPED or models > MOST_BOOTSTRAPPED_MODELS)
        ):
            raise Forbidden(
                "A bootstrap of so large a pool takes minutes, so it needs a key with the scope 'run'. "
                "Sandwich intervals need none."
            )
        # All visitors share the usual board, and its fit.
        is_slow = is_bootstrap or (size > SLOW_FIT and not query.is_plain)
        is_limited = self._is_visitor and is_slow and key not in found.results
        instead = "use sandwich intervals, or sign in with a key" if is_bootstrap else "or sign in with a key"
        with _slow_lane.take(instead) if is_limited else nullcontext():
            return found.result(key, work, renew=not (is_bootstrap or is_limited))


def leaderboard(service: Service, query: BoardQuery, caller: Caller | None = None) -> Leaderboard:
    """The public object of `arena leaderboard` and GET /leaderboard. `caller` is given over HTTP."""
    return board(service, query, _is_visitor(caller, query)).view()


def usual_pool(service: Service) -> str:
    """The one to show first: the site's own if people have voted there, else the largest with pairs."""
    is_blind = study_pools(service.store)
    sizes = {pool.name: pool.votes for pool in pools(service) if not is_blind.get(pool.name)}
    if sizes.get(LIVE_POOL):
        return LIVE_POOL
    return max(sizes, key=lambda name: (not holds_labels(service, name), sizes[name]), default=LIVE_POOL)


def _is_visitor(caller: Caller | None, query: BoardQuery) -> bool:
    is_visitor = caller is not None and not caller.can("run")
    if is_visitor and query.without_voters:
        raise Forbidden(
            "Refitting without a voter shows how they voted, so it needs a key with the scope 'run'."
        )
    return is_visitor


def board(service: Service, query: BoardQuery, is_visitor: bool = False) -> Board:
    if is_visitor:
        check_visitors_pool(service.store, query.pool)
    source, judge, query = _source(service, query, is_visitor)
    if not source.total:
        return Board(query, source.counts, None, {}, [_why_empty(service, query)])
    fitted = _assisted(service, source, judge, query) if query.assist else _fitted(source, query)
    if fitted.estimate is None and holds_labels(service, query.pool):
        why = f"The pool {query.pool} holds labels of single answers, and ratings need votes on pairs."
        return replace(fitted, left_out={}, warnings=[why])
    warnings = fitted.warnings + source.warnings
    if query.judge and query.judge != judge.name:
        others = [
            label
            for one, label in judges_of(service, query.pool).items()
            if one.name == judge.name and one != judge
        ]
        warnings.append(
            f"This is {query.judge}. The judge's other versions are rated apart: {first_few(others)}."
        )
    return replace(fitted, warnings=warnings)


def _assisted(service: Service, people: _Source, judge: Version, query: BoardQuery) -> Board:
    source = _Source(service, query.pool, judge, is_visitor=False)
    verdicts = source.snapshot()
    judged = verdicts.votes

    def work(votes: Votes) -> Board:
        on = _verdicts_on(service, query.pool, judge) if query.assist == "corrected" else {}
        return build_board(votes, query, Verdicts(judged, on))

    return replace(people.result(query, verdicts.stamp, work), refit_age=people.age or source.age)


def _verdicts_on(service: Service, pool: str, judge: Version) -> dict[int, float]:
    both = comparable(
        service.store, cast_by(pool, PEOPLE) | cast_by(pool, judge), col(Vote.excluded).is_(None)
    )
    met = meetings((vote for vote in both if not vote.judge), [vote for vote in both if vote.judge])
    return {vote.vote_id: fmean(SIDE_SCORES[vote.side_of(one)] for one in verdicts) for vote, verdicts in met}


def _fitted(source: _Source, query: BoardQuery) -> Board:
    if query.is_plain and query.cluster == "none" and query.intervals == "sandwich":
        return _from_counts(source, query)
    fitted = source.result(query, Board, lambda votes: build_board(votes, query))
    if source.age is not None and query.is_plain:
        fresh = _from_counts(source, replace(query, cluster="none", intervals="sandwich"))
        fitted = replace(fresh.widened_like(fitted), query=query)
    return replace(fitted, refit_age=source.age)


def overview(service: Service, query: BoardQuery, caller: Caller | None = None) -> Overview:
    if is_visitor := _is_visitor(caller, query):
        check_visitors_pool(service.store, query.pool)

    def work(votes: Votes) -> Overview:
        over_time = history(select(votes, query).votes)
        return Overview(
            categories=choices(votes, "category"), languages=choices(votes, "language"), history=over_time
        )

    source, _, query = _source(service, query, is_visitor)
    return (
        source.result(query, Overview, work)
        if source.total
        else Overview(categories=[], languages=[], history=None)
    )


def _source(service: Service, query: BoardQuery, is_visitor: bool) -> tuple[_Source, Version, BoardQuery]:
    """The votes to rate, the judge that is named, and the query with that judge's label."""
    if query.judge:
        _require_pool(service, query.pool)
    judge, label = find_judge(service, query.pool, query.judge)
    source = _Source(service, query.pool, PEOPLE if query.assist else judge, is_visitor)
    if not source.total:
        _require_pool(service, query.pool)
    return source, judge, replace(query, judge=label or None)


def _require_pool(service: Service, name: str) -> None:
    if name not in (known := {LIVE_POOL, *(pool.name for pool in pools(service))}):
        raise NotFound(f"{unknown('pool', name, known)} {TRY_THE_DEMO}")


def _about_versions(models: ModelVersions, seen: set[tuple[str, str]]) -> list[str]:
    warnings = []
    if changed := sorted({model for model, _ in seen if len(models.get(model, ())) > 1}):
        warnings.append(f"Changed between battles, so each version is rated apart: {first_few(changed)}.")
    if adopted := sorted(
        models.label(model, None) for model, version in seen if not version and models.get(model)
    ):
        warnings.append(f"Battles that record no version count as the model's first: {first_few(adopted)}.")
    return warnings


def _from_counts(source: _Source, query: BoardQuery) -> Board:
    fitted = build_board(source.counts, query)
    return replace(fitted, left_out=source.excluded | fitted.left_out)


def _why_empty(service: Service, query: BoardQuery) -> str:
    others = pools(service)
    judges = next((pool.judges for pool in others if pool.name == query.pool), None)
    if judges:
        return f"The pool {query.pool} has no human votes. Name one of its judges: {first_few(judges)}."
    rated = [pool.name for pool in others if not holds_labels(service, pool.name)]
    elsewhere = f"Pools with votes: {first_few(rated)}." if rated else TRY_THE_DEMO
    return f"The pool {query.pool} has no votes yet. {elsewhere}"
