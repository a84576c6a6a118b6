"""`arena study ...` and `arena report study`."""

import shlex
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

import arena
from arena import wording
from arena_ui.cli import housekeeping, jobs, reports
from arena_ui.cli.output import AsJson, note, print_json, print_table, say, warn
from arena_ui.cli.run_options import Batch, DryRun, Limit

if TYPE_CHECKING:
    from arena.studies.owning import StudyView

Name = Annotated[str, typer.Argument(metavar="NAME", help="The study, and the pool of its votes.")]
studies = typer.Typer(help="Have a few people compare answers blind.", no_args_is_help=True)


def register(app: typer.Typer, imports: typer.Typer, exports: typer.Typer) -> None:
    app.add_typer(studies, name="study")


@studies.command()
def create(
    name: Name,
    file: Annotated[
        str | None, typer.Argument(metavar="FILE", help="The questions. By default, the first run's.")
    ] = None,
    model: Annotated[list[str] | None, typer.Option(help="A contestant to ask. Repeatable.")] = None,
    run: Annotated[list[str] | None, typer.Option(metavar="ID", help="A run as a contestant.")] = None,
    answers: Annotated[
        list[str] | None, typer.Option(metavar="[NAME=]FILE", help="An answer file as a contestant.")
    ] = None,
    raters: Annotated[int, typer.Option(metavar="K", help="How many people rate each pair.")] = 2,
    question: Annotated[str | None, typer.Option(help="What the raters are asked.")] = None,
    scale: Annotated[
        str, typer.Option(help="Or, on single answers, pass-fail or a range such as 1-5.")
    ] = "pairwise",
    limit: Limit = None,
    max_tokens: Annotated[int | None, typer.Option(help="The limit for each reply.")] = None,
    invited_only: Annotated[
        bool, typer.Option("--invited-only", help="Else any key with the scope vote may rate.")
    ] = False,
    hold_minutes: Annotated[float, typer.Option(help="Then an unrated pair returns to the queue.")] = 10,
    budget: Annotated[float | None, typer.Option(help="Spend at most this many USD.")] = None,
    batch: Batch = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Show the cost, make the answers once, and open the study. Repeat it to go on where it stopped.

    FILE may also be a judged benchmark of one turn, or be left out where a run gives the questions. A judged
    run on the same file makes the same calls, so each reuses the other's. An answer that is empty, cut off or
    gives its model away is rated as it is, and you are warned of the last.

    Each pair goes to different people, on alternate sides. The least rated go first, in an order that rotates
    over prompts and contestants, so a study that is cut short is still even. A late vote counts unless
    someone else has taken its place. A skipped pair goes to the others, and comes back only if its rater
    asks. A key is always one rater, and the site's vote limits and cleaning do not apply.
    """
    from arena.service import Service
    from arena.studies import owning
    from arena.studies.planning import StudyRequest, answer_file, plan_study
    from arena_ui.cli.run_display import print_estimates

    request = StudyRequest.of(
        name=name,
        benchmark=file,
        models=model,
        runs=run,
        raters=raters,
        question=question,
        scale=scale,
        limit=limit,
        max_tokens=max_tokens,
        invited_only=invited_only,
        hold_minutes=hold_minutes,
        budget=budget,
        batch=batch,
    )
    with Service() as service:
        plan = plan_study(service, request, local=True, files=list(map(answer_file, answers or ())))
        view = owning.preview(service, plan)
        if (cost := view["estimate"]) and not dry_run:
            note(owning.cost_words(cost))
            with jobs.watching(service) as watch:
                view = {**owning.create(service, plan, budget, watch), "estimate": cost}
    if cost and dry_run and not as_json:
        print_estimates(cost)
    _show(view, as_json)
    if view["status"] == "preparing":
        note(f"Error: {view['job'] and view['job']['error']}", "red")
        raise typer.Exit(1)
    if view["status"] == "open" and not as_json:
        say(f"Next: arena study invite {shlex.quote(name)} RATER..., and arena serve")


@studies.command()
def invite(
    name: Name,
    raters: Annotated[list[str], typer.Argument(metavar="RATER...", help="Their names.")],
    site: Annotated[str, typer.Option(metavar="URL", help="Where raters reach this Arena.")] = reports.SITE,
    as_json: AsJson = False,
) -> None:
    """Print a link for each rater. One who is invited already gets a new link, and keeps their votes."""
    made = arena.invite_raters(name, *raters, site=site)
    if as_json:
        return print_json(made)
    for one in made["invitations"]:
        say(f"{one['name']}{' (their old link no longer works)' * one['renewed']}: {one['link']}")
    return note("Each link is a key, and is shown only now. Send it to its rater alone.")


@studies.command()
def revoke(
    name: Name, rater: Annotated[str, typer.Argument(metavar="RATER")], as_json: AsJson = False
) -> None:
    """End a rater's link. Their votes stay."""
    _show(arena.revoke_rater(name, rater), as_json)


@studies.command()
def status(name: Name, as_json: AsJson = False) -> None:
    """How many votes a study has, and from whom."""
    _show(arena.study_status(name), as_json)


@studies.command("list")
def list_studies(as_json: AsJson = False) -> None:
    """List the studies, newest first."""
    from arena.service import Service
    from arena.studies import owning

    with Service() as service:
        found = owning.list_studies(service)
    said = "\n".join(study["conclusion"] for study in found["studies"])
    print_json(found) if as_json else say(said or "No studies yet. `arena study create` makes one.")


@studies.command("open")
def open_study(name: Name, as_json: AsJson = False) -> None:
    """Go ahead without the answers that could not be made."""
    _show(arena.open_study(name), as_json)


@studies.command()
def close(name: Name, as_json: AsJson = False) -> None:
    """Take no more votes, and show the names to the raters. It cannot be opened again."""
    _show(arena.close_study(name), as_json)


@studies.command()
def delete(name: Name, yes: housekeeping.Yes = False, as_json: AsJson = False) -> None:
    """Delete a study with its answers and votes, and end its raters' links. Paid replies are still reused."""
    housekeeping.confirm_deletion(partial(arena.delete_study, name), yes, as_json)


@reports.reports.command("study")
def report(
    name: Name, html: reports.Html = None, site: reports.Site = reports.SITE, as_json: AsJson = False
) -> None:
    """Who won a study, and how far its raters agree.

    The `winner` beats each other contestant at the 5% level, by the test of `arena compare` on each prompt's
    mean vote. A tie is half a win. `more_votes`, on new prompts, would show the leader's lead 80% of the time
    if it is real. `lost` has the prompts on which each is below the middle of the scale. `alpha` is
    Krippendorff's: nominal, or interval for grades. Its interval resamples prompts.

    A rater `stands_out` if they favour a side at the 0.2% level. So does one whose agreement beyond chance is
    under half of that among the others, and below it at the 1% level, which takes three raters and ten shared
    prompts. Their votes count, and a warning gives the result without them.
    """
    from arena.reports.study.report import study_report
    from arena.service import Service
    from arena_ui.report.terminal import print_report

    with Service() as service:
        found = study_report(service, name)
    reports.write_html(found, html, site)
    print_json(found.as_json()) if as_json else print_report(found)


def _show(view: "StudyView", as_json: bool) -> None:
    if as_json:
        return print_json(view)
    say(view["conclusion"])
    say(f"{wording.count(view['prompts'], 'prompt')} of {view['benchmark']}: {', '.join(view['models'])}")
    if view["raters"]:
        rows = (
            [one["name"] + " (revoked)" * one["revoked"], one["voter"], one["votes"], one["skipped"]]
            for one in view["raters"]
        )
        print_table(["Rater", "Voter", "Votes", "Skipped"], rows)
    return warn(view["warnings"])
