"""Compares two written answers, trying each reading that their notation allows."""

import re
from collections.abc import Iterator

from arena_judges.rules.math.compare import Equivalence
from arena_judges.rules.math.exact import Exact
from arena_judges.rules.math.nodes import Unsettled
from arena_judges.rules.math.notation import WORD, join_thousands, normalise, spelling
from arena_judges.rules.math.parser import parse

_LABEL = re.compile(rf"\(? ?{WORD}?([A-E]) ?(?:[).:]|$)")
_COUNTER = re.compile(r"(?<![a-zA-Z])[kn](?= ?\\pi)|(?<=\\pi )[kn]\b")
_PLAIN_LOG = re.compile(r"\\log(?![a-z]| *_)")


def same_answer(given: str, wanted: str, arithmetic: Exact) -> bool:
    given, wanted = _without_option(normalise(given), normalise(wanted))
    if not given or not wanted:
        raise Unsettled("no answer")
    if spelling(given) == spelling(wanted):
        return True
    comparison = Equivalence(arithmetic)
    return any(comparison.same(parse(one), parse(other)) for one, other in _readings(given, wanted))


def _without_option(given: str, wanted: str) -> tuple[str, str]:
    """Of "(C) ellipse", keep the letter or the text, whichever the reference is."""
    label, wanted_label = _LABEL.match(given), _LABEL.fullmatch(wanted)
    if not label or re.search(
        r"\b[A-E] ?[):]|\b(?:or|and) \W*[A-E]\b|\b(?:not|wrong)\b", given[label.end() :]
    ):
        return given, wanted
    if wanted_label:
        return label[1], wanted_label[1]
    rest = given[label.end() :].strip()
    return (rest if rest and label[0].startswith("(") and not _LABEL.match(wanted) else given), wanted


def _readings(given: str, wanted: str) -> Iterator[tuple[str, str]]:
    joined = join_thousands(given), join_thousands(wanted)
    yield joined
    if joined != (given, wanted) and "," in given and "," in wanted:  # 45,135 may be a list
        yield given, wanted
    if re.fullmatch(r"-?\d+,\d\d?(?: .*)?", given) and "," not in wanted:  # a decimal comma
        yield given.replace(",", ".", 1), wanted
    if f"{WORD}dozen" in given:  # the question may count in dozens
        yield given.replace(f"{WORD}dozen", f"{WORD}unit"), wanted
    ours, theirs = (set(_COUNTER.findall(text)) for text in joined)
    if len(ours) == len(theirs) == 1 and ours != theirs:  # kπ and nπ are the same family of angles
        yield _COUNTER.sub(theirs.pop(), joined[0]), joined[1]
    if _PLAIN_LOG.search(given + wanted):  # its base is 10, or else e
        yield _PLAIN_LOG.sub(r"\\ln", joined[0]), _PLAIN_LOG.sub(r"\\ln", joined[1])
