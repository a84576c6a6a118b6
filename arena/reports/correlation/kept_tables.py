"""Keeps an uploaded table of scores, so that a report on it can be filtered, reloaded and shared."""

import time
from pathlib import Path

from sqlalchemy import delete
from sqlmodel import col, select
from typing_extensions import TypedDict

from arena.errors import NotFound
from arena.reports.columns import Column, Score
from arena.reports.correlation.score_table import read_score_table
from arena.service import Service
from arena.store.encoding import digest
from arena.store.score_tables import ScoreTable


class KeptTable(TypedDict):
    id: str
    name: str
    created_at: float


def keep_table(service: Service, path: Path, name: str) -> KeptTable:
    scores = [
        [
            one.name,
            {model: [score.value, score.interval] for model, score in one.scores.items()},
            one.warnings,
        ]
        for one in read_score_table(path, name)
    ]
    kept = KeptTable(id=digest([name, scores])[:12], name=name, created_at=time.time())
    insert = service.store.insert(ScoreTable).values(scores=scores, **kept)
    with service.store.transaction() as connection:
        connection.execute(insert.on_conflict_do_update(index_elements=["id"], set_=kept))
    return kept


def kept_tables(service: Service) -> list[KeptTable]:
    """Newest first."""
    wanted = select(ScoreTable.id, ScoreTable.name, ScoreTable.created_at)
    with service.store.read() as session:
        rows = session.exec(wanted.order_by(col(ScoreTable.created_at).desc()))
        return [KeptTable(id=key, name=name, created_at=at) for key, name, at in rows]


def load_table(service: Service, table_id: str) -> tuple[list[Column], str]:
    """Its columns, and its name with its version."""
    with service.store.read() as session:
        table = session.get(ScoreTable, table_id) if table_id.isascii() and table_id.isalnum() else None
    if table is None:
        raise NotFound(f"There is no score table {table_id[:60]!r}. Upload it again.")
    columns = [
        Column(
            name, {model: Score(at, span and tuple(span)) for model, (at, span) in scores.items()}, warnings
        )
        for name, scores, warnings in table.scores
    ]
    return columns, f"{table.name}@{table.id[:4]}"


def delete_table(service: Service, table_id: str) -> None:
    load_table(service, table_id)
    with service.store.transaction() as connection:
        connection.execute(delete(ScoreTable).filter_by(id=table_id))
