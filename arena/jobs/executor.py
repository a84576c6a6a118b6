"""Works through a job's shards in this process. Whatever is stored already is skipped, so it can repeat."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from sqlalchemy import select, update
from sqlmodel import col

from arena.calls.batches.rounds import Rounds
from arena.calls.budget import BudgetSpent
from arena.errors import InputError, ModelError, StoreUnavailable
from arena.jobs import ending, roster, views
from arena.jobs.work import Done, GaveUp, Work, work_of
from arena.service import Service
from arena.store.batching import Batcher
from arena.store.jobs import Job
from arena.wording import count
from arena_judges.chat import CallFailed

log = logging.getLogger("arena.jobs")
TASKS_WITHOUT_CALLS = 256
TASKS_IN_BATCHES = 20_000  # at a time, since each waits in memory for its reply
MAX_PAGE = 2000
LINGER_SECONDS = 0.03
# After a streak of about this many failed calls, a harmless question tells a server that is down from
# prompts that it cannot take. Even prompts are given up on after ten such streaks.
STREAK_CALLS, MAX_STREAKS = 20, 10


class Executor:
    """One start of one job, shared by all the shards of it that this process holds."""

    def __init__(self, service: Service, job_id: str, started_at: float) -> None:
        self._service, self._job_id, self._started_at = service, job_id, started_at
        self._work: Work
        self._rounds: Rounds
        self._has_caught_up = False
        self._keep = Batcher(self._store, service.settings.runs.database_patience, LINGER_SECONDS)
        self._max_active = self._active = self._finished = self._failures_in_a_row = 0
        self._usd = 0.0
        self._line = asyncio.Lock()
        self._room = asyncio.Event()
        self._stop: ModelError | None = None  # once set, no shard starts another task

    async def work(self, shard: range) -> None:
        """Ends with the shard done or the job halted, unless the database is away or this is cancelled."""
        try:
            await self._work_through(shard)
        except StoreUnavailable:
            raise
        except BudgetSpent as error:
            await self._halt("stopped", str(error))
        except GaveUp as error:
            await self._halt("incomplete", f"{error} {ending.how_to_go_on(self._job_id)}")
        except (ModelError, InputError) as error:
            await self._halt("failed", str(error))
        except Exception as error:
            log.exception("Job %s met a fault in Arena or in a benchmark", self._job_id)
            await self._halt("failed", f"The job raised {type(error).__name__}. The log has the details.")

    async def _halt(self, status: str, reason: str) -> None:
        halt = partial(ending.halt, started_at=self._started_at)
        await self._service.in_thread(halt, self._service, self._job_id, status, reason)

    def _begin(self) -> bool:
        """False if this start is over."""
        with self._service.store.transaction() as connection:
            going = update(Job).where(*ending.is_going(self._job_id, self._started_at))
            if not connection.execute(going.values(status="running")).rowcount:
                return False
        job = views.get_job(self._service, self._job_id)  # its budget is settled now
        roster.require_same_models(self._service, job)
        self._work = work_of(self._service, job)
        self._work.prepare()
        self._rounds = Rounds(self._service.ledger, job, self._fill_batch)
        slots = sum(self._service.models.get(name).settings.concurrency for name in job.identities)
        # Tasks being looked up, in flight and being stored: the next call is ready whenever one ends.
        self._max_active = max(2, 3 * slots // self._work.calls_per_task) if slots else TASKS_WITHOUT_CALLS
        self._max_active = self._work.max_active or self._max_active
        return True

    def _fill_batch(self) -> None:
        self._max_active = self._work.max_active or TASKS_IN_BATCHES
        self._room.set()

    async def _work_through(self, shard: range) -> None:
        try:
            # Shards start in order, and overlap at their ends.
            async with asyncio.TaskGroup() as group, self._line:
                if not self._max_active and not await self._service.in_thread(self._begin):
                    return
                if not self._has_caught_up:
                    await self._rounds.catch_up()
                    self._has_caught_up = True
                while shard and not self._stop:
                    page = min(MAX_PAGE, max(self._work.min_page, self._max_active))
                    with self._rounds.working():
                        tasks, shard = (
                            await self._service.in_thread(self._work.open_tasks, shard[:page]),
                            shard[page:],
                        )
                    for task in tasks:
                        await self._wait_until_active_below(self._allowance)
                        if self._stop:
                            break
                        self._active += 1
                        group.create_task(self._work_on(task)).add_done_callback(self._make_room)
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        if self._stop:
            async with self._line:  # tasks of other shards may still be finished with what is left
                await self._wait_until_active_below(lambda: 1)
            raise self._stop
        if self._rounds.has_waited:  # for calls that no task needed in the end, and that are billed
            await self._rounds.catch_up()

    async def _wait_until_active_below(self, limit: Callable[[], int]) -> None:
        while self._active >= limit():
            self._room.clear()
            await self._room.wait()

    def _make_room(self, _: object) -> None:
        self._active -= 1
        self._room.set()

    def _allowance(self) -> int:
        """Under a budget, start no more tasks than can be finished: half of one is money wasted."""
        budget_id = self._work.job.budget_id
        if budget_id is None or self._work.calls_per_task == 1 or (self._finished and not self._usd):
            return self._max_active
        left = self._service.ledger.guard(budget_id).left_usd
        affordable = int(left / 2 * self._finished / self._usd) if self._finished else 0
        return max(1, min(self._max_active, affordable))

    async def _work_on(self, task: Any) -> None:
        # The first task shows what one costs. It goes alone, and so would take a day for each of its calls.
        is_trial = bool(self._work.job.budget_id) and self._work.calls_per_task > 1 and not self._finished
        try:
            with self._rounds.seat(is_live=is_trial):
                done = await self._work.do(task)
                await self._keep(done.rows)
                await self._count(done)
        except ModelError as error:
            self._stop = self._stop or error
            if not isinstance(error, BudgetSpent):
                raise

    async def _count(self, done: Done) -> None:
        self._finished += 1
        self._usd += done.usd
        job, streak = self._work.job, max(2, STREAK_CALLS // self._work.calls_per_task)
        failures = self._failures_in_a_row = self._failures_in_a_row + 1 if done.failure else 0
        if not failures or failures % streak or not job.identities:
            return None
        with suppress(CallFailed):
            if failures < MAX_STREAKS * streak:
                return await self._work.probe(job.identities)
        raise GaveUp(f"{count(failures, self._work.noun)} in a row failed, the last with: {done.failure}")

    def _store(self, batch: list[list[dict[str, Any]]]) -> list[None]:
        """The first result stands, and none is added to a start that has ended.

        So a worker that was only paused changes nothing when it comes back. Its calls are stored anyway.
        """
        going = select(col(Job.id)).where(*ending.is_going(self._job_id, self._started_at))
        with self._service.store.transaction() as connection:
            if connection.scalar(going.with_for_update(read=True)):
                self._work.store(connection, [row for rows in batch for row in rows])
        return [None] * len(batch)
