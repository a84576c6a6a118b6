"""Stores a whole import in one short transaction.

Rows wait in a temporary table while the file is read and checked, which locks nobody out. Only the copy
from there, done inside the database, holds the write lock.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Dialect,
    Float,
    Integer,
    MetaData,
    String,
    Table,
    delete,
    exc,
    exists,
    func,
    literal,
    select,
    true,
    tuple_,
)
from sqlmodel import Session, col

from arena.errors import Conflict
from arena.store.columns import AnyText
from arena.store.database import Store
from arena.store.votes import HUMAN, Battle, Fingerprint, ImportedFile, Vote
from arena.votes.ballot import Ballot
from arena.votes.files.keys import SALT_LENGTH, Keys, VoteKeys
from arena.votes.writing import Change, change_counts, delete_votes, insert_into

_ROWS_AT_ONCE = 1000
_SQLITE_CACHE_KB = 250_000  # holds the indexes that a large copy fills in random order
_BATTLE: tuple[str, ...] = ("model_a", "model_b", "question", "turn", "category", "language")
_BATTLE += ("style_a", "style_b", "conversation_a", "conversation_b")
_VOTE = ("judge", "voter", "winner", "count", "excluded", "detail", "confidence")
_FIELDS = (*_BATTLE, *_VOTE, "time", "exported_key")
_cells = attrgetter(*_FIELDS)


def _waiting_table() -> Table:
    """A row for each ballot, with its keys."""
    types = {name: getattr(Battle, name).type for name in _BATTLE}
    types |= {name: getattr(Vote, name).type for name in _VOTE}
    types |= {"time": Float(), "exported_key": AnyText()}
    types |= dict.fromkeys(Keys._fields, String()) | {"unnamed": Integer()}
    columns = [Column(name, kind) for name, kind in types.items()]
    place = Column("place", Integer, primary_key=True, autoincrement=False)  # the copy then needs no sorting
    return Table("staged_votes", MetaData(), place, *columns, prefixes=["TEMPORARY"])


class Stage:
    def __init__(self, connection: Connection, pool: str) -> None:
        self._connection, self._pool, self._votes = connection, pool, _waiting_table()
        self._batch: list[tuple[Any, ...]] = []
        self._staged = 0
        self._repeated: set[str] = set()  # the keys of the stored verdicts that the file has too
        with connection.begin():
            self._votes.create(connection)

    def add(self, ballot: Ballot, keys: Keys) -> None:
        self._staged += 1
        ballot.judge = ballot.judge or HUMAN
        self._batch.append((self._staged, *_cells(ballot), *keys))
        if len(self._batch) == _ROWS_AT_ONCE:
            self.flush()

    def flush(self) -> None:
        """Straight to the driver, and without empty columns: binding row by row takes far longer."""
        if not self._batch:
            return
        dialect, used = self._connection.dialect, {}
        for column, cells in zip(self._votes.c, zip(*self._batch, strict=True), strict=True):
            if cells.count(None) < len(cells):
                used[column.name] = _bound(column, cells, dialect)
        slots = ", ".join(["?" if dialect.name == "sqlite" else "%s"] * len(used))
        with self._connection.begin():
            insert = f"INSERT INTO {self._votes.name} ({', '.join(used)}) VALUES ({slots})"
            self._connection.exec_driver_sql(insert, list(zip(*used.values(), strict=True)))
        self._batch = []

    def drop_known(self, keys: VoteKeys) -> None:
        """Forget the votes that are stored already."""
        votes = self._votes
        is_stored: ColumnElement[bool] = exists().where(col(Vote.key) == votes.c.key)
        is_stored |= votes.c.exported_key.is_not(None) & exists().where(
            col(Vote.key) == votes.c.exported_key, col(Vote.pool) == self._pool
        )
        if keys.earlier:  # some of what it stored may have been deleted since
            places = select(col(Vote.judge), func.substr(Vote.key, SALT_LENGTH + 1))
            places = places.where(col(Vote.pool) == self._pool, col(Vote.key) == Vote.battle_id)
            if keys.earlier.import_id is None:
                places = places.where(col(Vote.import_id).is_(None))
            place = tuple_(votes.c.judge, func.substr(votes.c.key, SALT_LENGTH + 1))
            is_stored |= (votes.c.unnamed <= keys.unnamed_known) & place.in_(places)
        with self._connection.begin():
            verdicts = select(votes.c.key, votes.c.exported_key).where(votes.c.judge != HUMAN, is_stored)
            self._repeated = {key for both in self._connection.execute(verdicts) for key in both}
            self._connection.execute(delete(votes).where(is_stored))

    def second_opinions(self) -> int:
        """How many of the new votes by nobody in particular are on battles that already have such a vote."""
        votes = self._votes
        earlier = exists().where(
            col(Vote.battle_id) == votes.c.battle_id, col(Vote.judge) == HUMAN, col(Vote.voter).is_(None)
        )
        query = select(func.count()).where(votes.c.judge == HUMAN, votes.c.voter.is_(None), earlier)
        with self._connection.begin():
            return self._connection.scalar(query) or 0

    def changes(self) -> list[Change]:
        by = [self._votes.c[name] for name in ("judge", "excluded", "model_a", "model_b", "winner")]
        with self._connection.begin():
            rows: Iterable[Any] = self._connection.execute(
                select(*by, func.sum(self._votes.c.count)).group_by(*by)
            )
            return [Change(self._pool, *row) for row in rows]

    def would_replace(self, changes: list[Change]) -> int:
        with self._connection.begin():
            return len(set(self._revised({change.judge for change in changes} - {HUMAN})))

    def publish(self, file: ImportedFile, changes: list[Change], keys: VoteKeys) -> None:
        """Store it all, and note in `file` how many verdicts it replaced."""
        connection, staged, pool = self._connection, self._votes.c, literal(self._pool, AnyText)
        battles: dict[str, Any] = {name: staged[name] for name in _BATTLE}
        battles |= {"id": staged.battle_id, "key": staged.battle_key, "pool": pool}
        votes: dict[str, Any] = {name: staged[name] for name in (*_VOTE, "key", "battle_id")}
        votes |= {"created_at": staged.time, "pool": pool, "import_id": literal(file.id)}
        judges = {change.judge for change in changes} - {HUMAN}
        try:
            with connection.execution_options(writing=True).begin(), Session(connection) as session:
                file.replaced = delete_votes(session, self._revised(judges))
                connection.execute(insert_into(connection, ImportedFile), file.model_dump())
                if fingerprint := keys.fingerprint():
                    if keys.earlier and keys.earlier.fingerprint == fingerprint:
                        connection.execute(delete(Fingerprint).filter_by(**keys.earlier.model_dump()))
                    row = {"fingerprint": fingerprint, "import_id": file.id}
                    connection.execute(insert_into(connection, Fingerprint), row)
                connection.execute(self._copy(Battle, battles).on_conflict_do_nothing())
                connection.execute(self._copy(Vote, votes))
                change_counts(connection, changes)
        except exc.IntegrityError as error:
            raise Conflict(
                "Some of these votes were stored while the file was being read. Nothing was imported. "
                "Import it again to add the rest."
            ) from error

    def _copy(self, table: type[Battle | Vote], columns: dict[str, Any]) -> Any:
        # SQLite cannot parse ON CONFLICT after a SELECT that has no WHERE.
        rows = select(*columns.values()).where(true()).order_by(self._votes.c.place)
        return insert_into(self._connection, table).from_select(list(columns), rows)

    def _revised(self, judges: set[str]) -> list[Any]:
        """The imported verdicts on battles that this file has the same judge decide anew."""
        if not judges:
            return []
        new = self._votes.c
        imported = (
            select(col(Vote.id), col(Vote.key))
            .join_from(Vote, Battle)
            .where(
                col(Vote.pool) == self._pool, col(Vote.judge).in_(judges), col(Vote.judge_version).is_(None)
            )
        )
        return [
            vote_id
            for stored, staged in ((Battle.id, new.battle_id), (Battle.key, new.revises))
            for vote_id, key in self._connection.execute(
                imported.where(tuple_(col(Vote.judge), col(stored)).in_(select(new.judge, staged)))
            )
            if key not in self._repeated
        ]


def _bound(column: Column[Any], cells: tuple[Any, ...], dialect: Dialect) -> Iterable[Any]:
    is_plain = isinstance(column.type, AnyText) and "".join(filter(None, cells)).isprintable()
    bind = column.type.dialect_impl(dialect).bind_processor(dialect)
    return cells if bind is None or is_plain else map(bind, cells)


@contextmanager
def staging(store: Store, pool: str) -> Iterator[Stage]:
    with store.read(), store.engine.connect() as connection:  # `read` words the database's errors
        try:
            if store.is_sqlite:
                with connection.begin():
                    connection.exec_driver_sql(f"PRAGMA main.cache_size = -{_SQLITE_CACHE_KB}")
            yield Stage(connection, pool)
        finally:
            connection.invalidate()  # so that it really closes, and its temporary table goes with it
