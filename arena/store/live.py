"""Tables for the battles that the site issues to its voters."""

import time
from typing import Any

from sqlalchemy import JSON, Index
from sqlmodel import Field, SQLModel

from arena.store.columns import AnyText

STORED_POOL = "benchmarks"  # votes on the stored answers of runs
RELAY = "relay:"  # starts the voter id of a key that relays battles without saying whose they are
DAY = 86_400  # limits on votes and money go by the UTC day


class IssuedBattle(SQLModel, table=True):
    """A battle as its voter has it. The vote copies it into `battles`, under the same id."""

    __tablename__ = "issued_battles"

    id: str = Field(primary_key=True)
    voter: str = Field(sa_type=AnyText, index=True)
    mode: str  # blind, named (never rated) or stored
    model_a: str = Field(sa_type=AnyText)
    model_b: str = Field(sa_type=AnyText)
    version_a: str | None = None  # of the model when it answered, if Arena asked it
    version_b: str | None = None
    chance: float | None = None  # with which this pair was drawn
    state: str  # answering, ready, stopped, failed or voted
    rounds: int = 0  # times that the models were asked, so that a superseded round cannot finish
    turns: list[dict[str, Any]] = Field(default_factory=list, sa_type=JSON)  # see arena.battles.turns.Turn
    leaked: bool = False  # it outlives the answer that gave a name away
    winner: str | None = None
    # Of stored answers: {"question", "item", "run_a", "run_b", "category"}.
    source: dict[str, Any] | None = Field(default=None, sa_type=JSON(none_as_null=True))
    created_at: float
    touched_at: float = Field(default_factory=time.time)  # by its voter, or by a round that is under way
    abandoned: bool = False  # the voter asked for a new one
    failure: str | None = Field(default=None, sa_type=AnyText)  # why the last round failed, for the voter
    unanswered: str | None = Field(default=None, sa_type=AnyText)  # the prompt that it failed on

    @property
    def models(self) -> tuple[str, str]:
        return self.model_a, self.model_b


class Charge(SQLModel, table=True):
    """Work done for a voter. The rate limits count these rows, and the daily limit sums them."""

    __tablename__ = "charges"
    __table_args__ = tuple(Index(None, whose, "created_at") for whose in ("voter", "address", "key_id"))

    id: str = Field(primary_key=True)
    voter: str | None = Field(sa_type=AnyText)  # None once the voter's data is deleted
    address: str  # a keyed hash
    key_id: str | None = None
    purpose: str  # battle, moderation or stored
    usd: float = 0.0  # the most that it can cost, until its real cost is known
    calls: list[str] = Field(default_factory=list, sa_type=JSON)
    outcome: str | None = None  # ready, stopped or failed; allowed, rejected or unchecked
    failed_model: str | None = Field(default=None, sa_type=AnyText)
    created_at: float = Field(index=True)
