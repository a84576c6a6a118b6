"""Commands that start runs: run, rescore, and the imports of recorded answers and judgments."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from arena_ui.cli import results, run_display
from arena_ui.cli.output import AsJson, note, print_json, warn
from arena_ui.cli.run_options import (
    Baselines,
    Batch,
    Bench,
    Budget,
    DryRun,
    Extractor,
    InputFile,
    Judges,
    Limit,
    Rule,
    RunId,
    Settings,
    template_of,
)

if TYPE_CHECKING:
    from arena.runs.planning.plan import Plan
    from arena.runs.views import RunView
    from arena.service import Service
    from arena.store.runs import Run


def register(app: typer.Typer, imports: typer.Typer, exports: typer.Typer) -> None:
    app.command()(run)
    app.command()(rescore)
    imports.command("answers")(import_answers)
    imports.command("judgments")(import_judgments)
    results.register(app, exports)


def run(
    model: Annotated[
        list[str], typer.Option(help="A configured model, openai/NAME or anthropic/NAME. Repeatable.")
    ],
    bench: Annotated[
        str | None, typer.Argument(metavar="BENCH", help="A catalogue name or a question file.")
    ] = None,
    suite: Annotated[str | None, typer.Option(help="Run a set of benchmarks: quick, core or full.")] = None,
    judge: Judges = None,
    baseline: Baselines = None,
    rule: Rule = None,
    template: Annotated[
        list[str] | None,
        typer.Option(help="A name, or a file that holds {question}. Repeat it to compare them."),
    ] = None,
    system: Annotated[str | None, typer.Option(help="The system prompt.")] = None,
    reasoning: Annotated[
        str | None, typer.Option(help="The effort: none, minimal, low, medium, high, xhigh or max.")
    ] = None,
    temperature: Annotated[float | None, typer.Option(help="In place of the benchmark's own.")] = None,
    max_tokens: Annotated[
        int | None, typer.Option(help="The limit for each reply, reasoning included.")
    ] = None,
    samples: Annotated[int, typer.Option(help="Answers per question. Known answers go by majority.")] = 1,
    limit: Limit = None,
    seed: Annotated[int, typer.Option(help="For --limit and --samples.")] = 0,
    setting: Settings = None,
    budget: Budget = None,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Ask again instead of reusing stored replies.")
    ] = False,
    extractor: Extractor = None,
    revision: Annotated[str | None, typer.Option(help="What the model is now, such as a checkpoint.")] = None,
    tag: Annotated[list[str] | None, typer.Option(help="A label to find the run by. Repeatable.")] = None,
    remark: Annotated[str | None, typer.Option("--note", help="A note to keep with the run.")] = None,
    batch: Batch = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Ask models a benchmark's questions and score them. With two models, also compare them."""
    from arena.runs.planning.plan import plan_runs
    from arena.runs.planning.request import RunRequest, settings_of

    request = RunRequest.of(
        benchmark=bench,
        suite=suite,
        models=model,
        judge=judge,
        baseline=baseline,
        rule=rule,
        template=[template_of(name) for name in template or ()],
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
        note=remark,
        batch=batch,
    )
    _carry_out(lambda service: plan_runs(service, request, local=True), as_json, budget, dry_run)


