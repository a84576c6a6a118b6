"""Stores a whole import or none of it, and keeps no voter waiting.

Rows wait in a temporary table while the file is read and checked, which locks nobody out. A second thread
talks to the database meanwhile, and on SQLite copies a large file's rows ahead: see arena.votes.unfinished.
"""

import logging
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from operator import attrgetter
from typing import Any

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Float,
    Integer,
    MetaData,
    String,
    Table,
    delete,
    exc,
    exists,
    func,
    insert,
    literal,
    select,
    tuple_,
)
from sqlmodel import Session, col

from arena.errors import Conflict
from arena.store.bulk import raw_inserts
from arena.store.columns import AnyText
from arena.store.database import Store
from arena.store.votes import HUMAN, Battle, Fingerprint, ImportedFile, UnfinishedImport, Vote
from arena.votes import unfinished
from arena.votes.ballot import Ballot
from arena.votes.files.keys import SALT_LENGTH, Keys, VoteKeys
from arena.votes.writing import Change, change_counts, delete_votes, insert_into

log = logging.getLogger("arena.votes")

_ROWS_AT_ONCE = 50_000
_BATCHES_AHEAD = 1  # of the second thread
_ROWS_WITH_TEXTS = 500  # which may be long, so that fewer wait in memory
_ROWS_A_TURN = 50_000  # about. So many staged rows start one
_BATTLE: tuple[str, ...] = ("model_a", "model_b", "question", "turn", "category", "language")
_BATTLE += ("style_a", "style_b", "conversation_a", "conversation_b")
_VOTE = ("judge", "voter", "winner", "count", "excluded", "detail", "confidence")
_FIELDS = (*_BATTLE, *_VOTE, "time", "exported_key")
_COUNTED = ("judge", "excluded", "model_a", "model_b", "winner")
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
    def __init__(self, store: Store, connection: Connection, file: ImportedFile, ahead: bool) -> None:
        self._store, self._connection, self._file, self._votes = store, connection, file, _waiting_table()
        self._thread = ThreadPoolExecutor(1, "arena-import")
        self._sent: deque[Future[None]] = deque()
        self._held = ExitStack()
        self._batch: list[tuple[Any, ...]] = []
        self._staged = self._checked = self._copied = 0  # the last place that each step has reached
        self._copies_ahead, self._is_alone = ahead and store.is_sqlite, False
        self._read: Counter[tuple[Any, ...]] = Counter()  # votes, by _COUNTED
        self._known: Counter[tuple[Any, ...]] = Counter()  # those of them that are stored already
        self._repeated: set[str] = set()  # the keys of the stored verdicts that the file has too
        with connection.begin():
            self._votes.create(connection)
            self._is_first = not connection.scalar(select(exists().where(col(Vote.pool) == file.pool)))
        self._turns = unfinished.Turns(connection)

    def add(self, ballot: Ballot, keys: Keys) -> None:
        self._staged += 1
        ballot.judge = ballot.judge or HUMAN
        self._batch.append((self._staged, *_cells(ballot), *keys))
        if len(self._batch) >= (_ROWS_WITH_TEXTS if ballot.conversation_a else _ROWS_AT_ONCE):
            self._send(_BATCHES_AHEAD)

    def _send(self, ahead: int) -> None:
        """All that needs the interpreter is done here, while the second thread is in the database."""
        if batch := self._batch:
            self._batch = []
            columns = dict(zip(self._votes.c.keys(), zip(*batch, strict=True), strict=True))
            self._count(columns)
            # Only the file's end shows whether a row with no id is known, and later rows must stay behind it.
            self._copies_ahead &= not any(columns["unnamed"])
            inserts = raw_inserts(self._votes, columns, self._connection.dialect)
            self._sent.append(self._thread.submit(self._take, inserts, self._staged - len(batch)))
        while self._sent and (len(self._sent) > ahead or self._sent[0].done()):
            self._sent.popleft().result()

    def _count(self, columns: dict[str, tuple[Any, ...]]) -> None:
        groups, counts = zip(*(columns[name] for name in _COUNTED), strict=True), columns["count"]
        if counts.count(1) == len(counts):
            self._read.update(groups)
        else:
            for group, votes in zip(groups, counts, strict=True):
                self._read[group] += votes

    def _take(self, inserts: list[tuple[str, Any]], before: int) -> None:
        # The turn comes first: the reader has just been let go on, and the inserts would compete with it.
        if self._copies_ahead and before - self._checked >= _ROWS_A_TURN:
            if not self._is_first:
                self._drop(self._is_stored(), before)
            self._checked = before
            self._copy_a_turn()
        with self._connection.begin():
            for statement, values in inserts:
                self._connection.exec_driver_sql(statement, values)

    def drop_known(self, keys: VoteKeys) -> None:
        """Once the file is read: forget the votes that are stored already."""
        self._send(0)
        votes, is_stored = self._votes, self._is_stored()
        if keys.earlier:  # some of what it stored may have been deleted since
            places = select(col(Vote.judge), func.substr(Vote.key, SALT_LENGTH + 1))
            places = places.where(col(Vote.pool) == self._file.pool, col(Vote.key) == Vote.battle_id)
            if keys.earlier.import_id is None:
                places = places.where(col(Vote.import_id).is_(None))
            place = tuple_(votes.c.judge, func.substr(votes.c.key, SALT_LENGTH + 1))
            is_stored |= (votes.c.unnamed <= keys.unnamed_known) & place.in_(places)
        self._drop(is_stored, self._staged)

    def _is_stored(self) -> ColumnElement[bool]:
        new = self._votes.c
        exported = exists().where(col(Vote.key) == new.exported_key, col(Vote.pool) == self._file.pool)
        return exists().where(col(Vote.key) == new.key) | (new.exported_key.is_not(None) & exported)

    def _drop(self, is_stored: ColumnElement[bool], last: int) -> None:
        new = self._votes.c
        known = delete(self._votes).where(new.place > self._checked, is_stored)
        dropped = known.returning(new.key, new.exported_key, new["count"], *(new[name] for name in _COUNTED))
        with self._connection.begin():
            for row in self._connection.execute(dropped):
                self._known[row[3:]] += row[2]
                if row[3] != HUMAN:
                    self._repeated.update(row[:2])
        self._checked = last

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
        new = self._read - self._known
        return [Change._make((self._file.pool, *by, n, None, None, None)) for by, n in new.items()]

    def revised(self) -> set[int]:
        """The imported verdicts on battles that this file has the same judge decide anew."""
        new, judges = self._votes.c, {by[0] for by in self._read - self._known} - {HUMAN}
        imported = select(col(Vote.id), col(Vote.key)).join_from(Vote, Battle)
        imported = imported.where(col(Vote.pool) == self._file.pool, col(Vote.judge).in_(judges))
        imported = imported.where(col(Vote.judge_version).is_(None))
        with self._connection.begin():
            return {
                vote_id
                for stored, staged in ((Battle.id, new.battle_id), (Battle.key, new.revises))
                if judges
                for vote_id, key in self._connection.execute(
                    imported.where(tuple_(col(Vote.judge), col(stored)).in_(select(new.judge, staged)))
                )
                if vote_id is not None and key not in self._repeated
            }

    def publish(self, changes: list[Change], keys: VoteKeys) -> None:
        """Store it all, and note in the file's record how many verdicts it replaced."""
        connection, file = self._connection, self._file
        self._be_alone()
        revised = self.revised()
        while self._store.is_sqlite and self._staged - self._copied > unfinished.ROWS_A_STEP:
            self._copy_a_turn()
        with self._turns.take(), Session(connection) as session:
            file.replaced = delete_votes(session, revised)
            connection.execute(insert(ImportedFile), file.model_dump())
            if fingerprint := keys.fingerprint():
                if keys.earlier and keys.earlier.fingerprint == fingerprint:
                    connection.execute(delete(Fingerprint).filter_by(**keys.earlier.model_dump()))
                connection.execute(insert(Fingerprint), {"fingerprint": fingerprint, "import_id": file.id})
            self._copy(self._staged)
            change_counts(connection, changes)
            connection.execute(delete(UnfinishedImport).filter_by(id=file.id))

    def _be_alone(self) -> None:
        if not self._is_alone:
            self._held.enter_context(unfinished.alone(self._store))
            self._is_alone = True

    def _copy_a_turn(self) -> None:
        self._be_alone()
        with self._turns.take():
            if not self._copied:
                self._connection.execute(insert(UnfinishedImport), {"id": self._file.id})
            while True:
                self._copy(min(self._copied + unfinished.ROWS_A_STEP, self._checked))
                if self._copied == self._checked or not self._turns.has_time:
                    break

    def _copy(self, last: int) -> None:
        new = self._votes.c
        both = {"pool": literal(self._file.pool, AnyText), "import_id": literal(self._file.id)}
        battles = {name: new[name] for name in _BATTLE} | {"id": new.battle_id, "key": new.battle_key}
        votes = {name: new[name] for name in (*_VOTE, "key", "battle_id")} | {"created_at": new.time}
        for table, own in ((Battle, battles), (Vote, votes)):
            rows = select(*own.values(), *both.values()).where(new.place.between(self._copied + 1, last))
            copy = insert_into(self._connection, table).from_select([*own, *both], rows.order_by(new.place))
            copy = copy.prefix_with("OR FAIL", dialect="sqlite")  # see unfinished.Turns
            self._connection.execute(copy.on_conflict_do_nothing() if table is Battle else copy)
        self._copied = last

    def close(self) -> None:
        with self._held:
            self._thread.shutdown(cancel_futures=True)
            self._connection.invalidate()  # so that it really closes, and its temporary table goes with it
            if self._is_alone and self._store.is_sqlite:
                unfinished.sweep(self._store)


@contextmanager
def staging(store: Store, file: ImportedFile, preview: bool) -> Iterator[Stage]:
    with store.plain_errors(), store.engine.connect() as connection:
        stage = Stage(store, connection, file, ahead=not preview)
        try:
            yield stage
        except exc.IntegrityError as error:
            raise Conflict(
                "Some of these votes were stored while the file was being read. Nothing was imported. "
                "Import it again to add the rest."
            ) from error
        except KeyboardInterrupt:
            log.warning("Stopped. No file is stored in part: import it again, and no vote is added twice.")
            raise
        finally:
            stage.close()
