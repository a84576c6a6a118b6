"""Writes rows as CSV, TSV, JSON or JSON Lines, gzipped or not."""

import csv
import gzip
import json
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, Any

from arena_benchmarks.errors import InputError
from arena_benchmarks.files.cells import as_text, defuse

Rows = Iterable[Mapping[str, Any]]


def write_rows(path: Path | str, rows: Rows) -> int:
    """Write in the format that the name ends in, and count the rows. A failure keeps the old file."""
    path = Path(path).expanduser()
    is_packed = path.suffix.lower() == ".gz"
    kind = (Path(path.stem) if is_packed else path).suffix.lower()
    if kind not in (".csv", ".tsv", ".json", ".jsonl"):
        raise InputError(f"Cannot tell a format from {path.name}. End it in .csv, .tsv, .json or .jsonl.")
    # Excel reads UTF-8 only after a byte-order mark. A lone surrogate is written as its JSON escape.
    text: Any = {
        "encoding": "utf-8" if "json" in kind else "utf-8-sig",
        "errors": "backslashreplace",
        "newline": "",
    }
    try:
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            partial = Path(folder) / path.name
            with gzip.open(partial, "wt", 6, **text) if is_packed else partial.open("w", **text) as out:
                if "json" in kind:
                    count = _write_json(out, rows, as_list=kind == ".json")
                else:
                    count = _write_delimited(out, rows, "," if kind == ".csv" else "\t", folder)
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


def _write_delimited(out: IO[str], rows: Rows, separator: str, folder: str) -> int:
    """The rows wait on disk, since the last of them may bring a new column."""
    columns: dict[str, None] = {}
    count = 0
    with tempfile.TemporaryFile("w+", dir=folder) as waiting:
        for row in rows:
            count += 1
            columns |= dict.fromkeys(row)
            print(json.dumps([_cell(row.get(name)) for name in columns]), file=waiting)
        waiting.seek(0)
        # Every cell is quoted, so that a spreadsheet that splits on semicolons finds no formula inside one.
        writer = csv.writer(out, delimiter=separator, quoting=csv.QUOTE_ALL)
        writer.writerow(map(defuse, columns))
        for cells in map(json.loads, waiting):
            writer.writerow(cells + [""] * (len(columns) - len(cells)))
    return count


def _cell(value: Any) -> str:
    return "" if value is None else defuse(as_text(value))
