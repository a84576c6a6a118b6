"""Is a benchmark valid? How closely its order of the models follows the arena's, or another reference's."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches

from typing_extensions import TypedDict

from arena.errors import Forbidden, InputError
from arena.findings.document import Cell, Chart, Finding, Part, Point, Table, covering
from arena.findings.phrases import figure
from arena.reports.columns import Column, runs_of
from arena.reports.correlation.kept_tables import load_table
from arena.reports.correlation.validity import (
    ENOUGH_MODELS,
    Pairs,
    Validity,
    ValidityJson,
    rank_correlation,
    shared_models,
    validate,
)
from arena.reports.query import ReportQuery
from arena.reports.sources import aliases_of, arena_column, run_columns
from arena.service import Service
from arena.store.votes import LIVE_POOL
from arena.wording import count, dollars, number
from arena_benchmarks.errors import first_few, unknown
from arena_benchmarks.stats.correlation import FEWEST, METHODS, Correlation

TITLE = "Benchmarks against the reference"
MAX_DETAILED = 6  # benchmarks that get a plot and a list of misranked models
NOTES = [
    "Brackets hold 95% intervals. They treat the models as a sample, and include the noise of each score "
    "whose interval is known. Kendall is tau-b.",
]


class Entry(TypedDict):
    n: int
    spearman: float | None


Matrix = dict[str, dict[str, Entry]]


class Correlations(TypedDict):
    reference: str
    benchmarks: list[ValidityJson]
    matrix: Matrix
    unmatched: dict[str, list[str]]
    unclaimed: list[str]  # the reference's models that an unmatched name may stand for


def correlation_report(
    service: Service, query: ReportQuery, table: Sequence[Column] | None = None, table_name: str = "yes"
) -> Finding[Correlations]:
    """Of the benchmarks with runs, or of the columns of a user's `table`."""
    if query.top is not None and query.top < FEWEST:
        raise InputError(f"A correlation needs at least {FEWEST} models. Raise --top.")
    if table is None and query.table:
        if not query.private:
            raise Forbidden("Reading an uploaded table needs a key with the scope 'run'.")
        table, table_name = load_table(service, query.table)
    aliases = aliases_of(service, query)
    if table is None:
        columns = list(map(_on_protocol, run_columns(service, query)))
    else:
        columns = [one.aliased(aliases) for one in table]
    reference = _find(columns, query.reference) if query.reference else arena_column(service, query)[0]
    columns = [column.recased(reference) for column in columns if column is not reference]
    complete = [
        model for model in reference.scores if all(model in one.scores for one in columns if one.scores)
    ]
    if query.benchmark:
        columns = [_find(columns, query.benchmark)]
    warnings = [warning for column in (reference, *columns) for warning in column.warnings]
    unmatched = _unmatched(columns, reference) if table is None or not query.reference else {}
    unclaimed = (
        sorted(set(reference.scores).difference(*(one.scores for one in columns))) if unmatched else []
    )
    if query.complete_rows:
        reference, *columns = (column.only(complete) for column in (reference, *columns))

    found = [validate(column, reference, query.top) for column in columns]
    found.sort(
        key=lambda one: (
            one.n < ENOUGH_MODELS,
            not one.direction,
            -abs(one.spearman.value) if one.spearman else 2,
        )
    )
    by_name = {column.name: column for column in columns}
    matrix = _matrix([by_name[one.column.name] for one in found])
    figures = Correlations(
        reference=reference.name,
        benchmarks=[one.as_json() for one in found],
        matrix=matrix,
        unmatched=unmatched,
        unclaimed=unclaimed,
    )
    said = _conclusion(found, reference, table is not None)
    report = Finding("correlation", TITLE, said, figures, notes=list(NOTES))
    report.covers = covering(
        None if query.reference else query.pool or LIVE_POOL,
        runs_of([reference, *columns]),
        own_table=table is not None and table_name,
        names_joined=len(query.aliases) or None,
        reference=query.reference and reference.name,
        benchmark=query.benchmark,
        top=query.top,
        complete_rows=query.complete_rows,
    )
    report.warnings = warnings + _warnings(found, reference, unmatched)
    report.parts = _parts(found, reference) if reference.scores else []
    report.parts.append(_matrix_table(matrix))
    if len({tuple(one.overall.models) for one in found if one.spearman}) > 1:
        report.notes.append(
            "The benchmarks cover different models. --complete-rows compares them on the same."
        )
    if len(found) > MAX_DETAILED:
        report.notes.append(f"The first {MAX_DETAILED} are shown in detail. Choose another with --benchmark.")
    return report


