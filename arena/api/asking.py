"""Making runs: by asking models, or from what was recorded."""

from collections.abc import Callable, Mapping, Sequence
from os import fspath
from typing import Unpack, cast

from arena.api.options import AskingOptions, File, RunName, RunOptions, ScoringOptions, id_of, path_of
from arena.decisions import ci
from arena.decisions.gate import Gate
from arena.decisions.outcome import Runs, carry_out, estimate_request
from arena.decisions.plan import CheckRequest
from arena.findings.document import Finding, FindingJson
from arena.models.functions import Contestants
from arena.runs.planning import estimate as estimating
from arena.runs.planning.recorded import plan_answers, plan_judgments, plan_rescore
from arena.runs.planning.request import RunRequest
from arena.runs.queries import get_run
from arena.runs.start import Progress, run_to_end
from arena.runs.views import RunView
from arena.service import Service
from arena_benchmarks.records import Options


class Checked(FindingJson, Gate):
    runs: list[RunView]


def run(
    benchmark: File | None = None,
    models: Contestants = (),
    *,
    progress: Progress | None = None,
    **options: Unpack[RunOptions],
) -> Runs:
    """Run a catalogue benchmark or a question file, and return one run for each model.

    A model is a name, or a function that takes the messages and returns the text. A dict names functions.
    `options` are the flags of `arena run`, such as `judge` and `budget`, or `suite` in place of a benchmark.
    `progress` is called now and then with the runs so far. Check each run's `status`: one that did not
    complete is returned too, and the same call resumes it.

    With several models, `result["decision"]` (of two) or `result["winner"]` (of more) says which is best,
    under a `margin` if one is given. `until_decided=True` stops asking as soon as that is known.
    """
    with Service() as service:
        return carry_out(service, _request(service, benchmark, models, options), progress).as_list()


def check(
    benchmark: File | None = None,
    model: str | Callable[..., object] | None = None,
    against: RunName | None = None,
    *,
    junit: File | None = None,
    summary: File | None = None,
    **options: Unpack[AskingOptions],
) -> Checked:
    """Test whether `model` is worse than a run, a tag or a model, asking only until that is known.

    `options` are those of `run`, such as `margin` and `budget`, and `suite` in place of a benchmark.
    `junit` and `summary` name files for JUnit XML and Markdown. The result's `decision` says how it went.
    """
    asked = {"benchmark": benchmark and fspath(benchmark), "against": against and id_of(against), **options}
    files = [path_of(path) if path else None for path in (junit, summary)]
    ci.require_writable(*files)
    with Service() as service:
        request = CheckRequest.of(model=service.models.named(model) if model else None, **asked)
        outcome = carry_out(service, request)
    ci.write(cast(Finding[Gate], outcome.finding), *files)
    return cast(Checked, outcome.as_json())


def estimate(
    benchmark: File | None = None,
    models: Contestants = (),
    *,
    against: RunName | None = None,
    answers: File | None = None,
    **options: Unpack[RunOptions],
) -> estimating.Estimates:
    """A dry run of `run`; with `against`, of `check`; with `answers`, of `import_answers`."""
    with Service() as service:
        if answers is not None:
            request = RunRequest.of(models=models, **options)
            plan = plan_answers(
                service, fspath(benchmark or ""), path_of(answers), request.models[0], request.options(), True
            )
            return estimating.estimate(service, [plan], request.budget)
        request = _request(service, benchmark, models, options)
        if against is not None:
            request = CheckRequest.of(against=id_of(against), **request.model_dump(exclude_unset=True))
        return estimate_request(service, request, local=True)


def import_answers(benchmark: File, path: File, model: str, **options: Unpack[ScoringOptions]) -> RunView:
    """Score recorded answers. Only a judge, if the benchmark needs one, is called."""
    request = RunRequest.of(models=model, **options)
    with Service() as service:
        plan = plan_answers(service, fspath(benchmark), path_of(path), model, request.options(), local=True)
        return run_to_end(service, [plan], request.budget)[0]


def import_judgments(
    benchmark: str,
    path: File,
    model: str | None = None,
    *,
    judge: str | None = None,
    baseline: str | Sequence[str] = (),
    settings: Mapping[str, str] | None = None,
) -> list[RunView]:
    """Make a run for each model in an official tool's recorded judgments. No model is called."""
    baselines = [baseline] if isinstance(baseline, str) else baseline
    options = Options(judges=[judge] if judge else (), baselines=baselines, settings=settings or {})
    with Service() as service:
        return run_to_end(service, plan_judgments(service, benchmark, path_of(path), model, options))


def rescore(
    run: RunName, *, rule: str | None = None, extractor: str | None = None, budget: float | None = None
) -> RunView:
    """Score a run's stored replies again, as a new run. Only an extractor, if one is named, is called."""
    with Service() as service:
        plan = plan_rescore(service, get_run(service, id_of(run)), rule, extractor)
        return run_to_end(service, [plan], budget)[0]


def _request(
    service: Service, benchmark: File | None, models: Contestants, options: RunOptions
) -> RunRequest:
    named = service.models.named(models)
    return RunRequest.of(benchmark=benchmark and fspath(benchmark), models=named, **options)
