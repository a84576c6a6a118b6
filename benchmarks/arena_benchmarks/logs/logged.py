"""A run that another tool graded: its verdicts as grades, and the benchmark that aggregates them."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from arena_benchmarks import scoring
from arena_benchmarks.base import Benchmark
from arena_benchmarks.common.judged import metric_of
from arena_benchmarks.errors import InputError, unknown
from arena_benchmarks.logs.log import Entry, Log
from arena_benchmarks.records import Grade, Item, Options, Outcome, Recording, Result, Setting, Summary

TOOL_ERROR = "The tool recorded an error for it, which is no wrong answer."
NO_VERDICT = "The log has no verdict on it."
MAX_ERROR_CHARACTERS = 2000


class Logged(Benchmark):
    name = "log"
    rules = ()
    votes = False
    settings = {
        "tool": Setting("", "the tool that graded it"),
        "metric": Setting("score", "the tool's metric that is the score"),
        "scale": Setting("0 100", "the lowest and highest score"),
    }

    def __init__(self, options: Options | None = None) -> None:
        super().__init__(options)
        low, high = map(float, self.setting("scale").split())
        self.metric, self.scale = self.setting("metric"), (low, high)

    def aggregate(self, results: Sequence[Result]) -> Summary:
        summary = super().aggregate(results)
        for name in dict.fromkeys(name for result in results for name in result.grade.metrics):
            values = [result.grade.metrics.get(name, 0.0) for result in results]
            scoring.add_metric(summary, name, scoring.estimate(results, _scale(values), metric_of(name)))
        return summary

    def departures(self) -> list[str]:
        return [f"it is from a log of {self.setting('tool')}"]


def _scale(values: Sequence[float]) -> tuple[float, float]:
    """A log does not state its scale. The next power of ten is the same for runs that score alike."""
    end = 10.0 ** math.ceil(math.log10(max(1, *map(abs, values))))
    return (-end if min(values) < 0 else 0.0), end


def graded(log: Log, metric: str | None) -> Recording:
    """The tool's verdicts under `metric`, or else its usual one. Shares become percentages."""
    columns: dict[str, list[float]] = {}
    for entry in log.entries:
        for name, value in entry.values.items() if not entry.error else ():
            columns.setdefault(name, []).append(value)
    if not columns:
        error = next((entry.error for entry in log.entries if entry.error), None)
        cause = f"Its first error is: {error[:200]}" if error else "It may be unscored, or scored as a whole."
        raise InputError(f"The log of {log.task} holds no verdict on any single answer. {cause}")
    if metric is not None and metric not in columns:
        raise InputError(unknown(f"metric of {log.task}", metric, columns))
    metric = metric or next(iter(columns))
    factors = {name: 100 if 0 <= min(values) <= max(values) <= 1 else 1 for name, values in columns.items()}
    scale = scoring.PERCENT if factors[metric] == 100 else _scale(columns[metric])
    is_binary = set(columns[metric]) <= {0, 1}
    items: dict[str, Item] = {}
    samples, results, replies = Counter[str](), [], {}
    for entry in log.entries:
        item = items.setdefault(entry.item.id, entry.item)
        grade = _grade(entry, metric, factors, is_binary)
        results.append(Result(item.id, grade, samples[item.id], tags=item.tags))
        if entry.reply and not entry.error:  # what came before an error is no answer to rescore
            replies[item.id, samples[item.id]] = [
                replace(entry.reply, usage=entry.usage, cost_usd=entry.cost_usd)
            ]
        samples[item.id] += 1
    settings = {"tool": log.tool, "metric": metric, "scale": f"{scale[0]:g} {scale[1]:g}"}
    options = Options(samples=max(samples.values()), settings=settings)
    warnings = [*log.warnings, *_doubts(log, metric, columns, factors[metric], len(items))]
    return Recording(list(items.values()), replies, results, log.model, options, warnings)


def _grade(entry: Entry, metric: str, factors: dict[str, int], is_binary: bool) -> Grade:
    if entry.error:
        return Grade.ungraded(
            TOOL_ERROR, error=entry.error[:MAX_ERROR_CHARACTERS], text=entry.reply and entry.reply.text
        )
    if metric not in entry.values:
        return Grade.ungraded(NO_VERDICT)
    others = {name: value * factors[name] for name, value in entry.values.items()}
    score = others.pop(metric)
    grade = Grade(
        score,
        Outcome.SCORED,
        bool(score) if is_binary else None,
        entry.extracted,
        others,
        detail=entry.detail,
    )
    if entry.reply is None or (score and not entry.reply.text.strip()):  # an agent need not end on words
        return grade
    return replace(grade, outcome=Logged().outcome(entry.reply, grade))


def _doubts(log: Log, metric: str, columns: dict[str, list[float]], factor: int, questions: int) -> list[str]:
    doubts = []
    if log.size and questions < log.size:
        doubts.append(f"The log holds {questions:,} of the task's {log.size:,} questions.")
    mean = math.fsum(columns[metric]) / len(columns[metric])
    if not math.isclose(stated := log.stated.get(metric, mean), mean, abs_tol=1e-4):
        doubts.append(
            f"{log.tool} reports {stated * factor:.4g}, but its verdicts here average {mean * factor:.4g}. "
            "It counts errors or questions that are left out here, or combines its verdicts otherwise."
        )
    if any(values != columns[metric] for values in columns.values()):
        doubts.append(
            f"The score is the log's {metric}. For another of its metrics, import it with --metric."
        )
    return doubts
