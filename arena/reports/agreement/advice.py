"""Which judge to use: the best, the cheapest that is about as good, and whether a panel would be better."""

from collections.abc import Sequence

from typing_extensions import TypedDict

from arena.findings.phrases import figure, in_percent, percent_of
from arena.ratings.winner import SIDE_SCORES, TIE, A, B
from arena.reports.agreement.judge_card import Card, accuracy
from arena.reports.agreement.matching import Match
from arena.wording import dollars
from arena_benchmarks.errors import first_few
from arena_benchmarks.records import Interval
from arena_benchmarks.stats.agreement import Mean, clustered_mean, needed_for

ENOUGH = needed_for(0.1)
MARGIN = 0.05  # of accuracy: a judge is about as good when it is shown to be less than this behind


class Panel(TypedDict):
    """The majority of the judges, on the votes that all of them met."""

    judges: list[str]
    accuracy: float
    accuracy_interval: Interval
    n: int
    best_member: str
    lead: float  # over that member
    lead_interval: Interval


def ranked(cards: Sequence[Card]) -> list[Card]:
    """By accuracy. Last come those that may be guessing, and those that met few votes and may be lucky."""

    def place(card: Card) -> tuple[bool, bool, float, str]:
        if (found := card.agreement.accuracy) is None:
            return True, True, 1, card.judge
        return card.may_be_guessing, found.n < ENOUGH, -found.value, card.judge

    return sorted(cards, key=place)


def lead(matches: Sequence[Match], others: Sequence[Match]) -> Mean | None:
    """The paired difference in accuracy, on the votes that both met."""
    theirs = {found.human.vote_id: found.credit for found in others if found.counts}
    shared = (found for found in matches if found.human.vote_id in theirs)
    return clustered_mean(
        ((one.human.cluster, one.credit - theirs[one.human.vote_id]) for one in shared), (-1, 1)
    )


def cheapest_as_good(cards: Sequence[Card]) -> tuple[Card | None, str]:
    """Of ranked cards, and a sentence on it. None where the costs or the votes cannot tell."""
    best, within = cards[0], f"within {100 * MARGIN:g} points of it"
    priced = sorted(
        (card for card in cards if card.usd_per_1000 is not None and not card.may_be_guessing),
        key=lambda card: card.usd_per_1000 or 0,
    )
    if len(priced) < 2 or best.usd_per_1000 is None:
        return None, ""
    unsettled = []
    for card in (card for card in priced if (card.usd_per_1000 or 0) < best.usd_per_1000):
        gap = lead(card.asked, best.asked)
        if gap and gap.interval[0] > -MARGIN:
            costs = f"{dollars(card.usd_per_1000)} against {dollars(best.usd_per_1000)} per 1,000 verdicts"
            return card, f" {card.judge} is the cheapest shown to be {within}, at {costs}."
        if not gap or gap.interval[1] >= -MARGIN:
            unsettled.append(card.judge)
    if unsettled:
        return (
            None,
            f" Whether the cheaper {first_few(unsettled)} is {within} needs more votes to tell.",
        )
    return best, f" No judge that is known to cost less is {within}."


def panel_of(members: Sequence[Card]) -> Panel | None:
    """It goes by majority, as a panel does in `judge_pairwise`."""
    if len(members) < 2:
        return None
    met = [{one.human.vote_id: one for one in card.asked if one.human.side != TIE} for card in members]
    shared = sorted(set(met[0]).intersection(*met))
    majority = []
    for vote_id in shared:
        tilt = sum(SIDE_SCORES[own[vote_id].judged] - 0.5 for own in met)
        first = met[0][vote_id]
        majority.append(Match(first.human, first.judge, A if tilt > 0 else B if tilt < 0 else TIE))
    credits = [sum(own[vote_id].credit for vote_id in shared) for own in met]
    best = members[credits.index(max(credits))]
    share, gap = accuracy(majority), lead(majority, best.asked)
    if share is None or gap is None:
        return None
    return Panel(
        judges=[card.judge for card in members],
        accuracy=share.value,
        accuracy_interval=share.interval,
        n=share.n,
        best_member=best.judge,
        lead=gap.value,
        lead_interval=gap.interval,
    )


def about_panel(panel: Panel) -> str:
    low, high = panel["lead_interval"]
    how = "worse than" if high < 0 else "better than" if low > 0 else "not shown to differ from"
    return (
        f"A panel of {first_few(panel['judges'])} is {how} its best member, {panel['best_member']}: its "
        f"majority has an accuracy of {percent_of(panel['accuracy'], panel['accuracy_interval'])}, a "
        f"difference of {figure(100 * panel['lead'], in_percent(panel['lead_interval']))} points."
    )
