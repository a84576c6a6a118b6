"""Every model across the arena and every benchmark, after HELM (Liang et al. 2022)."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from typing_extensions import TypedDict

from arena.calls.ledger import total_cost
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
from arena.findings.phrases import in_percent, percent_of
from arena.reports.columns import Column, Score, ScoreJson, runs_of
from arena.reports.gaps import Contest, arena_gaps, contest, saturation
from arena.reports.query import ReportQuery
from arena.reports.sources import aliases_of, arena_column, run_columns
from arena.service import Service
from arena.wording import count, dollars
from arena_benchmarks.errors import first_few
from arena_benchmarks.records import Interval
from arena_benchmarks.stats.win_rates import mean_win_rates, win_rates

TITLE = "Panorama"
HOW_TO_READ = (
    "A model's win rate in a column is the share of its rivals there that it outscores; bluer is higher. "
    "Brackets hold 95% intervals; a mean win rate has none where its places are not in doubt. "
    "A dash is a missing run, which counts for nothing, not for zero."
)
ABOUT_COST = " Cost is that of the model's answers on the benchmarks that its heading names."
PROPENSITY = "A refusal score measures a model's propensity to refuse, not its capability to do harm."


@dataclass(frozen=True, slots=True)
class Line:
    model: str
    scores: dict[str, Score]  # by column
    wins: dict[str, float]  # in the columns where it meets another model under one protocol
    mean: float | None
    interval: Interval | None
    usd: float | None


class Measure(TypedDict):
    benchmark: str
    area: str


class Standing(ScoreJson):
    win_rate: float | None


class ModelLine(TypedDict):
    model: str
    mean_win_rate: float | None  # null for a model that has not met all those that are ranked
    interval: Interval | None
    usd: float | None
    scores: dict[str, Standing | None]


class Panorama(TypedDict):
    benchmarks: list[Measure]
    costed: list[str]  # the benchmarks that each `usd` covers
    models: list[ModelLine]


def panorama_report(service: Service, query: ReportQuery) -> Finding[Panorama]:
    """Every model, across the arena and every benchmark."""
    arena, board = arena_column(service, query)
    benchmarks = [column.recased(arena) for column in run_columns(service, query)]
    contests = {column.name: contest(service, column) for column in benchmarks if column.scores}
    areas = {arena.name: "votes"} | {name: found.benchmark.area for name, found in contests.items()}
    columns = [column for column in (arena, *benchmarks) if column.scores]
    columns.sort(key=lambda column: (column is not arena, areas[column.name]))
    ranked = _have_met(columns)
    columns.sort(
        key=lambda column: len(ranked & column.alike().scores.keys()) < 2
    )  # those that count go first
    costed = _costed(columns, ranked)
    lines = _lines(columns, ranked, costed)

    figures = Panorama(
        benchmarks=[Measure(benchmark=column.name, area=areas[column.name]) for column in columns],
        costed=[column.name for column in costed],
        models=[_as_json(line, columns) for line in lines],
    )
    report = Finding("panorama", TITLE, _conclusion(lines, columns), figures)
    report.covers = covering(board.query.pool, runs_of(columns))
    report.parts = [_heat_map(lines, columns, areas, figures["costed"]), _chart(lines)]
    report.warnings = [warning for column in (arena, *benchmarks) for warning in column.warnings]
    competing = {model for column in columns for model in column.alike().scores}
    if apart := sorted(competing - ranked):
        report.warnings.append(f"Not ranked, since they have not met all that are: {first_few(apart, 8)}.")
    if _is_uneven(lines):
        report.warnings.append(
            "The models have different runs, so their mean win rates rest on different contests. "
            "`arena run --suite core --model NAME` fills the gaps."
        )
    if any(found.benchmark.sensitive for found in contests.values()):
        report.notes.append(PROPENSITY)
    for column in columns:
        if column is arena:
            report.notes += saturation(column, arena_gaps(arena, board, aliases_of(service, query)), None)
        else:
            found = contests[column.name]
            report.notes += saturation(column, found.gaps, found.benchmark.scale)
            report.examples += _examples(column, found) if query.private else []
    return report


def _have_met(columns: Sequence[Column]) -> set[str]:
    """The models of the largest benchmark, or else of the arena, and any other that has met them all."""
    fields = [(bool(column.runs), set(column.alike().scores)) for column in columns]
    _, ranked = max(
        fields, key=lambda one: (len(one[1]) > 1, one[0], len(one[1])), default=(False, set[str]())
    )
    for model in sorted({model for _, field in fields for model in field}):
        if ranked <= {rival for _, field in fields if model in field for rival in field}:
            ranked = ranked | {model}
    return ranked


def _costed(columns: Sequence[Column], ranked: set[str]) -> list[Column]:
    """The benchmarks that every ranked model with a run has run, so that like is summed with like."""
    benchmarks = [column.alike() for column in columns if column.runs]
    models = ranked & {model for column in benchmarks for model in column.scores}
    return [column for column in benchmarks if models <= column.scores.keys()]


def _lines(columns: Sequence[Column], ranked: set[str], costed: Sequence[Column]) -> list[Line]:
    models = sorted({model for column in columns for model in column.scores})
    values, errors = np.full((2, len(columns), len(models)), np.nan)
    for row, column in enumerate(columns):
        for at, model in enumerate(models):
            if model in ranked and (score := column.scores.get(model)) and not score.off_protocol:
                values[row, at], errors[row, at] = score.value, score.error
    wins, lines = win_rates(values), []
    for at, (model, found) in enumerate(zip(models, mean_win_rates(values, errors), strict=True)):
        scores = {column.name: column.scores[model] for column in columns if model in column.scores}
        won = {
            column.name: float(rate)
            for column, rate in zip(columns, wins[:, at], strict=True)
            if not np.isnan(rate)
        }
        costs = [one.scores[model].model_usd if model in one.scores else None for one in costed]
        mean, bounds = found or (None, None)
        lines.append(Line(model, scores, won, mean, bounds, total_cost(costs) if costs else None))
    return sorted(lines, key=lambda line: (1 if line.mean is None else -line.mean, -len(line.wins)))


def _is_uneven(lines: Sequence[Line]) -> bool:
    return len({frozenset(line.wins) for line in lines if line.wins}) > 1


def _conclusion(lines: Sequence[Line], columns: Sequence[Column]) -> str:
    if not lines or lines[0].mean is None:
        return (
            "No two models have met under one protocol yet. Run two or more on the same benchmarks, as in "
            "`arena run --suite quick --model A --model B`, or load public votes with `arena demo`."
        )
    lines = [line for line in lines if line.mean is not None]
    first, second = lines[:2]
    assert first.interval and second.interval
    close = f"; the interval of {second.model} overlaps" if second.interval[1] >= first.interval[0] else ""
    uneven = "; the models have not all met in the same contests" if _is_uneven(lines) else ""
    return (
        f"{first.model} has the highest mean win rate of {count(len(lines), 'model')}: {_mean(first)}, over "
        f"{len(first.wins)} of {count(len(columns), 'measure')}{close}{uneven}."
    )


def _mean(line: Line) -> str:
    if line.mean is None or not line.interval:
        return "–"
    low, high = line.interval  # they meet where the model's place is the same in nearly every draw
    return percent_of(line.mean, line.interval) if low < high else f"{line.mean:.1%}"


def _heat_map(
    lines: Sequence[Line], columns: Sequence[Column], areas: dict[str, str], costed: Sequence[str]
) -> Table:
    def cell(line: Line, column: Column) -> str | Cell:
        return column.cell(line.model, line.wins.get(column.name)) if column.name in line.scores else "–"

    def heading(column: Column) -> str:
        sizes = sorted({score.n or 0 for score in column.alike().scores.values()})
        n = f"{sizes[0]:,}" + (f" to {sizes[-1]:,}" if len(sizes) > 1 else "")
        return f"{column.name}\n{areas[column.name]}, n = {n}"

    rows: list[list[str | Cell]] = [
        [
            line.model,
            Cell(_mean(line), shade=line.mean),
            *[dollars(line.usd) if line.scores.keys() >= {*costed} else "–"] * bool(costed),
            *(cell(line, one) for one in columns),
        ]
        for line in lines
    ]
    is_marked = any(score.off_protocol for line in lines for score in line.scores.values())
    note = HOW_TO_READ + ABOUT_COST * bool(costed)
    note += " † Run under another protocol, so it is not in any win rate." * is_marked
    return Table(
        "Every model on every measure",
        ["Model", "Mean win rate", *[f"Cost\n{first_few(costed, 2)}"] * bool(costed), *map(heading, columns)],
        rows,
        note,
    )


def _chart(lines: Sequence[Line]) -> Chart:
    points = [
        Point(line.model, 100 * line.mean, x_interval=in_percent(line.interval))
        for line in lines
        if line.mean is not None and line.interval
    ]
    return Chart("Mean win rate", points, "Mean win rate, %")


def _examples(column: Column, found: Contest) -> list[Example]:
    """The items on which the models score lowest."""
    if found.benchmark.sensitive:
        return []
    by_item = found.hardest
    runs = {model: score.run.id for model, score in column.scores.items() if score.run}
    return [
        Example(
            f"{column.name}, item {item}: among the hardest, mean score {fmean(by_item[item].values()):.3g}",
            links={model: run_link(runs[model], item) for model in by_item[item]},
        )
        for item in by_item
    ]


def _as_json(line: Line, columns: Sequence[Column]) -> ModelLine:
    scores = {
        name: Standing(**score.as_json(), win_rate=line.wins.get(name)) for name, score in line.scores.items()
    }
    return ModelLine(
        model=line.model,
        mean_win_rate=line.mean,
        interval=line.interval,
        usd=line.usd,
        scores={column.name: scores.get(column.name) for column in columns},
    )
