"""Stores the questions that runs use, so that any worker, and any later command, finds them unchanged."""

import hashlib
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from sqlalchemy import Connection, select
from sqlmodel import col

from arena.service import Service
from arena.store.encoding import as_json, digest
from arena.store.runs import QuestionSet, StoredItem
from arena_benchmarks.records import Item

ROWS_PER_INSERT = 1000


def checksum(items: Iterable[Item]) -> str:
    total = hashlib.sha256()
    for item in items:
        total.update(digest(as_json(item)).encode())
    return total.hexdigest()[:32]


def save(service: Service, connection: Connection, set_id: str, items: Sequence[Item]) -> None:
    if connection.scalar(select(col(StoredItem.set_id)).where(col(StoredItem.set_id) == set_id).limit(1)):
        return
    insert = service.store.insert(StoredItem).on_conflict_do_nothing()
    for start in range(0, len(items), ROWS_PER_INSERT):
        chunk = enumerate(items[start : start + ROWS_PER_INSERT], start)
        connection.execute(
            insert, [{"set_id": set_id, "position": at, "body": as_json(item)} for at, item in chunk]
        )


def load(service: Service, set_id: str, positions: Iterable[int] | None = None) -> dict[int, Item]:
    query = select(col(StoredItem.position), col(StoredItem.body)).where(col(StoredItem.set_id) == set_id)
    if isinstance(positions, range):
        query = query.where(col(StoredItem.position).between(positions.start, positions.stop - 1))
    elif positions is not None:
        query = query.where(col(StoredItem.position).in_(list(positions)))
    with service.store.read() as session:
        rows = session.connection().execute(query.order_by(col(StoredItem.position)))
        return {position: Item(**body) for position, body in rows}


def upload(service: Service, path: Path, name: str) -> QuestionSet:
    """Keep a question file under an id that REST requests and the pages can name."""
    from arena_benchmarks.files.questions import read_questions

    items = read_questions(path, name)
    set_id = checksum(items)
    found = QuestionSet(
        id=f"set-{digest([name, set_id])[:12]}",
        name=name,
        set_id=set_id,
        size=len(items),
        created_at=time.time(),
    )
    with service.store.transaction() as connection:
        save(service, connection, set_id, items)
        connection.execute(service.store.insert(QuestionSet).on_conflict_do_nothing(), found.model_dump())
    return found


def uploaded(service: Service) -> list[QuestionSet]:
    with service.store.read() as session:
        return list(session.scalars(select(QuestionSet).order_by(col(QuestionSet.created_at).desc())))
