"""Puts a judge through the probes. This is the only part of any report that spends money."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from arena import background, wording
from arena.calls.budget import open_budget
from arena.calls.ledger import LedgerModel, total_cost
from arena.errors import InputError
from arena.judging import judges
from arena.judging.audit_pairs import AuditPair, find_pairs
from arena.judging.probes import Showing, plant_number, showings
from arena.reports.query import USUAL_AUDIT_PAIRS
from arena.service import Service
from arena.store.audits import Trial
from arena_benchmarks.records import Attempt
from arena_judges.chat import CallFailed, ContextOverflow, ModelError, Reply
from arena_judges.llm.asking import together
from arena_judges.llm.pairwise import judge_order

CALLS_PER_PAIR = 10


@dataclass(slots=True)
class Audit:
    judge: str
    trials: list[Trial] = field(default_factory=list)
    too_long: int = 0  # pairs that the judge's context cannot hold
    failed: int = 0  # pairs to try again
    error: str | None = None  # why it is not complete


def audit_judge(
    service: Service,
    judge: str | None,
    benchmark: str | None = None,
    limit: int = USUAL_AUDIT_PAIRS,
    budget: float | None = None,
    progress: Callable[[float, str], object] = lambda share, text: None,
    local: bool = False,
) -> Audit:
    """Each pair is stored as it ends, and stored replies are reused, so a stopped audit can be resumed."""
    [judge] = judges.choose(service, judge or None, local)
    if limit < 1:
        raise InputError("An audit needs at least one pair. Raise the limit.")
    client = service.models.get(judge)
    budget_id = None if budget is None else open_budget(service, budget, [judge])
    pairs = find_pairs(service, benchmark, limit)
    audit = Audit(judge)
    waiting, pace = enumerate(pairs), wording.pace("pairs")

    async def work() -> None:
        for number, pair in waiting:
            try:
                # Taking turns makes a judge that favours one position score one half, not none or all.
                trial = await _try(service, judge, pair, number % 2 == 0, budget_id)
                await asyncio.to_thread(_store, service, trial)
                audit.trials.append(trial)
            except ContextOverflow:
                audit.too_long += 1
            except ModelError as error:
                audit.failed += 1
                audit.error = str(error)
                if not isinstance(error, CallFailed):
                    return
            done = len(audit.trials) + audit.too_long + audit.failed
            cost = total_cost(trial.cost_usd for trial in audit.trials)
            progress(done / len(pairs), pace(done, len(pairs), cost))

    if pairs:
        progress(0, pace(0, len(pairs), 0.0))
        # Few pairs at once, so that a spent budget leaves few of them half done.
        workers = 1 + client.settings.concurrency // CALLS_PER_PAIR
        background.wait(together(work() for _ in range(workers)))
    audit.failed = len(pairs) - len(audit.trials) - audit.too_long
    audit.trials.sort(key=lambda trial: trial.pair)
    return audit


async def _try(
    service: Service, judge: str, pair: AuditPair, right_first: bool, budget_id: str | None
) -> Trial:
    models = [service.ledger.model(judge, "audit", sample=sample, budget_id=budget_id) for sample in (0, 1)]
    right, wrong = pair.right.response or "", pair.wrong.response or ""
    planted = plant_number(right, pair.item.answer or "")
    if planted and await _is_right(pair, Reply(planted)) is not False:
        planted = None
    shown = showings(right, wrong, planted, right_first)
    picks = await together(_pick(models[showing.sample], pair, showing) for showing in shown.values())
    own_answer = (await pair.benchmark.answer(pair.item, models[0]))[0]
    return Trial(
        judge=judge,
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
