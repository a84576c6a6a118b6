"""What does quality cost? Money spent, and for each contest the cheapest model that is good enough."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NotRequired

from sqlalchemy import func, select
from sqlmodel import col
from typing_extensions import TypedDict

from arena.findings.document import (
    Cell,
    Chart,
    Example,
    Finding,
    Point,
    Table,
    covering,
    run_link,
)
from arena.findings.phrases import p_value
from arena.reports.columns import Column, ScoreJson, runs_of
from arena.reports.cost.spending import Spent, SpentOnJudge, SpentOnModel, spending, spending_table, total
from arena.reports.frontier import frontier_chart
from arena.reports.gaps import Contest, Gap, arena_gaps, contest, marks_of
from arena.reports.memo import remembered
from arena.reports.query import ReportQuery
from arena.reports.sources import aliases_of, arena_column, run_columns
from arena.runs.provenance import price_warnings
from arena.service import Service
from arena.store.votes import Battle
from arena.votes.counts import model_versions
from arena.wording import count, dollars, interval
from arena_benchmarks.errors import first_few
from arena_benchmarks.records import Interval
from arena_benchmarks.stats.paired import decide

TITLE = "Quality and cost"
MAX_EXAMPLES = 5  # for each benchmark
USUAL_MARGIN = 5.0  # points of 100
CHECKS = {"probe": "opening question", "doctor": "doctor's checks", "moderation": "moderation"}  # by purpose
RATING_PER_POINT = 7.0  # near an even match, one point of win rate is about so many of rating


class PricedModel(ScoreJson):
    model: str
    usd_per_unit: float | None
    usd_per_correct: float | None
    behind_best: Interval | None
    on_frontier: bool


class ContestJson(TypedDict):
    name: str
    unit: str
    best: str
    margin: float  # on this contest's own scale
    cheapest_as_good: str | None  # null where that is not known yet
    gap_allowed: float | None
    models: list[PricedModel]


class Costs(TypedDict):
    """Money spent is for callers with a key."""

    contests: list[ContestJson]
    total: NotRequired[Spent]
    models: NotRequired[list[SpentOnModel]]
    judges: NotRequired[list[SpentOnJudge]]


@dataclass(frozen=True, slots=True)
class PricedContest:
    """The models in one contest, with what each costs."""

    column: Column
    unit: str  # question or battle
    usd: dict[str, float | None]  # for one unit
    gaps: dict[str, Gap]
    margin: float
    correct: dict[str, int | None] = field(default_factory=dict)

    @property
    def best(self) -> str:
        return self.column.alike().ranked()[0]

    def _cheapest(self, *decisions: str) -> str | None:
        """Of the best, and the models that stand so against it."""
        stands = {
            model: decide((-gap.interval[1], -gap.interval[0]), self.margin)
            for model, gap in self.gaps.items()
        }
        models = [self.best, *(model for model in stands if stands[model] in decisions)]
        prices = {model: usd for model in models if (usd := self.usd[model]) is not None}
        return min(prices, key=prices.__getitem__, default=None)

    @property
    def hope(self) -> str | None:
        """The cheapest priced model that may be within the margin."""
        return self._cheapest("better", "not_worse", "undecided")

    @property
    def choice(self) -> str | None:
        """The cheapest that surely is. The best must rule out all cheaper ones, and any that may beat it."""
        sure = self._cheapest("better", "not_worse")
        return None if sure == self.best and (self.hope != sure or self.threat) else sure

    @property
    def threat(self) -> str | None:
        """The model that may lead the best by most, if that is more than the margin."""
        lows = {model: gap.interval[0] for model, gap in self.gaps.items() if gap.interval[0] < -self.margin}
        return min(lows, key=lows.__getitem__, default=None)

    def per_correct(self, model: str) -> float | None:
        usd, correct = self.column.scores[model].model_usd, self.correct.get(model)
        return usd / correct if usd is not None and correct else None


def cost_report(service: Service, query: ReportQuery) -> Finding[Costs]:
    """What does quality cost? Money spent, and the cheapest model that is surely good enough."""
    margin = USUAL_MARGIN if query.margin is None else query.margin
    aliases = aliases_of(service, query)
    arena, board = arena_column(service, query)
    columns = run_columns(service, query)
    warnings = [warning for column in (arena, *columns) for warning in column.warnings]
    warnings += [warning for column in columns for warning in price_warnings(column.runs)]
    report = Finding("cost", TITLE, "", Costs(contests=[]), warnings=warnings)
    report.covers = covering(board.query.pool, runs_of(columns), margin=f"{margin:g}")
    contests = []
    if arena.scores:
        per_battle = _per_battle(service, board.query.pool, aliases)
        prices = {model: per_battle.get(model) for model in arena.scores}
        contests.append(
            PricedContest(
                arena, "battle", prices, arena_gaps(arena, board, aliases), margin * RATING_PER_POINT
            )
        )
    for column in (column for column in columns if column.scores):
        found = contest(service, column)
        prices = {
            model: one.model_usd and one.model_usd / (one.n or 1) for model, one in column.scores.items()
        }
        allowed = margin * (found.benchmark.scale[1] - found.benchmark.scale[0]) / 100
        contests.append(PricedContest(column, "question", prices, found.gaps, allowed, found.correct))
        report.examples += _examples(service, contests[-1], found) if query.private else []

    # Calls are counted as they end, so watching them would tell a voter who is in a blind battle.
    spent = _add_spending(service, report) if query.private else ""
    report.notes += [] if query.private else ["Money spent is shown to those who sign in with a key."]
    report.figures["contests"] = [_as_json(priced) for priced in contests]
    spending_tables, report.parts = report.parts, []
    for priced in sorted(contests, key=lambda one: one.hope is None):
        _add_contest(report, priced)
    report.parts += spending_tables
    advised = [priced for priced in contests if priced.hope and priced.gaps]
    briefly = (f"on {one.column.name}, {one.choice or 'not known yet'}" for one in advised)
    advice = "To weigh quality against cost, run a benchmark or collect votes on two or more priced models."
    if len(advised) > 1:
        advice = (
            f"The cheapest model surely within {margin:g} points in 100 of the best: {'; '.join(briefly)}."
        )
    elif advised:
        advice = _advice(advised[0])
    report.conclusion = f"{advice} {spent}".strip()
    return report


def _add_spending(service: Service, report: Finding[Costs]) -> str:
    answering, judging = spending(service)
    for_judging, everything = total(judging.values()), total([*answering.values(), *judging.values()])
    report.figures["total"] = everything.as_json()
    report.figures["models"] = [
        SpentOnModel(model=model, **one.as_json()) for model, one in answering.items()
    ]
    report.figures["judges"] = [
        SpentOnJudge(model=model, purpose=why, **one.as_json()) for (model, why), one in judging.items()
    ]
    by_purpose = {f"{model} ({CHECKS.get(why, why)})": spend for (model, why), spend in judging.items()}
    kinds = dict.fromkeys(
        sorted(("checks" if why in CHECKS else "judging" for _, why in judging), reverse=True)
    )
    what = " and ".join(kinds)
    report.parts += [
        spending_table("Spent on answers", answering),
        spending_table(f"Spent on {what}", by_purpose),
    ]
    if everything.unpriced_calls:
        report.warnings.append(
            f"Money spent lacks {count(everything.unpriced_calls, 'call')} with no known price."
        )
    if 0 < everything.uncounted_calls < everything.calls:
        report.warnings.append(
            f"The token sums lack {count(everything.uncounted_calls, 'call')} with no counts."
        )
    report.notes.append(
        "A reused or imported reply counts towards a run's cost, but not towards money spent."
    )
    if not everything.calls:
        return "Nothing has been spent."
    judged = f"; {what} took {for_judging.in_words} of that" if judging else ""
    return f"Spent on {count(everything.calls, 'call')}: {everything.in_words}{judged}."


def _per_battle(service: Service, pool: str, aliases: Mapping[str, str]) -> dict[str, float]:
    """The mean cost of a model's side, over the pool's battles that have one."""
    sums: dict[str, list[tuple[Any, int]]] = defaultdict(list)
    versions = model_versions(service, pool)
    with service.store.read() as session:
        for model, version, cost in (
            (col(Battle.model_a), col(Battle.version_a), col(Battle.cost_a)),
            (col(Battle.model_b), col(Battle.version_b), col(Battle.cost_b)),
        ):
            wanted = select(model, version, func.sum(cost), func.count()).where(
                col(Battle.pool) == pool, cost.is_not(None)
            )
            for named, stored, usd, battles in session.connection().execute(wanted.group_by(model, version)):
                name = versions.label(named, stored)
                sums[aliases.get(name, name)].append((usd, battles))
    return {model: sum(usd for usd, _ in sides) / sum(n for _, n in sides) for model, sides in sums.items()}


def _advice(priced: PricedContest) -> str:
    model, best, where = priced.choice or priced.hope, priced.best, priced.column.name
    if model is None:
        return f"On {where}, neither the best, {best}, nor any model close to it has a known cost."
    n = count(priced.column.scores[model].n or 0, priced.unit)
    price, margin = f"{dollars(priced.usd[model])} a {priced.unit}", f"{priced.margin:g} points"
    if model == best:
        said = f"On {where}, {best} scores highest, at {price}"
        if rival := priced.threat:
            lead = f"{rival} may be up to {-priced.gaps[rival].interval[0]:.1f} points ahead"
            return f"{said}, but it is not known yet whether it is good enough: {lead} ({n})."
        if all(usd is None or usd >= (priced.usd[best] or 0) for usd in priced.usd.values()):
            return f"{said}, and no model is known to cost less ({n})."
        return f"{said}; any model known to cost less is more than {margin} behind ({n})."
    claim = (
        f"{model} is the cheapest model surely"
        if priced.choice
        else f"it is not known yet whether {model} is"
    )
    return (
        f"On {where}, {claim} within {margin} of the best, {best}: {price} against "
        f"{dollars(priced.usd[best])}, and up to {priced.gaps[model].interval[1]:.1f} points behind ({n})."
    )


def _add_contest(report: Finding[Costs], priced: PricedContest) -> None:
    column = priced.column
    if unpriced := [model for model, usd in priced.usd.items() if usd is None]:
        report.warnings.append(
            f"On {column.name}, no cost is on record for {first_few(unpriced)}: not plotted or advised. "
            "Costs need token counts, and a price in arena.toml."
        )
    columns = ["Model", "Score", "n", "Behind the best by", "Detectably", f"Per {priced.unit}"]
    columns += ["Per correct answer", "The run", "Its judging"] if priced.correct else []
    rows = [_row(priced, model)[: len(columns)] for model in column.ranked()]
    report.parts += [
        Table(column.name, columns, rows, _advice(priced) if priced.gaps else ""),
        _chart(priced),
    ]


def _row(priced: PricedContest, model: str) -> list[str | Cell]:
    score, gap = priced.column.scores[model], priced.gaps.get(model)
    behind = (
        [interval(gap.interval), _verdict(gap)] if gap else ["–" if score.off_protocol else "the best", ""]
    )
    per_correct = dollars(priced.per_correct(model)) if priced.correct.get(model) else "–"
    costs = [dollars(priced.usd[model]), per_correct, dollars(score.model_usd), dollars(score.judge_usd)]
    return [model, priced.column.cell(model), f"{score.n:,}", *behind, *costs]


def _verdict(gap: Gap) -> str:
    tested = "" if gap.p_value is None else f" (p {'= ' * (gap.p_value >= 0.001)}{p_value(gap.p_value)})"
    return ("yes" if gap.detectable else "no") + tested


def _chart(priced: PricedContest) -> Chart:
    points = [
        Point(model, 1000 * usd, score.value, y_interval=score.interval)
        for model, score in priced.column.alike().scores.items()
        if (usd := priced.usd[model]) is not None
    ]
    title = f"{priced.column.name}: quality against cost"
    return frontier_chart(title, points, f"Dollars per 1,000 {priced.unit}s", "Score")


def _as_json(priced: PricedContest) -> ContestJson:
    frontier = [point.label for point in _chart(priced).points if point.marked]
    models = [
        PricedModel(
            model=model,
            **priced.column.scores[model].as_json(),
            usd_per_unit=priced.usd[model],
            usd_per_correct=priced.per_correct(model),
            behind_best=priced.gaps[model].interval if model in priced.gaps else None,
            on_frontier=model in frontier,
        )
        for model in priced.column.ranked()
    ]
    gap = priced.gaps.get(priced.choice or "")
    return ContestJson(
        name=priced.column.name,
        unit=priced.unit,
        best=priced.best,
        margin=priced.margin,
        cheapest_as_good=priced.choice,
        gap_allowed=gap.interval[1] if gap else None,
        models=models,
    )


def _examples(service: Service, priced: PricedContest, found: Contest) -> list[Example]:
    """Where choosing the cheaper model loses most."""
    best, choice = priced.best, priced.choice
    if choice in (None, best) or found.benchmark.sensitive:
        return []
    runs = {model: run for model in (best, choice or best) if (run := priced.column.scores[model].run)}

    def losses() -> list[str]:
        of_best, own = (marks_of(service, run)[0] for run in runs.values())
        lost = {
            item: of_best[item] - score for item, score in own.items() if of_best.get(item, score) > score
        }
        return sorted(lost, key=lambda item: -lost[item])[:MAX_EXAMPLES]

    return [
        Example(
            f"{priced.column.name}, item {item}: {best} did better than {choice}",
            links={model: run_link(run.id, item) for model, run in runs.items()},
        )
        for item in remembered(service, "losses", runs.values(), list[str], losses)
    ]
