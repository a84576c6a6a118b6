"""Deciding as a kind of job: each task is one question, put to every model that is still in.

Replies arrive in any order, and quick ones are no fair sample, so a question waits its turn to be counted and
stored. Each run therefore holds the start of the drawn order. Replies past the end stay in the ledger.
"""

import asyncio
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean
from types import SimpleNamespace
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, exists, func, select, update
from sqlmodel import Session, col

from arena.calls.ledger import total_cost
from arena.decisions import conclusion
from arena.decisions.contest import LEFT_OUT, TAKEN, Contest, contests_of
from arena.errors import InputError
from arena.jobs.ending import is_active
from arena.jobs.work import FAILED, Done, Progress, Work
from arena.runs import item_sets, queries, rows, summary
from arena.runs.grading import Task
from arena.runs.work import RunWork
from arena.service import Service
from arena.store.jobs import Job, Step
from arena.store.runs import Run, RunResult
from arena_benchmarks.records import Item
from arena_benchmarks.stats.sequential import mean_sequence

Rows = list[dict[str, Any]]
MAX_AHEAD = 4  # times the concurrency: questions under way, so that one slow reply leaves no slot idle


class _Entrant:
    """One run, asked and graded just as it would be alone."""

    def __init__(self, service: Service, run: Run) -> None:
        self.run, self.benchmark = run, queries.benchmark_of(run)
        if self.benchmark.version != run.protocol["version"]:
            raise InputError(
                f"An upgrade changed how {run.benchmark} is scored. Repeat the command: its replies are kept."
            )
        alone: dict[str, Any] = {**run.job.model_dump(), "id": run.id}  # as the run's own job would be
        self.work = RunWork(service, Job(**alone))
        self.work.prepare()
        self.samples = range(run.options["samples"])
        self.slots = math.ceil(service.models.get(run.model).settings.concurrency / len(self.samples))

    async def ask(self, room: asyncio.Semaphore, position: int, item: Item) -> Rows:
        await room.acquire()
        asking = [asyncio.create_task(self.work.do(Task(position, item, sample))) for sample in self.samples]
        try:
            return [row for done in await asyncio.gather(*asking) for row in done.rows]
        finally:
            for one in asking:
                one.cancel()

    def score(self, graded: Rows) -> float | None:
        results = [rows.result_of(SimpleNamespace(**row)) for row in graded]
        return next(iter(queries.scores_by_question(self.benchmark, results).values()), None)


class _Line:
    """The questions of one contest that are under way."""

    def __init__(self, contest: Contest, entrants: dict[str, _Entrant]) -> None:
        self.contest, self.entrants = contest, entrants
        self._last: asyncio.Event | None = None
        self._error: BaseException | None = None
        self._room = {name: asyncio.Semaphore(0) for name in entrants}
        self._allowed = dict.fromkeys(entrants, contest.seen)
        self._asking: dict[str, set[asyncio.Task[Rows]]] = defaultdict(set)
        self._pace()

    def _pace(self) -> None:
        """Far from a decision a model may run ahead. Near one, it can waste under one round of calls."""
        to_ask = self.contest.to_ask
        sure = self.contest.seen + self.contest.soonest if to_ask else 0
        for name, entrant in self.entrants.items():
            while name in to_ask and self._allowed[name] < sure + entrant.slots - 1:
                self._allowed[name] += 1
                self._room[name].release()
            for asking in () if name in to_ask else self._asking.pop(name, ()):
                asking.cancel()  # a call that was sent is still stored

    async def do(self, step: Step, item: Item) -> Done:
        before, self._last = self._last, (turn := asyncio.Event())
        asking = {name: self._start(name, step, item) for name in self.contest.to_ask}
        try:
            if before:
                await before.wait()
            if self._error:  # this question may not be counted ahead of the one that met it
                raise self._error
            graded = {name: await asking[name] for name in self.contest.to_ask}
            return self._count(step, graded) if graded else Done([], 0.0)
        except BaseException as error:
            self._error = self._error or error
            raise
        finally:
            turn.set()
            for name, one in asking.items():
                self._asking[name].discard(one)
                if not one.cancel() and not one.cancelled():
                    one.exception()  # marks it as seen

    def _start(self, name: str, step: Step, item: Item) -> asyncio.Task[Rows]:
        asking = asyncio.create_task(self.entrants[name].ask(self._room[name], step.task["at"], item))
        self._asking[name].add(asking)
        return asking

    def _count(self, step: Step, graded: dict[str, Rows]) -> Done:
        results = [row for own in graded.values() for row in own]
        failure = next((row["detail"]["error"] for row in results if row["outcome"] == FAILED), None)
        scores = {name: self.entrants[name].score(own) for name, own in graded.items()}
        if stored := self.contest.entry["stored"]:
            scores[stored] = step.task["given"]
        outcome = FAILED if failure else LEFT_OUT if None in scores.values() else TAKEN
        usd = {
            name: [total_cost(row[payee] for row in own) for payee in ("model_usd", "judge_usd")]
            for name, own in graded.items()
        }
        result: dict[str, Any] = {"usd": usd} | ({"scores": scores} if outcome == TAKEN else {})
        self.contest.take([result])
        self._pace()
        counted = {"position": step.position, "outcome": outcome, "result": result}
        paid = sum(part or 0 for parts in usd.values() for part in parts)
        return Done([{"step": counted, "results": results, "is_last": self.contest.is_over}], paid, failure)


