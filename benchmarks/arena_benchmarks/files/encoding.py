"""Turns a text file's bytes into text. chardet tells the encoding of whatever is not UTF-8."""

import logging
import re
from collections.abc import Callable, Iterator

from arena_benchmarks.errors import InputError

log = logging.getLogger("arena.files")
# What Windows editors and spreadsheets write. Accents too few to show a language are Western.
_UNICODE = ("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_PAGES = (
    *(f"cp{page}" for page in (1252, 1250, 1251, *range(1253, 1258), 874, 932, 949)),
    "gb18030",
    "big5hkscs",
)
_ENOUGH_WORDS = 6
_SAMPLE_BYTES = 1 << 16


def detect(head: bytes, chunks: Iterator[bytes], name: str, warn: Callable[[str], None] = log.warning) -> str:
    """Reads every chunk, since the one accent of a long file may stand on its last line."""
    lines = b""
    for chunk in chunks:
        if len(lines) < _SAMPLE_BYTES and not chunk.isascii():
            lines += b"".join(line for line in chunk.splitlines(True) if not line.isascii())
    if head.startswith(b"\xef\xbb\xbf"):
        return "utf-8-sig"
    is_wide = head.startswith((b"\xff\xfe", b"\xfe\xff")) or head.rstrip(b"\0").count(0) > len(head) / 20
    as_utf8 = lines.decode(errors="replace")
    # UTF-8 with a few broken bytes is damaged, and is reported by whoever reads it.
    if not is_wide and len(re.findall(r"[^\x00-\x7f]", as_utf8)) >= 3 * as_utf8.count("\ufffd"):
        return "utf-8"
    import chardet

    sample, candidates = (head, _UNICODE) if is_wide else _telling(lines[:_SAMPLE_BYTES])
    encoding = chardet.detect(
        sample, include_encodings=candidates, compat_names=False, no_match_encoding=candidates[0]
    )["encoding"]
    if encoding is None:
        raise InputError(f"{name} is not text in an encoding that can be told. Save it as UTF-8.")
    if not encoding.startswith("utf"):
        word = re.search(r"\w{0,12}[^\x00-\x7f]\w{0,12}", lines.decode(encoding, "replace"))
        warn(
            f"{name} is not Unicode, and was read as {encoding}. "
            f"If {word[0] if word else ''!r} is not what it says, save it as UTF-8."
        )
    return encoding


def _telling(lines: bytes) -> tuple[bytes, tuple[str, ...]]:
    """What to show chardet, and let it choose from. A word of Korean would drown in a line of English."""
    words = re.findall(rb"[\x80-\xff][\x40-\xff]*", lines)
    if 2 * sum(bool(re.search(rb"[\x80-\xff]{3}", word)) for word in words) > len(words):
        return b" ".join(words), _PAGES
    return lines, _PAGES if len(set(words)) >= _ENOUGH_WORDS else ("cp1252",)
