"""Finds the JSON in a judge's reply, which may be fenced, wrapped in prose or slightly broken."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import json_repair

from arena_judges.reading import quoting

_OPENING = re.compile(r"""\{\s*+(?:["“]|['‘][^'’\n]{1,40}['’]\s*:|[A-Za-z_]{3,30}\s*:)""")
_BRACE = re.compile(r'"(?:[^"\\\n]|\\.)*+"(?=\s*[,:}\]])|[{}]')
_DECODER = json.JSONDecoder(strict=False)  # judges put raw line breaks in strings
# These bound the work on a reply made of braces.
MAX_OBJECTS, MAX_REPAIRS, LONGEST_REPAIRED = 300, 8, 16_000


@dataclass(frozen=True, slots=True)
class Found:
    start: int
    end: int
    value: dict[str, Any]  # with its own keys in lower case
    closed: bool  # else the reply ends inside it
    quoted: bool  # the judge only cites it


def objects(text: str) -> Iterator[Found]:
    """Each outermost object, in order."""
    position = repairs = 0
    for _ in range(MAX_OBJECTS):
        if not (opening := _OPENING.search(text, position)):
            return
        start, closed = opening.start(), True
        try:
            value, position = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError):
            if (repairs := repairs + 1) > MAX_REPAIRS:
                return
            position, closed = _extent(text, start)
            value = _repaired(text[start:position])
        if isinstance(value, dict):
            fields = {key.strip().lower(): member for key, member in value.items()}
            yield Found(start, position, fields, closed, quoting.is_cited(text, start, position))
        else:
            position = opening.end()


def _extent(text: str, start: int) -> tuple[int, bool]:
    depth = 0
    for brace in _BRACE.finditer(text, start, start + LONGEST_REPAIRED):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if not depth:
            return brace.end(), True
    return len(text), False


def _repaired(text: str) -> object:
    try:
        return json_repair.loads(text) if len(text) <= LONGEST_REPAIRED else None
    except (ValueError, RecursionError):  # a number or a depth beyond all reason
        return None


def read_json(text: str, *keys: str) -> dict[str, Any] | None:
    """The judge's own last whole object, of those that hold one of `keys`."""
    own = [each.value for each in objects(text) if each.closed and not each.quoted]
    return next((value for value in reversed(own) if not keys or any(key in value for key in keys)), None)


def read_field(text: str, *keys: str) -> Any:
    """The value of the first of `keys` in the judge's own last object that has one, or None."""
    values = (field(text, each, *keys) for each in reversed(list(objects(text))))
    return next((value for value in values if value is not None), None)


def field(text: str, found: Found, *keys: str) -> Any:
    """Also as "final_score" or "overallScore", or inside the only member that has it."""
    if found.quoted:
        return None
    value = _member(found.value, keys)
    if value is None:
        inner = [_member(each, keys) for each in found.value.values() if isinstance(each, dict)]
        value = inner[0] if len(inner) == 1 else None
    # Where the reply was cut off, a closing 1 may be the start of 10, and A+ of A++.
    is_cut = not found.closed and text.rstrip().endswith(("1", "+")) and text.rstrip().endswith(str(value))
    return None if is_cut else value


def _member(fields: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    named = {re.sub(r"[ _-]", "", name.lower()): member for name, member in fields.items()}
    names = (prefix + key for prefix in ("final", "overall", "") for key in keys)
    value = next((named[name] for name in names if name in named), None)
    return _member(value, (*keys, "value", "overall")) if isinstance(value, dict) else value


def object_schema(properties: Mapping[str, Any]) -> dict[str, Any]:
    """A schema in the strict form that every provider's structured output accepts."""
    return {
        "type": "object",
        "properties": dict(properties),
        "required": list(properties),
        "additionalProperties": False,
    }
