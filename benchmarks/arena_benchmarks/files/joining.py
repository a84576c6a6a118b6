"""Finds the question that each row of an answer file belongs to."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from arena_benchmarks.errors import InputError, first_few
from arena_benchmarks.files.keys import ANSWER
from arena_benchmarks.files.questions import ID, QUESTION, question_text
from arena_benchmarks.files.replies import RESPONSE
from arena_benchmarks.files.table import Row, normalise
from arena_benchmarks.records import Item

Joined = tuple[list[tuple[Item, Row]], list[str]]  # the pairs in the file's order, and warnings
_PLACES = ("doc_id", "idx", "index")  # other tools' row numbers, which only look like ids
ROW_ID = ("custom_id", *ID, *_PLACES)  # a batch's result has an `id` of its own too
_KEYS = [name for name in ANSWER if name not in (*RESPONSE, "label")]
_ADVICE = (
    "Check whether the two files count from the same number. Give every row its question's id, or add a "
    "`prompt` column and remove the ids."
)
_WHOLE = re.compile(r"0*(\d{1,18})(\.0+)?")


def join(rows: Sequence[Row], items: Sequence[Item]) -> Joined:
    """By id where the file has the questions' ids, else by prompt text."""
    exact = {item.id: item for item in items}
    loose: dict[str, Item | None] = {}
    for item in items:
        loose[_loose_id(item.id)] = None if _loose_id(item.id) in loose else item
    ids = [row.trimmed(*ROW_ID) or "" for row in rows]
    found = [exact.get(given) or loose.get(_loose_id(given)) for given in ids]
    prompts = [_key(_prompt(row)) for row in rows]
    is_place = rows[0].column(*ROW_ID) in _PLACES
    if any(prompts) and (not any(found) or (is_place and {_key(i.question) for i in items} >= set(prompts))):
        return join_by_prompt(rows, items)
    if not any(row.column(*ROW_ID) for row in rows):
        raise rows[0].lacks("id", ("id", "prompt"))
    is_numbered = all(_WHOLE.fullmatch(given) for given in ids)
    if is_numbered and (
        renumbered := _renumber(rows, [int(_loose_id(i)) for i in ids], prompts, found, items)
    ):
        return renumbered
    if strays := [(row, given) for row, given, item in zip(rows, ids, found, strict=True) if item is None]:
        # Where numbers are off, removing the rows that stick out would leave all the others misaligned.
        advice = "Correct or remove those rows." if any(found) and not is_numbered else _ADVICE
        raise strays[0][0].error(
            f"unknown id {first_few(repr(given[:60]) for _, given in strays)}. The questions' ids are "
            f"{first_few(map(repr, exact), 3)}. {advice}"
        )
    pairs = [(item, row) for item, row in zip(found, rows, strict=True) if item]
    return pairs, _check_prompts(pairs, prompts, items)


def _renumber(
    rows: Sequence[Row],
    numbers: list[int],
    prompts: list[str],
    found: list[Item | None],
    items: Sequence[Item],
) -> Joined | None:
    """The join for a file that counts from 0 where the questions count from 1, or the other way round."""

    def fit(joined: Sequence[Item | None]) -> int:
        """How many rows show, by their own prompt or key, that they belong to these questions."""
        return sum(
            (bool(prompt) and _key(item.question) in prompt) or _own_key(row) in item.accepted
            for item, row, prompt in zip(joined, rows, prompts, strict=True)
            if item
        )

    ids = [_loose_id(item.id) for item in items]
    first = next((start for start in (0, 1) if ids == [str(start + at) for at in range(len(ids))]), None)
    start = 0 if first is None or "resps" in rows[0].values else 1 - first  # lm-eval counts from 0
    if start == first or not all(start <= number < start + len(items) for number in numbers):
        return None
    moved = [items[number - start] for number in numbers]
    has_clues = any(prompts) or any(map(_own_key, rows))
    is_plain = first is not None and (len(set(numbers)) == len(items) or "resps" in rows[0].values)
    if not (fit(moved) > max(fit(found), len(rows) / 2) or (is_plain and not has_clues)):
        return None
    pairs = list(zip(moved, rows, strict=True))
    how = f"so its {numbers[0]} was joined to question {moved[0].id}, and so on"
    return pairs, [
        f"{rows[0].source.name} counts from {start}, unlike the questions, {how}.",
        *_check_prompts(pairs, prompts, items),
    ]


def _own_key(row: Row) -> str | None:
    return row.trimmed(*_KEYS)


