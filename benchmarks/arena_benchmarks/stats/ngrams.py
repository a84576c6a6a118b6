"""Finds texts' 13-grams in a stream of other text (Brown et al. 2020, appendix C)."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

N = 13
SHORTEST = 8  # a shorter text is looked for whole, but below this a match means nothing
MAX_SHARING = 10  # an n-gram in more texts than this is their template, not any one's content
_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"  # written without spaces, so each is a word
_WORD = re.compile(f"[{_IDEOGRAPHS}]|[^\\W_{_IDEOGRAPHS}]+")
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_LONGEST_WORD = 1000

Gram = tuple[int, ...]


def words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).lower())


@dataclass(slots=True)
class Match:
    place: str  # of the first match
    words: str
    found: set[Gram] = field(default_factory=set)


class Scanner:
    """Memory grows with the texts looked for, never with what is fed."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self._numbers: dict[str, int] = {}  # 0 stands for every word that the texts lack
        owners: dict[Gram, set[str]] = defaultdict(set)
        for name, text in texts.items():
            numbers = [self._numbers.setdefault(word, len(self._numbers) + 1) for word in words(text)]
            if len(numbers) >= SHORTEST:
                for start in range(max(1, len(numbers) - N + 1)):
                    owners[tuple(numbers[start : start + N])].add(name)
        self._owners = {gram: tuple(names) for gram, names in owners.items() if len(names) <= MAX_SHARING}
        self._words = ["", *self._numbers]
        self.grams = Counter(
            name for names in self._owners.values() for name in names
        )  # of each checkable text
        openings = np.array([gram[:SHORTEST] for gram in self._owners], np.uint64).reshape(-1, SHORTEST)
        self._openings = np.unique(_hashes(openings.ravel())[::SHORTEST])
        self.matches: dict[str, Match] = {}
        self.words_read = 0
        self._unfinished, self._place = "", ""
        self._tail: list[int] = []

    def feed(self, text: str, place: str, continues: bool = False) -> None:
        if not continues:
            self.finish()
        text, self._place = self._unfinished + text, place
        end = len(text)
        while end and len(text) - end < _LONGEST_WORD and text[end - 1].isalnum():
            end -= 1  # the last word may go on in the next piece
        self._unfinished = text[end:]
        self._scan(text[:end])

    def finish(self) -> None:
        """End the document, so that no n-gram spans two."""
        if self._unfinished:
            self._scan(self._unfinished)
        self._unfinished, self._tail = "", []

    def _scan(self, text: str) -> None:
        new = list(map(self._numbers.get, words(text), repeat(0)))
        numbers = self._tail + new
        self.words_read += len(new)
        self._tail = numbers[1 - N :]
        if len(numbers) < SHORTEST or not len(self._openings):
            return
        hashes = _hashes(np.array(numbers, np.uint64))
        nearest = self._openings[np.searchsorted(self._openings, hashes) % len(self._openings)]
        for start in np.flatnonzero(nearest == hashes).tolist():
            for size in range(SHORTEST, N + 1):  # the hash only narrows it down: this compares the words
                gram = tuple(numbers[start : start + size])
                for name in self._owners.get(gram, ()):
                    if name not in self.matches:
                        self.matches[name] = Match(
                            self._place, " ".join(self._words[number] for number in gram)
                        )
                    self.matches[name].found.add(gram)


def _hashes(numbers: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Of each run of SHORTEST numbers."""
    count = max(0, len(numbers) - SHORTEST + 1)
    hashes = np.zeros(count, np.uint64)
    for offset in range(SHORTEST):
        hashes = hashes * _MULTIPLIER + numbers[offset : offset + count]
    return hashes
