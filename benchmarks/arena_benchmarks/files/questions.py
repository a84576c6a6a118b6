"""A user's question file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from arena_benchmarks.files.cells import as_text
from arena_benchmarks.files.choices import CHOICES, answer_letters, read_choices, read_list
from arena_benchmarks.files.table import Row, normalise, read_rows
from arena_benchmarks.records import Item

ID = ("id", "question_id", "unique_id", "item_id", "qid", "uid", "task_id", "key", "编号", "編號")
QUESTION = (
    *("question", "prompt", "instruction", "problem", "input", "query", "question_text", "questions"),
    *("turns", "问题", "题目", "問題", "題目"),
)
ANSWER = (
    *("answer", "target", "gold", "gold_answer", "correct_answer", "expected_answer", "expected_output"),
    *("expected", "expected_response", "ground_truth", "final_answer", "right_answer", "answer_key", "ideal"),
    *("answers", "output", "label", "solution", "答案", "标准答案", "正确答案", "標準答案", "正確答案"),
)
CATEGORY = ("category", "subject", "topic", "类别")
_WRAPPERS: dict[str, Any] = {"content": str | list | None, "choices": list, "message": dict, "text": list}
_TEXTS = {
    "context": ("context", "passage"),
    "rubric": ("rubric", "criteria"),
    "reference": ("reference", "reference_answer"),
}


def read_questions(path: Path, name: str | None = None) -> list[Item]:
    """Questions without an id column are numbered from 1. A multiple-choice answer becomes its letter."""
    items: dict[str, Item] = {}
    numbers: dict[str, int] = {}
    keyed: list[tuple[Row, Item]] = []
    categories: dict[str, str] = {}
    for position, row in enumerate(read_rows(path, name=name, expect=(*ID, *QUESTION, *ANSWER, *CHOICES)), 1):
        item = _item(row, position)
        if category := row.trimmed(*CATEGORY):  # "Math" and "math" are one group, spelt as it first was
            item = replace(
                item, tags={"category": categories.setdefault(normalise(category).rstrip("."), category)}
            )
        if item.id in items:
            first = f"{row.source.unit} {numbers[item.id]}"
            raise row.error(f"duplicate id {item.id!r}, which {first} has too. Give each question its own.")
        items[item.id], numbers[item.id] = item, row.number
        if item.choices and item.answer:
            keyed.append((row, item))
    letters = answer_letters([(row, item.answer or "", item.choices) for row, item in keyed])
    for (_, item), letter in zip(keyed, letters, strict=True):
        items[item.id] = replace(item, answer=letter)
    return list(items.values())


def _item(row: Row, position: int) -> Item:
    question = question_text(row)
    if not question:
        if row.column(*QUESTION) is None:
            raise row.lacks("question", QUESTION)
        raise row.error("the question is empty. Write it, or remove the row.")
    item_id = row.trimmed(*ID) if row.column(*ID) else str(position)
    if item_id is None:
        raise row.error("the id is empty. Give every question an id, or remove that column.")
    data: dict[str, Any] = {
        key: text for key, names in _TEXTS.items() if (text := _tidy(one_text(row, *names)))
    }
    if checklist := read_list(row.get("checklist"), ("\n", "|")):
        data["checklist"] = checklist
    answer = _tidy(one_text(row, *ANSWER)) or None
    return Item(item_id, question, answer, tuple(read_choices(row)), data=data)


def question_text(row: Row) -> str:
    question = _tidy(one_text(row, *QUESTION))
    if row.column(*QUESTION) == "instruction":  # Alpaca's layout: the task, then what it applies to
        return f"{question}\n\n{_tidy(row.text('input'))}".strip()
    return question


def one_text(row: Row, *names: str) -> str | None:
    """A cell's text, which may be wrapped in a list of one, a chat message or a provider's whole reply."""
    value = row.get(*names)
    while isinstance(value, list | dict):
        if isinstance(value, dict):
            wrapper = next(
                (key for key, kind in _WRAPPERS.items() if isinstance(value.get(key, 0), kind)), None
            )
            if wrapper is None:
                break
            value = value[wrapper]
        elif value and all(isinstance(block, dict) and "type" in block for block in value):
            texts = [as_text(block["text"]) for block in value if "text" in block]  # not its thinking
            value = "".join(texts) if texts else as_text(value)
        elif len(value) > 1:
            raise row.error(f"{row.column(*names)!r} holds a list of {len(value)}. Write one text there.")
        else:
            value = value[0] if value else None
    return None if value is None else as_text(value)


def _tidy(text: str | None) -> str:
    return (text or "").replace("\r\n", "\n").strip()
