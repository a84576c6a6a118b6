"""The figures of one judge against people."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from operator import eq
from typing import cast

from typing_extensions import TypedDict

from arena.calls.ledger import total_cost
from arena.findings.phrases import share_fields
from arena.ratings import bradley_terry
from arena.ratings.table import Votes
from arena.ratings.winner import A, B
from arena.reports.agreement import bias
from arena.reports.agreement.matching import Match, is_open, match
from arena.reports.columns import Column, Score
from arena.reports.correlation.validity import Fit, fit
from arena.settings import Settings
from arena.votes.ballot import Ballot
from arena_benchmarks.records import Interval
from arena_benchmarks.stats.agreement import Mean, clustered_mean, kappa
from arena_benchmarks.stats.intervals import Z


class AgreementFigures(TypedDict):
    """Each count is [so many, of so many]."""

    n: int
    accuracy: float | None  # on every vote in which the person picked a side, with the other's tie as half
    accuracy_interval: Interval | None
    accuracy_n: int
    agreement: float | None
    agreement_interval: Interval | None
    agreement_count: list[int]
    agreement_no_ties: float | None
    agreement_no_ties_interval: Interval | None
    agreement_no_ties_count: list[int]
    kappa: float | None
    kappa_interval: Interval | None
    # Only on labels: of people's passes the share passed, and of their fails the share failed.
    true_positive_rate: float | None
    true_positive_rate_interval: Interval | None
    true_positive_rate_count: list[int]
    true_negative_rate: float | None
    true_negative_rate_interval: Interval | None
    true_negative_rate_count: list[int]


class BoardCorrelation(TypedDict):
    n: int
    spearman: float | None
    pearson: float | None
    kendall: float | None
    intervals: dict[str, Interval | None]


class JudgeFigures(AgreementFigures):
    judge: str  # as name@3f2a where it has several versions
    no_verdict: int  # votes that it left undecided or unreadable. Only `accuracy` has them, each as half
    first_position_rate: float | None
    first_position_rate_interval: Interval | None
    first_position_rate_count: list[int]
    order_flip_rate: float | None
    order_flip_rate_interval: Interval | None
    order_flip_rate_count: list[int]
    leaderboard_correlation: BoardCorrelation
    bias: dict[str, bias.LeaningFigures | None]
    family: list[str]
    usd_per_1000: float | None


@dataclass(frozen=True, slots=True)
class Agreement:
    n: int
    accuracy: Mean | None
    all: Mean | None
    no_ties: Mean | None  # without the comparisons in which either side tied
    kappa: tuple[float, Interval] | None  # over first, second and tie
    true_positive_rate: Mean | None
    true_negative_rate: Mean | None

    def as_json(self) -> AgreementFigures:
        value, interval = self.kappa or (None, None)
        shares = share_fields("agreement", self.all) | share_fields("agreement_no_ties", self.no_ties)
        shares |= share_fields("true_positive_rate", self.true_positive_rate)
        shares |= share_fields("true_negative_rate", self.true_negative_rate)
        found = self.accuracy
        shares |= {"accuracy": found and found.value, "accuracy_interval": found and found.interval}
        shares |= {"accuracy_n": found.n if found else 0, "kappa": value, "kappa_interval": interval}
        return cast(AgreementFigures, {"n": self.n, **shares})


@dataclass(frozen=True, slots=True)
class Card:
    judge: str
    matches: list[Match]
    asked: list[Match]  # those, and the votes that it gave no verdict on
    agreement: Agreement
    boards: Fit  # its leaderboard against people's, on the battles that both decided
    first_position: Mean | None
    order_flips: Mean | None
    merged: bool  # so the first position is the file's, not the judge's
    leanings: dict[str, bias.Leaning | None]
    kin: list[str]
    usd_per_1000: float | None

    @property
    def may_be_guessing(self) -> bool:
        """Where people passed nearly all, so that passing everything looks accurate, kappa shows it."""
        of_passes = any(one.is_pass_or_fail for one in self.matches[:1])
        return of_passes and self.agreement.kappa is not None and self.agreement.kappa[1][0] <= 0

    def as_json(self) -> JudgeFigures:
        figures = {
            "judge": self.judge,
            "no_verdict": len(self.asked) - len(self.matches),
            **self.agreement.as_json(),
            **share_fields("first_position_rate", self.first_position),
            **share_fields("order_flip_rate", self.order_flips),
            "leaderboard_correlation": self.boards.as_json(),
            "bias": {kind: leaning and leaning.as_json() for kind, leaning in self.leanings.items()},
            "family": self.kin,
            "usd_per_1000": self.usd_per_1000,
        }
        return cast(JudgeFigures, figures)


def accuracy(matches: Iterable[Match]) -> Mean | None:
    """It covers every vote in which the person picked a side, so that calling ties gains a judge nothing."""
    return clustered_mean((found.human.cluster, found.credit) for found in matches if found.counts)


def agreement(matches: Sequence[Match]) -> Agreement:
    def share(among: Iterable[Match]) -> Mean | None:
        return clustered_mean((found.human.cluster, eq(*found.outcomes)) for found in among)

    people, judge = ([found.outcomes[who] for found in matches] for who in (0, 1))
    beyond_chance = kappa(people, judge, [found.human.cluster for found in matches])
    return Agreement(
        len(matches),
        accuracy(matches),
        share(matches),
        share(found for found in matches if found.decisive),
        beyond_chance,
        *_rates(matches),
    )


def _rates(matches: Sequence[Match]) -> tuple[Mean | None, Mean | None]:
    labels = [found for found in matches if found.human.score is not None]
    passes, fails = (
        clustered_mean(
            (found.human.cluster, found.judged == side) for found in labels if found.human.side == side
        )
        for side in (A, B)
    )
    return passes, fails


def peoples_agreement(pairs: Sequence[Match]) -> Agreement:
    """Neither of two people is the judge, so for their accuracy each takes that part in turn."""
    both = [*pairs, *(Match(pair.judge, pair.human, pair.judge.side_of(pair.human)) for pair in pairs)]
    passes, fails = _rates(both)
    return replace(
        agreement(pairs), accuracy=accuracy(both), true_positive_rate=passes, true_negative_rate=fails
    )


def judge_card(
    name: str, label: str, verdicts: Sequence[Ballot], people: Sequence[Ballot], settings: Settings
) -> Card:
    """`verdicts` may start with those of `open_ballots`."""
    asked = match(people, verdicts)
    matches = [found for found in asked if not found.is_open]
    usd = total_cost(verdict.cost_usd for verdict in verdicts)
    per_1000 = None if usd is None else 1000 * usd / len(verdicts)
    verdicts = [verdict for verdict in verdicts if not is_open(verdict)]
    shown = [verdict for verdict in verdicts if verdict.score is None]  # one answer has no side to lean to
    paired = matches if shown else []
    kin = bias.kin_of(name, {model for found in paired for model in found.human.models}, settings)
    leanings = {
        "position": bias.position(shown, paired),
        "length": bias.length(paired),
        "family": bias.own_family(paired, kin),
    }
    # A verdict counts once on the judge's board, however many people voted on its battle.
    judges_board = _board({id(found.judge): found.judge for found in matches}.values())
    peoples_board = _board(found.human for found in matches)
    boards = fit(judges_board, peoples_board, peoples_board.ranked())
    order = bias.first_position_rate(shown), bias.order_flips(shown), bias.are_merged(shown)
    figures = replace(agreement(matches), accuracy=accuracy(asked))
    return Card(label, matches, asked, figures, boards, *order, leanings, kin, per_1000)


def _board(ballots: Iterable[Ballot]) -> Column:
    tallies: dict[tuple[str, str], list[int]] = defaultdict(lambda: [0, 0, 0])
    for ballot in ballots:
        if ballot.models[0] != ballot.models[1]:
            tallies[ballot.models][ballot.side] += 1
    if not tallies:
        return Column("", {})
    columns = [*zip(*tallies, strict=True), *zip(*tallies.values(), strict=True)]
    fitted = bradley_terry.fit(Votes.from_counts(columns))
    halves = Z * bradley_terry.POINTS * fitted.covariance.diagonal() ** 0.5
    rated = zip(fitted.models, fitted.ratings.round(6), halves, strict=True)  # rounded, so that equals tie
    return Column("", {model: Score(rating, (rating - half, rating + half)) for model, rating, half in rated})
