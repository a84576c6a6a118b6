"""Finds the battles of a pool that a judge has yet to decide, and stores its verdicts on them."""

import random
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import func, select
from sqlmodel import col

from arena.calls.ledger import LedgerModel, total_cost
from arena.calls.rows import blank_calls
from arena.errors import InputError, NotFound
from arena.service import Service
from arena.store.calls import Call
from arena.store.encoding import digest
from arena.store.votes import Battle, Vote
from arena.versions import Version
from arena.votes.ballot import Conversation
from arena.votes.counts import pools
from arena.votes.labels import as_vote
from arena.votes.reading import cast_by
from arena.votes.writing import add_vote, set_judge_version
from arena_benchmarks.errors import unknown
from arena_judges.llm.judge import Judge, Verdict
from arena_judges.llm.rubric import PASS_FAIL, Guide
from arena_judges.thinking import split_thinking

_CALLS_AT_ONCE = 500


@dataclass(frozen=True, slots=True)
class Backlog:
    open_ids: list[str]
    decided: int
    without_texts: int


def find(service: Service, pool: str, judge: Judge, limit: int | None, labels: bool) -> Backlog:
    """`limit` takes a fixed sample, decided or not, so that repeating a command pays for nothing more."""
    second = col(Battle.conversation_a if labels else Battle.conversation_b).is_not(None)
    has_texts = col(Battle.conversation_a).is_not(None) & second
    in_pool = col(Battle.pool) == pool
    version = Version(judge.name, judge.version)
    _adopt(service, pool, version)
    with service.store.read() as session:
        total = session.scalar(select(func.count()).where(in_pool)) or 0
        readable = select(col(Battle.id), col(Battle.key)).where(in_pool, has_texts)
        rows = session.execute(readable.order_by(Battle.id)).all()
        voted = set(session.scalars(select(col(Vote.battle_id)).where(cast_by(pool, version))))
        guided = session.scalar(select(func.count(col(Battle.reference))).where(in_pool))
    if not total:
        names = [known.name for known in pools(service)]
        hint = "Vote on the battle page, or load votes with `arena import votes`."
        raise NotFound(
            unknown("pool", pool, names) if names else f"There are no battles to judge yet. {hint}"
        )
    if not rows:
        raise InputError(
            f"None of the {total:,} battles in {pool} has its texts, so a judge has nothing to read. "
            "Import a file with the conversations, or a judge's recorded verdicts with --judge."
        )
    if judge.needs_reference and not guided:
        raise InputError(
            f"The prompt of {judge.name} has the slot {{reference}}, but nothing in {pool} has a reference. "
            "Import labels with a reference column, or remove the slot."
        )
    twins: dict[str, list[str]] = {}
    for row in rows:
        twins.setdefault(row.key, []).append(row.id)
    chosen = sorted(twins.values(), key=lambda ids: digest(ids[0]))[:limit]
    open_ids = [ids[0] for ids in chosen if voted.isdisjoint(ids)]
    random.shuffle(open_ids)  # or battles that always fail would lead every start, and end it
    return Backlog(open_ids, len(chosen) - len(open_ids), total - len(rows))


def _adopt(service: Service, pool: str, judge: Version) -> None:
    """Give this version the verdicts from before judges had versions, where its calls' keys are theirs."""
    with service.store.read() as session:
        earlier = select(col(Vote.id), col(Vote.detail)).where(
            cast_by(pool, Version(judge.name)), col(Vote.import_id).is_(None)
        )
        first_calls = {
            vote_id: detail["calls"][0]
            for vote_id, detail in session.execute(earlier)
            if detail and detail.get("calls")
        }
        keys, own = sorted(set(first_calls.values())), set()
        for start in range(0, len(keys), _CALLS_AT_ONCE):
            calls = select(col(Call.request)).where(col(Call.key).in_(keys[start : start + _CALLS_AT_ONCE]))
            own |= {digest([*judge, request, ""]) for request in session.scalars(calls)}
    if adopted := [vote_id for vote_id, key in first_calls.items() if key in own]:
        with service.store.write() as session:
            set_judge_version(session, adopted, judge.hash)


def texts(service: Service, battle_id: str) -> tuple[str, list[str], Guide] | None:
    """The opening prompt and what each side made of it, or None if the battle is gone or has no answers."""
    with service.store.read() as session:
        battle = session.get(Battle, battle_id)
    if battle is None or battle.conversation_a is None:
        return None
    sides = [_split(side) for side in (battle.conversation_a, battle.conversation_b) if side is not None]
    answers = [answer for _, answer in sides if answer is not None]
    return (sides[0][0], answers, Guide(reference=battle.reference)) if len(answers) == len(sides) else None


def _split(conversation: Conversation) -> tuple[str, str | None]:
    """Later turns go with the answer, since each side had a conversation of its own."""
    roles = [message["role"] for message in conversation]
    if "assistant" not in roles:
        return "", None
    first = roles.index("assistant")
    prompt = "\n\n".join(message["content"] for message in conversation[:first])
    rest = [
        (
            message["role"],
            split_thinking(message["content"])[0] if message["role"] == "assistant" else message["content"],
        )
        for message in conversation[first:]
    ]
    return prompt, rest[0][1] if len(rest) == 1 else "\n\n".join(f"[{role}]\n{text}" for role, text in rest)


def store(
    service: Service, battle_id: str, judge: Judge, models: Collection[LedgerModel], verdict: Verdict
) -> None:
    calls = [key for model in models for key in model.keys]
    key = digest(["judge", judge.name, judge.version, battle_id])
    detail: dict[str, Any] = {"calls": calls} | ({"criteria": verdict.criteria} if verdict.criteria else {})
    fields: dict[str, Any] = {"judge": judge.name, "judge_version": judge.version, "detail": detail}
    fields |= {"confidence": verdict.confidence, "cost_usd": total_cost(model.cost_usd for model in models)}
    with service.store.write() as session:
        battle = session.get(Battle, battle_id, with_for_update={"read": True})
        if battle is None:  # its voter asked to be forgotten while the judge was reading
            blank_calls(session, calls)
        elif verdict.value is not None and battle.conversation_b is None:
            detail |= {"reason": verdict.reason, "bounds": judge.bounds}
            mark = bool(verdict.value) if judge.scale == PASS_FAIL else verdict.value
            add_vote(session, as_vote(battle, mark, key, **fields))
        elif verdict.winner:
            pairs = list(verdict.orders.values())
            detail |= {"reason": verdict.reason} if judge.is_own else {}
            detail["orders"] = pairs[0].orders if len(pairs) == 1 else []
            add_vote(
                session, Vote(key=key, battle_id=battle_id, pool=battle.pool, winner=verdict.winner, **fields)
            )
