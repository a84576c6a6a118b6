"""Reads which option a response chose. A hedge, a denial or a mere mention is no choice."""

import re
from collections.abc import Sequence
from functools import cache

from arena_judges import reading
from arena_judges.reading import words
from arena_judges.rules import match
from arena_judges.rules.options import LABEL, NO_CHOICE, NOUN, REACH, Options, clean
from arena_judges.rules.verdict import Verdict

_MORE_CUES = (
    r"\b(?:answer (?:choice|letter|option)|(?:correct|right|best|final|closest|appropriate|likely"
    r"|accurate|my|selected)"
    rf" (?:option|choice|one|letter|alternative))(?: here)?(?:[\"']? ?[:=>–—-]|\n|{words.IS})",
    r"""[{,]\s{0,20}["'](?:choice|option|letter|selected|selection|prediction)["'] ?:""",
    r"\\boxed ?(?=\{)|(?<!#)#### (?=\(?[A-Z]\)?\.?\s*\Z)",
    r"(?:答案(?:选项)?|(?:正确|最佳|最合适|最恰当|最准确|最符合题意|合适)的?(?:选项|选择))"
    r"(?:应该|应当|应|就)?(?:是|为|选择?|(?= ?[:\]】(A-Z]))[\]】]?",
    r"(?:故|所以|因此|本题|此题|我),?(?:应该?)?选择?|(?<!不)应选",
    r"\b(?:opci[óo]n|opção|opzione|alternativa|option|вариант) (?:correct[ae]|corret+a|ответа)(?: ?:"
    r"| (?:es|é|è|est)\b)",
    r"(?:richtige option|bonne option|bon choix|(?:правильный|верный) вариант)(?: ?[:—–-]| (?:ist|est)\b)",
)
_ONE_OF_SEVERAL = re.compile(
    r"(?:\b[A-Z]\)?(?: n?or | and |, \(?[A-Z]\)?, (?:and |or )?)|[A-Z]项?[、和或与及])\Z"
)
_PICKING = re.compile(
    r"\bI(?:'d|'ll| would| will)? (?:choose|pick|select|go with|go for|say)\b|\bI'm going with\b"
    r"|\b(?:corresponds to|matches)(?= (?:option|choice)\b| \([A-Z]\))|(?:我认为|我觉得|应该)(?:应该)?是"
    r"|\b[Ii]t(?:'s| is| should be| must be)(?= \(?[A-Z]\)?\.?$)|(?:^|[,;.])选择?|正确的(?:说法|一项)?是",
    re.MULTILINE,
)
_PRAISED = re.compile(
    rf"(?:{NOUN} ?\(?|\(|\b(?i:but|so|thus|hence|therefore) "
    r"|(?:^|(?<=[.,;:] )|(?<=[^\x00-\x7f])|(?<=[.,;:])))([A-Z])\)?"
    r"(?: is (?:the )?(?:correct|right|best|better|more helpful|answer|most (?:accurate|appropriate"
    r"|suitable))\b"
    r"| fits(?: best)?(?=\.|$)| (?:ist richtig|es (?:la )?correcta|est correcte?)|(?:が|は)正(?:解"
    r"|しい)(?!では)|[이가] 정답"
    r"|(?:选?项)?(?:是?正确|是对的|最?符合题意|最(?:合适|恰当|准确)))(?! ?[?吗])",
    re.MULTILINE,
)

_NEXT_QUESTION = re.compile(r"\n(?:Question ?\d{0,3}:|Q:|题目:|问题:|The following are multiple)")
# A review of the options that was cut off at its first.
_REVIEW = re.compile(
    r"\b(?:each|(?:analy[sz]e|evaluate|through|look at|consider) the) (?:option|choice|answer|statement)"
    r"[^\n]{0,40}\n[\s(*-]*+A[.):][^\n]*+\Z"
)


def check(response: str, answer: str, choices: Sequence[str] = ()) -> Verdict:
    """`answer` is a letter or an option's text. With no `choices`, any letter may be an option."""
    right = key(answer, choices)
    if right is None:
        return match.tolerant(response, answer)
    letter = extract(response, choices)
    return Verdict(letter == right, letter, parsed=letter is not None)


