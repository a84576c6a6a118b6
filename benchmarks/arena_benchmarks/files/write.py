"""Writes rows as CSV, TSV, JSON or JSON Lines, gzipped or not, or as an Excel workbook."""

import csv
import gzip
import json
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

from arena_benchmarks.errors import InputError, TooLarge
from arena_benchmarks.files.cells import as_text, defuse
from arena_benchmarks.files.limits import MAX_SHEET_CELL_CHARACTERS, MAX_SHEET_ROWS

Rows = Iterable[Mapping[str, Any]]
# A workbook's XML cannot hold these, so they are written as _x001B_. So is a text that looks like that.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def write_rows(path: Path | str, rows: Rows) -> int:
    """Write in the format that the name ends in, and count the rows. A failure keeps the old file."""
    path = Path(path).expanduser()
    is_packed = path.suffix.lower() == ".gz"
    kind = (Path(path.stem) if is_packed else path).suffix.lower()
    if kind not in (".csv", ".tsv", ".json", ".jsonl") and path.suffix.lower() != ".xlsx":
        raise InputError(
            f"Cannot tell a format from {path.name}. End it in .csv, .tsv, .xlsx, .json or .jsonl."
        )
    # Excel reads UTF-8 only after a byte-order mark. A lone surrogate is written as its JSON escape.
    text: Any = {
        "encoding": "utf-8" if "json" in kind else "utf-8-sig",
        "errors": "backslashreplace",
        "newline": "",
    }
    try:
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            partial = Path(folder) / path.name
            if kind == ".xlsx":
                count = _write_workbook(partial, _grid(rows, folder))
            else:
                with gzip.open(partial, "wt", 6, **text) if is_packed else partial.open("w", **text) as out:
                    if "json" in kind:
                        count = _write_json(out, rows, as_list=kind == ".json")
                    else:
                        count = _write_delimited(out, _grid(rows, folder), "," if kind == ".csv" else "\t")
            partial.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
    return count


def _write_json(out: IO[str], rows: Rows, *, as_list: bool) -> int:
    opening, between, closing = ("[\n", ",\n", "\n]\n") if as_list else ("", "\n", "\n")
    out.write(opening)
    count = 0
    for count, row in enumerate(rows, 1):
        out.write((between if count > 1 else "") + json.dumps(dict(row), ensure_ascii=False))
    out.write(closing)
    return count


def _grid(rows: Rows, folder: str) -> Iterator[list[Any]]:
    """The header, then each row's cells. The rows wait on disk, since the last may bring a new column."""
    columns: dict[str, None] = {}
    with tempfile.TemporaryFile("w+", dir=folder) as waiting:
        for row in rows:
            columns |= dict.fromkeys(row)
            print(json.dumps([_plain(row.get(name)) for name in columns]), file=waiting)
        waiting.seek(0)
        yield list(columns)
        for cells in map(json.loads, waiting):
            yield cells + [""] * (len(columns) - len(cells))


def _plain(value: Any) -> Any:
    """A number that a spreadsheet holds exactly, or else text."""
    if type(value) in (int, float) and abs(value) < 1e15:
        return value
    return "" if value is None else as_text(value)


def _write_delimited(out: IO[str], grid: Iterator[list[Any]], separator: str) -> int:
    # Every cell is quoted, so that a spreadsheet that splits on semicolons finds no formula inside one.
    writer = csv.writer(out, delimiter=separator, quoting=csv.QUOTE_ALL)
    count = -1
    for cells in grid:
        count += 1
        writer.writerow([defuse(str(cell)) for cell in cells])
    return count


def _write_workbook(path: Path, grid: Iterator[list[Any]]) -> int:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Arena")
    sheet.freeze_panes = "A2"

    def as_string(text: str) -> Any:
        text = _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
        if len(text) > MAX_SHEET_CELL_CHARACTERS:
            raise too_large(f"a cell holds {MAX_SHEET_CELL_CHARACTERS:,} characters")
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"  # never a formula or an error value
        return cell if text else None

    def too_large(limit: str) -> TooLarge:
        return TooLarge(f"{path.name}, row {count + 1}: in Excel {limit} at most. Choose .csv or .jsonl.")

    count = -1
    try:
        for cells in grid:
            count += 1
            if count == MAX_SHEET_ROWS:
                raise too_large(f"a sheet holds {MAX_SHEET_ROWS:,} rows")
            sheet.append([as_string(cell) if isinstance(cell, str) else cell for cell in cells])
    finally:
        book.save(path)  # which also removes openpyxl's own temporary file
    return count
