"""Excel workbooks, with each cell as its sheet shows it."""

import datetime
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

import openpyxl
from openpyxl.utils.escape import unescape

from arena_benchmarks.errors import InputError, TooLarge
from arena_benchmarks.files.cells import Shown, Spelled, as_text, spelled
from arena_benchmarks.files.grid import HEAD_ROWS, Cells, find_header, grid_rows
from arena_benchmarks.files.number_formats import formatted
from arena_benchmarks.files.row import Row, Source

_PADDED = re.compile(r"(0+)(?:\.(0+))?")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, LookupError, SyntaxError, TypeError, ValueError)


def workbook_rows(stream: IO[bytes], source: Source, most_bytes: int) -> Iterator[Row]:
    try:
        if sum(part.file_size for part in zipfile.ZipFile(stream).infolist()) > most_bytes:
            raise TooLarge(f"{source.name} unpacks to more than {most_bytes >> 20:,} MB. Split it.")
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        yield from grid_rows(_grid(_table_sheet(sheets, source)), source)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{source.name} is not a whole .xlsx workbook. Save it again, or as CSV.") from error


def _table_sheet(sheets: list[Any], source: Source) -> Any:
    """The sheet with the most expected names. Reading one of two such tables would lose the other."""
    heads = [list(islice(_grid(sheet), HEAD_ROWS)) for sheet in sheets]
    headers = [find_header(head, source.expect) for head in heads]
    fits = [
        (len(head) > header.position + 1, header.matches, header.width > 1)
        for head, header in zip(heads, headers, strict=True)
    ]
    has_rows, matches, _ = max(fits)
    best = [sheet for sheet, fit in zip(sheets, fits, strict=True) if fit == max(fits)]
    if len(best) > 1 and has_rows and matches:
        raise InputError(
            f"{source.name} has a table on both {best[0].title!r} and {best[1].title!r}. "
            "Hide the sheets that are not meant, or save one as its own file."
        )
    return best[0]


def _grid(sheet: Any) -> Iterator[Cells]:
    width = sheet.max_column or 0
    sheet.reset_dimensions()  # some programs state a size that is too small
    for row in sheet.iter_rows():
        yield [_value(cell) for cell in row] + [""] * (min(width, 1000) - len(row))


def _value(cell: Any) -> Any:
    value = cell.value
    if value is None or isinstance(value, str):
        return unescape(value or "")
    if isinstance(value, bool):
        return str(value).upper()
    style, plain = cell.number_format or "", value
    if isinstance(value, int | float):
        plain = _number(value, style)
    elif isinstance(value, datetime.datetime) and value.time() == datetime.time():
        plain = value.date().isoformat()
    else:
        plain = str(value)
    if (shown := formatted(value, style)) in (None, as_text(plain)):
        return plain
    both = Shown(plain) if isinstance(plain, str) else Spelled(plain)
    vars(both).update(text=as_text(plain), shown=shown)
    return both


def _number(value: float, style: str) -> float:
    if style.endswith("%"):
        return spelled(f"{100 * value:.15g}%", float(f"{100 * value:.15g}"))
    if padded := _PADDED.fullmatch(style):  # 007 and 1.10, but never a rounding
        text = f"{value:0{len(style)}.{len(padded[2] or '')}f}"
        if float(text) == value:
            return spelled(text)
    return value if isinstance(value, int) else spelled(f"{value:.15g}")
