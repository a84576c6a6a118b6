"""A file of one model's recorded answers."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from arena_benchmarks.errors import InputError, first_few
from arena_benchmarks.files.joining import join, join_by_prompt
from arena_benchmarks.files.questions import ID, QUESTION, one_text
from arena_benchmarks.files.table import Row, read_rows
from arena_benchmarks.records import Item, Recording
from arena_judges.chat import Finish, Reply, Usage
from arena_judges.thinking import split_thinking

__all__ = ["join_by_prompt", "read_answers", "read_reply"]

RESPONSE = (
    *("response", "model_response", "model_output", "model_answer", "output", "completion", "prediction"),
    *("generation", "generated_text", "reply", "responses", "generated_answer", "predicted_answer", "pred"),
    *("回答", "answer"),
)
_INPUT_TOKENS = ("input_tokens", "inputtokens", "prompt_tokens")
_OUTPUT_TOKENS = ("output_tokens", "outputtokens", "completion_tokens")
_MODEL = ("model", "generator", "model_id", "model_name")
_FINISHES: dict[str, Finish] = {
    "length": "length",
    "max_tokens": "length",
    "refusal": "refusal",
    "content_filter": "refusal",
}


def read_answers(path: Path, items: Sequence[Item], name: str | None = None) -> Recording:
    rows = list(read_rows(path, name=name, expect=(*ID, *QUESTION, *RESPONSE)))
    model = _one_model(rows)
    pairs, warnings = join(rows, items)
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
        if reply := read_reply(row):
            replies[key] = [reply]
    file = rows[0].source.name
    if rows[0].column(*RESPONSE) == "answer":
        warnings.append(f"{file} has no `response` column, so `answer` was read as the model's response.")
    answered = {item_id for item_id, _ in replies}
    if missing := [item.id for item in items if item.id not in answered]:
        warnings.append(
            f"{file} has no response for {len(missing):,} of {len(items):,} questions "
            f"({first_few(missing)}). They are left out of the score."
        )
    return Recording(items, replies, model=model, warnings=warnings)


def read_reply(row: Row) -> Reply | None:
    """None for a call that failed: a null response, or an empty one beside an `error`."""
    if row.column(*RESPONSE) is None:
        raise row.lacks("response", RESPONSE)
    response = one_text(row, *RESPONSE)
    if response is None or (not response.strip() and _has_error(row)):
        return None
    text, thinking = split_thinking(response)
    if isinstance(counts := row.get("usage"), dict):
        row = replace(row, values=counts | row.values, labels={**{key: key for key in counts}, **row.labels})
    usage = Usage(row.count(*_INPUT_TOKENS), row.count(*_OUTPUT_TOKENS))
    finish = _FINISHES.get((row.trimmed("finish_reason", "stop_reason") or "").lower(), "stop")
    return Reply(text, finish, thinking or row.text("reasoning", "reasoning_content") or "", usage)


def _has_error(row: Row) -> bool:
    return (row.trimmed("error") or "").lower() not in ("", "false", "0", "none", "null", "{}")


def _one_model(rows: Sequence[Row]) -> str | None:
    models = list(dict.fromkeys(name for row in rows if (name := row.trimmed(*_MODEL))))
    if len(models) > 1:
        raise InputError(
            f"{rows[0].source.name} holds the answers of {len(models)} models ({first_few(models)}). "
            "Save one file for each, or remove the model column if they are the same model."
        )
    return models[0] if models else None
