"""Which judge can I trust? Each judge's verdicts against people's votes on the same battles."""

from collections.abc import Mapping, Sequence

from typing_extensions import TypedDict

from arena.access.rights import check_voter_filter
from arena.errors import InputError, NotFound
from arena.findings.document import Finding, covering
from arena.findings.phrases import percent
from arena.reports.agreement import advice, cheap_first, tables
from arena.reports.agreement.advice import ENOUGH
from arena.reports.agreement.disagreements import Listed, page
from arena.reports.agreement.judge_card import (
    Agreement,
    AgreementFigures,
    Card,
    JudgeFigures,
    accuracy,
    judge_card,
    peoples_agreement,
)
from arena.reports.agreement.matching import (
    Match,
    counted_votes,
    load_ballots,
    match,
    match_people,
    open_ballots,
)
from arena.reports.agreement.on_labels import label_table, put_on_one_scale
from arena.reports.agreement.revisions import Revision, held_out, revisions
from arena.reports.agreement.run_verdicts import run_verdicts
from arena.reports.query import ReportQuery
from arena.reports.sources import choose_pool
from arena.runs.judges import version_now
from arena.service import Service
from arena.versions import Version, parse, pick
from arena.votes.ballot import Ballot
from arena.votes.counts import PEOPLE, judges_of
from arena.votes.labels import holds_labels
from arena.votes.scales import PASS_FAIL
from arena.wording import count
from arena_benchmarks.errors import first_few, unknown
from arena_benchmarks.records import Interval
from arena_benchmarks.stats.agreement import needed_for

TITLE = "Judges against people"
MANY_TIES = 0.25
LEANINGS = {
    "position": "the first answer",
    "length": "the longer answer",
    "family": "its own family's answer",
}


class Holdout(TypedDict):
    share: float
    votes: int  # held out: every other figure is of these
    tuning_votes: int  # the rest, which the examples come from
    tuning_accuracy: dict[str, float]  # by judge


class JudgesAgainstPeople(TypedDict):
    pool: str
    labels: bool  # the votes are on single answers
    human_votes: int
    humans: AgreementFigures  # people with each other
    judges: list[JudgeFigures]  # a row for each version, best first
    cheapest_as_good: str | None  # as the best; None where the costs or the votes cannot tell
    panel: advice.Panel | None  # of each judge's version in use
    revisions: list[Revision]  # each judge's newest version against the one before
    holdout: Holdout | None
    cascade: cheap_first.CheapFirst | None  # with a target
    disagreements: Listed


