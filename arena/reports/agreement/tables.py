"""The agreement report's tables and charts."""

from collections.abc import Sequence

from arena.findings.document import Chart, Point, Table
from arena.findings.phrases import figure, fraction, in_percent, percent
from arena.reports.agreement import bias
from arena.reports.agreement.judge_card import Agreement, Card
from arena.reports.frontier import frontier_chart
from arena.wording import dollars


def pair_table(cards: Sequence[Card], ceiling: Agreement) -> Table:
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


def bias_table(cards: Sequence[Card]) -> Table:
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


def chart(cards: Sequence[Card], ceiling: Agreement) -> Chart:
    raters = [*((card.judge, card.agreement) for card in cards), ("People", ceiling)]
    points = [
        Point(name, 100 * share.value, x_interval=in_percent(share.interval), marked=found is ceiling)
        for name, found in raters
        if (share := found.accuracy)
    ]
    marked = "People with each other" if ceiling.accuracy else ""
    return Chart("Accuracy", points, "Agreement with people who picked a side, %", marked=marked)


def cost_chart(cards: Sequence[Card]) -> Chart:
    points = [
        Point(card.judge, card.usd_per_1000, 100 * share.value, y_interval=in_percent(share.interval))
        for card in cards
        if (share := card.agreement.accuracy) and card.usd_per_1000 is not None and not card.may_be_guessing
    ]
    points = points if len(points) > 1 else []
    return frontier_chart("Agreement against cost", points, "Dollars per 1,000 verdicts", "Accuracy, %")
