"""Finds a question's options in a piece of text, by letter or by wording."""

import re
from collections.abc import Sequence
from string import ascii_uppercase as LETTERS

from arena_judges.reading import words
from arena_judges.rules import match

REACH = 400  # characters read after a cue, which keeps the time linear
NO_CHOICE = ""  # a statement was made, but it names several options or one that does not exist

_LATEX = re.compile(r"\\(?:text(?:bf|rm|it)?|math(?:bf|rm|it)|mbox)\s?\{([^{}]{0,200})\}")
_NOISE = re.compile(r"\$|\\[()\[\] ,;]|\*\*")
NOUN = (
    r"(?:(?i:option|choice|letter|reply|response|opci[óo]n|opção|opzione|alternativa|letra|lettre"
    r"|вариант|pilihan)\b"
    r"|选项|选択肢|选择肢)"
)
_LEAD_IN = re.compile(
    rf"(?:(?:<answer>)|[\s:*_\"'{{<>#.…→«「\u2600-\u27bf-]|\\boxed|{NOUN}|(?:the|la|el|die|l'"
    rf"|an?) ?(?={NOUN})"
    r"|(?:la|die) (?=\(?[A-Z]\b)|a (?=\(?[A-Z]\)?\.?$)){0,20}"
)
_LETTER = re.compile(
    r"[(\[【] ?([A-Za-z])(?: ?[)\]】]|(?<=[A-Z])(?=[.:,] | [-–—] ))"
    r"|([A-Z])(?![A-Za-z0-9_^+°(]|'(?![dt][ıiuü]r)|-\w|\.[A-Z]\.| ?[=<>≈] ?[\w\\-])"
    r"|([a-z])(?=\)|[.*\"'}]{0,3} ?(?:\n|$))"
)
# "A" and "I" are English words too.
_WORD = re.compile(r"[AI] (?!(?:is|because|since|as|and|or|which|with|for|but|given|based)\b)[a-z]")
_OTHER = rf"(?:{NOUN} ?)?\(?[A-Z]\)?(?![A-Za-z0-9'])"
_HEDGE = re.compile(
    rf"[)}}*项]{{0,3}}(?:,? ?\(?(?:{words.OR}|/) ?(?:{words.MAYBE} )?(?:la )?{_OTHER}"
    rf"|(?: ?[,;、&和及与] ?|,? and (?:also )?){_OTHER} ?(?:$|[\n.,、)}}]|and |or |are |both |[都均])"
    r"|[^\n.]{0,80} or \([A-Z]\)| ?\?| is (?:not|wrong|incorrect)\b"
    rf"|[ 이가은는]{{0,2}}(?=[^\x00-\x7f])(?:{words.NOT}|{words.WRONG}))"
)
LABEL = re.compile(r"^[ \t*#-]{0,8}(?:\(([A-Z])\)|([A-Z])(?:[):、]|\.(?![A-Z]\.)))", re.MULTILINE)
_AGAINST = re.compile(
    rf"{words.NOT}|{words.WRONG}|{words.MAYBE}|\?|\b(?:if|trap|distractor|tempting|eliminat\w+"
    r"|rule[sd]? out|neither"
    r"|unlike|worst|except|exclud\w+|fails?|false|unlikely|either|consider|check|let|some|many|than)\b",
    re.I,
)
_SENTENCE_END = re.compile(r"[.}\"'*]{0,3} ?(?:\n|$)|\. |,? (?:because|since)\b|, (?:as|which)\b")
_LONE_LETTER = re.compile(r"(?<![\w'^\\/])[A-Z](?![A-Za-z0-9'])")
_BEFORE_WORDING = re.compile(r"\)?(?:[.:,)]| [-–—])? ?[(\"]?")
_CALLED = re.compile(rf"\b(?:is|be|in|with) (?:{NOUN} \(?|\()\Z")
_BECAUSE = re.compile(r"\W{0,3}([A-Z])\)?(?:,? (?:because|since)\b|, as\b| [-–—] )")


def clean(text: str) -> str:
    return re.sub(r"[ \t]{2,}|\t", " ", _NOISE.sub("", _LATEX.sub(r"\1", match.fold(text)))).strip()