def _on_protocol(column: Column) -> Column:
    apart = [model for model, score in column.scores.items() if score.off_protocol]
    said = f"Left out of {column.name}, since run under another protocol (†): {first_few(apart)}."
    return replace(column.alike(), warnings=column.warnings + [said] * bool(apart))


def _find(columns: Sequence[Column], name: str) -> Column:
    """By its name however it is cased and spaced, or by a beginning that only one name has."""

    def folded(text: str) -> str:
        return re.sub(r"(\\n|[\s_-])+", " ", text).strip().casefold()

    found = [column for column in columns if folded(column.name) == folded(name)]
    found = found or [column for column in columns if folded(column.name).startswith(folded(name))]
    if len(found) != 1:
        raise InputError(unknown("column or benchmark", name, (column.name for column in found or columns)))
    return found[0]


def _unmatched(columns: Sequence[Column], reference: Column) -> dict[str, list[str]]:
    """Each name that the reference lacks, with its nearest names that are still free."""
    names = {model for column in columns for model in column.scores} if reference.scores else set()
    free = {model.casefold(): model for model in reference.scores if model not in names}
    return {
        name: [free[close] for close in get_close_matches(name.casefold(), free, n=2)]
        for name in sorted(names - reference.scores.keys())
    }


def _conclusion(found: Sequence[Validity], reference: Column, from_file: bool) -> str:
    if not reference.scores and not found:
        return (
            "Nothing to correlate yet: run a benchmark on five or more models, and collect votes on them. "
            "`arena demo` loads public votes."
        )
    if not found:
        return f"No benchmark to check against {reference.name}: run one on five or more of its models."
    best = found[0]
    if best.spearman is None and best.n >= FEWEST:
        return f"No correlation: {best.column.name} or {reference.name} scores all {best.n} models alike."
    if best.spearman is None:
        other_way = ", or name a column with --reference" if from_file else ""
        return (
            f"No correlation yet: no benchmark shares {FEWEST} models with {reference.name}. "
            f"Collect both kinds of score for {ENOUGH_MODELS} or more models{other_way}."
        )
    how = f"follows {reference.name} most closely" if len(found) > 1 else f"against {reference.name}"
    if best.direction < 0:
        how += ", if lower is better"
    elif not best.direction:
        how = f"against {reference.name} cannot be told from noise" + ", nor can any other" * (len(found) > 1)
    which = f"the top {best.n} models" if best.headline is best.top else count(best.n, "model")
    caution = ", too few to trust" if best.n < ENOUGH_MODELS else ""
    return f"{best.column.name} {how}: Spearman {_text(best.spearman)} over {which}{caution}."


def _warnings(found: Sequence[Validity], reference: Column, unmatched: dict[str, list[str]]) -> list[str]:
    warnings = []
    for one in found if reference.scores else ():
        if one.n < ENOUGH_MODELS:
            warnings.append(
                f"{one.column.name} is compared on only {count(one.n, 'shared model')}, fewer than five. "
                f"Add at least {ENOUGH_MODELS - one.n} more; about 20 give a useful interval."
            )
        elif one.spearman is None:
            warnings.append(f"{one.column.name} has no correlation: one side scores all the models alike.")
    if unmatched:
        names = (
            f"{name} (perhaps {' or '.join(close)})" if close else name for name, close in unmatched.items()
        )
        warnings.append(
            f"Left out, since {reference.name} has no such name: {first_few(names, 30)}. "
            "Join two names with --alias OTHER_NAME=NAME, or under [aliases] in arena.toml."
        )
    return warnings


