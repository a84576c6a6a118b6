"""Takes one sample of one item from question to grade, and gives every mishap its outcome."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from arena.calls.ledger import LedgerModel, total_cost
from arena.runs import cascades, extraction, rows
from arena.runs.judges import models_of
from arena.store.runs import Run
from arena_benchmarks.base import Benchmark
from arena_benchmarks.common.judged import PANEL_MEMBER
from arena_benchmarks.common.own_judged import OwnJudged
from arena_benchmarks.records import Attempt, Grade, Item, Outcome, Result
from arena_judges.chat import CallFailed, ContextOverflow, Reply

MISSING = "The imported file has no row for it."
MakeModel = Callable[..., LedgerModel]  # as Ledger.model


@dataclass(frozen=True, slots=True)
class Task:
    position: int
    item: Item
    sample: int
    recorded: Sequence[Reply] | None = None


class Grader:
    def __init__(self, run: Run, benchmark: Benchmark, make_model: MakeModel) -> None:
        self.run = run
        self.benchmark = benchmark
        self._make_model = make_model
        self._baselines = [
            name for name in benchmark.options.baselines if name in run.protocol.get("asked_baselines", ())
        ]
        budget_id = run.job.budget_id if run.job_id else None  # a dry run has no job
        self._shared = {"run_id": run.id, "budget_id": budget_id, "salt": run.id if run.fresh else ""}

    async def grade(self, task: Task) -> list[dict[str, Any]]:
        """One row for each part. Only what ends the whole run is raised."""
        asked: list[LedgerModel] = []
        replies: Sequence[Reply] = ()
        item, mishap = task.item, None
        try:
            replies = await self.answer(task, asked)
            item = await self._with_baselines(item, asked)
        except (CallFailed, ContextOverflow) as error:
            mishap = _left_out(error, asked[-1].name if asked else self.run.model)
        if any(name not in item.baselines for name in self.benchmark.options.baselines):
            mishap = mishap or Grade.ungraded("The baseline has no answer to it.")
        graded = []
        for part in range(self.benchmark.parts):
            judges = [
                self._make_model(name, "judge", **self._shared) for name in models_of(self.benchmark.options)
            ]
            grade = mishap or (Grade.ungraded(MISSING) if part >= len(replies) else None)
            grade = grade or await grade_part(self.benchmark, Attempt(item, replies, part), judges)
            extractor = self.benchmark.options.extractor if grade.outcome == Outcome.UNPARSED else None
            if extractor:
                reader = self._make_model(extractor, "extractor", **self._shared)
                try:
                    grade = await extraction.regrade(
                        self.benchmark, Attempt(item, replies, part), grade, reader
                    )
                except CallFailed as error:
                    grade = _left_out(error, extractor)
            graded.append(self._row(task, part, grade, replies, asked, judges))
            if extractor:
                graded[-1]["calls"]["extractor"] = reader.keys
        return graded

    async def answer(self, task: Task, asked: list[LedgerModel]) -> Sequence[Reply]:
        if self.run.source != "asked":
            if task.recorded is not None and not task.recorded:
                raise CallFailed("The run that was rescored has no answer to it yet.")
            return task.recorded or ()
        options = self.benchmark.options
        seed = options.seed + task.sample if options.samples > 1 else None
        asked.append(
            self._make_model(
                self.run.model,
                "answer",
                sample=task.sample,
                seed=seed,
                revision=self.run.revision,
                **self._shared,
            )
        )
        asked[-1].reader = cascades.BenchmarkReader(self.benchmark, task.item)
        return list(map(asked[-1].client.priced, await self.benchmark.answer(task.item, asked[-1])))

    async def _with_baselines(self, item: Item, asked: list[LedgerModel]) -> Item:
        for name in self._baselines:
            if name not in item.baselines:
                asked.append(self._make_model(name, "baseline", **self._shared))
                texts = [reply.text for reply in await self.benchmark.answer(item, asked[-1])]
                item = replace(item, baselines={**item.baselines, name: texts})
        return item

    def _row(
        self,
        task: Task,
        part: int,
        grade: Grade,
        replies: Sequence[Reply],
        asked: list[LedgerModel],
        judges: list[LedgerModel],
    ) -> dict[str, Any]:
        reply = replies[part] if part < len(replies) else None
        paid = [reply] if reply and not any(model.purpose == "answer" for model in asked) else []
        calls: dict[str, list[str]] = {}
        grading = [each for judge in judges for each in map(judge.client.priced, judge.replies)]
        for model in asked:
            # Each part pays for its own call. Calls that do not map to parts are all the first part's.
            own = (
                slice(part, part + 1)
                if len(model.keys) == self.benchmark.parts
                else slice(0 if part else None)
            )
            calls.setdefault(model.purpose, []).extend(model.keys[own])
            (paid if model.purpose == "answer" else grading).extend(
                map(model.client.priced, model.replies[own])
            )
        calls["judge"] = [key for judge in judges for key in judge.keys]
        dropped = {
            (model.name, name)
            for model in (*asked, *judges)
            for each in model.replies
            for name in each.dropped
        } | {(self.run.model, name) for name in (reply.dropped if reply else ())}
        judge_usd = total_cost(each.cost_usd for each in grading)
        grade = cascades.noted(grade, asked, part, self.benchmark.parts)
        result = Result(task.item.id, grade, task.sample, part, task.item.tags)
        return rows.result_row(
            self.run.id, task.position, result, reply, paid, judge_usd, calls, sorted(dropped)
        )


async def grade_part(benchmark: Benchmark, attempt: Attempt, judges: list[LedgerModel]) -> Grade:
    if not judges:
        grade = await benchmark.grade(attempt)
    elif isinstance(benchmark, OwnJudged):
        try:
            grade = await benchmark.grade_by(attempt, {judge.name: judge for judge in judges})
        except (CallFailed, ContextOverflow) as error:
            grade = _left_out(error, f"the judge {benchmark.judge.name}")
    elif len(judges) == 1:
        grade = await _judge(benchmark, attempt, judges[0])
    else:
        grades = await asyncio.gather(*(_judge(benchmark, attempt, judge) for judge in judges))
        grade = _panel(dict(zip((judge.name for judge in judges), grades, strict=True)))
    outcome = benchmark.outcome(attempt.reply, grade)
    return grade if outcome == grade.outcome else replace(grade, outcome=outcome)


async def _judge(benchmark: Benchmark, attempt: Attempt, judge: LedgerModel) -> Grade:
    try:
        return await benchmark.grade(replace(attempt, judge=judge))
    except (CallFailed, ContextOverflow) as error:
        return _left_out(error, f"the judge {judge.name}")


def _left_out(error: Exception, who: str) -> Grade:
    if isinstance(error, ContextOverflow):
        return Grade.over_limit(f"The prompt is over the context limit of {who}.", error=str(error))
    return Grade(None, Outcome.FAILED, detail={"error": str(error)}, warnings=(str(error),))


def _panel(grades: dict[str, Grade]) -> Grade:
    """The mean of the members that gave a grade. One failed call holds up the whole, until it is retried."""
    if failed := next((grade for grade in grades.values() if grade.outcome == Outcome.FAILED), None):
        return failed
    scores = {name: grade.score for name, grade in grades.items() if grade.score is not None}
    members = [
        {"judge": name, "score": grade.score, "verdict": grade.extracted} for name, grade in grades.items()
    ]
    detail = {"panel": members, "members": {name: dict(grade.detail) for name, grade in grades.items()}}
    warnings = list(dict.fromkeys(warning for grade in grades.values() for warning in grade.warnings))
    if not scores:
        return Grade(None, Outcome.UNGRADED, detail=detail, warnings=warnings)
    warnings += [
        f"{name} gave no grade, so the rest of the panel decided." for name in grades if name not in scores
    ]
    graded = [grades[name] for name in scores]
    names = {name for grade in graded for name in grade.metrics}
    metrics = {
        name: fmean(grade.metrics[name] for grade in graded if name in grade.metrics) for name in names
    }
    metrics |= {PANEL_MEMBER + name: score for name, score in scores.items()}
    return Grade(fmean(scores.values()), metrics=metrics, detail=detail, warnings=warnings)
