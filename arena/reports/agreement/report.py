"""Which judge can I trust? Each judge's verdicts against people's votes on the same battles."""

from collections.abc import Sequence

from typing_extensions import TypedDict

from arena.access.rights import check_voter_filter
from arena.errors import NotFound
from arena.findings.document import Chart, Finding, Point, Table, covering
from arena.findings.phrases import figure, fraction, in_percent, percent
from arena.reports.agreement import advice, bias
from arena.reports.agreement.advice import ENOUGH
from arena.reports.agreement.disagreements import disagreements
from arena.reports.agreement.judge_card import (
    Agreement,
    AgreementFigures,
    Card,
    JudgeFigures,
    judge_card,
    peoples_agreement,
)
from arena.reports.agreement.matching import counted_votes, load_ballots, match_people
from arena.reports.agreement.run_verdicts import run_verdicts
from arena.reports.frontier import frontier_chart
from arena.reports.query import ReportQuery
from arena.reports.sources import choose_pool
from arena.service import Service
from arena.versions import Version, parse, pick
from arena.votes.counts import PEOPLE, judges_of
from arena.wording import count, dollars
from arena_benchmarks.errors import first_few, unknown
from arena_benchmarks.stats.agreement import needed_for

TITLE = "Judges against people"
MANY_TIES = 0.25
LEANINGS = {
    "position": "the first answer",
    "length": "the longer answer",
    "family": "its own family's answer",
}


class JudgesAgainstPeople(TypedDict):
    pool: str
    human_votes: int
    humans: AgreementFigures  # people with each other
    judges: list[JudgeFigures]  # a row for each version, best first
    cheapest_as_good: str | None  # as the best; None where the costs or the votes cannot tell
    panel: advice.Panel | None  # of each judge's newest version


def agreement_report(service: Service, query: ReportQuery) -> Finding[JudgesAgainstPeople]:
    pool, warnings = choose_pool(service, query.pool)
    check_voter_filter(pool, query.voters, has_run_key=query.private)
    ballots = load_ballots(service, pool, query)
    people = ballots.pop(PEOPLE, [])
    if counted := counted_votes(service, pool):
        warnings.append(f"{count(counted, 'vote')} came as counts, which name no battle, and are left out.")
    graded = {Version(name): verdicts for name, verdicts in run_verdicts(service, pool, people).items()}
    ballots |= graded
    labels = judges_of(service, pool) | {judge: judge.name for judge in graded}
    if query.judge:
        if not (chosen := pick(query.judge, list(labels))) or chosen not in ballots:
            raise NotFound(unknown(f"judge in pool {pool!r}", query.judge, [labels[one] for one in ballots]))
        labels = {chosen: labels[chosen]}
    by_version = {
        judge: judge_card(judge.name, label, ballots[judge], people, service.settings)
        for judge, label in labels.items()
        if judge in ballots
    }
    cards, ceiling = advice.ranked(list(by_version.values())), peoples_agreement(list(match_people(people)))
    cheapest, thrift = advice.cheapest_as_good(cards) if cards and cards[0].agreement.accuracy else (None, "")
    newest = {judge.name: card for judge, card in by_version.items() if card.agreement.accuracy}
    panel = advice.panel_of(advice.ranked(list(newest.values())))

    figures = JudgesAgainstPeople(
        pool=pool,
        human_votes=len(people),
        humans=ceiling.as_json(),
        judges=[card.as_json() for card in cards],
        cheapest_as_good=cheapest.judge if cheapest else None,
        panel=panel,
    )
    report = Finding(
        "agreement", TITLE, _conclusion(cards, ceiling, len(people), pool, query) + thrift, figures
    )
    judge = cards[0].judge if query.judge else None
    report.covers = covering(pool, judge=judge, voters=query.voters, turn=query.turn, category=query.category)
    report.parts = [_table(cards, ceiling), _chart(cards, ceiling), _cost_chart(cards), _bias_table(cards)]
    report.warnings = warnings + [warning for card in cards for warning in _warnings(card)]
    if len({frozenset(id(found.human) for found in card.matches) for card in cards if card.matches}) > 1:
        report.warnings.append(
            "The judges decided different battles, so their figures are not fully comparable."
        )
    report.notes = ([advice.about_panel(panel)] if panel else []) + _notes(cards, ceiling)
    report.examples = disagreements(service, pool, cards) if query.private else []
    return report


def _conclusion(cards: Sequence[Card], ceiling: Agreement, votes: int, pool: str, query: ReportQuery) -> str:
    filtered = " that fit the filters" if query.voters or query.category or query.turn is not None else ""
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
    if ceiling.accuracy and ceiling.accuracy.n >= ENOUGH:
        said += f"; people agree with each other on {percent(ceiling.accuracy)}"
    gap = advice.lead(best.matches, cards[1].matches) if len(cards) > 1 else None
    if len(cards) > 1 and cards[1].agreement.accuracy and not (gap and gap.interval[0] > 0):
        said += f"; it is not shown to be better than {cards[1].judge}"
    return said + "."


