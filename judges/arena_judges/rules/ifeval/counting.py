"""Counts sentences and words as the official checker does through NLTK.

NLTK's Punkt model is a separate download, so its decisions are restated here as rules. They differ only
where Punkt consults its newspaper vocabulary: after an initial, an abbreviation or an ellipsis.
"""

import re

import regex

# Punkt's knowledge has gaps ("e.g.", "etc." and "No." end a sentence), and matching it means keeping them.
_ABBREVIATION = re.compile(
    r"mrs?|ms|messrs|dr|prof|jr|sr|st|gen|col|lt|maj|adm|sen|reps?|inc|corp|cos?|ltd|bros|ave|ft|mg|yr|vs|ct"
    r"|jan|feb|aug|sept?|oct|nov|dec|tues|wed|fri|[ap]\.m|ph\.d|m\.b\.a|u\.(?:[kns]|s\.a|s\.s\.r)|[ds]\.c|l\.a"
    r"|n\.[cdhjmvy]|j\.[bcjkpr]|ala|ariz|calif|colo|conn|fla|ga|ill|kan|ky|mich|minn|nev|ok|okla|ore|pa|tenn"
    r"|va|vt|wash|wis|[cdefghklmnprstvw]"
)
_OPENER = re.compile(
    r"according|al(?:though|so)|among|both|but|despite|even|he|however|here|i[fnt]?|indeed|instead|many|maybe"
    r"|meanwhile|moreover|most|now|nevertheless|nonetheless|nor|similarly|since|so|some|the(?:re|refore|se|y)?|this"
    r"|though|thus|under|what|when|while|yet"
)
_NOT_ENDING_NUMBER = re.compile(r"business|commodities|credit|dividend|financing|international|review|who")

_CLOSERS = "\"')\\]}‘’“”«»"
_BREAKING = _CLOSERS + r";*:@({\[?!"
_MARK = re.compile(rf"[.?!](?=[{_BREAKING}]|$)")
_TOKEN = re.compile(rf"\.{{2,}}|-{{2,}}|[^(\"`{{\[:;&#*@)}}\],-](?:(?!\.\.|--|,$)[^{_BREAKING}])*|.")
_NUMBER = re.compile(r"[.,]?\d[\d,.-]*")
_ONLY_CLOSERS = re.compile(rf"[{_CLOSERS}]*")

_WORD_BREAK = re.compile(r"[\s\[\](){}<>;@#$%&?!*\"`«»“”‘’„\u2012-\u2015]|[:,](?!\d)|\.{2,}|--|''")
_CLITIC = re.compile(r"(?<=[^'])(?='(?:[sSmMdD]|ll|LL|re|RE|ve|VE)$|n't$|N'T$)")
_FUSED = re.compile(r"\b(CAN(?=NOT\b)|G[IO][MNT](?=(?:ME|NA|TA)\b)|LEM(?=ME\b)|WAN(?=NA\b))")


def sentences(text: str) -> int:
    chunks = text.split()
    common = {chunk.strip(".,;:!?") for chunk in chunks if chunk.islower()}
    line_starts = {line.split()[0] for line in text.splitlines() if line.strip()}
    count = 1
    for at, chunk in enumerate(chunks, 1):
        following = chunks[at] if at < len(chunks) else ""
        marks = [mark.end() for mark in _MARK.finditer(chunk) if following or mark.end() < len(chunk)]
        if not marks:
            continue
        rest = chunk[marks[-1] :]
        tokens = _TOKEN.findall(chunk[: marks[-1]])
        after = _TOKEN.findall(rest[:1] or following)[0]
        is_word = after.lower().rstrip(".") in common or chunk in line_starts
        ends = _ends_sentence(tokens[-1], after, is_word) or "?" in tokens or "!" in tokens
        only_closers_left = at >= len(chunks) - (not rest) and _ONLY_CLOSERS.fullmatch(rest + following)
        count += ends and not only_closers_left
    return count


def _ends_sentence(token: str, after: str, is_word: bool) -> bool:
    """Whether the token's last mark ends a sentence. `is_word` says that `after` is probably no name."""
    stem = token[:-1].lower()
    opens = after[0].isupper() and bool(_OPENER.fullmatch(after.lower().rstrip(".")))
    continues = after[0].islower() or after in tuple(";:,.!?")
    abbreviated = bool(_ABBREVIATION.fullmatch(stem.rpartition("-")[2]))
    if len(stem) == 1 and stem.isalpha():
        before_name = token.isupper() and after[0].isupper() and not (opens or is_word)
        return not (abbreviated or continues or before_name)
    if abbreviated or token.endswith(".."):
        return opens
    if _NUMBER.fullmatch(stem):
        return not (continues or _NOT_ENDING_NUMBER.fullmatch(after.lower()))
    return True


def words(text: str) -> int:
    return len(regex.findall(r"\w+", text))  # unlike re, it keeps the vowel signs of Hindi inside a word


def capital_words(text: str) -> int:
    """Treebank tokens in capitals, so that DON'T and CANNOT count twice, and so does the I of "I'M"."""
    words = _WORD_BREAK.split(_FUSED.sub(r"\1 ", text))
    return sum(piece.isupper() for word in words for piece in _CLITIC.split(word.rstrip(".'")))
