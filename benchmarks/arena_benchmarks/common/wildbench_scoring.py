"""WildBench's arithmetic: WB-Score, WB-Reward with its length margin, task groups and the task-macro."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from arena_benchmarks import scoring
from arena_benchmarks.common.judged import metric_of
from arena_benchmarks.records import Estimate, Grade, Interval, Result, Summary
from arena_benchmarks.stats.macro import macro_mean
from arena_judges.llm.asking import UNREADABLE
from arena_judges.llm.wildbench import CHOICES, CUT, EMPTY

SCORE_SCALE = (-80.0, 100.0)
REWARD_SCALE = (-100.0, 100.0)
GROUPS = {
    "Creative Tasks": (0.5, ("Creative Writing", "Editing", "Brainstorming", "Role playing", "Others")),
    "Information/Advice seeking": (0.75, ("Information seeking", "Advice seeking")),
    "Math & Data Analysis": (1.0, ("Math", "Data Analysis")),
    "Planning & Reasoning": (1.25, ("Planning", "Reasoning")),
    "Coding & Debugging": (1.25, ("Coding & Debugging",)),
}
STEPS = {100.0: "much_better", 50.0: "better", 0.0: "same", -50.0: "worse", -100.0: "much_worse"}
UNGROUPED = "An empty or cut-off answer counts in the plain score but, as published, in no task group."
SKIPPED = (
    "A pair with an empty answer, or one of over 1,000 words, is not judged: "
    "as published, it counts 0 in the plain reward and in no task group."
)


def groups_of(tags: Sequence[str]) -> list[str]:
    return [group for group, (_, members) in GROUPS.items() if any(tag in members for tag in tags)]


def score_grade(grade: float | None, answer: str | None, judgment: str) -> Grade:
    if grade is None:
        return Grade.ungraded(UNREADABLE, judgment=judgment)
    grouped = answer is None or bool(answer and not answer.endswith(CUT))
    return Grade(
        (grade - 5) * 20,
        extracted=f"{grade:g}",
        metrics={"grade": grade, "grouped": float(grouped)},
        detail={"judgment": judgment},
        warnings=() if grouped else (UNGROUPED,),
    )


@dataclass(frozen=True, slots=True)
class Game:
    """The tested model against one baseline on one task. The answers are as shown to the judge."""

    baseline: str
    answer: str
    other: str
    model_first: bool
    choice: str | None = "A=B"  # None when unreadable
    judgment: str = ""

    @property
    def skipped(self) -> bool:
        return any(text == EMPTY or text.endswith(CUT) for text in (self.answer, self.other))

    def reward(self, margin: int) -> float:
        """A slight win is a tie when the winner is over `margin` characters longer. -1 turns that off."""
        lead = CHOICES[self.choice or "A=B"] * (1 if self.model_first else -1)
        longer_by = (len(self.answer) - len(self.other)) * lead
        return 0.0 if self.skipped or (abs(lead) == 1 and 0 <= margin < longer_by) else 50.0 * lead

    def grade(self, margin: int) -> Grade:
        slots = ("model", "baseline") if self.model_first else ("baseline", "model")
        row = {"baseline": self.baseline, "slot_a": slots[0], "slot_b": slots[1], "choice": self.choice}
        games = [row | {"judgment": self.judgment}]
        if self.choice is None:
            return Grade.ungraded(UNREADABLE, games=games)
        reward = self.reward(margin)
        metrics = {f"reward:{self.baseline}": reward, f"no_margin:{self.baseline}": self.reward(-1)}
        if not self.skipped:
            metrics[f"judged:{self.baseline}"] = reward
        return Grade(reward, metrics=metrics, detail={"games": games}, warnings=(SKIPPED,) * self.skipped)


def merge(grades: Sequence[Grade]) -> Grade:
    """One task's grade from its games. An unreadable one leaves out only its own baseline."""
    scored = [grade for grade in grades if grade.score is not None]
    return replace(
        (scored or grades)[0],
        score=sum(grade.score or 0 for grade in scored) / len(scored) if scored else None,
        metrics={name: value for grade in grades for name, value in grade.metrics.items()},
        detail={"games": [game for grade in grades for game in grade.detail.get("games", ())]},
        warnings=tuple(dict.fromkeys(warning for grade in grades for warning in grade.warnings)),
    )


def summarise_scores(results: Sequence[Result]) -> Summary:
    summary = Summary(scoring.estimate(results, SCORE_SCALE))
    scoring.add_metric(summary, "wb_score", summary.headline)
    scoring.add_metric(summary, "mean_grade", scoring.estimate(results, (1, 10), metric_of("grade")))
    grouped = [(result, "", result.grade.score) for result in results if result.grade.metrics.get("grouped")]
    _add_groups(summary, grouped, SCORE_SCALE)
    return summary


def summarise_rewards(results: Sequence[Result], baselines: Sequence[str]) -> Summary:
    def values(kind: str) -> list[tuple[Result, str, float | None]]:
        return [
            (result, name, result.grade.metrics.get(f"{kind}:{name}"))
            for result in results
            for name in baselines
        ]

    summary = Summary(_mix(values("reward"), REWARD_SCALE))
    scoring.add_metric(summary, "wb_reward", summary.headline)
    scoring.add_metric(summary, "wb_reward_no_margin", _mix(values("no_margin"), REWARD_SCALE))
    _add_groups(summary, values("judged"), REWARD_SCALE)
    by_baseline = {
        name: scoring.estimate(results, REWARD_SCALE, metric_of(f"reward:{name}")) for name in baselines
    }
    summary.breakdowns["baseline"] = by_baseline
    judged = [round(value / 50) * 50 for _, _, value in values("judged") if value is not None]
    summary.metrics |= {name: judged.count(int(step)) for step, name in STEPS.items()}
    if results and (absent := [name for name, found in by_baseline.items() if not found.n]):
        summary.departures.append(f"there is no verdict against {', '.join(absent)}")
    return summary


Values = Iterable[tuple[Result, str, float | None]]  # a result, a baseline, and the value against it


def _mix(values: Values, scale: Interval, weights: Mapping[str, float] | None = None) -> Estimate:
    """The mean over baselines, each counting alike. With `weights`, over task groups too."""
    cells: dict[Any, list[tuple[str, float]]] = defaultdict(list)
    for result, baseline, value in values:
        for group in result.tags.get("group", ()) if weights else [""]:
            if value is not None:
                cells[baseline, group].append((result.item_id, value))
    if not cells:
        return Estimate(None, None, 0)
    return Estimate(*macro_mean(cells, {cell: weights[cell[1]] if weights else 1.0 for cell in cells}, scale))


def _add_groups(
    summary: Summary, values: Sequence[tuple[Result, str, float | None]], scale: Interval
) -> None:
    found = {
        group: _mix((value for value in values if group in value[0].tags.get("group", ())), scale)
        for group in sorted(GROUPS)
    }
    found = {group: estimate for group, estimate in found.items() if estimate.n}
    if not found:
        return
    summary.breakdowns["group"] = found
    scoring.add_metric(
        summary, "task_macro", _mix(values, scale, {group: GROUPS[group][0] for group in GROUPS})
    )
    if len(found) < len(GROUPS):
        summary.warnings.append(f"The task-macro covers only {len(found)} of the {len(GROUPS)} task groups.")
