"""Pools of votes."""

from collections.abc import Sequence

from arena.api.options import File, path_of
from arena.battles import deletion
from arena.errors import NotFound
from arena.job_kinds import plan_jobs
from arena.jobs.follow import do_jobs
from arena.judging.battles import JudgeRequest, Judging, judging_of
from arena.ratings.board import Leaderboard
from arena.ratings.query import Assist, BoardQuery, Cluster, Intervals, Method
from arena.service import Service
from arena.votes import boards, cleaning, demo, export, importing


def leaderboard(
    pool: str = "live",
    *,
    judge: str | None = None,
    method: Method = "bt",
    style_control: bool = False,
    style_features: Sequence[str] = (),
    cluster: Cluster = "auto",
    intervals: Intervals = "sandwich",
    assist: Assist | None = None,
    category: str | None = None,
    language: str | None = None,
    since: str | None = None,
    until: str | None = None,
    without_voters: Sequence[str] = (),
) -> Leaderboard:
    """Rate the models in a stored pool. `rate` explains the options, and takes votes that are not stored."""
    features, voters = (
        (one,) if isinstance(one, str) else tuple(one) for one in (style_features, without_voters)
    )
    query = BoardQuery(
        pool=pool,
        judge=judge,
        method=method,
        style_control=style_control,
        style_features=features,
        cluster=cluster,
        intervals=intervals,
        assist=assist,
        category=category,
        language=language,
        since=since,
        until=until,
        without_voters=voters,
    )
    with Service() as service:
        return boards.leaderboard(service, query)


def import_votes(
    path: File, pool: str, *, judge: str | None = None, human: bool = False, clean: bool = False
) -> importing.Imported:
    """Load people's votes, or a judge's verdicts. Loading a file again adds nothing."""
    with Service() as service:
        return importing.import_votes(service, path_of(path), importing.Target(pool, judge, human, clean))


def export_votes(
    path: File, pool: str = "live", *, judge: str | None = None, pairs: bool = False
) -> export.Exported:
    """Write a pool's battles and votes or, with `pairs`, its prompt, chosen and rejected."""
    with Service() as service:
        return export.export_votes(service, path_of(path), pool, judge, pairs)


def judge_pool(
    judge: str | None,
    pool: str = "live",
    *,
    limit: int | None = None,
    budget: float | None = None,
    batch: bool = False,
) -> Judging:
    """Have a judge decide a pool's battles or labelled answers. Check `status`: the same call resumes it."""
    request = JudgeRequest.of(judge=judge, pool=pool, limit=limit, budget=budget, batch=batch)
    with Service() as service:
        return judging_of(service, do_jobs(service, plan_jobs(service, request, local=True), budget)[0])


def load_demo() -> demo.Demo:
    """Load public votes and three judges' verdicts into the pool arena-33k, and give its leaderboard."""
    with Service() as service:
        return demo.load_demo(service)


def clean(pool: str = "live", *, undo: bool = False) -> dict[str, int]:
    """Mark the votes that should not be rated, and count them by reason."""
    with Service() as service:
        return cleaning.clean_pool(service, pool, undo=undo)


def delete_voter(voter: str) -> deletion.Deleted:
    """Delete one voter's prompts, answers and votes, for good."""
    with Service() as service:
        deleted = deletion.delete_voter(service, voter)
    if not any(deleted.values()):
        raise NotFound(f"Nothing is stored for the voter {voter!r}. `arena export votes` shows voters' ids.")
    return deleted
