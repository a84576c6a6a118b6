"""The functions that `arena` exports. Each blocks until it is done, in a script or a notebook alike."""

from collections.abc import Sequence
from os import PathLike, fspath
from typing import Any

from arena.decisions.compare import Comparison
from arena.decisions.compare import compare as compare_runs
from arena.runs.items import ItemView, list_items
from arena.runs.planning.plan import plan_runs
from arena.runs.planning.request import RunRequest
from arena.runs.queries import get_run
from arena.runs.start import Progress, run_to_end
from arena.runs.views import RunView
from arena.service import Service


def run(
    benchmark: str | PathLike[str],
    models: str | Sequence[str],
    *,
    progress: Progress | None = None,
    **options: Any,
) -> list[RunView]:
    """Run a catalogue benchmark or a question file, and return one run for each model.

    `options` are the fields of `POST /api/v1/runs`, such as `judge`, `samples`, `limit` and `budget`.
    `progress` is called now and then with the runs so far. Check each run's `status`: one that did not
    complete is returned too, and the same call resumes it.
    """
    request = RunRequest.of(benchmark=fspath(benchmark), models=models, **options)
    with Service() as service:
        return run_to_end(service, plan_runs(service, request, local=True), request.budget, progress)


def compare(
    a: RunView | str, b: RunView | str, *, rule: str | None = None, margin: float = 0.0
) -> Comparison:
    """Decide whether run `b` is better than run `a`, or at most `margin` points worse. No model is called."""
    with Service() as service:
        return compare_runs(service, get_run(service, _id(a)), get_run(service, _id(b)), rule, margin)


def items(run: RunView | str, *, only: str | None = None) -> list[ItemView]:
    """A run's responses and verdicts. `only` is right, wrong, badly-formatted or an outcome."""
    with Service() as service:
        return list_items(service, get_run(service, _id(run)), only)[0]


def _id(run: RunView | str) -> str:
    return run if isinstance(run, str) else run["id"]
