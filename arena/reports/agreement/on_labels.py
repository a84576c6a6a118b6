"""Judges against people's labels. A pass stands for side A, so that the figures of pairs serve."""

from collections.abc import Mapping, Sequence

from arena.findings.document import Table
from arena.findings.phrases import figure, fraction, percent
from arena.reports.agreement.judge_card import Agreement, Card
from arena.versions import Version
from arena.votes.ballot import Ballot
from arena.votes.counts import PEOPLE
from arena.votes.scales import PASS_FAIL, bounds_of, share_of
from arena.wording import dollars
from arena_benchmarks.records import Interval


def put_on_one_scale(
    ballots: Mapping[Version, Sequence[Ballot]], whole: Mapping[Version, Sequence[Ballot]]
) -> Interval:
    """Gives each label its side and, if people graded, its share of the scale. Returns people's scale.

    The scales come from the `whole` pool, since a harsh voter or a hard category may never reach the top.
    """
    stated = [bounds_of(found) for found in whole.values() if (found[0].detail or {}).get("bounds")]
    theirs = bounds_of(whole.get(PEOPLE, ()), stated)
    for rater, found in ballots.items():
        bounds = theirs if rater == PEOPLE else bounds_of(whole.get(rater, found), [theirs])
        for label in found:
            share = share_of(label, bounds)
            label.detail = {**(label.detail or {}), "said": _said(label)}
            label.winner = "a" if share > 0.5 else "b" if share < 0.5 else "tie"
            if theirs != PASS_FAIL:
                label.detail |= {"share": share, "grade": round(share * (theirs[1] - theirs[0]))}
    return theirs


def _said(label: Ballot) -> str:
    return {"a": "pass", "b": "fail"}.get(label.winner, f"{label.score:.3g}")


def label_table(cards: Sequence[Card], ceiling: Agreement, bounds: Interval) -> Table:
    def cells(found: Agreement) -> list[str]:
        rates = (found.true_positive_rate, found.true_negative_rate)
        return [
            f"{found.n:,}",
            percent(found.accuracy),
            *([] if bounds == PASS_FAIL else [percent(found.all)]),
            *(f"{percent(rate)}, {fraction(rate)}" if rate else "–" for rate in rates),
            figure(*found.kappa, 2) if found.kappa else "–",
        ]

    rows = [[card.judge, *cells(card.agreement), dollars(card.usd_per_1000)] for card in cards]
    if ceiling.n:
        rows.append(["People with each other", *cells(ceiling), "–"])
    note = (
        "Brackets hold 95% intervals. True positives are the share of people's passes that the judge passed, "
        "and true negatives the share of their fails that it failed. A grade above the middle of its scale "
        "counts as a pass, and one below as a fail."
    )
    if bounds != PASS_FAIL:
        note += (
            f" People's grades are taken to run from {bounds[0]:g} to {bounds[1]:g}. Accuracy is 100% less "
            "the mean distance from their grade, as a share of the scale."
        )
    columns = ["Judge", "n", "Accuracy", *([] if bounds == PASS_FAIL else ["Same grade"])]
    columns += ["True positives", "True negatives", "Kappa", "Per 1,000"]
    return Table("Agreement with people", columns, rows, note)