def _parts(found: Sequence[Validity], reference: Column) -> list[Part]:
    measured = [(one, one.spearman) for one in found if one.spearman]
    points = [Point(one.column.name, rho.value, x_interval=rho.interval) for one, rho in measured]
    parts: list[Part] = [
        _coefficients(f"All models shared with {reference.name}", found, top=False),
        _coefficients(f"The top models by {reference.name}", [one for one in found if one.top], top=True),
        _separation(found),
        Chart("Rank correlation with the reference", points if len(points) > 1 else [], "Spearman"),
    ]
    for one, _ in measured[:MAX_DETAILED]:
        parts += [_scatter(one, reference), _misranked(one, reference)]
    return parts


def _coefficients(title: str, found: Sequence[Validity], top: bool) -> Table:
    fits = [(one.column.name, one.top if top and one.top else one.overall) for one in found]
    rows = [[name, str(len(fit.models)), *map(_text, fit.by_method.values())] for name, fit in fits]
    return Table(title, ["Benchmark", "n", *map(str.title, METHODS)], rows)


def _separation(found: Sequence[Validity]) -> Table:
    rows = [
        [one.column.name, _pairs(one.separability), _pairs(one.agreement), dollars(one.run_usd)]
        for one in found
        if one.separability
    ]
    columns = ["Benchmark", "Pairs told apart", "Agreement where both tell apart", "Cost of one run"]
    note = "A pair of models is told apart when their intervals do not overlap. The cost is the median run's."
    return Table("Separability and cost", columns, rows, note)


def _scatter(one: Validity, reference: Column) -> Chart:
    misranked = {model for model, _, _ in one.misranked}
    pairs = ((model, reference.scores[model], one.column.scores[model]) for model in one.headline.models)
    points = [
        Point(model, x.value, y.value, x.interval, y.interval, model in misranked) for model, x, y in pairs
    ]
    title = f"{one.column.name} against {reference.name}"
    return Chart(title, points, reference.name, one.column.name, "Misranked most" if misranked else "")


def _misranked(one: Validity, reference: Column) -> Table:
    rows: list[list[str | Cell]] = [
        [model, f"{own:g}", f"{expected:g}", one.column.cell(model), reference.cell(model)]
        for model, own, expected in one.misranked
    ]
    columns = ["Model", "Its rank", "Reference rank", "Its score", "Reference score"]
    return Table(f"The models that {one.column.name} misranks most", columns, rows)


def _matrix(columns: Sequence[Column]) -> Matrix:
    def entry(first: Column, second: Column) -> Entry:
        models = shared_models(first, second)
        return {"n": len(models), "spearman": rank_correlation(first, second)}

    return {first.name: {second.name: entry(first, second) for second in columns} for first in columns}


def _matrix_table(matrix: Matrix) -> Table:
    def cell(n: int, spearman: float | None) -> str | Cell:
        if spearman is None or n < ENOUGH_MODELS:
            return "–"
        return Cell(number(spearman, 2), shade=max(0, spearman))

    rows = [
        [f"{at}. {name}", *(cell(**one) for one in row.values())]
        for at, (name, row) in enumerate(matrix.items(), 1)
    ]
    is_telling = any(
        one["n"] >= ENOUGH_MODELS
        for name, row in matrix.items()
        for other, one in row.items()
        if other != name
    )
    columns = ["Benchmark", *(str(at + 1) for at in range(len(matrix)))]
    note = "Spearman, each over the models that both benchmarks score. A dash stands for fewer than five."
    return Table("Benchmark by benchmark", columns, rows if is_telling else [], note)


def _text(found: Correlation | None) -> str:
    return figure(found.value, found.interval, 3) if found else "–"


def _pairs(pairs: Pairs | None) -> str:
    return f"{pairs.share:.0%} ({pairs.count:,} of {pairs.of:,})" if pairs and pairs.of else "–"
