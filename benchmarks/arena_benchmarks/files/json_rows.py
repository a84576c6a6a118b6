"""JSON Lines, and JSON in the shapes that tables are saved in."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any, TextIO

from arena_benchmarks.errors import InputError, TooLarge
from arena_benchmarks.files.cells import spelled
from arena_benchmarks.files.limits import MAX_NESTING, MAX_ROW_CHARACTERS, is_too_deep
from arena_benchmarks.files.row import Row, Source, normalise

# pandas writes NaN for a blank. Tabs and line ends inside a string are taken as they stand.
_decode = json.JSONDecoder(
    parse_float=spelled, parse_constant=lambda text: None if text == "NaN" else spelled(text), strict=False
).raw_decode
_GAP = r"(?:[\s,\ufeff]+|(?:#|//|```)[^\n]*)*+"  # comments too, and the fence of a pasted block
_BETWEEN_VALUES = re.compile(_GAP)
_OPENING = re.compile(_GAP + r"""(\{\s*["'}]|\[\s*[\[\]{"]|[\[{]\s*$)""")
_CHUNK = 1 << 20
_MAX_SHAPES = 1000


def is_json(head: str) -> bool:
    return bool(_OPENING.match(head))


def json_rows(stream: TextIO, source: Source) -> Iterator[Row]:
    values = _Values(stream, replace(source, unit="line"))
    if values.peek() == "[":
        return object_rows(enumerate((value for _, value in values.in_array()), 1), source)
    documents = iter(values)
    head = list(islice(documents, 2))
    if len(head) == 1 and isinstance(head[0][1], dict) and (table := _table_in(head[0][1], source.expect)):
        return object_rows(enumerate(table, 1), source)
    return object_rows(chain(head, documents), values.source)


def object_rows(objects: Iterable[tuple[int, Any]], source: Source) -> Iterator[Row]:
    shapes: dict[tuple[str, ...], tuple[dict[str, str], bool]] = {}  # a file's rows share their keys
    for number, value in objects:
        if type(value) is not dict:
            raise source.error(number, 'each row must be an object, such as {"id": "1", ...}.')
        keys = tuple(value)
        if not keys:
            continue
        if keys not in shapes:
            if len(shapes) > _MAX_SHAPES:
                shapes.clear()
            labels = source.labels(number, keys)
            shapes[keys] = labels, tuple(labels) == keys
        labels, is_normal = shapes[keys]
        yield Row(
            number, value if is_normal else dict(zip(labels, value.values(), strict=True)), labels, source
        )


def _table_in(document: dict[str, Any], expect: Collection[str]) -> list[Any] | None:
    """The rows that one object holds, or None where it is a row itself."""

    def matches(row: Any) -> int:
        return len(set(map(normalise, row)).intersection(expect)) if isinstance(row, dict) else 0

    if isinstance(inner := document.get("results"), dict) and isinstance(inner.get("results"), list):
        return inner["results"]  # promptfoo
    parts = list(document.values())
    lists = [part for part in parts if isinstance(part, list) and part and isinstance(part[0], dict)]
    if lists:  # {"data": [row, ...]}
        best = max(lists, key=lambda rows: matches(rows[0]))
        if matches(best[0]) > matches(document) or (len(lists) == 1 and not matches(document)):
            return best
    if parts and all(isinstance(part, dict) for part in parts):
        if matches(parts[0]) > matches(document):  # {id: row, ...}
            return [row if "id" in row else {"id": key} | row for key, row in document.items()]
        if all(part.keys() == parts[0].keys() for part in parts):  # pandas: {column: {index: cell}}
            return [{name: cells[index] for name, cells in document.items()} for index in parts[0]]
    if matches(document) and all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(document, cells, strict=True)) for cells in zip(*parts, strict=True)]
    return None


class _Values:
    """JSON values one after another, each with its line, read through a window on the file."""

    def __init__(self, stream: TextIO, source: Source) -> None:
        self.stream, self.source = stream, source
        self.text, self.at = "", 0
        self.line, self.counted = 1, 0  # the line on which text[counted] stands

    def peek(self) -> str:
        """The next value's first character, or "" at the end."""
        while True:
            gap = _BETWEEN_VALUES.match(self.text, self.at)
            self.at = gap.end() if gap else self.at
            if self.at < len(self.text) or not self._read_more():
                return self.text[self.at : self.at + 1]

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        while self.peek():
            yield self._next()

    def in_array(self) -> Iterator[tuple[int, Any]]:
        self.at += 1
        while (mark := self.peek()) != "]":
            if not mark:
                raise self._cut_off()
            yield self._next()
        self.at += 1
        if self.peek():
            raise self.source.error(self._line(), "more follows the list's closing ]. Keep one list of rows.")

    def _next(self) -> tuple[int, Any]:
        while True:
            try:
                value, end = _decode(self.text, self.at)
                break
            except json.JSONDecodeError as error:
                is_unfinished = error.msg.startswith("Unterminated") or len(self.text) - error.pos < 10
                if not (is_unfinished and self._read_more()):
                    raise self._unreadable(error, is_unfinished) from None
            except RecursionError:
                raise self._too_deep() from None
            except ValueError:
                raise self.source.error(self._line(), "a number is too long. Put it in quotes.") from None
        if end - self.at > 2 * MAX_NESTING and self._openings(end) > MAX_NESTING and is_too_deep(value):
            raise self._too_deep()
        line = self._line()
        self.at = end
        return line, value

    def _openings(self, end: int) -> int:
        return self.text.count("[", self.at, end) + self.text.count("{", self.at, end)

    def _line(self) -> int:
        self.line += self.text.count("\n", self.counted, self.at)
        self.counted = self.at
        return self.line

    def _read_more(self) -> bool:
        waiting = len(self.text) - self.at
        if waiting > MAX_ROW_CHARACTERS:
            cause = (
                f"one JSON object may hold {MAX_ROW_CHARACTERS:,} characters. Save the rows as JSON Lines."
            )
            raise self.source.error(self._line(), cause, TooLarge)
        more = self.stream.read(max(_CHUNK, waiting)) + self.stream.readline(_CHUNK)
        if more:
            self._line()
            self.text, self.at, self.counted = self.text[self.at :] + more, 0, 0
        return bool(more)

    def _unreadable(self, error: json.JSONDecodeError, is_unfinished: bool) -> InputError:
        if is_unfinished and not self.text.rstrip().endswith(("}", "]")):
            return self._cut_off()
        near = self.text[error.pos : error.pos + 30].partition("\n")[0]
        return self.source.error(self._line(), f"this is not valid JSON ({error.msg}: {near!r}). Correct it.")

    def _cut_off(self) -> InputError:
        return self.source.error(self._line(), "the file is cut off here. Copy it again, or remove that row.")

    def _too_deep(self) -> InputError:
        return self.source.error(self._line(), f"values may be nested {MAX_NESTING} deep. Flatten them.")
