"""The one reader for users' files. A file's format is told from its bytes, not its name."""

import gzip
import io
import shutil
import tempfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import IO, Any

from arena_benchmarks.errors import InputError, TooLarge
from arena_benchmarks.files import encoding, limits
from arena_benchmarks.files.delimited import delimited_rows
from arena_benchmarks.files.json_rows import is_json, json_rows
from arena_benchmarks.files.row import Row, Source, log, normalise

__all__ = ["Row", "normalise", "read_all", "read_rows"]

_CHUNK = 1 << 20
_HELD_UNCOUNTED = 100_000
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old .xls or a password-protected workbook",
    b"%PDF-": "a PDF",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zXZ": "compressed with xz",
    b"SQLite format 3": "a database",
}


def read_rows(
    path: Path | str,
    *,
    name: str | None = None,
    expect: Collection[str] = (),
    warn: Callable[[str], None] = log.warning,
    max_rows: int | None = None,
) -> Iterator[Row]:
    """Stream the rows of CSV, TSV, JSON, JSON Lines, parquet or xlsx, gzipped or not.

    `name` is what errors call the file. `expect` holds column names, some of which should be in the
    header: they find it under a title, and choose a workbook's sheet. `warn` is told what was guessed.
    """
    source = Source(name or Path(path).name, frozenset(map(normalise, expect)), warn=warn)
    count, max_rows = 0, max_rows or limits.MAX_ROWS
    try:
        with ExitStack() as files:
            for count, row in enumerate(_rows(Path(path).expanduser(), source, files), 1):
                if count > max_rows:
                    raise TooLarge(f"{source.name} has more than {max_rows:,} rows. Split it.")
                yield row
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{source.name} is a damaged or cut-off gzip file. Copy it again.") from error
    except OSError as error:
        raise InputError(f"Cannot read {name or path}: {error.strerror}. Check the path.") from error
    if not count:
        raise InputError(f"{source.name} has no rows. It needs a header and at least one row under it.")


def read_all(path: Path, **how: Any) -> list[Row]:
    """The rows of `read_rows`. A long file is counted first, so that one over the limit fills no memory."""
    rows = read_rows(path, **how)
    held = list(islice(rows, _HELD_UNCOUNTED if path.is_file() else None))  # a pipe can be read only once
    if len(held) == _HELD_UNCOUNTED and sum(True for _ in rows):
        how["warn"] = lambda _: None  # it has been told
        return list(read_rows(path, **how))
    return held


def _rows(path: Path, source: Source, files: ExitStack) -> Iterator[Row]:
    stream: Any = files.enter_context(path.open("rb"))
    if not stream.seekable():  # a pipe
        stream = _spooled(stream, files)
    most_bytes = limits.most_unpacked_bytes(stream.seek(0, io.SEEK_END))
    if _head(stream).startswith(b"\x1f\x8b"):
        stream = files.enter_context(gzip.GzipFile(fileobj=stream))
    head = _head(stream)
    chunks = _chunks(stream, source, most_bytes)
    if head.startswith((b"PAR1\x15", b"PK\x03\x04")):
        for _ in chunks if isinstance(stream, gzip.GzipFile) else ():
            pass
        if head.startswith(b"PAR1"):
            from arena_benchmarks.files.parquet import parquet_rows

            return parquet_rows(stream, source, most_bytes)
        from arena_benchmarks.files.workbook import workbook_rows

        return workbook_rows(stream, source, most_bytes)
    for mark, kind in _OTHER_FORMATS.items():
        if head.startswith(mark):
            raise InputError(f"{source.name} is {kind}. Save it as CSV, JSON Lines, parquet or xlsx.")
    return _text_rows(stream, encoding.detect(head, chunks, source.name, source.warn), source)


def _text_rows(stream: IO[bytes], codec: str, source: Source) -> Iterator[Row]:
    stream.seek(max(0, stream.tell() - 4))
    may_be_cut = not stream.read().rstrip(b"\0").endswith((b"\n", b"\r"))
    stream.seek(0)
    text = io.TextIOWrapper(stream, codec, newline="")
    try:
        head = text.read(4096)
        text.seek(0)
        yield from (
            json_rows(text, source) if is_json(head) else delimited_rows(text, source, may_be_cut=may_be_cut)
        )
    except UnicodeError:
        text.seek(0)
        text.reconfigure(errors="replace")
        line = next((at for at, written in enumerate(text, 1) if "\ufffd" in written), 1)
        raise InputError(
            f"{source.name}, line {line}: this is not {codec} text like the rest, so the file is cut off "
            "or mixes encodings. Copy it again, or save it as UTF-8."
        ) from None


def _head(stream: IO[bytes]) -> bytes:
    stream.seek(0)
    head = stream.read(4096)
    stream.seek(0)
    return head


def _chunks(stream: IO[bytes], source: Source, most_bytes: int) -> Iterator[bytes]:
    while chunk := stream.read(_CHUNK) + stream.readline(_CHUNK):
        if stream.tell() > most_bytes:
            raise TooLarge(f"{source.name} unpacks to more than {most_bytes >> 20:,} MB. Split it.")
        yield chunk


def _spooled(stream: IO[bytes], files: ExitStack) -> IO[bytes]:
    copy = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    return copy
