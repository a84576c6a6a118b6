"""Compares a response with a short answer: strictly, or tolerating format but never meaning."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any

from arena_judges import reading
from arena_judges.reading import lines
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
_GROUPED = re.compile(r"-?[$€£]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_CAPITALISED = re.compile(r"\w{3,}")


def strict(response: str, answer: str) -> Verdict:
    """The last non-empty line is the answer. An answer of several lines takes as many."""
    wanted = _lines(answer)
    given = _lines(response)[-max(1, len(wanted)) :]
    return Verdict(bool(given) and given == wanted, "\n".join(given) or None, parsed=bool(given))


def tolerant(response: str, answer: str, any_case: bool = False) -> Verdict:
    """What the reply gives as its answer equals the key, once both are folded. Never a part of a sentence."""
    wanted, text = _lines(fold(answer)), fold(reading.visible(response))
    if len(wanted) == 1 and _lines(text)[-1:] == wanted:
        return Verdict(True, wanted[0])  # as below, without reading the rest
    given, is_set_apart = lines.answers(text)
    if len(wanted) > 1:
        at = _framed(_lines(text)).rfind(_framed(wanted))
        later = _framed(_lines(text))[at + len(_framed(wanted)) :]
        correct = at >= 0 and not reading.withdrawal(later, 0) and not reading.second_thought(later)
        given = ["\n".join(_lines(text)[-len(wanted) :])] * bool(text)
    else:
        key, *forms = (
            canonical(line.lower() if any_case else line)
            for line in [*(wanted or [""]), *given, *_lines(text)[-1:]]
        )
        correct = bool(key) and key in forms
    if correct:
        return Verdict(True, "\n".join(wanted))
    exact = strict(response, answer)  # the answer may itself be what folding drops
    if exact.correct or not text:
        return Verdict(exact.correct, exact.extracted if exact.correct else None, exact.correct)
    if is_set_apart or len(wanted) > 1:
        return Verdict(False, given[0])
    # An answer may be in that prose, unless the key is a sentence too.
    return Verdict(False, _lines(text)[-1], parsed=bool(wanted) and not lines.is_bare(wanted[0]))


def canonical(line: str) -> str:
    """Without a full stop, thousands separators or a word's opening capital. CO and Co stay apart."""
    line = line if line.endswith("..") else line.removesuffix(".") or line
    if line.lower() in ("yes", "no", "true", "false"):
        return line.lower()
    if _GROUPED.fullmatch(line):
        return line.replace(",", "")
    return _CAPITALISED.sub(lambda word: word[0].lower() if word[0].istitle() else word[0], line)


def fold(text: str) -> str:
    """The text in one width and script variant, without code fences, backticks or bold."""
    folded = _fold_characters(text).splitlines()
    text = "\n".join(line for line in folded if not _FENCE.fullmatch(line.strip()))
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


def _framed(block: list[str]) -> str:
    return "\n" + "\n".join(block) + "\n"
