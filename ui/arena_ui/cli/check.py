"""Commands that ask only until they can decide: `arena check`, and `arena run --until-decided`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from arena_ui.cli import jobs, run_display
from arena_ui.cli import run_options as flags
from arena_ui.cli.output import AsJson, note, print_json

if TYPE_CHECKING:
    from arena.runs.planning.estimate import Estimates
    from arena.runs.planning.request import RunRequest

DONE_BEFORE = "This was done before, so nothing was asked or paid for again."


def check(
    model: Annotated[str, typer.Option(help="The model to test.")],
    against: Annotated[str, typer.Option(metavar="RUN|TAG|MODEL", help="The baseline. A run is not asked.")],
    bench: Annotated[
        str | None, typer.Argument(metavar="BENCH", help="A catalogue name or a question file.")
    ] = None,
    suite: flags.Suite = None,
    margin: flags.Margin = 0.0,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML here.")] = None,
    summary: Annotated[
        Path | None,
        typer.Option(metavar="FILE", envvar="GITHUB_STEP_SUMMARY", help="Add a Markdown summary to this."),
    ] = None,
    judge: flags.Judges = None,
    baseline: flags.Baselines = None,
    rule: flags.Rule = None,
    template: Annotated[str | None, typer.Option(help="A name, or a file that holds {question}.")] = None,
    system: flags.System = None,
    reasoning: flags.Reasoning = None,
    temperature: flags.Temperature = None,
    max_tokens: flags.MaxTokens = None,
    samples: flags.Samples = 1,
    limit: flags.Limit = None,
    seed: flags.Seed = 0,
    setting: flags.Settings = None,
    budget: flags.Budget = None,
    fresh: flags.Fresh = False,
    extractor: flags.Extractor = None,
    revision: flags.Revision = None,
    tag: flags.Tags = None,
    dry_run: flags.DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Test whether a model got worse, stopping early. Exits 0 if not, 3 if so, and 4 if undecided."""
    from arena.decisions.plan import CheckRequest
    from arena.runs.planning.request import settings_of

    request = CheckRequest.of(
        benchmark=bench,
        suite=suite,
        model=model,
        against=against,
        margin=margin,
        judge=judge,
        baseline=baseline,
        rule=rule,
        template=template and flags.template_of(template),
        system=system,
        reasoning=reasoning,
        temperature=temperature,
        max_tokens=max_tokens,
        samples=samples,
        limit=limit,
        seed=seed,
        settings=settings_of(setting),
        budget=budget,
        fresh=fresh,
        extractor=extractor,
        revision=revision,
        tags=tag,
    )
    decide(request, dry_run, as_json, junit, summary)


def decide(
    request: "RunRequest",
    dry_run: bool,
    as_json: bool,
    junit: Path | None = None,
    summary: Path | None = None,
) -> None:
    from arena.decisions import ci
    from arena.decisions.outcome import estimate_request, of_job
    from arena.service import Service

    with Service() as service:
        if dry_run:
            print_estimates(estimate_request(service, request, local=True), as_json)
            return
        ci.require_writable(junit, summary)
        began = time.time()
        job = jobs.do(service, request)
        outcome = of_job(service, job)
    print_json(outcome.as_json()) if as_json else jobs.print_decision(outcome)
    if (job.finished_at or began) < began:
        note(DONE_BEFORE)
    if outcome.finding and job.settings["is_check"]:
        ci.write(outcome.finding, junit, summary)
        jobs.exit_with(ci.exit_status(outcome.finding.figures), job)
    jobs.exit_unless_done([job])


def print_estimates(found: "Estimates", as_json: bool) -> None:
    print_json({"runs": [], **found}) if as_json else run_display.print_estimates(found)
