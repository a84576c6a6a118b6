"""Puts a judge through the probes, as a kind of job. No other report spends money."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic import Field
from sqlmodel import col, select

from arena.calls.ledger import LedgerModel, total_cost
from arena.jobs.follow import do_jobs
from arena.jobs.views import job_view, progress_words
from arena.jobs.work import TOO_LONG, Ask, JobPlan, JobRequest, StepWork, plan_steps
from arena.judging.audit_pairs import AuditPair, find_pairs, load_pair
from arena.judging.probes import USUAL_AUDIT_PAIRS, Showing, plant_number, showings
from arena.runs import judges
from arena.service import Service
from arena.store.audits import Trial
from arena.store.jobs import Job
from arena_benchmarks.records import Attempt
from arena_judges.chat import Reply
from arena_judges.llm.asking import together
from arena_judges.llm.judge import Judge, Models
from arena_judges.llm.rubric import Guide

CALLS_PER_PAIR = 10


class AuditRequest(JobRequest):
    """Audit a judge on right and wrong answers from the rule track."""

    kind: Literal["audit"] = "audit"
    judge: str | None = Field(None, description="By default, the settings' judge.")
    benchmark: str | None = None
    limit: int = Field(USUAL_AUDIT_PAIRS, ge=1, description="Pairs to try, at ten calls each.")


@dataclass(frozen=True, slots=True)
class Audit:
    judge: str
    trials: list[Trial]
    too_long: int  # pairs that the judge's context cannot hold
    failed: int  # pairs to try again
    error: str | None  # why it is not complete


def plan_audit(service: Service, request: AuditRequest, local: bool) -> JobPlan:
    judge = judges.find(service, *judges.choose(service, request.judge or None, local))
    pairs = find_pairs(service, request.benchmark, request.limit)
    # Taking turns makes a judge that favours one position score one half, not none or all.
    tasks = [{"pair": pair, "right_first": number % 2 == 0} for number, pair in enumerate(pairs)]
    same = [request.benchmark, request.limit, *[judge.name, judge.version] * judge.is_own]
    settings = {"judge": judge.name, "as": judge.as_json()}
    return plan_steps(service, "audit", f"Audit of {judge.name}", judge.models, same, settings, tasks)


def audit_judge(
    service: Service,
    judge: str | None,
    benchmark: str | None = None,
    limit: int = USUAL_AUDIT_PAIRS,
    budget: float | None = None,
    progress: Callable[[float, str], object] = lambda share, text: None,
    local: bool = False,
) -> Audit:
    """Start an audit, or go on with the same one, and wait for it."""

    def watch(jobs: Sequence[Job]) -> None:
        view = job_view(service, jobs[0])
        progress(view["done"] / view["total"], progress_words(view))

    request = AuditRequest.of(judge=judge, benchmark=benchmark, limit=limit, budget=budget)
    return audit_of(service, do_jobs(service, [plan_audit(service, request, local)], budget, watch)[0])


def audit_of(service: Service, job: Job) -> Audit:
    work, judge = AuditWork(service, job), job.settings["judge"]
    tried, too_long = {step.task["pair"][0] for step in work.steps("tried")}, len(work.steps(TOO_LONG))
    version = job.settings["as"]["version"] if "as" in job.settings else job.identities[judge]
    of_judge = select(Trial).filter_by(judge=judge, identity=version).order_by(col(Trial.pair))
    with service.store.read() as session:
        trials = [trial for trial in session.exec(of_judge) if trial.pair in tried]
    error = None if job.status == "done" else job.error or "It was cancelled."
    return Audit(judge, trials, too_long, job.size - len(tried) - too_long, error)


class AuditWork(StepWork):
    noun = "pair"
    calls_per_task = CALLS_PER_PAIR

    async def step(self, task: dict[str, Any], ask: Ask) -> tuple[str, dict[str, Any]]:
        pair = await self.service.in_thread(load_pair, self.service, *task["pair"])
        judge = judges.of_job(self.service, self.job.settings)
        models = [{name: ask(name, "audit", sample=sample) for name in judge.models} for sample in (0, 1)]
        await self.service.in_thread(
            _store, self.service, await _try(judge, models, pair, task["right_first"])
        )
        return "tried", {}


async def _try(
    judge: Judge, models: Sequence[Mapping[str, LedgerModel]], pair: AuditPair, right_first: bool
) -> Trial:
    right, wrong = pair.right.response or "", pair.wrong.response or ""
    planted = plant_number(right, pair.item.accepted[0])
    if planted and await _is_right(pair, Reply(planted)) is not False:
        planted = None
    shown = showings(right, wrong, planted, right_first)
    picks = await together(_pick(judge, models[showing.sample], pair, showing) for showing in shown.values())
    own_answer = (await pair.benchmark.answer(pair.item, models[0][judge.models[0]]))[0]
    return Trial(
        judge=judge.name,
        pair=pair.key,
        identity=judge.version,
        benchmark=pair.name,
        item_id=pair.item.id,
        right_run=pair.right.run_id,
        wrong_run=pair.wrong.run_id,
        solved=await _is_right(pair, own_answer),
        picks=dict(zip(shown, picks, strict=True)),
        cost_usd=total_cost(model.cost_usd for sample in models for model in sample.values()),
        created_at=time.time(),
    )


async def _is_right(pair: AuditPair, reply: Reply) -> bool | None:
    return (await pair.benchmark.grade(Attempt(pair.item, [reply]))).correct


async def _pick(judge: Judge, models: Models, pair: AuditPair, shown: Showing) -> str | None:
    answers = (shown.right, shown.wrong) if shown.right_first else (shown.wrong, shown.right)
    reference = pair.reference if shown.with_reference else None
    question, guide = pair.benchmark.prompt(pair.item), Guide(reference=reference)
    # Even a tiny judge gives its reason here.
    pick = (
        await replace(judge, terse=()).compare(models, question, *answers, guide, both_orders=False)
    ).winner
    if pick in (None, "tie"):
        return pick
    return "right" if (pick == "a") == shown.right_first else "wrong"


def _store(service: Service, trial: Trial) -> None:
    row = trial.model_dump()
    with service.store.transaction() as connection:
        connection.execute(
            service.store.insert(Trial)
            .values(row)
            .on_conflict_do_update(index_elements=["judge", "pair"], set_=row)
        )