def _warnings(card: Card) -> list[str]:
    warnings = []
    decisive = card.agreement.no_ties.n if card.agreement.no_ties else 0
    sided = card.agreement.accuracy.n if card.agreement.accuracy else 0
    if sided < ENOUGH:
        warnings.append(
            f"{card.judge} meets only {count(sided, 'human vote')} without ties. Collect about "
            f"{ENOUGH - sided} more on battles that it has decided, to know its agreement to ±10 points."
        )
    if sided >= ENOUGH and (tied := 1 - decisive / sided) > MANY_TIES:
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


def _table(cards: Sequence[Card], ceiling: Agreement) -> Table:
    def cells(found: Agreement) -> list[str]:
        kappa = figure(*found.kappa, 2) if found.kappa else "–"
        return [
            f"{found.n:,}",
            *map(percent, (found.accuracy, found.all, found.no_ties)),
            fraction(found.no_ties),
            kappa,
        ]

    rows = []
    for card in cards:
        rho = card.boards.by_method["spearman"]
        board = f"{figure(rho.value, rho.interval, 2)}, n = {len(card.boards.models)}" if rho else "–"
        rows.append([card.judge, *cells(card.agreement), board, dollars(card.usd_per_1000)])
    if ceiling.n:
        rows.append(["People with each other", *cells(ceiling), "–", "–"])
    columns = [
        "Judge",
        "n",
        "Accuracy",
        "With ties",
        "Without ties",
        "Count",
        "Kappa",
        "Leaderboards (Spearman)",
        "Per 1,000",
    ]
    note = (
        "Brackets hold 95% intervals. Judges are ranked by accuracy: their agreement on every vote in which "
        "the person picked a side, with a judge's tie as half."
    )
    return Table("Agreement with people", columns, rows, note)


def _bias_table(cards: Sequence[Card]) -> Table:
    def excess(leaning: bias.Leaning | None) -> str:
        if leaning is None:
            return "–"
        found = leaning.excess
        return f"{figure(100 * found.value, in_percent(found.interval))}, n = {found.n:,}"

    rows = [
        [
            card.judge,
            percent(card.first_position),
            percent(card.order_flips),
            *map(excess, card.leanings.values()),
        ]
        for card in cards
    ]
    note = (
        "Position, length and own family are the points by which the judge picks that answer more often than "
        "people do, on the same battles without ties. A warning needs an interval beyond "
        f"±{100 * bias.SLIGHT:g}, and mistakes that lean the same way."
    )
    return Table(
        "Bias",
        ["Judge", "Picks the first", "Flips with the order", "Position", "Length", "Own family"],
        rows,
        note,
    )


def _chart(cards: Sequence[Card], ceiling: Agreement) -> Chart:
    raters = [*((card.judge, card.agreement) for card in cards), ("People", ceiling)]
    points = [
        Point(name, 100 * share.value, x_interval=in_percent(share.interval), marked=found is ceiling)
        for name, found in raters
        if (share := found.accuracy)
    ]
    marked = "People with each other" if ceiling.accuracy else ""
    return Chart("Accuracy", points, "Agreement with people who picked a side, %", marked=marked)


def _cost_chart(cards: Sequence[Card]) -> Chart:
    points = [
        Point(card.judge, card.usd_per_1000, 100 * share.value, y_interval=in_percent(share.interval))
        for card in cards
        if (share := card.agreement.accuracy) and card.usd_per_1000 is not None
    ]
    return frontier_chart("Agreement against cost", points, "Dollars per 1,000 verdicts", "Accuracy, %")


def _notes(cards: Sequence[Card], ceiling: Agreement) -> list[str]:
    notes = [
        f"Counted as the family of {card.judge}: {first_few(card.kin, 12)}."
        for card in cards
        if set(card.kin) - {card.judge, parse(card.judge)[0]}
    ]
    if cards and not any(
        found.human.lengths or found.judge.lengths for card in cards for found in card.matches
    ):
        notes.append("Length bias needs the answers' texts, and these battles have none.")
    if merged := [card.judge for card in cards if card.merged]:
        notes.append(
            f"The verdicts of {first_few(merged)} merge both orders, so how often it picks the first shows "
            "the file's order, not a bias. How often it flips with the order does show one."
        )
    if unpriced := [card.judge for card in cards if card.usd_per_1000 is None]:
        notes.append(f"No cost is on record for all the verdicts of {first_few(unpriced)}.")
    if cards and (ceiling.no_ties.n if ceiling.no_ties else 0) < ENOUGH:
        notes.append(
            f"The human ceiling needs about {ENOUGH} battles on which two people each picked a side."
        )
    return notes
