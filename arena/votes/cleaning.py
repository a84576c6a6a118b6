"""Marks the human votes that should not be rated, each with its reason. It deletes nothing."""

import logging
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
from sqlalchemy import Row, func, select
from sqlmodel import Session, col

from arena.access.rights import OWN_POOLS, study_pools
from arena.errors import NotFound, StoreUnavailable
from arena.ratings.anomalous import anomalous_voters
from arena.ratings.winner import SCORES
from arena.service import Service
from arena.store.encoding import digest
from arena.store.live import DAY, RELAY
from arena.store.votes import HUMAN, Battle, Vote
from arena.votes.counts import excluded_counts, pools
from arena.votes.leaks import gives_away, own_names
from arena.votes.writing import set_excluded
from arena_benchmarks.errors import unknown

log = logging.getLogger("arena.voting")

LEAK, FLOOD, CAP, ANOMALOUS = "identity_leak", "prompt_flood", "voter_cap", "anomalous_voter"
REST_SECONDS = 300  # between background passes

_due: set[tuple[Service, str]] = set()
_scheduling = threading.Lock()


def prompt_key(prompt: str) -> str:
    """Equal for prompts that differ only in case, spacing or closing punctuation."""
    return digest(" ".join(prompt.casefold().split()).rstrip(" .!?"))


