"""What must be equal for two scores to be comparable, and how two runs differ in it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from arena.models.prompting import joined
from arena.settings.models import ModelSettings
from arena.store.runs import Run
from arena_benchmarks.base import Benchmark
from arena_benchmarks.errors import first_few
from arena_benchmarks.retired import with_status

LABELS = {
    "version": "benchmark version",
    "questions": "questions (their choice, wording, key or rubric)",
    "files": "data files",
    "answers": "source of the answers",
    "template": "template",
    "system": "system prompt",
    "temperature": "temperature",
    "top_p": "top-p",
    "max_tokens": "token limit",
    "reasoning": "reasoning setting",
    "extra_body": "extra request fields",
    "samples": "number of samples",
    "rule": "rule",
    "extractor": "extractor",
    "judges": "judge",
    "judge_settings": "judge's settings",
    "judge_versions": "judge's version",
    "baselines": "baseline",
    "baseline_versions": "baseline's version",
    "settings": "settings",
    "metric": "metric",
    "dropped": "settings that a provider left out",
}
GENERATION = ("template", "system", "temperature", "top_p", "max_tokens", "reasoning")
CHECKSUMS = ("questions", "files")
# Only the names that both runs have count. Another key reports the rest, as "settings" does another mode.
BY_NAME = ("files", "judge_versions", "baseline_versions")
LONGEST_SHOWN = 60


def describe(benchmark: Benchmark, set_id: str, judges: Sequence[str], asked: bool) -> dict[str, Any]:
    options = benchmark.options
    sampling = benchmark.request(()).sampling
    per_item = options.temperature is None and not benchmark.is_own_temperature(
        benchmark.sampling.temperature
    )
    protocol = {
        "version": benchmark.version,
        "questions": set_id,
        "files": dict(benchmark.data.checksums),
        "answers": "asked" if asked else "recorded",
        "template": benchmark.template,
        "system": benchmark.system if options.system is None else options.system,
        "temperature": None if per_item else sampling.temperature,
        "top_p": sampling.top_p,
        "max_tokens": sampling.max_tokens,
        "reasoning": sampling.reasoning,
        "samples": options.samples,
        "rule": benchmark.rule or None,
        "judges": list(judges),
        "baselines": list(options.baselines),
        # A file's content is in the checksums; where it lay makes no difference.
        "settings": {
            name: benchmark.setting(name) for name, kind in benchmark.settings.items() if not kind.is_path
        },
    }
    return protocol if asked else {name: value for name, value in protocol.items() if name not in GENERATION}


def added_by_settings(
    described: dict[str, Any], model: ModelSettings | None, judges: Sequence[ModelSettings]
) -> dict[str, Any]:
    """What arena.toml adds to the requests is part of the protocol too."""
    of_judges = [
        f"{name}={value}"
        for judge in judges
        for name, value in (
            {"reasoning": judge.reasoning, "revision": judge.revision} | judge.extra_body | judge.prompting
        ).items()
        if value is not None
    ]
    if model is None:
        return {"judge_settings": of_judges}
    reasoning = described["reasoning"] or model.reasoning
    own = model.prompting | ({"system": joined(model.system, described["system"])} if model.system else {})
    return {"judge_settings": of_judges, "reasoning": reasoning, "extra_body": model.extra_body} | own


def departures(benchmark: Benchmark, judges: Sequence[str], asked: bool) -> list[str]:
    found = benchmark.departures()
    if not benchmark.published:
        return found
    if not asked:
        found.append("the answers were recorded elsewhere, with settings that cannot be checked")
    official = benchmark.official_judges
    if benchmark.needs_judge and (len(judges) != 1 or judges[0] not in official):
        found.append(
            f"the official judge is {with_status(official[0])}"
            if official
            else "no judge is the official one"
        )
    return found


def versions_called(run: Run) -> dict[str, dict[str, str]]:
    """Of its judges and baselines, which may have changed behind their names."""
    names = {"judge": run.options.get("judges", ()), "baseline": run.protocol.get("asked_baselines", ())}
    return {
        f"{role}_versions": found
        for role, own in names.items()
        if (found := {name: run.identities[name][:8] for name in own if name in run.identities})
    }


def of_run(run: Run) -> dict[str, Any]:
    """With what only the results could show, once the run has ended."""
    return (
        {"extractor": None}
        | versions_called(run)
        | run.protocol
        | {name: run.summary[name] for name in ("dropped", "metric") if run.summary}
    )


def differing(first: Run, second: Run) -> list[str]:
    """The keys of LABELS in which the two differ."""
    a, b = of_run(first), of_run(second)

    def differs(name: str) -> bool:
        if name == "judge_versions" and any(a.get(key) != b.get(key) for key in ("judges", "judge_settings")):
            return False  # those say how
        if name in BY_NAME:
            return any(a[name][key] != b[name][key] for key in a[name].keys() & b[name].keys())
        return bool(a[name] != b[name])

    return [name for name in LABELS if name in a and name in b and differs(name)]


def differences(first: Run, second: Run, *but_for: str) -> list[str]:
    """Each as a phrase, such as: judge (gpt-4 against local)."""
    a, b = of_run(first), of_run(second)
    return [
        LABELS[name] + ("" if name in CHECKSUMS else f" ({show(a[name])} against {show(b[name])})")
        for name in differing(first, second)
        if name not in but_for
    ]


def mismatch_warnings(runs: Iterable[Run]) -> list[str]:
    """For runs that are to be ranked together: one for each way of differing from a benchmark's first."""
    firsts: dict[str, Run] = {}
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for run in runs:
        if found := differences(firsts.setdefault(run.benchmark, run), run):
            alike[run.benchmark, "; ".join(found)].append(_named(run))
    return [
        f"On {benchmark}, {_named(firsts[benchmark])} and {first_few(others)} differ in: {found}."
        for (benchmark, found), others in alike.items()
    ]


def _named(run: Run) -> str:
    return f"run {run.id} of {run.model}"


def show(value: Any) -> str:
    if isinstance(value, dict):
        value = [f"{name}={setting}" for name, setting in value.items()]
    if isinstance(value, list):
        return ", ".join(value) or "none"
    if isinstance(value, str) and (" " in value or "\n" in value):
        return repr(value if len(value) <= LONGEST_SHOWN else value[:LONGEST_SHOWN] + "…")
    return "default" if value is None else str(value)
