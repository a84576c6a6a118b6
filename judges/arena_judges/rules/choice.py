"""Reads which option a response chose. A hedge, a denial or a mere mention is no choice."""

import re
from collections.abc import Iterator, Sequence
from string import ascii_uppercase as LETTERS

from arena_judges.rules import match
from arena_judges.rules.verdict import Verdict
from arena_judges.thinking import split_thinking

# Each cue is read with a bounded stretch of the text after it, which keeps the time linear.
_REACH = 400
_NO_CHOICE = ""  # a statement was made, but it names several options or one that does not exist

_LATEX = re.compile(r"\\(?:text(?:bf|rm|it)?|math(?:bf|rm|it)|mbox)\s?\{([^{}]{0,200})\}")
_NOISE = re.compile(r"\$|\\[()\[\] ,;]|\*\*")
_NOUN = r"(?:(?i:option|choice|letter|reply|response)\b|选项)"
_HEDGE_WORDS = r"(?:most likely|likely|probably|clearly|therefore|thus|then|indeed|actually|definitely|still)"
_STATEMENT = re.compile(
    r"\b(?:answer|(?:correct|right|best|final|closest|appropriate|likely|accurate|my) (?:option|choice))\b"
    r"(?: (?:to|for) (?:this|the|your) \w{1,12}| here| choice| letter| option)?[\"']?"
    rf"(?: ?[:=>–—-]|\n|(?:,? {_HEDGE_WORDS},?)? "
    rf"(?:is|(?:would|should|must|will|(?:seems|appears) to)(?: {_HEDGE_WORDS})? be)\b"
    rf"(?:,? {_HEDGE_WORDS},?)?)"
    r"|\\boxed ?(?=\{)"
    r"|(?:答案|正确的?选项|正确的选择)(?:应该|应当|应|就)?(?:是|为|选择?|(?= ?[:\]】(A-Z]))[\]】]?"
    r"|(?:故|所以|因此|本题|此题|我),?(?:应该?)?选择?|(?<!不)应选",
    re.IGNORECASE,
)
_SUPPOSING = re.compile(
    r"(?:\b(?:if|whether|unless|suppos\w+|assum\w+|(?:\w+n't|not|people|many|some|might|may|wrongly)"
    r" (?:think|believe|say|sure)|thought|false)(?: that)?"
    r"(?: the| an?| my)?(?: correct| right)? "
    r"|\b(?:wrong|incorrect|tempting|(?:second|next)[ -]best|(?:least|less) likely|another \w+) "
    r"|(?-i:\b[A-Z]\)?(?: n?or | and |, \(?[A-Z]\)?, (?:and |or )?)|[A-Z]项?[、和或与及])"  # one of several
    r"|(?:如果|假设|假如|若)(?:正确)?|错误的?|不)$",
    re.IGNORECASE,
)
# What the answer would be to some other question.
_ASIDE = re.compile(
    r"\b(?:if|had)\b[^.\n]{1,150}\banswer would be\b[^.\n]*|\bif you meant?\b[^.\n]*|(?:如果|假如)问[^.\n]*",
    re.IGNORECASE,
)
_RETRACTION = re.compile(r"\b(?:wait,|correction:|on second thought)", re.IGNORECASE)
_PICKING = re.compile(
    r"\bI(?:'d|'ll| would| will)? (?:choose|pick|select|go with)\b|\b(?:corresponds to|matches)(?= option\b)"
    r"|\b[Ii]t(?:'s| is| should be| must be)(?= \(?[A-Z]\)?\.?$)|(?:^|[,;.])选择?|正确的(?:说法|一项)?是",
    re.MULTILINE,
)
_PRAISED = re.compile(
    rf"(?:{_NOUN} ?\(?|\(|\b(?i:but|so|thus|hence|therefore) "
    r"|(?:^|(?<=[.,;:] )|(?<=[^\x00-\x7f])|(?<=[.,;:])))([A-Z])\)?"
    r"(?: is (?:the )?(?:correct|right|best|better|more helpful|answer)\b"
    r"|(?:选?项)?(?:是?正确|是对的|符合题意))(?! ?[?吗])",
    re.MULTILINE,
)

