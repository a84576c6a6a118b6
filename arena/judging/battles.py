"""A judge deciding a pool's stored battles, in both orders, as a kind of job."""

import asyncio
from typing import Any, Literal

from pydantic import Field
from sqlmodel import col
from typing_extensions import TypedDict

from arena import wording
from arena.jobs.views import spent
from arena.jobs.work import FAILED, TOO_LONG, Ask, JobPlan, JobRequest, StepWork, plan_steps
from arena.judging import backlog
from arena.runs import judges
from arena.service import Service
from arena.store.calls import Call
from arena.store.jobs import Job
from arena.store.votes import LIVE_POOL
from arena_judges.llm.pairwise import judge_pair


class JudgeRequest(JobRequest):
    """Have a judge decide a pool's battles."""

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
    counts: JudgingCounts
    status: str
    error: str | None
    cost_usd: float | None
    warnings: list[str]


def plan_judging(service: Service, request: JudgeRequest, local: bool) -> JobPlan:
    [judge] = judges.choose(service, request.judge, local)
    todo = backlog.find(service, request.pool, judge, request.limit)
    return plan_steps(
        service,
        "judge",
        f"{judge} judges {request.pool}",
        [judge],
        [request.pool, request.limit],
        {"judge": judge, "pool": request.pool, "earlier": todo.decided, "without_texts": todo.without_texts},
        [{"battle": battle_id} for battle_id in todo.open_ids],
    )


class PoolWork(StepWork):
    noun = "battle"
    calls_per_task = 2

    async def step(self, task: dict[str, Any], ask: Ask) -> tuple[str, dict[str, Any]]:
        texts = await self.in_thread(backlog.texts, self.service, task["battle"])
        if texts is None:
            return "without_texts", {}
        judge = ask(self.job.settings["judge"], "judge")
        verdict = await judge_pair(judge, *texts, explain=not judge.client.is_weak)
        # Both calls are paid for, so the verdict is kept even if the job is cancelled now.
        await asyncio.shield(self.in_thread(backlog.store, self.service, task["battle"], judge, verdict))
        return (
            "unreadable" if verdict.winner is None else "judged" if verdict.consistent else "inconsistent",
            {},
        )


def judging_of(service: Service, job: Job) -> Judging:
    with service.store.read() as session:
        found = PoolWork(service, job).outcomes(session)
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
        counts=counts,
        status=job.status,
        error=job.error,
        cost_usd=cost,
        warnings=judges.weak_warnings(service, [job.settings["judge"]]) + _warnings(counts),
    )


def _warnings(counts: JudgingCounts) -> list[str]:
    causes = (
        (counts["without_texts"], "the source has no texts to read"),
        (counts["unreadable"], "the judge's verdict could not be read, in two tries"),
        (counts["too_long"], "the texts are over the judge's context limit, and nothing is cut to fit"),
        (counts["failed"], "a call failed. Repeat the command to try just those again"),
    )
    return [f"No verdict on {wording.count(n, 'battle')}: {cause}." for n, cause in causes if n]
