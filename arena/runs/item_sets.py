"""Stores the questions that runs use, so that any worker, and any later command, finds them unchanged."""

import hashlib
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from sqlalchemy import Connection, select
from sqlmodel import col

from arena.service import Service
from arena.store.encoding import as_json, digest
from arena.store.runs import QuestionSet, Run, StoredItem
from arena.versions import Version, label, pick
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
        warnings=items.warnings,
    )
    # Content that was uploaded before becomes the name's newest version again.
    insert = service.store.insert(QuestionSet).on_conflict_do_update(
        index_elements=["id"], set_={"created_at": found.created_at, "warnings": found.warnings}
    )
    with service.store.transaction() as connection:
        save(service, connection, set_id, items)
        connection.execute(insert, found.model_dump())
    return found


def uploaded(service: Service) -> list[QuestionSet]:
    with service.store.read() as session:
        return list(session.scalars(select(QuestionSet).order_by(col(QuestionSet.created_at).desc())))


def find_upload(uploads: Sequence[QuestionSet], text: str) -> QuestionSet | None:
    """Of `uploads`, newest first: by its id, as `name@3f2a`, or by its name for the newest."""
    by_version = {Version(one.name, one.set_id): one for one in reversed(uploads)}
    version = pick(text, list(by_version))
    return next((one for one in uploads if one.id == text), by_version[version] if version else None)


def label_of(upload: QuestionSet, uploads: Iterable[QuestionSet]) -> str:
    return label(upload.name, upload.set_id, [one.set_id for one in uploads if one.name == upload.name])


def find_asked(service: Service, text: str) -> Version | None:
    """The questions that a run asked, as `name@3f2a`. Their file may have changed, or be elsewhere."""
    own = select(col(Run.benchmark), col(Run.set_id)).where(col(Run.benchmark) != Run.kind).distinct()
    with service.store.read() as session:
        asked = [Version(*row) for row in session.execute(own.where(col(Run.kind) != "log"))]
    return pick(text, [one for one in asked if one.name != text])
