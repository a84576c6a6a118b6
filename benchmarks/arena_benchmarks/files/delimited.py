"""CSV and TSV, with whichever separator the file uses."""

import csv
import io
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, TextIO

from arena_benchmarks.errors import TooLarge
from arena_benchmarks.files.cells import restore
from arena_benchmarks.files.grid import HEAD_ROWS, Cells, find_header, grid_rows
from arena_benchmarks.files.limits import MAX_ROW_CHARACTERS
from arena_benchmarks.files.row import Row, Source

_SEPARATORS = ",\t;|，"
_NO_SEPARATOR = "\x1f"
_SAMPLE_CHARACTERS = 1 << 18


def delimited_rows(stream: TextIO, source: Source, *, may_be_cut: bool) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    sample = stream.read(_SAMPLE_CHARACTERS)
    stream.seek(0)
    grid = _grid(stream, _dialect(sample, source.expect), source)
    return grid_rows(grid, source, may_be_cut=may_be_cut)


def _dialect(sample: str, expect: Collection[str]) -> dict[str, Any]:
    """The header shows the separator. `csv.Sniffer` would go by the questions' own commas and quotes."""
    separator = max(_SEPARATORS, key=lambda mark: _fit(_head(sample, delimiter=mark), expect))
    head = _head(sample, delimiter=separator)
    header = head[find_header(head, expect).position] if head else []
    if len(header) == 1:  # one column: a comma in it is text
        return {"delimiter": _NO_SEPARATOR}
    if separator == "\t" and not _has_sound_quotes(sample):  # many programs write TSV with no quoting
        return {"delimiter": separator, "quoting": csv.QUOTE_NONE}
    is_spaced = all(cell.startswith(" ") for cell in header[1:] if cell)
    return {"delimiter": separator, "skipinitialspace": is_spaced}


def _head(sample: str, **dialect: Any) -> list[Cells]:
    with suppress(csv.Error):
        return list(islice(csv.reader(io.StringIO(sample, newline=""), **dialect), HEAD_ROWS))
    return []


def _fit(head: list[Cells], expect: Collection[str]) -> tuple[int, bool, float, int]:
    """How well a separator splits the file: the names that it finds, then how even the rows are."""
    header = find_header(head, expect)
    even = sum(len(cells) == len(head[header.position]) for cells in head[header.position :])
    return header.matches, header.width > 1, even / max(len(head), 1), header.width


def _has_sound_quotes(sample: str) -> bool:
    lines = io.StringIO(sample, newline="")
    try:
        for _ in csv.reader(lines, delimiter="\t", strict=True):
            pass
    except csv.Error:
        return len(sample) == _SAMPLE_CHARACTERS and not lines.read(1)  # only the sample was cut
    return True


def _grid(stream: TextIO, dialect: dict[str, Any], source: Source) -> Iterator[Cells]:
    number = 0
    is_defused = False

    def lines() -> Iterator[str]:
        nonlocal is_defused
        while line := stream.readline(MAX_ROW_CHARACTERS):
            if len(line) == MAX_ROW_CHARACTERS:
                raise source.error(number + 1, f"a row may hold {MAX_ROW_CHARACTERS:,} characters.", TooLarge)
            is_defused = is_defused or "'" in line
            yield line

    try:
        for cells in csv.reader(lines(), strict=True, **dialect):
            number += 1
            yield [restore(cell) for cell in cells] if is_defused else cells
            is_defused = False
    except csv.Error as error:
        if "end of data" in str(error):
            cause = "a quoted text never ends, so the file may be cut off. Copy it again, or close the quote."
        else:
            cause = (
                'a double quote is out of place. Put quotes around the whole cell, and write "" inside it.'
            )
        raise source.error(number + 1, cause) from None
