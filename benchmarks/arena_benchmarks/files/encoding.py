"""Tells a text file's encoding from its bytes."""

import codecs
import re
from collections.abc import Iterable, Iterator

from arena_benchmarks.errors import InputError

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_LATIN = ["cp1252", "cp1250", "cp1254", "cp1257"]
_EAST_ASIAN = ["gb18030", "big5hkscs", "cp932", "cp949"]
_BESIDE_LATIN = re.compile(r"(?<=[a-zA-Z])[^\x00-\x7f]|[^\x00-\x7f](?=[a-zA-Z])")
_OTHER_ALPHABETS = ["cp1251", "cp1253", "cp1255", "cp1256", "cp874"]
_FOREIGN = re.compile(r"[^\x00-\x7f]")
# Whole runs of non-ASCII characters as Western text has them.
_WESTERN = re.compile(
    r"""(?<![^\x00-\x7f]) (?:
        [“‘«„¿¡\xa0]? (?: [À-ÖØ-öø-ÿŠšŽžŒœ] | [ß-öø-ÿ]{2} (?<=[a-zA-Z]..) | [ÇÉ][ÃÕÉ](?=[A-Z]) ) [”’»…\xa0]*
      | [“”‘’„«»–—…•·°±×÷€¢©®™§µºª\xa0\xad]{1,4}
      | (?<![a-zA-Z]) [£¥¿¡¼½¾] | [¹²³] (?![a-zA-Z]) | ´
    ) (?![^\x00-\x7f])""",
    re.VERBOSE,
)
_COMMON_CHINESE = re.compile(rb"(?:[\x00-\x7f]|[\xa1-\xa3\xb0-\xd7][\xa1-\xfe])*+")  # GB 2312's first level
_ENOUGH_TO_DETECT = 16
_SAMPLE_BYTES = 1 << 16


def detect(head: bytes, chunks: Iterator[bytes], name: str) -> str:
    """Reads every chunk, since the one accent of a long file may stand on its last line."""
    marked = next((encoding for mark, encoding in _MARKS.items() if head.startswith(mark)), None)
    even, odd = head[::2].count(0), head[1::2].count(0)
    if not marked and max(even, odd) > max(len(head) / 20, 4 * min(even, odd), 1):
        marked = "utf-16-le" if odd > even else "utf-16-be"
    sample = _foreign_lines(chunks)
    if marked or _is_mostly_utf8(sample):
        return marked or "utf-8"
    return _legacy(sample, name)


def _foreign_lines(chunks: Iterable[bytes]) -> bytes:
    sample = b""
    for chunk in chunks:
        if len(sample) < _SAMPLE_BYTES and not chunk.isascii():
            sample += b"\n".join(line for line in chunk.splitlines() if not line.isascii()) + b"\n"
    return sample[: sample.find(b"\n", _SAMPLE_BYTES)]


def _is_mostly_utf8(sample: bytes) -> bool:
    """A damaged UTF-8 file must be reported as such, not read in another encoding."""
    text = sample.decode(errors="surrogateescape")
    broken = len(re.findall("[\udc80-\udcff]", text))
    return len(re.findall("[^\x00-\x7f\udc80-\udcff]", text)) >= 2 * broken


def _legacy(sample: bytes, name: str) -> str:
    """A detector needs some sentences. A file with one accent or one Chinese name is told by its shape."""
    import chardet

    as_western = sample.decode("cp1252", "replace")
    foreign = len(_FOREIGN.findall(as_western))
    unexplained = len(_FOREIGN.findall(_WESTERN.sub("", as_western)))
    if unexplained <= foreign / 20:
        if sum(map(str.isalpha, _FOREIGN.findall(as_western))) < _ENOUGH_TO_DETECT:
            return "cp1252"
        candidates = _LATIN
    elif foreign < _ENOUGH_TO_DETECT and _COMMON_CHINESE.fullmatch(sample):
        return "gb18030"
    else:
        is_in_latin_words = len(_BESIDE_LATIN.findall(as_western)) > foreign / 2
        alphabets = _OTHER_ALPHABETS if foreign >= _ENOUGH_TO_DETECT else ["cp1251"]
        candidates = _EAST_ASIAN + (_LATIN if is_in_latin_words else alphabets)
    found = chardet.detect(
        sample, include_encodings=candidates, compat_names=False, no_match_encoding="utf-8"
    )
    if found["encoding"] not in candidates:
        raise InputError(f"{name} is not text in an encoding that can be told. Save it as UTF-8.")
    return found["encoding"]
