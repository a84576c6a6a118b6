"""The one reader of replies: what is left without thinking, and where it commits to an answer.

Nothing here sees the answer key. Each rule says what shape its answers have, and checks what is found.
Every search is bounded or anchored, which keeps the time linear in the length of a reply.
"""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from arena_judges.reading import words
from arena_judges.thinking import split_thinking

REACH = 2000  # characters read after a cue
MAX_CUES = 60  # the last ones; a reply with more is repeating itself

_END_OF_TURN = (
    r"<[|｜](?:im_end|eot_id|eom_id|endoftext|end_of_text|end|return|eot|end▁of▁sentence"
    r"|END_OF_TURN_TOKEN)[|｜]>"
    r"|</s>|<end_of_turn>|<turn\|>|<eos>"
)
_RUNNING_ON = re.compile(rf"(?:{_END_OF_TURN})(?= *[\n<]|\w)")
_CONTROL_TOKEN = re.compile(
    r"(?:<\|im_start\|>|<\|start\|>|<start_of_turn>)(?:assistant|model)"
    r"|<\|start_header_id\|>\w+<\|end_header_id\|>|<[|｜]/?[\w▁]{1,40}[|｜]>"
    rf"|{_END_OF_TURN}|<(?:s|bos|pad|seed:eos)>|\[(?:/INST|EOS|PAD|e~\[|\|endofturn\|)\]| ?\[end of text\]"
)
_FIELD = r"(?:final[_ -]?)?(?:answer|result)"
TAG = re.compile(rf"</?(?:{_FIELD}|final|reasoning|boxed|solution|response|output)>", re.I)
_TAGGED = rf"<(?P<tag>{_FIELD}|final)>"
_IN_JSON = rf"""[{{,]\s{{0,20}}["']{_FIELD}["'] ?: ?(?P<json>)"""
_JSON_VALUE = re.compile(r"""\s*(?:"((?:[^"\\]|\\.)*+)"|'([^'\n]*+)'|(\[[^\]]*+\]|[^,}\n]++))""")
_MARK = r"[*_]{0,3}"
_LINK = rf"{_MARK}[\"']?(?: ?{_MARK}[:：=>–—]| ?-(?![\d.])| ?\r?\n|{words.IS}{_MARK}:?)"
_CUE = (
    rf"{_TAGGED}|{_IN_JSON}"
    r"|(?<![a-z/<])(?:answers?|ans(?=[:.]))(?: (?:to|for) (?:this|the|your) \w{1,12}"
    rf"| here)?(?:{_LINK}|\. ?:)"
    rf"|{words.ANSWER}(?: ?{words.CORRECT}){{0,2}}{_MARK}"
    rf"(?: ?{words.COPULA}(?: {words.CORRECT})?{_MARK}(?: ?[:：、])?| ?[:：=–—\]】]| - |\n"
    rf"|(?= ?[*(]{{0,3}}(?-i:[A-Z]|\d[\d.,]{{0,20}})[*)]{{0,3}} ?(?:{words.CLOSING_COPULA}|[.。]|$)))"
    # A correction: "Wait, it should be 4".
    rf"|{words.SECOND_THOUGHT}[^\n\d]{{0,40}}?\b(?:it(?:'s| is| should be| must be)|make that|I meant?)"
    r"(?: actually| really)?(?= (?!not|wrong|incorrect|mistaken|right|correct|fine|an?\b))"
)
# One look rules out most places, which is far quicker than trying every cue there.
_MAY_START = r"(?=[a-z](?<![a-z\\].)(?:[a-z'’: ]|[^\x00-\x7f])|[^\x00-\x7f]|[<#]|[{,]\s{0,20}[\"']|\\b)"
_SUPPOSING = re.compile(
    r"(?:\b(?:if|whether|unless|suppos\w+|assum\w+|(?:\w+n't|not|people|many|some|might|may|wrongly)"
    r" (?:think|believe|say|sure|claim)|thought|false|si|se|wenn|falls|ob|если|no creo que)(?: that)?"
    r"(?: the| an?| my| la| die)?(?: correct| right| final| bonne| richtige)? "
    rf"|(?:{words.WRONG}|\b(?:tempting|naive|previous|earlier|initial|(?:second|next)[ -]best|mauvaise"
    r"|(?:least|less) likely|another \w+))(?:的|った)? ?"
    r"|(?:如果|假设|假如|若)(?:正确)?|不)[*_]*\Z",
    re.I,
)
# What the answer would be to some other question.
_ASIDE = re.compile(r"\b(?:if|had)\b[^.\n]{1,150}\banswer would be\b|\bif you meant?\b|(?:如果|假如)问", re.I)
_SENTENCE_END = re.compile(r"[.!?](?=\s)|[。\n]")
_SECOND_THOUGHT = re.compile(_MAY_START + words.SECOND_THOUGHT, re.I)
_WITHDRAWAL = re.compile(
    r"(?:[^\n.,;]{0,60}?[.!\n…]|[^\n.,;]{0,30},)?[\W_]{0,12}"
    rf"(?:(?:{words.SECOND_THOUGHT}|but|hmm+|no|actually|however|oh)\W{{1,4}}){{0,4}}{words.RETRACTION}"
    rf"|[\W_]{{0,8}}(?:is|was|would be) (?:{words.WRONG}|not (?:right|correct|it|the))"
    r"|[\W_]{0,8}would be [^\n.]{0,60}\bbut\b",
    re.I,
)


