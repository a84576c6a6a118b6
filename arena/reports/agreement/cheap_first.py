"""The cheapest cascade of judges that keeps an agreement: fitted on some votes, tried on the rest."""

import json
import math
from collections.abc import Callable, Mapping

import numpy as np
from typing_extensions import TypedDict

from arena.findings.document import Listing, Part, Table
from arena.findings.phrases import percent_of
from arena.ratings.winner import TIE
from arena.reports.agreement.judge_card import Card
from arena.service import Service
from arena.votes.ballot import Ballot
from arena.wording import count, dollars
from arena_benchmarks.errors import first_few
from arena_benchmarks.records import Interval
from arena_benchmarks.stats import escalation
from arena_benchmarks.stats.agreement import clustered_mean
from arena_judges.chat import Usage

USUAL_HOLDOUT = 0.4
MAX_JUDGES = 8  # every order of three of them is tried
_USUAL_VERDICT = Usage(1000, 100)  # tokens; only to put judges in order of price


class Step(TypedDict):
    judge: str
    threshold: float  # it decides at this confidence or more
    asked: float  # the share of the held-out votes


class CheapFirst(TypedDict):
    """Each figure is of the held-out votes. `steps` is empty where no judge is shown to keep the target."""

    target: float
    steps: list[Step]
    fitted_on: int
    n: int
    decided: float  # a share of n
    undecided: int
    agreement: float | None  # on those decided
    agreement_interval: Interval | None
    met: bool
    usd_per_1000: float | None
    settings: str | None  # the [judges.NAME] table that runs it


def cheap_first(
    service: Service, cards: Mapping[str, Card], target: float, is_held: Callable[[Ballot], bool]
) -> tuple[CheapFirst, list[str]]:
    """`cards` hold each judge's version in use on all the votes, by name. Also gives warnings."""
    cards = dict(sorted(cards.items(), key=lambda one: -len(one[1].matches))[:MAX_JUDGES])
    votes = {one.human.vote_id: one.human for card in cards.values() for one in card.asked if one.counts}
    fitting, held = ([vote for vote in votes.values() if is_held(vote) == side] for side in (False, True))
    found = CheapFirst(
        target=target,
        steps=[],
        fitted_on=len(fitting),
        n=len(held),
        decided=0.0,
        undecided=len(held),
        agreement=None,
        agreement_interval=None,
        met=False,
        usd_per_1000=None,
        settings=None,
    )
    if not (fitting and held):
        return found, []
    costs, warnings = _costs(service, cards)
    if unsure := [
        name for name, card in cards.items() if all(m.judge.confidence is None for m in card.matches)
    ]:
        warnings.append(
            f"No confidence is on record for {first_few(unsure)}, which can only take all that is left. Set "
            "confidence = true under [judges.NAME], or import verdicts with a confidence column."
        )
    fit_on, try_on = (
        {name: _record(card, part, costs[name]) for name, card in cards.items()} for part in (fitting, held)
    )
    # Rounded down, so that the table as printed is what was tried.
    cascade = {name: math.floor(1e6 * at) / 1e6 for name, at in escalation.fit(fit_on, target).items()}
    if not cascade:
        return found, warnings
    outcome = escalation.follow(cascade, try_on)
    agreed = clustered_mean((held[at].cluster, outcome.agrees[at]) for at in np.flatnonzero(outcome.decided))
    found["steps"] = [
        Step(judge=name, threshold=at, asked=outcome.asked[name]) for name, at in cascade.items()
    ]
    found["decided"], found["undecided"] = float(outcome.decided.mean()), int((~outcome.decided).sum())
    if agreed:
        found["agreement"], found["agreement_interval"] = agreed.value, agreed.interval
        found["met"] = agreed.value >= target
    if all(cards[name].usd_per_1000 is not None for name in cascade):
        found["usd_per_1000"] = sum(outcome.asked[name] * (cards[name].usd_per_1000 or 0) for name in cascade)
    names = json.dumps(list(cascade), ensure_ascii=False)
    found["settings"] = f"[judges.cheap-first]\ncascade = {names}\nthresholds = {list(cascade.values())}\n"
    own = service.settings.judges
    if lacking := [name for name, at in cascade.items() if at and not (name in own and own[name].confidence)]:
        warnings.append(
            f"To run the cascade, give {first_few(lacking)} a [judges.NAME] with confidence = true. "
            "Then judge the pool with it and fit again, since a threshold holds only for its own prompt."
        )
    return found, warnings


def _record(card: Card, votes: list[Ballot], cost: float) -> escalation.Record:
    met = {one.human.vote_id: one for one in card.matches if one.judged != TIE or one.judge.score is not None}
    found = [met.get(vote.vote_id) for vote in votes]
    confidence = [(one.judge.confidence or 0.0) if one else escalation.ABSTAINS for one in found]
    return escalation.Record(
        np.array(confidence), np.array([one.credit if one else 0.0 for one in found]), cost
    )


def _costs(service: Service, cards: Mapping[str, Card]) -> tuple[dict[str, float], list[str]]:
    """What the verdicts cost, else the configured prices, else a guess that the better is the dearer."""
    recorded = {name: card.usd_per_1000 for name, card in cards.items()}
    priced = {
        name: service.models.get(name).cost(_USUAL_VERDICT)
        for name in service.models.names()
        if name in cards
    }
    for costs in (recorded, priced):
        if len(known := {name: usd for name, usd in costs.items() if usd is not None}) == len(cards):
            return known, []
    order = sorted(cards, key=lambda name: sum(one.credit for one in cards[name].matches if one.counts))
    guess = (
        f"Not every judge has a known cost, so each is taken to cost ten times the one before: "
        f"{', '.join(order)}, in order of agreement. Give each a price under [models.NAME] to settle that."
    )
    return {name: 10.0**place for place, name in enumerate(order)}, [guess] * (len(cards) > 1)


def about(found: CheapFirst) -> str:
    aim = f"{100 * found['target']:g}% agreement"
    if not found["steps"] or found["agreement"] is None or found["agreement_interval"] is None:
        return (
            f" No cascade is shown to keep {aim}, from {count(found['fitted_on'], 'vote')} to fit on and "
            f"{found['n']:,} to try. Collect more, or lower the target."
        )
    cost = "" if found["usd_per_1000"] is None else f", for {dollars(found['usd_per_1000'])} per 1,000"
    order = ", then ".join(step["judge"] for step in found["steps"])
    return (
        f" Asking {order} decides {found['decided']:.0%} of {count(found['n'], 'held-out vote')} at "
        f"{percent_of(found['agreement'], found['agreement_interval'])}{cost}, which "
        f"{'keeps' if found['met'] else 'misses'} {aim} and leaves {found['undecided']:,} undecided."
    )


def parts(found: CheapFirst) -> list[Part]:
    rows = [[step["judge"], f"{step['threshold']:g}", f"{step['asked']:.0%}"] for step in found["steps"]]
    note = f"Fitted on {count(found['fitted_on'], 'vote')}, and tried on {found['n']:,} others."
    table = Table("Cheap first", ["Judge", "Decides from a confidence of", "Is asked on"], rows, note)
    return [table, Listing("For arena.toml", found["settings"])] if found["settings"] else []
