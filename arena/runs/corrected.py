"""The score that people would give a run, where its judge has been measured against their labels."""

from collections import defaultdict
from statistics import fmean

from sqlalchemy import func, select
from sqlmodel import col
from typing_extensions import TypedDict

from arena.findings.phrases import figure
from arena.runs.judges import passing_or_failing
from arena.runs.sources import OPEN_QUESTIONS
from arena.service import Service
from arena.settings.models import BUILT_IN
from arena.store.runs import Run
from arena.store.votes import LABEL, PairCount, Vote
from arena.versions import Version
from arena.votes.ballot import Ballot
from arena.votes.counts import PEOPLE
from arena.votes.labels import IS_LABEL
from arena.votes.reading import ballots, cast_by
from arena.votes.scales import PASS_FAIL, bounds_of, share_of
from arena.wording import count
from arena_benchmarks.stats.correction import correct
from arena_judges.llm.judge import Judge


class Corrected(TypedDict):
    """On people's scale: a percentage of passes, or a grade. Null where the labels cannot tell."""

    score: float | None
    interval: list[float] | None
    pool: str
    labels: int  # answers that both people and this version of the judge decided
    conclusion: str


def corrected(service: Service, run: Run) -> Corrected | None:
    """Worked out when it is shown, since labels may come after the run."""
    headline = (run.summary or {}).get("headline", {})
    if run.options.get("baselines") or not headline.get("interval") or (judge := _judge_of(run)) is None:
        return None
    version = Version(judge.name, judge.version)
    if not (judge.is_own or _asked_as_on_labels(run)) or (pool := _pool_of(service, version)) is None:
        return None if judge.is_own else _measured_otherwise(service, judge)
    people = list(ballots(service.store, cast_by(pool, PEOPLE), IS_LABEL, col(Vote.excluded) == LABEL))
    given = {one.id: one for one in ballots(service.store, cast_by(pool, version), IS_LABEL)}
    theirs = bounds_of(people, [judge.bounds])
    by_answer: dict[str | None, list[Ballot]] = defaultdict(list)
    for label in people:
        if label.id in given:
            by_answer[label.id].append(label)
    if not by_answer:
        return None
    low, high = (0, 100) if (run.summary or {})["metric"] == "pass_rate" else judge.bounds
    score, below, above = (
        (value - low) / (high - low) for value in (headline["score"], *headline["interval"])
    )
    found = correct(
        score,
        (below, above),
        [fmean(share_of(label, theirs) for label in labels) for labels in by_answer.values()],
        [share_of(given[answer], judge.bounds) for answer in by_answer],
        [given[answer].cluster for answer in by_answer],
    )
    source = f"{count(len(by_answer), 'labelled answer')} in {pool}"
    result = Corrected(score=None, interval=None, pool=pool, labels=len(by_answer), conclusion="")
    if found is None:
        result["conclusion"] = (
            f"The score that people would give is not known yet: the {source} do not show how {judge.name} "
            "errs on this run. Label more answers like the run's, good and bad, and judge them."
        )
        return result
    low, high = (0, 100) if theirs == PASS_FAIL else theirs
    value, below, above = (low + share * (high - low) for share in (found.score, *found.interval))
    what = "a pass rate" if theirs == PASS_FAIL else "a grade"
    result["score"], result["interval"] = value, [below, above]
    result["conclusion"] = (
        f"People would give {what} of {figure(value, (below, above))}, going by the errors of {judge.name} "
        f"on {source}."
    )
    return result


def _judge_of(run: Run) -> Judge | None:
    if run.options.get("own_judge"):
        return Judge.from_json(run.options["own_judge"])
    names = run.options.get("judges", [])
    is_one_model = len(names) == 1 and names[0] in run.identities
    return Judge(names[0], run.identities[names[0]], names) if is_one_model else None


def _asked_as_on_labels(run: Run) -> bool:
    """A model grades labelled answers as it does open questions. A tiny one gives no reason."""
    is_tiny = any(tiny.model in run.protocol["judges"] for tiny in BUILT_IN.values())
    return run.kind == ("starter-chat" if is_tiny else OPEN_QUESTIONS)


def _measured_otherwise(service: Service, model: Judge) -> Corrected | None:
    """Its errors under one prompt say nothing of those under another."""
    for starter, judge in (("correct", passing_or_failing(model)), ("helpful", model)):
        if pool := _pool_of(service, Version(judge.name, judge.version)):
            conclusion = (
                f"The score that people would give is not known: {judge.name} was measured on {pool} with "
                "another prompt than this run's. To use one prompt for both, write a [judges.NAME] table "
                f'with extends = "{starter}" and model = "{judge.name}", and name that with --judge.'
            )
            return Corrected(score=None, interval=None, pool=pool, labels=0, conclusion=conclusion)
    return None


def _pool_of(service: Service, judge: Version) -> str | None:
    """Where it has decided most labelled answers."""
    verdicts = func.sum(col(PairCount.wins_a) + col(PairCount.wins_b) + col(PairCount.ties))
    query = select(col(PairCount.pool)).filter_by(judge=judge.name, judge_version=judge.hash, excluded=LABEL)
    with service.store.read() as session:
        return session.scalar(
            query.group_by(PairCount.pool).order_by(verdicts.desc(), PairCount.pool).limit(1)
        )
