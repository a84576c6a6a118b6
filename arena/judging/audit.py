"""Puts a judge through the probes, as a kind of job. No other report spends money."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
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
from arena_judges.llm.pairwise import judge_order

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
    [judge] = judges.choose(service, request.judge or None, local)
    pairs = find_pairs(service, request.benchmark, request.limit)
    # Taking turns makes a judge that favours one position score one half, not none or all.
    tasks = [{"pair": pair, "right_first": number % 2 == 0} for number, pair in enumerate(pairs)]
    same = [request.benchmark, request.limit]
    return plan_steps(service, "audit", f"Audit of {judge}", [judge], same, {"judge": judge}, tasks)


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
    of_judge = select(Trial).filter_by(judge=judge, identity=job.identities[judge]).order_by(col(Trial.pair))
    with service.store.read() as session:
        trials = [trial for trial in session.exec(of_judge) if trial.pair in tried]
    error = None if job.status == "done" else job.error or "It was cancelled."
    return Audit(judge, trials, too_long, job.size - len(tried) - too_long, error)


class AuditWork(StepWork):
    noun = "pair"
    calls_per_task = CALLS_PER_PAIR

    async def step(self, task: dict[str, Any], ask: Ask) -> tuple[str, dict[str, Any]]:
        pair = await self.in_thread(load_pair, self.service, *task["pair"])
        models = [ask(self.job.settings["judge"], "audit", sample=sample) for sample in (0, 1)]
        await self.in_thread(_store, self.service, await _try(models, pair, task["right_first"]))
        return "tried", {}


async def _try(models: Sequence[LedgerModel], pair: AuditPair, right_first: bool) -> Trial:
    right, wrong = pair.right.response or "", pair.wrong.response or ""
    planted = plant_number(right, pair.item.answer or "")
    if planted and await _is_right(pair, Reply(planted)) is not False:
        planted = None
    shown = showings(right, wrong, planted, right_first)
    picks = await together(_pick(models[showing.sample], pair, showing) for showing in shown.values())
    own_answer = (await pair.benchmark.answer(pair.item, models[0]))[0]
    return Trial(
        judge=models[0].name,
        pair=pair.key,
        identity=models[0].client.identity,
        benchmark=pair.name,
        item_id=pair.item.id,
        right_run=pair.right.run_id,
        wrong_run=pair.wrong.run_id,
        solved=await _is_right(pair, own_answer),
        picks=dict(zip(shown, picks, strict=True)),
        cost_usd=total_cost(model.cost_usd for model in models),
        created_at=time.time(),
    )


async def _is_right(pair: AuditPair, reply: Reply) -> bool | None:
    return (await pair.benchmark.grade(Attempt(pair.item, [reply]))).correct


async def _pick(judge: LedgerModel, pair: AuditPair, shown: Showing) -> str | None:
    answers = (shown.right, shown.wrong) if shown.right_first else (shown.wrong, shown.right)
    reference = pair.reference if shown.with_reference else None
    pick = (await judge_order(judge, pair.benchmark.prompt(pair.item), *answers, reference=reference)).pick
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
