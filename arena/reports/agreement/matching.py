"""A pool's votes, and the pairs of them that are about the same battle."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import combinations
from typing import Any

from sqlalchemy import ColumnElement, func, select
from sqlmodel import col

from arena.errors import InputError
from arena.judging.battles import left_open
from arena.ratings.selection import CATEGORY_SEPARATOR
from arena.ratings.winner import TIE
from arena.reports.query import ReportQuery
from arena.service import Service
from arena.store.votes import HUMAN, LABEL, Battle, Vote
from arena.versions import Version
from arena.votes.ballot import Ballot
from arena.votes.reading import by_battle, comparable, meetings
from arena_benchmarks.errors import unknown

MAX_VOTERS = 50  # on one battle, for the ceiling: their pairs grow with the square
_NO_VERDICT = {"said": "nothing", "share": 0.5}


@dataclass(slots=True)
class Match:
    human: Ballot
    judge: Ballot
    judged: int  # the judge's pick, in the person's order

    @property
    def decisive(self) -> bool:
        return TIE not in (self.human.side, self.judged)

    @property
    def is_open(self) -> bool:
        return is_open(self.judge)

    @property
    def is_pass_or_fail(self) -> bool:
        return self.human.score is not None and self._grades is None

    @property
    def _grades(self) -> tuple[dict[str, Any], dict[str, Any]] | None:
        """Of labels, where people graded."""
        if self.human.score is None or "grade" not in (self.human.detail or ()):
            return None
        return self.human.detail or {}, self.judge.detail or {}

    @property
    def counts(self) -> bool:
        """Towards accuracy: the person picked a side, or gave a grade."""
        return self.human.side != TIE or self._grades is not None

    @property
    def outcomes(self) -> tuple[int, int]:
        """The person's and the judge's."""
        grades = self._grades
        return (grades[0]["grade"], grades[1]["grade"]) if grades else (self.human.side, self.judged)

    @property
    def is_opposed(self) -> bool:
        return self.credit < 0.8 if self._grades else self.decisive and self.judged != self.human.side

    @property
    def is_lenient(self) -> bool:
        """Of labels: the judge thought better of the answer than the person did."""
        grades = self._grades
        return grades[1]["share"] > grades[0]["share"] if grades else self.judge.winner == "a"

    @property
    def credit(self) -> float:
        """Where it counts. A judge's tie is worth what a coin would be."""
        if grades := self._grades:
            return 1 - abs(grades[0]["share"] - grades[1]["share"])
        return 0.5 if self.judged == TIE else float(self.judged == self.human.side)


def load_ballots(
    service: Service, pool: str, query: ReportQuery, labels: bool = False
) -> dict[Version, list[Ballot]]:
    """By judge, or PEOPLE. Excluded votes are left out, and counts, which name no battle."""
    wanted = [col(Vote.pool) == pool, col(Vote.excluded) == (LABEL if labels else None), col(Vote.count) == 1]
    ballots = defaultdict(list)
    for ballot in comparable(service.store, *wanted, *_filters(service, pool, query)):
        if ballot.judge or not query.voters or fnmatchcase(ballot.voter or "", query.voters):
            ballots[Version(ballot.judge or HUMAN, ballot.judge_version or "")].append(ballot)
    return ballots


def open_ballots(service: Service, pool: str, query: ReportQuery) -> dict[Version, list[Ballot]]:
    """A tie in place of each verdict that a judge left undecided or unreadable."""
    if not (left := left_open(service, pool)):
        return {}
    wanted = select(col(Battle.id), col(Battle.key)).filter_by(pool=pool)
    with service.store.read() as session:
        keys = {row.id: row.key for row in session.execute(wanted.where(*_filters(service, pool, query)))}
    return {
        judge: [
            Ballot("", "", "tie", id=battle, battle_key=keys[battle], detail=_NO_VERDICT, cost_usd=usd)
            for battle, usd in costs.items()
            if battle in keys
        ]
        for judge, costs in left.items()
    }


def is_open(verdict: Ballot) -> bool:
    """The judge was asked, and gave none."""
    return verdict.detail is _NO_VERDICT


def _filters(service: Service, pool: str, query: ReportQuery) -> Iterator[ColumnElement[bool]]:
    if query.turn is not None:
        yield col(Battle.turn) == query.turn
    if query.category:
        yield col(Battle.category).in_(_category_labels(service, pool, query.category))


def counted_votes(service: Service, pool: str) -> int:
    """How many votes the pool holds only as counts."""
    wanted = select(func.sum(col(Vote.count))).where(col(Vote.pool) == pool, col(Vote.count) > 1)
    with service.store.read() as session:
        return session.scalar(wanted) or 0


def _category_labels(service: Service, pool: str, category: str) -> list[str]:
    """A label may name several categories."""
    with service.store.read() as session:
        labels = session.scalars(select(col(Battle.category)).where(col(Battle.pool) == pool).distinct())
        names = {label: label.casefold().split(CATEGORY_SEPARATOR) for label in labels if label}
    found = [label for label in names if category.strip().casefold() in names[label]]
    if not found:
        raise InputError(unknown("category", category, {name for label in names for name in names[label]}))
    return found


def match(people: Sequence[Ballot], verdicts: Sequence[Ballot]) -> list[Match]:
    """Each person's vote, once, against the judge's latest verdict on that battle."""
    return [Match(vote, met[-1], vote.side_of(met[-1])) for vote, met in meetings(people, verdicts)]


def match_people(people: Sequence[Ballot]) -> Iterator[Match]:
    """Every pair of votes that two people cast on one battle."""
    for votes in by_battle(vote for vote in people if vote.question is not None).values():
        for first, second in combinations(votes[:MAX_VOTERS], 2):
            # Unnamed voters may be one person, unless the source says that they voted on one battle.
            named = None not in (first.voter, second.voter)
            if first.voter != second.voter if named else first.id == second.id:
                yield Match(first, second, first.side_of(second))
