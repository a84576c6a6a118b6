"""Writes a pool's votes as battles, which `arena import votes` reads back, or as preference pairs."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any

from sqlalchemy import select
from sqlmodel import col
from typing_extensions import TypedDict

from arena.errors import InputError
from arena.service import Service
from arena.store.votes import Battle
from arena.votes.ballot import Ballot
from arena.votes.counts import find_judge, model_versions, require_pool
from arena.votes.labels import holds_labels
from arena.votes.reading import ballots, cast_by
from arena.wording import by_reason, count
from arena_benchmarks.files.write import write_rows
from arena_benchmarks.stats.style import FEATURES

_LABELS = {"a": "model_a", "b": "model_b", "tie": "tie", "both_bad": "tie (bothbad)"}


class Exported(TypedDict):
    conclusion: str
    file: str
    rows: int
    skipped: dict[str, int]  # votes that make no preference pair, by reason


def export_votes(
    service: Service, path: Path, pool: str, judge: str | None = None, pairs: bool = False
) -> Exported:
    require_pool(service, pool)
    skipped: Counter[str] = Counter()
    votes = _stored(service, pool, judge)
    rows = _pairs(votes, skipped) if pairs else map(_battle, votes)
    if holds_labels(service, pool) and not pairs:
        rows = _labels(service, pool, votes)
    first = next(rows, None)
    if first is None:
        raise InputError(
            f"No vote in {pool} makes a preference pair: {by_reason(skipped)}. Export the battles instead."
            if skipped
            else f"The pool {pool} has no human votes. Add --judge NAME to export a judge's verdicts."
        )
    written = write_rows(path, chain([first], rows))
    said = f"Wrote {count(written, 'preference pair' if pairs else 'row')} to {path}."
    said += f" Skipped: {by_reason(skipped)}." if skipped else ""
    return Exported(conclusion=said, file=str(path), rows=written, skipped=dict(skipped))


def _stored(service: Service, pool: str, judge: str | None) -> Iterator[Ballot]:
    """Under the names that a board shows, so that two versions stay apart wherever the file goes."""
    (version, label), models = find_judge(service, pool, judge), model_versions(service, pool)
    for vote in ballots(service.store, cast_by(pool, version), texts=True):
        vote.model_a = models.label(vote.model_a, vote.version_a)
        vote.model_b = models.label(vote.model_b, vote.version_b)
        vote.judge = label
        yield vote


def _battle(vote: Ballot) -> dict[str, Any]:
    style = {
        f"{name}_{side}": counts[place] if counts else None
        for side, counts in (("a", vote.style_a), ("b", vote.style_b))
        for place, name in enumerate(FEATURES)
    }
    moment = None if vote.time is None else datetime.fromtimestamp(vote.time, UTC).isoformat()
    return {
        "battle_id": vote.id,
        "question_id": vote.question,
        "turn": vote.turn,
        "model_a": vote.model_a,
        "model_b": vote.model_b,
        "winner": _LABELS[vote.winner],
        "count": vote.count,
        **(
            {"judge_model": vote.judge, "detail": vote.detail, "confidence": vote.confidence}
            if vote.judge
            else {"voter": vote.voter}
        ),
        "timestamp": moment,
        "category": vote.category,
        "language": vote.language,
        "excluded": vote.excluded,
        **style,
        "conversation_a": vote.conversation_a,
        "conversation_b": vote.conversation_b,
        "vote_key": vote.exported_key,
    }


def _labels(service: Service, pool: str, votes: Iterator[Ballot]) -> Iterator[dict[str, Any]]:
    """As `arena import labels` reads them."""
    with service.store.read() as session:
        references = dict(
            session.execute(select(col(Battle.id), col(Battle.reference)).filter_by(pool=pool)).all()
        )
    for vote in votes:
        question, response = (message["content"] for message in vote.conversation_a or ())
        detail = vote.detail or {}
        yield {
            "id": detail.get("id"),
            "question": question,
            "response": response,
            "reference": references[vote.id or ""],
            "label": {"a": "pass", "b": "fail"}.get(vote.winner, vote.score),
            "model": vote.model_a,
            "category": vote.category,
        } | (
            {"confidence": vote.confidence, "reason": detail.get("reason")}
            if vote.judge
            else {"voter": vote.voter}
        )


def _pairs(votes: Iterator[Ballot], skipped: Counter[str]) -> Iterator[dict[str, Any]]:
    """The two sides share only the first prompt, so any later turns are part of `chosen` and `rejected`."""
    for vote in votes:
        sides = {
            "a": (vote.model_a, vote.conversation_a or []),
            "b": (vote.model_b, vote.conversation_b or []),
        }
        if vote.excluded or vote.winner not in sides:
            skipped["excluded" if vote.excluded else "tied"] += vote.count
        elif not all(len(side) > 1 and side[-1]["role"] == "assistant" for _, side in sides.values()):
            skipped["without_texts"] += vote.count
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
