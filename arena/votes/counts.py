"""Reads the running counts of votes, which cost the same however many votes there are."""

from collections import defaultdict
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Text, cast, func, select, type_coerce
from sqlmodel import col

from arena.service import Service
from arena.store.columns import AnyText
from arena.store.votes import HUMAN, PairCount

_VOTES = col(PairCount.wins_a) + col(PairCount.wins_b) + col(PairCount.ties)
_BETWEEN = "\uffff|"  # AnyText stores no such text


class PairTally(NamedTuple):
    model_a: str  # the earlier name, whichever was shown first
    model_b: str
    wins_a: int
    wins_b: int
    ties: int


@dataclass(frozen=True)
class Pool:
    name: str
    votes: int  # by people, excluded ones too
    judges: dict[str, int]  # each judge's number of verdicts


def pools(service: Service) -> list[Pool]:
    """Every pool that holds a vote, by name."""
    found: dict[str, dict[str, int]] = defaultdict(dict)
    for pool, judge, votes in _totals(service, [PairCount.pool, PairCount.judge]):
        found[pool][judge] = int(votes)
    return [Pool(name, judges.pop(HUMAN, 0), judges) for name, judges in sorted(found.items())]


def pair_counts(service: Service, pool: str, judge: str = HUMAN) -> list[PairTally]:
    """The votes that cleaning has not excluded, per unordered pair of models."""
    return list(map(PairTally._make, zip(*pair_columns(service, pool, judge), strict=True)))


def pair_columns(service: Service, pool: str, judge: str) -> list[list[Any]]:
    """The same, as one list for each field of PairTally."""
    # Every board reads these, so they come as one text. Thousands of rows take far longer, the more so while
    # a background refit competes for the interpreter between each two of them.
    cells: list[ColumnElement[str]] = [cast(getattr(PairCount, name), Text) for name in PairTally._fields]
    row = reduce(lambda left, right: left + _BETWEEN + right, cells)
    query = select(type_coerce(func.aggregate_strings(row, _BETWEEN), AnyText)).select_from(PairCount)
    with service.store.read() as session:
        text = session.scalar(query.filter_by(pool=pool, judge=judge, excluded="").where(_VOTES > 0))
    found = text.split(_BETWEEN) if text else []
    return [found[::5], found[1::5], *(list(map(int, found[place::5])) for place in (2, 3, 4))]


def excluded_counts(service: Service, pool: str, judge: str = HUMAN) -> dict[str, int]:
    """How many votes are left out, by reason."""
    marked = (col(PairCount.pool) == pool) & (col(PairCount.judge) == judge) & (col(PairCount.excluded) > "")
    return {reason: int(votes) for reason, votes in _totals(service, [PairCount.excluded], marked)}


def _totals(service: Service, by: list[Any], *conditions: ColumnElement[bool]) -> list[Any]:
    total = func.sum(_VOTES)
    query = select(*by, total).where(*conditions).group_by(*by).having(total > 0).order_by(*by)
    with service.store.read() as session:
        return list(session.connection().execute(query))
