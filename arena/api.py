"""The functions that `arena` exports. Each blocks until it is done, in a script or a notebook alike."""

from collections.abc import Sequence
from datetime import date
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from arena.decisions.compare import Comparison
from arena.decisions.compare import compare as compare_runs
from arena.decisions.outcome import Runs, carry_out
from arena.findings.document import FindingJson
from arena.job_kinds import Jobs, describe
from arena.jobs import ending, views
from arena.jobs.follow import finish_jobs
from arena.models.functions import Contestants
from arena.reports.history import history_report
from arena.reports.query import ReportQuery
from arena.reports.study.report import study_report
from arena.runs import archive, deletion, listing
from arena.runs.items import ItemView, list_items
from arena.runs.planning.request import RunRequest
from arena.runs.queries import find_pair, get_run
from arena.runs.start import Progress
from arena.runs.views import RunView, run_view
from arena.service import Service
from arena.studies import invitations, owning
from arena.studies.planning import StudyRequest, answer_file, plan_study


def run(
    benchmark: str | PathLike[str],
    models: Contestants,
    *,
    progress: Progress | None = None,
    **options: Any,
) -> Runs:
    """Run a catalogue benchmark or a question file, and return one run for each model.

    A model is a name, or a function that takes the messages and returns the text. A dict names functions.
    `options` are the fields of `POST /api/v1/runs`, such as `judge`, `samples`, `limit` and `budget`.
    `progress` is called now and then with the runs so far. Check each run's `status`: one that did not
    complete is returned too, and the same call resumes it.

    With several models, `result["decision"]` (of two) or `result["winner"]` (of more) says which is best,
    under a `margin` if one is given. `until_decided=True` stops asking as soon as that is known.
    """
    with Service() as service:
        request = RunRequest.of(benchmark=fspath(benchmark), models=service.models.named(models), **options)
        return carry_out(service, request, progress).as_list()


def compare(
    a: RunView | str, b: RunView | str, *, rule: str | None = None, margin: float = 0.0
) -> Comparison:
    """Decide whether run `b` is better than run `a`, or at most `margin` points worse. No model is called.

    Each is a run, its id, a tag, a model's name or `name@3f2a`.
    """
    with Service() as service:
        return compare_runs(service, *find_pair(service, _id(a), _id(b)), rule, margin)


def items(run: RunView | str, *, only: str | None = None) -> list[ItemView]:
    """A run's responses and verdicts. `only` is right, wrong, badly-formatted or an outcome."""
    with Service() as service:
        return list_items(service, get_run(service, _id(run)), only)[0]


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


def tag(run: RunView | str, *tags: str, remove: str | Sequence[str] = (), note: str | None = None) -> RunView:
    """Add tags to a run, take some off, or set its note. An empty note removes it."""
    with Service() as service:
        gone = [remove] if isinstance(remove, str) else remove
        return run_view(service, listing.tag_run(service, _id(run), tags, gone, note))


def delete(
    *runs: RunView | str,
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
        ids = list(map(_id, runs))
        return deletion.delete_any(service, ids, questions, pool, judge, import_id, preview=preview)


def export_run(run: RunView | str, path: str | PathLike[str]) -> archive.Exported:
    """Write a whole run to one JSON file, gzipped if its name ends in .gz. It holds no key."""
    with Service() as service:
        return archive.export_run(service, get_run(service, _id(run)), Path(path).expanduser())


def import_run(path: str | PathLike[str]) -> archive.Imported:
    """Load a file of `export_run`, and give the run and the command that repeats it. No model is called."""
    with Service() as service:
        return archive.import_run(service, Path(path).expanduser())


def report_history(model: str, *, benchmark: str | None = None) -> FindingJson:
    """A model's `runs` over its revisions, oldest first, each with its `change` and whether that is real."""
    with Service() as service:
        return history_report(service, ReportQuery(model=model, benchmark=benchmark, private=True)).as_json()


def list_jobs(*, limit: int = 1000) -> list[views.JobView]:
    """Runs, judging, audits and order tests, newest first."""
    with Service() as service:
        return views.list_jobs(service, limit=limit)[0]


def resume(*jobs: views.JobView | RunView | str, budget: float | None = None) -> Jobs:
    """Go on with jobs or runs that stopped short. `budget` is a new cap, on what was spent so far too."""
    with Service() as service:
        return describe(service, finish_jobs(service, list(map(_job_id, jobs)), budget))


def cancel(job: views.JobView | RunView | str) -> Jobs:
    """Stop a job or a run, whichever process is doing it."""
    with Service() as service:
        return describe(service, [ending.cancel(service, _job_id(job))])


def create_study(
    name: str,
    questions: str | PathLike[str] | None = None,
    models: Contestants = (),
    *,
    answer_files: Sequence[str | PathLike[str]] = (),
    dry_run: bool = False,
    **options: Any,
) -> owning.StudyView:
    """Make a blind study's answers, and open it. A `dry_run` only gives its size and its `estimate`.

    `options` are the fields of `POST /api/v1/studies`, such as `raters`, `question`, `scale` and `runs`.
    Where its `status` is still `preparing`, some answers failed, and the same call goes on with them.
    """
    with Service() as service:
        benchmark, named = questions and fspath(questions), service.models.named(models)
        request = StudyRequest.of(name=name, benchmark=benchmark, models=named, **options)
        plan = plan_study(service, request, True, [answer_file(fspath(file)) for file in answer_files])
        return owning.preview(service, plan) if dry_run else owning.create(service, plan, request.budget)


def invite_raters(study: str, *raters: str, site: str = invitations.USUAL_SITE) -> invitations.Invitations:
    """A link and a key for each rater. One who is invited already gets a new link."""
    with Service() as service:
        return invitations.invite(service, study, raters, site)


def revoke_rater(study: str, rater: str) -> owning.StudyView:
    """End a rater's link. Their votes stay."""
    with Service() as service:
        invitations.revoke(service, study, rater)
        return owning.status(service, study)


def study_status(name: str) -> owning.StudyView:
    """How many votes a study has, and from whom."""
    with Service() as service:
        return owning.status(service, name)


def open_study(name: str) -> owning.StudyView:
    """Go ahead without the answers that could not be made."""
    with Service() as service:
        return owning.open_study(service, name)


def close_study(name: str) -> owning.StudyView:
    """Take no more votes, and show the names to the raters."""
    with Service() as service:
        return owning.close(service, name)


def report_study(name: str) -> FindingJson:
    """Who won a study, and how far its raters agree."""
    with Service() as service:
        return study_report(service, name).as_json()


def _job_id(job: views.JobView | RunView | str) -> str:
    return job if isinstance(job, str) else str(job.get("job", job["id"]))


def _id(run: RunView | str) -> str:
    return run if isinstance(run, str) else run["id"]
