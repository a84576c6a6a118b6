"""Reads a grade or a choice from a judge's reply. What the judge only quotes is never its verdict."""

import json
import re
from collections import deque
from collections.abc import Sequence
from functools import cache
from typing import Literal

from arena_judges import reading
from arena_judges.llm import json_reply
from arena_judges.reading import quoting, words
from arena_judges.thinking import split_thinking

Pick = Literal["a", "b", "tie"]
GRADES = (1.0, 10.0)

_GRADE_FIELDS = ("grade", "score", "rating")
_PICK_FIELDS = ("winner", "verdict", "choice", "preference", "preferred", "better", "decision")
_GRADE_LABEL = (
    "grade|score|rating|puntuación|calificación|pontuação|nota|bewertung|punteggio|оценка"
    "|评分|得分|分数|評価|スコア|점수|평점"
)
_PICK_LABEL = (  # "choice" in prose is as likely to be an option of the question
    "winner|verdict|preference|decision|(?:better|preferred) (?:answer|response)|ganador|gagnant|gewinner"
    "|победитель|获胜者|胜者|勝者|승자"
)
_NUMBER = r"-?[0-9]{1,4}+(?:[.,][0-9]{1,6}+)?+(?:\*{0,2} ?(?:/|out of) ?[0-9]{1,4}+)?+"
_GRADE = re.compile(r"([0-9]{1,2}(?:\.[0-9]{1,6}|,[0-9])?)(?:\*{0,2} ?(?:/|out of) ?10)?")
_IN_RANGE = re.compile(r"([0-9]{1,3}(?:\.[0-9]{1,6}|,[0-9])?)(?:\*{0,2} ?(?:/|out of) ?([0-9]{1,3}))?")
_PASS_FIELDS = ("verdict", "pass", "passed", "result", "label", "grade", "decision", "judgment", "score")
_PASSES = ("pass", "passed", "passes", "yes", "true")
_PASS = rf"(?:(?:{'|'.join(_PASSES)}|fail(?:ed|s)?|no|false)(?![a-z]))"
_PASS_SAID = r"(?:^|[.!] )\**((?-i:PASS|FAIL))\**(?=[.!:]|$| [-–—] )|\A\**(pass|fail)\**(?=[.!:\n]| [-–—] )"
_SLOT = r"(?:(?:assistant|answer|response|model|output|candidate|option|回答|助手)[ _]?)?"
_TIE = r"(?:(?:it's |it is )?an? )?(?:tied?|draw|equal(?:ly good)?|same|平局|empate)"
_LETTER = rf"(?:{_TIE}|[ab] ?(?:>>?|<<?|=) ?[ab]|{_SLOT}(?:[abc]|\([ab]\)))(?![a-z0-9])"
_PICKS: dict[str, Pick] = {"a": "a", "b": "b", "c": "tie"}
# Verdicts in a sentence. They count only where the judge gave no labelled one, and all agree.
_GRADE_SAID = (
    r"\b(?:I(?:'d|'ll| would| will)? (?:rate|give|score|grade|award|assign)|(?:it|this|answer|response) "
    r"(?:deserves|earns|gets|scores|merits))(?: (?:it|this|the|answer|response|an?|as|at|solid|overall))* \**"
    rf"({_NUMBER})(?=\**(?:[.,!]|$| (?:because|for|as|since|overall)\b)|(?<=10))"
)
_PICK_SAID = (
    rf"(?:^|[.,:] |\b(?:so|therefore|thus|overall|think|that) )\**(?:({_SLOT}(?-i:[AB]))\** (?:wins"
    r"|is (?:the )?"
    r"(?:clearly |slightly |much )?(?:better|winner)(?: one| answer| response)?)(?: than \w+(?: [AB])?)?"
    rf"(?: overall)?|(?:it's|it is|this is|I call it|they are|both(?: answers| responses)? are) \**({_TIE})"
    rf"|I (?:prefer|choose|pick) \**({_SLOT}(?-i:[AB])))\**(?=[.!]|$|,? (?:because|as|since)\b)"
)
# A bracket that the judge rejects, or repeats from its instructions.
_MENTION = re.compile(r"\b(?:output is|than|not) \[\[\w{1,2}\]\]|\[\[A\]\] if .{0,120}\[\[C\]\] for a tie")
_OR = re.compile(
    rf"[\]* ]*(?:{words.OR}|to|[-–/]) ?[\[*]*"
    rf"(?:\d{{1,2}}\b(?! [a-z]+s\b)|(?:{_SLOT}(?-i:[AB])|pass|fail)\W*$)",
    re.I | re.M,
)


def read_grade(text: str) -> float | None:
    """A grade from 1 to 10, given as JSON, as `[[7]]`, as `Rating: 7`, in a tag, in a sentence or alone."""
    return as_grade(_find(text, _GRADE_FIELDS, _GRADE_LABEL, _NUMBER, _GRADE_SAID))


def as_grade(value: object) -> float | None:
    found = _GRADE.fullmatch(_bare(value))
    grade = float(found[1].replace(",", ".")) if found else None
    return grade if grade and GRADES[0] <= grade <= GRADES[1] else None


def read_in_range(text: str, low: float, high: float) -> float | None:
    """A grade on another scale than 1 to 10, in the same forms."""
    found = _IN_RANGE.fullmatch(_bare(_find(text, _GRADE_FIELDS, _GRADE_LABEL, _NUMBER, _GRADE_SAID)))
    if not found or float(found[2] or high) != high:
        return None
    grade = float(found[1].replace(",", "."))
    return grade if low <= grade <= high else None


