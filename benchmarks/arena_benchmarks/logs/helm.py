"""HELM and MedHELM: scenario_state.json, with per_instance_stats.json and perhaps run_spec.json beside it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from arena_benchmarks.errors import InputError
from arena_benchmarks.logs import files, log
from arena_benchmarks.logs.log import Entry, Layout, Log
from arena_benchmarks.records import ACCEPTED, Item
from arena_judges.chat import Usage

TOOL = "helm"
STATE, STATS = "scenario_state.json", "per_instance_stats.json"
_BOOKKEEPING = re.compile(
    r"^(num_|finish_reason|training_|inference_|batch_size|prompt_truncated|max_prob|logprob)|@\d+$"
)
# The log does not name its main metric. A scenario's own comes before those that every run has.
_PREFERRED = (
    r"accuracy$|^math_equiv|^final_number|correctness$|^(?!f1|bert)\w+_score$",
    r"^f1_score$",
    r"^rouge_2$",
    r"^quasi_exact_match$",
)


class _Text(Layout):
    text: str = ""


class _Reference(Layout):
    output: _Text
    tags: list[str] = []


class _Instance(Layout):
    id: str
    input: _Text
    references: list[_Reference] = []
    split: str | None = None
    perturbation: Any = None


class _Completion(_Text):
    finish_reason: dict[str, Any] | None = None


class _Result(Layout):
    success: bool = False
    completions: list[_Completion] = []
    error: str | None = None
    request_datetime: datetime | None = None


class _Request(Layout):
    instance: _Instance
    train_trial_index: int = 0
    reference_index: int | None = None  # set where each option is scored by likelihood
    output_mapping: dict[str, str] | None = None
    result: _Result | None = None


class _State(Layout):
    adapter_spec: dict[str, Any]
    request_states: list[_Request]


class _Name(Layout):
    name: str


class _Stat(Layout):
    name: _Name
    mean: float | None = None


class _Stats(Layout):
    instance_id: str
    train_trial_index: int = 0
    perturbation: Any = None
    stats: list[_Stat] = []


def read(path: Path, document: Any) -> Iterator[Log]:
    state = _State.read(document, path.name)
    spec, stats = state.adapter_spec, _stats(path)
    is_choice = str(spec.get("method")).startswith("multiple_choice")
    requests: dict[tuple[str, int], list[_Request]] = defaultdict(list)
    for request in state.request_states:
        if not request.instance.perturbation:
            requests[request.instance.id, request.train_trial_index].append(request)
    entries = [_entry(own, stats[key], is_choice) for key, own in requests.items()]
    warnings = []
    if any(request.instance.perturbation for request in state.request_states):
        warnings.append("Perturbed copies of the questions are left out, as in HELM's main score.")
    if len({entry.item.tags.get("split") for entry in entries}) > 1:
        warnings.append("The score covers every split. HELM publishes one: see the scores by split.")
    dates = [log.seconds(each.result.request_datetime) for each in state.request_states if each.result]
    settings = {"method": spec.get("method"), "few-shot": spec.get("max_train_instances")}
    model = log.text_of(spec["model"]) if spec.get("model") else None
    date = max(filter(None, dates), default=None)
    yield Log(
        TOOL,
        _task(path) or log.unnamed_task(entries),
        model,
        entries,
        date,
        log.generation_in(spec),
        log.settings_in(settings),
        warnings=warnings,
    )


def _stats(path: Path) -> dict[tuple[str, int], dict[str, float]]:
    file = files.beside(path, STATS)
    if file is None:
        raise InputError(
            f"{path.name} holds no verdicts: HELM keeps them in {STATS}. Put that beside it, or zip the two."
        )
    stats: dict[tuple[str, int], dict[str, float]] = defaultdict(dict)
    for at, written in enumerate(files.load(file) or (), 1):
        row = _Stats.read(written, f"{file.name}, row {at}")
        if not row.perturbation:  # each of a run's metrics writes a row of its own
            stats[row.instance_id, row.train_trial_index] |= log.numbers(
                {s.name.name: s.mean for s in row.stats}
            )
    return stats


def _task(path: Path) -> str:
    """A run is named SCENARIO:ARGUMENTS, with its model among them. So is its folder."""
    file, folder = files.beside(path, "run_spec.json"), path.absolute().parent.name
    name = _Name.read(files.load(file), file.name).name if file else folder if "model=" in folder else ""
    return re.sub(r"[:,]?\bmodel(_deployment)?=[^,]*", "", name)


def _entry(requests: list[_Request], stats: dict[str, float], is_choice: bool) -> Entry:
    first = requests[0]
    instance, options = first.instance, log.in_order(first.output_mapping or {})
    right = [reference.output.text for reference in instance.references if "correct" in reference.tags]
    right = [letter for letter, text in options.items() if text in right] or right
    item = Item(
        instance.id,
        instance.input.text,
        next(iter(right), None),
        list(options.values()),
        {"split": instance.split} if instance.split else {},
        {ACCEPTED: right} if len(right) > 1 else {},
    )
    preferred = (_PREFERRED[0], "^exact_match$") if is_choice else _PREFERRED

    def rank(name: str) -> int:
        return next((at for at, wanted in enumerate(preferred) if re.search(wanted, name)), len(preferred))

    names = sorted((name for name in stats if not _BOOKKEEPING.search(name)), key=rank)
    entry = Entry(item, {name: stats[name] for name in names})
    counts = stats.get("num_prompt_tokens"), stats.get("num_output_tokens")
    inputs, outputs = (None if count is None else round(count) for count in counts)
    entry.usage = Usage(inputs, outputs)
    for result in (request.result or _Result() for request in requests):
        if not result.success:
            entry.error = result.error or "The request failed."
    if first.result and first.result.completions and first.reference_index is None:
        completion = first.result.completions[0]
        # A choice is asked for with a limit of a token or so, which every reply reaches.
        is_cut = (completion.finish_reason or {}).get("reason") == "length" and not is_choice
        entry.reply = log.reply_of(completion.text, "length" if is_cut else "stop")
    return entry
