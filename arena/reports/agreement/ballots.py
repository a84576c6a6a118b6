"""A pool's votes, by people and by judges, and which of them are about the same battle."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import combinations

from sqlalchemy import func, select
from sqlmodel import col

from arena.errors import InputError
from arena.ratings.selection import CATEGORY_SEPARATOR
from arena.reports.query import ReportQuery
from arena.service import Service
from arena.store.votes import HUMAN, Battle, Vote
from arena_benchmarks.errors import unknown

A, B, TIE = 0, 1, 2
SIDES = {"a": A, "b": B, "tie": TIE, "both_bad": TIE}
MAX_VOTERS = 50  # on one battle, for the ceiling: their pairs grow with the square


@dataclass(slots=True)
class Ballot:
    """One vote or verdict, with the pair in the order that its rater saw."""

    battle_id: str
    question: str | None
    turn: int
    models: tuple[str, str]
    lengths: tuple[int, int] | None
    side: int
    voter: str | None = None
    orders: Sequence[str] | None = None  # the slot picked in each order; empty where no pair was shown
    cost_usd: float | None = None
    flipped: bool = False  # its source says that two orders disagreed, but not how

    @property
    def cluster(self) -> str:
        return self.question or self.battle_id

    @property
    def key(self) -> Hashable:
        """Equal for the same battle, whichever way round it was shown."""
        first, second = self.models
        if self.question is None or first == second:
            return self.battle_id
        return self.question, self.turn, min(first, second), max(first, second)

    def side_of(self, other: "Ballot") -> int:
        """The other's pick, in this ballot's order."""
        return other.side if other.side == TIE or other.models == self.models else 1 - other.side

    def may_have_texts_of(self, other: "Ballot") -> bool:
        """A prompt that two models answer a second time makes another battle."""
        if self.lengths is None or other.lengths is None:
            return True
        return self.lengths == (other.lengths if other.models == self.models else other.lengths[::-1])


@dataclass(slots=True)
class Match:
    human: Ballot
    judge: Ballot
    judged: int  # the judge's pick, in the person's order

    @property
    def decisive(self) -> bool:
        return TIE not in (self.human.side, self.judged)


def load_ballots(service: Service, pool: str, query: ReportQuery) -> dict[str, list[Ballot]]:
    """By judge, with people's under HUMAN. Excluded votes are left out, and counts, which name no battle."""
    battle = (
        Battle.id,
        Battle.question,
        Battle.turn,
        Battle.model_a,
        Battle.model_b,
        Battle.style_a,
        Battle.style_b,
    )
    vote = (Vote.judge, Vote.voter, Vote.winner, Vote.detail, Vote.cost_usd)
    wanted = select(*map(col, (*battle, *vote))).join_from(Vote, Battle).order_by(col(Vote.id))
    wanted = wanted.where(col(Vote.pool) == pool, col(Vote.excluded).is_(None), col(Vote.count) == 1)
    if query.turn is not None:
        wanted = wanted.where(col(Battle.turn) == query.turn)
    if query.category:
        wanted = wanted.where(col(Battle.category).in_(_category_labels(service, pool, query.category)))
    ballots: dict[str, list[Ballot]] = defaultdict(list)
    with service.store.read() as session:
        for row in session.connection().execute(wanted):
            battle_id, question, turn, a, b, style_a, style_b, judge, voter, winner, detail, cost = row
            if judge == HUMAN and query.voters and not fnmatchcase(voter or "", query.voters):
                continue
            lengths = (style_a[0], style_b[0]) if style_a and style_b else None
            orders, flipped = (detail.get("orders"), "inconsistent" in detail) if detail else (None, False)
            ballots[judge].append(
                Ballot(
                    battle_id, question, turn, (a, b), lengths, SIDES[winner], voter, orders, cost, flipped
                )
            )
    return ballots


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
    by_id = {verdict.battle_id: verdict for verdict in verdicts}
    by_key = _by_key(verdicts[::-1])
    matches = []
    for vote in people:
        verdict = by_id.get(vote.battle_id) or next(
            filter(vote.may_have_texts_of, by_key.get(vote.key, ())), None
        )
        if verdict:
            matches.append(Match(vote, verdict, vote.side_of(verdict)))
    return matches


def match_people(people: Sequence[Ballot]) -> Iterator[Match]:
    """Every pair of votes that two people cast on one battle."""
    for votes in _by_key([vote for vote in people if vote.question is not None]).values():
        for first, second in combinations(votes[:MAX_VOTERS], 2):
            # Unnamed voters may be one person, unless the source says that they voted on one battle.
            named = None not in (first.voter, second.voter)
            two_people = first.voter != second.voter if named else first.battle_id == second.battle_id
            if two_people and first.may_have_texts_of(second):
                yield Match(first, second, first.side_of(second))


def _by_key(ballots: Sequence[Ballot]) -> dict[Hashable, list[Ballot]]:
    groups = defaultdict(list)
    for ballot in ballots:
        groups[ballot.key].append(ballot)
    return groups
