"""Commands that start runs: run, rescore, and the imports of recorded answers, judgments and logs."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from arena_ui.cli import check, results, run_display
from arena_ui.cli.output import AsJson, note, print_json, warn
from arena_ui.cli.run_options import (
    Baselines,
    Batch,
    Bench,
    Budget,
    DryRun,
    Extractor,
    Fresh,
    InputFile,
    Judges,
    Limit,
    Margin,
    MaxTokens,
    Reasoning,
    Revision,
    Rule,
    RunId,
    Samples,
    Seed,
    Settings,
    Suite,
    System,
    Tags,
    Temperature,
    Template,
    template_of,
)

if TYPE_CHECKING:
    from arena.decisions.outcome import Outcome
    from arena.runs.planning.plan import Plan
    from arena.service import Service


def register(app: typer.Typer, imports: typer.Typer, exports: typer.Typer) -> None:
    app.command()(run)
    app.command()(check.check)
    app.command()(rescore)
    imports.command("answers")(import_answers)
    imports.command("judgments")(import_judgments)
    imports.command("log")(import_log)
    results.register(app, exports)


def run(
    model: Annotated[
        list[str], typer.Option(help="A configured model, openai/NAME or anthropic/NAME. Repeatable.")
    ],
    bench: Annotated[
        str | None, typer.Argument(metavar="BENCH", help="A catalogue name or a question file.")
    ] = None,
    suite: Suite = None,
    until_decided: Annotated[
        bool, typer.Option("--until-decided", help="Ask in a random order, and stop once the best is known.")
    ] = False,
    margin: Margin = 0.0,
    judge: Judges = None,
    baseline: Baselines = None,
    rule: Rule = None,
    template: Template = None,
    system: System = None,
    reasoning: Reasoning = None,
    temperature: Temperature = None,
    max_tokens: MaxTokens = None,
    samples: Samples = 1,
    limit: Limit = None,
    seed: Seed = 0,
    setting: Settings = None,
    budget: Budget = None,
    fresh: Fresh = False,
    extractor: Extractor = None,
    revision: Revision = None,
    tag: Tags = None,
    remark: Annotated[str | None, typer.Option("--note", help="A note to keep with the run.")] = None,
    batch: Batch = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Ask models a benchmark's questions and score them. With several models, also say which is best.

    BENCH is a name from `arena benchmarks`, or a question file.

    - `--until-decided` counts questions in the drawn order, however late their replies come. One that fails
      or gets no grade for any model counts for none. At most a model's `concurrency` of calls follow the
      deciding one. It takes no batches, and one worker does it all.
    - `--samples` uses distinct seeds, and temperature 0.7 where the benchmark's is 0. Grades are averaged.
    - `--limit` samples across subjects, and a larger one keeps the questions of a smaller.
    - `--extractor` shows that model only the unread replies, never the key. What it states must occur in the
      reply, and the rule then checks it. The rules `strict` and `official` take none.
    - `--fresh` always starts a new run, whose replies are the ones reused afterwards.
    - `--dry-run` counts the calls that are not stored yet. For an early stop it prices every question.
    """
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
        until_decided=until_decided,
        margin=margin,
    )
    if until_decided:
        check.decide(request, dry_run, as_json)
    else:
        _carry_out(lambda service: plan_runs(service, request, local=True), as_json, budget, dry_run, margin)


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
    """Aggregate an official tool's recorded judgments. No model is called.

    It makes a run for each model and judge in the file. Of repeated rows the last readable one counts, and a
    question with no row is `ungraded`.
    """
    from arena.runs.planning.recorded import plan_judgments
    from arena.runs.planning.request import settings_of
    from arena_benchmarks.records import Options

    options = Options(
        judges=[judge] if judge else (), baselines=baseline or (), settings=settings_of(setting)
    )
    _carry_out(lambda service: plan_judgments(service, bench, file, model, options), as_json)


def import_log(
    file: InputFile,
    model: Annotated[
        str | None, typer.Option(help="Pick one of the log's models, or name its only one.")
    ] = None,
    metric: Annotated[str | None, typer.Option(help="Which of the tool's metrics is the score.")] = None,
    as_json: AsJson = False,
) -> None:
    """Make runs from a log of lm-eval, Inspect, HELM, promptfoo or SWE-bench, or a folder of them.

    The score is the mean of the tool's verdicts. Where the log states another total, the run warns with both.
    Values from 0 to 1 become percentages. Unless `--metric` names another, the verdict is:

    - lm-eval: the first metric under the first filter. A reply that an API left out stays `empty`.
    - Inspect: the first scorer's. A partial answer is half, and epochs are samples.
    - HELM: the scenario's own accuracy or score, else exact match for choices, else F1, ROUGE-2 or
      quasi-exact match, over all splits and without perturbed copies.
    - promptfoo: a pass. Each provider and prompt is a run, and repeats are samples.
    - SWE-bench: resolved, which an empty patch is not. Its leaderboard counts errors as unresolved too, so a
      warning gives that figure.
    """
    from arena.runs.planning.logs import plan_logs

    _carry_out(lambda service: plan_logs(service, file, model, metric), as_json)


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
    margin: float = 0.0,
) -> None:
    from arena.decisions.outcome import of_runs
    from arena.runs.planning.estimate import estimate
    from arena.runs.start import run_to_end
    from arena.service import Service

    with Service() as service:
        plans = plan(service)
        if dry_run:
            return check.print_estimates(estimate(service, plans, budget), as_json)
        began = time.time()
        with run_display.live_progress() as progress:
            runs = run_to_end(service, plans, budget, progress)
        _print_outcome(of_runs(service, runs, margin), as_json)
    if all((run["finished_at"] or began) < began for run in runs):
        note(check.DONE_BEFORE)
    raise typer.Exit(0 if all(run["status"] == "done" for run in runs) else 1)


def _print_outcome(outcome: "Outcome", as_json: bool) -> None:
    runs = outcome.runs
    if as_json:
        print_json(outcome.as_json())
        for run in runs:
            if run["error"]:
                note(f"Run {run['id']} is {run['status']}: {run['error']}", "red")
        return
    run_display.print_runs(runs, decided=outcome.finding)
    if not outcome.finding:
        warn(outcome.warnings)