class _Question(NamedTuple):
    line: _Line
    step: Step
    item: Item


class DecisionWork(Work):
    noun = "question"
    needs_one_worker = True

    def prepare(self) -> None:
        self._entrants = {
            run.id: _Entrant(self.service, run) for run in queries.runs_of(self.service, [self.job])
        }
        everyone = self._entrants.values()
        calls = sum(len(one.samples) * one.work.calls_per_task for one in everyone)
        self.calls_per_task = max(1, calls // len(self.job.settings["contests"]))
        self.max_active = MAX_AHEAD * max(one.slots for one in everyone)

    def _line(self, contest: Contest) -> _Line:
        runs = contest.entry["runs"]
        return _Line(contest, {name: self._entrants[runs[name]] for name in contest.to_ask})

    def open_tasks(self, positions: range) -> Sequence[_Question]:
        if positions.start == 0:  # also after an outage, when more may have been counted than was stored
            self._lines = list(map(self._line, contests_of(self.service, self.job)))
            self._open = [{step.position: step for step in line.contest.steps_left} for line in self._lines]
        found = []
        for line, left in zip(self._lines, self._open, strict=True):
            if steps := [left[at] for at in positions if at in left and not line.contest.is_over]:
                set_id = next(iter(line.entrants.values())).run.set_id
                items = item_sets.load(self.service, set_id, [step.task["at"] for step in steps])
                found += [_Question(line, step, items[step.task["at"]]) for step in steps]
        return sorted(found, key=lambda question: question.step.position)

    async def do(self, task: _Question) -> Done:
        return await task.line.do(task.step, task.item)

    def _steps_of(self, contest: int) -> tuple[Any, ...]:
        contests = len(self.job.settings["contests"])
        return col(Step.job_id) == self.job.id, col(Step.position) % contests == contest % contests

    def store(self, connection: Connection, rows: Rows) -> None:
        if results := [result for row in rows for result in row["results"]]:
            connection.execute(self.service.store.insert(RunResult).on_conflict_do_nothing(), results)
        for row in rows:
            at = row["step"]["position"]
            step = update(Step).filter_by(job_id=self.job.id, position=at, outcome=None)
            connection.execute(step.values(row["step"]))
            if row["is_last"]:  # nothing is left to ask, or to try again
                own = self._steps_of(at)
                connection.execute(delete(Step).where(*own, col(Step.position) > at))
                connection.execute(
                    update(Step).where(*own).filter_by(outcome=FAILED).values(outcome=LEFT_OUT)
                )

    def reopen(self, session: Session) -> None:
        """A failed question takes its drawn place again, so its contest is replayed from the stored calls."""
        for index, entry in enumerate(self.job.settings["contests"]):
            own = self._steps_of(index)
            asked = [run_id for name, run_id in entry["runs"].items() if name != entry["stored"]]
            if session.scalar(select(exists().where(*own, col(Step.outcome) == FAILED))):
                session.execute(update(Step).where(*own).values(outcome=None, result={}))
                session.execute(delete(RunResult).where(col(RunResult.run_id).in_(asked)))
            if session.scalar(select(exists().where(*own, col(Step.outcome).is_(None)))):
                session.execute(update(Run).where(col(Run.id).in_(asked)).values(summary=None))

    def progress(self, session: Session) -> Progress:
        counted = select(col(Step.outcome), func.count()).filter_by(job_id=self.job.id).group_by(Step.outcome)
        found = Counter(dict(session.execute(counted).all()))
        return Progress(found.total(), found.total() - found[None], found[FAILED])

    def conclude(self) -> None:
        runs = {run.id: run for run in queries.runs_of(self.service, [self.job])}
        this_start = exists().where(*is_active(self.job.id, self.job.started_at))
        for contest in contests_of(self.service, self.job):
            for name, run_id in contest.entry["runs"].items():
                if run := runs.get(run_id):
                    found = summary.of_run(self.service, run)
                    if contest.asked[name] < run.questions:
                        found |= self._stopped_early(found, run, contest.scores[name], contest.scale)
                    with self.service.store.transaction() as connection:
                        own = update(Run).filter_by(id=run.id).where(this_start)
                        connection.execute(own.values(summary=found))

    def _stopped_early(
        self, found: dict[str, Any], run: Run, scores: Sequence[float], scale: tuple[float, float]
    ) -> dict[str, Any]:
        """Only the plain mean has an interval that allows for the stop, so no other figure is kept."""
        why = f"it stopped early, at {len(scores):,} of the {run.questions:,} questions"
        marked = {"stopped_early": True, "departures": [*found["departures"], why]}
        if not scores:
            return summary.EMPTY | marked
        mean, interval, headline = fmean(scores), mean_sequence(scores, scale), found["headline"]["score"]
        plain = fmean(queries.question_scores(self.service, run).values())  # also of those left out for all
        is_other = headline is None or conclusion.differs(plain, headline, scale)
        metric = "mean_score" if is_other else found["metric"]
        return marked | {
            "headline": {"score": mean, "interval": interval, "n": len(scores)},
            "metric": metric,
            "in_place_of": found["metric"] if is_other else None,
            "metrics": {metric: mean},
            "metric_intervals": {metric: interval},
            "breakdowns": {},
        }
