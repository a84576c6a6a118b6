"""A judge's leanings: how much more often than people it picks the first, the longer or its own kin's answer.

People on the same battles are the yardstick, since the longer answer may well be the better one.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from typing_extensions import TypedDict

from arena.ratings.winner import SIDES, TIE, A, B
from arena.reports.agreement.matching import Match
from arena.settings import Settings
from arena.votes.ballot import Ballot
from arena_benchmarks.records import Interval
from arena_benchmarks.stats.agreement import Mean, clustered_mean

SLIGHT = 0.05  # a leaning is clear when its whole interval lies beyond this
# The question; whether the judge picked the marked side; whether people did.
Pick = tuple[str | None, float, float]


class LeaningFigures(TypedDict):
    rate: float
    expected: float
    excess: float
    interval: Interval
    n: int
    clear: bool


@dataclass(frozen=True, slots=True)
class Leaning:
    judge: float
    expected: float
    excess: Mean
    lopsided: bool  # its mistakes go the way of the excess

    @property
    def clear(self) -> bool:
        low, high = self.excess.interval
        return self.lopsided and (low > SLIGHT or high < -SLIGHT)

    def as_json(self) -> LeaningFigures:
        excess = self.excess
        return LeaningFigures(
            rate=self.judge,
            expected=self.expected,
            excess=excess.value,
            interval=excess.interval,
            n=excess.n,
            clear=self.clear,
        )


def first_position_rate(verdicts: Sequence[Ballot]) -> Mean | None:
    """Of the calls in which the judge picked a side."""
    return clustered_mean((verdict.cluster, slot == A) for verdict in verdicts for slot in _slots(verdict))


def are_merged(verdicts: Sequence[Ballot]) -> bool:
    """Whether a file made one verdict of two orders, so that its order is not what the judge saw."""
    return any(verdict.flipped for verdict in verdicts)


def order_flips(verdicts: Sequence[Ballot]) -> Mean | None:
    """Of the battles judged in both orders, the share in which the order changed the verdict."""
    if are_merged(verdicts):
        return clustered_mean((verdict.cluster, verdict.flipped) for verdict in verdicts)
    both = (verdict for verdict in verdicts if verdict.orders)
    return clustered_mean(
        (one.cluster, sorted(one.orders or ()) not in (["a", "b"], ["tie", "tie"])) for one in both
    )


def position(verdicts: Sequence[Ballot], matches: Sequence[Match]) -> Leaning | None:
    """A judge that saw both orders needs no people: half of its picks should be the first answer."""
    both = [
        (verdict.cluster, slot == A, 0.5)
        for verdict in verdicts
        if verdict.orders
        for slot in _slots(verdict)
    ]
    merged = are_merged(verdicts)
    one = (found for found in matches if found.judge.orders is None and not merged)
    return _leaning([*both, *_picks(one, lambda found: A if found.judge.models == found.human.models else B)])


def length(matches: Sequence[Match]) -> Leaning | None:
    def longer(found: Match) -> int | None:
        a, b = found.human.lengths or (0, 0)
        return None if a == b else A if a > b else B

    return _leaning(list(_picks(matches, longer)))


def own_family(matches: Sequence[Match], kin: Sequence[str]) -> Leaning | None:
    def related(found: Match) -> int | None:
        a, b = (model in kin for model in found.human.models)
        return None if a == b else A if a else B

    return _leaning(list(_picks(matches, related)))


def kin_of(judge: str, models: Iterable[str], settings: Settings) -> list[str]:
    """The models with the judge's `family` setting, or whose names start with the same word."""

    def families(name: str) -> set[str]:
        configured = settings.models.get(name)
        family, model = (configured.family or "", configured.model) if configured else ("", name)
        return {family.lower(), _first_word(model)} - {""}

    return sorted(model for model in models if model == judge or families(model) & families(judge))


@cache
def _first_word(name: str) -> str:
    """gpt for openai/gpt-4o and gpt4_pair, but not for gpt4all."""
    return re.split(r"[-_ .:@]", name.rpartition("/")[2].lower())[0].rstrip("0123456789")


def _slots(verdict: Ballot) -> list[int]:
    slots = [verdict.side] if verdict.orders is None else [SIDES[pick] for pick in verdict.orders]
    return [slot for slot in slots if slot != TIE]


def _picks(matches: Iterable[Match], marked: Callable[[Match], int | None]) -> Iterator[Pick]:
    for found in matches:
        if found.decisive and (side := marked(found)) is not None:
            yield found.human.cluster, found.judged == side, found.human.side == side


def _leaning(picks: Sequence[Pick]) -> Leaning | None:
    excess = clustered_mean(((question, judge - people) for question, judge, people in picks), (-1.0, 1.0))
    if excess is None:
        return None
    rate = sum(judge for _, judge, _ in picks) / len(picks)
    return Leaning(rate, rate - excess.value, excess, _is_lopsided(picks, excess.value))


def _is_lopsided(picks: Sequence[Pick], excess: float) -> bool:
    """A careless judge drifts towards one half, which looks like a leaning. But it errs both ways alike."""
    towards = clustered_mean((question, judge) for question, judge, people in picks if people < 1)
    away = clustered_mean((question, 1 - judge) for question, judge, people in picks if people > 0)
    if towards is None or away is None:
        return True
    more, fewer = (towards, away) if excess > 0 else (away, towards)
    return more.value - fewer.value > math.hypot(
        more.value - more.interval[0], fewer.interval[1] - fewer.value
    )
