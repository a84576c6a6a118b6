"""Finds the final answer in a response: the last box, a stated answer, or what it concludes."""

import re
from functools import cache

from arena_judges import reading
from arena_judges.reading import prose, words
from arena_judges.rules.math.vocabulary import FUNCTIONS, UNITS

LONGEST = 2000  # characters in an answer, and in the end of a response that is searched for a stated one
MAX_BOXES = 20
MAX_REMARKS = 4  # sentences that may follow a conclusion

_BOX = re.compile(r"(?:\\fbox|\\framebox|\\?boxed)\s{0,3}\{")
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_PLACEHOLDER = re.compile(
    r"(?:[\s.…?_{}<>]|\\(?:[lc]?dots|text|boxed|quad|[ ,;])|your|final|answer|here)*", re.I
)
_BETWEEN_BOXES = re.compile(r"(?:[,;]|,?(?:and|or(?:maybe|possibly|perhaps)?))(?:[a-z](?:_\d)?=)?")
_DENIED = re.compile(r"(?:\b(?:answer|[Ii]t) is(?: not|n't)|, not)(?:[\s$*]|\\\()*$")
_SPACING = re.compile(r"\\text|\\q?quad|\\[()\[\], ;]|[\s${}*]")
_CALCULATOR = re.compile(r"<<[^<>\n]{1,200}>>")  # GSM8K's notes: 56/4 = <<56/4=14>>14
# A heading may open with #### too, so words may follow it only on the last line.
_HASHES = r"(?<!#)####(?!#)(?= *[-$*\d][^a-z\n]*$|(?! *\**(?:\d+\. |step|final|answer))[^\n]*\d[^\n]*\Z)"
# The dollars in "$2 + $3" are money, and open no formula.
_MATH = (
    r"\$\$[^$]+\$\$|(?<!\\)\$(?:(?!\d)|(?=[^$\n]*(?:[^\s$(*]\$|\\[a-z])))(?:[^$\\\n]|\\.)+\$(?!\d)"
    r"|\\\((?:(?!\\[()]).)+\\\)|\\\[(?:(?!\\[\[\]]).)+\\\]"
)
_SPAN = re.compile(_MATH, re.S)
_SENTENCE_END = re.compile(
    rf"{_MATH}|(?P<end>(?<![ap]\.m)(?<!\bMrs)(?<!\b(?:Mr|Ms|Dr|St|Rs|vs))\.\**(?=\s|$)"
    r"|[!?](?= [A-Z][a-z])|[。।\n])",
    re.S,
)
_STEPS = re.compile(r"[\s*]*\n[\s*#]*1\. +[*A-Za-z]")  # "Answer:" may head the numbered working
_REMARK = re.compile(r"(?:indeed )?(?:correct|consistent|valid|reasonable|verified|confirmed)\b")
_REASON = re.compile(r", not |,? (?:because|since|which|as (?:required|desired|expected|shown))\b")
_CONCLUDES = re.compile(rf"{words.THEREFORE}|\bsince\b", re.I)
_AFTERWORD = re.compile(
    r"^\W*(?:(?:let(?:'s| me| us) |to |we can |double[- ]|quick |sanity )*(?:check|verif|confirm)|note\b"
    r"|(?:this|that|which|it) (?:matches|checks out|agrees|confirms|is consistent))",
    re.I,
)
_COURTESY = re.compile(words.COURTESY, re.I)
_GOES_ON = re.compile(
    rf"\b(?:now|next|then|need|must|but|however|remains?)\b|{words.NOT}|{words.SECOND_THOUGHT}|:\W*$", re.I
)
_NOT = re.compile(words.NOT, re.I)
_VERB = re.compile(r"\b(?:is|are|equals|be|[Ii]t's|[Tt]hat's)\b(?: equal to)?:?|(?<=[A-Za-z*]):(?=[\s*])")
_TWO_VALUES = re.compile(r"(?:^|\b(?:is|equals) )[-*$\d\0./]+,? and [\w\0 ]{1,30}$")
_LAST_FORMULAS = re.compile(r"\0+(?:(?:,|,? and|,? or) \0+)*(?: [a-z]+){0,2}\.?$")
_TAKES = re.compile(
    r"\b(?:get|have|obtain|find|keep|gives?|yields?|that|so|thus|hence|therefore)[:,]? $", re.I
)
_WORD = re.compile(r"(?<![\\a-zA-Z])[a-zA-Z]{3,}|[^\W\d_a-zA-Zα-ωΑ-Ωℝ²³¹⁰-₉¼-¾⅐-⅞]+")
_TEXT = re.compile(r"\\(?:text\w*|mathrm|operatorname|begin|end)\{[^{}]*\}")
_OF_MATH = {*FUNCTIONS, "sqrt", "and", "mod", "inf", "infinity", "theta", "alpha", "beta", "或", "和"}
_EMPHASIS = re.compile(
    r"(?<![\w)])\*\*|\*\*(?![\w(])|(?<![\w)*])(?:\*|__?)(?=[$\d])([^*_\n]+)(?:\*|__?)(?![\w(])"
)
_DECORATION = re.compile(
    r"</?(?:b|strong|em|u|p|code)>|[`\"“”«»「」\u2600-\u27bf\ufe0f\U0001f300-\U0001faff]|</\W*\Z"
)
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {ord("’"): ord("'")}
_MODULUS = re.compile(r"\(?\\?[bp]?mod(?:ulo)? ?\{?\d+\}?\)?")