def import_answers(
    bench: Bench,
    file: InputFile,
    model: Annotated[str, typer.Option(help="Whose answers these are. It need not be configured.")],
    rule: Rule = None,
    judge: Judges = None,
    baseline: Baselines = None,
    limit: Limit = None,
    setting: Settings = None,
    extractor: Extractor = None,
    budget: Budget = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Score recorded answers. Only a judge, if the benchmark needs one, is called."""
    from arena.runs.planning.recorded import plan_answers
    from arena.runs.planning.request import RunRequest, settings_of

    given = {"rule": rule, "judge": judge, "baseline": baseline, "limit": limit, "budget": budget}
    options = RunRequest.of(
        models=model, settings=settings_of(setting), extractor=extractor, **given
    ).options()
    _carry_out(
        lambda service: [plan_answers(service, bench, file, model, options, local=True)],
        as_json,
        budget,
        dry_run,
    )


def import_judgments(
    bench: Annotated[
        str, typer.Argument(metavar="BENCH", help="mt-bench, alpaca-eval, wildbench or arena-hard.")
    ],
    file: InputFile,
    model: Annotated[
        str | None, typer.Option(help="Pick one of the file's models, or name its only one.")
    ] = None,
    judge: Annotated[str | None, typer.Option(help="Who judged, where the file does not say.")] = None,
    baseline: Baselines = None,
    setting: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Aggregate an official tool's recorded judgments. No model is called."""
    from arena.runs.planning.recorded import plan_judgments
    from arena.runs.planning.request import settings_of
    from arena_benchmarks.records import Options

    options = Options(
        judges=[judge] if judge else (), baselines=baseline or (), settings=settings_of(setting)
    )
    _carry_out(lambda service: plan_judgments(service, bench, file, model, options), as_json)


def rescore(
    run_id: RunId,
    rule: Rule = None,
    extractor: Extractor = None,
    budget: Budget = None,
    as_json: AsJson = False,
) -> None:
    """Score a run's stored replies again, as a new run. Only an extractor, if one is named, is called."""
    from arena.runs.planning.recorded import plan_rescore
    from arena.runs.queries import get_run

    _carry_out(
        lambda service: [plan_rescore(service, get_run(service, run_id), rule, extractor)], as_json, budget
    )


def _carry_out(
    plan: Callable[["Service"], list["Plan"]],
    as_json: bool,
    budget: float | None = None,
    dry_run: bool = False,
) -> None:
    from arena.runs.start import run_to_end
    from arena.service import Service

    with Service() as service:
        plans = plan(service)
        if dry_run:
            return _print_estimates(service, plans, as_json)
        began = time.time()
        with run_display.live_progress() as progress:
            runs = run_to_end(service, plans, budget, progress)
        _print_outcome(service, runs, as_json)
    if all((run["finished_at"] or began) < began for run in runs):
        note("This was done before, so nothing was asked or paid for again.")
    raise typer.Exit(0 if all(run["status"] == "done" for run in runs) else 1)


def _print_estimates(service: "Service", plans: list["Plan"], as_json: bool) -> None:
    from arena.runs.planning.estimate import estimate

    found = estimate(service, plans)
    print_json({"runs": [], **found}) if as_json else run_display.print_estimates(found)


def _print_outcome(service: "Service", runs: list["RunView"], as_json: bool) -> None:
    from arena.runs.protocol import mismatch_warnings
    from arena.runs.queries import get_run

    stored = [get_run(service, run["id"]) for run in runs]
    has_templates = len({run["template"] for run in runs}) > 1
    outcome: dict[str, Any] = {"runs": runs, "warnings": [] if has_templates else mismatch_warnings(stored)}
    is_pair = len(runs) == 2 and runs[0]["benchmark"] == runs[1]["benchmark"] and stored[0].source == "asked"
    if is_pair and all(run["status"] == "done" and run["n"] for run in runs):
        outcome |= _comparison(service, stored)
    if as_json:
        print_json(outcome)
        for run in runs:
            if run["error"]:
                note(f"Run {run['id']} is {run['status']}: {run['error']}", "red")
        return
    run_display.print_runs(runs)
    if has_templates:
        run_display.print_sensitivity(runs)
    if "comparison" in outcome:
        run_display.print_comparison(outcome["comparison"])
    else:
        warn(outcome["warnings"])


def _comparison(service: "Service", runs: list["Run"]) -> dict[str, Any]:
    from arena.decisions.compare import compare
    from arena.errors import InputError

    try:
        return {"comparison": compare(service, runs[0], runs[1])}
    except InputError as error:  # the runs themselves are done, and must still be shown
        warn([str(error)])
        return {}
