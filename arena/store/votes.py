"""Tables for battles and the votes on them, by people and by judges."""

from typing import Any

from sqlalchemy import JSON, BigInteger, Index, Table, UniqueConstraint, text
from sqlalchemy.ext.compiler import compiles
from sqlmodel import Field, SQLModel

from arena.store.columns import AnyText

LIVE_POOL = "live"
HUMAN = ""  # Vote.judge of a person's vote
LABEL = "label"  # Vote.excluded of a vote on one answer, which no rating counts
_IMPORTED = {"info": {"imported": True}}
_HAS_VOTER = text("voter IS NOT NULL")
_HAS_COST = text("cost_a IS NOT NULL OR cost_b IS NOT NULL")


class Battle(SQLModel, table=True):
    """Two models' answers to one prompt, in the order shown. Or one answer alone, which takes labels."""

    __tablename__ = "battles"
    __table_args__ = (
        Index(None, "pool", "question"),
        Index("ix_battles_costed", "pool", sqlite_where=_HAS_COST, postgresql_where=_HAS_COST),
        _IMPORTED,
    )

    id: str = Field(primary_key=True)
    pool: str = Field(sa_type=AnyText)
    model_a: str = Field(sa_type=AnyText)
    model_b: str = Field(sa_type=AnyText)
    # The source's question id, or a hash of the prompt: the prompt cluster.
    question: str | None = Field(default=None, sa_type=AnyText)
    turn: int = 1
    category: str | None = Field(default=None, sa_type=AnyText)
    language: str | None = Field(default=None, sa_type=AnyText)
    # Each is [length, headers, list items, bold spans] over the side's answers.
    style_a: list[int] | None = Field(default=None, sa_type=JSON(none_as_null=True))
    style_b: list[int] | None = Field(default=None, sa_type=JSON(none_as_null=True))
    cost_a: float | None = None
    cost_b: float | None = None
    # Each is a list of {"role", "content"}, or None where the source has no texts.
    conversation_a: list[dict[str, Any]] | None = Field(default=None, sa_type=JSON(none_as_null=True))
    conversation_b: list[dict[str, Any]] | None = Field(default=None, sa_type=JSON(none_as_null=True))
    key: str = ""  # equal for the same battle: see arena.store.battle_key
    version_a: str | None = None  # of the models, where Arena asked them itself
    version_b: str | None = None
    reference: str | None = Field(default=None, sa_type=AnyText)  # a right answer, for a judge of one answer
    import_id: str | None = None  # that brought it first


class Vote(SQLModel, table=True):
    __tablename__ = "votes"
    __table_args__ = (
        UniqueConstraint("key"),
        Index(None, "pool", "judge"),
        Index(None, "voter", "created_at", sqlite_where=_HAS_VOTER, postgresql_where=_HAS_VOTER),
        _IMPORTED,
    )

    id: int | None = Field(default=None, primary_key=True)
    key: str  # what makes it the same vote: an issued battle, a file's row, or a judge and a battle
    battle_id: str = Field(foreign_key="battles.id", index=True)
    pool: str = Field(sa_type=AnyText)
    judge: str = Field(default=HUMAN, sa_type=AnyText)
    voter: str | None = Field(default=None, sa_type=AnyText)
    winner: str  # an arena.ratings.winner.Winner
    count: int = 1  # more than 1 only from a source that gives counts in place of single votes
    excluded: str | None = None  # why cleaning left it out of the ratings
    # From a judge asked in both orders: {"orders": [first, swapped]}, each the slot it picked (a, b or tie).
    detail: dict[str, Any] | None = Field(default=None, sa_type=JSON(none_as_null=True))
    cost_usd: float | None = None  # of a judge's verdict
    created_at: float | None = None
    judge_version: str | None = None  # None for people, and for verdicts that were imported
    import_id: str | None = None
    score: float | None = None  # only of a label: its grade, or 1 for a pass and 0 for a fail
    confidence: float | None = None  # a judge's, from 0 to 1


class PairCount(SQLModel, table=True):
    """Running totals of the votes, so that a leaderboard costs the same however many there are."""

    __tablename__ = "pair_counts"

    pool: str = Field(primary_key=True, sa_type=AnyText)
    judge: str = Field(primary_key=True, sa_type=AnyText)
    judge_version: str = Field(primary_key=True)  # each version is empty where it is unknown
    excluded: str = Field(primary_key=True)  # empty for the votes that are rated
    model_a: str = Field(primary_key=True, sa_type=AnyText)  # the earlier name, whichever was shown first
    model_b: str = Field(primary_key=True, sa_type=AnyText)
    version_a: str = Field(primary_key=True)
    version_b: str = Field(primary_key=True)
    wins_a: int = Field(sa_type=BigInteger)
    wins_b: int = Field(sa_type=BigInteger)
    ties: int = Field(sa_type=BigInteger)  # "both bad" too
    since: float  # when the row began, which puts versions in order


class ImportedFile(SQLModel, table=True):
    """One import that added votes."""

    __tablename__ = "imported_files"

    id: str = Field(primary_key=True)
    pool: str = Field(sa_type=AnyText)
    file: str = Field(sa_type=AnyText)
    votes: int = Field(sa_type=BigInteger)
    replaced: int  # earlier verdicts that it revised
    created_at: float


class UnfinishedImport(SQLModel, table=True):
    """On SQLite, an import whose rows are still being written, or were abandoned."""

    __tablename__ = "unfinished_imports"

    id: str = Field(primary_key=True)


@compiles(Table, "sqlite")
def _without_unfinished_imports(table: Table, compiler: Any, **how: Any) -> str:
    """Every SELECT reads battles and votes through this, so that none can see half an import."""
    if not (table.info.get("imported") and how.get("asfrom")) or how.get("iscrud"):
        return compiler.visit_table(table, **how)
    is_whole = "import_id IS NULL OR import_id NOT IN (SELECT id FROM unfinished_imports)"
    is_renamed = getattr(how.get("enclosing_alias"), "element", None) is table
    whole = f"(SELECT rowid, * FROM {table.name} WHERE {is_whole})"
    return whole if is_renamed else f"{whole} AS {table.name}"


class Fingerprint(SQLModel, table=True):
    """An imported file whose rows have no ids. Only the whole of it can be known again."""

    __tablename__ = "vote_imports"

    fingerprint: str = Field(primary_key=True)  # of the pool, the judge and the rows in order
    import_id: str | None = None  # None from before imports had ids
