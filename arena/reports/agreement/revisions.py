"""Did the edit help? A judge's version against the one before it, on the votes that both met."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from typing_extensions import TypedDict

from arena.findings.phrases import figure, in_percent, p_value
from arena.reports.agreement.judge_card import Card
from arena.reports.agreement.matching import Match
from arena.store.encoding import digest
from arena.versions import Version
from arena.votes.ballot import Ballot
from arena.wording import count
from arena_benchmarks.records import Interval
from arena_benchmarks.stats.paired import Decision, compare_scores, decide

Change = tuple[Match, Match]  # before and after


class Revision(TypedDict):
    """The difference in accuracy is paired, and each question counts once."""

    judge: str
    previous: str
    decision: Decision
    difference: float
    interval: Interval
    p_value: float
    n: int  # questions
    mended: int  # votes
    broke: int


@dataclass(frozen=True, slots=True)
class Revised:
    figures: Revision
    mended: list[Change]  # those that may be shown
    broke: list[Change]

    @property
    def sentence(self) -> str:
        found = self.figures
        p = p_value(found["p_value"])
        how = {"better": "is better than", "worse": "is worse than"}.get(found["decision"])
        return (
            f" {found['judge']} {how or 'is not shown to differ from'} the earlier {found['previous']}: "
            f"{figure(100 * found['difference'], in_percent(found['interval']))} points on "
            f"{count(found['n'], 'question')}, p {p if '<' in p else f'= {p}'}. "
            f"It mended {found['mended']:,} and broke {found['broke']:,}."
        )


def held_out(share: float) -> Callable[[Ballot], bool]:
    """By the question alone, so that it is the same after any import, and a larger share holds a smaller."""
    return lambda vote: int(digest(["holdout", vote.cluster])[:8], 16) < share * 16**8


def revisions(
    cards: Mapping[Version, Card], shown: Mapping[Version, Sequence[Match]], only: Version | None
) -> list[Revised]:
    """For each judge's newest version, or for `only`. `cards` are oldest first."""
    histories: dict[str, list[Version]] = defaultdict(list)
    for version in cards:
        if only is None or (version.name == only.name and only not in histories[version.name]):
            histories[version.name].append(version)
    found = []
    for *_, before, after in (history for history in histories.values() if len(history) > 1):
        if not (changes := _changes(cards[before].asked, cards[after].asked)):
            continue
        old, new = (_by_question([one[side] for one in changes]) for side in (0, 1))
        paired = compare_scores(old, new, (0, 1))
        mended, broke = _split(changes)
        figures = Revision(
            judge=cards[after].judge,
            previous=cards[before].judge,
            decision=decide(paired.interval),
            difference=paired.difference,
            interval=paired.interval,
            p_value=paired.p_value,
            n=paired.n,
            mended=len(mended),
            broke=len(broke),
        )
        found.append(Revised(figures, *_split(_changes(shown[before], shown[after]))))
    return found


def _changes(before: Sequence[Match], after: Sequence[Match]) -> list[Change]:
    earlier = {one.human.vote_id: one for one in before if one.counts}
    return [(earlier[one.human.vote_id], one) for one in after if one.human.vote_id in earlier]


def _split(changes: Sequence[Change]) -> tuple[list[Change], list[Change]]:
    mended = [(before, after) for before, after in changes if after.credit > before.credit]
    return mended, [(before, after) for before, after in changes if after.credit < before.credit]


def _by_question(matches: Sequence[Match]) -> dict[str, float]:
    credits = defaultdict(list)
    for one in matches:
        credits[str(one.human.cluster)].append(one.credit)
    return {question: fmean(values) for question, values in credits.items()}
