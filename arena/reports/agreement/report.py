"""Which judge can I trust? Each judge's verdicts against people's votes on the same battles."""

from collections.abc import Sequence

from arena.errors import NotFound
from arena.findings.document import Chart, Point, Report, Table
from arena.findings.phrases import figure, fraction, in_percent, percent
from arena.reports.agreement import bias
from arena.reports.agreement.ballots import TIE, counted_votes, load_ballots, match_people
from arena.reports.agreement.disagreements import disagreements
from arena.reports.agreement.judge_card import Agreement, Card, agreement, judge_card
from arena.reports.agreement.run_verdicts import run_verdicts
from arena.reports.frontier import frontier_chart
from arena.reports.query import ReportQuery
from arena.reports.sources import choose_pool
from arena.service import Service
from arena.store.votes import HUMAN
from arena.wording import count, dollars
from arena_benchmarks.errors import first_few, unknown
from arena_benchmarks.stats.agreement import needed_for

TITLE = "Judges against people"
ENOUGH = needed_for(0.1)
MANY_TIES = 0.25
LEANINGS = {
    "position": "the first answer",
    "length": "the longer answer",
    "family": "its own family's answer",
}


def agreement_report(service: Service, query: ReportQuery) -> Report:
    pool, warnings = choose_pool(service, query.pool)
    ballots = load_ballots(service, pool, query)
    people = ballots.pop(HUMAN, [])
    if counted := counted_votes(service, pool):
        warnings.append(f"{count(counted, 'vote')} came as counts, which name no battle, and are left out.")
    ballots |= run_verdicts(service, pool, people)
    if query.judge:
        if query.judge not in ballots:
            raise NotFound(unknown(f"judge in pool {pool!r}", query.judge, ballots))
        ballots = {query.judge: ballots[query.judge]}
    cards = [judge_card(judge, verdicts, people, service.settings) for judge, verdicts in ballots.items()]
    cards.sort(
        key=lambda card: (-card.agreement.no_ties.interval[0] if card.agreement.no_ties else 1, card.judge)
    )
    ceiling = agreement(list(match_people(people)))

    facts = {"pool": pool, "human_votes": len(people), "humans": ceiling.as_json()}
    report = Report("agreement", TITLE, _conclusion(cards, ceiling, len(people), pool, query), facts)
    report.facts["judges"] = [card.as_json() for card in cards]
    report.parts = [_table(cards, ceiling), _chart(cards, ceiling), _cost_chart(cards), _bias_table(cards)]
    report.warnings = warnings + [warning for card in cards for warning in _warnings(card)]
    if len({frozenset(id(found.human) for found in card.matches) for card in cards if card.matches}) > 1:
        report.warnings.append(
            "The judges decided different battles, so their figures are not fully comparable."
        )
    report.notes = _notes(cards, ceiling)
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
    if best.agreement.no_ties is None:
        return f"In every comparison so far the judge or the person called a tie. {aim}"
    share, who = best.agreement.no_ties, f"{best.judge} ranks first: it" if len(cards) > 1 else best.judge
    said = f"{who} agrees with people on {percent(share)} of {count(share.n, 'vote')} without ties"
    if ceiling.no_ties and ceiling.no_ties.n >= ENOUGH:
        said += f"; people agree with each other on {percent(ceiling.no_ties)}"
    rival = cards[1].agreement.no_ties if len(cards) > 1 else None
    if rival and rival.interval[1] >= share.interval[0]:
        said += f"; the interval of {cards[1].judge} overlaps"
    return said + "."


def _warnings(card: Card) -> list[str]:
    warnings = []
    decisive = card.agreement.no_ties.n if card.agreement.no_ties else 0
    if decisive < ENOUGH:
        warnings.append(
            f"{card.judge} meets only {count(decisive, 'human vote')} without ties. Collect about "
            f"{ENOUGH - decisive} more on battles that it has decided, to know its agreement to ±10 points."
        )
    sided = sum(found.human.side != TIE for found in card.matches)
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
        return [f"{found.n:,}", percent(found.all), percent(found.no_ties), fraction(found.no_ties), kappa]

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
        "With ties",
        "Without ties",
        "Count",
        "Kappa",
        "Leaderboards (Spearman)",
        "Per 1,000",
    ]
    note = "Brackets hold 95% intervals. Judges are ranked by the low end of their agreement without ties."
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
        if (share := found.no_ties)
    ]
    marked = "People with each other" if ceiling.no_ties else ""
    return Chart("Agreement without ties", points, "Agreement with people, %", marked=marked)


def _cost_chart(cards: Sequence[Card]) -> Chart:
    points = [
        Point(card.judge, card.usd_per_1000, 100 * share.value, y_interval=in_percent(share.interval))
        for card in cards
        if (share := card.agreement.no_ties) and card.usd_per_1000 is not None
    ]
    return frontier_chart(
        "Agreement against cost", points, "Dollars per 1,000 verdicts", "Agreement without ties, %"
    )


def _notes(cards: Sequence[Card], ceiling: Agreement) -> list[str]:
    notes = [
        f"Counted as the family of {card.judge}: {first_few(card.kin, 12)}."
        for card in cards
        if set(card.kin) - {card.judge}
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
