"""What a cell means: its text as written, or its number in any usual notation."""

import ast
import json
import math
import re
import unicodedata
import warnings
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from arena_benchmarks.files.limits import is_too_deep

_NO_NUMBER = {"", "-", "--", "—", "/", "?", "na", "n/a", "n.a.", "#n/a", "nan", "none", "null"}
_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")
_GROUPED = {
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?"),
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?"),
}
_GROUPING_SPACE = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")
_FRACTION = re.compile(r"[+-]?\d+([.,])\d+")
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_FORMULA = re.compile(r"'*([\t\r]|\s*[=+\-@＝＋－＠])")
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_QUOTED_WORD = re.compile(r"'[^'\s]{1,20}'")


class Spelled(float):
    """A number that remembers how it was written, so that the answer 1.10 is not 1.1."""

    text: str
    shown: str


class Shown(str):
    """A sheet's date or time, which remembers how the sheet shows it. So does a `Spelled` number."""

    shown: str


def spelled(text: str, value: float | None = None) -> float:
    value = float(text) if value is None else value
    if repr(value) == text:
        return value
    number = Spelled(value)
    number.text = text
    return number


def as_text(value: Any) -> str:
    if isinstance(value, Spelled):
        return value.text
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def as_shown(value: Any) -> str:
    return getattr(value, "shown", None) or as_text(value)


def nested(value: Any) -> Any:
    """The list or object that a cell spells as JSON, Python or NumPy would. Anything else stays."""
    if not isinstance(value, str) or (text := value.strip())[:1] + text[-1:] not in ("[]", "{}"):
        return value
    with suppress(ValueError, RecursionError):
        return _shallow(json.loads(text, parse_float=spelled), value)
    with (
        suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),  # about the backslashes of LaTeX
    ):
        if not _QUOTED.sub("", text).strip("[], \r\n"):  # NumPy writes no commas
            return [ast.literal_eval(part) for part in _QUOTED.findall(text)]
        if text[0] == "{" or text[1:].lstrip()[0] == "{":
            return (
                found if isinstance(found := _shallow(ast.literal_eval(text), value), list | dict) else value
            )
    return value


def _shallow(parsed: Any, written: str) -> Any:
    return written if is_too_deep(parsed) else parsed


def decimal_mark(cells: Iterable[Any]) -> str | None:
    """The mark that a table's fractions use, where they show one and agree."""
    texts = (_tidy(cell) for cell in cells if isinstance(cell, str) and len(cell) < 30)
    marks = {
        found[1] for text in texts if (found := _FRACTION.fullmatch(text)) and not _EITHER_WAY.fullmatch(text)
    }
    return marks.pop() if len(marks) == 1 else None


def parse_decimal(written: str, mark: str | None) -> float | None:
    """None for a blank. A ValueError says why the text is not one number."""
    text = _tidy(written)
    if text in _NO_NUMBER:
        return None
    if _EITHER_WAY.fullmatch(text):
        if mark is None and "," in text:
            whole, fraction = text.replace(",", ""), text.replace(",", ".")
            raise ValueError(f"could mean {whole} or {fraction}. Write one of those")
        grouping = "." if mark == "," else ","
    else:
        grouping = next((sign for sign, pattern in _GROUPED.items() if pattern.fullmatch(text)), "")
    text = text.replace(grouping, "").replace(",", ".")
    if not _PLAIN.fullmatch(text) or not math.isfinite(float(text)):
        raise ValueError("is not a number. Correct it or leave it blank")
    return float(text)


def _tidy(written: str) -> str:
    text = unicodedata.normalize("NFKC", written).lower().replace("−", "-").replace("–", "-")
    return _GROUPING_SPACE.sub("", text).strip().removesuffix("%").strip()


def defuse(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _PLAIN.fullmatch(text) else text


def restore(text: str) -> str:
    """Undo `defuse`. A quoted sign, such as '+', was never defused."""
    return text[1:] if text[:1] == "'" and _FORMULA.match(text, 1) and not _QUOTED_WORD.match(text) else text
