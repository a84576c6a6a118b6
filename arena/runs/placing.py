"""Where a run stands among the published models that its judge has graded again."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

from sqlalchemy import select
from sqlmodel import col
from typing_extensions import TypedDict

from arena.findings.phrases import percent_of
from arena.service import Service
from arena.store.jobs import Job
from arena.store.runs import Run
from arena.wording import count
from arena_benchmarks.official_verdicts import OFFICIAL_VERDICTS

STAND_IN = "stand-in"


class Placed(TypedDict):
    model: str
    score: float
    interval: list[float]
    n: int
    published: float | None  # by the official judge. Null for the run itself, which has no such score


class Placing(TypedDict):
    """Every `score` is the stand-in judge's, and none is official."""

    job: str
    rank: int
    rank_range: list[int]  # the best and the worst that the intervals allow
    models: list[Placed]  # with the run, best first
    conclusion: str


def stand_in_jobs(service: Service) -> Sequence[Job]:
    """Those that are done: the largest first, and of those the newest."""
    done = select(Job).filter_by(kind=STAND_IN, status="done")
    with service.store.read() as session:
        return session.scalars(done.order_by(col(Job.size).desc(), col(Job.created_at).desc())).all()


def placing(service: Service, run: Run) -> Placing | None:
    """Worked out when it is shown, since the judge may be tried after the run."""
    headline = (run.summary or {}).get("headline", {})
    if run.kind not in OFFICIAL_VERDICTS or not headline.get("interval"):
        return None
    if run.status != "done" or run.stopped_early:  # its score is not of a fair sample
        return None
    if (job := next((job for job in stand_in_jobs(service) if _graded_alike(run, job)), None)) is None:
        return None
    found, (low, high) = job.settings["found"], headline["interval"]
    others = [cast(Placed, {key: row[key] for key in Placed.__annotations__}) for row in found["models"]]
    own = Placed(
        model=run.model, score=headline["score"], interval=[low, high], n=headline["n"], published=None
    )
    rank = 1 + sum(other["score"] > own["score"] for other in others)
    best = 1 + sum(other["interval"][0] > high for other in others)
    worst = 1 + sum(other["interval"][1] >= low for other in others)
    conclusion = (
        f"{run.model} is number {rank}{f' ({best} to {worst}, by the intervals)' * (best < worst)} beside "
        f"{count(len(others), 'published model')}, all graded by {found['judge']}. These are not official "
        f"{run.kind} scores."
    )
    if found["agreement"] is not None:
        conclusion += (
            f" That judge agrees with the official one on "
            f"{percent_of(found['agreement'], found['agreement_interval'])} of comparisons, and keeps "
            f"{order_kept(found['order'])}."
        )
    models = sorted([own, *others], key=lambda row: -row["score"])
    return Placing(job=job.id, rank=rank, rank_range=[best, worst], models=models, conclusion=conclusion)


def order_kept(order: Mapping[str, Any]) -> str:
    said = f"{order['kept']} of {count(order['pairs'], 'pair')} of models in the published order"
    if order["kept_by_official"] < order["pairs"]:
        said += f" (the official judge keeps {order['kept_by_official']} on the same sample)"
    return said


def _graded_alike(run: Run, job: Job) -> bool:
    """By the same version of the judge, with the same prompts, references and baseline, on one scale."""
    theirs, own, judges = job.settings, run.options.get("own_judge"), run.options.get("judges", [])
    versions = [own["version"]] if own else [run.identities.get(judge) for judge in judges]
    return (
        (run.kind, run.protocol["version"]) == (theirs["benchmark"], theirs["version"])
        and versions == [theirs["judge_version"]]
        and run.protocol["files"].items() <= theirs["files"].items()
        and run.protocol["baselines"] == theirs["options"].get("baselines", [])
        and (run.summary or {})["metric"] == theirs["found"]["metric"]
        and bool(theirs["found"]["models"])
    )
