"""A judge deciding a pool's stored battles, in both orders, as a kind of job."""

import asyncio
from collections import defaultdict
from typing import Any, Literal

from pydantic import Field
from sqlmodel import col, select
from typing_extensions import TypedDict

from arena import wording
from arena.calls.ledger import total_cost
from arena.errors import InputError
from arena.jobs.views import spent
from arena.jobs.work import FAILED, TOO_LONG, Ask, JobPlan, JobRequest, StepWork, plan_steps
from arena.judging import backlog
from arena.runs import judges
from arena.service import Service
from arena.store.calls import Call
from arena.store.jobs import Job, Step
from arena.store.votes import LIVE_POOL
from arena.versions import Version
from arena.votes.labels import holds_labels, is_graded
from arena_judges.llm.judge import Judge
from arena_judges.llm.rubric import PAIRWISE


class JudgeRequest(JobRequest):
    """Have a judge decide a pool's battles, or its labelled answers."""

    kind: Literal["judge"] = "judge"
    judge: str | None = Field(None, description="By default, the settings' judge.")
    pool: str = LIVE_POOL
    limit: int | None = Field(None, ge=1, description="Judge a fixed sample of this many battles.")


class JudgingCounts(TypedDict):
    total: int  # the battles with texts, within the limit
    earlier: int  # decided before this job was planned
    pending: int
    without_texts: int
    judged: int
    inconsistent: int  # of those judged: the orders disagreed, so they are ties
    unreadable: int
    too_long: int
    failed: int


class Judging(TypedDict):
    """`cost_usd` is what the job's latest start spent. Null is unknown."""

    job: str
    pool: str
    judge: str
    labels: bool  # the pool holds single answers, not pairs
    undecided: int  # by every judge of a cascade
    counts: JudgingCounts
    status: str
    error: str | None
    cost_usd: float | None
    warnings: list[str]


def plan_judging(service: Service, request: JudgeRequest, local: bool) -> JobPlan:
    judge = judges.find(service, *judges.choose(service, request.judge, local))
    if labels := holds_labels(service, request.pool):
        judge = _for_labels(service, judge, request.pool)
    todo = backlog.find(service, request.pool, judge, request.limit, labels)
    return plan_steps(
        service,
        "judge",
        f"{judge.name} judges {request.pool}",
        judge.models,
        [request.pool, request.limit, *[judge.name, judge.version] * judge.is_own],
        {"judge": judge.name, "as": judge.as_json(), "pool": request.pool, "labels": labels}
        | {"earlier": todo.decided, "without_texts": todo.without_texts},
        [{"battle": battle_id} for battle_id in todo.open_ids],
    )


def _for_labels(service: Service, judge: Judge, pool: str) -> Judge:
    """A model with no prompt of its own passes or fails the answers, where that is what people did."""
    if judge.scale == PAIRWISE:
        raise InputError(f"The judge {judge.name} compares two answers, but {pool} holds single ones.")
    with service.store.read() as session:
        if judge.is_own or is_graded(session, pool):
            return judge
    return judges.passing_or_failing(judge)


class PoolWork(StepWork):
    def __init__(self, service: Service, job: Job) -> None:
        super().__init__(service, job)
        self.noun, self.calls_per_task = ("answer", 1) if job.settings.get("labels") else ("battle", 2)

    async def step(self, task: dict[str, Any], ask: Ask) -> tuple[str, dict[str, Any]]:
        texts = await self.service.in_thread(backlog.texts, self.service, task["battle"])
        if texts is None:
            return "without_texts", {}
        (prompt, answers, guide), judge = texts, judges.of_job(self.service, self.job.settings)
        models = {name: ask(name, "judge") for name in judge.models}
        if len(answers) == 1:
            verdict = await judge.grade(models, prompt, answers[0], guide)
        else:
            verdict = await judge.compare(models, prompt, answers[0], answers[1], guide)
        # The calls are paid for, so the verdict is kept even if the job is cancelled now.
        keep = self.service.in_thread(
            backlog.store, self.service, task["battle"], judge, models.values(), verdict
        )
        await asyncio.shield(keep)
        if verdict.value is None:
            usd = total_cost(model.cost_usd for model in models.values())
            return "undecided" if verdict.undecided else "unreadable", {"usd": usd}
        return "inconsistent" if verdict.winner == "tie" and not verdict.consistent else "judged", {}


def left_open(service: Service, pool: str) -> dict[Version, dict[str, float | None]]:
    """The battles that each judge read and gave no verdict on, with what that cost."""
    found: dict[Version, dict[str, float | None]] = defaultdict(dict)
    steps = select(Step.task, Step.result).where(col(Step.outcome).in_(("undecided", "unreadable")))
    with service.store.read() as session:
        for job_id, settings in session.exec(select(Job.id, Job.settings).where(Job.kind == "judge")).all():
            if settings["pool"] == pool and "as" in settings:
                for task, result in session.exec(steps.where(Step.job_id == job_id)):
                    judge = Version(settings["judge"], settings["as"]["version"])
                    found[judge][task["battle"]] = result.get("usd")
    return found


def judging_of(service: Service, job: Job) -> Judging:
    work = PoolWork(service, job)
    with service.store.read() as session:
        found = work.outcomes(session)
        cost = spent(session, col(Call.run_id) == job.id, col(Call.created_at) >= job.started_at)
    counts = JudgingCounts(
        total=job.settings["earlier"] + job.size - found["without_texts"],
        earlier=job.settings["earlier"],
        pending=found[None],
        without_texts=job.settings["without_texts"] + found["without_texts"],
        judged=found["judged"] + found["inconsistent"],
        inconsistent=found["inconsistent"],
        unreadable=found["unreadable"],
        too_long=found[TOO_LONG],
        failed=found[FAILED],
    )
    return Judging(
        job=job.id,
        pool=job.settings["pool"],
        judge=job.settings["judge"],
        labels=job.settings.get("labels", False),
        undecided=found["undecided"],
        counts=counts,
        status=job.status,
        error=job.error,
        cost_usd=cost,
        warnings=judges.weak_warnings(service, list(job.identities))
        + _warnings(counts, found["undecided"], work.noun),
    )


def _warnings(counts: JudgingCounts, undecided: int, noun: str) -> list[str]:
    causes = (
        (counts["without_texts"], "the source has no texts to read"),
        (counts["unreadable"], "the judge's verdict could not be read, in two tries"),
        (undecided, "no judge of the cascade was sure enough"),
        (counts["too_long"], "the texts are over the judge's context limit, and nothing is cut to fit"),
        (counts["failed"], "a call failed. Repeat the command to try just those again"),
    )
    return [f"No verdict on {wording.count(n, noun)}: {cause}." for n, cause in causes if n]