def read_pass(text: str) -> bool | None:
    """Pass or fail, given as JSON, as `[[PASS]]`, as `Verdict: fail`, as a sentence of its own or alone."""
    word = _bare(_find(text, _PASS_FIELDS, "|".join(_PASS_FIELDS[:1] + _PASS_FIELDS[3:]), _PASS, _PASS_SAID))
    return word in _PASSES if re.fullmatch(_PASS, word) else None


def read_pick(text: str) -> Pick | None:
    """The better slot, given as JSON, as `[[A]]` or `[[A>B]]`, as `Verdict: A` or alone. C means a tie."""
    return _as_pick(_find(text, _PICK_FIELDS, _PICK_LABEL, _LETTER, _PICK_SAID))


def _as_pick(written: object) -> Pick | None:
    value = _bare(written).removesuffix(" is better")
    if not re.fullmatch(_LETTER, value):
        return None
    if "=" in value or re.fullmatch(_TIE, value):
        return "tie"
    return _PICKS[value[0] if ">" in value else value.rstrip(")")[-1]]


def _bare(value: object) -> str:
    return re.sub(r" \([^()]{3,}\)$", "", str(value).strip(quoting.WRAPPING).lower()[:200])


def read_reason(text: str) -> str:
    """The judge's explanation: the `reason` of a JSON reply, else the reply itself."""
    found = json_reply.read_json(text, "reason", *_GRADE_FIELDS, *_PICK_FIELDS)
    return text.strip() if found is None else str(found.get("reason") or "")


def _find(text: str, fields: Sequence[str], labels: str, value: str, said: str) -> object:
    """The verdict as the judge wrote it. The clearest form wins, and of several in one form the last."""
    text = reading.without_tokens(text if _is_json(text) else split_thinking(text)[0])
    field, pieces, position = None, [], 0
    for found in json_reply.objects(text):
        own = json_reply.field(text, found, *fields)
        field = field if own is None else own
        if own is not None and not text[found.end : found.end + 20].strip(quoting.WRAPPING):
            return own
        if found.closed or own is not None or not text[: found.start].strip(" \n`json"):
            pieces.append(text[position : found.start])
            position = found.end
    prose = _MENTION.sub(" … ", quoting.own_words(" … ".join([*pieces, text[position:]])))
    *labelled, in_passing, in_a_sentence = _forms(labels, value, said)
    for form in labelled:
        if written := _written(form, prose):
            return written[-1]
    if field is not None:
        return field
    if written := _written(in_passing, prose) or _written(in_a_sentence, prose):
        # Several are the grades of its parts.
        meant = {as_grade(each) or _as_pick(each) or _bare(each) for each in written}
        return written[0] if len(meant) == 1 else None
    alone = re.match(rf"({value})(?:[*.]*\Z|[*.]* *\n\n| \([^()\d]*\)\Z)", text.strip(quoting.WRAPPING), re.I)
    return alone[1] if alone and not re.search(r"\n\W*(?:\d|[AB]\b)", text.strip()) else None


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False


def _written(form: re.Pattern[str], prose: str) -> list[str]:
    """A hedge, as in "Score: 7 or 8", is kept as a verdict that cannot be read."""
    found = deque(form.finditer(prose), reading.MAX_CUES)
    own = (each for each in found if not quoting.is_cited(prose, each.start("verdict"), each.end()))
    return ["" if _OR.match(prose, each.end(each.lastindex or 0)) else _value(each) for each in own]


def _value(found: re.Match[str]) -> str:
    return next(group for group in reversed(found.groups()) if group)


@cache
def _forms(labels: str, value: str, said: str) -> list[re.Pattern[str]]:
    """The ways to write a verdict, clearest first. The empty group `verdict` marks where it starts."""
    name = rf"(?<![a-z])(?:{labels})"
    label = rf"{name}(?: ?\((?:1 ?(?:-|to) ?10|out of 10)\))?(?: is| of|为|是)?[\s*_:：=]{{0,8}}+"
    bracketed = rf"\[\[[ *]{{0,2}}({value})[ *]{{0,2}}\]\]"
    # A value without double brackets must end its clause: "a score of 3 goals" is no grade.
    plain = (
        rf"(?<![a-z])\[?({value})(?:\]|[*_ ]{{0,4}}+(?:[.!。]?$|[.!]\s|[分점点]|\((?!(?:out )?of|max"
        r"|/)|[-–—|] ?(?!\d)"
        r"|[,;] (?!\d)|(?:because|since|points?)\b))"
    )
    start = "(?P<verdict>)"
    forms = (
        rf"{start}{label}{bracketed}",
        rf"(?<![\w\])]){start}{bracketed}[\s*.]*+\Z",
        rf"{start}(?:<(?:final_)?(?:{labels})>\s*+|\[RESULT\]:? ?\(?)({value})(?=\s*+<|\)?[\s.]*+$)",
        rf"(?:^[ *#-]{{0,6}}+|[.。] ?){start}\**+(?:my )?(?:final "
        rf"|overall )(?={name}[^:：\n]{{0,12}}[:：]){label}{plain}",
        rf"(?:^[ *#-]{{0,6}}+|[.。] ?){start}\**+(?:my )?(?={name}"
        rf"(?: ?\([^()\n]{{1,12}}\))?\**[:：]){label}{plain}",
        rf"(?<![\w\])]){start}{bracketed}",
        rf"{start}{label}{plain}",
        rf"{start}(?:{said}|\\boxed\{{(?:\\text\{{)?({value})\}}[\s$}}.\\\])]*+\Z)",
    )
    return [re.compile(form, re.I | re.M) for form in forms]
