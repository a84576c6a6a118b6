"""Tables for jobs: their state, their steps, and the workers that do them."""

import time
import uuid
from typing import Any

from sqlalchemy import JSON, false
from sqlmodel import Field, SQLModel

from arena.store.columns import AnyText

ACTIVE = ("queued", "running")


def new_id() -> str:
    return uuid.uuid4().hex[:12]


class Job(SQLModel, table=True):
    """Work that makes calls in bulk. It can be started many times, and each start does what is left."""

    __tablename__ = "jobs"

    id: str = Field(default_factory=new_id, primary_key=True)
    kind: str
    title: str = Field(sa_type=AnyText)
    fingerprint: str = Field(index=True)  # equal for the same command, which resumes rather than repeats
    settings: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)  # its kind's own
    identities: dict[str, str] = Field(sa_type=JSON)  # of the models that it calls, by name
    size: int  # its work is numbered from 0 to this
    budget_id: str | None = Field(default=None, foreign_key="budgets.id")
    status: str = Field(default="queued", index=True)
    queue: str = ""  # whose work it is: the shared queue's, or one command's
    halted: str | None = None  # the status that it will end with, once it has been told to stop early
    error: str | None = Field(default=None, sa_type=AnyText)
    created_at: float = Field(default_factory=time.time)
    started_at: float = 0.0  # of the latest start, which this also tells from the earlier ones
    done_at_start: int = 0
    finished_at: float | None = None
    # Whether all its models are to be asked through their batch APIs, and not only those set to that.
    batch: bool = Field(default=False, sa_column_kwargs={"server_default": false()})
    notes: list[str] = Field(default_factory=list, sa_type=JSON, sa_column_kwargs={"server_default": "[]"})


class Step(SQLModel, table=True):
    """One piece of a job that has no table of its own for them, such as a battle to judge."""

    __tablename__ = "steps"

    job_id: str = Field(primary_key=True, foreign_key="jobs.id")
    position: int = Field(primary_key=True)
    task: dict[str, Any] = Field(sa_type=JSON)
    outcome: str | None = None  # None until it is done
    result: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)


class Heartbeat(SQLModel, table=True):
    """A process that works on jobs, and when it was last heard from."""

    __tablename__ = "workers"

    id: str = Field(primary_key=True)
    kind: str  # command, server or worker
    host: str
    pid: int
    queue: str
    identities: dict[str, str] = Field(sa_type=JSON)
    seen_at: float


class IdempotencyKey(SQLModel, table=True):
    __tablename__ = "idempotency_keys"

    key: str = Field(primary_key=True)  # hashed
    request: str  # hashed
    job_ids: list[str] = Field(sa_type=JSON)