_LEAD_IN = re.compile(rf"(?:[\s:*_\"'{{<>#-]|\\boxed|{_NOUN}){{0,20}}")
_LETTER = re.compile(
    r"[(\[【] ?([A-Za-z]) ?[)\]】]"
    r"|([A-Z])(?![A-Za-z0-9'_^+°(]|-\w|\.[A-Z]\.| ?[=<>≈] ?[\w\\-])"
    r"|([a-z])(?=\)|[.*\"'}]{0,3} ?(?:\n|$))"
)
# "A" and "I" are English words too.
_WORD = re.compile(r"[AI] (?!(?:is|because|since|as|and|or|which|with|for|but|given|based)\b)[a-z]")
_OTHER = rf"(?:{_NOUN} ?)?\(?[A-Z]\)?(?![A-Za-z0-9'])"
_HEDGE = re.compile(
    rf"[)}}*项]{{0,3}}(?:,? ?\(?(?:or|/|或者?|还是) ?(?:maybe |possibly |perhaps )?{_OTHER}"
    rf"|(?: ?[,;、&和及与] ?|,? and (?:also )?){_OTHER} ?(?:$|[\n.,、)}}]|and |or |are |both |[都均])"
    r"|[^\n.]{0,80} or \([A-Z]\)| ?\?| is (?:not|wrong|incorrect)\b)"
)
_LABEL = re.compile(r"^[ \t*#-]{0,8}(?:\(([A-Z])\)|([A-Z])(?:[):、]|\.(?![A-Z]\.)))", re.MULTILINE)
_NEXT_QUESTION = re.compile(r"\n(?:Question ?\d{0,3}:|Q:|题目:|问题:|The following are multiple)")
# A review of the options that was cut off at its first.
_REVIEW = re.compile(
    r"\b(?:each|(?:analy[sz]e|evaluate|through|look at|consider) the) (?:option|choice|answer|statement)"
    r"[^\n]{0,40}\n[\s(*-]*+A[.):][^\n]*+\Z"
)
_AGAINST = re.compile(
    r"\b(?:wrong|incorrect|if|not|trap|distractor|tempting|eliminat\w+|rule[sd]? out)\b", re.I
)
_SENTENCE_END = re.compile(r"[.}\"'*]{0,3} ?(?:\n|$)|\. ")


def check(response: str, answer: str, choices: Sequence[str] = ()) -> Verdict:
    """`answer` is a letter or an option's text. With no `choices`, any letter may be an option."""
    right = key(answer, choices)
    if right is None:
        return match.tolerant(response, answer)
    letter = extract(response, choices)
    return Verdict(letter == right, letter, parsed=letter is not None)


def key(answer: str, choices: Sequence[str] = ()) -> str | None:
    """The letter that an answer key stands for, or None if it names no option."""
    options, text = _Options(choices), _clean(answer)
    bare = text.strip("()[]. ")
    if len(bare) == 1 and bare in options.letters:
        return bare
    return options.named(text) or options.bare(text) or options.labelled(text)


def extract(response: str, choices: Sequence[str] = ()) -> str | None:
    """The chosen letter. A stated answer counts first, and the last one stands."""
    options, text = _Options(choices), _clean(split_thinking(response)[0])
    # A model that continues a few-shot prompt goes on to answer questions of its own.
    if (invented := _NEXT_QUESTION.search(text)) and (own := _choose(text[: invented.start()], options)):
        return own
    return _choose(text, options)


def _choose(text: str, options: "_Options") -> str | None:
    lines = [line for line in text.splitlines() if line.strip()]
    if not lines:
        return None
    labels = {found[1] or found[2] for found in _LABEL.finditer(text)}
    if len(labels) > 2 and (first := options.bare(lines[0])):
        return first  # a letter, then a review of the options or a further question
    *earlier, revised = _RETRACTION.split(text)
    if (
        earlier
        and _stated(revised, options) is None
        and (letter := _only(_favoured(revised, options), options))
    ):
        return letter
    if (stated := _stated(text, options)) is not None:
        return stated or None
    signs = (
        _at_the_ends(lines[:-1] if _REVIEW.search(text) else lines, labels, options)
        or _favoured(text, options)
        or {letter for line in (lines[0], lines[-1]) if (letter := options.closing(line))}
    )
    return _only(signs, options)


def _stated(text: str, options: "_Options") -> str | None:
    """The last stated answer. One in an aside counts only where there is no other."""
    for part in dict.fromkeys((_ASIDE.sub("", text), text)):
        for letter in _read_cues(_STATEMENT, part, options):
            return letter
    return None


def _favoured(text: str, options: "_Options") -> set[str]:
    praised = (found[1] for found in _PRAISED.finditer(text) if not _supposed(text, found.start()))
    return {*praised, *_read_cues(_PICKING, text, options)}