def agreement_report(service: Service, query: ReportQuery) -> Finding[JudgesAgainstPeople]:
    pool, warnings = choose_pool(service, query.pool)
    check_voter_filter(pool, query.voters, has_run_key=query.private)
    on_labels = holds_labels(service, pool)
    ballots = load_ballots(service, pool, query, on_labels)
    is_filtered = bool(query.voters or query.category or query.turn is not None)
    whole = load_ballots(service, pool, ReportQuery(), True) if on_labels and is_filtered else ballots
    bounds = put_on_one_scale(ballots, whole) if on_labels else None
    everyone = ballots.pop(PEOPLE, [])
    if counted := counted_votes(service, pool):
        warnings.append(f"{count(counted, 'vote')} came as counts, which name no battle, and are left out.")
    graded = {Version(name): verdicts for name, verdicts in run_verdicts(service, pool, everyone).items()}
    ballots |= graded
    for judge, left in open_ballots(service, pool, query).items():
        if judge in ballots:
            ballots[judge] = left + ballots[judge]
    names = judges_of(service, pool) | {judge: judge.name for judge in graded}
    chosen = pick(query.judge, list(names)) if query.judge else None
    if query.judge and chosen not in ballots:
        raise NotFound(unknown(f"judge in pool {pool!r}", query.judge, [names[one] for one in ballots]))

    def cards_on(votes: Sequence[Ballot]) -> dict[Version, Card]:
        return {
            judge: judge_card(judge.name, name, ballots[judge], votes, service.settings)
            for judge, name in names.items()
            if judge in ballots and (chosen is None or judge.name == chosen.name)
        }

    is_held = held_out(query.holdout or 0)
    tuning = [vote for vote in everyone if not is_held(vote)]
    people = [vote for vote in everyone if is_held(vote)] if query.holdout else everyone
    if everyone and not people:
        raise InputError(
            f"--holdout {query.holdout:g} holds out none of these votes. Raise it, or add votes."
        )
    by_version = cards_on(people)
    shown = {
        judge: match(tuning, ballots[judge]) if query.holdout else card.asked
        for judge, card in by_version.items()
    }
    revised = revisions(by_version, shown, chosen)
    by_version = {chosen: by_version[chosen]} if chosen else by_version
    cards, ceiling = advice.ranked(list(by_version.values())), peoples_agreement(list(match_people(people)))
    cheapest, thrift = advice.cheapest_as_good(cards) if cards and cards[0].agreement.accuracy else (None, "")
    now = {
        judge.name: found
        for judge in by_version
        if judge.hash and (found := version_now(service, judge.name))
    }

    def in_use(among: Mapping[Version, Card]) -> dict[str, Card]:
        """Of each judge the version that its settings give now, or else the newest. No cascade."""
        own = service.settings.judges
        return {
            judge.name: among[judge]
            for judge in sorted(among, key=lambda judge: judge == (chosen or now.get(judge.name)))
            if among[judge].agreement.accuracy and not (judge.name in own and own[judge.name].cascade)
        }

    panel = None if on_labels else advice.panel_of(advice.ranked(list(in_use(by_version).values())))
    by_name = {card.judge: shown[judge] for judge, card in by_version.items()}
    seen = {card.judge: by_name[card.judge] for card in cards}
    listed, examples = page(service, pool, seen, revised, query)

    figures = JudgesAgainstPeople(
        pool=pool,
        labels=on_labels,
        human_votes=len(people),
        humans=ceiling.as_json(),
        judges=[card.as_json() for card in cards],
        cheapest_as_good=cheapest.judge if cheapest else None,
        panel=panel,
        revisions=[one.figures for one in revised],
        holdout=None,
        cascade=None,
        disagreements=listed,
    )
    said = _conclusion(cards, ceiling, len(people), pool, is_filtered, bounds) + thrift
    report = Finding("agreement", TITLE, said + "".join(one.sentence for one in revised), figures)
    named = ("voters", "turn", "category", "holdout", "target", "kind")
    filters = {name: getattr(query, name) for name in named}
    report.covers = covering(pool, judge=cards[0].judge if chosen else None, **filters)
    table = label_table(cards, ceiling, bounds) if bounds else tables.pair_table(cards, ceiling)
    report.parts = [table, tables.chart(cards, ceiling), tables.cost_chart(cards)]
    report.parts += [] if on_labels else [tables.bias_table(cards)]
    report.warnings = warnings + [
        warning
        for card in cards
        for warning in _left_open(card) + (_on_labels(card, len(people)) if on_labels else _warnings(card))
    ]
    report.warnings += [
        f"{name} has changed since it judged {pool}, so no row is of the judge that a run would get. "
        f"Run `arena judge --judge {name} --pool {pool}`."
        for name, version in now.items()
        if version not in names
    ]
    if len({frozenset(id(found.human) for found in card.asked) for card in cards if card.matches}) > 1:
        report.warnings.append(
            f"The judges decided different {'answers' if on_labels else 'battles'}, so their figures are not "
            "fully comparable."
        )
    report.notes = ([advice.about_panel(panel)] if panel else []) + _notes(cards, ceiling, on_labels)
    report.notes += [
        f"As its settings and prompt stand, {name} is {names[version]}."
        for name, version in now.items()
        if names.get(version, name) != name
    ]
    if query.holdout:
        figures["holdout"] = holdout = _holdout(query.holdout, len(people), len(tuning), seen)
        report.notes.insert(0, _about_holdout(holdout))
    if query.target:
        split = held_out(query.holdout or cheap_first.USUAL_HOLDOUT)
        cascade, doubts = cheap_first.cheap_first(service, in_use(cards_on(everyone)), query.target, split)
        figures["cascade"] = cascade
        report.conclusion += cheap_first.about(cascade)
        report.parts += cheap_first.parts(cascade)
        report.warnings += doubts
    report.examples = examples
    if query.private and len(examples) < listed["total"]:
        which = f"{query.offset + 1:,} to {query.offset + len(examples):,}" if examples else "none"
        report.notes.append(f"Of the {count(listed['total'], 'item')}, this report holds {which}.")
    return report


def _holdout(share: float, held: int, tuning: int, seen: Mapping[str, Sequence[Match]]) -> Holdout:
    on_tuning = {judge: found.value for judge, matches in seen.items() if (found := accuracy(matches))}
    return Holdout(share=share, votes=held, tuning_votes=tuning, tuning_accuracy=on_tuning)


def _about_holdout(found: Holdout) -> str:
    rates = ", ".join(f"{judge} {share:.1%}" for judge, share in found["tuning_accuracy"].items())
    return (
        f"The figures are of the {count(found['votes'], 'held-out vote')}, and the examples from the other "
        f"{found['tuning_votes']:,}. Accuracy on those: {rates or 'none yet'}."
    )


def _left_open(card: Card) -> list[str]:
    left = len(card.asked) - len(card.matches)
    said = (
        f"{card.judge} left {left:,} of {count(len(card.asked), 'vote')} undecided or unreadable. Each is "
        "half right in its accuracy. Its other figures cover only the rest, which may be the easy ones."
    )
    return [said] if left else []


