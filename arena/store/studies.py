"""Tables for studies: their prompts and answers, who is invited, and who was given what."""

import time
from typing import Any

from sqlalchemy import JSON, UniqueConstraint
from sqlmodel import Field, SQLModel

from arena.store.columns import AnyText

STUDY = "study"  # the kind of its job, and the mode of its issued battles
PAIRWISE, PASS_FAIL = "pairwise", "pass-fail"


class Study(SQLModel, table=True):
    """Its votes go to the pool of its name."""

    __tablename__ = "studies"

    name: str = Field(primary_key=True, sa_type=AnyText)
    fingerprint: str  # equal for the same command
    job_id: str
    benchmark: str = Field(sa_type=AnyText)  # the name of its questions
    question: str = Field(sa_type=AnyText)  # to the raters
    scale: str  # pairwise, pass-fail, or a range such as 1-5
    raters: int  # for each task
    hold_minutes: float
    invited_only: bool
    prompts: int
    models: dict[str, str | None] = Field(sa_type=JSON)  # each contestant's version, if Arena asked it
    # What is rated, in the order of handing out: [a prompt's position, one or two contestants].
    # None until the answers are made.
    tasks: list[tuple[int, list[str]]] | None = Field(default=None, sa_type=JSON(none_as_null=True))
    warnings: list[str] = Field(default_factory=list, sa_type=JSON)
    created_at: float = Field(default_factory=time.time)
    closed_at: float | None = None


class StudyPrompt(SQLModel, table=True):
    __tablename__ = "study_prompts"

    study: str = Field(primary_key=True, foreign_key="studies.name", sa_type=AnyText)
    position: int = Field(primary_key=True)
    item_id: str = Field(sa_type=AnyText)
    text: str = Field(sa_type=AnyText)
    category: str | None = Field(default=None, sa_type=AnyText)
    answers: dict[str, dict[str, Any]] = Field(sa_type=JSON)  # by contestant: see arena.battles.turns.Answer


class Invitation(SQLModel, table=True):
    __tablename__ = "invitations"

    key_id: str = Field(primary_key=True, foreign_key="api_key.id")
    study: str = Field(foreign_key="studies.name", sa_type=AnyText)
    rater: str = Field(sa_type=AnyText)


class Assignment(SQLModel, table=True):
    """A task that one rater was given. Each task has as many seats as the study has raters for it."""

    __tablename__ = "assignments"
    __table_args__ = (UniqueConstraint("study", "task", "seat"), UniqueConstraint("study", "voter", "task"))

    id: str = Field(primary_key=True, foreign_key="issued_battles.id", ondelete="CASCADE")
    study: str = Field(foreign_key="studies.name", sa_type=AnyText)
    task: int
    seat: int | None = None  # None once they have skipped it, or it has passed to someone else
    voter: str
    held_until: float
    shown_at: float
    skipped: bool = False
    vote_id: int | None = Field(default=None, foreign_key="votes.id", ondelete="SET NULL", index=True)
    seconds: float | None = None  # from showing it to the vote
    comment: str | None = Field(default=None, sa_type=AnyText)
