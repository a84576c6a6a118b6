"""Writes a pool's votes as battles, which `arena import votes` reads back, or as preference pairs."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any, TypedDict

from sqlalchemy import select
from sqlmodel import col

from arena.errors import InputError, NotFound
from arena.ratings.style import FEATURES
from arena.service import Service
from arena.store.votes import HUMAN, Battle, Vote
from arena.votes.counts import pools
from arena.wording import by_reason
from arena_benchmarks.errors import unknown
from arena_benchmarks.files.write import write_rows

_LABELS = {"a": "model_a", "b": "model_b", "tie": "tie", "both_bad": "tie (bothbad)"}


class Exported(TypedDict):
    file: str
    rows: int
    skipped: dict[str, int]  # votes that make no preference pair, by reason


def export_votes(
    service: Service, path: Path, pool: str, judge: str | None = None, pairs: bool = False
) -> Exported:
    known = {found.name: found for found in pools(service)}
    if pool not in known:
        raise NotFound(unknown("pool with votes", pool, known))
    if judge and judge not in known[pool].judges:
        raise NotFound(unknown("judge", judge, known[pool].judges))
    skipped: Counter[str] = Counter()
    votes = _stored(service, pool, judge or HUMAN)
    rows = _pairs(votes, skipped) if pairs else map(_battle, votes)
    first = next(rows, None)
    if first is None:
        raise InputError(
            f"No vote in {pool} makes a preference pair: {by_reason(skipped)}. Export the battles instead."
            if skipped
            else f"The pool {pool} has no human votes. Add --judge NAME to export a judge's verdicts."
        )
    return Exported(file=str(path), rows=write_rows(path, chain([first], rows)), skipped=dict(skipped))


def _stored(service: Service, pool: str, judge: str) -> Iterator[Any]:
    columns = [getattr(Battle, name) for name in Battle.model_fields if name not in ("id", "pool")]
    columns += [getattr(Vote, name) for name in Vote.model_fields if name != "count"]
    query = select(*columns, col(Vote.count).label("votes")).join_from(Vote, Battle)
    query = query.where(col(Vote.pool) == pool, col(Vote.judge) == judge).order_by(col(Vote.id))
    with service.store.read() as session:
        yield from session.connection().execute(query.execution_options(yield_per=1000))


def _battle(vote: Any) -> dict[str, Any]:
    style = {
        f"{name}_{side}": counts[place] if counts else None
        for side, counts in (("a", vote.style_a), ("b", vote.style_b))
        for place, name in enumerate(FEATURES)
    }
    moment = None if vote.created_at is None else datetime.fromtimestamp(vote.created_at, UTC).isoformat()
    return {
        "battle_id": vote.battle_id,
        "question_id": vote.question,
        "turn": vote.turn,
        "model_a": vote.model_a,
        "model_b": vote.model_b,
        "winner": _LABELS[vote.winner],
        "count": vote.votes,
        **({"judge_model": vote.judge, "detail": vote.detail} if vote.judge else {"voter": vote.voter}),
        "timestamp": moment,
        "category": vote.category,
        "language": vote.language,
        "excluded": vote.excluded,
        **style,
        "conversation_a": vote.conversation_a,
        "conversation_b": vote.conversation_b,
        "vote_key": vote.key,
    }


def _pairs(votes: Iterator[Any], skipped: Counter[str]) -> Iterator[dict[str, Any]]:
    """The two sides share only the first prompt, so any later turns are part of `chosen` and `rejected`."""
    for vote in votes:
        sides = {"a": (vote.model_a, vote.conversation_a), "b": (vote.model_b, vote.conversation_b)}
        if vote.excluded or vote.winner not in sides:
            skipped["excluded" if vote.excluded else "tied"] += vote.votes
        elif not all(
            side and len(side) > 1 and side[-1]["role"] == "assistant" for _, side in sides.values()
        ):
            skipped["without_texts"] += vote.votes
        else:
            chosen_model, chosen = sides.pop(vote.winner)
            ((rejected_model, rejected),) = sides.values()
            fork = next(at for at, message in enumerate(chosen) if message["role"] == "assistant")
            yield {
                "prompt": _transcript(chosen[:fork]),
                "chosen": _transcript(chosen[fork:]),
                "rejected": _transcript(rejected[fork:]),
                "chosen_model": chosen_model,
                "rejected_model": rejected_model,
                "turns": sum(message["role"] == "assistant" for message in chosen),
            }


def _transcript(messages: list[dict[str, Any]]) -> str:
    later = (f"\n\n{message['role'].capitalize()}: {message['content']}" for message in messages[1:])
    return (messages[0]["content"] if messages else "") + "".join(later)