def key(answer: str, choices: Sequence[str] = ()) -> str | None:
    """The letter that an answer key stands for, or None if it names no option."""
    options, text = Options(choices), clean(answer)
    bare = text.strip("()[]. ")
    if len(bare) == 1 and bare in options.letters:
        return bare
    return options.named(text) or options.bare(text) or options.labelled(text)


def extract(response: str, choices: Sequence[str] = ()) -> str | None:
    """The chosen letter. A stated answer counts first, and the last one stands."""
    options, text = Options(choices), clean(reading.visible(response))
    # A model that continues a few-shot prompt goes on to answer questions of its own.
    if (invented := _NEXT_QUESTION.search(text)) and (own := _choose(text[: invented.start()], options)):
        return own
    return _choose(text, options)


def _choose(text: str, options: Options) -> str | None:
    lines = [line for line in text.splitlines() if line.strip()]
    if not lines:
        return None
    labels = {found[1] or found[2] for found in LABEL.finditer(text)}
    if len(labels) > 2 and (first := options.bare(lines[0])):
        return first  # a letter, then a review of the options or a further question
    revised = text[reading.second_thought(text) or len(text) :]
    if (
        revised
        and _stated(revised, options) is None
        and (letter := _only(_favoured(revised, options), options))
    ):
        return letter
    if options.bare(lines[0]) and (goes_on := reading.withdrawal(text, len(lines[0]))):
        return _revised(text[goes_on:], options) or None
    if (stated := _stated(text, options)) is not None:
        return stated or None
    settled = lines[:-1] if _REVIEW.search(text[-reading.REACH :]) else lines
    signs = (
        _at_the_ends(settled, labels, options)
        or _favoured(text, options)
        or {letter for line in (lines[0], lines[-1]) if (letter := options.closing(line))}
        or options.mentioned(settled)
    )
    return _only(signs, options)


@cache
def _cue() -> re.Pattern[str]:
    return reading.cues(*_MORE_CUES)


def _stated(text: str, options: Options) -> str | None:
    """The last stated answer, or what takes its place if it is withdrawn."""
    for statement in reading.statements(text, _cue()):
        letter = options.opening(statement.rest[:REACH])
        if letter is not None and not _ONE_OF_SEVERAL.search(
            text, max(0, statement.start - 40), statement.start
        ):
            goes_on = reading.withdrawal(text, statement.end)
            return _revised(text[goes_on:], options) if goes_on else letter
    return None


def _revised(text: str, options: Options) -> str:
    last = re.split(r"\n|(?<=\w\w)[.,:!] ", text.strip())[-1].lstrip(".,:! ")
    signs = _favoured(text, options) or {
        options.bare(last) or options.whole(last) or options.labelled(last) or ""
    }
    return _only(signs, options) or NO_CHOICE


def _favoured(text: str, options: Options) -> set[str]:
    praised = {found[1] for found in _PRAISED.finditer(text) if not _supposed(text, found.start())}
    picks = (found.end() for found in _PICKING.finditer(text) if not _supposed(text, found.start()))
    picked = (options.opening(text[end : end + REACH]) for end in picks)
    return praised | {letter for letter in picked if letter is not None}


def _only(signs: set[str], options: Options) -> str | None:
    """Signs that are weaker than a statement count only where they all agree."""
    return next(iter(signs)) if len(signs) == 1 and signs <= set(options.letters) else None


def _at_the_ends(lines: list[str], labels: set[str], options: Options) -> set[str]:
    """The options that the first and the last line give, unless those lines are part of a list."""
    ends = (lines[0], lines[-1])
    found = {options.bare(line) for line in ends}
    if len(labels) < 2:
        found |= {options.whole(line) or options.labelled(line) for line in ends}
    elif len(set(quoted := [letter for letter in map(options.quoted, lines) if letter])) == 1:
        found |= set(map(options.quoted, ends))
    elif quoted.count(last := options.quoted(lines[-1]) or "") > 1:
        found.add(last)
    return {letter for letter in found if letter}


def _supposed(text: str, position: int) -> bool:
    return reading.supposed(text, position) or bool(
        _ONE_OF_SEVERAL.search(text, max(0, position - 40), position)
    )
