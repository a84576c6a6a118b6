"""Lines up two runs' scores on the questions that both have, under each rule that can score them."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from arena import background
from arena.errors import Conflict, InputError
from arena.runs import queries, sources
from arena.service import Service
from arena.store.runs import ACTIVE, Run
from arena_benchmarks.base import Benchmark
from arena_benchmarks.records import Attempt, Grade, Options, Result


@dataclass(frozen=True)
class Scored:
    """One run under one rule, by question. Samples are reduced to one score, and one answer."""

    run: Run
    scores: Mapping[str, float]
    answers: Mapping[str, str | None]

    @property
    def mean(self) -> float:
        return fmean(self.scores.values())

    def on(self, questions: set[str]) -> "Scored":
        return replace(self, scores={key: score for key, score in self.scores.items() if key in questions})


BothScored = tuple[Scored, Scored]


def pair_up(service: Service, first: Run, second: Run, rule: str | None) -> dict[str, BothScored]:
    """By rule, the chosen one first. Grades that no rule gave, such as a judge's, stand under ""."""
    _require_comparable(first, second)
    benchmark = queries.benchmark_of(first)
    if rule and not benchmark.rules:
        raise InputError(
            f"{first.benchmark} has its own way of grading, so no rule applies. Leave out --rule."
        )
    chosen = rule or benchmark.rule
    rules = list(dict.fromkeys([chosen, *(benchmark.reported_rules or benchmark.rules)]))
    a, b = (_score(service, run, rules) for run in (first, second))
    shared = a[chosen].scores.keys() & b[chosen].scores.keys()
    if first.set_id != second.set_id:
        shared &= _same_questions(service, first, second)
    if not shared:
        raise InputError(f"Runs {first.id} and {second.id} have no scored question in common.")
    pairs = {each: (a[each].on(shared), b[each].on(shared)) for each in rules}
    if chosen in benchmark.reported_rules:
        return pairs
    # A rule that can read neither run's answers, such as strict on boxed ones, says nothing about them.
    readable = min(side.mean for side in pairs[chosen]) / 2
    return {
        each: (a, b) for each, (a, b) in pairs.items() if each == chosen or max(a.mean, b.mean) >= readable
    }


def _require_comparable(first: Run, second: Run) -> None:
    for run in (first, second):
        if run.status in ACTIVE:
            raise Conflict(f"Run {run.id} is still going. Compare it when it has ended.")
    if first.kind != second.kind:
        raise InputError(
            f"Run {first.id} is {first.benchmark} ({first.kind}), but {second.id} is {second.benchmark} "
            f"({second.kind})."
        )
    if queries.benchmark_of(first).scale != queries.benchmark_of(second).scale:
        raise InputError(
            f"Runs {first.id} and {second.id} were judged in different modes, on different scales."
        )


def _same_questions(service: Service, first: Run, second: Run) -> set[str]:
    """An equal id is not enough, since two files may both count from 1."""
    a, b = (
        {(item.id, item.question) for item in queries.load_items(service, run)} for run in (first, second)
    )
    return {item_id for item_id, _ in a & b}


def _score(service: Service, run: Run, rules: Sequence[str]) -> dict[str, Scored]:
    own_rule = queries.benchmark_of(run).rule
    stored = [result for result in queries.load_results(service, run) if result.grade.score is not None]
    found = {}
    for rule in rules:
        benchmark = sources.build(run.kind, replace(Options(**run.options), rule=rule or None))
        results = stored if rule == own_rule else background.wait(_regrade(service, run, benchmark, stored))
        answers = {result.item_id: result.grade.extracted for result in benchmark.reduce(results)}
        found[rule] = Scored(run, queries.scores_by_question(benchmark, results), answers)
    return found


async def _regrade(
    service: Service, run: Run, benchmark: Benchmark, results: Sequence[Result]
) -> list[Result]:
    if benchmark.rule in benchmark.reported_rules:
        return [replace(result, grade=Grade.of(result.grade.by_rule[benchmark.rule])) for result in results]
    recording = await asyncio.to_thread(queries.load_recording, service, run)
    items = {item.id: item for item in recording.items}
    regraded = []
    for result in results:
        replies = recording.replies[result.item_id, result.sample]
        grade = await benchmark.grade(Attempt(items[result.item_id], replies, result.part))
        regraded.append(replace(result, grade=grade))
        await asyncio.sleep(0)  # live battles share this loop
    return regraded
