"""Any judged benchmark's questions and answers, graded by a user's own judge in place of its own prompts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from statistics import fmean
from typing import Any

from arena_benchmarks import scoring
from arena_benchmarks.base import Benchmark
from arena_benchmarks.common import judged
from arena_benchmarks.errors import InputError
from arena_benchmarks.faithfulness import FROM_FILE, Faithfulness
from arena_benchmarks.records import Attempt, Grade, Item, Options, Recording, Result, Summary
from arena_judges.llm.asking import UNREADABLE, together
from arena_judges.llm.judge import UNDECIDED, Judge, Models, Verdict
from arena_judges.llm.rubric import PAIRWISE, PASS_FAIL, Guide

BLOCKED = "(The provider refused the request, so there is no answer.)"
PARTS = (judged.PANEL_MEMBER, CRITERION := "criterion:")  # prefixes of a grade's metrics


class OwnJudged(Benchmark):
    published = False
    votes = False

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.judge = Judge.from_json(options.own_judge or {})
        if (
            isinstance(self, judged.JudgedBenchmark)
            and self.always_pairwise
            and self.judge.scale not in (None, PAIRWISE)
        ):
            self.options = self.given
        if self.judge.scale == PAIRWISE and not self.baseline:
            advice = "Add --baseline." if self.takes_baselines else f"{self.name} has only one to judge."
            raise InputError(f"The judge {self.judge.name} compares two answers. {advice}")
        self.official_judges = ()
        self.metric = (
            "win_rate" if self.baseline else "pass_rate" if self.judge.scale == PASS_FAIL else "score"
        )
        self.scale = self.judge.bounds if self.metric == "score" else scoring.PERCENT

    @property
    def baseline(self) -> str:
        return next(iter(self.options.baselines), "")

    def _guide(self, item: Item, part: int) -> Guide:
        if isinstance(self, Faithfulness):  # its `answer` is what is judged, and no key
            return replace(
                judged.guide_of(item), reference=item.data.get("reference") or item.data["context"]
            )
        guide, by_turn = judged.guide_of(item), item.data.get("references")
        return replace(guide, reference=by_turn[part]) if by_turn else guide

    def select(self, items: Sequence[Item]) -> Sequence[Item]:
        chosen = super().select(items)
        if self.judge.needs_reference and not any(self._guide(item, 0).reference for item in chosen):
            raise InputError(
                f"The prompt of {self.judge.name} has the slot {{reference}}, but no question has one. "
                "Add a reference column, or remove the slot."
            )
        return chosen

    async def grade_by(self, attempt: Attempt, models: Models) -> Grade:
        item, part, guide = attempt.item, attempt.part, self._guide(attempt.item, attempt.part)
        turns = item.data.get("turns") or [judged.with_context(item)]
        earlier = [(turn["role"], turn["content"]) for turn in item.data.get("history") or ()]
        texts = [reply.text or BLOCKED * (reply.finish == "refusal") for reply in attempt.replies]
        if not self.baseline:
            asked = _transcript([*earlier, *_exchange(turns, texts, part)[:-1]])
            grade = self._grade(await self.judge.grade(models, asked, texts[part], guide))
            from_file = isinstance(self, Faithfulness) and attempt.text == item.answer
            return replace(grade, warnings=[*grade.warnings, FROM_FILE]) if from_file else grade
        # Each side has a conversation of its own from its first answer on.
        asked = _transcript([*earlier, ("user", turns[0])])
        sides = [texts, *(item.baselines[name] for name in self.options.baselines)]
        own, *others = (_transcript(_exchange(turns, side, part)[1:]) for side in sides)
        verdicts = await together(self.judge.compare(models, asked, own, other, guide) for other in others)
        grades = list(map(self._grade, verdicts))
        if len(grades) == 1 or (unread := [grade for grade in grades if grade.score is None]):
            return grades[0] if len(grades) == 1 else unread[0]
        metrics = {name: fmean(grade.metrics.get(name, 0) for grade in grades) for name in grades[0].metrics}
        detail = {name: grade.detail for name, grade in zip(self.options.baselines, grades, strict=True)}
        return Grade(fmean(grade.score or 0 for grade in grades), metrics=metrics, detail=detail)

    def _grade(self, verdict: Verdict) -> Grade:
        detail: dict[str, Any] = {"judgment": verdict.reason, "confidence": verdict.confidence}
        if verdict.value is None:
            return Grade.ungraded(UNDECIDED if verdict.undecided else UNREADABLE, **detail)
        unit = 1 if self.metric == "score" else 100
        members = {name: marks.value for name, marks in verdict.members.items()}
        parts: Mapping[str, float | None] = {
            CRITERION + name: mark for name, mark in verdict.criteria.items()
        }
        if len(members) > 1:
            parts = {**parts, **{judged.PANEL_MEMBER + name: value for name, value in members.items()}}
        metrics = {name: unit * value for name, value in parts.items() if value is not None}
        metrics |= {"inconsistent": float(not verdict.consistent)} if self.baseline else {}
        words = {"win_rate": {1: "win", 0.5: "tie", 0: "loss"}, "pass_rate": {1.0: "pass", 0.0: "fail"}}
        return Grade(
            unit * verdict.value,
            extracted=words.get(self.metric, {}).get(verdict.value, f"{verdict.value:.3g}"),
            metrics=metrics,
            detail=detail,
            warnings=[
                f"{name} gave no grade, so the rest of the panel decided."
                for name, value in members.items()
                if value is None
            ],
        )

    def aggregate(self, results: Sequence[Result]) -> Summary:
        summary = Benchmark.aggregate(self, results)
        names = (name for result in results for name in result.grade.metrics if name.startswith(PARTS))
        for name in dict.fromkeys(names):
            scoring.add_metric(summary, name, scoring.estimate(results, self.scale, judged.metric_of(name)))
        if self.baseline:
            judged.count_wins(summary, results, "inconsistent")
        return summary

    def departures(self) -> list[str]:
        return [f"it is graded by the prompt of the judge {self.judge.name}"]

    def export_judgments(self, recording: Recording) -> list[dict[str, Any]]:
        raise InputError(
            f"The verdicts of {self.judge.name} fit no official format. Export the items instead."
        )


def with_own_judge(plain: Benchmark, options: Options) -> Benchmark:
    """`plain` is the benchmark as it would be with a model for a judge."""
    kind: type = type(plain)
    return _mixed(kind)(options) if plain.needs_judge else plain


@cache
def _mixed(kind: type) -> type[OwnJudged]:
    return type(kind.__name__, (OwnJudged, kind), {})


def _exchange(turns: Sequence[str], answers: Sequence[str], part: int) -> list[tuple[str, str]]:
    return [said for at in range(part + 1) for said in (("user", turns[at]), ("assistant", answers[at]))]


def _transcript(messages: Sequence[tuple[str, str]]) -> str:
    return (
        messages[0][1] if len(messages) == 1 else "\n\n".join(f"[{role}]\n{text}" for role, text in messages)
    )
