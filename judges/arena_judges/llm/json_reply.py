"""Finds the JSON in a judge's reply, which may be fenced, wrapped in prose or slightly broken."""

import json
import re
from collections.abc import Mapping
from typing import Any

_OPENING = re.compile(r'\{\s*"')
_TRAILING_COMMA = re.compile(r",\s*+[}\]]")
_DECODER = json.JSONDecoder(strict=False)  # judges put raw line breaks in strings
MAX_TRIES = 300  # bounds the work on a reply made of braces


def read_json(text: str, *keys: str) -> dict[str, Any] | None:
    """The last outermost object, of those that hold one of `keys`. Its own keys are lower-cased."""
    found, position = None, 0
    for _ in range(MAX_TRIES):
        opening = _OPENING.search(text, position)
        if opening is None:
            return found
        try:
            value, position = _DECODER.raw_decode(text, opening.start())
        except json.JSONDecodeError as error:
            comma = _TRAILING_COMMA.match(text, max(0, text.rfind(",", 0, error.pos + 1)))
            if comma and comma.end() > error.pos:
                text = text[: comma.start()] + text[comma.start() + 1 :]
            else:
                position = opening.end()
        except (ValueError, RecursionError):  # a number or a depth beyond all reason
            return None
        else:
            value = {key.strip().lower(): member for key, member in value.items()}
            found = value if not keys or any(key in value for key in keys) else found
    return None


def read_field(text: str, *keys: str) -> Any:
    """The value of the first of `keys` that the reply's object holds, or None.

    Unescaped quotes in an explanation often break the object, so a field that closes the reply counts too.
    """
    names = "|".join(map(re.escape, keys))
    closing = rf"""["']({names})["']\s*+:\s*+["']?([^"',{{}}\n]{{1,20}}+)["']?[\s,]*+\}}[\s`]*+\Z"""
    if found := read_json(text, *keys):
        return next(found[key] for key in keys if key in found)
    last = re.search(closing, text, re.IGNORECASE)
    return last[2].strip() if last else None


def object_schema(properties: Mapping[str, Any]) -> dict[str, Any]:
    """A schema in the strict form that every provider's structured output accepts."""
    return {
        "type": "object",
        "properties": dict(properties),
        "required": list(properties),
        "additionalProperties": False,
    }
