"""The public run object: the same in --json, REST and Python."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import func, select
from sqlmodel import Session, col
from typing_extensions import TypedDict

from arena.jobs.views import job_view, spent
from arena.runs import protocol, provenance, unanswered
from arena.runs.corrected import Corrected, corrected
from arena.runs.extraction import Extraction
from arena.runs.placing import Placing, placing
from arena.service import Service
from arena.store.calls import Call
from arena.store.jobs import ACTIVE
from arena.store.runs import Run, RunResult
from arena.versions import short, shown
from arena_benchmarks.records import Outcome

SCORED = (Outcome.SCORED, Outcome.TRUNCATED, Outcome.EMPTY, Outcome.REFUSED, Outcome.UNPARSED)
_SUMMED = ("model_usd", "judge_usd", "input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens")
EARLY_RESULTS = 50


class Counts(TypedDict):
    """Of results: one for each question, sample and turn. `scored` includes the four after it."""

    total: int
    scored: int
    truncated: int
    empty: int
    refused: int
    unparsed: int
    ungraded: int
    failed: int
    pending: int


class Cost(TypedDict):
    """Null is unknown. A reused reply counts towards the first two, but not towards `spent_usd`."""

    model_usd: float | None
    judge_usd: float | None
    spent_usd: float | None
    budget_usd: float | None


class Tokens(TypedDict):
    input: int | None
    cached: int | None
    output: int | None
    reasoning: int | None


class Group(TypedDict):
    score: float | None
    interval: list[float] | None
    n: int


class RunView(TypedDict):
    id: str
    job: str
    benchmark: str
    set_version: str | None  # of a question file
    model: str
    version: str | None  # of the model. Null where a file did not say
    revision: str | None
    label: str  # the model, as name@3f2a where it has several versions
    benchmark_label: str
    tags: list[str]
    note: str | None
    served: list[str]  # the models that its server named. These four are known once it has ended
    system_fingerprints: list[str]
    reused: int  # replies that another run paid for
    reused_from: list[float] | None  # when the first and the last of them were given
    status: str
    stopped_early: bool  # by a sequential test, whose interval it then has
    error: str | None
    official: bool
    departures: list[str]
    metric: str | None
    score: float | None
    interval: list[float] | None
    n: int
    metrics: dict[str, float]
    metric_intervals: dict[str, list[float]]
    breakdowns: dict[str, dict[str, Group]]
    counts: Counts
    cost: Cost
    tokens: Tokens
    extractor: Extraction | None
    escalated: float | None  # of a cascade: the share of its answers, 0 to 1, that came from `then`
    corrected: Corrected | None  # the score that people would give
    among_published: Placing | None  # where its judge has been tried as a stand-in for the official one
    judges: list[str]
    baselines: list[str]
    template: str | None
    protocol: dict[str, Any]
    warnings: list[str]
    seconds_left: float | None
    waiting_for: str | None  # such as a model's download
    created_at: float
    finished_at: float | None


def run_view(service: Service, run: Run) -> RunView:
    job, summary = job_view(service, run.job), run.summary or {}
    headline = summary.get("headline", {})
    departures = run.departures + summary.get("departures", [])
    with service.store.read() as session:
        counts, sums = tally(session, run)
        is_alone = run.job_id == run.id
        spent_usd = job["spent_usd"] if is_alone else spent(session, col(Call.run_id) == run.id)
        going = run.status in ACTIVE
        versions = _hashes(session, Run.version, col(Run.model) == run.model)
        sets = _hashes(session, Run.set_version, col(Run.benchmark) == run.benchmark)
        warnings = run.warnings + (_early_warnings(session, run) if going else summary.get("warnings", []))
        if not going and counts["pending"] and headline.get("n") and not run.stopped_early:
            warnings.append("The score is of the questions that came first, which are not a random sample.")
    replies = provenance.NONE_YET if going else provenance_of(service, run)
    warnings = replies["warnings"] + warnings
    said = [unanswered.first_line(service, run, counts) if not going else None, *warnings, *job["warnings"]]
    return RunView(
        id=run.id,
        job=run.job_id,
        benchmark=run.benchmark,
        set_version=short(run.set_version, sets) if run.set_version else None,
        model=run.model,
        version=short(run.version, versions) if run.version else None,
        revision=run.revision,
        label=shown(run.model, run.version, versions),
        benchmark_label=shown(run.benchmark, run.set_version, sets),
        tags=run.tags,
        note=run.note,
        served=replies["served"],
        system_fingerprints=replies["system_fingerprints"],
        reused=replies["reused"],
        reused_from=replies["reused_from"],
        status=run.status,
        stopped_early=run.stopped_early,
        error=job["error"],
        official=not departures and (going or run.status == "done"),
        departures=departures,
        metric=summary.get("metric"),
        score=headline.get("score"),
        interval=headline.get("interval"),
        n=headline.get("n", 0),
        metrics=summary.get("metrics", {}),
        metric_intervals=summary.get("metric_intervals", {}),
        breakdowns=summary.get("breakdowns", {}),
        counts=counts,
        cost=Cost(
            model_usd=sums["model_usd"],
            judge_usd=sums["judge_usd"],
            spent_usd=spent_usd,
            budget_usd=job["budget_usd"],
        ),
        tokens=Tokens(
            input=sums["input_tokens"],
            cached=sums["cached_tokens"],
            output=sums["output_tokens"],
            reasoning=sums["reasoning_tokens"],
        ),
        extractor=summary.get("extractor"),
        escalated=summary.get("escalated"),
        corrected=corrected(service, run),
        among_published=placing(service, run),
        judges=run.options.get("judges", []),
        baselines=run.options.get("baselines", []),
        template=run.options.get("template"),
        protocol=protocol.of_run(run),
        warnings=list(dict.fromkeys(filter(None, said))),
        seconds_left=job["seconds_left"],
        waiting_for=job["waiting_for"],
        created_at=run.created_at,
        finished_at=job["finished_at"],
    )


def provenance_of(service: Service, run: Run) -> provenance.Provenance:
    """Kept with the summary, but for runs that ended before it was."""
    return (run.summary or {}).get("provenance") or provenance.of_run(service, run)


def _hashes(session: Session, column: Any, same_name: Any) -> Sequence[str]:
    return session.scalars(select(column).where(same_name).distinct()).all()


def tally(session: Session, run: Run) -> tuple[Counts, dict[str, Any]]:
    """The counts, and each summed column: None where any result's value is unknown."""
    columns = [getattr(RunResult, name) for name in _SUMMED]
    by_outcome = (func.count().filter(col(RunResult.outcome) == outcome.value) for outcome in Outcome)
    query = select(*map(func.sum, columns), *map(func.count, columns), *by_outcome)
    row = session.execute(query.where(col(RunResult.run_id) == run.id)).one()
    totals, known = row[: len(columns)], row[len(columns) : 2 * len(columns)]
    found = dict(zip(Outcome, row[2 * len(columns) :], strict=True))
    stored = sum(found.values())
    counts = Counts(
        total=run.total,
        scored=sum(found[outcome] for outcome in SCORED),
        truncated=found[Outcome.TRUNCATED],
        empty=found[Outcome.EMPTY],
        refused=found[Outcome.REFUSED],
        unparsed=found[Outcome.UNPARSED],
        ungraded=found[Outcome.UNGRADED],
        failed=found[Outcome.FAILED],
        pending=run.total - stored,
    )
    return counts, {
        name: total or 0 if n == stored else None
        for name, total, n in zip(_SUMMED, totals, known, strict=True)
    }


def _early_warnings(session: Session, run: Run) -> list[str]:
    """So that a judge that cannot do the job is known at its first verdict, not after the last."""
    early = (
        select(col(RunResult.facts)).where(col(RunResult.run_id) == run.id).order_by(col(RunResult.position))
    )
    return [
        warning
        for facts in session.scalars(early.limit(EARLY_RESULTS))
        for warning in facts.get("warnings", ())
    ]
