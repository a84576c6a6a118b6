"""Which of several runs leads, with the error held over every pair of them."""

from collections.abc import Sequence
from itertools import combinations
from math import comb

from typing_extensions import TypedDict

from arena.decisions import conclusion
from arena.decisions.compare import side_of
from arena.decisions.pairing import line_up, require_margin
from arena.errors import InputError
from arena.findings.document import Cell, Chart, Finding, Point, Table, covering, run_link
from arena.service import Service
from arena.store.runs import Run
from arena.wording import count, dollars, interval, number
from arena_benchmarks.errors import first_few
from arena_benchmarks.records import Interval
from arena_benchmarks.stats.paired import Decision, decide


class Placed(TypedDict):
    """One run against the one that scored highest."""

    id: str
    model: str
    score: float
    difference: float
    interval: Interval
    decision: Decision | None
    cost_usd: float | None


class Lead(TypedDict):
    winner: str | None  # surely ahead of every other
    contenders: list[str]  # surely behind none
    good_enough: list[str]  # surely within the margin of every other
    cheapest_good_enough: str | None
    margin: float
    n: int
    comparisons: int
    models: list[Placed]


def leader(service: Service, runs: Sequence[Run], margin: float = 0.0) -> Finding[Lead]:
    """Of two or more ended runs of one benchmark, on the questions that all have."""
    require_margin(margin)
    if len(runs) < 2:
        raise InputError("A leader takes two runs or more.")
    lineup = line_up(service, runs)
    sides = dict(zip(conclusion.names(runs), lineup.chosen, strict=True))
    order = sorted(sides, key=lambda name: -sides[name].mean)
    top, pairs = order[0], comb(len(order), 2)
    gaps: dict[tuple[str, str], Interval] = {}  # of the first less the second
    for a, b in combinations(order, 2):
        low, high = lineup.test(sides[a].scores, sides[b].scores, pairs).interval
        gaps[b, a], gaps[a, b] = (low, high), (-high, -low)
    rivals = {name: [gaps[name, other] for other in order if other != name] for name in order}
    usd = {name: side_of(service, side, lineup.scale[1])["cost_usd"] for name, side in sides.items()}
    good = [name for name in order if all(low > -margin for low, _ in rivals[name])]
    priced = {name: cost for name in good if (cost := usd[name]) is not None}
    figures = Lead(
        winner=top if all(low > 0 for low, _ in rivals[top]) else None,
        contenders=[name for name in order if all(high >= 0 for _, high in rivals[name])],
        good_enough=good,
        cheapest_good_enough=min(priced, key=priced.__getitem__, default=None),
        margin=margin,
        n=len(sides[top].scores),
        comparisons=pairs,
        models=[
            Placed(
                id=sides[name].run.id,
                model=name,
                score=sides[name].mean,
                difference=sides[name].mean - sides[top].mean,
                interval=gaps.get((name, top), (0.0, 0.0)),
                decision=None if name == top else decide(gaps[name, top], margin),
                cost_usd=usd[name],
            )
            for name in order
        ],
    )
    reversals = conclusion.overtaking(lineup)
    return Finding(
        "leader",
        f"The leader on {runs[0].benchmark}",
        _conclusion(figures) + f"; {conclusion.REVERSIBLE}" * bool(reversals) + ".",
        figures,
        [_chart(figures), _table(figures)],
        [*reversals, *conclusion.cautions(service, lineup)],
        covers=covering(runs=runs, margin=f"{margin:g}" if margin else None),
    )


def leader_rows(found: Finding[Lead]) -> list[dict[str, object]]:
    """For a spreadsheet, where each row must say what it covers."""
    return [
        {name: value for name, value in one.items() if name != "interval"}
        | {"low": one["interval"][0], "high": one["interval"][1], "n": found.figures["n"]}
        | {"covers": found.title}
        for one in found.figures["models"]
    ]


def _conclusion(found: Lead) -> str:
    top, second = found["models"][:2]
    if found["winner"]:
        lead = interval([-second["interval"][1], -second["interval"][0]])
        said = (
            f"{top['model']} is the best of {len(found['models'])}: it is {-second['difference']:.1f} points "
            f"ahead of {second['model']} (95% interval {lead})"
        )
    else:
        level = first_few(found["contenders"], 8)
        said = f"No leader is known yet: {count(found['n'], 'question')} cannot part {level}"
    if not found["margin"]:
        return said
    within, cheapest = f"surely within {found['margin']:g} points of the best", found["cheapest_good_enough"]
    if cheapest:
        usd = next(one["cost_usd"] for one in found["models"] if one["model"] == cheapest)
        return f"{said}; {cheapest} is the cheapest that is {within}, at {dollars(usd)}"
    return f"{said}; {within}: {first_few(found['good_enough']) or 'none yet'}"


def _chart(found: Lead) -> Chart:
    top, *others = found["models"]
    points = [Point(one["model"], one["difference"], x_interval=one["interval"]) for one in others]
    guides = sorted({0, -found["margin"]})
    return Chart(f"The gap to {top['model']}", points, "Points, with the 95% interval", guides=guides)


def _table(found: Lead) -> Table:
    rows: list[list[str | Cell]] = [
        [
            Cell(one["model"], run_link(one["id"])),
            number(one["score"]),
            f"{one['difference']:+.1f} ({interval(one['interval'])})" if one["decision"] else "–",
            (one["decision"] or "highest").replace("_", " "),
            dollars(one["cost_usd"]),
        ]
        for one in found["models"]
    ]
    note = (
        f"On {count(found['n'], 'question')}. The intervals are widened to hold together, 95% of the time, "
        f"over {count(found['comparisons'], 'comparison')}."
    )
    return Table("Against the highest score", ["Model", "Score", "Gap", "Decision", "Cost"], rows, note)
