"""Finds the question that each row of an answer file belongs to."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher

from arena_benchmarks.errors import InputError, first_few
from arena_benchmarks.files.questions import ID, QUESTION, question_text
from arena_benchmarks.files.table import Row
from arena_benchmarks.records import Item

Joined = tuple[list[tuple[Item, Row]], list[str]]  # the pairs in the file's order, and warnings
_WHOLE = re.compile(r"0*(\d+)(\.0+)?")


def join(rows: Sequence[Row], items: Sequence[Item]) -> Joined:
    """By id where the file has the questions' ids, else by prompt text."""
    exact = {item.id: item for item in items}
    loose: dict[str, Item | None] = {}
    for item in items:
        loose[_loose_id(item.id)] = None if _loose_id(item.id) in loose else item
    ids = [row.trimmed(*ID) or "" for row in rows]
    found = [exact.get(given) or loose.get(_loose_id(given)) for given in ids]
    if not any(found) and rows[0].column(*QUESTION):
        return join_by_prompt(rows, items)
    if not any(row.column(*ID) for row in rows):
        raise rows[0].lacks("id", ("id", "prompt"))
    if strays := [(row, given) for row, given, item in zip(rows, ids, found, strict=True) if item is None]:
        raise strays[0][0].error(
            f"unknown id {first_few(repr(given[:60]) for _, given in strays)}. The questions' ids are "
            f"{first_few(map(repr, exact), 3)}. Correct or remove those rows."
        )
    pairs = [(item, row) for item, row in zip(found, rows, strict=True) if item]
    return pairs, _check_prompts(pairs, items)


def _loose_id(given: str) -> str:
    """Spreadsheets turn 007 into 7, and data frames turn 7 into 7.0."""
    whole = _WHOLE.fullmatch(given)
    return whole[1] if whole else given.casefold()


def _check_prompts(pairs: Sequence[tuple[Item, Row]], items: Sequence[Item]) -> list[str]:
    """A file that was sorted or renumbered would otherwise be scored against the wrong answers."""
    owners = {_key(item.question): item.id for item in items}
    for item, row in pairs:
        prompt = _key(row.text(*QUESTION) or "")
        if prompt and prompt in owners and prompt != _key(item.question):
            raise row.error(
                f"its id is {item.id!r}, but its prompt is that of {owners[prompt]!r}. "
                "Correct the ids, or remove that column to join by prompt."
            )
    if all(_is_unlike(row.get(*QUESTION), item.question) for item, row in pairs):
        name = pairs[0][1].source.name
        return [
            f"{name} has the questions' ids, but none of their texts. Check that it answers these questions."
        ]
    return []


def _is_unlike(prompt: object, question: str) -> bool:
    """A prompt may hold more than its question, such as a template, or only the start of it."""
    return (
        isinstance(prompt, str)
        and _key(question)[:60] not in _key(prompt)
        and _key(prompt) not in _key(question)
    )


def join_by_prompt(rows: Sequence[Row], items: Sequence[Item], *columns: str) -> Joined:
    """Join on the text in the first of `columns` (by default, the usual names of a question)."""
    prompts = [_key(row.text(*columns) or "" if columns else question_text(row)) for row in rows]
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
        "Check that the file answers this benchmark, or add an id column."
    )


def _key(prompt: str) -> str:
    return " ".join(unicodedata.normalize("NFC", prompt).split())
