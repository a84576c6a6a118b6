"""For votes on stored benchmark answers: what the runs' own judges made of the same two answers."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from sqlmodel import select

from arena.battles.stored import sources
from arena.calls.ledger import total_cost
from arena.findings.document import run_link
from arena.ratings.winner import Winner
from arena.service import Service
from arena.store.live import STORED_POOL
from arena.store.runs import Run, RunResult
from arena.votes.ballot import Ballot

Grades = dict[tuple[str, int], tuple[float | None, float | None]]  # (item, part): the grade and its cost


def run_verdicts(service: Service, pool: str, people: Sequence[Ballot]) -> dict[str, list[Ballot]]:
    """The answer with the higher grade wins, where one judge graded both in the same way."""
    if pool != STORED_POOL:
        return {}
    verdicts: dict[str, list[Ballot]] = defaultdict(list)
    with service.store.read() as session:

        @cache
        def grading(run_id: str) -> tuple[list[Any], Grades]:
            run = session.get(Run, run_id)
            how = [run and run.options.get(name) for name in ("judges", "baselines", "settings")]
            wanted = select(RunResult.item_id, RunResult.part, RunResult.score, RunResult.judge_usd)
            rows = session.exec(wanted.where(RunResult.run_id == run_id, RunResult.sample == 0))
            return how, {(item, part): (score, usd) for item, part, score, usd in rows}

        behind = sources(session)
        for battle_id, vote in {vote.id: vote for vote in people if vote.id and vote.id in behind}.items():
            item, *runs = behind[battle_id]
            (how, grades_a), (how_b, grades_b) = map(grading, runs)
            (a, usd_a), (b, usd_b) = (
                grades.get((item, vote.turn - 1), (None, None)) for grades in (grades_a, grades_b)
            )
            if how[0] and how == how_b and a is not None and b is not None:
                winner: Winner = "tie" if a == b else "a" if a > b else "b"
                verdict = replace(
                    vote,
                    winner=winner,
                    voter=None,
                    detail={"orders": []},
                    cost_usd=total_cost([usd_a, usd_b]),
                )
                verdicts[f"{' + '.join(how[0])} (run grades)"].append(verdict)
    return verdicts


def links_by_battle(service: Service, pool: str) -> dict[str, dict[str, str]]:
    if pool != STORED_POOL:
        return {}
    with service.store.read() as session:
        return {
            battle_id: {"Answer A": run_link(run_a, item), "Answer B": run_link(run_b, item)}
            for battle_id, (item, run_a, run_b) in sources(session).items()
        }
