"""Reads stored votes as ballots, and finds those that are about the same battle."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from typing import Any

from sqlalchemy import ColumnElement, null, select
from sqlmodel import col

from arena.store.battle_key import is_by_texts, key_by_ids
from arena.store.database import Store
from arena.store.votes import Battle, Vote
from arena.versions import Version
from arena.votes.ballot import Ballot

_RENAMED = {"time": Vote.created_at, "exported_key": Vote.key, "vote_id": Vote.id, "battle_key": Battle.key}
_COLUMNS: dict[str, Any] = {
    name: _RENAMED.get(name) or getattr(Battle if name in Battle.model_fields else Vote, name)
    for name in (field.name for field in fields(Ballot))
}


def cast_by(pool: str, judge: Version) -> ColumnElement[bool]:
    is_judge = (col(Vote.judge) == judge.name) & (col(Vote.judge_version) == (judge.hash or None))
    return (col(Vote.pool) == pool) & is_judge


def ballots(store: Store, *conditions: ColumnElement[bool], texts: bool = False) -> Iterator[Ballot]:
    """In the order stored."""
    columns = (null() if "conversation" in name and not texts else _COLUMNS[name] for name in _COLUMNS)
    query = select(*columns).join_from(Vote, Battle).where(*conditions).order_by(col(Vote.id))
    with store.read() as session:
        for row in session.connection().execute(query.execution_options(yield_per=1000)):
            yield Ballot(*row)


def comparable(store: Store, *conditions: ColumnElement[bool]) -> list[Ballot]:
    """Ballots to match by `battle_key`. One file may have a battle's texts, and another only its ids.

    Those without texts take the key of the battle that their ids name, unless the ids fit several.
    """
    found = list(ballots(store, *conditions))
    if all(is_by_texts(ballot.battle_key) for ballot in found):
        return found
    fitting: dict[str, set[str]] = defaultdict(set)
    for ballot in {one.battle_key: one for one in found if one.question and one.lengths}.values():
        for key in {key_by_ids(ballot), key_by_ids(ballot, with_lengths=False)} - {ballot.battle_key}:
            fitting[key].add(ballot.battle_key)
    for ballot in found:
        if len(keys := fitting.get(ballot.battle_key, ())) == 1:
            ballot.battle_key = min(keys)
    return found


def by_battle(votes: Iterable[Ballot]) -> dict[str | None, list[Ballot]]:
    groups: dict[str | None, list[Ballot]] = defaultdict(list)
    for vote in votes:
        groups[vote.battle_key].append(vote)
    return groups


def meetings(votes: Iterable[Ballot], others: Sequence[Ballot]) -> Iterator[tuple[Ballot, list[Ballot]]]:
    """Each vote with the others on its battle, if there are any. Those on the very same row go first."""
    by_key, by_id = by_battle(others), defaultdict(list)
    for other in others:
        by_id[other.id].append(other)
    for vote in votes:
        if met := by_id.get(vote.id) or by_key.get(vote.battle_key):
            yield vote, met
