"""The installation's state, for health checks and metrics. Each query stays quick on a large database."""

import time
from dataclasses import dataclass

from sqlmodel import col, func, select

from arena.jobs import roster
from arena.service import Service
from arena.store.calls import Call
from arena.store.jobs import ACTIVE, Job
from arena.store.runs import Run
from arena.store.votes import HUMAN, LIVE_POOL, PairCount


@dataclass(frozen=True, slots=True)
class State:
    runs: dict[str, int]  # by status
    workers: int
    jobs: int  # not finished yet
    live_votes: int
    calls_last_hour: int
    usd_last_hour: float  # of the calls whose price is known


def ping(service: Service) -> None:
    with service.store.read() as session:
        session.exec(select(1)).one()


def state(service: Service) -> State:
    votes = select(func.sum(PairCount.wins_a + PairCount.wins_b + PairCount.ties)).where(
        PairCount.pool == LIVE_POOL, PairCount.judge == HUMAN
    )
    recent = select(func.count(), func.sum(Call.cost_usd)).where(Call.created_at > time.time() - 3600)
    with service.store.read() as session:
        calls, usd = session.exec(recent).one()
        return State(
            runs=dict(
                session.exec(select(Job.status, func.count()).join(Run).group_by(col(Job.status))).all()
            ),
            workers=len(roster.alive(service, session)),
            jobs=session.exec(select(func.count()).where(col(Job.status).in_(ACTIVE))).one(),
            live_votes=int(session.exec(votes).one() or 0),
            calls_last_hour=calls,
            usd_last_hour=usd or 0.0,
        )
