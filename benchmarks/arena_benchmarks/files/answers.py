"""A file of one model's recorded answers."""

from collections.abc import Sequence
from pathlib import Path

from arena_benchmarks.errors import InputError, first_few
from arena_benchmarks.files.joining import ROW_ID, join, join_by_prompt
from arena_benchmarks.files.keys import ANSWER
from arena_benchmarks.files.questions import QUESTION, Questions
from arena_benchmarks.files.replies import RESPONSE, read_reply, response_column
from arena_benchmarks.files.table import Row, read_all
from arena_benchmarks.records import Item, Recording
from arena_judges.chat import Reply

__all__ = ["join_by_prompt", "read_answers", "read_reply"]

_MODEL = ("model", "generator", "model_id", "model_name")


def read_answers(path: Path, items: Sequence[Item], name: str | None = None) -> Recording:
    warnings: list[str] = []
    rows = read_all(path, name=name, expect=(*ROW_ID, *QUESTION, *RESPONSE, "cost_usd"), warn=warnings.append)
    if "resps" in rows[0].values:  # lm-eval repeats each row for each of its filters
        rows = [row for row in rows if row.get("filter") == rows[0].get("filter")]
    model = _one_model(rows)
    pairs, doubts = join(rows, items)
    warnings += doubts
    numbers = [row.count("sample", "sample_index", "epoch") or 0 for _, row in pairs]
    # Files count their samples from 0 or from 1.
    samples = {number: sample for sample, number in enumerate(sorted(set(numbers)))}
    seen: dict[tuple[str, int], Row] = {}
    replies: dict[tuple[str, int], Sequence[Reply]] = {}
    for (item, row), number in zip(pairs, numbers, strict=True):
        key = item.id, samples[number]
        if seen.setdefault(key, row) is not row:
            raise row.error(
                f"duplicate id {item.id!r}, which {row.source.unit} {seen[key].number} answers too. "
                "Remove one, or number the answers to a question in a `sample` column."
            )
        if reply := read_reply(row, item.answer):
            replies[key] = [reply]
    file = rows[0].source.name
    column = response_column(rows[0])
    if column == "answer":
        warnings.append(f"{file} has no `response` column, so `answer` was read as the model's response.")
    if column and column in ANSWER:
        _refuse_own_key(path, column, items)
        if all(row.trimmed(column) in item.accepted for item, row in pairs):
            warnings.append(
                f"Every `{column}` in {file} is the right answer, letter for letter. "
                "Check that this column holds what the model said, and is not the key."
            )
    answered = {item_id for item_id, _ in replies}
    if missing := [item.id for item in items if item.id not in answered]:
        warnings.append(
            f"{file} has no response for {len(missing):,} of {len(items):,} questions "
            f"({first_few(missing)}). They are left out of the score."
        )
    return Recording(items, replies, model=model, warnings=warnings)


def _refuse_own_key(path: Path, column: str, items: Sequence[Item]) -> None:
    """One column as both key and response is always right. Faithfulness needs no key, but a context."""
    is_own = isinstance(items, Questions) and items.key_column == column and items.path.samefile(path)
    if is_own and not all("context" in item.data for item in items):
        raise InputError(
            f"In {path.name}, `{column}` would be both the right answer and the model's response. Name the "
            "model's column `response`, and that of the right answers, if there is one, `expected_answer`."
        )


def _one_model(rows: Sequence[Row]) -> str | None:
    models = list(dict.fromkeys(name for row in rows if (name := row.trimmed(*_MODEL))))
    if len(models) > 1:
        raise InputError(
            f"{rows[0].source.name} holds the answers of {len(models)} models ({first_few(models)}). "
            "Save one file for each, or remove the model column if they are the same model."
        )
    return models[0] if models else None