def extract(response: str) -> str | None:
    text = reading.visible(response)
    box = boxed(text)
    if not box:
        return _stated(_plain(text))
    after = text[text.rfind("boxed") :]
    after = after[(_closing_brace(after, after.find("{") + 1) or len(after)) + 1 :]
    if len(after) < 12:
        return box
    if reading.withdrawal(after, 0):
        return _stated(_plain(after))
    return (reading.second_thought(after[-LONGEST:]) and _stated(_plain(after), or_concluded=False)) or box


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


def _plain(text: str) -> str:
    """The end of a response, without what only decorates it."""
    text = _CALCULATOR.sub("", text.rstrip()[-LONGEST:]).translate(_FULL_WIDTH)
    return _EMPHASIS.sub(r"\1", text).strip()


@cache
def _cue() -> re.Pattern[str]:
    return reading.cues(_HASHES)


def _stated(text: str, or_concluded: bool = True) -> str | None:
    for statement in reading.statements(text, _cue()):
        rest = _sentences(statement.rest.lstrip(" \n*:"))
        if not rest or _STEPS.match(text, statement.end) or _REMARK.match(rest[0]):
            continue
        if goes_on := reading.withdrawal(text, statement.end):
            return _concluded(_sentences(text[goes_on:]))
        claim = _REASON.split(rest[0])[0]
        is_working = len(rest) > 1 and _is_prose(_masked(claim), 2)
        if is_working and (statement.enclosed or _CONCLUDES.match(rest[-1])) and (last := _concluded(rest)):
            return last
        if value := _value(rest[0], text[: statement.start]):
            return value
        if is_working and not _NOT.search(claim) and (last := _concluded(rest)):
            return last
        return _tidy(claim)
    return _concluded(_sentences(text)) if or_concluded else None


def _concluded(sentences: list[str]) -> str | None:
    """What the last sentence says, passing over a courtesy, a check, or a remark that holds no number."""
    count = len(sentences)
    checks = [at for at in range(max(1, count - MAX_REMARKS), count) if _AFTERWORD.match(sentences[at])]
    if checks and _CONCLUDES.search(sentences[checks[0] - 1]) and not _CONCLUDES.match(sentences[-1]):
        if any(reading.second_thought(each) or _NOT.search(each) for each in sentences[checks[0] :]):
            return None
        sentences = sentences[: checks[0]]
    while len(sentences) > max(1, count - MAX_REMARKS) and _is_remark(*sentences[-2:]):
        sentences = sentences[:-1]
    if not sentences:
        return None
    last, lead, working = sentences[-1], "".join(sentences[-2:-1]), " ".join(sentences[:-1])
    if lead.endswith((":", " is", " are")) and not _is_prose(_masked(last), 2):
        return _value(f"{lead} {last}", working)
    if (
        len(sentences) == 1
        and not _is_prose(_masked(last), 2)
        and not re.search(r"\b(?:is|it's|[Ss]o)\b|: ", last)
    ):
        return _tidy(last)
    if re.fullmatch(r"\$*-?[\d.,/]+\$*", last) and not last.endswith("."):
        return _tidy(last)
    # A reply that was cut off in mid-sentence has not concluded.
    is_finished = len(sentences) == 1 or len(sentences) < count or last.endswith((*".。।!$", "\\)", "\\]"))
    if is_finished or re.fullmatch(r"[^\W\d][^\d:]{0,60}: ?\S.{0,50}", last):
        return _value(last, working)
    is_conclusion = _CONCLUDES.match(last) and re.search(r"\d[^\d\s]*(?: [a-z]+){0,3}$", last)
    return _value(last, working) if is_conclusion and not re.search(r"[=\\+*]", last) else None