class Options:
    """Finds a question's options in a piece of text, by letter or by their whole wording."""

    def __init__(self, choices: Sequence[str]) -> None:
        self.letters = tuple(LETTERS[: len(choices)] or LETTERS)
        texts = dict(zip(LETTERS, map(clean, choices), strict=False))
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
        """The option that the text opens with: a letter, `NO_CHOICE`, or None if it opens with neither."""
        if named := self.named(text):
            return named
        lead_in = _LEAD_IN.match(text)
        start = lead_in.end() if lead_in else 0
        if (worded := self._like_a_letter(text[start:])) is not None:
            return worded
        found = _LETTER.match(text, start)
        if not found or _WORD.match(text, start):
            return None
        letter, rest = (found[1] or found[2] or found[3]).upper(), text[found.end() :]
        if "\n" in text[:start] and LABEL.match(rest.partition("\n")[2]):
            return None  # a list of the options
        if letter not in self.letters:
            return NO_CHOICE
        quotes_option = letter in self.texts and _starts_with(rest.lstrip(".): "), self.texts[letter])
        if quotes_option and re.match(rf" is {words.WRONG}", rest.lstrip(".): ")[len(self.texts[letter]) :]):
            return NO_CHOICE
        hedge = _HEDGE.match(rest)
        in_quote = hedge and quotes_option and hedge.end() <= len(self.texts[letter]) + 3
        return NO_CHOICE if hedge and not in_quote else letter

    def _like_a_letter(self, text: str) -> str | None:
        """The option whose wording, such as "B cells" or "C. difficile", opens the text as a letter would."""
        found = [
            letter
            for letter, wording in self.texts.items()
            if re.match(r"[A-Z][.,]?[ -]\w", wording) and self._has_wording(letter, text)
        ]
        if not found:
            return None
        letter = max(found, key=lambda each: len(self.texts[each]))
        rest = text[len(self.texts[letter]) :]
        if self._has_wording(text[0], text[1:].lstrip(".): ")):
            return None  # a letter after all, with its own wording
        return NO_CHOICE if re.match(rf",? (?:{words.OR}|and [A-Z]\b)", rest) else letter

    def _has_wording(self, letter: str, text: str) -> bool:
        wording = self.texts.get(letter, "")
        ends = not re.match(r"[A-Za-z0-9]|[.,]\d", text[len(wording) : len(wording) + 2])
        return bool(wording) and _starts_with(text, wording) and ends

    def mentioned(self, lines: list[str]) -> set[str]:
        """The options that a short reply names in its own sentences, unless it speaks against any."""
        text = "\n".join(lines)
        if opening := _BECAUSE.match(text):
            return {opening[1], *(found[1] for line in lines[1:] if (found := _BECAUSE.match(line)))}
        named, others = set(), set()
        for found in _LONE_LETTER.finditer(text if len(text) < 4 * REACH else ""):
            gap = _BEFORE_WORDING.match(text, found.end())
            before = re.split(r"(?<=\w\w)\. |\n", text[: found.start()])[-1]
            after = text[gap.end() if gap else found.end() :]
            is_worded = self._has_wording(found[0], after) and not (
                found[0] == "A" and before and gap and gap[0] == " "
            )
            is_called = _CALLED.search(before) and not self._like_a_letter(text[found.start() :])
            if is_worded or is_called:
                claim = re.split(
                    r"\. |\n|, (?:as|which|not)\b| because ",
                    after[len(self.texts[found[0]]) if is_worded else 0 :],
                )[0]
                is_denied = (
                    _AGAINST.search(before)
                    or _AGAINST.search(claim)
                    or re.match(rf",? ?{words.OR}", claim.lstrip())
                )
                named.add(NO_CHOICE if is_denied else found[0])
            elif (
                re.search(rf"(?:{NOUN} |\(|^)\Z", before)
                and found[0] in self.letters
                and not _WORD.match(text, found.start())
            ):
                others.add(found[0])
        return named and named | others

    def bare(self, line: str) -> str | None:
        """A line such as "B" or "Option (b)."."""
        letter = re.sub(rf"^(?:{NOUN}:?|Answer )", "", line.strip()).strip(" .!()[]【】*_\"'✅✔✓→>#").upper()
        return letter if letter in self.letters else None

    def whole(self, line: str) -> str | None:
        """A line such as "Paris"."""
        named = self.named(line)
        return named if named and len(line.strip()) <= len(self.texts[named]) + 3 else None

    def labelled(self, line: str) -> str | None:
        """A line such as "B. Paris, on the Seine"."""
        return (self.opening(line[:REACH]) or None) if LABEL.match(line) else None

    def closing(self, line: str) -> str | None:
        """A line such as "The capital is B. Paris.", "... is Paris (B)." or "..., which is option B."."""
        lead_in, verb, end = line[-REACH:].rpartition(" is ")
        if not verb or _AGAINST.search(lead_in.rpartition(". ")[2]):
            return None
        after = re.fullmatch(r"(?:(.+?),? )?(?:\((?:option )?([A-Z])\)|option \(?([A-Z])\)?)\.?", end)
        if not after:
            return self.quoted(end)
        letter = after[2] or after[3]
        return letter if not after[1] or self.whole(after[1]) == letter else None

    def quoted(self, line: str) -> str | None:
        """A line such as "B. Paris"."""
        label = LABEL.match(line)
        letter = label and self.whole(line[label.end() :])
        return letter if label and letter in label.groups() else None


def _starts_with(text: str, wording: str) -> bool:
    return text[: len(wording)].lower() == wording.lower()
