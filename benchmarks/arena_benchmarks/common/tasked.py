"""What the benchmarks made of named tasks share."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from arena_benchmarks.errors import InputError, unknown
from arena_benchmarks.records import Estimate, Result, Setting
from arena_benchmarks.scoring import PERCENT
from arena_benchmarks.stats.macro import macro_mean

TASKS_SETTING = Setting("all", "the tasks to run, separated by commas")


def chosen_tasks(setting: str, known: Collection[str]) -> list[str]:
    names = list(known) if setting == "all" else [name.strip() for name in setting.split(",")]
    for name in names:
        if name not in known:
            raise InputError(unknown("task", name, known))
    return [name for name in known if name in names]


def mean_of_tasks(results: Iterable[Result], weights: Mapping[object, float]) -> Estimate:
    """The weighted mean of the tasks' own means, whatever their sizes. A task with no weight is left out."""
    scores: dict[object, list[tuple[str, float]]] = defaultdict(list)
    for result in results:
        if result.grade.score is not None and result.tags["task"] in weights:
            scores[result.tags["task"]].append((result.item_id, result.grade.score))
    if not scores:
        return Estimate(None, None, 0)
    return Estimate(*macro_mean(scores, weights, PERCENT))


def missing_tasks(scored: Collection[str], known: Collection[str]) -> list[str]:
    """The departure of a run whose mean leaves tasks out."""
    return [f"only {len(scored)} of the {len(known)} tasks were scored"] if len(scored) < len(known) else []
