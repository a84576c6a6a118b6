"""Finds the final answer in a response: the last box, or else one that is clearly stated."""

import re

from arena_judges.rules.math.vocabulary import FUNCTIONS, MEANINGFUL
from arena_judges.thinking import split_thinking

LONGEST = 2000  # characters in an answer, and in the end of a response that is searched for a stated one
MAX_BOXES = 20

_BOX = re.compile(r"(?:\\fbox|\\framebox|\\?boxed)\s{0,3}\{")
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_PLACEHOLDER = re.compile(
    r"(?:[\s.…?_{}<>]|\\(?:[lc]?dots|text|boxed|quad|[ ,;])|your|final|answer|here)*", re.I
)
_BETWEEN_BOXES = re.compile(r"(?:[,;]|,?(?:and|or(?:maybe|possibly|perhaps)?))(?:[a-z](?:_\d)?=)?")
_DENIED = re.compile(r"(?:\b(?:answer|[Ii]t) is(?: not|n't)|, not)(?:[\s$*]|\\\()*$")
_SPACING = re.compile(r"\\text|\\q?quad|\\[()\[\], ;]|[\s${}*]")
_CONTROL_TOKEN = re.compile(r"<\|\w{1,30}\|>")
_TAG = re.compile(r"</?(?:answer|reasoning|boxed|solution)>|</\W*$")
_STATEMENT = re.compile(
    r"(?:\banswers?[* ]{0,4}(?:(?:is|are|would be|should be|must be)\b[* ]{0,4}:?|[:：=])"
    r"|\bfinal answer[* ]{0,4}\n|^####(?= *[-$\d][^a-z\n]*$)|答案[是为為:：]+)",
    re.I | re.M,
)
_MATH = r"\$\$[^$]+\$\$|(?<!\\)\$(?:[^$\\\n]|\\.)+\$|\\\((?:(?!\\\)).)+\\\)|\\\[(?:(?!\\\]).)+\\\]"
_SPAN = re.compile(_MATH, re.S)
_SENTENCE_END = re.compile(rf"{_MATH}|(?P<end>(?<![ap]\.m)[.。](?=\s|$)|\n)", re.S)
_SUPPOSES = re.compile(
    r"\b(?:if|whether|suppose|assume|not)\b[^,]*$|\b(?:wrong|incorrect|previous|earlier) …$", re.I
)
_STEPS = re.compile(r"[\s*]*\n[\s*#]*1\. +[*A-Za-z]")  # "Answer:" may head the numbered working
_REMARK = re.compile(r"(?:indeed )?(?:correct|consistent|valid|reasonable|verified|confirmed)\b")
_RETRACTED = re.compile(r"\b(?:that's|(?:that|this|which) is) (?:wrong|incorrect|not right)\b", re.I)
_REASON = re.compile(r", not |,? (?:because|since|which|as (?:required|desired|expected|shown))\b")
_CONCLUDES = re.compile(r"\b(?:therefore|thus|hence|so|since|finally|consequently|in total)\b", re.I)
_DOUBTS = re.compile(
    r"\b(?:not|never|cannot|if|let|try|suppose|assume|maybe|perhaps|might|could|either|check|first|next)\b"
    r"|\b(?:may|wrong|incorrect)\b|n't",
    re.I,
)
_PART = re.compile(r"(?:[^a-zA-Z,:=]|\b(?:or|and|to|by|times))$")  # what follows is only part of the value
_VALUE = r"(?:^|\b(?:is|equals) )[-*$\d\0./]+"
_WHERE = re.compile(rf"{_VALUE}(?=,? (?:when|where|attained|achieved|reached|occurring)\b(?!.* (?:and|or) ))")
_TWO_VALUES = re.compile(rf"{_VALUE},? and [\w\0 ]{{1,30}}$")
# What follows "18 km in" is not the result.
_CIRCUMSTANCE = re.compile(r"[\d\0].* (?:in|for|after|at|on|per|within|during)(?: [a-z]+)?$")
_COUNT = re.compile(r" ?([*$]*\d[\d,.]*[*$]* [a-z]{3,})(?: [a-z]+){2,}\.?")  # 12 ways to seat them
_MODULUS = re.compile(r"\(?\\?[bp]?mod(?:ulo)? ?\{?\d+\}?\)?")
_VERB = re.compile(r"\b(?:is|are|equals|be)\b(?: equal to)?:?")


def extract(response: str) -> str | None:
    text = _CONTROL_TOKEN.sub("\n", split_thinking(response)[0])
    return boxed(text) or _stated(text.rstrip()[-LONGEST:])


def boxed(text: str) -> str | None:
    """The last box. Boxes joined only by commas, "and" or "or" are one list."""
    found: list[str] = []
    following = len(text)
    unclosed = None
    for box in reversed(list(_BOX.finditer(text))[-MAX_BOXES:]):
        end = _closing_brace(text, box.end())
        if end is None:
            # Text after it shows that only the brace is missing. Without any, the number may be cut short.
            line = re.match(r"([^\n$>]+)[\n$>]", text[box.end() : box.end() + LONGEST])
            if line and not found and not unclosed:
                unclosed = line[1].strip()
            continue
        content = text[box.end() : end].strip()
        if end > following or (len(content) < 50 and _PLACEHOLDER.fullmatch(content)):
            continue
        if _DENIED.search(text, max(0, box.start() - 30), box.start()):
            continue
        if found and not _BETWEEN_BOXES.fullmatch(_SPACING.sub("", text[end + 1 : following])):
            break
        found.insert(0, content)
        following = box.start()
    return unclosed or ", ".join(dict.fromkeys(found)) or None