def _on_labels(card: Card, labels: int) -> list[str]:
    warnings = []
    if (met := len(card.asked)) < labels:
        warnings.append(
            f"{card.judge} has no verdict for {labels - met:,} of the {count(labels, 'label')}, which its "
            "figures leave out."
        )
    if met < ENOUGH:
        warnings.append(
            f"{card.judge} meets only {count(met, 'label')}. About {ENOUGH} give its agreement to ±10 points."
        )
    rates = {"passes": card.agreement.true_negative_rate, "fails": card.agreement.true_positive_rate}
    for (does, rate), people in zip(rates.items(), ("failed", "passed"), strict=True):
        if rate and rate.interval[1] < 0.5:
            warnings.append(f"{card.judge} {does} most of the answers that people {people}.")
    return warnings


def _conclusion(
    cards: Sequence[Card],
    ceiling: Agreement,
    votes: int,
    pool: str,
    is_filtered: bool,
    bounds: Interval | None,
) -> str:
    filtered = " that fit the filters" * is_filtered
    aim = (
        f"About {ENOUGH} votes that are not ties give agreement to ±10 points, and {needed_for(0.05)} to ±5."
    )
    if not votes:
        return (
            f"Pool {pool!r} has no human votes{filtered}. Vote on the Battle page, load some with "
            f"`arena import votes`, or try `arena demo`. {aim}"
        )
    if not any(card.matches for card in cards):
        return (
            f"No judge has decided the battles behind the {count(votes, 'human vote')} in pool {pool!r}. "
            f"Run `arena judge --judge NAME --pool {pool}`. {aim}"
        )
    best = cards[0]
    if (share := best.agreement.accuracy) is None:
        return f"In every comparison so far the person called a tie. {aim}"
    who = f"{best.judge} ranks first: it" if len(cards) > 1 else best.judge
    said = f"{who} agrees with people on {percent(share)} of the {count(share.n, 'vote')} that picked a side"
    said += ", with its ties as half"
    if bounds:
        how = "agrees with people" if bounds == PASS_FAIL else "comes close to people's grades"
        said = f"{who} {how}, with an accuracy of {percent(share)} on {count(share.n, 'label')}"
    if ceiling.accuracy and ceiling.accuracy.n >= ENOUGH:
        said += f"; people agree with each other on {percent(ceiling.accuracy)}"
    if best.may_be_guessing:
        return said + "; that is not shown to be better than chance."
    rival = next((card for card in cards[1:2] if card.agreement.accuracy and not card.may_be_guessing), None)
    if rival and not ((gap := advice.lead(best.asked, rival.asked)) and gap.interval[0] > 0):
        said += f"; it is not shown to be better than {rival.judge}"
    return said + "."


def _warnings(card: Card) -> list[str]:
    warnings = []
    sided = card.agreement.accuracy.n if card.agreement.accuracy else 0
    if sided < ENOUGH:
        warnings.append(
            f"{card.judge} meets only {count(sided, 'human vote')} without ties. Collect about "
            f"{ENOUGH - sided} more on battles that it has decided, to know its agreement to ±10 points."
        )
    if (
        sided >= ENOUGH
        and (tied := sum(one.counts and not one.decisive for one in card.matches) / sided) > MANY_TIES
    ):
        warnings.append(
            f"{card.judge} calls a tie on {tied:.0%} of the votes in which a person picked a side. Its "
            "agreement without ties covers only the rest, which may be the easy ones."
        )
    for kind, leaning in card.leanings.items():
        if leaning and leaning.clear:
            warnings.append(
                f"{card.judge} shows a {kind} bias: it picks {LEANINGS[kind]} {leaning.judge:.0%} of the "
                f"time, where {leaning.expected:.0%} would be fair (n = {leaning.excess.n:,})."
            )
    return warnings


def _notes(cards: Sequence[Card], ceiling: Agreement, on_labels: bool) -> list[str]:
    notes = [
        f"Counted as the family of {card.judge}: {first_few(card.kin, 12)}."
        for card in cards
        if set(card.kin) - {card.judge, parse(card.judge)[0]}
    ]
    if (
        cards
        and not on_labels
        and not any(found.human.lengths or found.judge.lengths for card in cards for found in card.matches)
    ):
        notes.append("Length bias needs the answers' texts, and these battles have none.")
    if (
        cards
        and not cards[0].may_be_guessing
        and (last := [one.judge for one in cards if one.may_be_guessing])
    ):
        notes.append(f"Ranked last, with a kappa that is not clearly above 0: {first_few(last)}.")
    if merged := [card.judge for card in cards if card.merged]:
        notes.append(
            f"The verdicts of {first_few(merged)} merge both orders, so how often it picks the first shows "
            "the file's order, not a bias. How often it flips with the order does show one."
        )
    if unpriced := [card.judge for card in cards if card.usd_per_1000 is None]:
        notes.append(f"No cost is on record for all the verdicts of {first_few(unpriced)}.")
    if cards and (ceiling.no_ties.n if ceiling.no_ties else 0) < ENOUGH:
        shared = (
            "answers that two people labelled"
            if on_labels
            else "battles on which two people each picked a side"
        )
        notes.append(f"The human ceiling needs about {ENOUGH} {shared}.")
    return notes
