"""Which column of a question file holds the right answers, and which answers a row accepts."""

import re
from collections.abc import Sequence
from typing import Any

from arena_benchmarks.files.cells import as_shown, as_text, nested
from arena_benchmarks.files.choices import CHOICES
from arena_benchmarks.files.replies import RESPONSE
from arena_benchmarks.files.row import Row

_ANY_OF = ("accepted_answers", "acceptable_answers", "gold_answers", "golden_answers")
_ALIASES = ("aliases", "answer_aliases", "alternative_answers")
ANSWER = (
    *("answer", "target", "gold", "gold_answer", "correct_answer", "expected_answer", "expected_output"),
    *("expected", "expected_response", "ground_truth", "final_answer", "right_answer", "answer_key", "ideal"),
    *("answers", "output", "label", "solution", "答案", "标准答案", "正确答案", "標準答案", "正確答案"),
    *_ANY_OF,
)
_OR_RESPONSE = ("answer", "answers", "final_answer", "output", "答案")  # these may hold what a model said
_ONLY_KEY = (
    *(name for name in ANSWER if name not in (*_OR_RESPONSE, "label", "solution")),
    # These are read only where they show that the usual column is not the key.
    *("golden_answer", "true_answer", "gt_answer", "gt", "ground_truth_answer", "gold_label", "true_label"),
    *("ground_truths", "correct_answers", "expected_answers", "targets"),
)
_GRADES = {
    *("pass", "fail", "passed", "failed", "good", "bad", "correct", "incorrect", "right", "wrong", "ok"),
    *("accept", "reject", "accepted", "rejected", "acceptable", "unacceptable", "helpful", "unhelpful"),
    *("safe", "unsafe", "faithful", "unfaithful", "factual", "hallucinated", "partial", "👍", "👎"),
}
_FLAGS = {"0", "1", "0.0", "1.0", "true", "false", "yes", "no"}
_ASKS_FOR_A_LIST = re.compile(r"\[.*\]|\b(list|array|json|python|sort(ed)?|split|tuple)\b", re.IGNORECASE)


def key_column(rows: Sequence[Row]) -> str | None:
    """None where the file has no key, and "" where nothing speaks against each row's usual column."""
    first = rows[0]
    present = set().union(*{id(row.labels): row.labels for row in rows}.values())
    usual = next((name for name in ANSWER if name in present), None)
    filled = [
        name for name in (*_ONLY_KEY, "label") if name in present and any(row.trimmed(name) for row in rows)
    ]
    warn, file = first.source.warn, first.source.name
    if usual in (*_OR_RESPONSE, "label") and (sure := [n for n in filled if n in _ONLY_KEY]):
        if _differ(rows, usual, sure[0]):
            warn(
                f"{file} has both `{usual}` and `{sure[0]}`, and `{sure[0]}` was taken for the right answer."
            )
        return sure[0]
    if usual in (*_OR_RESPONSE, "label") and "label" in filled:
        said = next((name for name in (usual, *RESPONSE) if name in present and name != "label"), None)
        if said and _labels_are_grades(rows, said):
            warn(
                f"In {file}, `label` looks like a grade of `{said}`, so neither was taken for the key. "
                "If one of them is the right answer, name it `expected_answer`."
            )
            return None
        if usual == "output" and _differ(rows, "output", "label"):
            raise first.error(
                "either `output` or `label` could be the right answer. Name that one `expected_answer`."
            )
    return ""


def _differ(rows: Sequence[Row], one: str, other: str) -> bool:
    return any(row.trimmed(one) != row.trimmed(other) for row in rows)


def _labels_are_grades(rows: Sequence[Row], said: str) -> bool:
    """`fail` is the key where the task is to say pass or fail. The question or the replies show that."""
    labels = {label.casefold() for row in rows if (label := row.trimmed("label"))}
    if not (labels <= _GRADES or labels <= _FLAGS) or rows[0].column(*CHOICES, "a", "option_a", "option_1"):
        return False
    texts = [(row.trimmed(said) or "").casefold() for row in rows]
    if labels <= _FLAGS and said in _OR_RESPONSE and len(set(texts)) <= len(labels):
        return False  # a class by its name and by its number
    words = _FLAGS if labels <= _FLAGS else _GRADES
    ends = (re.findall(r"\w+", text) or [""] for text in texts)
    return 2 * sum(end[0] in words or end[-1] in words for end in ends) <= len(rows)


def accepted_answers(row: Row, column: str, question: str, choices: Sequence[str]) -> list[str]:
    """Every answer that counts, the main one first."""
    value = row.values.get(column)
    answers = _texts(value)
    if hasattr(value, "shown") and not choices:  # a sheet's $1,200.50 is right, and so is its 1200.5
        answers.insert(0, as_shown(value))
    elif isinstance(value, str) and (not choices or column in _ANY_OF):
        listed = _in_cell(value, column)
        if listed and (column in _ANY_OF or not _is_one_answer(listed, question)):
            answers = [*listed, *answers] if not choices else listed  # or a reply may give the whole cell
    elif len(answers) > 1 and column not in (*_ANY_OF, "ideal", "target"):
        may_be_one = isinstance(value, list) and column != "answers" and _is_one_answer(answers, question)
        if choices or may_be_one:
            raise row.error(
                f"{column!r} holds a list of {len(answers)}, and a reply may need all of them or any. "
                "For all, write them as one text. For any, name the column `accepted_answers`."
            )
    for name in (*_ALIASES, *_ANY_OF) if answers else ():
        if name != column and (more := row.values.get(name)):
            answers += (isinstance(more, str) and _in_cell(more, _ANY_OF[0])) or _texts(more)
    return list(dict.fromkeys(text for answer in answers if (text := answer.replace("\r\n", "\n").strip())))


def _texts(value: Any) -> list[str]:
    """SQuAD has {"text": [...]} or [{"text": ...}], and TriviaQA {"value": ..., "aliases": [...]}."""
    if isinstance(value, dict):
        if "aliases" in value:
            return _texts([value.get("value") or value.get("text") or value.get("answer"), value["aliases"]])
        if isinstance(value.get("text"), list) or (
            "text" in value and {"answer_start", "type"} & value.keys()
        ):
            return _texts(value["text"])
        if isinstance(value.get("content"), str | list):  # a chat message
            return _texts(value["content"])
    if isinstance(value, list):
        return list(dict.fromkeys(text for part in value for text in _texts(part)))
    return [] if value is None else [as_text(value)]


def _in_cell(cell: str, column: str) -> list[str]:
    """The answers that a cell spells out. [0, 1] and |x| are one answer, unless the column says otherwise."""
    value = nested(cell)
    texts = _texts(value)
    if isinstance(value, dict):
        return texts if {"aliases", "answer_start"} & value.keys() else []
    if isinstance(value, list):
        is_words = all(
            isinstance(part, str) or (isinstance(part, dict) and "answer_start" in part) for part in value
        )
        return texts if is_words or column in _ANY_OF else []
    marks = "|\n;" if column in _ANY_OF else "|" if column.endswith("s") else ""
    parts = next((cell.split(mark) for mark in marks if mark in cell), [])
    return parts if all(part.strip() for part in parts) else []


def _is_one_answer(parts: Sequence[str], question: str) -> bool:
    """To "Sort b and a" the list itself is the answer, and "a" would be wrong."""
    words = set(re.findall(r"\w+", question.casefold()))
    return bool(_ASKS_FOR_A_LIST.search(question)) or (
        len(parts) > 1 and all(p.casefold() in words for p in parts)
    )
