"""Turns the rows of any official judgment file into one recording per model, judge and baseline."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from arena_benchmarks.errors import InputError, first_few
from arena_benchmarks.files.table import Row
from arena_benchmarks.records import Grade, Item, Options, Recording, Result
from arena_judges.chat import Reply

T = TypeVar("T", list, dict)


@dataclass(frozen=True, slots=True)
class Judgment:
    """One row: a verdict on one part of one answer, with the texts where the file has them."""

    model: str | None
    judge: str | None
    item_id: str
    grade: Grade
    answer: str | None = None
    baseline: str | None = None
    baseline_answer: str | None = None
    part: int = 0
    sample: int = 0


def nested(row: Row, name: str, kind: type[T]) -> T:
    """A list or an object, which a CSV file holds as JSON text. A blank gives an empty one."""
    value = row.get(name) or kind()
    try:
        value = json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, kind):
        shape = "a list" if kind is list else "an object"
        raise row.error(
            f"{name!r} must be {shape}, as the official tool writes it. Correct or remove the row."
        )
    return value


def required(row: Row, *names: str) -> str:
    if row.column(*names) is None:
        raise row.lacks(names[0], names)
    text = row.trimmed(*names)
    if text is None:
        raise row.error(f"{row.column(*names)!r} is empty. Fill it in or remove the row.")
    return text


def recordings(
    judgments: Iterable[Judgment],
    items: Sequence[Item],
    options: Options,
    merge: Callable[[Sequence[Grade]], Grade] | None = None,
) -> list[Recording]:
    """With `merge`, a model's verdicts against several baselines make one recording."""
    runs: dict[tuple[object, ...], list[Judgment]] = defaultdict(list)
    for row in judgments:
        if not options.baselines or row.baseline in options.baselines:
            runs[row.model, row.judge, bool(row.baseline) if merge else row.baseline].append(row)
    if not runs:
        raise InputError(
            f"The file has no verdict against {first_few(options.baselines)}. Leave out --baseline."
        )
    return [_recording(rows, items, options, merge) for rows in runs.values()]


def _recording(
    rows: Sequence[Judgment],
    items: Sequence[Item],
    options: Options,
    merge: Callable[[Sequence[Grade]], Grade] | None,
) -> Recording:
    latest = _latest(rows)
    tags = {item.id: item.tags for item in items}
    results = []
    answers: dict[tuple[str, int], dict[int, str]] = defaultdict(dict)
    others: dict[str, dict[str, dict[int, str]]] = defaultdict(lambda: defaultdict(dict))
    for (item_id, sample, part), by_baseline in latest.items():
        found = list(by_baseline.values())
        grade = merge([row.grade for row in found]) if merge and found[0].baseline else found[0].grade
        results.append(Result(item_id, grade, sample, part, tags[item_id]))
        for row in found:
            if row.answer is not None:
                answers[item_id, sample][part] = row.answer
            if row.baseline and row.baseline_answer is not None:
                others[item_id][row.baseline][part] = row.baseline_answer
    repeats = len(rows) - sum(map(len, latest.values()))
    return Recording(
        [
            replace(item, baselines={name: _in_order(texts) for name, texts in others[item.id].items()})
            for item in items
        ],
        {key: [Reply(text) for text in _in_order(texts)] for key, texts in answers.items()},
        results,
        rows[0].model,
        replace(
            options,
            judges=(rows[0].judge,) if rows[0].judge else options.judges,
            baselines=tuple(dict.fromkeys(row.baseline for row in rows if row.baseline)),
            samples=1 + max(row.sample for row in rows),
        ),
        [f"{repeats:,} repeated verdicts count once: the last readable one of each was kept."]
        if repeats
        else [],
    )


def _latest(rows: Iterable[Judgment]) -> dict[tuple[str, int, int], dict[str | None, Judgment]]:
    """Official tools append to their files, so a second run repeats rows."""
    latest: dict[tuple[str, int, int], dict[str | None, Judgment]] = defaultdict(dict)
    for row in rows:
        by_baseline = latest[row.item_id, row.sample, row.part]
        if row.baseline not in by_baseline or row.grade.score is not None:
            by_baseline[row.baseline] = row
    return latest


def _in_order(texts: Mapping[int, str]) -> list[str]:
    return [texts.get(part, "") for part in range(max(texts) + 1)]


@dataclass(frozen=True, slots=True)
class Verdict:
    """For export: one judge's grade of one part of one answer."""

    item: Item
    part: int
    judge: str | None
    grade: Grade
    answers: Sequence[str]
    extra: Mapping[str, int]  # the sample's number, for which the official formats have no field


def verdicts(recording: Recording) -> Iterator[Verdict]:
    """Each member of a panel gives its own. What never reached a judge gives none."""
    items = {item.id: item for item in recording.items}
    only_judge = next(iter(recording.options.judges), None) if recording.options else None
    for result in recording.results:
        grade = result.grade
        members = {
            member["judge"]: replace(
                grade, score=member["score"], detail=grade.detail["members"][member["judge"]]
            )
            for member in grade.detail.get("panel", ())
        }
        answers = [reply.text for reply in recording.replies.get((result.item_id, result.sample), ())]
        extra = {"sample": result.sample} if result.sample else {}
        for judge, own in members.items() or [(only_judge, grade)]:
            if own.detail and "error" not in own.detail:
                yield Verdict(items[result.item_id], result.part, judge, own, answers, extra)
