"""Turns a grid of cells, from a text file or a spreadsheet, into rows under their header."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

from arena_benchmarks.files.cells import as_text, decimal_mark
from arena_benchmarks.files.row import Row, Source, column_names

HEAD_ROWS = 200  # those that show where the header is and how numbers are written
_TITLE_ROWS = 30
_TOTALS = ("total", "totals", "grand total", "average", "合计", "总计")
_FIGURES = re.compile(r"[-+.,%\d\s]+")
_FILLER = re.compile(r"\s*+(?:[-=_]{3,}|```\w*)?\s*")
Cells = list[Any]


@dataclass(frozen=True, slots=True)
class Header:
    position: int
    matches: int  # expected names in it
    width: int


def find_header(head: Sequence[Cells], expect: Collection[str]) -> Header:
    """The row with the most expected names, else the first that is as wide as the table."""
    widths = [_width(cells) for cells in head]
    rows = [
        Header(position, _matches(cells, expect), width)
        for position, (cells, width) in enumerate(zip(head[:_TITLE_ROWS], widths, strict=False))
        if width
    ]
    if not rows:
        return Header(0, 0, 0)
    best = max(rows, key=lambda row: (row.matches, row.width))
    if best.matches:
        return best
    usual = max(Counter(filter(None, widths)).items(), key=lambda seen: (seen[1], seen[0]))[0]
    return next((row for row in rows if row.width >= usual), rows[0])


def _matches(cells: Cells, expect: Collection[str]) -> int:
    return len(set(column_names((as_text(cell)[:200] for cell in cells), expect)).intersection(expect))


def _width(cells: Cells) -> int:
    return next((at for at in range(len(cells), 0, -1) if as_text(cells[at - 1]).strip()), 0)


def grid_rows(grid: Iterator[Cells], source: Source, *, may_be_cut: bool = False) -> Iterator[Row]:
    """`may_be_cut` says that the file ends in the middle of a line."""
    head = list(islice(grid, HEAD_ROWS))
    if not head:
        return
    start = find_header(head, source.expect).position + 1
    header = head[start - 1]
    source = replace(source, decimal_mark=decimal_mark(chain.from_iterable(head[start:])))
    labels = source.labels(start, [as_text(cell) for cell in header])
    names, width = list(labels), len(labels)
    labels = _without_empty_columns(labels, head[start:])
    rows = (
        (number, cells)
        for number, cells in enumerate(chain(head[start:], grid), start + 1)
        if cells != header and not _is_filler(cells)  # files that were joined repeat their header
    )
    number, first_short = start, None
    for number, cells in _without_total(rows, source):
        if len(cells) < width:
            first_short = first_short or number
            cells = cells + [""] * (width - len(cells))
        elif len(cells) > width and _width(cells) > width:
            cause = f"it has {_width(cells)} cells, but the header has {width}."
            raise source.error(number, f"{cause} Put double quotes around any text that holds the separator.")
        values = dict(zip(names, cells, strict=False))
        if len(labels) < width:
            values = {name: values[name] for name in labels}
        yield Row(number, values, labels, source)
    if may_be_cut and first_short == number:
        raise source.error(number, "the last row is cut off. Copy the file again, or remove that row.")


def _without_total(rows: Iterator[tuple[int, Cells]], source: Source) -> Iterator[tuple[int, Cells]]:
    """A sheet's closing total would pass for one more model or question."""
    last = next(rows, None)
    if last is None:
        return
    for row in rows:
        yield last
        last = row
    label, *figures = (as_text(cell).strip() for cell in last[1])
    if label.lower().rstrip(":") in _TOTALS and _FIGURES.fullmatch("".join(figures)):
        source.warn(f"{source.name}, row {last[0]}: this row of totals was left out.")
    else:
        yield last


def _without_empty_columns(labels: dict[str, str], rows: Sequence[Cells]) -> dict[str, str]:
    return {
        name: label
        for at, (name, label) in enumerate(labels.items())
        if label or any(_width(cells[at : at + 1]) for cells in rows)
    }


def _is_filler(cells: Cells) -> bool:
    """An empty row, a ruled line or the fence of a pasted block."""
    for cell in cells:
        if type(cell) is not str or cell[:1].isalnum() or not _FILLER.fullmatch(cell):
            return False
    return True
