"""How much of a reference a response holds, from 0 to 1: token F1, ROUGE-L and the like.

The definitions are LongBench's, quirks included, so that scores compare with published ones.
"""

import re
import string
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher

_ASCII_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation)}]")
# The official list, which leaves out 《 and 〈.
_CHINESE_PUNCTUATION = re.compile(r"[\s！-／：-＠［-｀｛-､、-〃》-】〔-〟〰〾〿–—‘’‛-‟…‧﹏](?<!．)")


def f1(response: str, reference: str) -> float:
    """Over words, without case, punctuation or articles, as in SQuAD."""
    given, wanted = (
        re.sub(r"\b(?:a|an|the)\b", " ", _ASCII_PUNCTUATION.sub("", text.lower())).split()
        for text in (response, reference)
    )
    return _f1(given, wanted)


def f1_chinese(response: str, reference: str) -> float:
    given, wanted = (
        [_CHINESE_PUNCTUATION.sub("", _ASCII_PUNCTUATION.sub("", word.lower())) for word in _segment(text)]
        for text in (response, reference)
    )
    return _f1(list(filter(None, given)), list(filter(None, wanted)))


def _f1(given: Sequence[str], wanted: Sequence[str]) -> float:
    shared = (Counter(given) & Counter(wanted)).total()
    return 2 * shared / (len(given) + len(wanted)) if shared else 0.0


def _segment(text: str) -> list[str]:
    import rjieba

    return rjieba.cut(text.encode(errors="replace").decode())


def rouge_l(response: str, reference: str) -> float:
    """Summary-level, as in the `rouge` package: sentences end at ".", and a repeated word counts once."""
    given, wanted = (
        [sentence.split() or [""] for sentence in text.split(".") if sentence]
        for text in (response, reference)
    )
    shared = {word for target in wanted for sentence in given for word in _common_words(target, sentence)}
    sizes = sum(len({word for sentence in text for word in sentence}) for text in (given, wanted))
    return 2 * len(shared) / sizes if shared else 0.0


def rouge_l_chinese(response: str, reference: str) -> float:
    return rouge_l(" ".join(_segment(response)), " ".join(_segment(reference)))


def _common_words(first: Sequence[str], second: Sequence[str]) -> list[str]:
    """A longest common subsequence. Each row of the table is one integer, whose clear bits mark where the
    length grows (Hyyrö 2004)."""
    places: dict[str, int] = {}
    for at, word in enumerate(second):
        places[word] = places.get(word, 0) | 1 << at
    rows = [(1 << len(second)) - 1]
    for word in first:
        matched = rows[-1] & places.get(word, 0)
        rows.append((rows[-1] + matched | rows[-1] - matched) & rows[0])

    def length(i: int, j: int) -> int:
        return j - (rows[i] & (1 << j) - 1).bit_count()

    found, i, j = [], len(first), len(second)
    while length(i, j):
        if first[i - 1] == second[j - 1]:
            found.append(first[i - 1])
            i, j = i - 1, j - 1
        elif length(i - 1, j) > length(i, j - 1):
            i -= 1
        else:
            j -= 1
    return found


def number_share(response: str, reference: str) -> float:
    """The share of the response's numbers that are the reference's, so that guessing earns little."""
    given, wanted = re.findall(r"\d+", response), re.findall(r"\d+", reference)
    return given.count(wanted[0]) / len(given) if given and wanted else 0.0


def class_share(response: str, reference: str, classes: Sequence[str]) -> float:
    """One over the number of classes named, if the right one is among them. Its own parts do not count."""
    named = [name for name in classes if name in response and (name == reference or name not in reference)]
    return 1 / len(named) if reference in named else 0.0


def code_similarity(response: str, reference: str) -> float:
    """The likeness of the first line that is neither a comment nor a code fence, in whole percent."""
    lines = (line for line in response.lstrip("\n").split("\n") if not re.search("`|#|//", line))
    return round(100 * SequenceMatcher(None, next(lines, ""), reference).ratio()) / 100


def recall(response: str, wanted: Sequence[str]) -> float:
    """The share of the wanted codes or words that the response holds, each whole and in any case."""
    words = set(re.findall(r"[a-z]+|\d+", re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", response.lower())))
    return sum(word.lower() in words for word in wanted) / len(wanted)
