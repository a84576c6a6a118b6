"""Compares a response with a short answer: strictly, or tolerating format but never meaning."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any

from arena_judges.rules.verdict import Verdict

# NFKC would also flatten superscripts, fractions and circled digits, and so turn 2² into 22.
_VARIANT_KINDS = ("<wide>", "<narrow>", "<small>", "<noBreak>", "<compat>")
_LOOK_ALIKES = {"−": "-", "‐": "-", "‑": "-", "‘": "'", "’": "'", "“": '"', "”": '"', "。": ".", "｡": "."}
_INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff\ufe00-\ufe0f]")
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]")
_COMPOSABLE = re.compile(r".?[^\x00-\x7f]{1,500}")  # bounded: NFC is quadratic in a run of accents
_CHINESE = re.compile("[\u3400-\u9fff\U00020000-\U0003134f]")

_FENCE = re.compile(r"(?:`{3,}|~{3,})[ \t]*[\w+#.-]*")
_CODE = re.compile(r"(?<!`)(`{1,3})([^`\n]+)\1(?!`)")
# Neither the powers in 2**3**2 nor a name such as __init__ is bold.
_BOLD = re.compile(r"(?<![A-Za-z0-9)*])(\*{2,3})(?![\s*])((?:[^*\n]|\*(?!\*))+)(?<!\s)\1(?![A-Za-z0-9])")
_UNDERSCORE_BOLD = re.compile(r"(?<!\w)(__)(?![a-z]+__)([^_\n]+)__(?!\w)")


def strict(response: str, answer: str) -> Verdict:
    """The last non-empty line is the answer. An answer of several lines takes as many."""
    wanted = _lines(answer)
    given = _lines(response)[-max(1, len(wanted)) :]
    return Verdict(bool(given) and given == wanted, "\n".join(given) or None, parsed=bool(given))


def tolerant(response: str, answer: str) -> Verdict:
    """Any whole line is the answer, once both are folded. Never a part of a line."""
    wanted, lines = _lines(fold(answer)), _lines(fold(response))
    if wanted and _framed(wanted) in _framed(lines):
        return Verdict(True, "\n".join(wanted))
    exact = strict(response, answer)  # the answer may itself be what folding drops
    if exact.correct or not lines:
        return exact
    return Verdict(False, "\n".join(lines[-max(1, len(wanted)) :]))


def fold(text: str) -> str:
    """The text in one width and script variant, without code fences, backticks or bold."""
    lines = _fold_characters(text).splitlines()
    text = "\n".join(line for line in lines if not _FENCE.fullmatch(line.strip()))
    for mark, markup in (("`", _CODE), ("**", _BOLD), ("__", _UNDERSCORE_BOLD)):
        if mark in text:
            text = markup.sub(r"\2", text)
    return text.strip()


def _fold_characters(text: str) -> str:
    if text.isascii():
        return text
    text = _BEYOND_ASCII.sub(lambda found: _plain(found[0]), _INVISIBLE.sub("", text))
    text = _COMPOSABLE.sub(lambda found: unicodedata.normalize("NFC", found[0]), text)
    return _CHINESE.sub(lambda found: _simplified(found[0]), text)


@lru_cache(maxsize=8192)
def _plain(character: str) -> str:
    if character in _LOOK_ALIKES:
        return _LOOK_ALIKES[character]
    is_variant = unicodedata.decomposition(character).startswith(_VARIANT_KINDS)
    return unicodedata.normalize("NFKC", character) if is_variant else character


@cache
def _simplified(character: str) -> str:
    """One character at a time, so that a word folds the same way whatever stands around it."""
    return "着" if character == "著" else _converter().convert(character)  # Taiwan writes both as 著


@cache
def _converter() -> Any:
    import opencc

    return opencc.OpenCC("t2s")


def _lines(text: str) -> list[str]:
    return [line for line in map(str.strip, text.splitlines()) if line]


def _framed(lines: list[str]) -> str:
    return "\n" + "\n".join(lines) + "\n"
