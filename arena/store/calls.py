"""Tables for paid calls and the budgets that cap them. Times are Unix seconds, in every table."""

from typing import Any

from sqlalchemy import JSON, false
from sqlmodel import Field, SQLModel

from arena.store.columns import AnyText

_EMPTY = {"server_default": ""}


class Call(SQLModel, table=True):
    """One reply that was paid for. Money spent is the sum of this table.

    One that was replaced or could not be used stays in the books, with "~" and a suffix after its key.
    """

    __tablename__ = "calls"

    key: str = Field(primary_key=True)
    model: str = Field(sa_type=AnyText)
    purpose: str  # answer, baseline, judge, battle, moderation, audit or doctor
    run_id: str | None = Field(default=None, index=True)  # the run that paid; others may reuse the reply
    request: dict[str, Any] = Field(sa_type=JSON)
    text: str = Field(sa_type=AnyText)
    reasoning: str = Field(default="", sa_type=AnyText)
    finish: str
    top_logprobs: dict[str, float] | None = Field(default=None, sa_type=JSON(none_as_null=True))
    dropped: list[str] = Field(default_factory=list, sa_type=JSON)
    input_tokens: int | None = None
    cached_tokens: int = 0
    output_tokens: int | None = None
    reasoning_tokens: int = 0
    latency: float
    cost_usd: float | None = None
    created_at: float = Field(index=True)
    cache_write_tokens: int = Field(default=0, sa_column_kwargs={"server_default": "0"})
    tier: str = Field(default="", sa_type=AnyText, sa_column_kwargs=_EMPTY)
    served: str = Field(default="", sa_type=AnyText, sa_column_kwargs=_EMPTY)
    fingerprint: str = Field(default="", sa_type=AnyText, sa_column_kwargs=_EMPTY)
    note: str = Field(default="", sa_type=AnyText, sa_column_kwargs=_EMPTY)  # the server's words for a block
    token_limit: int | None = None  # where it was raised above the request's
    # Of a call that was asked afresh: the key of the same request, for which this is now the reply.
    replaces: str | None = Field(default=None, index=True)
    # Stored before a provider's trouble was told from a model's reply, and never reused.
    doubtful: bool = Field(default=False, sa_column_kwargs={"server_default": false()})


class Budget(SQLModel, table=True):
    """A cap that one or more runs share."""

    __tablename__ = "budgets"

    id: str = Field(primary_key=True)
    cap_usd: float
    spent_usd: float = 0.0


class Hold(SQLModel, table=True):
    """The most that one call in flight can cost, set aside before the call is made."""

    __tablename__ = "holds"

    id: str = Field(primary_key=True)
    budget_id: str = Field(foreign_key="budgets.id", index=True)
    worker: str
    usd: float


class Batch(SQLModel, table=True):
    """Calls handed to a provider's batch API. Written before they are sent, so that no crash hides them."""

    __tablename__ = "batches"

    id: str = Field(primary_key=True)  # also that of its hold
    job_id: str = Field(index=True)  # no foreign key: it is billed even if its job is deleted
    model: str = Field(sa_type=AnyText)
    size: int
    most_usd: float | None = None
    worker: str  # who sends it
    sent_after: str | None = None  # the provider's newest batch before it: a search for it ends there
    remote_id: str | None = None  # the provider's id, once that is known
    done: int = 0  # by the provider's count
    cancelled: bool = False  # by the user. Whoever follows it tells the provider
    created_at: float
    ended_at: float | None = None  # when its replies were stored


class BatchCall(SQLModel, table=True):
    """What it takes to store a reply that is still in a batch. Deleted when the batch has ended."""

    __tablename__ = "batch_calls"

    batch_id: str = Field(primary_key=True, foreign_key="batches.id")
    key: str = Field(primary_key=True, index=True)
    purpose: str
    run_id: str | None = None
    replaces: str | None = None
    request: dict[str, Any] = Field(sa_type=JSON)
    sent: dict[str, Any] = Field(sa_type=JSON)  # how the dialect wrote it, less the messages
