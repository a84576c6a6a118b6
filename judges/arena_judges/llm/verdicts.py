"""Reads a grade or a choice from a judge's reply. What the judge only quotes is never its verdict."""

import re
from collections.abc import Sequence
from typing import Literal

from arena_judges.llm.json_reply import read_field, read_json

Pick = Literal["a", "b", "tie"]
GRADES = (1.0, 10.0)

_GRADE_LABELS = ("grade", "score", "rating")
_PICK_LABELS = ("winner", "verdict", "choice")
_ONLY_AS_FIELD = "choice"  # in prose it is as likely to be an option of the question
_NUMBER = r"-?[0-9]{1,4}+(?:\.[0-9]{1,6}+)?+(?: ?(?:/|out of) ?[0-9]{1,4}+)?+"
_GRADE = re.compile(r"([0-9]{1,2}(?:\.[0-9]{1,6})?)(?: ?(?:/|out of) ?10)?")
_LETTER = r"(?:(?:assistant|answer|response)[ _])?(?:tie|[abc])"
_PICKS: dict[str, Pick] = {"a": "a", "b": "b", "c": "tie", "tie": "tie"}
_QUOTATION = re.compile(r'"(?:[^"\\\n]|\\.)*+(")?|“[^“”\n]*+(”)?|```(?s:.*?)(```)|`[^`\n]*+(`)?')
_DECIDING = re.compile(
    r"\b(?:rat(?:e|ed|ing)|scored?|graded?|verdict|winner|give|deserves|follows|better|therefore)\b", re.I
)
_ANNOUNCING = re.compile(r"\b(?:my|final) (?:verdict|rating)(?: is| would be)?:? $", re.I)
# A bracket that the judge reports, rejects or repeats from its instructions.
_MENTION = re.compile(
    r"\b(?:returns|outputs|prints|output is|than|not) \[\[\w{1,2}\]\]"
    r"|\[\[A\]\] if .{0,120}\[\[C\]\] for a tie"
)
_CITING = re.compile(
    r"\b(?:says?|said|wrote|writes|ends|contains|includes|claims|asks|demands|itself|example|format)\b", re.I
)
_WRAPPING = " \t\r\n*_`\"'“”[]."


def read_grade(text: str) -> float | None:
    """A grade from 1 to 10, given as JSON, as `[[7]]`, as `Rating: 7` or alone."""
    return as_grade(_find(text, _GRADE_LABELS, _NUMBER))


def as_grade(value: object) -> float | None:
    found = _GRADE.fullmatch(str(value).strip(_WRAPPING).lower())
    return float(found[1]) if found and GRADES[0] <= float(found[1]) <= GRADES[1] else None


def read_pick(text: str) -> Pick | None:
    """The better slot, given as JSON, as `[[A]]`, as `Verdict: A` or alone. C means a tie."""
    value = str(_find(text, _PICK_LABELS, _LETTER)).strip(_WRAPPING).lower()
    return _PICKS[re.split("[ _]", value)[-1]] if re.fullmatch(_LETTER, value) else None


def read_reason(text: str) -> str:
    """The judge's explanation: the `reason` of a JSON reply, else the reply itself."""
    found = read_json(text, "reason", *_GRADE_LABELS, *_PICK_LABELS)
    return text.strip() if found is None else str(found.get("reason") or "")


def _find(text: str, labels: Sequence[str], value: str) -> object:
    """The verdict as the judge wrote it. The clearest form wins, and of several in one form the last."""
    field = read_field(text, *labels)
    if field is not None and text.rstrip(" \t\r\n`").endswith("}"):
        return field
    names = "|".join(name for name in labels if name != _ONLY_AS_FIELD)
    label = rf"\b(?:{names})(?: is| of)?[\s*_:=]{{0,8}}+"
    bracketed = rf"\[\[[ *]{{0,2}}({value})[ *]{{0,2}}\]\]"
    # A value without double brackets must end its sentence: "a score of 3 goals" is no grade.
    plain = rf"(?<=[\s*_:=])\[?({value})(?:\]|[*_ ]{{0,4}}+(?:\.?\r?$|\.\s))"
    heading = rf"(?:^[ *#]{{0,6}}(?:final |overall )?|\. )(?=\w+\*{{0,2}}:){label}{plain}"
    own_words = _MENTION.sub(" … ", _QUOTATION.sub(_without_quotation, text))
    for form in (
        label + bracketed,
        rf"(?<![\w\])]){bracketed}[\s*.]*+\Z",
        heading,
        rf"(?<![\w\])]){bracketed}",
    ):
        if found := re.findall(form, own_words, re.IGNORECASE | re.MULTILINE):
            return found[-1]
    if field is not None:
        return field
    if found := re.findall(label + plain, own_words, re.IGNORECASE | re.MULTILINE):
        return found[0] if len(set(found)) == 1 else None  # several are the grades of its parts
    alone = re.fullmatch(value, text.strip(_WRAPPING), re.IGNORECASE)
    return alone and alone[0]


def _without_quotation(found: re.Match[str]) -> str:
    """Drop a quotation, unless it is the judge's own verdict: I rate it as "Rating: [[9]]"."""
    if not any(found.groups()):  # never closed, like the mark in 5" disk
        return found[0]
    lead_in = re.split(r"[.!?]\s", found.string[max(0, found.start() - 120) : found.start()])[-1]
    ends_reply = not found.string[found.end() : found.end() + 20].strip(_WRAPPING)
    is_last_word = ends_reply and (not lead_in.strip(_WRAPPING) or _DECIDING.search(lead_in))
    is_own = (is_last_word or _ANNOUNCING.search(lead_in)) and not _CITING.search(lead_in)
    return found[0].strip('"“”`') if is_own else " … "