def _prompt(row: Row) -> str:
    """What was asked, wherever the tool that saved the row keeps it."""
    for name in ("doc", "vars"):
        if isinstance(inner := row.values.get(name), dict):
            asked = replace(row, values={normalise(field): value for field, value in inner.items()})
            if isinstance(asked.get(*QUESTION), str):
                return question_text(asked)
    value = row.get(*QUESTION, "origin_prompt", "messages")
    if isinstance(value, dict) and "raw" in value:
        return str(value["raw"])
    if isinstance(value, list) and all(isinstance(turn, dict) and "role" in turn for turn in value):
        turns = [turn for turn in value if str(turn["role"]).lower() in ("user", "human")]
        value = next((turn.get("content") or turn.get("prompt") for turn in reversed(turns)), None)
    elif row.column(*QUESTION) and not (isinstance(value, list) and value[1:]):
        return question_text(row)
    return value if isinstance(value, str) else ""


def _loose_id(given: str) -> str:
    """Spreadsheets turn 007 into 7, and data frames turn 7 into 7.0."""
    whole = _WHOLE.fullmatch(given)
    return whole[1] if whole else given.casefold()


def _check_prompts(
    pairs: Sequence[tuple[Item, Row]], prompts: Sequence[str], items: Sequence[Item]
) -> list[str]:
    """A file that was sorted or renumbered would otherwise be scored against the wrong answers."""
    owners = {_key(item.question): item.id for item in items}
    for (item, row), prompt in zip(pairs, prompts, strict=True):
        if prompt and prompt in owners and prompt != _key(item.question):
            raise row.error(
                f"its id is {item.id!r}, but its prompt is that of {owners[prompt]!r}. "
                "Correct the ids, or remove that column to join by prompt."
            )
    if all(_is_unlike(prompt, item.question) for (item, _), prompt in zip(pairs, prompts, strict=True)):
        name = pairs[0][1].source.name
        return [
            f"{name} has the questions' ids, but none of their texts. Check that it answers these questions."
        ]
    return []


def _is_unlike(prompt: str, question: str) -> bool:
    """A prompt may hold more than its question, such as a template, or only the start of it."""
    return _key(question)[:60] not in prompt and prompt not in _key(question)


def join_by_prompt(rows: Sequence[Row], items: Sequence[Item], *columns: str) -> Joined:
    """Join on the text in the first of `columns` (by default, the usual names of a question)."""
    prompts = [_key(row.text(*columns) or "" if columns else _prompt(row)) for row in rows]
    places: dict[str, list[int]] = defaultdict(list)
    for position, item in enumerate(items):
        places[_key(item.question)].append(position)
    seen: dict[str, int] = defaultdict(int)
    found: list[int | None] = []
    for prompt in prompts:  # questions with the same text take their rows in turn
        found.append(places[prompt][seen[prompt] % len(places[prompt])] if prompt in places else None)
        seen[prompt] += 1
    strays = [at for at, place in enumerate(found) if place is None]
    warnings = []
    if strays:
        at = strays[0]
        place = _leftover(at, prompts[at], found, items) if len(strays) == 1 else None
        if place is None:
            raise _unmatched([rows[at] for at in strays], prompts[at])
        found[at] = place
        lone = f"As the only one left over, it was joined by position to question {items[place].id}."
        warnings.append(str(rows[at].error(f"its prompt matches no question. {lone}")))
    return [
        (items[place], row) for place, row in zip(found, rows, strict=True) if place is not None
    ], warnings


def _leftover(at: int, prompt: str, found: Sequence[int | None], items: Sequence[Item]) -> int | None:
    """The question in the row's own place, or in a shuffled file the one left, if its text is alike."""
    free = set(range(len(items))).difference(found)
    if len(found) > 1 and at in free and all(place in (None, own) for own, place in enumerate(found)):
        return at
    if len(free) != 1:
        return None
    place = free.pop()
    alike = SequenceMatcher(None, prompt.split()[:500], items[place].question.split()[:500], autojunk=False)
    return place if alike.ratio() > 0.6 else None


def _unmatched(rows: Sequence[Row], first_prompt: str) -> InputError:
    others = f" Nor do those of {rows[0].source.unit} {first_few(row.number for row in rows[1:])}."
    return rows[0].error(
        f"the prompt {first_prompt[:60]!r} matches no question.{others if rows[1:] else ''} "
        "Check that the file answers this benchmark, or give each row its question's id."
    )


def _key(prompt: str) -> str:
    return " ".join(unicodedata.normalize("NFC", prompt).split())
