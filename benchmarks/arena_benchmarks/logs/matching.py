"""Finds the same questions in two sets whose ids mean nothing to each other."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from arena_benchmarks.records import Item


def same_questions(items: Sequence[Item], others: Sequence[Item]) -> dict[str, str]:
    """Each item's id among `others`, by its text. Options, then ids, tell equal texts apart."""
    keys: list[Callable[[Item], object]] = [
        lambda item: _plain(item.question),
        lambda item: (_plain(item.question), _options(item)),
        lambda item: (_plain(item.question), _options(item), item.id),
    ]
    found = {}
    for key in keys:
        theirs = _alone(others, key)
        for name, item in _alone(items, key).items():
            other = theirs.get(name)
            if other and (not item.choices or not other.choices or _options(item) == _options(other)):
                found[item.id] = other.id
    return found


def _alone(items: Iterable[Item], key: Callable[[Item], object]) -> dict[object, Item]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return {name: group[0] for name, group in groups.items() if len(group) == 1}


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _options(item: Item) -> frozenset[str]:
    return frozenset(map(_plain, item.choices))
