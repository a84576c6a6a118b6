"""Stores a whole import in one short transaction.

Rows wait in temporary tables while the file is read and checked, which locks nobody out. Only the copy
from there, done inside the database, holds the write lock.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Index,
    Integer,
    MetaData,
    PrimaryKeyConstraint,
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
from sqlmodel import Session, SQLModel, col

from arena.errors import Conflict
from arena.store.columns import AnyText
from arena.store.database import Store
from arena.store.votes import HUMAN, Battle, Fingerprint, ImportedFile, Vote
from arena.votes.files.keys import SALT_LENGTH, VoteKeys
from arena.votes.writing import Change, change_counts, delete_votes, insert_into

_ROWS_AT_ONCE = 1000
_SQLITE_CACHE_KB = 250_000  # holds the indexes that a large copy fills in random order


def _waiting_table(name: str, metadata: MetaData, like: type[SQLModel], *more: Column[Any]) -> Table:
    stored = SQLModel.metadata.tables[str(like.__tablename__)]
    columns = [Column(column.name, column.type) for column in stored.columns]
    return Table(name, metadata, *columns, *more, prefixes=["TEMPORARY"])


class Stage:
    def __init__(self, connection: Connection, pool: str) -> None:
        self._connection, self._pool = connection, pool
        metadata = MetaData()
        self._battles = _waiting_table("staged_battles", metadata, Battle)
        texts = [Column(name, AnyText) for name in ("model_a", "model_b", "exported_key", "revises")]
        self._votes = _waiting_table("staged_votes", metadata, Vote, *texts, Column("unnamed", Integer))
        self._votes.append_constraint(PrimaryKeyConstraint("id"))  # the copy then needs no sorting
        self._batch: list[tuple[dict[str, Any], dict[str, Any]]] = []
        self._staged = 0
        self._repeated: set[str] = set()  # the keys of the stored verdicts that the file has too
        with connection.begin():
            metadata.create_all(connection, checkfirst=False)

    def add(self, battle: dict[str, Any], vote: dict[str, Any]) -> None:
        """A vote also has its two models, `exported_key`, `revises` (the key of the battle on which it
        replaces the judge's earlier verdicts) and `unnamed` (its place among rows with no id).
        """
        self._staged += 1
        vote["id"] = self._staged
        self._batch.append((battle, vote))
        if len(self._batch) == _ROWS_AT_ONCE:
            self.flush()

    def flush(self) -> None:
        if not self._batch:
            return
        with self._connection.begin():
            for table, rows in zip((self._battles, self._votes), zip(*self._batch, strict=True), strict=True):
                # Most files leave most columns empty, and binding them would take half of the time.
                used = [name for name in rows[0] if any(row[name] is not None for row in rows)]
                self._connection.execute(table.insert(), [{name: row[name] for name in used} for row in rows])
        self._batch = []

    def drop_known(self, keys: VoteKeys) -> None:
        """Forget the votes that are stored already."""
        votes, battles = self._votes, self._battles
        is_stored: ColumnElement[bool] = exists().where(col(Vote.key) == votes.c.key)
        is_stored |= votes.c.exported_key.is_not(None) & exists().where(
            col(Vote.key) == votes.c.exported_key, col(Vote.pool) == votes.c.pool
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
            dropped = self._connection.execute(delete(votes).where(is_stored))
            if dropped.rowcount:
                Index("staged_votes_battle", votes.c.battle_id).create(self._connection)
                self._connection.execute(
                    delete(battles).where(~exists().where(votes.c.battle_id == battles.c.id))
                )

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
        by = [self._votes.c[name] for name in Change._fields[: Change._fields.index("votes")]]
        with self._connection.begin():
            rows = self._connection.execute(select(*by, func.sum(self._votes.c.count)).group_by(*by))
            return [Change(*row) for row in rows]

    def publish(self, file: ImportedFile, changes: list[Change], keys: VoteKeys) -> None:
        """Store it all, and note in `file` how many verdicts it replaced."""
        connection, battles, votes = self._connection, self._battles, self._votes
        names = [name for name in Vote.model_fields if name not in ("id", "import_id")]
        # SQLite cannot parse ON CONFLICT after a SELECT that has no WHERE.
        new_battles = select(battles).where(true())
        new_votes = select(*(votes.c[name] for name in names), literal(file.id)).order_by(votes.c.id)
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
                copy = insert_into(connection, Battle).from_select(battles.c.keys(), new_battles)
                connection.execute(copy.on_conflict_do_nothing())
                connection.execute(
                    insert_into(connection, Vote).from_select([*names, "import_id"], new_votes)
                )
                change_counts(connection, changes)
        except exc.IntegrityError as error:
            raise Conflict(
                "Some of these votes were stored while the file was being read. Nothing was imported. "
                "Import it again to add the rest."
            ) from error

    def _revised(self, judges: set[str]) -> list[int]:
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


@contextmanager
def staging(store: Store, pool: str) -> Iterator[Stage]:
    with store.read(), store.engine.connect() as connection:  # `read` words the database's errors
        try:
            if store.is_sqlite:
                with connection.begin():
                    connection.exec_driver_sql(f"PRAGMA main.cache_size = -{_SQLITE_CACHE_KB}")
            yield Stage(connection, pool)
        finally:
            connection.invalidate()  # so that it really closes, and its temporary tables go with it
