"""One row of a user's file, the same whatever the file's format."""

import logging
import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from arena_benchmarks.errors import InputError, first_few
from arena_benchmarks.files.cells import as_text, parse_decimal

log = logging.getLogger("arena.files")
_GAPS = re.compile(r"[\s\-]+")
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060\ufeff]")
_PUNCTUATION = re.compile("(?<!^)_|[.:*]")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,]\d{3})+")


def normalise(header: str) -> str:
    return _GAPS.sub("_", unicodedata.normalize("NFKC", _INVISIBLE.sub("", header)).strip().lower())


def column_names(headers: Iterable[str], expect: Collection[str]) -> list[str]:
    """Normalised headers. "groundTruth" and "Ground truth:" become ground_truth, where that is expected."""
    names = [normalise(header) for header in headers]
    absent = {_PUNCTUATION.sub("", name): name for name in sorted(expect) if name not in names}
    return [name if name in expect else absent.pop(_PUNCTUATION.sub("", name), name) for name in names]


@dataclass(frozen=True, slots=True)
class Source:
    """The file that rows come from."""

    name: str
    expect: Collection[str] = ()
    unit: str = "row"  # what `Row.number` counts
    decimal_mark: str | None = None
    warn: Callable[[str], None] = log.warning

    def error(self, number: int, cause: str, kind: type[InputError] = InputError) -> InputError:
        return kind(f"{self.name}, {self.unit} {number}: {cause}")

    def labels(self, number: int, headers: Sequence[str]) -> dict[str, str]:
        """One distinct name per column, in order, with its header as written."""
        labels: dict[str, str] = {}
        for position, (header, name) in enumerate(
            zip(headers, column_names(headers, self.expect), strict=True), 1
        ):
            name = name or f"column_{position}"
            if name in labels and name in self.expect:
                raise self.error(number, f"two columns are called {header!r}. Rename or remove one.")
            while name in labels:
                name += f"_{position}"
            labels[name] = header.strip()
        return labels


@dataclass(slots=True)
class Row:
    """Each getter takes the usual names of one column, and reads the first that the row has."""

    number: int
    values: dict[str, Any]
    labels: Mapping[str, str]
    source: Source

    def column(self, *names: str) -> str | None:
        return next((name for name in names if name in self.values), None)

    def get(self, *names: str) -> Any:
        values = self.values
        for name in names:
            if name in values:
                return values[name]
        return None

    def text(self, *names: str) -> str | None:
        """Exactly as written. An empty cell is "", and a null or a missing column is None."""
        value = self.get(*names)
        return value if value is None or type(value) is str else as_text(value)

    def trimmed(self, *names: str) -> str | None:
        """For ids, names and labels: without outer spaces or invisible marks, and None when blank."""
        text = self.text(*names)
        if text and not text.isascii():
            text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
        return (text and text.strip()) or None

    def decimal(self, *names: str) -> float | None:
        value = self.get(*names)
        if value is None:
            return None
        if isinstance(value, float) and math.isfinite(value):
            return float(value)
        try:
            return parse_decimal(as_text(value), self.source.decimal_mark)
        except ValueError as error:
            raise self._bad_cell(names, str(error)) from None

    def count(self, *names: str) -> int | None:
        """A whole number from 0 up, such as a number of tokens."""
        value = self.get(*names)
        is_grouped = isinstance(value, str) and _THOUSANDS.fullmatch(value.strip())
        number = float(re.sub("[.,]", "", value)) if is_grouped else self.decimal(*names)
        if number is not None and not (number.is_integer() and 0 <= number < 2**31):
            raise self._bad_cell(names, "is not a count. Write a whole number from 0 up, or leave it blank")
        return None if number is None else int(number)

    def error(self, cause: str) -> InputError:
        return self.source.error(self.number, cause)

    def lacks(self, what: str, names: Iterable[str]) -> InputError:
        """The error for a column that is needed and absent."""
        found = first_few(map(repr, (label[:40] for label in self.labels.values())), 12)
        return self.error(f"there is no {what} column among {found}. Name one of them {first_few(names)}.")

    def _bad_cell(self, names: tuple[str, ...], cause: str) -> InputError:
        label = self.labels[self.column(*names) or ""]
        return self.error(f"{as_text(self.get(*names))[:40]!r} under {label!r} {cause}.")
