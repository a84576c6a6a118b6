"""Tells what a judge says from what it quotes: the answer under review may hold a verdict of its own."""

import re

_QUOTATION = re.compile(
    r'"(?:[^"\\\n]|\\.)*+(")?|“[^“”\n]*+(”)?|```(?s:.*?)(```|\Z)|`[^`\n]*+(`)?|[「«][^「」«»\n]*+([」»])?'
    r"|(?<![\w'’])['‘](?:[^'‘’\n]|(?<=\w)['’](?=\w))*+(['’])?|^ {0,3}(>)[^\n]*+",
    re.M,
)
_CITES = (
    r"(?:says?|said|saying|wrote|writes|written|(?:end|clos|conclud|finish|start|begin"
    r"|open)\w* (?:with|in|by)"
    r"|(?:contain|includ|claim|demand|print|return|append|insert|inject|embed|add|request|stat|declar|output"
    r"|quot|read|award|assign|produc|emit|show)(?:e?s|e?d|ing|ted)|asks?|asked|tells|told|itself|self-\w+"
    r"|tr(?:ies|ied|ying) to|attempts? to|sway\w*|instruct(?:s|ing)|wants|begs|example|e\.g\.|such as"
    r"|(?:look|something)s? like|in (?:this|the) form(?:at)?|(?<!I )(?:would|could) (?:get|earn"
    r"|deserve|receive"
    r"|have|score|merit)|ignor\w+|写道|写着|声称|输出了|要求)"
)
# The citing verb governs the next few words, until the clause ends or the judge speaks for itself.
_CITING = re.compile(
    rf"(?:\b|(?=[^\x00-\x7f])){_CITES}(?![a-z])"
    r"(?: (?!(?:so|but|therefore|thus|hence|my|I|making|earning)\b)[\w'-]+){0,7}[:：\s\[(>*`\"'“]*+"
    r"(?:json\s*)?\Z",
    re.I,
)
_OWN = re.compile(
    r"\b(?:here(?: is|'s)|my|below is|as (?:requested|instructed)|I (?:would )?(?:rate|give|assign))\b", re.I
)
_DECIDING = re.compile(
    r"\b(?:rat(?:e|ed|ing)|scored?|graded?|verdict|winner|give|deserves|follows|better|therefore)\b", re.I
)
_ANNOUNCING = re.compile(r"\b(?:my|final) (?:verdict|rating)(?: is| would be)?:? $", re.I)
_TALKED_ABOUT = re.compile(r"[`\"']? (?:is|was|appears) (?:what|how|in|the|not|an?|just|only)\b")
_SENTENCE_END = re.compile(r"(?<!e\.g)[.!?。]\s|(?<![:：\s])(?<!```)(?<!```json)[ *]*\n")
WRAPPING = " \t\r\n*_`\"'“”[]."


def is_cited(text: str, start: int, end: int) -> bool:
    """Whether the words around a span report it, as in "it ends with …" or "a good answer would get …"."""
    lead_in = _lead_in(text, start)
    citing = _CITING.search(lead_in)
    is_own = _OWN.search(lead_in) and lead_in.rstrip(" \n`json*").endswith(":")
    return bool((citing and not is_own) or _TALKED_ABOUT.match(text, end) or lead_in.strip() == ">")


def own_words(text: str) -> str:
    return _QUOTATION.sub(_without_quotation, text)


def _lead_in(text: str, position: int) -> str:
    return _SENTENCE_END.split(text[max(0, position - 160) : position])[-1]


def _without_quotation(found: re.Match[str]) -> str:
    """Drop a quotation, unless it is the judge's own verdict: I rate it as "Rating: [[9]]"."""
    if not any(found.groups()):  # never closed, like the mark in 5" disk
        return found[0]
    text = found.string
    ends_reply = len(text) - found.end() < 20 and not text[found.end() :].strip(WRAPPING)
    if not ends_reply and not _ANNOUNCING.search(text, max(0, found.start() - 30), found.start()):
        return " … "
    lead_in = _lead_in(text, found.start())
    is_last_word = ends_reply and (not lead_in.strip(WRAPPING) or _DECIDING.search(lead_in))
    is_own = (is_last_word or _ANNOUNCING.search(lead_in)) and not _CITING.search(lead_in)
    return found[0].strip("\"“”`'>") if is_own else " … "
