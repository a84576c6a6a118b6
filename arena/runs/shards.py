"""Works through a run's shards in this process. Whatever is stored already is skipped, so it can repeat."""

import asyncio
import logging
from collections import Counter, deque
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from sqlalchemy import delete, select, update
from sqlmodel import col

from arena.calls.budget import BudgetSpent
from arena.errors import InputError, ModelError, StoreUnavailable
from arena.runs import item_sets, queries, summary
from arena.runs.grading import Grader, Task
from arena.service import Service
from arena.store.batching import Batcher, retry_outages
from arena.store.encoding import reply_from_json
from arena.store.runs import Run, RunAnswer, RunResult, Shard

log = logging.getLogger("arena.runs")
T = TypeVar("T")
ITEMS_WITHOUT_CALLS = 256
LINGER_SECONDS = 0.03
# Past this the server is down, not flaky, and trying every remaining item would take hours.
MAX_FAILURES_IN_A_ROW = 200


class GaveUp(Exception):
    """The attempt cannot go on, but the next one may."""


class RunWork:
    """One attempt at one run, shared by all the shards of it that this process holds."""

    def __init__(self, service: Service, run: Run) -> None:
        self.service = service
        self.run = run
        self._grader: Grader | None = None
        self._keep = Batcher(
            partial(_store_results, service, run), service.settings.runs.database_patience, LINGER_SECONDS
        )
        self._most_active = ITEMS_WITHOUT_CALLS
        self._active = self._finished = self._failures_in_a_row = 0
        self._cost = 0.0
        self._line = asyncio.Lock()
        self._preparing = asyncio.Lock()
        self._room = asyncio.Event()
        self._stop: ModelError | None = None  # once set, no shard starts another item

    async def work(self, shard: Shard) -> None:
        """Ends with the shard gone or the run halted, unless the database is away or this is cancelled."""
        try:
            grader = await self._prepare()
            tasks = await self._in_thread(self._open_tasks, shard, grader.benchmark.parts)
            await self._work_through(grader, tasks)
            await self._in_thread(self._close, shard)
        except StoreUnavailable:
            raise
        except BudgetSpent as error:
            await self._halt("stopped", str(error))
        except GaveUp as error:
            await self._halt(
                "incomplete", f"{error} Start the same run again to go on: its replies are stored."
            )
        except (ModelError, InputError) as error:
            await self._halt("failed", str(error))
        except Exception as error:
            log.exception("Run %s met a fault in Arena or in its benchmark", self.run.id)
            await self._halt(
                "failed", f"The benchmark raised {type(error).__name__}. The log has the details."
            )

    async def _in_thread(self, work: Callable[..., T], *arguments: Any, **named: Any) -> T:
        return await retry_outages(
            partial(work, *arguments, **named), self.service.settings.runs.database_patience
        )

    async def _halt(self, status: str, reason: str) -> None:
        await self._in_thread(
            summary.halt, self.service, self.run.id, status, reason, started_at=self.run.started_at
        )

    async def _prepare(self) -> Grader:
        async with self._preparing:
            if self._grader is None:
                self._grader = await self._in_thread(self._begin)
            return self._grader

    def _begin(self) -> Grader:
        with self.service.store.transaction() as connection:
            waiting = update(Run).where(col(Run.id) == self.run.id, col(Run.status) == "queued")
            connection.execute(waiting.values(status="running"))
        run = queries.get_run(self.service, self.run.id)  # its budget is settled now
        benchmark = queries.benchmark_of(run)
        if benchmark.version != run.protocol["version"] and run.source != "rescored":
            raise GaveUp(
                f"An upgrade changed how {run.benchmark} is scored, and the two ways cannot be mixed."
            )
        clients = [self.service.models.get(name) for name in run.identities]
        for client in clients:
            if client.identity != run.identities[client.name]:
                raise InputError(
                    f"The settings of {client.name} on this worker are not those that the run began with."
                )
        # Items being looked up, in flight and being stored: the next call is ready whenever one ends.
        self._most_active = 3 * sum(client.settings.concurrency for client in clients) or ITEMS_WITHOUT_CALLS
        self.run = run
        return Grader(run, benchmark, self.service.ledger.model)

    def _open_tasks(self, shard: Shard, parts: int) -> deque[Task]:
        run, last = self.run, shard.stop - 1
        stored = select(col(RunResult.position), col(RunResult.sample)).where(
            col(RunResult.run_id) == run.id, col(RunResult.position).between(shard.start, last)
        )
        answers = select(RunAnswer).where(
            col(RunAnswer.run_id) == run.id, col(RunAnswer.position).between(shard.start, last)
        )
        with self.service.store.read() as session:
            done = Counter(map(tuple, session.execute(stored)))
            recorded = {
                (answer.position, answer.sample): list(map(reply_from_json, answer.replies))
                for answer in (session.scalars(answers) if run.source != "asked" else ())
            }
        return deque(
            Task(position, item, sample, recorded.get((position, sample)))
            for position, item in item_sets.load(
                self.service, run.set_id, range(shard.start, shard.stop)
            ).items()
            for sample in range(run.options["samples"])
            if done[position, sample] < parts
        )

    async def _work_through(self, grader: Grader, tasks: deque[Task]) -> None:
        try:
            # Shards start in order, and overlap at their ends.
            async with asyncio.TaskGroup() as group, self._line:
                while tasks:
                    await self._wait_until_active_below(self._allowance)
                    if self._stop:
                        break
                    self._active += 1
                    working = group.create_task(self._work_on(grader, tasks.popleft()))
                    working.add_done_callback(self._make_room)
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        if self._stop:
            async with self._line:  # items of other shards may still get their grades from what is left
                await self._wait_until_active_below(lambda: 1)
            raise self._stop

    async def _wait_until_active_below(self, limit: Callable[[], int]) -> None:
        while self._active >= limit():
            self._room.clear()
            await self._room.wait()

    def _make_room(self, _: object) -> None:
        self._active -= 1
        self._room.set()

    def _allowance(self) -> int:
        """Under a budget, start no more items than can be finished: answers that nobody grades are wasted."""
        if (
            self.run.budget_id is None
            or not self.run.options.get("judges")
            or (self._finished and not self._cost)
        ):
            return self._most_active
        left = self.service.ledger.guard(self.run.budget_id).left_usd
        return max(
            1, min(self._most_active, int(left / 2 * self._finished / self._cost) if self._finished else 0)
        )

    async def _work_on(self, grader: Grader, task: Task) -> None:
        try:
            graded = await grader.grade(task)
        except BudgetSpent as error:
            self._stop = error
            return
        except ModelError as error:
            self._stop = error
            raise
        await self._keep(graded)
        self._finished += 1
        self._cost += sum((row["model_usd"] or 0) + (row["judge_usd"] or 0) for row in graded)
        failure = next((row["detail"]["error"] for row in graded if row["outcome"] == "failed"), None)
        self._failures_in_a_row = self._failures_in_a_row + 1 if failure and self.run.identities else 0
        if self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
            raise GaveUp(f"{MAX_FAILURES_IN_A_ROW} items in a row failed, the last with: {failure}")

    def _close(self, shard: Shard) -> None:
        with self.service.store.transaction() as connection:
            connection.execute(delete(Shard).where(*identify(shard)))


def identify(shard: Shard) -> tuple[Any, ...]:
    """Matches the shard only while nobody has taken it over."""
    return (
        col(Shard.run_id) == shard.run_id,
        col(Shard.start) == shard.start,
        col(Shard.workflow_id) == shard.workflow_id,
    )


def _store_results(service: Service, run: Run, graded: list[list[dict[str, Any]]]) -> list[None]:
    """The first grade stands, and none is added to an attempt that has ended.

    So a worker that was only paused changes nothing when it comes back. Its calls are stored all the same.
    """
    going = select(col(Run.id)).filter_by(id=run.id, started_at=run.started_at, halted=None, finished_at=None)
    with service.store.transaction() as connection:
        if connection.scalar(going.with_for_update(read=True)):
            insert = service.store.insert(RunResult).on_conflict_do_nothing()
            connection.execute(insert, [row for parts in graded for row in parts])
    return [None] * len(graded)
