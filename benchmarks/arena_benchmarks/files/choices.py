"""The choices of a multiple-choice question, and which of them its answer names."""

import re
from collections.abc import Sequence
from string import ascii_uppercase as LETTERS
from typing import Any

from arena_benchmarks.files.cells import as_text, nested
from arena_benchmarks.files.row import Row

CHOICES = ("choices", "options", "选项")
_LETTER = re.compile(r"\(?([A-Za-z])[.):]?")
_LABELLED = re.compile(r"\(?([A-Za-z])[.):]\s+(.*)", re.DOTALL)


def read_list(value: Any, separators: Sequence[str]) -> list[str]:
    """A list, or a cell that spells one as JSON or Python would, or with a separator."""
    value = nested(value)
    if isinstance(value, dict):  # {"A": ...}, or {"label": [...], "text": [...]}
        value = value["text"] if isinstance(value.get("text"), list) else list(value.values())
    if isinstance(value, list):
        return [as_text(part).strip() for part in value if part is not None]
    text = "" if value is None else as_text(value).strip()
    separator = next((mark for mark in separators if mark in text), None)
    return [part.strip() for part in (text.split(separator) if separator else [text]) if part.strip()]


def read_choices(row: Row) -> list[str]:
    choices = read_list(row.get(*CHOICES), ("\n", "|", ";")) or _from_columns(row)
    if len(choices) == 1 or len(choices) > len(LETTERS):
        raise row.error("a question needs 2 to 26 choices. Separate them with |, or write a JSON list.")
    labelled = [found for choice in choices if (found := _LABELLED.fullmatch(choice))]
    if "".join(found[1] for found in labelled).upper() == LETTERS[: len(choices)]:
        return [found[2] for found in labelled]
    return choices


def _from_columns(row: Row) -> list[str]:
    choices = []
    for number, letter in enumerate(LETTERS.lower(), 1):
        names = [
            f"{word}{gap}{mark}"
            for word in ("choice", "option")
            for gap in ("_", "")
            for mark in (letter, number)
        ]
        column = row.column(*names, letter)
        if column is None:
            break
        choices.append((row.text(column) or "").strip())
    while choices and not choices[-1]:
        choices.pop()
    return choices if len(choices) > 1 else []


def answer_letters(questions: Sequence[tuple[Row, str, Sequence[str]]]) -> list[str]:
    """The letter of each (row, answer, choices). The whole file shows how its answers name a choice."""
    readings = [_readings(answer, choices) for _, answer, choices in questions]
    for way in ("letter", "text"):
        if all(way in reading for reading in readings):
            return [reading[way] for reading in readings]
    counted = [way for way in ("from 0", "from 1") if all(way in reading for reading in readings)]
    if len(counted) == 1:
        return [reading[counted[0]] for reading in readings]
    letters: list[str] = []
    for (row, answer, _), reading in zip(questions, readings, strict=True):
        named = {reading[way] for way in ("letter", "text") if way in reading}
        if counted or len(named) != 1:
            cause = "could name either of two choices" if counted or named else "is none of the choices"
            raise row.error(f"the answer {answer[:40]!r} {cause}. Write the right choice's letter.")
        letters += named
    return letters


def _readings(answer: str, choices: Sequence[str]) -> dict[str, str]:
    places = {}
    labelled = _LABELLED.fullmatch(answer)
    if letter := _LETTER.fullmatch(answer) or (labelled if labelled and labelled[2] in choices else None):
        places["letter"] = LETTERS.index(letter[1].upper())
    folded = [choice.casefold() for choice in choices]
    if answer in choices:
        places["text"] = choices.index(answer)
    elif folded.count(answer.casefold()) == 1:
        places["text"] = folded.index(answer.casefold())
    if re.fullmatch(r"[0-9]{1,2}(\.0)?", answer):
        places |= {"from 0": int(float(answer)), "from 1": int(float(answer)) - 1}
    return {way: LETTERS[place] for way, place in places.items() if 0 <= place < len(choices)}
