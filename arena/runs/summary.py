"""Ends a run's attempt: stops its shards if need be, and aggregates what it has."""

import logging
import time
from collections import Counter
from dataclasses import asdict, replace
from typing import Any

from sqlalchemy import delete, exists, select, update
from sqlmodel import col

from arena import wording
from arena.errors import InputError
from arena.runs import queries, roster, rows
from arena.service import Service
from arena.store.runs import ACTIVE, Run, Shard
from arena_benchmarks import scoring
from arena_benchmarks.base import Benchmark
from arena_benchmarks.records import Estimate, Outcome, Result, Summary

log = logging.getLogger("arena.runs")
PANEL_MEMBER = "judge:"  # the prefix of each member's own score among a grade's metrics
MAX_WARNINGS = 12
# Leaving these out changes how a reply is made sure of or repeated, not what is measured.
HARMLESS_TO_DROP = ("seed", "choices", "json_schema")


def halt(service: Service, run_id: str, status: str, error: str | None = None, **only_if: object) -> None:
    """Tell every worker to stop on this run, if its columns still match. `finish` gives it the status."""
    going = update(Run).where(col(Run.id) == run_id, col(Run.status).in_(ACTIVE), col(Run.halted).is_(None))
    with service.store.transaction() as connection:
        if connection.execute(going.filter_by(**only_if).values(halted=status, error=error)).rowcount:
            connection.execute(delete(Shard).where(col(Shard.run_id) == run_id))
    roster.wake.set()


def cancel(service: Service, run_id: str) -> Run:
    halt(service, queries.get_run(service, run_id).id, "cancelled")
    finish(service, run_id)
    return queries.get_run(service, run_id)


def finish(service: Service, run_id: str) -> None:
    """Give a run whose shards are all gone its score and final status. Safe to repeat, on any worker."""
    has_shards = exists().where(col(Shard.run_id) == run_id)
    with service.store.read() as session:
        run = session.scalar(
            select(Run).where(col(Run.id) == run_id, col(Run.status).in_(ACTIVE), ~has_shards)
        )
    if run is None:
        return
    results = []
    dropped: set[tuple[str, ...]] = set()
    votes = run.options["samples"] > 1  # nothing else needs each rule's answer, which is half the memory
    for row in queries.result_rows(service, run):
        results.append(rows.result_of(row, rules_answers=votes))
        dropped.update(map(tuple, row.facts.get("dropped", ())))
    failed = sum(result.grade.outcome == Outcome.FAILED for result in results)
    status = "done" if len(results) == run.total and not failed else run.halted or "incomplete"
    error = None if status == "done" else run.error
    if status == "incomplete" and not error:
        error = f"{wording.count(failed, 'item')} failed. Start the same run again to retry just those."
    summary = Summary(Estimate(None, None, 0))
    try:
        summary = summarise(queries.benchmark_of(run), results)
    except InputError as problem:  # such as a data file that this machine cannot get
        status, error = "failed", str(problem)
    except Exception as fault:  # or the run would stay open, and every sweep would meet the fault again
        log.exception("Run %s could not be aggregated", run.id)
        status, error = "failed", f"Aggregating raised {type(fault).__name__}. The log has the details."
    this_attempt = (col(Run.id) == run.id, col(Run.status).in_(ACTIVE), col(Run.started_at) == run.started_at)
    ended = update(Run).where(*this_attempt, ~has_shards)
    with service.store.transaction() as connection:
        stored = _as_stored(summary, sorted(dropped))
        connection.execute(ended.values(status=status, error=error, summary=stored, finished_at=time.time()))


def summarise(benchmark: Benchmark, results: list[Result]) -> Summary:
    scored = [result for result in results if result.grade.score is not None]
    summary = benchmark.aggregate(results) if results else Summary(Estimate(None, None, 0))
    summary.metric = summary.metric or benchmark.metric
    if len(benchmark.options.judges) > 1:
        for member in (PANEL_MEMBER + judge for judge in benchmark.options.judges):
            own = (
                replace(result, grade=replace(result.grade, score=result.grade.metrics.get(member)))
                for result in scored
            )
            scoring.add_metric(summary, member, scoring.estimate(own, benchmark.scale))
    if len(scored) < len(results):
        summary.warnings.insert(
            0, f"{len(scored):,} of {len(results):,} graded. The rest are left out of the score."
        )
    counted = Counter(warning for result in results for warning in result.grade.warnings)
    summary.warnings += [
        f"{text} ({wording.count(n, 'item')})" for text, n in counted.most_common(MAX_WARNINGS)
    ]
    return summary


def _as_stored(summary: Summary, dropped: list[tuple[str, ...]]) -> dict[str, Any]:
    """`dropped` holds (model, setting) for each setting that a provider could not honour."""
    summary.warnings += [
        f"{model} does not take the setting {name}, so it was left out." for model, name in dropped
    ]
    changed = sorted({name for _, name in dropped if name not in HARMLESS_TO_DROP})
    summary.departures += [f"a provider left out {name}" for name in changed]
    return asdict(summary) | {"dropped": changed}
