"""Finds runs by their model, benchmark, tag, status and date, and labels them with tags and notes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

from sqlalchemy import func, select
from sqlmodel import col
from typing_extensions import TypedDict

from arena.errors import InputError
from arena.jobs.views import STATUSES as JOB_STATUSES
from arena.runs import queries, words
from arena.runs.protocol import mismatch_warnings
from arena.runs.views import RunView, run_view
from arena.service import Service
from arena.store.jobs import ACTIVE, Job
from arena.store.runs import Run
from arena_benchmarks.errors import unknown

STATUSES = (*JOB_STATUSES, "partial")
LONGEST_TAG, LONGEST_NOTE = 100, 2000


@dataclass(frozen=True, slots=True)
class RunFilter:
    """A name alone lists all its versions, and `name@3f2a` just that one."""

    model: str | None = None
    benchmark: str | None = None
    tag: str | None = None
    status: str | None = None
    since: str | None = None
    search: str | None = None  # words that must all occur in what the list shows of a run

    def chosen(self) -> dict[str, str]:
        return {one.name: value for one in fields(self) if (value := getattr(self, one.name))}


@dataclass(frozen=True, slots=True)
class Stock:
    """What there is to filter."""

    total: int
    going: int
    short: int  # ended before they were done
    models: list[str]
    benchmarks: list[str]
    tags: list[str]


class RunList(TypedDict):
    runs: list[RunView]  # newest first
    total: int  # that pass the filters
    warnings: list[str]


def list_runs(service: Service, only: RunFilter, offset: int = 0, limit: int | None = 50) -> RunList:
    page, total = matching(service, only, offset, limit)
    views = [run_view(service, run) for run in page]
    return RunList(runs=views, total=total, warnings=mismatch_warnings(page))


def matching(
    service: Service, only: RunFilter, offset: int = 0, limit: int | None = None
) -> tuple[list[Run], int]:
    """A page of runs, newest first, and how many pass in all."""
    status = (only.status or "").strip().lower()
    if status and status not in STATUSES:
        raise InputError(unknown("status", status, STATUSES))
    query = select(Run).order_by(*queries.NEWEST_FIRST)
    if only.since:
        query = query.where(col(Run.created_at) >= _time_of(only.since))
    with service.store.read() as session:
        if not only.chosen():
            total = session.scalar(select(func.count()).select_from(Run)) or 0
            return list(session.scalars(query.offset(offset).limit(limit))), total
        runs = list(session.scalars(query))
    if only.model:
        runs = queries.named(runs, only.model, queries.version_of)
    if only.benchmark:
        runs = queries.named(runs, only.benchmark, queries.set_version_of)
    tag = (only.tag or "").strip()
    runs = [run for run in runs if (not tag or tag in run.tags) and status in ("", run.status)]
    if wanted := (only.search or "").casefold().split():
        runs = [run for run in runs if all(map(_searched(run).__contains__, wanted))]
    return runs[offset:][:limit], len(runs)


def _searched(run: Run) -> str:
    names = [run.id, f"{run.model}@{run.version[:8]}", f"{run.benchmark}@{run.set_version[:8]}", run.revision]
    graders = [run.protocol.get("rule"), *run.options.get("judges", ()), *run.options.get("baselines", ())]
    return " ".join(filter(None, [*names, *graders, *run.tags, run.note, run.status])).casefold()


def stock(service: Service) -> Stock:
    query = select(col(Run.model), col(Run.benchmark), col(Run.tags), col(Job.status)).join(Job)
    with service.store.read() as session:
        rows = session.execute(query).all()
    return Stock(
        total=len(rows),
        going=sum(row.status in ACTIVE for row in rows),
        short=sum(row.status not in (*ACTIVE, "done") for row in rows),
        models=sorted({row.model for row in rows}),
        benchmarks=sorted({row.benchmark for row in rows}),
        tags=sorted({tag for row in rows for tag in row.tags}),
    )


def _time_of(text: str) -> float:
    try:
        return datetime.fromisoformat(text.strip()).timestamp()
    except (ValueError, OverflowError, OSError):
        raise InputError(
            f"Cannot read the date {text[:40]!r}. Write it like 2026-08-14, or 2026-08-14T09:30."
        ) from None


def as_rows(runs: Iterable[RunView]) -> list[dict[str, Any]]:
    """For a spreadsheet."""
    return [_row(run) for run in runs]


def _row(run: RunView) -> dict[str, Any]:
    view: dict[str, Any] = dict(run)
    low, high = run["interval"] or (None, None)
    date = datetime.fromtimestamp(run["created_at"]).astimezone().isoformat(timespec="seconds")
    what = ("benchmark", "set_version", "model", "version", "revision", "status", "metric", "score")
    return {
        "id": run["id"],
        "date": date,
        **{name: view[name] for name in what},
        "low": low,
        "high": high,
        "n": run["n"],
        "failed": run["counts"]["failed"],
        "cost_usd": words.total_usd(run),
        "spent_usd": run["cost"]["spent_usd"],
        "reused": run["reused"],
        "served": ", ".join(run["served"]),
        "tags": ", ".join(run["tags"]),
        "note": run["note"],
        "grading": words.grading(run),
    }


def clean_tags(tags: Iterable[str]) -> list[str]:
    cleaned = list(dict.fromkeys(tag.strip() for tag in tags))
    for tag in cleaned:
        if not 0 < len(tag) <= LONGEST_TAG or not tag.isprintable():
            raise InputError(f"A tag is one line of 1 to {LONGEST_TAG} characters, not {tag[:40]!r}.")
    return cleaned


def tag_run(
    service: Service,
    run_id: str,
    add: Sequence[str] = (),
    remove: Sequence[str] = (),
    note: str | None = None,
) -> Run:
    """An empty note removes the run's note, and None leaves it."""
    add, remove = clean_tags(add), clean_tags(remove)
    if len(note or "") > LONGEST_NOTE:
        raise InputError(f"A note has at most {LONGEST_NOTE:,} characters.")
    run = queries.get_run(service, run_id)
    with service.store.write() as session:
        run = session.get_one(Run, run.id, with_for_update={"key_share": True, "of": Run})
        if absent := [tag for tag in remove if tag not in run.tags]:
            raise InputError(unknown(f"tag of run {run.id}", absent[0], run.tags))
        run.tags = [tag for tag in dict.fromkeys([*run.tags, *add]) if tag not in remove]
        if note is not None:
            run.note = note.strip() or None
    return queries.get_run(service, run_id)
