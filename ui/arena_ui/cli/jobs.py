"""Commands on jobs of every kind, and the one way in which a command waits for them."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from arena import wording
from arena_ui.cli import run_display
from arena_ui.cli.output import AsJson, note, print_json, print_table, say, status_line, warn

if TYPE_CHECKING:
    from arena.decisions.outcome import Outcome
    from arena.job_kinds import AnyRequest
    from arena.jobs.follow import Watch
    from arena.jobs.views import JobView
    from arena.service import Service
    from arena.store.jobs import Job


def register(app: typer.Typer, imports: typer.Typer, exports: typer.Typer) -> None:
    for command in (jobs, resume, cancel):
        app.command()(command)


def jobs(
    limit: Annotated[int, typer.Option(min=1, max=10_000, help="How many to list.")] = 30,
    as_json: AsJson = False,
) -> None:
    """List runs, decisions, judging, audits and order tests, newest first."""
    from arena.jobs.views import list_jobs
    from arena.service import Service

    with Service() as service:
        page, total = list_jobs(service, limit=limit)
    if as_json:
        print_json({"jobs": page, "total": total})
    else:
        _print_jobs(page) if page else say("No jobs yet. `arena run` and `arena judge` start them.")


def resume(
    job_ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Jobs or runs.")],
    budget: Annotated[
        float | None,
        typer.Option(
            metavar="USD", help="A new cap, on what was spent so far too.", show_default="the old one"
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Go on with jobs that stopped short. Nothing that is stored is paid for again."""
    from arena.decisions.ci import exit_status
    from arena.decisions.outcome import of_job
    from arena.findings.document import Finding
    from arena.job_kinds import describe, job_id_of, result_of
    from arena.jobs.follow import finish_jobs
    from arena.service import Service
    from arena_ui.report.terminal import print_report

    with Service() as service:
        with watching(service) as watch:
            ended = finish_jobs(service, [job_id_of(service, one) for one in job_ids], budget, watch)
        found = describe(service, ended)
        if len(ended) == 1 and ended[0].kind == "decision":
            outcome = of_job(service, ended[0])
            print_json({**outcome.as_json(), **found}) if as_json else print_decision(outcome)
            if outcome.finding and ended[0].settings["is_check"]:
                exit_with(exit_status(outcome.finding.figures), ended[0])
        elif as_json:
            print_json(found)
        else:
            run_display.print_runs(found["runs"]) if found["runs"] else _print_jobs(found["jobs"])
            for result in (result_of(service, job) for job in ended if job.status == "done"):
                if isinstance(result, Finding):
                    print_report(result)
    exit_unless_done(ended)


def cancel(
    job_id: Annotated[str, typer.Argument(metavar="ID", help="A job or a run.")], as_json: AsJson = False
) -> None:
    """Stop a job. `arena resume` goes on with it."""
    from arena.job_kinds import describe, job_id_of
    from arena.jobs import ending
    from arena.service import Service

    with Service() as service:
        found = describe(service, [ending.cancel(service, job_id_of(service, job_id))])
    print_json(found) if as_json else _print_jobs(found["jobs"])


def do(service: "Service", request: "AnyRequest") -> "Job":
    """For a request that makes one job."""
    from arena.job_kinds import plan_jobs
    from arena.jobs.follow import do_jobs

    with watching(service) as watch:
        return do_jobs(service, plan_jobs(service, request, local=True), request.budget, watch)[0]


@contextmanager
def watching(service: "Service") -> Iterator["Watch"]:
    from arena.decisions.progress import standing
    from arena.jobs.views import job_view, progress_words

    def lines(job: "Job") -> list[str]:
        more = standing(service, job) if job.kind == "decision" else []
        return [f"{job.title}: {progress_words(job_view(service, job))}", *more]

    with status_line() as status:
        yield lambda going: status("\n".join(line for job in going for line in lines(job)))


def print_decision(outcome: "Outcome") -> None:
    from arena_ui.report.terminal import print_report

    if outcome.finding:
        print_report(outcome.finding)
    run_display.print_run_table(outcome.runs)


def exit_with(status: int, job: "Job") -> None:
    if job.status != "done":
        note(f"Job {job.id} is {job.status}. {job.error or ''}", "red")
    raise typer.Exit(status)


def exit_unless_done(ended: Sequence["Job"]) -> None:
    if unfinished := [job for job in ended if job.status != "done"]:
        for job in unfinished:
            note(f"Error: job {job.id} is {job.status}. {job.error or ''}", "red")
        raise typer.Exit(1)


def _print_jobs(views: Sequence["JobView"]) -> None:
    rows = (
        [
            job["id"],
            time.strftime("%Y-%m-%d %H:%M", time.localtime(job["created_at"])),
            job["title"],
            job["status"],
            f"{job['done'] - job['failed']:,} of {job['total']:,}",
            wording.dollars(job["spent_usd"]),
        ]
        for job in views
    )
    print_table(["Job", "Date", "What", "Status", "Done", "Spent"], rows)
    warn(warning for job in views for warning in job["warnings"])
