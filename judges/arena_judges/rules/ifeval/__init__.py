"""Checks IFEval's verifiable instructions, as the official checker does or as they were intended."""

from collections.abc import Mapping
from dataclasses import dataclass
from inspect import signature
from typing import Any

from arena_judges.rules.ifeval import intended, official

RULES = {"official": official.CHECKS, "intended": official.CHECKS | intended.MENDED}


@dataclass(frozen=True, slots=True)
class Compliance:
    strict: bool
    loose: bool  # true if it holds once asterisks, or the first or last line, are dropped
    why: str  # what the strict check found


def check(response: str, kind: str, arguments: Mapping[str, Any], rule: str = "official") -> Compliance:
    if not response.strip():
        return Compliance(False, False, "the response is empty")
    follows, given = RULES[rule][kind], without_nulls(arguments)
    strict, why = follows(response, **given)
    loose = strict or any(follows(variant, **given)[0] for variant in _loosened(response))
    return Compliance(strict, loose, why)


def without_nulls(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The hub's copy pads each instruction with the arguments of all the others."""
    return {name: value for name, value in arguments.items() if value is not None}


def problem(kind: str, arguments: Mapping[str, Any]) -> str | None:
    """Why an instruction cannot be checked, if it cannot."""
    if kind not in official.CHECKS:
        return f"{kind!r} is not an IFEval instruction"
    needed = list(signature(official.CHECKS[kind]).parameters)[1:]
    if set(needed) != set(without_nulls(arguments)):
        return f"{kind} takes {', '.join(needed) or 'no arguments'}"
    return None


def _loosened(response: str) -> list[str]:
    lines = response.split("\n")
    trimmed = ["\n".join(kept).strip() for kept in (lines[1:], lines[:-1], lines[1:-1])]
    variants = dict.fromkeys([*trimmed, *(text.replace("*", "") for text in (response, *trimmed))])
    return [variant for variant in variants if variant.strip() and variant != response]
