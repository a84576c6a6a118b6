"""Makes finished runs from other tools' logs. No model is called."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

from arena.errors import InputError
from arena.runs import item_sets, rows, sources
from arena.runs.planning.plan import Plan, Prepared, plan_run
from arena.runs.planning.recorded import priced
from arena.runs.queries import finished_runs
from arena.runs.start import start_runs
from arena.runs.views import RunView, run_view
from arena.service import Service
from arena.store.encoding import digest
from arena.store.runs import Run
from arena_benchmarks.errors import unknown
from arena_benchmarks.logs.log import Log
from arena_benchmarks.logs.logged import Logged, graded
from arena_benchmarks.logs.reading import read_logs
from arena_judges.chat import Reply


def import_log(
    path: str | PathLike[str], model: str | None = None, *, metric: str | None = None
) -> list[RunView]:
    """Import a log of lm-eval, Inspect, HELM, promptfoo or SWE-bench, with the tool's own verdicts.

    `path` may be a folder or zip file of logs. `model` picks one of several models, or names the only one.
    `metric` picks the tool's metric that is the score. A log that was imported before gives the same runs.
    """
    with Service() as service:
        return store_logs(service, Path(path).expanduser(), model, metric)


def store_logs(service: Service, path: Path, model: str | None, metric: str | None) -> list[RunView]:
    return [run_view(service, run) for run in start_runs(service, plan_logs(service, path, model, metric))]


def plan_logs(service: Service, path: Path, model: str | None, metric: str | None) -> list[Plan]:
    logs, model = read_logs(path), (model or "").strip() or None
    named = {log.model for log in logs if log.model}
    if model and len(named) > 1:
        if model not in named:
            raise InputError(unknown(f"model in {path.name}", model, named))
        logs = [log for log in logs if log.model == model]
    if not model and not all(log.model for log in logs):
        raise InputError(f"{path.name} does not say which model answered. Name it with --model.")
    return [_plan(service, log, model or log.model or "", metric) for log in logs]


def _date(service: Service, run: Run, logged: float | None) -> float:
    """The log's, but just after its earlier imports, so that one under another metric is the newer run."""
    if logged is None:
        return run.created_at
    dates = (one.created_at for one in finished_runs(service, run.benchmark) if one.model == run.model)
    return max((date + 0.001 for date in dates if 0 <= date - logged < 1), default=logged)


def _plan(service: Service, log: Log, model: str, metric: str | None) -> Plan:
    recording = graded(log, metric)
    items, benchmark = recording.items, Logged(recording.options)
    # Under the tool's name, so that its "mmlu" is not ranked together with ours.
    source = sources.Source(f"{log.tool}:{log.task}", Logged.name)
    prepared = Prepared(
        source, benchmark, items, item_sets.checksum(items), [], [], warnings=recording.warnings
    )
    run = plan_run(service, prepared, model, "log").run
    run.departures = benchmark.departures()
    run.protocol = run.protocol | dict(log.generation) | {"settings": {**log.settings, "tool": log.tool}}
    run.total, run.created_at = len(recording.results), _date(service, run, log.date)
    positions = {item.id: position for position, item in enumerate(items)}
    results = []
    for entry, result in zip(log.entries, recording.results, strict=True):
        # A call that failed used nothing, where any other's missing count is unknown.
        paid = [priced(service, model, Reply("", usage=entry.usage, cost_usd=entry.cost_usd))]
        if entry.error and entry.usage.input_tokens is None and entry.cost_usd is None:
            paid = []
        reply = next(iter(recording.replies.get((result.item_id, result.sample), ())), None)
        reply = reply and replace(reply, cost_usd=paid[0].cost_usd if paid else None)
        results.append(rows.result_row(run.id, positions[result.item_id], result, reply, paid, None))
    content = [
        digest([row[name] for name in ("item_id", "score", "response", "model_usd")]) for row in results
    ]
    run.fingerprint = digest([run.fingerprint, run.protocol, log.date, content])
    return Plan(run, items, results=results)
