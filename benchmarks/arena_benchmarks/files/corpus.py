"""Streams a training corpus: text or JSON Lines, gzipped or not, one file or a folder of them."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple, TextIO

from arena_benchmarks.errors import InputError
from arena_benchmarks.files.encoding import detect

PIECE = 1 << 18  # characters
_JSON_LINES = {".jsonl", ".ndjson", ".json"}
_JSON_OPENING = re.compile(r'\ufeff?\s*\{\s*"')
_OTHER_FORMATS = {
    b"PAR1": "parquet",
    b"PK\x03\x04": "a zip",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\xfd7zX": "xz",
    b"BZh9": "bzip2",
}


class Piece(NamedTuple):
    text: str
    place: str  # the file, and for JSON Lines the line
    continues: bool  # it runs on from the piece before, perhaps in the middle of a word


def corpus_files(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"There is no corpus at {path}.")
    if not path.is_dir():
        return [path]
    found = (file for file in sorted(path.rglob("*")) if file.is_file())
    files = [file for file in found if not any(part.startswith(".") for part in file.relative_to(path).parts)]
    if not files:
        raise InputError(f"The folder {path} holds no file.")
    return files


def read_corpus(file: Path) -> Iterator[Piece]:
    """A file that cannot be read to its end is an error, or the benchmark would look cleaner than it is."""
    try:
        with file.open("rb") as raw:
            stream: IO[bytes] = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw  # type: ignore[assignment]
            head = stream.read(PIECE) + stream.readline(PIECE)
            if kind := _OTHER_FORMATS.get(head[:4]):
                raise InputError(
                    f"{file.name} is {kind} file. Convert it to text or JSON Lines, plain or gzipped."
                )
            stream.seek(0)
            text = io.TextIOWrapper(stream, detect(head[:4096], iter([head]), file.name), errors="replace")
            is_json_lines = _JSON_OPENING.match(text.read(100)) or _JSON_LINES & set(file.suffixes)
            text.seek(0)
            yield from _documents(text, file.name) if is_json_lines else _pieces(text, file.name)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{file} cannot be read to its end: {error}. Mend or remove it.") from error


def _pieces(text: TextIO, name: str) -> Iterator[Piece]:
    continues = False
    while piece := text.read(PIECE):
        yield Piece(piece, name, continues)
        continues = True


def _documents(text: TextIO, name: str) -> Iterator[Piece]:
    for number, line in enumerate(text, 1):
        if line := line.lstrip("\ufeff").strip():
            try:
                document = "\n".join(_strings(json.loads(line)))
            except (ValueError, RecursionError) as error:
                raise InputError(
                    f"{name}, line {number}: this is not one whole JSON value. Mend or remove it."
                ) from error
            yield Piece(document, f"{name}, line {number}", False)


def _strings(value: Any) -> Iterator[str]:
    """Every text, whatever its field is called: chat corpora nest theirs."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)
