"""What a study rates, in which order, and on which sides."""

import random
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations

from arena.errors import InputError
from arena.store.studies import PAIRWISE, PASS_FAIL

Task = tuple[int, list[str]]  # a prompt's position, and one or two contestants
MAX_GRADES = 11
_random = random.SystemRandom()  # a rater must not be able to work out the sides


def range_of(scale: str) -> tuple[int, int]:
    if scale in (PAIRWISE, PASS_FAIL):
        return 0, 1
    found = re.fullmatch(r"([0-9]{1,2})-([0-9]{1,2})", scale)
    if not found or not 0 < int(found[2]) - int(found[1]) < MAX_GRADES:
        raise InputError(
            f"The scale is pairwise, pass-fail or a range of up to {MAX_GRADES} grades such as 1-5, "
            f"not {scale[:40]!r}."
        )
    return int(found[1]), int(found[2])


def noun_of(scale: str) -> str:
    return "pair" if scale == PAIRWISE else "answer"


def groups_of(models: Collection[str], scale: str) -> list[tuple[str, ...]]:
    """The contestants that are shown together."""
    return list(combinations(models, 2 if scale == PAIRWISE else 1))


def lay_out(answered: Mapping[int, Collection[str]], groups: Sequence[tuple[str, ...]]) -> list[Task]:
    """Rounds of every prompt once, with the pairs in rotation: a study that is cut short is still even.

    `answered` has the contestants that answered each prompt.
    """
    prompts = _random.sample(list(answered), len(answered))
    starts = _in_blocks(range(len(groups)))
    start = {prompt: next(starts) for prompt in prompts}
    sides: dict[tuple[str, ...], Iterator[int]] = defaultdict(lambda: _in_blocks((1, 1, -1, -1)))
    return [
        (prompt, list(group[:: next(sides[group])]))
        for turn in range(len(groups))
        for prompt in prompts
        if set(group := groups[(start[prompt] + turn) % len(groups)]) <= set(answered[prompt])
    ]


def as_seated(models: Sequence[str], seat: int) -> Sequence[str]:
    """Every other rater of a pair sees it the other way round."""
    return models[::-1] if seat % 2 else models


def _in_blocks(values: Sequence[int]) -> Iterator[int]:
    while True:
        yield from _random.sample(values, len(values))
