"""What the judged benchmarks share: choosing a baseline, and turning verdicts into grades and rates."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from arena_benchmarks.base import Benchmark
from arena_benchmarks.errors import InputError
from arena_benchmarks.records import Estimate, Grade, Item, Options, Result, Summary
from arena_benchmarks.stats.length_control import Anchor, Preference, length_controlled
from arena_judges.llm.asking import UNREADABLE
from arena_judges.llm.pairwise import PairVerdict
from arena_judges.llm.rubric import Guide

POINTS = {"a": 100.0, "tie": 50.0, "b": 0.0}
PANEL_MEMBER = "judge:"  # the prefix of each member's own score among a grade's metrics


class JudgedBenchmark(Benchmark):
    """Graded by a judge model: by itself, or against `options.baselines`."""

    track = "judge"
    area = "chat"
    rules = ()
    votes = False
    takes_baselines = True
    most_baselines = 1
    always_pairwise = False

    def __init__(self, options: Options | None = None) -> None:
        super().__init__(options)
        settings = dict(self.options.settings)
        mode = settings.pop("mode", None)
        baselines = tuple(dict.fromkeys(self.options.baselines))
        if baselines and mode not in (None, "pairwise"):
            raise InputError(f"The mode {mode} uses no baseline. Leave out --baseline or the mode.")
        if len(baselines) > self.most_baselines:
            raise InputError(
                f"{self.called} takes {self.most_baselines} --baseline at most, not {len(baselines)}."
            )
        self.given = replace(self.options, baselines=baselines, settings=settings)  # with no default baseline
        if not baselines and (mode == "pairwise" or self.always_pairwise):
            baselines = tuple(self.builtin_baselines)
        # One spelling for one protocol: the baselines alone say which mode a run is in.
        self.options = replace(self.given, baselines=baselines)

    def setting(self, name: str) -> str:
        return "pairwise" if name == "mode" and self.baseline else super().setting(name)

    @property
    def baseline(self) -> str:
        """The first baseline, or "" where each answer is graded by itself."""
        return next(iter(self.options.baselines), "")


def with_context(item: Item) -> str:
    return f"{item.data['context']}\n\n{item.question}" if item.data.get("context") else item.question


def any_of(accepted: Sequence[str]) -> str | None:
    if len(accepted) > 1:
        return "\n- ".join(["Any one of these is right:", *accepted])
    return next(iter(accepted), None)


def guide_of(item: Item) -> Guide:
    reference = item.data.get("reference") or any_of(item.accepted)
    return Guide(item.data.get("rubric"), reference, item.data.get("checklist") or ())


def single_grade(score: float | None, **detail: Any) -> Grade:
    if score is None:
        return Grade.ungraded(UNREADABLE, **detail)
    return Grade(score, extracted=f"{score:g}", detail=detail)


def pair_grade(verdict: PairVerdict, metrics: Mapping[str, float] | None = None, **detail: Any) -> Grade:
    """The tested model is `a`. The detail says who stood in which slot in each order."""
    slots = (("model", "baseline", verdict.first), ("baseline", "model", verdict.swapped))
    detail["orders"] = [
        {"slot_a": first, "slot_b": second, "pick": order.pick, "judgment": order.reason}
        for first, second, order in slots
    ]
    if verdict.winner is None:
        return replace(Grade.ungraded(UNREADABLE, **detail), metrics={"unreadable": 1.0})
    return Grade(
        POINTS[verdict.winner],
        extracted={"a": "win", "tie": "tie", "b": "loss"}[verdict.winner],
        metrics={"inconsistent": float(not verdict.consistent), **(metrics or {})},
        detail=detail,
    )


def count_wins(summary: Summary, results: Sequence[Result], *flags: str) -> None:
    """Add how many scores lie above, below and at one half, and how many results raise each flag."""
    scores = [result.grade.score for result in results if result.grade.score is not None]
    summary.metrics["wins"] = sum(score > POINTS["tie"] for score in scores)
    summary.metrics["losses"] = sum(score < POINTS["tie"] for score in scores)
    summary.metrics["ties"] = scores.count(POINTS["tie"])
    for flag in flags:
        summary.metrics[flag] = sum(bool(result.grade.metrics.get(flag)) for result in results)


def metric_of(name: str) -> Callable[[Result], float | None]:
    return lambda result: result.grade.metrics.get(name)


def lengths(answer: str, baseline: str) -> dict[str, float]:
    """The grade metrics that `control_length` needs."""
    return {"length": len(answer), "baseline_length": len(baseline)}


def control_length(summary: Summary, results: Sequence[Result], anchors: Sequence[Anchor] = ()) -> Estimate:
    """The length-controlled win rate, with its caveats added to the summary. Anchors go with difficulties."""
    comparisons = [
        Preference(
            result.item_id,
            result.grade.score / 100,
            metrics["baseline_length"] - metrics["length"],
            metrics["difficulty"] if anchors else 0.0,
        )
        for result in results
        if result.grade.score is not None and "length" in (metrics := result.grade.metrics)
    ]
    if not comparisons:
        return Estimate(None, None, 0)
    if not anchors:
        summary.warnings.append(
            "Length control was fitted without the official difficulties, on these answers alone. "
            "It cannot be compared with published AlpacaEval figures."
        )
        gaps = [row.length_gap for row in comparisons]
        if min(gaps) > 0 or max(gaps) < 0:
            side = "shorter" if min(gaps) > 0 else "longer"
            summary.warnings.append(
                f"Every answer is {side} than the baseline's, so length control is an extrapolation."
            )
    known = [result.grade.metrics["length"] for result in results if "length" in result.grade.metrics]
    summary.metrics["avg_length"] = sum(known) / len(known)
    rate, (low, high) = length_controlled(comparisons, anchors)
    return Estimate(100 * rate, (100 * low, 100 * high), len({row.question for row in comparisons}))
