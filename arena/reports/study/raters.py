"""How far a study's raters agree, and who stands out."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import permutations
from statistics import median

from typing_extensions import TypedDict

from arena.store.studies import PAIRWISE, PASS_FAIL
from arena.studies.design import range_of
from arena.studies.owning import RaterView
from arena.studies.results import Rated
from arena_benchmarks.records import Interval
from arena_benchmarks.stats.agreement import clustered_mean
from arena_benchmarks.stats.paired import mcnemar
from arena_benchmarks.stats.reliability import falls_short, krippendorff_alpha

AT_RANDOM = "agrees far less than the others do, as if at random"
ONE_SIDE = "favours one side"
SIDE_P = 0.002  # each rater is tested, so an honest one must seldom be named


class RaterRow(TypedDict):
    voter: str
    name: str
    votes: int
    skipped: int
    agreement: float | None  # with each other vote on the same pair; of grades, 1 less the gap's share
    agreement_interval: Interval | None
    chance: float | None  # the agreement that their votes would have if shuffled
    compared: int
    left_share: float | None  # of their votes for a side, those for A
    left_interval: Interval | None
    median_seconds: float | None
    stands_out: list[str]


def _by_task(votes: Sequence[Rated]) -> list[list[Rated]]:
    found = defaultdict(list)
    for vote in votes:
        found[vote.task].append(vote)
    return [found[task] for task in sorted(found, key=lambda task: (found[task][0].prompt.position, task))]


def _for(model: str, vote: Rated) -> float:
    assert vote.value is not None
    return vote.value if vote.models[0] == model else 1 - vote.value


def alpha_of(votes: Sequence[Rated], scale: str) -> tuple[float, Interval] | None:
    """A pair's categories are a win for the earlier name, a loss and a tie, whichever side it was on."""
    units = (
        (same[0].prompt.position, [_for(min(vote.models), vote) for vote in same]) for same in _by_task(votes)
    )
    return krippendorff_alpha(units, numeric=scale not in (PAIRWISE, PASS_FAIL))


def rater_rows(votes: Sequence[Rated], raters: Sequence[RaterView], scale: str) -> list[RaterRow]:
    """The least agreeing come first."""
    low, high = range_of(scale)

    def alike(one: float, other: float) -> float:
        return float(one == other) if scale == PAIRWISE else 1 - abs(one - other) / (high - low)

    habits: dict[str, Counter[float]] = defaultdict(Counter)
    for vote in votes:
        habits[vote.voter][_for(vote.models[0], vote)] += 1
    met = []  # a rater, another, the prompt, their agreement, and that by chance
    for one, other in (pair for same in _by_task(votes) for pair in permutations(same, 2)):
        mine, theirs, habit = _for(one.models[0], one), _for(one.models[0], other), habits[one.voter]
        chance = sum(n * alike(value, theirs) for value, n in habit.items()) / habit.total()
        met.append((one.voter, other.voter, one.prompt.position, alike(mine, theirs), chance))

    rows = []
    for rater in (rater for rater in raters if rater["votes"] or rater["skipped"]):
        voter = rater["voter"]
        own = [(at, agreed, chance) for one, _, at, agreed, chance in met if one == voter]
        others = [
            (at, agreed - chance) for one, other, at, agreed, chance in met if voter not in (one, other)
        ]
        agreement = clustered_mean((at, agreed) for at, agreed, _ in own)
        theirs_ = [vote for vote in votes if vote.voter == voter]
        sided = [v for v in theirs_ if scale == PAIRWISE and v.value != 0.5]
        left = clustered_mean((vote.prompt.position, vote.value or 0.0) for vote in sided)
        flags = {
            AT_RANDOM: falls_short([(at, agreed - chance) for at, agreed, chance in own], others),
            ONE_SIDE: left and mcnemar(round(left.total), left.n - round(left.total)) < SIDE_P,
        }
        rows.append(
            RaterRow(
                voter=voter,
                name=rater["name"],
                votes=len(theirs_),
                skipped=rater["skipped"],
                agreement=agreement.value if agreement else None,
                agreement_interval=agreement.interval if agreement else None,
                chance=sum(chance for *_, chance in own) / len(own) if own else None,
                compared=len(own),
                left_share=left.value if left else None,
                left_interval=left.interval if left else None,
                median_seconds=median(vote.seconds or 0.0 for vote in theirs_) if theirs_ else None,
                stands_out=[why for why, holds in flags.items() if holds],
            )
        )
    return sorted(rows, key=lambda row: (row["agreement"] is None, row["agreement"] or 0))
