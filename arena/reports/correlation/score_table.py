"""Reads a user's table of scores: a row per model, a column per benchmark."""

import re
from collections.abc import Sequence
from pathlib import Path

from arena.errors import InputError, TooLarge
from arena.reports.columns import Column, Score
from arena_benchmarks.files.table import Row, read_rows
from arena_benchmarks.records import Interval
from arena_benchmarks.stats.intervals import Z

MODEL = ("model", "model_name", "models", "name")
MAX_MODELS, MAX_COLUMNS, LARGEST = 1000, 100, 1e15
_NOISE = re.compile(
    r"(?:(?P<of>.+?)_)??\(?(?:ci_)?"
    r"(?:(?P<error>se|stderr|std_err|standard_error)|(?P<low>low|lower)|(?P<high>high|upper))\)?"
)

Numbers = dict[str, float]  # by model


def read_score_table(path: Path, name: str | None = None) -> list[Column]:
    """X_se, or X_lower and X_upper, give the noise of column X. Without an X, of the column before."""
    rows = _rows_by_model(path, name)
    name = name or path.name
    labels = {
        key: " ".join(label.split()) or key for row in rows.values() for key, label in row.labels.items()
    }
    del labels[_model_column(next(iter(rows.values())))]
    if len(labels) > MAX_COLUMNS:
        raise TooLarge(f"{name} has {len(labels):,} columns, and at most {MAX_COLUMNS} are compared.")
    # A column without a header is a spreadsheet's margin or a data frame's row numbers.
    named = [key for key in labels if not re.fullmatch(r"column_\d+|unnamed:_\d+|#|rank", key)]
    numbers = {key: found for key in named if (found := _numbers(rows, key))}
    skipped = [_why_skipped(rows, key, labels[key]) for key in named if key not in numbers]
    if not numbers:
        needed = f"{name} has no column of numbers. Give it a `model` column and one per benchmark."
        raise InputError(" ".join([needed, *skipped[:1]]))
    noise = _noise_columns(list(numbers))
    spoken_for = {key for kinds in noise.values() for key in kinds.values()}
    columns: list[Column] = []
    for key in (key for key in numbers if key not in spoken_for):
        known = {kind: numbers[other] for kind, other in noise.get(key, {}).items()}
        scores = {
            model: Score(
                value, _interval(rows[model], labels[key], value, {k: v.get(model) for k, v in known.items()})
            )
            for model, value in numbers[key].items()
        }
        if any(column.name == labels[key] for column in columns):
            raise InputError(f"{name}: two columns are called {labels[key]!r}. Rename or remove one.")
        columns.append(Column(labels[key], scores))
    columns[0].warnings.extend(skipped)
    return columns


def _model_column(row: Row) -> str:
    return row.column(*MODEL) or next(iter(row.values), "")


def _rows_by_model(path: Path, name: str | None) -> dict[str, Row]:
    rows: dict[str, Row] = {}
    for row in read_rows(path, name=name, expect=MODEL):
        model = row.trimmed(_model_column(row))
        if model is None:
            raise row.error("the model has no name. Write it in the `model` column.")
        if model in rows:
            raise row.error(f"{model!r} is also in row {rows[model].number}. Keep one row for each model.")
        if len(rows) == MAX_MODELS:
            raise TooLarge(f"{row.source.name} has more than {MAX_MODELS:,} models. Keep one row for each.")
        rows[model] = row
    first = next(iter(rows.values()))
    if first.column(*MODEL) is None and _numbers(rows, _model_column(first)):
        raise first.lacks("model", MODEL)
    return rows


def _numbers(rows: dict[str, Row], key: str) -> Numbers:
    """Empty for a column of text. In a column that is mostly numbers, anything else is a mistake."""
    numbers, mistakes = {}, []
    for model, row in rows.items():
        try:
            value = row.decimal(key)
        except InputError as error:
            mistakes.append(error)
            continue
        if value is not None and abs(value) > LARGEST:
            raise row.error(f"{value:g} under {row.labels[key]!r} is too large to be a score. Correct it.")
        if value is not None:
            numbers[model] = value
    if mistakes and len(numbers) >= len(mistakes):
        raise mistakes[0]
    return {} if mistakes else numbers


def _why_skipped(rows: dict[str, Row], key: str, label: str) -> str:
    try:
        for row in rows.values():
            row.decimal(key)
    except InputError as error:
        return f"The column {label!r} is left out as text. {error}"
    return f"The column {label!r} is left out: it is empty."


def _noise_columns(keys: Sequence[str]) -> dict[str, dict[str, str]]:
    """For each column of scores, the columns that hold its `error`, `low` or `high`."""
    noise: dict[str, dict[str, str]] = {}
    before = ""
    for key in keys:
        found = _NOISE.fullmatch(key)
        owner = (found and found["of"]) or before
        if found and found.lastgroup and owner in keys:
            noise.setdefault(owner, {})[found.lastgroup] = key
        else:
            before = key
    return noise


def _interval(row: Row, label: str, value: float, noise: dict[str, float | None]) -> Interval | None:
    error, low, high = (noise.get(kind) for kind in ("error", "low", "high"))
    if error is not None:
        low, high = value - Z * error, value + Z * error
    if low is None or high is None:
        return None
    if not low <= value <= high:
        raise row.error(
            f"{label} is {value:g}, outside its interval of {low:g} to {high:g}. Correct one of them."
        )
    return low, high
