"""What a kind of job has to say. Budgets, giving up, resuming and workers are the same for every kind."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, ClassVar, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from sqlalchemy import Connection, delete, func, insert, select, update
from sqlmodel import Session, col

from arena.calls.ledger import LedgerModel
from arena.errors import InputError, ModelError
from arena.service import Service
from arena.store.encoding import digest
from arena.store.jobs import Job, Step
from arena_judges.chat import CallFailed, ContextOverflow

# By name, since the kinds build on this package.
KINDS = {
    "run": "arena.runs.work:RunWork",
    "judge": "arena.judging.battles:PoolWork",
    "audit": "arena.judging.audit:AuditWork",
    "stand-in": "arena.judging.stand_in:StandInWork",
    "decision": "arena.decisions.work:DecisionWork",
    "order": "arena.contamination.order:OrderWork",
    "study": "arena.studies.answers:StudyWork",
}
FAILED, TOO_LONG = "failed", "too_long"


class GaveUp(ModelError):
    """This start of the job cannot go on, but the next one may."""


class JobRequest(BaseModel):
    """What a user asks for: the same from the command line, REST, the pages and Python."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    budget: float | None = Field(None, ge=0, description="The most that all of it may cost, in USD.")
    batch: bool = Field(False, description="Use the providers' batch APIs: half the price, within a day.")

    @classmethod
    def of(cls, **values: Any) -> Self:
        """Build one from flags or arguments, with errors in plain words. None takes the default."""
        try:
            return cls(**{name: value for name, value in values.items() if value is not None})
        except ValidationError as error:
            problems = [f"{'.'.join(map(str, found['loc']))}: {found['msg']}" for found in error.errors()]
            raise InputError("; ".join(problems) + ".") from error

    def identity(self) -> object:
        """For an Idempotency-Key. Stored ones were hashed without `batch`."""
        return self.model_dump(exclude=None if self.batch else {"batch"})


@dataclass
class JobPlan:
    job: Job
    store_inputs: Callable[[Session, str], None]  # given the job's id
    # What becomes of an earlier job with the same fingerprint. `reuse` takes it as it is. `renew` joins it
    # if it is going, and gives it these inputs if it stopped short. `ignore` leaves it alone.
    earlier: Literal["reuse", "renew", "ignore"]


class Done(NamedTuple):
    rows: list[dict[str, Any]]
    usd: float
    failure: str | None = None  # why a later start must try it again


class Progress(NamedTuple):
    total: int
    done: int  # the failed included
    failed: int


class Work(ABC):
    """One job's tasks. A worker that takes over may do one again, and then finds its calls stored."""

    noun = "item"
    calls_per_task = 1
    needs_one_worker: ClassVar[bool] = False  # its tasks depend on one another, so it has a single shard
    max_active: int | None = None  # tasks at a time, where the models' concurrency is not to decide
    min_page = 64  # positions whose tasks are looked up at once

    def __init__(self, service: Service, job: Job) -> None:
        self.service, self.job = service, job

    async def probe(self, names: Iterable[str]) -> None:
        """Ask each model one harmless question, on the job's budget."""
        for name in names:
            await self.service.ledger.model(
                name, "probe", run_id=self.job.id, budget_id=self.job.budget_id
            ).probe()

    def prepare(self) -> None:  # noqa: B027
        """Load what the tasks share."""

    @abstractmethod
    def open_tasks(self, positions: range) -> Sequence[Any]:
        """Those of these positions that have no result yet."""

    @abstractmethod
    async def do(self, task: Any) -> Done:
        """Only what ends the whole job is raised."""

    @abstractmethod
    def store(self, connection: Connection, rows: list[dict[str, Any]]) -> None: ...

    @abstractmethod
    def reopen(self, session: Session) -> None:
        """Forget the failed tasks, so that the next start does them again."""

    @abstractmethod
    def progress(self, session: Session) -> Progress: ...

    def conclude(self) -> None:  # noqa: B027
        """Sum up what there is, at the end of each start."""


def work_of(service: Service, job: Job) -> Work:
    return resolve_name(KINDS[job.kind])(service, job)


Ask = Callable[..., LedgerModel]  # as Ledger.model, on the job's budget


class StepWork(Work):
    """A kind whose tasks and results are small JSON objects."""

    @abstractmethod
    async def step(self, task: dict[str, Any], ask: Ask) -> tuple[str, dict[str, Any]]:
        """An outcome, and what is to be kept with it."""

    def open_tasks(self, positions: range) -> Sequence[Step]:
        within = col(Step.position).between(positions.start, positions.stop - 1)
        query = select(Step).filter_by(job_id=self.job.id, outcome=None).where(within)
        with self.service.store.read() as session:
            return session.scalars(query.order_by(col(Step.position))).all()

    async def do(self, task: Step) -> Done:
        asked: list[LedgerModel] = []

        def ask(
            name: str, purpose: str, kind: type[LedgerModel] = LedgerModel, **details: Any
        ) -> LedgerModel:
            details |= {"run_id": self.job.id, "budget_id": self.job.budget_id}
            asked.append(kind(self.service.ledger, self.service.models.get(name), purpose, **details))
            return asked[-1]

        try:
            outcome, result = await self.step(task.task, ask)
        except (CallFailed, ContextOverflow) as error:
            outcome, result = FAILED if isinstance(error, CallFailed) else TOO_LONG, {"error": str(error)}
        row = {"position": task.position, "outcome": outcome, "result": result}
        usd = sum(model.cost_usd or 0 for model in asked)
        return Done([row], usd, result["error"] if outcome == FAILED else None)

    def store(self, connection: Connection, rows: list[dict[str, Any]]) -> None:
        for row in rows:
            step = update(Step).filter_by(job_id=self.job.id, position=row["position"], outcome=None)
            connection.execute(step.values(row))

    def reopen(self, session: Session) -> None:
        session.execute(update(Step).filter_by(job_id=self.job.id, outcome=FAILED).values(outcome=None))

    def progress(self, session: Session) -> Progress:
        found = self.outcomes(session)
        return Progress(self.job.size, self.job.size - found[None], found[FAILED])

    def outcomes(self, session: Session) -> Counter[str | None]:
        counted = select(col(Step.outcome), func.count()).filter_by(job_id=self.job.id).group_by(Step.outcome)
        return Counter(dict(session.execute(counted).all()))

    def steps(self, outcome: str) -> Sequence[Step]:
        query = select(Step).filter_by(job_id=self.job.id, outcome=outcome).order_by(col(Step.position))
        with self.service.store.read() as session:
            return session.scalars(query).all()


def plan_steps(
    service: Service,
    kind: str,
    title: str,
    models: Iterable[str],
    same: object,
    settings: dict[str, Any],
    tasks: Sequence[dict[str, Any]],
) -> JobPlan:
    """`same` is what, besides its kind and models, makes a command the same as an earlier one."""
    identities = {name: service.models.get(name).identity for name in models}

    def store_inputs(session: Session, job_id: str) -> None:
        session.execute(delete(Step).filter_by(job_id=job_id))
        if steps := [{"job_id": job_id, "position": at, "task": task} for at, task in enumerate(tasks)]:
            session.connection().execute(insert(Step).values(result={}), steps)

    job = Job(
        kind=kind,
        title=title,
        fingerprint=digest([kind, identities, same]),
        settings=settings,
        identities=identities,
        size=len(tasks),
    )
    return JobPlan(job, store_inputs, "renew")