def _is_remark(before: str, sentence: str) -> bool:
    if re.search(r"[\d$\\]", sentence) or before.endswith(":"):
        return False
    is_after_the_end = _CONCLUDES.search(before) and sentence.endswith((".", "!"))
    return bool(
        _COURTESY.search(sentence)
        or (is_after_the_end and not _GOES_ON.search(sentence) and not prose.is_doubtful(sentence))
    )


def _sentences(text: str) -> list[str]:
    text = _DECORATION.sub("", reading.TAG.sub("", text))
    ends = [found.end() for found in _SENTENCE_END.finditer(text) if found["end"]]
    pieces = (text[start:end].strip() for start, end in zip([0, *ends], [*ends, len(text)], strict=True))
    return [piece for piece in pieces if piece.strip("-*_#. ")]


def _masked(sentence: str) -> str:
    return _SPAN.sub(lambda span: prose.FORMULA * len(span[0]), sentence)


def _value(sentence: str, working: str) -> str | None:
    """The mathematics after a sentence's last "is", its closing formulas, or the quantity that it asserts."""
    masked = _masked(sentence)
    start, end = prose.main_clause(masked)
    sentence, masked = sentence[start:end].strip(), masked[start:end].strip()
    if prose.is_doubtful(masked):
        return None
    verbs = list(_VERB.finditer(masked))
    if verbs and _TWO_VALUES.search(masked, 0, verbs[-1].start()):
        return None
    start = verbs[-1].end() if verbs else 0
    if not _NOT.search(masked):
        # A sum in plain text is read by its result, as the words among its terms are not mathematics.
        is_sum = re.search(r"\d.*[=≈] ?\$?-?\d[\d.,]*\D*$", masked[start:]) and not re.search(
            r"\b[a-z] ?=", masked
        )
        is_mathematics = not _is_prose(masked[start:], 1) and not re.search(
            r"\d [a-z]{1,2} [a-zA-Z]{2}|[€£¥₹]", masked[start:]
        )
        if is_mathematics and not (is_sum and "mod" not in masked) and (value := _tidy(sentence[start:])):
            return value
        formulas = _LAST_FORMULAS.search(masked)
        if formulas and (
            _TAKES.search(masked, 0, formulas.start()) or not masked[start : formulas.start()].strip()
        ):
            return _tidy(sentence[formulas.start() :])
    value = prose.quantity(sentence, masked, working, UNITS)
    if value or not verbs or re.search(r"[\0]|\b(?:not|no)\b|n't", masked):
        return value
    # A word or two, as in "the graph is an ellipse", or a formula and its unit.
    return _tidy(sentence[start:]) if len(_WORD.findall(masked, start)) <= 2 else None


def _is_prose(text: str, least_words: int) -> bool:
    found = [word for word in _WORD.findall(_TEXT.sub("", text)) if word not in _OF_MATH]
    return sum(1 if word.isascii() else len(word) / 2 for word in found) >= least_words - 0.5


def _tidy(answer: str) -> str | None:
    answer = re.sub(r"^'(.+)'$|^\.{3}|^…", r"\1", answer.strip().removesuffix(".").rstrip(" :;。।")).strip()
    answer = re.sub(r"^([\d.,]+) \([\d., ]+[×*x=][-+×*x=/\d., ]+\)$", r"\1", answer)  # 42 (6 × 7)
    return _residue(answer) or answer or None


def _residue(answer: str) -> str | None:
    """The result of "2^5 mod 7 = 4", or of "2^5 ≡ 4 (mod 7)"."""
    working, moduli = _MODULUS.subn("", answer.strip("$").replace("\\equiv", "=").replace("≡", "="))
    found = re.fullmatch(r"[-+*^=(){}\d ]+= ?(\d+)", working.strip()) if moduli else None
    return found[1] if found else None
