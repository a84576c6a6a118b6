"""The table of users' uploaded tables of scores."""

from typing import Any

from sqlalchemy import JSON
from sqlmodel import Field, SQLModel

from arena.store.columns import AnyText


class ScoreTable(SQLModel, table=True):
    __tablename__ = "score_tables"

    id: str = Field(primary_key=True)  # a hash of its name and scores, so an address never shows others
    name: str = Field(sa_type=AnyText)
    scores: list[Any] = Field(sa_type=JSON)  # for each column: name, {model: [score, interval]}, warnings
    created_at: float
