"""lm-eval: samples_TASK_DATE.jsonl, and results_DATE.json beside it, which names the model and settings."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from pydantic import Field

from arena_benchmarks.errors import InputError
from arena_benchmarks.logs import files, log
from arena_benchmarks.logs.log import Entry, Layout, Log
from arena_benchmarks.records import ACCEPTED, Item
from arena_judges.chat import Reply

TOOL = "lm-eval"
_STAMP = r"\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d(?:\.\d+)?"
_SAMPLES = re.compile(rf"samples_(?P<task>.+)_(?P<stamp>{_STAMP})")
EMPTY = "lm-eval also writes an empty reply where an API gave none, so some wrong ones may be errors."


class _Row(Layout):
    doc_id: int
    doc: dict[str, Any] = {}
    target: Any = None
    arguments: dict[str, dict[str, Any]] | list[list[Any]] = []
    resps: list[Any] = []
    filtered_resps: list[Any]
    filter: str = "none"
    metrics: list[str] | None = None

    @property
    def requests(self) -> list[list[Any]]:
        """Each holds a prompt, and then the settings to generate with or the continuation to score."""
        given = self.arguments
        if isinstance(given, dict):
            given = [list(log.in_order(request).values()) for request in log.in_order(given).values()]
        return [request for request in given if len(request) > 1]


class _Task(Layout):
    doc_to_text: Any = None
    num_fewshot: int | None = None
    metric_list: list[dict[str, Any]] = []


class _Results(Layout):
    results: dict[str, dict[str, Any]] = {}
    group_subtasks: dict[str, list[str]] = {}
    configs: dict[str, _Task] = {}
    versions: dict[str, Any] = {}
    sizes: dict[str, dict[str, int]] = Field(default={}, alias="n-samples")
    higher_is_better: dict[str, dict[str, bool | None]] = {}
    config: dict[str, Any] = {}
    model_name: str | None = None
    system_instruction: str | None = None
    chat_template: str | None = None
    date: datetime | None = None

    def tasks_in(self, group: str, depth: int = 8) -> list[str]:
        members = self.group_subtasks.get(group) if depth else None
        return [task for name in members for task in self.tasks_in(name, depth - 1)] if members else [group]

    def stated(self, task: str) -> dict[str, float]:
        return {name.removesuffix(",none"): x for name, x in log.numbers(self.results.get(task, {})).items()}


def results_beside(path: Path) -> Path | None:
    named = _SAMPLES.search(path.name)
    return files.beside(path, f"results_{named['stamp']}.json") if named else None


def read_samples(path: Path, rows: Any) -> Iterator[Log]:
    found = results_beside(path)
    results = _Results.read(files.load(found), found.name) if found else _Results()
    read = _task(path, rows, results)
    if not found:
        read.warnings.append(f"No results_DATE.json lies beside {path.name}, so some settings are unknown.")
    yield read


def read_results(path: Path, document: Any) -> Iterator[Log]:
    """Every task that has its samples beside it. A group that lm-eval scores, such as mmlu, is one run."""
    results, stamp = _Results.read(document, path.name), re.search(_STAMP, path.name)
    logs = {
        named["task"]: _task(file, files.load(file), results)
        for file in sorted(path.parent.iterdir())
        if stamp and (named := _SAMPLES.match(file.name)) and named["stamp"] == stamp[0]
    }
    if not logs:
        raise InputError(
            f"{path.name} holds only totals, and no samples_TASK_DATE.jsonl of its date lies beside it. "
            "lm-eval writes those with --log_samples."
        )
    for group in sorted(results.group_subtasks, key=lambda name: -len(results.tasks_in(name))):
        tasks = results.tasks_in(group)
        if len(tasks) > 1 and results.stated(group) and all(task in logs for task in tasks):
            yield _group(group, [logs.pop(task) for task in sorted(set(tasks))], results)
    yield from logs.values()


def _group(name: str, tasks: list[Log], results: _Results) -> Log:
    entries = [
        replace(entry, item=replace(entry.item, id=f"{task.task}/{entry.item.id}", tags={"task": task.task}))
        for task in tasks
        for entry in task.entries
    ]
    warnings = [warning for task in tasks for warning in task.warnings]
    size = sum(task.size or 0 for task in tasks)
    return replace(
        tasks[0], task=name, entries=entries, stated=results.stated(name), size=size, warnings=warnings
    )


def _task(path: Path, written: Any, results: _Results) -> Log:
    named = _SAMPLES.search(path.name)
    task = named["task"] if named else path.name.partition(".")[0]
    config = results.configs.get(task, _Task())
    entries: dict[int, Entry] = {}
    requests: list[list[Any]] = []
    for line, fields in enumerate(written if isinstance(written, list) else [written], 1):
        row = _Row.read(fields, f"{path.name}, row {line}")
        requests = requests or row.requests
        new, values = _entry(row, config), _values(row, fields, config)
        entry = entries.setdefault(row.doc_id, new)  # each filter repeats the row
        if entry.item != new.item or any(entry.values.get(name, x) != x for name, x in values.items()):
            raise InputError(
                f"{path.name}, row {line}: doc_id {row.doc_id} came before with another question or verdict. "
                "Keep each task and run in a file of its own."
            )
        entry.values = {**entry.values, **values}
        entry.detail = {**entry.detail, **new.detail}
    if len(entries) > 1 and all(entry.item.answer == "0" for entry in entries.values()):
        for entry in entries.values():  # a task that has no key, such as IFEval, writes this one
            entry.item = replace(entry.item, answer=None)
    sampling = requests[0][1] if requests and isinstance(requests[0][1], dict) else {}
    settings = {"few-shot": config.num_fewshot, "task version": results.versions.get(task)}
    has_empty = any(entry.reply == Reply("") for entry in entries.values())
    lower = [name for name, higher in results.higher_is_better.get(task, {}).items() if higher is False]
    return Log(
        TOOL,
        task,
        results.model_name or _model_in(results.config.get("model_args")),
        [entries[doc_id] for doc_id in sorted(entries)],
        log.seconds(results.date) or _date(named["stamp"] if named else ""),
        log.generation_in(sampling, {"system_instruction": results.system_instruction}),
        log.settings_in(settings | {"chat template": bool(results.chat_template) or None}),
        results.stated(task),
        results.sizes.get(task, {}).get("original"),
        [f"For {name}, lower is better. Arena ranks higher scores first." for name in lower]
        + [EMPTY] * has_empty,
    )


def _values(row: _Row, fields: dict[str, Any], config: _Task) -> dict[str, float]:
    """Metrics of a whole corpus, such as BLEU or perplexity, give no verdict on one answer."""
    names = row.metrics or [name for name in fields if name not in _Row.model_fields]
    pooled = [
        metric.get("metric")
        for metric in config.metric_list
        if metric.get("aggregation") in ("perplexity", "median")
    ]
    suffix = "" if row.filter == "none" else f",{row.filter}"
    return log.numbers(
        {name + suffix: fields.get(name) for name in names if name not in [*pooled, "perplexity"]}
    )


def _entry(row: _Row, config: _Task) -> Entry:
    requests = row.requests
    asked = row.doc.get(config.doc_to_text) if isinstance(config.doc_to_text, str) else None
    question = log.question_in(row.doc) or asked or (requests[0][0] if requests else row.doc)
    keys = _keys(row)
    data = {ACCEPTED: keys} if len(keys) > 1 else {}
    item = Item(
        str(row.doc_id), log.text_of(question), next(iter(keys), None), (), log.tags_in(row.doc), data
    )
    first = row.resps[0] if row.resps else None
    text = first[0] if isinstance(first, list) and first else first
    if isinstance(text, list) or (requests and isinstance(requests[0][1], str)):  # scored by likelihood
        options = [log.text_of(request[1]).strip() for request in requests]
        return Entry(_with_choices(item, options) if len(set(options)) > 1 else item)
    if not isinstance(text, str):
        return Entry(item, error="The model's API gave no reply.")
    if isinstance(choices := row.doc.get("choices", row.doc.get("options")), list):
        item = _with_choices(item, list(map(log.text_of, choices)))
    kept = log.text_of(row.filtered_resps[0]) if row.filtered_resps else text
    if kept == text:
        return Entry(item, reply=log.reply_of(text))
    return Entry(item, reply=log.reply_of(text), extracted=kept, detail={f"filter {row.filter}": kept})


def _keys(row: _Row) -> list[str]:
    """A list of accepted answers is written as Python prints it. GSM8K's key ends in "#### 72"."""
    target = row.target
    if isinstance(target, str) and target.startswith(("['", '["')):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            target = ast.literal_eval(target)
    keys = target if isinstance(target, list) else [] if target is None else [target]
    return [str(key).rpartition("#### ")[2].strip() for key in keys]


def _with_choices(item: Item, choices: list[str]) -> Item:
    """A key that is the option's index becomes its letter."""
    letters = {str(at): letter for at, letter in enumerate(ascii_uppercase[: len(choices)])}
    answer = item.answer if item.answer in choices else letters.get(item.answer or "", item.answer)
    return replace(item, choices=choices, answer=answer)


def _model_in(arguments: Any) -> str | None:
    if isinstance(arguments, str):
        arguments = dict(pair.partition("=")[::2] for pair in arguments.split(","))
    name = (arguments.get("pretrained") or arguments.get("model")) if isinstance(arguments, dict) else None
    return name if isinstance(name, str) else None


def _date(stamp: str) -> float | None:
    with suppress(ValueError):
        return datetime.strptime(stamp[:19], "%Y-%m-%dT%H-%M-%S").timestamp()
    return None