def _only(signs: set[str], options: "_Options") -> str | None:
    """Signs that are weaker than a statement count only where they all agree."""
    return next(iter(signs)) if len(signs) == 1 and signs <= set(options.letters) else None


def _at_the_ends(lines: list[str], labels: set[str], options: "_Options") -> set[str]:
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


def _read_cues(cue: re.Pattern[str], text: str, options: "_Options") -> Iterator[str]:
    for found in reversed(list(cue.finditer(text))):
        if not _supposed(text, found.start()):
            letter = options.opening(text[found.end() : found.end() + _REACH])
            if letter is not None:
                yield letter


def _supposed(text: str, position: int) -> bool:
    return bool(_SUPPOSING.search(text[max(0, position - 40) : position]))


def _clean(text: str) -> str:
    return re.sub(r"[ \t]{2,}|\t", " ", _NOISE.sub("", _LATEX.sub(r"\1", match.fold(text)))).strip()


class _Options:
    """Finds a question's options in a piece of text, by letter or by their whole wording."""

    def __init__(self, choices: Sequence[str]) -> None:
        self.letters = tuple(LETTERS[: len(choices)] or LETTERS)
        texts = dict(zip(LETTERS, map(_clean, choices), strict=False))
        if all(re.match(rf"\(?{letter}[.):] ?\S", text) for letter, text in texts.items()):
            texts = {letter: text.lstrip("(")[2:].strip() for letter, text in texts.items()}
        self.texts = {letter: text.rstrip(".") for letter, text in texts.items() if text.rstrip(".")}

    def named(self, text: str) -> str | None:
        """The one option whose wording is the first sentence of the text."""
        text = text.lstrip(' \n:{"')
        found = [
            letter
            for letter, wording in self.texts.items()
            if wording.upper() not in self.letters
            and _starts_with(text, wording)
            and _SENTENCE_END.match(text, len(wording))
        ]
        if len(found) > 1:  # they may differ in case alone, as genotypes do
            found = [letter for letter in found if text.startswith(self.texts[letter])]
        return found[0] if len(found) == 1 else None

    def opening(self, text: str) -> str | None:
        """The option that the text opens with: a letter, `_NO_CHOICE`, or None if it opens with neither."""
        if named := self.named(text):
            return named
        lead_in = _LEAD_IN.match(text)
        start = lead_in.end() if lead_in else 0
        found = _LETTER.match(text, start)
        if not found or _WORD.match(text, start):
            return None
        letter, rest = (found[1] or found[2] or found[3]).upper(), text[found.end() :]
        if "\n" in text[:start] and _LABEL.match(rest.partition("\n")[2]):
            return None  # a list of the options
        if letter not in self.letters:
            return _NO_CHOICE
        quotes_option = letter in self.texts and _starts_with(rest.lstrip(".): "), self.texts[letter])
        hedge = _HEDGE.match(rest)
        in_quote = hedge and quotes_option and hedge.end() <= len(self.texts[letter]) + 3
        return _NO_CHOICE if hedge and not in_quote else letter

    def bare(self, line: str) -> str | None:
        """A line such as "B" or "Option (b)."."""
        letter = re.sub(rf"^(?:{_NOUN}:?|Answer )", "", line.strip()).strip(" .()[]【】*_\"'").upper()
        return letter if letter in self.letters else None

    def whole(self, line: str) -> str | None:
        """A line such as "Paris"."""
        named = self.named(line)
        return named if named and len(line.strip()) <= len(self.texts[named]) + 3 else None

    def labelled(self, line: str) -> str | None:
        """A line such as "B. Paris, on the Seine"."""
        return (self.opening(line[:_REACH]) or None) if _LABEL.match(line) else None

    def closing(self, line: str) -> str | None:
        """A line such as "The capital is B. Paris.", "... is Paris (B)." or "..., which is option B."."""
        lead_in, verb, end = line[-_REACH:].rpartition(" is ")
        if not verb or _AGAINST.search(lead_in.rpartition(". ")[2]):
            return None
        after = re.fullmatch(r"(?:(.+?),? )?(?:\((?:option )?([A-Z])\)|option \(?([A-Z])\)?)\.?", end)
        if not after:
            return self.quoted(end)
        letter = after[2] or after[3]
        return letter if not after[1] or self.whole(after[1]) == letter else None

    def quoted(self, line: str) -> str | None:
        """A line such as "B. Paris"."""
        label = _LABEL.match(line)
        letter = label and self.whole(line[label.end() :])
        return letter if label and letter in label.groups() else None


def _starts_with(text: str, wording: str) -> bool:
    return text[: len(wording)].lower() == wording.lower()
