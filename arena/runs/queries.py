"""Reads runs and their results. Nothing here calls a model."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from statistics import fmean
from typing import Any

from sqlalchemy import Row, func, select
from sqlmodel import col

from arena.errors import InputError, NotFound
from arena.runs import item_sets, rows, sources
from arena.service import Service
from arena.store.jobs import ACTIVE, Job
from arena.store.runs import Run, RunResult
from arena.versions import Version, pick
from arena_benchmarks.base import Benchmark
from arena_benchmarks.records import Item, Options, Recording, Result
from arena_judges.chat import Reply

IN_ORDER = (col(RunResult.position), col(RunResult.sample), col(RunResult.part))
NEWEST_FIRST = (col(Run.created_at).desc(), col(Run.id))
REPLIES_AT_ONCE = 16  # they may be long
_PIECE_CHARACTERS, _ROW_CHARACTERS = 1_000_000, 4000  # the second stands for a row's question and grade
_GRADE = ("item_id", "sample", "part", "outcome", "score", "correct", "extracted", "facts")


def get_run(service: Service, run_id: str) -> Run:
    with service.store.read() as session:
        run = session.get(Run, run_id) if run_id.isascii() and run_id.isalnum() else None
    if run is None:
        raise NotFound(f"There is no run {run_id!r}. `arena runs` lists them.")
    return run


def find_run(
    service: Service, text: str, benchmark: str | None = None, rather_not: Version | None = None
) -> Run:
    """The run that an id, a tag or a model's name means, tried in that order.

    A tag means its newest complete run. A model means its newest version that has a complete run, or the one
    that `name@3f2a` picks, and of that the newest run, a whole one before a sample. Either means a run
    of the version `rather_not` only where it has no other.
    """
    with suppress(NotFound):
        run = get_run(service, text)
        if benchmark and not named([run], benchmark, set_version_of):
            raise InputError(f"Run {run.id} is of {run.benchmark}, not of {benchmark}.")
        return run
    runs = [run for run in finished_runs(service) if run.status == "done"]
    runs = named(runs, benchmark, set_version_of) if benchmark else runs
    others = [run for run in runs if version_of(run) != rather_not]
    if tagged := next((run for run in [*others, *runs] if text in run.tags), None):
        return tagged
    if own := of_version(service, others, text) or of_version(service, runs, text):
        return min(own, key=lambda run: (bool(run.options.get("limit")), run.source == "rescored"))
    on = f" on {benchmark}" if benchmark else ""
    raise NotFound(
        f"There is no run {text!r}, nor a complete one{on} with that tag or model. `arena runs` lists them."
    )


def find_pair(service: Service, a: str, b: str) -> tuple[Run, Run]:
    """As `find_run`. A tag or a model is looked for on the other's benchmark."""
    for_a, for_b = find_run(service, a), find_run(service, b)
    if for_a.id != a:
        return find_run(service, a, for_b.benchmark), for_b
    return for_a, for_b if for_b.id == b else find_run(service, b, for_a.benchmark)


def version_of(run: Run) -> Version:
    return Version(run.model, run.version)


def set_version_of(run: Run) -> Version:
    return Version(run.benchmark, run.set_version)


def named(runs: Sequence[Run], text: str, version: Callable[[Run], Version]) -> list[Run]:
    """Those of the version that `name@3f2a` picks, or of every version of a name."""
    found = pick(text, list(map(version, runs)))
    return [run for run in runs if version(run).name == text or version(run) == found]


def of_version(service: Service, runs: Sequence[Run], model: str) -> list[Run]:
    """Those of the version that `name@3f2a` picks, or of a name's newest among them."""
    present = set(map(version_of, runs))
    version = pick(model, [one for one in model_versions(service) if one in present])
    return [run for run in runs if version_of(run) == version]


def model_versions(service: Service) -> list[Version]:
    """Of all that have a run, oldest first."""
    both = col(Run.model), col(Run.version)
    with service.store.read() as session:
        rows = session.execute(select(*both).group_by(*both).order_by(func.min(Run.created_at)))
        return [Version(*row) for row in rows]


def runs_of(service: Service, jobs: Sequence[Job]) -> list[Run]:
    of_job = select(Run).order_by(col(Run.created_at))
    with service.store.read() as session:
        return [run for job in jobs for run in session.scalars(of_job.filter_by(job_id=job.id))]


def finished_runs(service: Service, benchmark: str | None = None) -> list[Run]:
    """Newest first. They have ended, but only those whose status is `done` are complete."""
    query = select(Run).join(Job).where(col(Job.status).not_in(ACTIVE)).order_by(*NEWEST_FIRST)
    with service.store.read() as session:
        return list(session.scalars(query.where(col(Run.benchmark) == benchmark) if benchmark else query))


def benchmark_of(run: Run) -> Benchmark:
    return sources.build(run.kind, Options(**run.options))


def load_items(service: Service, run: Run) -> list[Item]:
    return list(item_sets.load(service, run.set_id).values())


def result_rows(service: Service, run: Run, *more: str) -> Iterator[Row[Any]]:
    """The grade's columns, and any more that are named, streamed in order. Memory does not grow."""
    columns = (getattr(RunResult, name) for name in dict.fromkeys((*_GRADE, *more)))
    query = select(*columns).where(col(RunResult.run_id) == run.id).order_by(*IN_ORDER)
    at_once = 1000 if {"response", "detail"}.isdisjoint(more) else REPLIES_AT_ONCE
    with service.store.read() as session:
        yield from session.connection().execute(query, execution_options={"yield_per": at_once})


def load_results(service: Service, run: Run) -> list[Result]:
    return [rows.result_of(row) for row in result_rows(service, run)]


def in_pieces(service: Service, run: Run, *more: str) -> Iterator[tuple[dict[int, Item], list[Row[Any]]]]:
    """The rows with their replies, a few whole questions at a time, and those questions by position."""

    def piece() -> tuple[dict[int, Item], list[Row[Any]]]:
        return item_sets.load(service, run.set_id, {row.position for row in held}), held

    held: list[Row[Any]] = []
    size = 0
    for row in result_rows(service, run, "position", "response", "detail", *more):
        if size > _PIECE_CHARACTERS and row.position != held[-1].position:
            yield piece()
            held, size = [], 0
        held.append(row)
        size += _ROW_CHARACTERS + len(row.response or "")
    if held:
        yield piece()


def load_recording(service: Service, run: Run) -> Recording:
    return recording_of(
        run, load_items(service, run), result_rows(service, run, "response", "reply", "detail")
    )


def recording_of(run: Run, items: Sequence[Item], stored: Iterable[Row[Any]]) -> Recording:
    replies: dict[tuple[str, int], list[Reply]] = defaultdict(list)
    results = []
    for row in stored:
        results.append(rows.result_of(row, row.detail))
        reply = rows.reply_of(row)
        if reply is not None and len(replies.get((row.item_id, row.sample), ())) == row.part:
            replies[row.item_id, row.sample].append(reply)
    return Recording(items, dict(replies), results, run.model, Options(**run.options))


def scores_by_question(benchmark: Benchmark, results: Sequence[Result]) -> dict[str, float]:
    scores: dict[str, list[float]] = defaultdict(list)
    for result in benchmark.reduce(results):
        if result.grade.score is not None:
            scores[result.item_id].append(result.grade.score)
    return {item_id: fmean(values) for item_id, values in scores.items()}


def question_scores(service: Service, run: Run) -> dict[str, float]:
    """One score per scored question: the majority of its samples, or else their mean."""
    return scores_by_question(benchmark_of(run), load_results(service, run))
