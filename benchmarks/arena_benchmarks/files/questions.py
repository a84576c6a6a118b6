"""A user's question file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from arena_benchmarks.errors import InputError
from arena_benchmarks.files import limits
from arena_benchmarks.files.cells import as_text
from arena_benchmarks.files.choices import CHOICES, answer_letters, read_choices, read_list
from arena_benchmarks.files.keys import ANSWER, accepted_answers, key_column
from arena_benchmarks.files.row import log
from arena_benchmarks.files.table import Row, normalise, read_all
from arena_benchmarks.records import ACCEPTED, Item

ID = ("id", "question_id", "unique_id", "item_id", "qid", "uid", "task_id", "key", "编号", "編號")
QUESTION = (
    *("question", "prompt", "instruction", "problem", "input", "query", "question_text", "questions"),
    *("turns", "问题", "题目", "問題", "題目"),
)
CATEGORY = ("category", "subject", "topic", "类别")
_WRAPPERS: dict[str, Any] = {"content": str | list | None, "choices": list, "message": dict, "text": list}
_TEXTS = {
    "context": ("context", "passage"),
    "rubric": ("rubric", "criteria"),
    "reference": ("reference", "reference_answer"),
}


class Questions(list[Item]):
    """A file's questions, which remember where their key stood and what was guessed in reading them."""

    path: Path
    key_column: str | None
    warnings: list[str]


def read_questions(path: Path, name: str | None = None) -> Questions:
    """Questions without an id column are numbered from 1. A multiple-choice answer becomes its letter."""
    found = Questions()
    found.path, found.warnings = path, []
    expect = (*ID, *QUESTION, *ANSWER, *CHOICES)
    rows = read_all(path, name=name, expect=expect, warn=found.warnings.append, max_rows=limits.MAX_QUESTIONS)
    if rows[0].column(*QUESTION) is None:
        lacking = rows[0].lacks("question", QUESTION)
        raise InputError(f"{lacking} For a plain list of questions, add a first line that reads: question")
    column = key_column(rows)
    found.key_column = rows[0].column(*ANSWER) if column == "" else column
    numbers: dict[str, int] = {}
    categories: dict[str, str] = {}
    for position, row in enumerate(rows, 1):
        item = _item(row, position, row.column(*ANSWER) if column == "" else column)
        if category := row.trimmed(*CATEGORY):  # "Math" and "math" are one group, spelt as it first was
            item = replace(
                item, tags={"category": categories.setdefault(normalise(category).rstrip("."), category)}
            )
        if numbers.setdefault(item.id, position) != position:
            first = f"{row.source.unit} {rows[numbers[item.id] - 1].number}"
            raise row.error(f"duplicate id {item.id!r}, which {first} has too. Give each question its own.")
        found.append(item)
        if not item.choices:
            row.values.clear()  # so that a long file is not in memory twice
    keyed = [at for at, item in enumerate(found) if item.choices and item.answer]
    named = [(rows[at], answer, found[at].choices) for at in keyed for answer in found[at].accepted]
    letters = iter(answer_letters(named))
    for at in keyed:
        found[at] = _with_answers(found[at], [next(letters) for _ in found[at].accepted])
    for warning in found.warnings:
        log.warning(warning)
    return found


def _item(row: Row, position: int, key: str | None) -> Item:
    question = question_text(row)
    if not question:
        if row.column(*QUESTION) is None:
            raise row.lacks("question", QUESTION)
        raise row.error("the question is empty. Write it, or remove the row.")
    item_id = row.trimmed(*ID) if row.column(*ID) else str(position)
    if item_id is None:
        raise row.error("the id is empty. Give every question an id, or remove that column.")
    data: dict[str, Any] = {
        field: text for field, names in _TEXTS.items() if (text := _tidy(one_text(row, *names)))
    }
    if checklist := read_list(row.get("checklist"), ("\n", "|")):
        data["checklist"] = checklist
    choices = tuple(read_choices(row))
    answers = accepted_answers(row, key, question, choices) if key else []
    item = _with_answers(Item(item_id, question, None, choices, data=data), answers)
    if (
        "context" in data
        and not choices
        and (usual := row.column(*ANSWER)) in ("answer", "output")
        and key != usual
    ):
        # Faithfulness judges `answer` against the context, so it stays. Rules and judges use the key.
        return replace(item, answer=_tidy(one_text(row, usual)) or None, data=data | {ACCEPTED: answers})
    return item


def _with_answers(item: Item, answers: list[str]) -> Item:
    answers = list(dict.fromkeys(answers))
    data = {name: value for name, value in item.data.items() if name != ACCEPTED}
    return replace(
        item, answer=next(iter(answers), None), data=data | ({ACCEPTED: answers} if answers[1:] else {})
    )


def question_text(row: Row) -> str:
    question = _tidy(one_text(row, *QUESTION))
    if row.column(*QUESTION) == "instruction":  # Alpaca's layout: the task, then what it applies to
        return f"{question}\n\n{_tidy(row.text('input'))}".strip()
    return question


def one_text(row: Row, *names: str) -> str | None:
    """A cell's text, which may be wrapped in a list of one or a chat message."""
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