def _closing_brace(text: str, start: int) -> int | None:
    depth = 1
    for brace in _BRACE.finditer(text, start, start + 50 * LONGEST):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if not depth:
            return brace.start()
    return None


def _stated(text: str) -> str | None:
    tagged = _TAG.sub("", text.rpartition("<answer>")[2]).strip() if "<answer>" in text else ""
    text = tagged or _TAG.sub("", text).strip()
    for statement in reversed(list(_STATEMENT.finditer(text))):
        lead = _sentences(text[: statement.start()] + "…")[-1]
        rest = _sentences(text[statement.end() :].lstrip(" \n*:"))
        heads_steps = _STEPS.match(text, statement.end())
        if not rest or heads_steps or _SUPPOSES.search(lead) or _REMARK.match(rest[0]):
            continue
        if _RETRACTED.search(" ".join(rest[:2])):
            break
        claim = _REASON.split(rest[0])[0]
        is_working = len(rest) > 1 and _VERB.search(claim) and _CONCLUDES.match(rest[-1])
        return (is_working and _concluded(rest)) or _closing_value(claim, concludes=True) or _tidy(claim)
    return _concluded(_sentences(text))


def _concluded(sentences: list[str]) -> str | None:
    if not sentences:
        return None
    last, lead = sentences[-1], "".join(sentences[-2:-1])
    if lead.rstrip("* ").endswith((":", " is", " are")):
        return _closing_value(f"{lead} {last}", concludes=bool(_CONCLUDES.search(lead)))
    if len(sentences) == 1 and not _VERB.search(last) and not _CONCLUDES.search(last):
        return _tidy(last)
    if re.fullmatch(r"[*$]*-?[\d.,/]+[*$]*", last) and not last.endswith("."):
        return _tidy(last)
    is_finished = len(sentences) == 1 or last.endswith((".", "$", "*", "\\)", "\\]"))
    return _closing_value(last, concludes=bool(_CONCLUDES.search(last))) if is_finished else None


def _sentences(text: str) -> list[str]:
    ends = [found.end() for found in _SENTENCE_END.finditer(text) if found["end"]]
    pieces = (text[start:end].strip() for start, end in zip([0, *ends], [*ends, len(text)], strict=True))
    return [piece for piece in pieces if piece]


def _closing_value(sentence: str, concludes: bool) -> str | None:
    """The value that a sentence ends on: what follows its last "is", or the last formula of a conclusion."""
    prose = _SPAN.sub(lambda span: "\0" * len(span[0]), sentence)
    if _DOUBTS.search(prose):
        return None
    if (where := _WHERE.search(prose)) and len(_VERB.findall(prose, where.end())) < 2:
        sentence, prose = sentence[: where.end()], prose[: where.end()]  # "is 7 when x is 3" gives 7
    if verbs := list(_VERB.finditer(prose)):
        start = verbs[-1].end()
        if _TWO_VALUES.search(prose, 0, verbs[-1].start()):
            return None
        count = _COUNT.fullmatch(sentence, start)
        if count and {*MEANINGFUL, "or", "times"}.isdisjoint(count[0].rstrip(".").split()):
            return _tidy(count[1])
        if not _has_prose(re.sub(r"(?<=[\d\0*])[a-zA-Z .]+$", "", prose[start:])):
            return _tidy(sentence[start:])
    value = re.search(
        r"(?:\0+|(?<!\S)[-$*]*\d[\d.,/]*\**)(?:(?:,|,? and|,? or) \0+)*(?: [a-z]+){0,2}\.?$", prose
    )
    if not value or not concludes:
        return None
    before = prose[: value.start()].rstrip()
    is_part = _PART.search(before) or MEANINGFUL.intersection(before.split()[-2:])
    return None if is_part or _CIRCUMSTANCE.search(before) else _tidy(sentence[value.start() :])


def _has_prose(text: str) -> bool:
    words = re.findall(r"(?<![\\a-zA-Z])[a-zA-Z]{3,}", text)
    return len(words) > 1 and any(word not in (*FUNCTIONS, "sqrt", "and") for word in words)


def _tidy(answer: str) -> str | None:
    answer = re.sub(r"(?<![\w)])\*\*|\*\*(?![\w(])", "", answer).strip()
    answer = answer.removesuffix(".").strip()
    return _residue(answer) or answer or None


def _residue(answer: str) -> str | None:
    """The result of "2^5 mod 7 = 4", or of "2^5 ≡ 4 (mod 7)"."""
    working, moduli = _MODULUS.subn("", answer.strip("$").replace("\\equiv", "=").replace("≡", "="))
    found = re.fullmatch(r"[-+*^=(){}\d ]+= ?(\d+)", working.strip()) if moduli else None
    return found[1] if found else None
