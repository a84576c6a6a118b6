"""A run as a kind of job: each task is one sample of one question."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, Text, cast, delete, exists, func, select, update
from sqlmodel import Session, col

from arena.calls.ledger import LedgerModel
from arena.calls.rows import DOUBTFUL
from arena.jobs.ending import is_active
from arena.jobs.work import FAILED, Done, GaveUp, Progress, Work
from arena.runs import item_sets, queries, summary
from arena.runs.grading import Grader, Task
from arena.runs.judges import models_of
from arena.store.calls import Call
from arena.store.encoding import reply_from_json
from arena.store.runs import Run, RunAnswer, RunResult
from arena_judges.chat import CallFailed, Reply, Request

MAYBE_TROUBLE = ("refused", "empty", "ungraded")
HELD_CHARACTERS = 4_000_000  # of recorded replies that are being graded


@dataclass(slots=True)
class _AfterJudges(LedgerModel):
    """Buys no answer until the judges have shown that they can grade it."""

    work: "RunWork" = field(kw_only=True)

    async def ask(self, request: Request) -> Reply:
        if self.client.members:  # a cascade, whose members wait for it
            return await LedgerModel.ask(self, request)
        if self.work.judges_checked is None and await self.ledger.find(self.describe(request)[0]):
            return await LedgerModel.ask(self, request)
        await self.work.check_judges()
        return await LedgerModel.ask(self, request)


class RunWork(Work):
    """The run has its job's id."""

    judges_checked: asyncio.Future[None] | None = None

    def prepare(self) -> None:
        self._run = run = queries.get_run(self.service, self.job.id)
        benchmark = queries.benchmark_of(run)
        if benchmark.version != run.protocol["version"]:
            self._grade_anew(benchmark.version)
        self._grader = Grader(run, benchmark, self._model)
        self.calls_per_task = 1 + bool(benchmark.options.judges)
        if run.source != "asked" and not self.job.identities:  # nothing is waited for, so few need be held
            longest = select(func.max(func.length(cast(RunAnswer.replies, Text))))
            longest = longest.where(col(RunAnswer.run_id) == run.id)
            with self.service.store.read() as session:
                self.max_active = min(256, 1 + HELD_CHARACTERS // (session.scalar(longest) or 1))
            self.min_page = 1

    def _model(self, name: str, purpose: str, **details: Any) -> LedgerModel:
        if purpose == "judge" or not self._grader.benchmark.options.judges:
            return self.service.ledger.model(name, purpose, **details)
        return _AfterJudges(self.service.ledger, self.service.models.get(name), purpose, work=self, **details)

    async def check_judges(self) -> None:
        if self.judges_checked is None:
            self.judges_checked = asyncio.ensure_future(self.probe(models_of(self._grader.benchmark.options)))
        try:
            await asyncio.shield(self.judges_checked)
        except CallFailed as error:
            raise GaveUp(f"No answer was bought, since a judge does not work: {error}") from error

    def _grade_anew(self, version: str) -> None:
        """An upgrade changed the scoring, and the two ways must not mix. The stored replies are reused."""
        with self.service.store.write() as session:
            run = session.get_one(Run, self.job.id, with_for_update={"key_share": True, "of": Run})
            if run.protocol["version"] != version:  # else another worker was first
                run.protocol = run.protocol | {"version": version}
                session.execute(delete(RunResult).filter_by(run_id=run.id))

    def open_tasks(self, positions: range) -> Sequence[Task]:
        run, first, last = self._run, positions.start, positions.stop - 1
        stored = select(col(RunResult.position), col(RunResult.sample)).where(
            col(RunResult.run_id) == run.id, col(RunResult.position).between(first, last)
        )
        answers = (
            select(RunAnswer).filter_by(run_id=run.id).where(col(RunAnswer.position).between(first, last))
        )
        with self.service.store.read() as session:
            done = Counter(map(tuple, session.execute(stored)))
            recorded = {
                (answer.position, answer.sample): list(map(reply_from_json, answer.replies))
                for answer in (session.scalars(answers) if run.source != "asked" else ())
            }
        return [
            Task(position, item, sample, recorded.get((position, sample)))
            for position, item in item_sets.load(self.service, run.set_id, positions).items()
            for sample in range(run.options["samples"])
            if done[position, sample] < self._grader.benchmark.parts
        ]

    async def do(self, task: Task) -> Done:
        rows = await self._grader.grade(task)
        usd = sum((row["model_usd"] or 0) + (row["judge_usd"] or 0) for row in rows)
        return Done(
            rows, usd, next((row["detail"]["error"] for row in rows if row["outcome"] == FAILED), None)
        )

    def store(self, connection: Connection, rows: list[dict[str, Any]]) -> None:
        connection.execute(self.service.store.insert(RunResult).on_conflict_do_nothing(), rows)

    def reopen(self, session: Session) -> None:
        session.execute(delete(RunResult).filter_by(run_id=self.job.id, outcome=FAILED))
        self._forget_doubtful(session)
        total, done, _ = self.progress(session)
        if done < total:
            session.execute(update(Run).filter_by(id=self.job.id).values(summary=None))

    def _forget_doubtful(self, session: Session) -> None:
        """Results that rest on what may have been a provider's trouble, or on a call since asked again."""
        odd = select(RunResult).filter_by(run_id=self.job.id).where(col(RunResult.outcome).in_(MAYBE_TROUBLE))
        for result in session.scalars(odd).all():
            keys = [key for used in result.calls.values() for key in used]
            is_stale = (DOUBTFUL & (col(Call.finish) != "length")) | (
                col(Call.created_at) > result.created_at
            )
            if session.scalar(select(exists().where(col(Call.key).in_(keys), is_stale))):
                session.execute(
                    delete(RunResult).filter_by(
                        run_id=self.job.id, position=result.position, sample=result.sample
                    )
                )

    def progress(self, session: Session) -> Progress:
        total = select(col(Run.total)).filter_by(id=self.job.id).scalar_subquery()
        counted = select(total, func.count(), func.count().filter(col(RunResult.outcome) == FAILED))
        return Progress(*session.execute(counted.where(col(RunResult.run_id) == self.job.id)).one())

    def conclude(self) -> None:
        found = summary.EMPTY
        try:
            found = summary.of_run(self.service, queries.get_run(self.service, self.job.id))
        finally:
            this_start = exists().where(*is_active(self.job.id, self.job.started_at))
            with self.service.store.transaction() as connection:
                connection.execute(
                    update(Run).filter_by(id=self.job.id).where(this_start).values(summary=found)
                )
