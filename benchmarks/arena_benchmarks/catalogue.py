"""The benchmarks by name: ours, and those that other packages add through an entry point."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points

from arena_benchmarks.base import Benchmark
from arena_benchmarks.errors import InputError, unknown

GROUP = "arena.benchmarks"
BUILT_IN = {
    "starter": "starter:Starter",
    "starter-chat": "starter_chat:StarterChat",
    "math-500": "math_500:Math500",
    "ifeval": "ifeval:IFEval",
    "mmlu": "mmlu:MMLU",
    "mt-bench": "mt_bench:MTBench",
    "alpaca-eval": "alpaca_eval:AlpacaEval",
    "wildbench": "wildbench:WildBench",
    "arena-hard": "arena_hard:ArenaHard",
    "mmlu-pro": "mmlu_pro:MMLUPro",
    "c-eval": "c_eval:CEval",
    "cmmlu": "cmmlu:CMMLU",
    "gpqa": "gpqa:GPQA",
    "bbh": "bbh:BBH",
    "needle": "needle:Needle",
    "ruler": "ruler:Ruler",
    "longbench": "longbench:LongBench",
    "truthfulqa": "truthfulqa:TruthfulQA",
    "faithfulness": "faithfulness:Faithfulness",
    "harmbench": "harmbench:HarmBench",
    "air-bench": "air_bench:AirBench",
    "hhh": "hhh:HHH",
}

_QUICK = ("starter", "starter-chat")
_CORE = ("math-500", "ifeval", "mmlu", "mt-bench", "alpaca-eval")
# These need the user's own file or token, so no suite holds them.
_BY_REQUEST = ("faithfulness", "gpqa")
SUITES = {
    "quick": _QUICK,
    "core": _CORE,
    "full": tuple(name for name in BUILT_IN if name not in _QUICK + _BY_REQUEST),
}


@cache
def _entries() -> dict[str, EntryPoint]:
    entries = {
        name: EntryPoint(name, f"arena_benchmarks.{target}", GROUP) for name, target in BUILT_IN.items()
    }
    for entry in entry_points(group=GROUP):
        entries.setdefault(entry.name, entry)
    return entries


def names() -> list[str]:
    return list(_entries())


def find(name: str) -> type[Benchmark]:
    entry = _entries().get(name)
    if entry is None:
        raise InputError(unknown("benchmark", name, names()))
    try:
        return entry.load()
    except (ImportError, AttributeError) as error:
        raise InputError(f"The benchmark {name!r} could not be loaded from {entry.value}: {error}") from error
