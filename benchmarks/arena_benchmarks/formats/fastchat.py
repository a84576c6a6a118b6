"""FastChat's question, template and answer files for MT-Bench."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from arena_benchmarks.errors import first_few
from arena_benchmarks.files.table import Row, read_rows
from arena_benchmarks.formats.judgments import nested, required
from arena_benchmarks.records import Item, Recording
from arena_judges.chat import Reply
from arena_judges.llm.mt_bench import Template
from arena_judges.thinking import split_thinking

FAILED_CALL = ("$ERROR$", "ERROR")  # what FastChat stores as the text


def read_questions(path: Path) -> list[Item]:
    items = []
    for row in read_rows(path, expect=("question_id",)):
        turns = _texts(row, nested(row, "turns", list))
        if len(turns) != 2:
            raise row.error(f"a question needs two turns, not {len(turns)}. Correct or remove the row.")
        data = {"turns": turns, "temperature": row.decimal("required_temperature")}
        tags = {"category": required(row, "category")}
        items.append(Item(required(row, "question_id"), turns[0], tags=tags, data=data))
    return items


def read_templates(path: Path) -> dict[str, Template]:
    return {
        name: Template(name, row.text("system_prompt") or "", row.text("prompt_template") or "")
        for row in read_rows(path)
        if (name := required(row, "name"))
    }


def first_answers(path: Path) -> dict[str, list[str]]:
    """The turns of each question's first choice: a reference file, or a baseline's answers."""
    rows = read_rows(path, expect=("question_id",))
    return {required(row, "question_id"): _choices(row)[0] for row in rows}


def read_answers(rows: Sequence[Row], items: Sequence[Item]) -> Recording:
    """Each choice is a sample. A failed call is no answer, and neither is the turn after it."""
    known = {item.id for item in items}
    choices = {question_id(row, known): _choices(row) for row in rows}
    replies = {
        (item_id, sample): [Reply(text, reasoning=thinking) for text, thinking in map(split_thinking, turns)]
        for item_id, samples in choices.items()
        for sample, turns in enumerate(samples)
        if turns
    }
    name, warnings = rows[0].source.name, []
    if len({row.trimmed("model_id") for row in rows}) > 1 and len(choices) < len(rows):
        raise rows[-1].error("the file holds the answers of several models. Save one file for each.")
    if repeats := len(rows) - len(choices):
        warnings.append(f"{name} repeats {repeats:,} rows. The last answer to each question was kept.")
    if short := [item.id for item in items if len(replies.get((item.id, 0), ())) < 2]:
        warnings.append(
            f"{name} lacks a turn, or holds a failed call, for {len(short):,} of {len(items):,} questions "
            f"({first_few(short)}). Those turns are left out of the score."
        )
    return Recording(items, replies, model=rows[0].trimmed("model_id"), warnings=warnings)


def answer_rows(recording: Recording) -> list[dict[str, Any]]:
    choices = defaultdict(list)
    for (item_id, sample), replies in sorted(recording.replies.items()):
        turns = [reply.text for reply in replies] + [FAILED_CALL[0]] * (2 - len(replies))
        choices[item_id].append({"index": sample, "turns": turns})
    return [
        {
            "question_id": as_number(item.id),
            "answer_id": hashlib.sha256(ascii((recording.model, choices[item.id])).encode()).hexdigest()[:22],
            "model_id": recording.model,
            "choices": choices[item.id],
            "tstamp": 0.0,
        }
        for item in recording.items
        if choices[item.id]
    ]


def question_id(row: Row, known: Collection[str]) -> str:
    found = required(row, "question_id").removesuffix(".0")
    if found not in known:
        raise row.error(f"MT-Bench has no question {found[:40]!r}. Correct or remove the row.")
    return found


def as_number(item_id: str) -> int | str:
    return int(item_id) if item_id.isdecimal() else item_id


def _choices(row: Row) -> list[list[str]]:
    choices = nested(row, "choices", list)
    if not choices or not all(
        isinstance(one, dict) and isinstance(one.get("turns"), list) for one in choices
    ):
        raise row.error('it needs "choices": [{"turns": [first answer, second answer]}]. Correct the row.')
    return [_texts(row, _until_failure(choice["turns"][:2])) for choice in choices]


def _until_failure(turns: Iterable[object]) -> Iterable[object]:
    for turn in turns:
        if turn is None or turn in FAILED_CALL:
            return
        yield turn


def _texts(row: Row, turns: Iterable[object]) -> list[str]:
    texts = []
    for turn in turns:
        if not isinstance(turn, str):
            raise row.error("each of its turns must be a text. Correct or remove the row.")
        texts.append(turn)
    return texts
