"""A judge grading again what a benchmark's retired judge graded, as a kind of job."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, Literal

from pydantic import Field
from sqlalchemy import update

from arena.calls.ledger import total_cost
from arena.errors import InputError
from arena.jobs.ending import is_active
from arena.jobs.work import FAILED, Ask, JobPlan, JobRequest, StepWork, plan_steps
from arena.judging.likeness import measure
from arena.judging.probes import USUAL_QUESTIONS
from arena.runs import judges, sources
from arena.runs.grading import grade_part
from arena.runs.placing import STAND_IN
from arena.service import Service
from arena.store.encoding import as_json, digest
from arena.store.jobs import Job
from arena_benchmarks.base import Benchmark
from arena_benchmarks.official_verdicts import OFFICIAL_VERDICTS
from arena_benchmarks.records import Attempt, Item, Options, Outcome, Recording
from arena_judges.chat import Reply
from arena_judges.llm.rubric import PAIRWISE


class StandInRequest(JobRequest):
    """Have a judge grade published models' answers, and set it against the benchmark's official judge."""

    kind: Literal["stand-in"] = "stand-in"
    judge: str | None = Field(None, description="By default, the settings' judge.")
    benchmark: str | None = Field(None, description=f"One of {', '.join(OFFICIAL_VERDICTS)}.")
    limit: int = Field(USUAL_QUESTIONS, ge=1, description="Questions, each with every model's answer.")


def plan_stand_in(service: Service, request: StandInRequest, local: bool) -> JobPlan:
    name = request.benchmark or ""
    if name not in OFFICIAL_VERDICTS:
        raise InputError(
            f"Name a benchmark whose official verdicts were published: {', '.join(OFFICIAL_VERDICTS)}."
        )
    official = sources.build(name, Options())
    judge = judges.find(service, *judges.choose(service, request.judge or None, local))
    if judge.scale == PAIRWISE and not official.options.baselines:
        raise InputError(
            f"The judge {judge.name} compares two answers, but the official judge of {name} graded each by "
            "itself. Name a model, or a judge with a range or pass-fail for its scale."
        )
    for model in judge.models:
        service.models.get(model).require_usable()
    options = replace(official.options, judges=[judge.name], limit=request.limit)
    options = judges.settle(service, options, True, local)
    for file in official.files:
        official.data.path(file)
    everything = official.load()
    items = sources.build(name, options).select(everything)
    paths = map(official.data.path, OFFICIAL_VERDICTS[name])
    recordings = [recording for path in paths for recording in official.read_judgments(path)]
    if not (tasks := _tasks(items, recordings)):
        raise InputError(f"The recorded verdicts are on other questions than this copy of {name} holds.")
    settings = {
        "judge": judge.name,
        "judge_version": judge.version,
        "benchmark": name,
        "version": official.version,
        "files": official.data.checksums,
        "altered": official.data.altered,
        "options": as_json(options),
        "answers_per_run": len(everything) * official.parts,
        "published": {one.model: asdict(official.aggregate(one.results).headline) for one in recordings},
    }
    same = [judge.name, judge.version, name, official.version, official.data.checksums, len(items)]
    title = f"{judge.name} as a stand-in on {name}"
    return plan_steps(service, STAND_IN, title, judge.models, same, settings, tasks)


def _tasks(items: Sequence[Item], recordings: Sequence[Recording]) -> list[dict[str, Any]]:
    """One for each readable verdict. Question by question, so that a job that stops has every model."""
    by_id = {item.id: as_json(item) for item in items}
    tasks: list[dict[str, Any]] = [
        {
            "item": by_id[result.item_id],
            "question": result.item_id,
            "part": result.part,
            "model": recording.model,
            "answers": [reply.text for reply in replies[: result.part + 1]],
            "official": {"score": result.grade.score, "metrics": result.grade.metrics},
        }
        for recording in recordings
        for result in recording.results
        if result.item_id in by_id and result.grade.score is not None
        if len(replies := recording.replies.get((result.item_id, 0), ())) > result.part
    ]
    return sorted(tasks, key=lambda task: (digest(task["question"]), task["part"]))


def benchmark_of(job: Job) -> Benchmark:
    return sources.build(job.settings["benchmark"], Options(**job.settings["options"]))


class StandInWork(StepWork):
    noun = "answer"

    def prepare(self) -> None:
        self._benchmark = benchmark_of(self.job)

    async def step(self, task: dict[str, Any], ask: Ask) -> tuple[str, dict[str, Any]]:
        models = [ask(name, "judge") for name in judges.models_of(self._benchmark.options)]
        attempt = Attempt(Item(**task["item"]), list(map(Reply, task["answers"])), task["part"])
        grade = await grade_part(self._benchmark, attempt, models)
        if grade.outcome == Outcome.FAILED:
            return FAILED, dict(grade.detail)
        usd = total_cost(model.cost_usd for model in models)
        kept = {"score": grade.score, "metrics": grade.metrics, "detail": grade.detail}
        return "judged", kept | {"warnings": grade.warnings, "usd": usd}

    def conclude(self) -> None:
        """The figures are kept, since every later run with this judge shows some of them."""
        found = measure(self.job, benchmark_of(self.job), self.steps("judged"))
        this_start = update(Job).where(*is_active(self.job.id, self.job.started_at))
        with self.service.store.transaction() as connection:
            connection.execute(this_start.values(settings=self.job.settings | {"found": found}))