@dataclass(frozen=True, slots=True)
class Statement:
    start: int  # of its cue, such as "the answer is"
    end: int
    rest: str  # what follows the cue
    enclosed: bool  # in tags or JSON, so `rest` is the answer and no more


def visible(reply: str) -> str:
    """A reply without its thinking and control tokens, and without what runs on after the end of its turn."""
    text = split_thinking(reply)[0]
    if "<" in text and (end := _RUNNING_ON.search(text)) and without_tokens(text[: end.start()]).strip():
        text = text[: end.start()]
    return without_tokens(text.replace("<|begin_of_box|>", "<answer>").replace("<|end_of_box|>", "</answer>"))


def without_tokens(text: str) -> str:
    return _CONTROL_TOKEN.sub("", text).replace("\r\n", "\n")


def cues(*more: str) -> re.Pattern[str]:
    """What announces an answer, with the ways that are particular to one kind of answer."""
    return re.compile(f"{_MAY_START}(?:{'|'.join([*more, _CUE])})", re.I | re.M)


def statements(text: str, cue: re.Pattern[str]) -> Iterator[Statement]:
    """The stated answers, last first, and then those in an aside. What is only supposed is left out."""
    asides = []
    for found in reversed(deque(cue.finditer(text), MAX_CUES)):
        if supposed(text, found.start()):
            continue
        rest, groups = text[found.end() : found.end() + REACH], found.groupdict()
        in_json = groups.get("json") is not None
        if groups.get("tag"):
            rest = re.split(r"</", rest, maxsplit=1)[0]
        elif in_json:
            value = _JSON_VALUE.match(rest)
            rest = value[value.lastindex or 0].replace('\\"', '"').replace("\\\\", "\\") if value else ""
        enclosed = bool(groups.get("tag") or in_json)
        statement = Statement(found.start(), found.end(), rest, enclosed)
        if _ASIDE.search(lead_in(text, found.start()) + found[0]):
            asides.append(statement)
        else:
            yield statement
    yield from asides


def supposed(text: str, position: int) -> bool:
    return bool(_SUPPOSING.search(text, max(0, position - 50), position))


def lead_in(text: str, position: int) -> str:
    """The sentence so far."""
    return _SENTENCE_END.split(text[max(0, position - 200) : position])[-1]


def withdrawal(text: str, position: int) -> int | None:
    """Where the reply goes on, if it takes back the answer at `position` in its very next words."""
    while text[position : position + 1].isspace():
        position += 1
    found = _WITHDRAWAL.match(text, position)
    return found.end() if found else None


def second_thought(text: str, position: int = 0) -> int | None:
    """Where the reply goes on after its last "Wait," or the like."""
    found = deque(_SECOND_THOUGHT.finditer(text, position), 1)
    return found[0].end() if found else None
