"""Reads a file of labels: passes and fails as spreadsheets hold them, or grades."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from arena.votes.files.labels import LONGEST_NAME, read_confidence, read_id, read_name
from arena.votes.labels import Answer, Mark
from arena.wording import count
from arena_benchmarks.errors import InputError, first_few
from arena_benchmarks.files.cells import parse_decimal
from arena_benchmarks.files.table import Row, read_all

MAX_LABELS = 20_000
COLUMNS = {
    "question": ("question", "prompt", "input", "instruction", "query"),
    "response": ("response", "output", "completion", "model_response", "model_answer", "answer"),
    "label": ("label", "human_label", "grade", "rating", "score", "verdict", "pass", "passed", "correct"),
}
_VOTER = ("voter", "voter_id", "rater", "annotator", "labeller", "labeler", "reviewer")
_REFERENCE = ("reference", "reference_answer", "expected")
_PASS = "pass passed p yes y true t ok good correct right accept accepted "
_PASS += "wahr vrai verdadero ja oui sí si 是 ✓ ✔ ✅ ☑ √ 👍"
_FAIL = "fail failed f no n false bad incorrect wrong reject rejected "
_FAIL += "falsch faux falso nein non 否 ✗ ✘ ✕ ✖ ❌ ☐ × x 👎"
_OUT_OF = re.compile(r" ?(?:/|out of) ?(5|10|100)[.!]?$", re.IGNORECASE)
_WORDS = dict.fromkeys(_PASS.split(), True) | dict.fromkeys(_FAIL.split(), False)


@dataclass(frozen=True, slots=True)
class Marked:
    row: Row
    answer: Answer
    mark: Mark
    voter: str | None
    id: str | None  # the file's own
    confidence: float | None


@dataclass
class LabelFile:
    labels: list[Marked] = field(default_factory=list)
    graded: bool = False
    out_of: int | None = None  # where the grades say so, as in 4/10
    warnings: list[str] = field(default_factory=list)


def read_labels(path: Path, name: str | None, graded: bool | None, by_judge: bool) -> LabelFile:
    """1 and 0 are a pass and a fail, unless the file holds other numbers or the pool is `graded`."""
    found = LabelFile()
    expect = [*_VOTER, *(column for names in COLUMNS.values() for column in names)]
    rows = read_all(path, name=name, expect=expect, warn=found.warnings.append, max_rows=MAX_LABELS)
    marks = [(row, _mark(row)) for row in rows]
    given = [(row, mark) for row, mark in marks if mark is not None]
    blank = [str(row.number) for row, mark in marks if mark is None]
    _require_plain_meaning(rows[0].source.name, given, bool(blank))
    worded = next((row for row, mark in given if isinstance(mark, bool)), None)
    grade = next((row for row, mark in given if mark not in (0, 1)), None)
    if worded and grade:
        raise grade.error(
            f"{_cell(grade)!r} is a grade, but {worded.source.unit} {worded.number} has {_cell(worded)!r}. "
            "Use passes and fails, or grades, throughout."
        )
    found.out_of = _out_of(given)
    found.graded = bool(grade or ((graded or found.out_of) and not worded))
    for row, mark in given:
        confidence = read_confidence(row) if by_judge else None
        voter = None if by_judge else _name(row, *_VOTER)
        mark = float(mark) if found.graded else bool(mark)
        found.labels.append(Marked(row, _answer(row), mark, voter, read_id(row, "id"), confidence))
    if blank:
        found.warnings.append(f"Skipped {count(len(blank), 'row')} with no label: {first_few(blank)}.")
    return found


def meanings(row: Row) -> dict[str, str]:
    """What is taken from each of the row's columns that is read at all."""
    named = {"reference": (*_REFERENCE, "answer"), "voter": _VOTER} | COLUMNS
    named |= {name: (name,) for name in ("context", "model", "category", "id", "confidence")}
    return {column: what for what, names in named.items() if (column := row.column(*names))}


def _require_plain_meaning(name: str, given: Sequence[tuple[Row, Mark]], has_blanks: bool) -> None:
    if not given:
        raise InputError(f"{name} holds no labels. Fill in its label column.")
    if {_cell(row).casefold() for row, _ in given} == {"x"}:
        raise InputError(
            f"{name} marks answers only with x, which may be a tick or a cross. Write pass or fail."
        )
    if has_blanks and all(mark is True for _, mark in given):
        raise InputError(
            f"{name} has only passes and blanks, and a blank may be a fail or not labelled yet. "
            "Write the fails in, or remove the blank rows."
        )


def _out_of(given: Sequence[tuple[Row, Mark]]) -> int | None:
    tops = [int(found[1]) if (found := _OUT_OF.search(_cell(row))) else None for row, _ in given]
    if top := next(filter(None, tops), None):
        for (row, mark), own in zip(given, tops, strict=True):
            if own not in (None, top) or mark > top:
                raise row.error(f"{_cell(row)!r} is not a grade out of {top}. Use one scale throughout.")
    return top


def _cell(row: Row) -> str:
    return (row.trimmed(*COLUMNS["label"]) or "")[:40]


def _mark(row: Row) -> Mark | None:
    for what, names in COLUMNS.items():
        if row.column(*names) is None:
            raise row.lacks(what, names)
    text = _cell(row).casefold().replace("\ufe0f", "").rstrip(".!")
    if text in _WORDS:
        return _WORDS[text]
    try:
        grade = parse_decimal(_OUT_OF.sub("", text), row.source.decimal_mark)
    except ValueError:
        grade = -1
    if grade is not None and not 0 <= grade <= 100:
        raise row.error(
            f"cannot read the label {_cell(row)!r}. Write pass or fail, or a grade from 0 to 100."
        )
    return grade


def _answer(row: Row) -> Answer:
    question, response = (row.text(*COLUMNS[what]) or "" for what in ("question", "response"))
    if not question.strip():
        raise row.error("the question is blank. Give each label its question and response.")
    # As in a question file, `answer` is the right one where the model's has a column of its own.
    key = ("answer",) if row.column(*COLUMNS["response"]) != "answer" else ()
    reference = (row.text(*_REFERENCE, *key) or "").strip()
    if context := row.text("context"):
        question = f"{context}\n\n{question}"
    texts = (text.replace("\r\n", "\n") for text in (question, response, reference))
    return Answer(next(texts), next(texts), next(texts), _name(row, "model"), _name(row, "category"))


def _name(row: Row, *columns: str) -> str | None:
    name = read_name(row, row.column(*columns) or "")
    if len(name) > LONGEST_NAME:
        raise row.error(f"{columns[0]} must be a name, of at most {LONGEST_NAME} characters.")
    return name or None
