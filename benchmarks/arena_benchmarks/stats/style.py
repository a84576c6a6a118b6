"""What style control counts in an answer: length, headers, list items and bold spans."""

import re
from collections.abc import Sequence

FEATURES = ("length", "headers", "lists", "bold")

_FENCED = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_MARKS = (
    re.compile(r"^#{1,6}[ \t]", re.MULTILINE),
    re.compile(r"^[ \t]*(?:\d{1,9}[.)]|[-*+])[ \t]", re.MULTILINE),
    re.compile(r"\*\*[^*\n]+\*\*|__[^_\n]+__"),
)
CHARACTERS_PER_TOKEN = 4


def style_of(answers: Sequence[str]) -> list[int]:
    """The FEATURES over all of one side's answers. Length is in characters; code holds no Markdown."""
    prose = "\n".join(_FENCED.sub("", answer) for answer in answers)
    return [sum(map(len, answers)), *(len(mark.findall(prose)) for mark in _MARKS)]


def style_gaps(answer: str, baseline: str) -> dict[str, float]:
    """As Arena-Hard has them: the difference in length over the sum, and those in marks per token."""
    (length, *marks), (other_length, *other_marks) = style_of([answer]), style_of([baseline])
    gaps = [(length - other_length) / max(1, length + other_length)]
    for count, other_count in zip(marks, other_marks, strict=True):
        own = CHARACTERS_PER_TOKEN * count / max(1, length)
        other = CHARACTERS_PER_TOKEN * other_count / max(1, other_length)
        gaps.append((own - other) / (own + other + 1))
    return dict(zip(FEATURES, gaps, strict=True))
