"""The only ways to write battles and votes. They keep the running counts in step."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, select, update
from sqlalchemy.dialects import postgresql, sqlite
from sqlmodel import Session, SQLModel, col

from arena.errors import InputError
from arena.ratings.style import count_style
from arena.ratings.winner import OTHER_SIDE, SIDES
from arena.store.battle_key import battle_key
from arena.store.votes import Battle, PairCount, Vote

_TALLIES = ("wins_a", "wins_b", "ties")
_GROUP = ("pool", "judge", "judge_version", "excluded", "model_a", "version_a", "model_b", "version_b")
_IDS_PER_QUERY = 5000


class Change(NamedTuple):
    """Votes to add to the running counts, or with a negative number to take away."""

    pool: str
    judge: str
    excluded: str | None
    model_a: str
    model_b: str
    winner: str
    votes: int
    judge_version: str | None = None
    version_a: str | None = None
    version_b: str | None = None


def add_battle(
    session: Session, battle: Battle, version_a: str | None = None, version_b: str | None = None
) -> bool:
    """Store a battle with its key, style counts and models' versions. False if its id is there already."""
    battle.version_a, battle.version_b = version_a or battle.version_a, version_b or battle.version_b
    if battle.conversation_a and battle.conversation_b and battle.style_a is None:
        battle.style_a = count_style(battle.conversation_a)
        battle.style_b = count_style(battle.conversation_b)
    battle.key = battle_key(battle)
    connection = session.connection()
    insert = insert_into(connection, Battle).on_conflict_do_nothing().returning(col(Battle.id))
    return connection.scalar(insert, battle.model_dump()) is not None


def add_vote(session: Session, vote: Vote) -> bool:
    """Store a vote on a stored battle and set its id. False if one with its key is there already."""
    if vote.winner not in SIDES:
        raise InputError(f"The winner must be one of {', '.join(SIDES)}, not {vote.winner!r}.")
    if vote.created_at is None:
        vote.created_at = time.time()
    session.flush()
    connection = session.connection()
    insert = insert_into(connection, Vote).on_conflict_do_nothing().returning(col(Vote.id))
    vote.id = connection.scalar(insert, vote.model_dump(exclude={"id"}))
    if vote.id is None:
        return False
    change_counts(connection, _counted(connection, col(Vote.id) == vote.id).values())
    return True


def set_excluded(session: Session, vote_ids: Iterable[int], reason: str | None) -> int:
    """Leave votes out of the ratings, or with None let them back in. Gives the number that changed."""
    return _move(session, vote_ids, "excluded", reason)


def set_judge_version(session: Session, vote_ids: Iterable[int], version: str) -> int:
    """For verdicts from before judges had versions. They count as older than any that came with one."""
    return _move(session, vote_ids, "judge_version", version, since=1.0)


def _move(
    session: Session, vote_ids: Iterable[int], column: str, value: Any, since: float | None = None
) -> int:
    connection, changed = session.connection(), 0
    for chosen in _among(Vote.id, vote_ids):
        before = _counted(connection, chosen & getattr(Vote, column).is_distinct_from(value))
        connection.execute(update(Vote).where(col(Vote.id).in_(before)).values({column: value}))
        after = [change._replace(**{column: value}) for change in before.values()]
        change_counts(connection, [*_undone(before.values()), *after], since)
        changed += len(before)
    return changed


def delete_votes(session: Session, vote_ids: Iterable[int]) -> int:
    """Delete votes, but not their battles. Gives the number deleted."""
    connection, deleted = session.connection(), 0
    for chosen in _among(Vote.id, vote_ids):
        before = _counted(connection, chosen)
        connection.execute(delete(Vote).where(col(Vote.id).in_(before)))
        change_counts(connection, _undone(before.values()))
        deleted += len(before)
    return deleted


def change_counts(connection: Connection, changes: Iterable[Change], since: float | None = None) -> None:
    totals: dict[tuple[str, ...], list[int]] = defaultdict(lambda: [0, 0, 0])
    for pool, judge, excluded, a, b, winner, votes, judge_version, version_a, version_b in changes:
        first, second, side = (a, version_a or ""), (b, version_b or ""), SIDES[winner]
        if second < first:
            first, second, side = second, first, OTHER_SIDE[side]
        totals[pool, judge, judge_version or "", excluded or "", *first, *second][side] += votes
    if not totals:
        return
    insert = insert_into(connection, PairCount).values(since=since or time.time())
    sums = {name: getattr(PairCount, name) + insert.excluded[name] for name in _TALLIES}
    # Sorted, so that two writers on PostgreSQL lock rows in the same order.
    rows = [dict(zip(_GROUP + _TALLIES, (*pair, *totals[pair]), strict=True)) for pair in sorted(totals)]
    connection.execute(insert.on_conflict_do_update(index_elements=_GROUP, set_=sums), rows)


def insert_into(connection: Connection, table: type[SQLModel]) -> sqlite.Insert | postgresql.Insert:
    return (sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert)(table)


def _counted(connection: Connection, chosen: ColumnElement[bool]) -> dict[int, Change]:
    """What each chosen vote adds to the counts. The votes stay locked until the transaction ends."""
    columns: list[Any] = [Vote.pool, Vote.judge, Vote.excluded, Battle.model_a, Battle.model_b, Vote.winner]
    columns += [Vote.count, Vote.judge_version, Battle.version_a, Battle.version_b]
    query = select(col(Vote.id), *columns).join_from(Vote, Battle).where(chosen)
    rows: Iterable[Any] = connection.execute(query.with_for_update(of=Vote))
    return {row[0]: Change._make(row[1:]) for row in rows}


def _undone(changes: Iterable[Change]) -> list[Change]:
    return [change._replace(votes=-change.votes) for change in changes]


def _among(column: Any, values: Iterable[int]) -> Iterator[ColumnElement[bool]]:
    listed = sorted({int(value) for value in values})
    for start in range(0, len(listed), _IDS_PER_QUERY):
        yield column.in_(listed[start : start + _IDS_PER_QUERY])
