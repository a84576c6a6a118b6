"""What a reader can choose among, for the reports' filters."""

from collections import defaultdict
from collections.abc import Collection

from sqlmodel import col, select

from arena.access.rights import study_pools
from arena.ratings.selection import CATEGORY_SEPARATOR
from arena.runs.placing import stand_in_jobs
from arena.runs.queries import finished_runs
from arena.service import Service
from arena.store.audits import Trial
from arena.store.runs import Run
from arena.store.votes import Battle
from arena.votes.boards import usual_pool
from arena.votes.counts import pools


def judged_pool(service: Service) -> str:
    """The one to show first: where the most people's votes can meet a judge's."""
    is_blind = study_pools(service.store)
    sizes = {
        pool.name: min(pool.votes, max(pool.judges.values(), default=0))
        for pool in pools(service)
        if not is_blind.get(pool.name)
    }
    return max(sizes, key=sizes.__getitem__) if any(sizes.values()) else usual_pool(service)


def categories(service: Service, pool: str) -> list[str]:
    with service.store.read() as session:
        labels = session.exec(select(col(Battle.category)).where(col(Battle.pool) == pool).distinct())
        return sorted({name for label in labels if label for name in label.split(CATEGORY_SEPARATOR)})


def audited(service: Service) -> list[tuple[str, str]]:
    """Each judge with each benchmark that it was tried on."""
    with service.store.read() as session:
        return list(session.exec(select(Trial.judge, Trial.benchmark).distinct()))


def stood_in(service: Service) -> list[tuple[str, str]]:
    return [(job.settings["judge"], job.settings["benchmark"]) for job in stand_in_jobs(service)]


def complete_runs(service: Service) -> list[Run]:
    """Newest first."""
    return [run for run in finished_runs(service) if run.status == "done" and run.score is not None]


def by_benchmark(runs: Collection[Run], counted: Collection[str], most: int) -> dict[str, list[Run]]:
    """Those that count, and the newest `most` of the others."""
    others = {run.id for run in [run for run in runs if run.id not in counted][:most]}
    found = defaultdict(list)
    for run in sorted(runs, key=lambda run: (run.benchmark, run.model)):
        if run.id in counted or run.id in others:
            found[run.benchmark].append(run)
    return found
