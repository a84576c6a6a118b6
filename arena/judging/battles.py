"""Has a judge decide a pool's stored battles, in both orders. Each verdict is stored as it arrives."""

import asyncio
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from arena import background, wording
from arena.calls.budget import BudgetSpent, open_budget
from arena.calls.ledger import total_cost
from arena.errors import InputError
from arena.judging import backlog, judges
from arena.service import Service
from arena.store.votes import LIVE_POOL
from arena_judges.chat import CallFailed, ContextOverflow, ModelError, ModelUnusable
from arena_judges.llm.pairwise import judge_pair

DRAIN_SECONDS = 5
MAX_FAILURES_IN_A_ROW = 10  # beyond this, the server is taken to be down


@dataclass(slots=True)
class Counts:
    total: int  # the battles with texts, within the limit
    earlier: int  # decided before this attempt
    pending: int
    without_texts: int
    judged: int = 0
    inconsistent: int = 0  # of those judged: the orders disagreed, so they are ties
    unreadable: int = 0
    too_long: int = 0
    failed: int = 0


@dataclass(slots=True)
class Judging:
    pool: str
    judge: str
    counts: Counts
    status: Literal["running", "done", "incomplete", "stopped", "failed"] = "running"
    error: str | None = None
    cost_usd: float | None = 0.0  # spent by this attempt; None is unknown
    warnings: list[str] = field(default_factory=list)


def judge_battles(
    service: Service,
    judge: str | None = None,
    pool: str = LIVE_POOL,
    *,
    limit: int | None = None,
    budget: float | None = None,
    watch: Callable[[Judging], None] = lambda _: None,
) -> Judging:
    """Repeating it goes on where it stopped. `watch` is called at the start and after each battle."""
    if limit is not None and limit < 1:
        raise InputError(f"The limit must be 1 or more, not {limit}.")
    [name] = judges.choose(service, judge)
    todo = backlog.find(service, pool, name, limit)
    budget_id = None if budget is None else open_budget(service, budget, [name])
    counts = Counts(todo.decided + len(todo.open_ids), todo.decided, len(todo.open_ids), todo.without_texts)
    job = _Job(service, Judging(pool, name, counts), budget_id, watch)
    watch(job.state)
    try:
        background.wait(job.run(iter(todo.open_ids)))
    finally:  # after Ctrl-C, what is already paid for is still stored
        background.wait(service.ledger.drain(DRAIN_SECONDS))
    job.state.warnings = judges.weak_warnings(service, [name]) + _warnings(counts)
    return job.state


@dataclass(slots=True)
class _Job:
    service: Service
    state: Judging
    budget_id: str | None
    watch: Callable[[Judging], None]
    failures_in_a_row: int = 0
    started: float = field(default_factory=time.time)
    paid: set[str] = field(default_factory=set)  # battles with the same texts share their calls

    async def run(self, battle_ids: Iterator[str]) -> None:
        state = self.state
        slots = self.service.models.get(state.judge).settings.concurrency
        workers = [
            asyncio.create_task(self._work(battle_ids)) for _ in range(min(slots, state.counts.pending))
        ]
        try:
            await asyncio.gather(*workers)
        except ModelError as error:  # giving up: the other battles must not sit through their retries
            state.status = "failed" if isinstance(error, ModelUnusable) else "incomplete"
            state.error = str(error)
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.gather(*workers, return_exceptions=True)
        if state.status == "running":
            state.status = "incomplete" if state.counts.failed else "done"

    async def _work(self, battle_ids: Iterator[str]) -> None:
        state = self.state
        while state.status == "running" and (battle_id := next(battle_ids, None)):
            try:
                await self._decide(battle_id)
            except BudgetSpent as error:
                state.status, state.error = "stopped", str(error)
                return
            except ContextOverflow:
                state.counts.too_long += 1
            except CallFailed as error:
                if self.failures_in_a_row == MAX_FAILURES_IN_A_ROW:
                    raise
                state.counts.failed += 1
                state.error, self.failures_in_a_row = str(error), self.failures_in_a_row + 1
            state.counts.pending -= 1
            self.watch(state)

    async def _decide(self, battle_id: str) -> None:
        counts = self.state.counts
        texts = await asyncio.to_thread(backlog.texts, self.service, battle_id)
        if texts is None:
            counts.total -= 1
            counts.without_texts += 1
            return
        judge = self.service.ledger.model(self.state.judge, "judge", budget_id=self.budget_id)
        try:
            verdict = await judge_pair(judge, *texts, explain=not judge.client.is_weak)
        finally:
            await self._count_cost(judge.keys)
        await asyncio.to_thread(backlog.store, self.service, battle_id, judge, verdict)
        self.failures_in_a_row = 0
        counts.judged += verdict.winner is not None
        counts.unreadable += verdict.winner is None
        counts.inconsistent += verdict.consistent is False

    async def _count_cost(self, keys: list[str]) -> None:
        costs = await asyncio.to_thread(backlog.paid_since, self.service, keys, self.started)
        self.state.cost_usd = total_cost(
            [self.state.cost_usd, *(costs[key] for key in costs.keys() - self.paid)]
        )
        self.paid.update(costs)


def _warnings(counts: Counts) -> list[str]:
    causes = (
        (counts.without_texts, "the source has no texts to read"),
        (counts.unreadable, "the judge's verdict could not be read, in two tries"),
        (counts.too_long, "the texts are over the judge's context limit, and nothing is cut to fit"),
        (counts.failed, "a call failed. Repeat the command to try just those again"),
    )
    return [f"No verdict on {wording.count(n, 'battle')}: {cause}." for n, cause in causes if n]
