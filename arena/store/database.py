"""Connections and transactions, on SQLite (WAL) or PostgreSQL."""

import logging
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlmodel import Session, SQLModel

from arena.errors import InputError, StoreUnavailable
from arena.store import schema
from arena_benchmarks.data import home

BUSY_SECONDS = 60
STALL_SECONDS = 15
# Without a handler it prints its own lines about an outage, which we report once.
logging.getLogger("psycopg").addHandler(logging.NullHandler())


def database_url(given: str | None = None) -> URL:
    text = given or os.environ.get("ARENA_DATABASE_URL")
    if not text:
        return URL.create("sqlite", database=str(home().absolute() / "arena.db"))
    try:
        url = make_url(text)
    except (exc.ArgumentError, ValueError):
        url = URL.create("unreadable")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite")
    raise InputError("The database URL must be sqlite:///PATH or postgresql://USER:PASSWORD@HOST/NAME.")


def first_line(error: object) -> str:
    return str(error).strip().partition("\n")[0]


class Store:
    """An open database, migrated to this version."""

    def __init__(self, url: str | None = None) -> None:
        self.url = database_url(url)
        self.is_sqlite = self.url.drivername == "sqlite"
        # SQLite's own waiting is a sleep-and-poll, so this process's writers queue here instead.
        self._one_writer: AbstractContextManager[Any] = threading.RLock() if self.is_sqlite else nullcontext()
        with self.plain_errors():
            self.engine = _sqlite_engine(self.url) if self.is_sqlite else _postgresql_engine(self.url)
        with self.read() as session:
            is_current = schema.current_revision(session.connection()) == schema.revisions()[-1]
        if not is_current:
            with self.write() as session:
                schema.upgrade(session.connection())

    @contextmanager
    def read(self) -> Iterator[Session]:
        with self.plain_errors(), Session(self.engine, expire_on_commit=False) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction: all of it is stored when the block ends, or none of it. Do not nest these."""
        with (
            self.transaction(brief=False) as connection,
            Session(connection, expire_on_commit=False) as session,
        ):
            yield session
            session.flush()

    @contextmanager
    def transaction(self, brief: bool = True, wait: bool = True) -> Iterator[Connection]:
        """Like `write`, without the cost of a session.

        PostgreSQL ends a `brief` one that stalls, or a paused worker's locks would hold up its successors.
        Without `wait`, another writer on SQLite makes it raise StoreUnavailable at once.
        """
        queue = self._one_writer if wait else nullcontext()
        with self.plain_errors(), queue, self.engine.connect() as connection, ExitStack() as afterwards:
            if self.is_sqlite and not wait:
                driver: Any = connection.connection.driver_connection
                driver.execute("PRAGMA busy_timeout = 0")
                afterwards.callback(driver.execute, f"PRAGMA busy_timeout = {1000 * BUSY_SECONDS}")
            connection.execution_options(writing=True)
            with connection.begin():
                if brief and not self.is_sqlite:
                    connection.exec_driver_sql(
                        f"SET LOCAL idle_in_transaction_session_timeout = '{STALL_SECONDS}s'"
                    )
                yield connection

    def insert(self, table: type[SQLModel]) -> sqlite.Insert | postgresql.Insert:
        """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
        return (sqlite.insert if self.is_sqlite else postgresql.insert)(table)

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def plain_errors(self) -> Iterator[None]:
        try:
            yield
        except (exc.StatementError, exc.TimeoutError, OverflowError, UnicodeEncodeError) as error:
            cause = getattr(error, "orig", error)
            if isinstance(error, exc.DataError) or isinstance(cause, OverflowError | UnicodeEncodeError):
                raise InputError(
                    "A value is too large, or holds a character that cannot be stored."
                ) from error
            outage = isinstance(error, exc.OperationalError | exc.InterfaceError | exc.TimeoutError)
            outage |= getattr(error, "connection_invalidated", False)
            if not outage and type(cause) is not sqlite3.DatabaseError:
                raise
            raise StoreUnavailable(
                f"The database at {self.url.set(query={})} cannot be used: "
                f"{first_line(cause)}. "
                "Check that it is running and that its disk has room. What was already stored is safe."
            ) from error


def _postgresql_engine(url: URL) -> Engine:
    # A paused process must not keep its row locks for ever.
    options = {"connect_timeout": 10, "options": "-c idle_in_transaction_session_timeout=300s"}
    return create_engine(url, pool_pre_ping=True, max_overflow=15, hide_parameters=True, connect_args=options)


def _sqlite_engine(url: URL) -> Engine:
    path = Path(url.database or "")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        first_use = FileLock(f"{path}.lock").acquire()
    except OSError as error:
        raise StoreUnavailable(f"Cannot write to {path.parent}: {error.strerror}. Set ARENA_HOME.") from error
    engine = create_engine(url, max_overflow=-1, hide_parameters=True, connect_args={"timeout": BUSY_SECONDS})

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = None
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA foreign_keys = ON")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A read that turns into a write fails at once if another process wrote meanwhile: lock first.
        connection.exec_driver_sql(
            "BEGIN IMMEDIATE" if connection.get_execution_options().get("writing") else "BEGIN"
        )

    with first_use:  # switching a new file to WAL does not wait for other processes
        engine.connect().close()
    return engine
