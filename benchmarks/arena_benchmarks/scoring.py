"""Reduces samples and aggregates grades: the building blocks of `Benchmark.aggregate`."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from arena_benchmarks.records import Estimate, Grade, Interval, Result, Summary
from arena_benchmarks.stats.intervals import mean_interval
from arena_judges.rules import same_answer
from arena_judges.rules.verdict import Verdict

PERCENT = (0.0, 100.0)


def estimate(
    results: Iterable[Result],
    scale: Interval = PERCENT,
    value: Callable[[Result], float | None] = lambda result: result.grade.score,
) -> Estimate:
    """The mean of `value` over the results that have one, with the question as the unit resampled."""
    questions: dict[str, tuple[float, ...]] = defaultdict(tuple)  # most hold one, at half a list's size
    for result in results:
        if (number := value(result)) is not None:
            questions[result.item_id] += (number,)
    groups = list(questions.values())
    if not groups:
        return Estimate(None, None, 0)
    mean = math.fsum(number for group in groups for number in group) / sum(map(len, groups))
    return Estimate(mean, mean_interval(groups, scale), len(groups))


def add_metric(summary: Summary, name: str, found: Estimate) -> None:
    if found.score is not None:
        summary.metrics[name] = found.score
    if found.interval is not None:
        summary.metric_intervals[name] = found.interval


def group_by_tag(results: Iterable[Result]) -> dict[str, dict[str, list[Result]]]:
    tags: dict[str, dict[str, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        for tag, groups in result.tags.items():
            for group in [groups] if isinstance(groups, str) else dict.fromkeys(groups):
                tags[tag][group].append(result)
    return tags


def break_down(results: Iterable[Result], scale: Interval) -> dict[str, dict[str, Estimate]]:
    return {
        tag: {group: estimate(groups[group], scale) for group in sorted(groups)}
        for tag, groups in group_by_tag(results).items()
    }


def majority(verdicts: Sequence[Verdict], rule: str) -> Verdict:
    """The most common answer. Samples that give none do not vote, and a tie goes to the earliest."""
    camps: list[list[Verdict]] = []
    for verdict in verdicts:
        if verdict.correct or verdict.extracted is not None:
            camp = next((camp for camp in camps if _agree(camp[0], verdict, rule)), None)
            if camp is None:
                camps.append([verdict])
            else:
                camp.append(verdict)
    return max(camps, key=len)[0] if camps else verdicts[0]


def _agree(first: Verdict, second: Verdict, rule: str) -> bool:
    if first.correct or second.correct:
        return first.correct == second.correct
    return same_answer(rule, first.extracted or "", second.extracted or "")


def group_samples(results: Iterable[Result]) -> list[list[Result]]:
    """The scored samples of each part of each question, in the order they were asked."""
    groups: dict[tuple[str, int], list[Result]] = defaultdict(list)
    for result in results:
        if result.grade.score is not None:
            groups[result.item_id, result.part].append(result)
    return [sorted(group, key=lambda result: result.sample) for group in groups.values()]


def vote(samples: Sequence[Result], rule: str) -> Result:
    """One result that stands for a question's samples: the majority, under each rule."""
    grades = [sample.grade for sample in samples]
    winner = majority([Verdict(bool(grade.correct), grade.extracted) for grade in grades], rule)
    by_rule = {name: majority([grade.by_rule[name] for grade in grades], name) for name in grades[0].by_rule}
    return replace(samples[0], grade=Grade.of(winner, by_rule=by_rule))
