"""A run as a kind of job: each task is one sample of one question."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, delete, exists, func, select, update
from sqlmodel import Session, col

from arena.jobs.ending import is_active
from arena.jobs.work import FAILED, Done, Progress, Work
from arena.runs import item_sets, queries, summary
from arena.runs.grading import Grader, Task
from arena.store.encoding import reply_from_json
from arena.store.runs import Run, RunAnswer, RunResult


class RunWork(Work):
    """The run has its job's id."""

    def prepare(self) -> None:
        self._run = run = queries.get_run(self.service, self.job.id)
        benchmark = queries.benchmark_of(run)
        if benchmark.version != run.protocol["version"] and run.source != "rescored":
            self._grade_anew(benchmark.version)
        self._grader = Grader(run, benchmark, self.service.ledger.model)
        self.calls_per_task = 1 + bool(benchmark.options.judges)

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
        total, done, _ = self.progress(session)
        if done < total:
            session.execute(update(Run).filter_by(id=self.job.id).values(summary=None))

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
