"""Tables for runs: their questions and one result per graded part."""

from typing import Any

from sqlalchemy import JSON, Text
from sqlmodel import Field, Relationship, SQLModel

from arena.store.columns import AnyText
from arena.store.jobs import Job


class StoredItem(SQLModel, table=True):
    """A question. Sets are named by their checksum, so runs over the same questions share them."""

    __tablename__ = "items"

    set_id: str = Field(primary_key=True)
    position: int = Field(primary_key=True)
    body: dict[str, Any] = Field(sa_type=JSON)  # the fields of arena_benchmarks.records.Item


class QuestionSet(SQLModel, table=True):
    """An uploaded question file."""

    __tablename__ = "question_sets"

    id: str = Field(primary_key=True)
    name: str = Field(sa_type=AnyText)
    set_id: str
    size: int
    created_at: float  # of its latest upload
    warnings: list[str] = Field(default_factory=list, sa_type=JSON)  # what was guessed in reading it


class Run(SQLModel, table=True):
    __tablename__ = "runs"

    id: str = Field(primary_key=True)
    job_id: str = Field(default="", foreign_key="jobs.id", index=True)
    fingerprint: str  # equal for the same command
    benchmark: str = Field(sa_type=AnyText)  # a catalogue name, or a question file's name
    kind: str  # the catalogue name, or which kind of question file
    model: str = Field(sa_type=AnyText)
    source: str  # asked, answers (imported), judgments (imported) or rescored
    options: dict[str, Any] = Field(sa_type=JSON)  # the fields of arena_benchmarks.records.Options
    protocol: dict[str, Any] = Field(sa_type=JSON)  # all that must be equal for two scores to be comparable
    identities: dict[str, str] = Field(sa_type=JSON)  # of the models that it calls, by name
    set_id: str
    questions: int
    total: int  # results expected: questions x samples x parts
    fresh: bool = False
    warnings: list[str] = Field(default_factory=list, sa_type=JSON)
    departures: list[str] = Field(default_factory=list, sa_type=JSON)  # why it is not official
    summary: dict[str, Any] | None = Field(default=None, sa_type=JSON)  # set when a start of its job ends
    created_at: float
    version: str = ""  # of its model: the identity that answered. Empty where a file did not say
    revision: str | None = Field(default=None, sa_type=AnyText)
    set_version: str = ""  # of a question file: the checksum of all its questions, chosen or not
    tags: list[str] = Field(default_factory=list, sa_type=JSON)
    note: str | None = Field(default=None, sa_type=AnyText)
    origin: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)  # see arena.runs.origin

    job: Job = Relationship(sa_relationship_kwargs={"lazy": "joined", "innerjoin": True, "viewonly": True})

    @property
    def status(self) -> str:
        """Its job's, but `partial` where that is done and had no need of all the run's questions."""
        return "partial" if self.job.status == "done" and self.stopped_early else self.job.status

    @property
    def stopped_early(self) -> bool:
        return bool(self.summary and self.summary.get("stopped_early"))

    @property
    def finished_at(self) -> float | None:
        return self.job.finished_at

    @property
    def score(self) -> float | None:
        return self.summary["headline"]["score"] if self.summary else None


class RunAnswer(SQLModel, table=True):
    """Recorded replies that a run grades instead of asking a model."""

    __tablename__ = "run_answers"

    run_id: str = Field(primary_key=True, foreign_key="runs.id")
    position: int = Field(primary_key=True)
    sample: int = Field(primary_key=True)
    replies: list[dict[str, Any]] = Field(sa_type=JSON)  # per part, the fields of arena_judges.chat.Reply


class RunResult(SQLModel, table=True):
    __tablename__ = "results"

    run_id: str = Field(primary_key=True, foreign_key="runs.id")
    position: int = Field(primary_key=True)  # of the item, in the run's set
    sample: int = Field(primary_key=True)
    part: int = Field(primary_key=True)
    item_id: str = Field(sa_type=AnyText)
    outcome: str
    score: float | None = None
    correct: bool | None = None
    extracted: str | None = Field(default=None, sa_type=AnyText)
    response: str | None = Field(default=None, sa_type=AnyText)  # None where the model gave no reply
    reply: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)  # the rest of the reply, less thinking
    facts: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)  # tags, metrics, by_rule, warnings
    detail: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)
    calls: dict[str, list[str]] = Field(default_factory=dict, sa_type=JSON)  # purpose: keys
    # The tested model's usage. A reused reply counts here too; None is unknown.
    input_tokens: int | None = None
    cached_tokens: int = 0
    output_tokens: int | None = None
    reasoning_tokens: int = 0
    model_usd: float | None = None
    judge_usd: float | None = None  # judges, and baselines asked for them
    created_at: float


class KeptFigure(SQLModel, table=True):
    """Worked out from ended runs' results, and safe to delete: see arena.reports.memo."""

    __tablename__ = "kept_figures"

    key: str = Field(primary_key=True)
    value: str = Field(sa_type=Text)  # JSON
    created_at: float
