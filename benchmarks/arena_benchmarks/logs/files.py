"""Opens a log's JSON, and archives of it, within the limits."""

import gzip
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from backports.zstd import ZstdError, zipfile

from arena_benchmarks.errors import InputError, TooLarge
from arena_benchmarks.files import limits
from arena_benchmarks.files.table import read_rows

MAX_JSON_BYTES = 1 << 30  # one document is held in memory whole
MAX_MEMBERS = 1_000_000


def load(path: Path) -> Any:
    """One JSON document, or else the list of a file's rows."""
    try:
        with path.open("rb") as file:
            most = min(MAX_JSON_BYTES, limits.most_unpacked_bytes(path.stat().st_size))
            data = (gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file).read(most + 1)
        if len(data) > most:
            raise TooLarge(f"{path.name} holds more than {most >> 20:,} MB of JSON. Split it.")
        return json.loads(data)
    except TooLarge:
        raise
    except (ValueError, RecursionError, OSError, EOFError, zlib.error):  # the row reader names the cause
        return [dict(zip(row.labels.values(), row.values.values(), strict=False)) for row in read_rows(path)]


def beside(path: Path, name: str) -> Path | None:
    found = (path.with_name(name + ending) for ending in ("", ".gz"))
    return next((file for file in found if file.is_file()), None)


def is_archive(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04"


@contextmanager
def archive(path: Path) -> Iterator[zipfile.ZipFile]:
    """Inspect compresses its members with zstd, which Python reads by itself only from 3.14."""
    try:
        with zipfile.ZipFile(path) as opened:
            sizes = [member.file_size for member in opened.infolist()]
            most = limits.most_unpacked_bytes(path.stat().st_size)
            if sum(sizes) > most or max(sizes, default=0) > MAX_JSON_BYTES or len(sizes) > MAX_MEMBERS:
                raise TooLarge(f"{path.name} unpacks to too much: {sum(sizes) >> 20:,} MB. Split it.")
            yield opened
    except InputError:
        raise
    except (zipfile.BadZipFile, ZstdError, zlib.error, EOFError, ValueError, RuntimeError) as error:
        raise InputError(f"{path.name} is a damaged or cut-off archive ({error}). Copy it again.") from error
