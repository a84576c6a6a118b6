"""Inspect: a .json log, or the .eval archive of the same content."""

import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from backports.zstd.zipfile import ZipFile

from arena_benchmarks.logs import log
from arena_benchmarks.logs.log import Entry, Layout, Log
from arena_benchmarks.records import ACCEPTED, Item
from arena_judges.chat import Finish, Usage

TOOL = "inspect"
HEADERS = ("header.json", "_journal/start.json")  # an eval that did not end has only the second
_WORDS = {"c": 1.0, "p": 0.5, "i": 0.0, "n": 0.0, "yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_FINISHES: dict[str, Finish] = {"max_tokens": "length", "model_length": "length", "content_filter": "refusal"}


class _Message(Layout):
    role: str = "assistant"
    content: str | list[dict[str, Any]] = ""

    @property
    def text(self) -> str:
        if isinstance(self.content, str):
            return self.content
        return "\n".join(str(part["text"]) for part in self.content if "text" in part)


class _Choice(Layout):
    message: _Message
    stop_reason: str = "stop"


class _Usage(Layout):
    input_tokens: int = 0
    output_tokens: int = 0
    total_tokens: int = 0
    input_tokens_cache_read: int | None = None
    input_tokens_cache_write: int | None = None
    reasoning_tokens: int | None = None
    total_cost: float | None = None

    def counted(self) -> Usage:
        """Whether input_tokens holds the cached ones differs by provider and version. The total tells."""
        read, written = self.input_tokens_cache_read or 0, self.input_tokens_cache_write or 0
        apart = self.total_tokens >= self.input_tokens + self.output_tokens + read + written
        inputs = self.input_tokens + (read + written) * apart
        return Usage(inputs, self.output_tokens, read, self.reasoning_tokens or 0)


class _Output(Layout):
    choices: list[_Choice] = []
    error: str | None = None


class _Score(Layout):
    value: Any = None
    answer: str | None = None
    explanation: str | None = None


class _Sample(Layout):
    id: str
    epoch: int = 1
    input: str | list[_Message]
    choices: list[str] | None = None
    target: str | list[str] = ""
    output: _Output = _Output()
    scores: dict[str, _Score] | None = None
    metadata: dict[str, Any] | None = None
    model_usage: dict[str, _Usage] = {}
    error: dict[str, Any] | None = None
    attachments: dict[str, str] = {}

    def resolved(self, text: str) -> str:
        return self.attachments.get(text.removeprefix("attachment://"), text)


class _Dataset(Layout):
    samples: int | None = None


class _Eval(Layout):
    task: str
    model: str
    created: datetime | None = None
    task_version: str | None = None
    task_args: dict[str, Any] = {}
    dataset: _Dataset = _Dataset()
    model_generate_config: dict[str, Any] = {}


class _Plan(Layout):
    steps: list[dict[str, Any]] = []
    config: dict[str, Any] = {}


class _Total(Layout):
    name: str
    scorer: str | None = None
    metrics: dict[str, dict[str, Any]] = {}


class _Results(Layout):
    scores: list[_Total] = []


class _Header(Layout):
    status: str = "started"
    eval: _Eval
    plan: _Plan = _Plan()
    results: _Results | None = None
    samples: list[Any] | None = None


def read_json(name: str, document: Any) -> Iterator[Log]:
    header = _Header.read(document, name)
    samples = enumerate(header.samples or (), 1)
    yield _log(header, (_Sample.read(sample, f"{name}, sample {at}") for at, sample in samples))


def read_archive(name: str, archive: ZipFile) -> Iterator[Log]:
    members = dict.fromkeys(archive.namelist())  # a sample that was written again counts once
    header = _Header.read(json.loads(archive.read(next(filter(members.__contains__, HEADERS)))), name)
    files = (member for member in members if member.startswith("samples/") and member.endswith(".json"))
    yield _log(header, (_Sample.read(json.loads(archive.read(file)), f"{name}, {file}") for file in files))


def _log(header: _Header, samples: Iterable[_Sample]) -> Log:
    about = header.eval
    by_key = {(sample.id, sample.epoch): _entry(sample, about.model) for sample in samples}
    # Samples are logged as they end. Shorter ids first puts numbers in order.
    entries = [by_key[key] for key in sorted(by_key, key=lambda key: (len(key[0]), key))]
    stated = {}
    for total in header.results.scores if header.results else ():
        mean = total.metrics.get("accuracy") or total.metrics.get("mean") or {}
        name = total.name if total.scorer in (None, total.name) else f"{total.scorer}/{total.name}"
        stated[name] = mean.get("value")
    solvers = [step.get("solver") for step in header.plan.steps]
    ended = f"The eval's status is {header.status!r}, so it holds only the samples that ended first."
    return Log(
        TOOL,
        about.task.rpartition("/")[2],
        about.model,
        entries,
        log.seconds(about.created),
        log.generation_in(about.model_generate_config, header.plan.config),
        log.settings_in({**about.task_args, "task version": about.task_version, "solver": solvers}),
        log.numbers(stated),
        about.dataset.samples,
        [ended] * (header.status != "success"),
    )


def _entry(sample: _Sample, model: str) -> Entry:
    asked = sample.input
    if not isinstance(asked, str):
        asked = next((message.text for message in reversed(asked) if message.role == "user"), "")
    targets = [sample.target] if isinstance(sample.target, str) else sample.target
    item = Item(
        sample.id,
        sample.resolved(asked),
        next(iter(targets), None) or None,
        sample.choices or (),
        log.tags_in(sample.metadata or {}),
        {ACCEPTED: targets} if len(targets) > 1 else {},
    )
    scores, choice = sample.scores or {}, next(iter(sample.output.choices), None)
    entry = Entry(item, _values(scores), error=sample.output.error)
    if used := sample.model_usage.get(model):  # a grader's tokens stand under its own name
        entry.usage, entry.cost_usd = used.counted(), used.total_cost
    if sample.error:
        entry.error = str(sample.error.get("message") or "The sample failed.")
    if choice and choice.stop_reason == "model_length" and not entry.usage.output_tokens:
        entry.error = "The prompt is over the model's context limit."
    elif choice:
        entry.reply = log.reply_of(
            sample.resolved(choice.message.text), _FINISHES.get(choice.stop_reason, "stop")
        )
    if first := next(iter(scores.values()), None):
        entry.extracted = first.answer or None
        if first.explanation and first.explanation != (choice and choice.message.text):
            entry.detail = {"explanation": sample.resolved(first.explanation)}
    return entry


def _values(scores: dict[str, _Score]) -> dict[str, float]:
    values: dict[str, Any] = {}
    for scorer, score in scores.items():
        if isinstance(score.value, dict):
            values |= {f"{scorer}/{name}": _value(value) for name, value in score.value.items()}
        else:
            values[scorer] = _value(score.value)
    return log.numbers(values)


def _value(value: Any) -> Any:
    return _WORDS.get(value.lower(), value) if isinstance(value, str) else value
