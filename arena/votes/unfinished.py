"""SQLite has one writer, so a large import is stored in short turns, between which others write.

Until its last turn it is an UnfinishedImport, whose rows no query sees. If it fails, they are swept.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from filelock import FileLock, Timeout
from sqlalchemy import Connection, delete, select, text
from sqlmodel import col

from arena.store.database import Store
from arena.store.votes import UnfinishedImport

log = logging.getLogger("arena.votes")

TURN_SECONDS = 0.8
ROWS_A_STEP = 10_000
_PAUSE_SECONDS = 0.12  # a writer that waits looks again every 0.1 s
_CACHE_KB = 300_000  # holds the indexes, which are filled in random order


class Turns:
    """Write transactions that leave room for others. Invalidate the connection afterwards.

    A statement that could be undone alone first saves each page that it changes, which for indexes of hashes
    is several pages a row. So foreign keys are not checked, and a copy says OR FAIL.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection, self._began, self._unlocked = connection, 0.0, 0.0
        if connection.dialect.name == "sqlite":
            driver: Any = connection.connection.driver_connection  # these need to be outside a transaction
            driver.executescript(f"PRAGMA main.cache_size = -{_CACHE_KB}; PRAGMA foreign_keys = OFF")

    @contextmanager
    def take(self) -> Iterator[None]:
        time.sleep(max(0.0, self._unlocked + _PAUSE_SECONDS - time.monotonic()))
        try:
            with self._connection.execution_options(writing=True).begin():
                self._began = time.monotonic()
                yield
        finally:
            self._connection.execution_options(writing=False)
            self._unlocked = time.monotonic()

    @property
    def has_time(self) -> bool:
        return time.monotonic() < self._began + TURN_SECONDS


@contextmanager
def alone(store: Store) -> Iterator[None]:
    """For whoever adds or deletes imported battles. The lock dies with its process, so what is unfinished
    when it is free has been abandoned."""
    if not store.is_sqlite:
        yield
        return
    lock = FileLock(f"{store.url.database}.import.lock", thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        log.info("Waiting for another import to end")
        lock.acquire()
    try:
        sweep(store)
        yield
    finally:
        lock.release()


def sweep(store: Store) -> None:
    """Only while `alone`."""
    with store.read() as session:
        abandoned = session.scalars(select(col(UnfinishedImport.id))).all()
    for import_id in abandoned:
        log.info("Removing what an unfinished import wrote")
        with store.plain_errors(), store.engine.connect() as connection:
            try:
                turns = Turns(connection)
                for table in ("votes", "battles"):
                    _remove(connection, turns, table, import_id)
                with turns.take():
                    connection.execute(delete(UnfinishedImport).filter_by(id=import_id))
            finally:
                connection.invalidate()


def _remove(connection: Connection, turns: Turns, table: str, import_id: str) -> None:
    span = text(f"SELECT min(rowid), max(rowid) FROM {table} WHERE import_id = :id")
    step = text(f"DELETE FROM {table} WHERE rowid BETWEEN :first AND :last AND import_id = :id")
    with connection.begin():
        first, last = connection.execute(span, {"id": import_id}).one()
    while first is not None and first <= last:
        with turns.take():
            while True:
                connection.execute(step, {"first": first, "last": first + ROWS_A_STEP - 1, "id": import_id})
                first += ROWS_A_STEP
                if first > last or not turns.has_time:
                    break
