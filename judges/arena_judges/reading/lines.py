"""Finds what a reply gives as its short answer: a line by itself, or what follows "The answer is"."""

import re
from functools import cache

from arena_judges import reading
from arena_judges.reading import words

MAX_LINES = 200  # read from the end

_WRAPPED = re.compile(
    r"""(?:"([^"]+)"|'(.+)'|«(.+)»|「(.+)」|\*([^*]+)\*|_([^_]+)_|\$\$?([^$]+)\$\$?|\\[(\[](.+)\\[)\]]"""
    r"|\\(?:boxed|text(?:bf)?|mathrm)\{(.+)\}|<(?:b|strong|em|i|p|code)>(.+)</\w+>|\(([A-Z])\)|([A-Z])\)"
    r"|(?:#{1,6}|>|[•→]|[-*](?= \D)) (.+)|(.*[^.])[.!]|(.+?) ?[\u2600-\u27bf\U0001f300-\U0001faff]+"
    rf"|[\u2600-\u27bf\U0001f300-\U0001faff]+ ?(.+)|(.+?) ?{words.CLOSING_COPULA}(?<![a-z]))"
)
_AFTER_THE_CLAIM = re.compile(r"(?<=\S)(?:[.!] |,? (?:because|since)\b|, (?:as|which|not)\b| \(see )")
_OF_A_SENTENCE = re.compile(
    rf"\b(?:is|are|was|were|has|have|it|I|we|you|this|that)\b|\w: |[=,] |:$|{words.COURTESY}", re.I
)
_HEADING = re.compile(
    r"\W*(?:explanation|reason(?:ing)?|why|steps|working|notes?|sources?|check|proof)\W*", re.I
)
_ITEM = re.compile(r"(?:[-*•]|\d{1,2}[.)]|\(?[A-Z][.)]) ")
_DOUBT = re.compile(rf"{words.NOT}|{words.WRONG}|{words.MAYBE}", re.I)
_CONCLUDES = re.compile(words.THEREFORE, re.I)
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)*")


def answers(text: str) -> tuple[list[str], bool]:
    """The wordings of the answer that stands, and whether the reply set one apart from its prose."""
    lines = [line for line in map(str.strip, text.split("\n")) if line][-MAX_LINES:]
    text = "\n".join(line[: reading.REACH] for line in lines)
    _, end, claims = max(_stated(text), _alone(text))
    later = text[end:].strip()
    sentences = later.split("\n")  # an answer may be a sentence itself
    if not claims:
        standing = text[reading.second_thought(text) or 0 :].split("\n")
        return _unwrapped([line for line in standing if not _ITEM.match(line)] + lines[-1:]), False
    if reading.withdrawal(text, end) or _is_replaced(claims, later):
        return _unwrapped(sentences[-1:]), False
    return [*reversed(_unwrapped(claims[:1])), *_unwrapped(claims[1:] + sentences)], True


def is_bare(line: str) -> bool:
    """Whether a line is a name or a value, and not a sentence."""
    short = len(line.split()) <= 6 and len(line) < (60 if line.isascii() else 25)
    if re.search(r"^\D* [a-z]+[.!]$", line):  # "Checked twice."
        return False
    return short and bool(re.search(r"\w", line)) and (len(line) < 3 or not _OF_A_SENTENCE.search(line))


@cache
def _cue() -> re.Pattern[str]:
    return reading.cues(r"\\boxed(?=\{)", r"^(?:A|result|output): ")


def _stated(text: str) -> tuple[int, int, list[str]]:
    for statement in reading.statements(text, _cue()):
        rest = statement.rest.lstrip(" \n:")
        line = rest.partition("\n")[0]
        end = statement.end + len(statement.rest) - len(rest) + len(line)
        if (
            box := re.match(r"\{((?:[^{}]|\{[^{}]*\})+)\}", line)
            if text.endswith("boxed", 0, statement.end)
            else None
        ):
            return statement.end, end, [box[1]]
        line = reading.TAG.sub("", line).strip()
        if statement.enclosed and line:
            return statement.end, end + 1, [line]
        if line and not re.match(r"(?:correct|right|based|supported)\b", line):
            claim = _AFTER_THE_CLAIM.split(line, maxsplit=1)[0]
            return statement.end, end - len(line) + len(claim), [claim, line]
    return 0, 0, []


def _alone(text: str) -> tuple[int, int, list[str]]:
    """The last line that is only a name or a value, outside lists and the explanation of an earlier one."""
    found: tuple[int, int, list[str]] = (0, 0, [])
    lines, end = text.split("\n"), -1
    is_listing = sum(bool(_ITEM.match(line)) for line in lines) > 1
    for line in lines:
        end += len(line) + 1
        if _HEADING.fullmatch(line):
            if found[2]:
                break
        elif is_bare(bare := reading.TAG.sub("", line).strip()) and not (is_listing and _ITEM.match(line)):
            # Only another number takes the place of a number.
            is_remark = found[2] and _NUMBER.fullmatch(found[2][0]) and not _NUMBER.search(bare)
            if not is_remark and not _cue().search(line):
                found = (end - len(line), end, [bare])
    return found


def _is_replaced(claims: list[str], later: str) -> bool:
    """Whether what follows ends in second thoughts, or concludes on another number."""
    claim, last = _unwrapped(claims[:1])[-1], later.rpartition("\n")[2]
    if (goes_on := reading.second_thought(later)) is not None:
        closing = re.split(r"[.!?]\s", later[goes_on:].strip())[-1]
        returns = re.search(
            rf"(?<![\w.-]){re.escape(claim)}(?!\w|\.\d)|\b(?:correct|right|checks out)\W*$", closing
        )
        return not returns or bool(_DOUBT.search(closing))
    numbers = _NUMBER.findall(last)
    return bool(_NUMBER.fullmatch(claim) and _CONCLUDES.match(last) and numbers and claim not in numbers)


def _unwrapped(lines: list[str]) -> list[str]:
    """Each line as it is, and after each layer of quotes, markup or closing punctuation is taken off."""
    forms = []
    for line in filter(None, map(str.strip, lines)):
        for _ in range(6):
            forms.append(line)
            if len(line) > 300 or not (found := _WRAPPED.fullmatch(line)):
                break
            line = found[found.lastindex or 0].strip()
    return forms