def check_new_vote(
    service: Service, session: Session, battle: Battle, voter: str, *, leaked: bool
) -> str | None:
    """The rules that can be applied as a vote is cast, so that the voter can be told."""
    settings = service.settings.voting
    if leaked:  # it was not blind, whether or not cleaning is on
        return LEAK
    if not settings.cleaning or voter.startswith(RELAY):
        return None
    if not service.store.is_sqlite:  # else votes cast at once would each count without the others
        for counted in (f"voter {voter}", f"prompt {battle.question}"):
            session.execute(select(func.pg_advisory_xact_lock(func.hashtextextended(digest(counted), 0))))
    count = select(func.count()).select_from(Vote).filter_by(pool=battle.pool, judge=HUMAN)
    count = count.where(col(Vote.excluded).is_distinct_from(LEAK))
    today = count.where(col(Vote.voter) == voter, col(Vote.created_at) >= time.time() // DAY * DAY)
    if session.execute(today).scalar_one() >= settings.votes_per_day:
        return CAP
    same_prompt = select(col(Battle.id)).filter_by(pool=battle.pool, question=battle.question)
    repeats = select(func.count()).where(
        col(Vote.battle_id).in_(same_prompt), col(Vote.excluded).is_(None), ~col(Vote.voter).startswith(RELAY)
    )
    return FLOOD if session.execute(repeats).scalar_one() >= settings.votes_per_prompt else None


def clean_pool(service: Service, pool: str, *, undo: bool = False) -> dict[str, int]:
    """Apply every rule afresh, or with `undo` lift their marks. Gives the number left out, by reason."""
    known = [found.name for found in pools(service)]
    if pool not in known:
        raise NotFound(unknown("pool", pool, known))
    if pool in study_pools(service.store):
        log.warning("%s is a study, whose votes are never cleaned. Its report shows who stands out.", pool)
        return excluded_counts(service, pool)
    # The site marks a leak as the vote is cast, and knows of answers that were since regenerated.
    is_own = pool in OWN_POOLS
    votes = _load(service, pool, [FLOOD, CAP, ANOMALOUS] + ([] if is_own else [LEAK]))
    reasons = {} if undo else _reasons(service, votes, set() if is_own else _leaking(service, pool))
    changes = defaultdict(list)
    for vote in votes:
        if reasons.get(vote.id) != vote.excluded:
            changes[reasons.get(vote.id)].append(vote.id)
    with service.store.write() as session:
        for reason, ids in changes.items():
            set_excluded(session, ids, reason)
    return excluded_counts(service, pool)


def clean_soon(service: Service, pool: str) -> None:
    """Have a background pass look at the pool, unless one is already due."""

    def clean() -> None:
        _due.discard((service, pool))
        try:
            clean_pool(service, pool)
        except (StoreUnavailable, NotFound) as error:
            log.warning("Votes were not cleaned: %s", error)

    with _scheduling:
        if (service, pool) in _due or not service.settings.voting.cleaning:
            return
        _due.add((service, pool))
    timer = threading.Timer(REST_SECONDS, clean)
    timer.daemon = True
    timer.start()


def _load(service: Service, pool: str, ours: Sequence[str]) -> Sequence[Row[Any]]:
    """In the order cast. Votes that were left out for any other reason are not touched."""
    columns: list[Any] = [Vote.id, Vote.battle_id, Vote.voter, Vote.winner, Vote.excluded, Vote.created_at]
    columns += [Battle.model_a, Battle.model_b, Battle.question]
    query = (
        select(*columns)
        .join_from(Vote, Battle)
        .where(col(Vote.pool) == pool, col(Vote.judge) == HUMAN)
        .where(col(Vote.excluded).is_(None) | col(Vote.excluded).in_(ours))
        .order_by(col(Vote.created_at).nulls_last(), col(Vote.id))
    )
    with service.store.read() as session:
        return session.connection().execute(query).all()


def _leaking(service: Service, pool: str) -> set[str]:
    columns: list[Any] = [Battle.model_a, Battle.model_b, Battle.conversation_a, Battle.conversation_b]
    query = (
        select(col(Battle.id), *columns).filter_by(pool=pool).where(col(Battle.conversation_a).is_not(None))
    )
    names = cache(lambda model: own_names(service, model))
    with service.store.read() as session:
        rows = session.connection().execute(query.execution_options(yield_per=1000))
        return {
            battle
            for battle, model_a, model_b, said_a, said_b in rows
            if gives_away(said_a, names(model_a)) or gives_away(said_b or (), names(model_b))
        }


def _reasons(service: Service, votes: Sequence[Row[Any]], leaking: set[str]) -> dict[int, str]:
    """Each rule sees the votes that the rules before it kept."""
    settings = service.settings.voting
    reasons = {vote.id: LEAK for vote in votes if vote.battle_id in leaking}
    kept = [vote for vote in votes if vote.id not in reasons and not (vote.voter or "").startswith(RELAY)]
    reasons |= dict.fromkeys(_of_anomalous_voters(kept), ANOMALOUS)
    dated = [vote for vote in kept if vote.id not in reasons and vote.voter and vote.created_at is not None]
    days = ((vote.id, (vote.voter, vote.created_at // DAY)) for vote in dated)
    reasons |= dict.fromkeys(_beyond(settings.votes_per_day, days), CAP)
    prompts = ((vote.id, vote.question) for vote in kept if vote.id not in reasons and vote.question)
    return reasons | dict.fromkeys(_beyond(settings.votes_per_prompt, prompts), FLOOD)


def _beyond(most: int, keyed: Iterable[tuple[int, Hashable]]) -> list[int]:
    seen: Counter[Hashable] = Counter()
    late = []
    for vote_id, key in keyed:
        seen[key] += 1
        if seen[key] > most:
            late.append(vote_id)
    return late


def _of_anomalous_voters(votes: Sequence[Row[Any]]) -> list[int]:
    """A vote with no voter stands alone, so it adds to the consensus and is never flagged."""
    votes = [vote for vote in votes if vote.model_a != vote.model_b]
    voters = _codes(vote.voter or vote.id for vote in votes)
    models = _codes(name for vote in votes for name in (vote.model_a, vote.model_b))
    scores = np.array([SCORES[vote.winner] for vote in votes])
    flagged = anomalous_voters(voters, models[::2], models[1::2], scores)
    return [votes[at].id for at in np.flatnonzero(np.isin(voters, flagged))]


def _codes(values: Iterable[Hashable]) -> np.ndarray:
    codes: dict[Hashable, int] = {}
    return np.fromiter((codes.setdefault(value, len(codes)) for value in values), np.intp)
