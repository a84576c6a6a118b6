"""Stored runs and jobs: finding, comparing, moving and deleting them."""

from collections.abc import Sequence
from datetime import date

from arena.api.options import File, RunName, id_of, path_of
from arena.decisions.compare import Comparison
from arena.decisions.compare import compare as compare_runs
from arena.job_kinds import Jobs, describe, job_id_of
from arena.jobs import ending, views
from arena.jobs.follow import finish_jobs
from arena.runs import archive, deletion, listing, queries
from arena.runs.items import Export, ItemView, export_rows, list_items, open_item
from arena.runs.views import RunView, run_view
from arena.service import Service
from arena_benchmarks.files.write import write_rows


def compare(a: RunName, b: RunName, *, rule: str | None = None, margin: float = 0.0) -> Comparison:
    """Decide whether run `b` is better than run `a`, or at most `margin` points worse. No model is called.

    Each is a run, its id, a tag, a model's name or `name@3f2a`.
    """
    with Service() as service:
        return compare_runs(service, *queries.find_pair(service, id_of(a), id_of(b)), rule, margin)


def get_run(run: RunName) -> RunView:
    """A run as it stands now."""
    with Service() as service:
        return run_view(service, queries.get_run(service, id_of(run)))


def items(run: RunName, *, only: str | None = None, item: str | None = None) -> list[ItemView]:
    """A run's responses and verdicts. `only` is right, wrong, badly-formatted or an outcome.

    `item` is a question's id, and gives its results with the calls behind them.
    """
    with Service() as service:
        stored = queries.get_run(service, id_of(run))
        return list_items(service, stored, only)[0] if item is None else open_item(service, stored, item)


def export_results(run: RunName, path: File, what: Export = "items") -> int:
    """Write a run's items, answers or judgments, in the format of the file's ending, and count the rows."""
    with Service() as service:
        return write_rows(path_of(path), export_rows(service, queries.get_run(service, id_of(run)), what))


def list_runs(
    *,
    model: str | None = None,
    benchmark: str | None = None,
    tag: str | None = None,
    status: str | None = None,
    since: str | date | None = None,
    limit: int | None = None,
) -> list[RunView]:
    """Newest first. A name lists all its versions, and `name@3f2a` just that one."""
    only = listing.RunFilter(model, benchmark, tag, status, str(since) if since else None)
    with Service() as service:
        return listing.list_runs(service, only, limit=limit)["runs"]


def tag(run: RunName, *tags: str, remove: str | Sequence[str] = (), note: str | None = None) -> RunView:
    """Add tags to a run, take some off, or set its note. An empty note removes it."""
    with Service() as service:
        gone = [remove] if isinstance(remove, str) else remove
        return run_view(service, listing.tag_run(service, id_of(run), tags, gone, note))


def delete(
    *runs: RunName,
    questions: str | None = None,
    pool: str | None = None,
    judge: str | None = None,
    import_id: str | None = None,
    preview: bool = False,
) -> deletion.Deletion | deletion.PoolDeletion:
    """Delete runs, an uploaded question set, or a pool, or only one judge's verdicts or one import in it.

    With `preview`, nothing goes, and `warnings` says what depends on it. Money spent stays counted.
    """
    with Service() as service:
        ids = list(map(id_of, runs))
        return deletion.delete_any(service, ids, questions, pool, judge, import_id, preview=preview)


def export_run(run: RunName, path: File) -> archive.Exported:
    """Write a whole run to one JSON file, gzipped if its name ends in .gz. It holds no key."""
    with Service() as service:
        return archive.export_run(service, queries.get_run(service, id_of(run)), path_of(path))


def import_run(path: File) -> archive.Imported:
    """Load a file of `export_run`, and give the run and the command that repeats it. No model is called."""
    with Service() as service:
        return archive.import_run(service, path_of(path))


def list_jobs(*, limit: int = 1000) -> list[views.JobView]:
    """Runs, judging, audits and order tests, newest first."""
    with Service() as service:
        return views.list_jobs(service, limit=limit)[0]


def resume(*jobs: views.JobView | RunName, budget: float | None = None) -> Jobs:
    """Go on with jobs or runs that stopped short. `budget` is a new cap, on what was spent so far too."""
    with Service() as service:
        return describe(service, finish_jobs(service, [_job_id(service, job) for job in jobs], budget))


def cancel(job: views.JobView | RunName) -> Jobs:
    """Stop a job or a run, whichever process is doing it."""
    with Service() as service:
        return describe(service, [ending.cancel(service, _job_id(service, job))])


def _job_id(service: Service, job: views.JobView | RunName) -> str:
    return job_id_of(service, job if isinstance(job, str) else job["id"])
