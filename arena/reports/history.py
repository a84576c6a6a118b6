"""One model's scores over its revisions, and which of the changes are real."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from typing_extensions import TypedDict

from arena.decisions.pairing import line_up
from arena.errors import InputError, NotFound
from arena.findings.document import Cell, Chart, Finding, Part, Point, Table, covering, run_link
from arena.findings.phrases import figure
from arena.reports.memo import remembered
from arena.reports.query import ReportQuery
from arena.reports.sources import runs_in_scope
from arena.runs import protocol, queries
from arena.runs.views import provenance_of
from arena.runs.words import moment
from arena.service import Service
from arena.store.runs import Run
from arena.versions import short
from arena.wording import count, interval
from arena_benchmarks.errors import first_few, unknown
from arena_benchmarks.stats.paired import ALPHA, Paired, compare_scores

TITLE = "History"
METHOD = (
    "Each run is tested against the last one under the same protocol that is no smaller sample, question by "
    "question and under one key, and the newest also against the first. A change's interval is widened "
    "for the number of tests on its benchmark (Bonferroni), so a model that stays the same gets a mark "
    "there at most 5% of the time."
)


class Change(TypedDict):
    """The later run less the earlier one, on the questions that both have."""

    against: str
    difference: float
    interval: list[float]
    confidence: float  # of the interval
    n: int
    real: bool  # the interval leaves out 0


class Entry(TypedDict):
    id: str
    benchmark: str
    model: str
    version: str | None
    revision: str | None
    created_at: float
    score: float
    interval: list[float] | None
    n: int
    change: Change | None  # since the last run like it
    since_first: Change | None  # of the newest whole run, where there are three or more


class History(TypedDict):
    model: str | None
    runs: list[Entry]  # oldest first


@dataclass(frozen=True)
class _Line:
    run: Run
    entry: Entry

    @property
    def name(self) -> str:
        return self.run.revision or self.entry["version"] or moment(self.run.created_at)


def history_report(service: Service, query: ReportQuery) -> Finding[History]:
    """How has a model changed? Each benchmark over its revisions, with the real changes marked."""
    ended = runs_in_scope(service, query)
    model = query.model or next((run.model for run in ended), None)
    own = queries.named(ended, model or "", queries.version_of)
    if model and not own:
        raise NotFound(unknown("model with a run", model, {run.model for run in ended}))
    if query.benchmark:
        names = {run.benchmark for run in own}
        if not (own := queries.named(own, query.benchmark, queries.set_version_of)):
            raise NotFound(unknown(f"benchmark with a run of {model}", query.benchmark, names))
    # A rescored run is no new measurement, and its date is not its replies'.
    measured = [run for run in reversed(own) if run.source != "rescored"]
    runs = [run for run in measured if run.status == "done" and run.score is not None]
    hashes = {run.version for run in runs}
    lines = [_Line(run, _entry(run, hashes)) for run in runs]
    by_benchmark: dict[str, list[_Line]] = defaultdict(list)
    for line in lines:
        by_benchmark[line.run.benchmark].append(line)

    report = Finding("history", TITLE, "", History(model=model, runs=[line.entry for line in lines]))
    report.covers = covering(runs=runs, model=model, benchmark=query.benchmark)
    for name, same in by_benchmark.items():
        report.warnings += _add_changes(service, same)
        report.parts += _parts(name, same, query.private)
    report.warnings += [text for run in runs for text in provenance_of(service, run)["warnings"]]
    if lacking := [run.id for run in measured if run.status != "done" or run.score is None]:
        report.warnings.append(f"Left out, since they have no complete score: the runs {first_few(lacking)}.")
    said = "; ".join(f"on {name}, {_outcome(same)}" for name, same in by_benchmark.items())
    report.conclusion = f"For {model}: {said}." if lines else "There is no complete run yet. Try `arena run`."
    report.notes = [METHOD] if lines else []
    return report


def _entry(run: Run, hashes: set[str]) -> Entry:
    headline = (run.summary or {})["headline"]
    return Entry(
        id=run.id,
        benchmark=run.benchmark,
        model=run.model,
        version=short(run.version, hashes) if run.version else None,
        revision=run.revision,
        created_at=run.created_at,
        score=headline["score"],
        interval=headline["interval"],
        n=headline["n"],
        change=None,
        since_first=None,
    )


def _add_changes(service: Service, lines: Sequence[_Line]) -> list[str]:
    """Gives a warning for each run that starts a series of its own."""
    series: list[list[_Line]] = []
    warnings = []
    for line in lines:
        alike = (one for one in series if not protocol.differences(one[-1].run, line.run, "questions"))
        if (found := next(alike, None)) is not None:
            found.append(line)
        else:
            warnings += protocol.mismatch_warnings([series[0][-1].run, line.run]) if series else []
            series.append([line])
    usual = next(one for one in series if one[-1] is lines[-1])
    ends = _fullest(usual, max(line.run.questions for line in usual))
    alpha = ALPHA / max(1, len(lines) - len(series) + (len(ends) > 2))
    for same in series:
        for place, line in enumerate(same[1:], 1):
            before = _fullest(same[:place], line.run.questions)[-1]
            line.entry["change"] = _change(service, before.run, line.run, alpha)
            if line.entry["change"] is None:
                warnings.append(
                    f"Runs {before.run.id} and {line.run.id} are not compared: they share no question, or "
                    "their judge was guided differently."
                )
    if len(ends) > 2:
        ends[-1].entry["since_first"] = _change(service, ends[0].run, ends[-1].run, alpha)
    return warnings


def _fullest(lines: Sequence[_Line], questions: int) -> list[_Line]:
    """Less the trials on a smaller sample, against which a change would not show."""
    enough = min(questions, max(line.run.questions for line in lines))
    return [line for line in lines if line.run.questions >= enough or not line.run.options.get("limit")]


def _change(service: Service, before: Run, after: Run, alpha: float) -> Change | None:
    def test() -> Paired | None:
        try:
            lineup = line_up(service, [before, after])
        except InputError:
            return None
        a, b = lineup.chosen
        return None if lineup.edits.guides else compare_scores(a.scores, b.scores, lineup.scale, alpha)

    found = remembered(service, ("change", alpha), [before, after], Paired | None, test)
    if found is None:
        return None
    return Change(
        against=before.id,
        difference=found.difference,
        interval=list(found.interval),
        confidence=1 - alpha,
        n=found.n,
        real=found.interval[0] > 0 or found.interval[1] < 0,
    )


def _is_real(change: Change | None) -> bool:
    return bool(change and change["real"])


def _in_words(change: Change) -> str:
    size = f"{change['difference']:+.1f} ({interval(change['interval'])})"
    return f"{size}, a real {'rise' if change['difference'] > 0 else 'fall'}" if change["real"] else size


def _outcome(lines: Sequence[_Line]) -> str:
    real = [line for line in lines if _is_real(line.entry["change"])]
    said = f"{count(len(real), 'real change') if real else 'no detectable change'} from run to run"
    if real and (last := real[-1].entry["change"]):
        said += f", {'the last ' * (len(real) > 1)}{last['difference']:+.1f} points at {real[-1].name}"
    if not any(line.entry["change"] for line in lines):
        return "there are no two runs to compare yet"
    if overall := next(filter(None, (line.entry["since_first"] for line in lines)), None):
        said += f", and since the first {_in_words(overall)}"
    return said


def _parts(benchmark: str, lines: Sequence[_Line], private: bool) -> list[Part]:
    points, rows = [], []
    for place, line in enumerate(lines, 1):
        entry, run = line.entry, line.run
        bounds = (entry["interval"][0], entry["interval"][1]) if entry["interval"] else None
        points.append(Point(line.name, place, entry["score"], None, bounds, _is_real(entry["change"])))
        row: list[str | Cell] = [Cell(run.id, run_link(run.id)), moment(run.created_at), line.name]
        row += [figure(entry["score"], bounds), f"{entry['n']:,}"]
        row += [_in_words(entry["change"]) if entry["change"] else "–"]
        rows.append(row + [", ".join(run.tags)] * private)
    columns = ["Run", "Date", "Revision", "Score (95% interval)", "n", "Change", *["Tags"] * private]
    chart = Chart(
        f"{benchmark} over revisions", points, "Runs, oldest first", "Score", marked="a real change"
    )
    return [
        *[chart] * (len(points) > 1),
        Table(benchmark, columns, rows),
    ]
