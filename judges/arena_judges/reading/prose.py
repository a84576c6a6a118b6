"""Finds the quantity that a sentence of prose asserts, among those that only give its circumstances."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

from arena_judges.reading import words

FORMULA = "\0"  # stands for each character of a formula, so that its insides are not read as prose

_NUMBER = r"(?:\d{1,3}(?:[, \u202f\u00a0]\d{3})+(?!\d)|\d+|(?=\.\d))(?:[.,]\d+)?"
_SPELT = """two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
seventeen eighteen nineteen""".split()  # noqa: SIM905
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_VALUES = {name: at for at, name in enumerate(["one", *_SPELT], 1)} | {
    name: 10 * at for at, name in enumerate(_TENS, 2)
}
_QUANTITY = re.compile(
    rf"\0+|(?<![A-Za-z\d.^_\\])(?:(?<![\w)])[-−])?(?:\\?[$€£¥₹] ?-?)?(?P<digits>{_NUMBER})(?<=\d)"
    r"(?: \d+/\d+|[/:]\d+|[¼-¾⅐-⅞])?|(?<!-)(?<!hundred )(?<!hundred and )\b"
    rf"(?P<spelt>(?:{'|'.join(_TENS)})(?:[- ](?:one|{'|'.join(_SPELT[:8])}))?|{'|'.join(_SPELT)})"
    r"\b(?!-| hundred| thousand| million)"
)
_SCALE = re.compile(r"(?: ?(?:%|\\%|°)|[ -](?:percent|dozen|hundred|thousand|[mb]illion|trillion)\b)*", re.I)
_NOUN = re.compile(r" ?((?:square |cubic |sq )?([A-Za-z]+))(?![/^²³\w]| per\b)")

# A clause that gives a reason, a condition or a contrast, and so holds no result.
_LEADING = re.compile(
    r"(?:^|(?<=[,:] ))(?:\W*(?:so|thus|then|and|but|now|therefore|hence) )?\W*"
    r"(?:since|because|if|when|given|as|although|while|assuming)\b"
    r"(?:(?!, (?!and |but |or )).)*+(?:, (?:and|but|or) (?:(?!, ).)*+)*+,(?= )",
    re.I,
)
_TRAILING = re.compile(
    r"(?:,| \(| [-–—])? ?\b(?:because|since|(?<=, )given|assuming|when|where|if|instead of"
    r"|rather than|compared"
    r"|attained|achieved|occurring|as (?:required|desired|expected|shown)|porque|weil|parce que)\b"
    r"|(?:,| and| \() ?not\b|, as\b|[,，]因为",
    re.I,
)
_RESUMES = re.compile(r"\b(?:is|are) [^,\d]{0,40}\d[^,]{0,40}? (?:is|are) (?=[$\d])(?!.*\band\b)|\?")
_NEW_CLAUSE = re.compile(
    r"[,;]? \b(?:so|which means|meaning|(?:and )?(?:therefore|thus|hence)|leaving|(?:for|making|giving) a"
    r"(?= total))\b|; |[,，] ?(?:所以|因此)",
    re.I,
)
_UNSURE = re.compile(
    rf"{words.MAYBE}|{words.WRONG}|\?|？|\b(?:let|try|suppose|assume|either|whether|may be|could be|guess)\b"
    r"|^\W*(?:first|next|step \d|now,? (?:we|I) (?:need|can|will)|we (?:need|want) to|to find[^,]*$)"
    r"|\b(?:which|that) we (?:then|now|will)\b",
    re.I,
)
_NOT = re.compile(words.NOT, re.I)
_OF_A_THING = re.compile(
    r"\b(?:who|that|which)\b.*(?:not|n't)\b.*(?:\b(?:is|are|was|were)\b|=)|\bof \w+ not \w"
)
_DENIED_AFTER = re.compile(
    r"[^,;]{0,30}(?:(?:is|was|be|are)(?: not|n't)|can ?not be|can't be) (?:the |an? )?"
    r"(?:answer|result|total|solution|right|correct|possible|valid|it)\b"
    rf"|[^,;]{{0,12}}(?=[^\x00-\x7f]){words.NOT}",
    re.I,
)
_OPERATOR_BEFORE = re.compile(r"(?:[+×÷^/<>≤≥≠√±]|[\d)\0] ?[-−*x]| [-−*]|\\[a-z]+\{?|[a-z]\(|[{\[]) ?\Z")
_OPERATOR_AFTER = re.compile(
    r" ?(?:[+×÷^<>≤≥≠√±=²³π\\]|[-−*/x] ?[$\d(])|[a-z]\b(?<![mgslh])|\(|(?:[ a-z/]{0,30}"
    r"|(?: \([^()]*\))) [-+*×/=] "
)
_ALTERED_BY = re.compile(
    r"\b(?:(?:more|less|fewer|greater|smaller|larger|higher|lower) than|at most|(?:is|be) up to"
    r"|between|above|below"
    r"|(?:is|are|be|has|have) (?:over|under|at least)|^(?:over|under|at least|up to)|(?:root|square|cube"
    r"|half|multiple|factor|power) of|twice"
    r"|divisible by|plus|minus|negative|(?:multiplied|divided) by|except|más de|menos de|mehr als|plus de) \Z"
    r"|[\d\0] times \Z|(?:大于|小于|超过|至少|不到)\Z",
    re.I,
)
_ALTERING = re.compile(
    r" (?:or (?:more|less|fewer|so)|squared|cubed|factorial|plus|minus|and a (?:half|quarter)|halves|thirds"
    r"|fourths|fifths|tenths|(?:times|divided by|multiplied by) [\d\0])|[万亿千]|以[上下]",
    re.I,
)
_RELATIVE = re.compile(r"(?<=is )\d+ (?:more|less) than")
_CIRCUMSTANCE = re.compile(
    r"\b(?:in|for|after|before|at|on|per|from|over|within|during|with|of|by|than|among|across|into|to|under"
    r"|the|these|those|all|both|his|her|their|its|each|every|(?:buy|sell|mak|us|eat|giv|pay|spend|add)ing"
    r"|en|por|para|con|pour|dans|avec|après|für|nach|mit|за|через|для|из)"
    r"(?: (?:an?|first|last|next|remaining|other|entire|whole|original|initial|same|just|only|about))* \Z"
    r"|[每第前]\Z",
    re.I,
)
_RESULT_OF = re.compile(
    r"(?:\b(?:an?|the|to a) (?:\w+ )?(?:total|sum|profit|loss|speed|rate|average|cost|price|distance|balance"
    r"|maximum|minimum|value) of|\b(?:left|up) with|\b(?:comes?|amounts?|up|equal|out|simplifies) to) \Z",
    re.I,
)
_LABEL = re.compile(r"\b(?:round|day|week|month|year|step|grade|page|level|part|case|room|no\.) \Z|#\Z", re.I)
_ATTRIBUTE = re.compile(r"-[a-z]|(?:st|nd|rd|th)\b|'s|[a-z ]{0,12} (?:ago|later|from now|each\W*$)", re.I)
_ASSERTED = re.compile(r"(?:\b(?:is|are|was|were|be|equals)|[:是为]|共.?) ?(?:\w+ly |about )?\Z", re.I)
_AND = re.compile(r"(?: [a-z]+){1,4},? and ")
_EQUALS = re.compile(r"[=≈] ?\Z")
_JOINED = re.compile(
    rf"(?:[^=]{{0,40}}?(?:{words.OR}|\b(?:and|und|et|y|и)\b|[和、])[^=]{{0,30}}|,? ?)\Z", re.I
)
_RANGE = re.compile(
    rf"[a-z ]{{0,12}}?,? ?\(?(?:{words.OR} ?(?:{words.MAYBE} )?)\Z|(?: to | ?[-–~] ?)\Z", re.I
)
_RESULTS = re.compile(rf"[=≈] ?(?:\\?\$)?\**({_NUMBER})")


@dataclass(frozen=True, slots=True)
class _Quantity:
    start: int
    end: int
    digits: str
    rank: int  # 3 the result of a sum, 2 asserted by "is", 1 plain, 0 a circumstance
    spelt: bool


def main_clause(prose: str) -> tuple[int, int]:
    """The span that says the result, such as the middle of "Since …, she has 5 because …"."""
    start, end = 0, len(prose)
    for found in _NEW_CLAUSE.finditer(prose):
        if _QUANTITY.search(prose, found.end()) and not _UNSURE.search(prose, 0, found.start()):
            start = found.end()
    for found in _LEADING.finditer(prose, start):
        if not _QUANTITY.search(prose, start, found.start()) or "=" in prose[found.end() :]:
            start = found.end()
    for found in _TRAILING.finditer(prose, start):
        # "The value of y when x is 2 is 7" has yet to say its result.
        if _QUANTITY.search(prose, start, found.start()) and not _RESUMES.search(prose, found.end()):
            has_cases = len(re.findall(r"\b(?:when|if)\b|\botherwise\b", prose[found.start() :])) > 1
            return start, start if has_cases else found.start()
    return start, end


def is_doubtful(clause: str) -> bool:
    return bool(_UNSURE.search(clause))


def quantity(sentence: str, prose: str, working: str, units: Collection[str]) -> str | None:
    """`prose` is the sentence with its formulas masked. Of two candidates, the one just worked out wins."""
    found = _quantities(prose)
    if not found or _UNSURE.search(prose):
        return None
    chosen = _choose(found, prose, working)
    if chosen is None or _is_qualified(chosen, found, prose):
        return None
    if chosen.spelt:
        return chosen.digits
    scale = _SCALE.match(sentence, chosen.end)
    end = scale.end() if scale else chosen.end
    unit = _NOUN.match(sentence, end)
    is_unit = unit and unit[2] != "in" and (unit[2] in units or unit[2].removesuffix("s") in units)
    value = sentence[chosen.start : end] + (f" {unit[1]}" if unit and is_unit else "")
    return value if prose[chosen.start] == FORMULA else re.sub(r"\\?[$€£¥₹] ?", "", value)


def _quantities(prose: str) -> list[_Quantity]:
    found: list[_Quantity] = []
    for each in _QUANTITY.finditer(prose):
        before, after = prose[max(0, each.start() - 50) : each.start()], prose[each.end() : each.end() + 50]
        if (
            _LABEL.search(before)
            and not each[0].startswith("$")
            and not re.match(r" [a-z]+s\b(?<!is)(?<!as)", after)
        ):
            continue
        in_brackets = before.rfind("(") > before.rfind(")")
        if _EQUALS.search(before) and not in_brackets:
            rank = 3
        elif in_brackets or _ATTRIBUTE.match(after):
            rank = 0
        elif _ASSERTED.search(before):
            rank = 2
        else:
            rank = int(bool(_RESULT_OF.search(before)) or not _CIRCUMSTANCE.search(before))
        if rank == 1 and found and not found[-1].rank and _AND.fullmatch(prose, found[-1].end, each.start()):
            rank = 0  # "for 2 pots and 9 vases"
        spelt = sum(_VALUES[word] for word in re.findall("[a-z]+", each["spelt"] or ""))
        digits = str(spelt) if spelt else _plain(each["digits"] or "")
        if rank or not each["spelt"]:
            found.append(_Quantity(each.start(), each.end(), digits, rank, bool(each["spelt"])))
    return found


def _choose(found: list[_Quantity], prose: str, working: str) -> _Quantity | None:
    written = [each for each in found if not each.spelt]
    if results := [each for each in written if each.rank == 3]:
        named = len(re.findall(r"(?<![\w'] )\b[a-z] ?=|\band [a-z] ?=", prose)) > 1  # x = 2 and y = 3
        return None if named else results[-1]
    free = [each for each in written if each.rank] or [each for each in found if each.rank]
    rivals = free if free and not (free[0].spelt and written) else found
    if len({each.digits or each.start for each in rivals}) == 1:
        return rivals[0]
    if any(_JOINED.match(prose, one.end, other.start) for one, other in pairwise(free)):
        return None  # "2 cats and 3 dogs" is two answers
    worked = [_plain(result) for result in _RESULTS.findall(working)][-1:]
    best = [each for each in rivals if each.digits in worked] or [each for each in rivals if each.rank == 2]
    return best[0] if len(best) == 1 else None


def _is_qualified(chosen: _Quantity, found: list[_Quantity], prose: str) -> bool:
    """Whether the words around a quantity deny it, hedge it, or make it a part of something else."""
    before, after = prose[: chosen.start], prose[chosen.end :]
    if _NOT.search(before.rpartition(" but ")[2]) and not _OF_A_THING.search(before) and chosen.rank < 3:
        return True
    pairs = [(one, other) for one, other in pairwise(found) if chosen in (one, other)]
    is_target = chosen.rank == 3 or before.endswith((" to ", "from "))
    return bool(
        _OPERATOR_BEFORE.search(before[-20:])
        or _OPERATOR_AFTER.match(after)
        or _ALTERED_BY.search(before[-40:])
        or _ALTERING.match(after)
        or _RELATIVE.match(prose, chosen.start)
        or _DENIED_AFTER.match(after)
        or any(_RANGE.match(prose, a.end, b.start) for a, b in pairs if not (is_target and b.rank == 3))
    )


def _plain(digits: str) -> str:
    digits = re.sub(r"[,\s](?=\d{3})", "", digits)
    return digits.rstrip("0").rstrip(".") if "." in digits else digits
