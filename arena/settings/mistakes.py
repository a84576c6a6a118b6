"""Puts a mistake in arena.toml into words. No value is ever quoted, since it may be a pasted key."""

import json
import re
import tomllib
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

_SECRET = re.compile(r"sk-\S*|(?=\w*\d)\w{28,}")
_KEY_NAMES = re.compile(r"(\w+_)?(api_?key|key|token|secret|password)", re.IGNORECASE)
_ALSO_CALLED = {
    **dict.fromkeys(("url", "api_base", "endpoint"), "base_url"),
    **dict.fromkeys(("system_prompt", "prompt", "instructions"), "system"),
    **dict.fromkeys(("base", "inherits", "parent"), "extends"),
    "context": "max_model_len",
}
_FIXES = {
    "missing": "is missing. Add it",
    "string_type": 'must be text in quotes, such as "this"',
    "string_too_short": "must not be empty",
    "int_": "must be a whole number, such as 16",
    "float_": "must be a number, such as 0.5",
    "too_short": "must list at least {min_length} entries",
    "ip_any_network": 'must hold addresses or networks, such as "10.0.0.0/8"',
    "finite_number": "must be a number, such as 0.5",
    "bool_": "must be true or false",
    "list_type": 'must be a list, such as ["a", "b"]',
    "dict_type": "must be a table: write [{key}] on a line of its own, with its keys below",
    "model_type": "must be a table: write [{key}] on a line of its own, with its keys below",
}
_SYNTAX_FIXES = {
    "^```": "Remove the ``` lines around the text.",
    "[“”‘’]": 'Use straight quotes (") in place of curly ones.',
    "[\xa0\u200b\u3000\ufeff]": "It holds an invisible character. Type its spaces again.",
    r'"[^"]*\\': "Put a Windows path in single quotes, or write it with forward slashes.",
    r"^\s*\[.*[/: ].*\]": 'Put a name with a slash, colon or space in quotes: [models."NAME"].',
    r"=\s*\d+,\d|\d,\d+\s*[,}]": "Write decimals with a point, and no thousands separator.",
    r"^[^=]*:|\{[^=]*:": "Write KEY = VALUE, with an equals sign.",
    r"=\s*(True|False)\b": "Write true or false in small letters.",
    r"""=\s*[^\s"'\[{\d]""": "Put text in quotes.",
}


def shown(name: str) -> str:
    return _SECRET.sub("…", name)


def explain_syntax(error: tomllib.TOMLDecodeError, text: str) -> str:
    cause, _, place = str(error).rpartition(" (at ")
    found = re.search(r"line (\d+)", place)
    number = int(found[1]) if found else text.rstrip().count("\n") + 1
    line = text.split("\n")[number - 1]
    if re.search("twice|overwrite|[Dd]uplicate", cause):
        fix = "It repeats an earlier key or table. Remove one of the two."
    else:
        fixes = (fix for pattern, fix in _SYNTAX_FIXES.items() if re.search(pattern, line[:1000]))
        fix = next(fixes, "Write KEY = VALUE or [TABLE], and close every quote and bracket.")
    key = re.match(r"\s*([a-z_]{1,30})\s*=", line)
    return f"line {number}{f', {key[1]}' if key else ''}: {shown(cause)}. {fix}"


def explain_values(error: ValidationError, root: type[BaseModel]) -> str:
    problems: list[Mapping[str, Any]] = list(error.errors())
    # A misspelt or misplaced key also shows as a missing one, which would only mislead.
    unknown = [problem["loc"][:-1] for problem in problems if problem["type"] == "extra_forbidden"]
    problems = [
        problem for problem in problems if problem["type"] != "missing" or problem["loc"][:-1] not in unknown
    ]
    lines = [_explain(problem, root).rstrip(".") + "." for problem in problems]
    return lines[0] if len(lines) == 1 else "\n  ".join([f"{len(lines)} mistakes.", *lines])


def _explain(problem: Mapping[str, Any], root: type[BaseModel]) -> str:
    key = _dotted(problem["loc"])
    if problem["type"] == "extra_forbidden":
        return f"{key} is not a setting. {_unknown_key_fix(problem['loc'], problem['input'], root)}"
    if problem["type"] == "value_error":
        return f"{key}: {problem['ctx']['error']}".removeprefix(": ")
    if problem["type"] == "model_type" and len(problem["loc"]) == 2:
        return f"{key} must belong to a named model. Write [models.NAME] above it"
    if problem["type"] == "model_type" and key.endswith(".price"):
        return f"{key} must be a table, such as {{ input = 0.15, output = 0.60 }}"
    fix = next((fix for kind, fix in _FIXES.items() if problem["type"].startswith(kind)), None)
    if fix:
        return f"{key} {fix.format(key=key, **problem.get('ctx', {}))}"
    return f"{key} {re.sub(r'^(Input|List|Value|String) should', 'must', problem['msg'])}"


def _unknown_key_fix(location: Sequence[Any], value: Any, root: type[BaseModel]) -> str:
    *table, name = location
    if table[:1] == ["models"] and isinstance(value, dict) and re.search("provider|extends", str(value)):
        return f'A name with a dot needs quotes: [models."{shown(".".join([*table[1:], name]))}"]'
    if _KEY_NAMES.fullmatch(name) or (isinstance(value, str) and value.startswith("sk-")):
        return (
            "Keys never go in this file. Put the key in an environment variable, and name that in api_key_env"
        )
    if table and name in root.model_fields:
        return f"Move {name} to the top of the file, above the first table"
    known = list(_section_at(table, root).model_fields)
    close = [
        fit
        for fit in [_ALSO_CALLED.get(name), *get_close_matches(name.lower(), known, cutoff=0.75)]
        if fit in known
    ]
    return f"Rename it to {close[0]}" if close else f"Remove it, or choose from: {', '.join(known)}"


def _section_at(location: Sequence[str], section: type[BaseModel]) -> type[BaseModel]:
    parts = iter(location)
    for part in parts:
        annotation = section.model_fields[part].annotation
        if str in get_args(annotation):  # tables by name
            next(parts)
        kinds = (annotation, *get_args(annotation))
        section = next(kind for kind in kinds if hasattr(kind, "model_fields"))  # type: ignore[assignment]
    return section


def _dotted(location: Sequence[Any]) -> str:
    names = [shown(part) for part in location if isinstance(part, str)]
    return ".".join(
        name if re.fullmatch(r"[\w-]+", name) else json.dumps(name, ensure_ascii=False) for name in names
    )
