"""Aggregates what a run has, into the summary that is stored with it."""

from collections import Counter
from dataclasses import asdict, replace
from typing import Any

from arena import wording
from arena.runs import cascades, extraction, provenance, queries, rows
from arena.service import Service
from arena.store.runs import Run
from arena_benchmarks import scoring
from arena_benchmarks.base import Benchmark
from arena_benchmarks.common.judged import PANEL_MEMBER
from arena_benchmarks.records import Estimate, Result, Summary

MAX_WARNINGS = 12
# Leaving these out changes how a reply is made sure of or repeated, not what is measured.
HARMLESS_TO_DROP = ("seed", "choices", "json_schema")


def of_run(service: Service, run: Run) -> dict[str, Any]:
    sources = provenance.of_run(service, run)  # first, so that calls and results are not held at once
    results = []
    dropped: set[tuple[str, ...]] = set()
    votes = run.options["samples"] > 1  # nothing else needs each rule's answer, which is half the memory
    for row in queries.result_rows(service, run):
        results.append(rows.result_of(row, rules_answers=votes))
        dropped.update(map(tuple, row.facts.get("dropped", ())))
    stored = _as_stored(summarise(queries.benchmark_of(run), results), sorted(dropped))
    stored["provenance"] = sources
    if extractor := run.options.get("extractor"):
        stored["extractor"] = extraction.tally(extractor, results)
    return stored | cascades.tally(results)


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
        f"{model} went past the benchmark's token limit: to think, or since its server ignores it."
        if name == "max_tokens"
        else f"{model} does not take the setting {name}, so it was left out."
        for model, name in dropped
    ]
    changed = sorted({name for _, name in dropped if name not in HARMLESS_TO_DROP})
    summary.departures += [f"a provider left out {name}" for name in changed]
    return asdict(summary) | {"dropped": changed}


EMPTY = _as_stored(Summary(Estimate(None, None, 0)), [])
