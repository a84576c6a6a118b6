"""Brings LaTeX, Unicode and plain text to one notation, and cuts it into tokens."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache

from arena_judges.rules.math.vocabulary import FUNCTIONS, GREEK, NUMBERS, is_word

WORD = "\x01"  # starts a token that is an English word, not a product of letters

_SIGNS = {
    "*": r"\cdot \times \ast × · • ⋅ ∙ ∗",
    "/": r"\div ÷ ⁄ ∕",
    "-": "− – — ‐",
    "≤": r"\le \leq \leqslant \leqq <= ⩽ ≦",
    "≥": r"\ge \geq \geqslant \geqq >= ⩾ ≧",
    "=": r"\equiv ≡",
    "<": r"\lt",
    ">": r"\gt",
    "≠": r"\ne \neq \not=",
    "≈": r"\approx \simeq",
    "∈": r"\in",
    "∪": r"\cup \bigcup",
    "∩": r"\cap",
    "∖": r"\setminus \backslash \smallsetminus",
    "±": r"\pm +/-",
    "∓": r"\mp",
    "|": r"\mid \| \vert \lvert \rvert ∣",
    ":": r"\colon ∶",
    ",": "、",
    "%": r"\%",
    "¤": r"\$ \textdollar",
    "°": r"\degree \textdegree",
    "(": r"\langle ⟨",
    ")": r"\rangle ⟩",
    "[": r"\lbrack",
    "]": r"\rbrack",
    r"\{": r"\lbrace",
    r"\}": r"\rbrace",
    r"\{\}": r"\emptyset \varnothing ∅",
    "⌊": r"\lfloor",
    "⌋": r"\rfloor",
    "⌈": r"\lceil",
    "⌉": r"\rceil",
    "...": r"\ldots \dots \cdots ⋯",
    r"\frac ": r"\dfrac \tfrac \cfrac \nicefrac \sfrac",
    r"\binom ": r"\dbinom \tbinom",
    r"\sqrt ": "√",
    r"\sqrt[3]": "∛",
    r"\infty ": "∞",
    r"\pi ": "π",
    r"\forall ": "∀",
    r"\phi ": r"\varphi",
    r"\epsilon ": r"\varepsilon",
    f" {WORD}or ": r"\lor \vee 或",
    f" {WORD}and ": r"\land \wedge 和 且",
    " ": r"""\left. \right. \left \right \middle \big \Big \bigg \Bigg \bigl \bigr \Bigl \Bigr \biggl \biggr
        \displaystyle \textstyle \rm \bf \quad \qquad \, \; \: \! \( \) \[ \] $ ~ ` \boxed \fbox""",
    "\\\\": "\\\\",  # a row break is never the start of another command
}
_SPELLINGS = {old: new for new, olds in _SIGNS.items() for old in olds.split()} | {"\\ ": " "}
_SPELLING = re.compile(
    "|".join(
        re.escape(old) + ("(?![a-zA-Z])" if re.fullmatch(r"\\[a-zA-Z]+", old) else "")
        for old in sorted(_SPELLINGS, key=len, reverse=True)
    )
)
_TEXT = re.compile(
    r"\\(?:text(?:bf|it|rm|sf|tt|normal)?|mbox|hbox|mathrm|operatorname) ?\{((?:[^{}]|\{[^{}]*\})*)\}"
)
_NAMED = {*FUNCTIONS, *GREEK, "sqrt", "pi", "infty"} - {"angle"}
_ALIASES = {"inf": "infty", "oo": "infty", "infinity": "infty", "Pi": "pi", "Sqrt": "sqrt"} | {
    f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan")
}
_LETTERS = re.compile(rf"\\(?:begin|end)\{{\w+\*?\}}|\\\\|[\\{WORD}]?[a-zA-Z]+")
_TOKEN = re.compile(
    rf"\\(?:begin|end)\{{\w+\*?\}}|[\\{WORD}][a-zA-Z]+|{WORD}[^ ]+|\\.|[0-9]*\.[0-9]+|[0-9]+|\.\.\.|\S"
)
_GROUPED = re.compile(r"\\[{}]|[(\[)\]]|(?<![\d.,])[1-9]\d{0,2}(?:,\d{3})+(?!\d|,\d)")


def _repeating(found: re.Match[str]) -> str:
    whole, fixed, cycle = found[1] or "0", found[2], found[3]
    return f"({whole}.{fixed}0+{cycle}/{'9' * len(cycle)}{'0' * len(fixed)})"


def _vulgar(found: re.Match[str]) -> str:
    return r"\frac{{{}}}{{{}}}".format(*unicodedata.normalize("NFKC", found[0]).split("⁄"))


def _transposed(found: re.Match[str]) -> str:
    """A vector is the same as a row or a column. A matrix is not its transpose."""
    text = found.string
    return found[0] if ("&" in text and "\\\\" in text) or re.search(r"[)\]], ?[(\[]", text) else ""


def _system(found: re.Match[str]) -> str:
    """Equations in rows are a list. Rows with conditions are a function in pieces, and stay as they are."""
    rows = [row.strip(" ,&") for row in re.sub("& ?= ?&?", "=", found[2]).split("\\\\") if row.strip()]
    return ", ".join(rows) if all("=" in row and "&" not in row for row in rows) else found[0]


def _greek(found: re.Match[str]) -> str:
    return "\\" + unicodedata.name(found[0]).split()[-1].lower().replace("lamda", "lambda") + " "


_Rule = tuple[str, str | Callable[[re.Match[str]], str]]
# Unicode's own folding would turn 3½ into 31/2, and 2² into 22.
_BEFORE_FOLDING: list[_Rule] = [
    ("[¼-¾⅐-⅞]", _vulgar),
    ("[⁰¹²³⁴-⁹⁺⁻ⁿ]+", r"^{\g<0>}"),
    ("[₀-₉]+", r"_{\g<0>}"),
    ("[º˚]", "°"),
    ("ℝ", r"\\mathbb{R}"),
    ("\f(?=rac)", r"\\f"),  # a backslash lost to a string escape
    ("\t(?=ext|imes|heta)", r"\\t"),
]
_INTEGERS = r"\\mathbb\s*\{?[ZNR]\}?(?:\^\{?[+*]\}?)?"
_BEFORE_SIGNS: list[_Rule] = [
    (r"<sup>([^<]*)</sup>", r"^{\1}"),
    (r"<sub>([^<]*)</sub>", r"_{\1}"),
    (r"\\\\(?=[a-z]{2})(?!.*\\end|end)", r"\\"),
    (r"\\\\\[\d[^\]]{0,8}\]", r"\\\\"),
    (r"(?<=\d)(?:,\\! ?|\{,\}|\\,|\\ )(?=\d{3}(?!\d))", ""),
    (r"(?<=\d)\{,\}(?=\d)", "."),  # a decimal comma
    (r"(?<=\d)\.(?=/)", ""),
    (
        r"(?:\\left ?\\\{ ?)?\\begin\{(cases|aligned|align\*?"
        r"|array(?=\}\{r?c?l+\}))\}(?:\{\w+\})?(.*)\\end\{\1\}",
        _system,
    ),
    (r"^-?\d{1,3}(?: \d{3})+(?![\d/,])", lambda found: found[0].replace(" ", "")),
    (r"\{(\d+) ?\\over ?(\d+)\}", r"\\frac{\1}{\2}"),
    (r"\\d?frac\{d([a-z])\}\{d[a-z]\}", r"\1'"),
    (r"(?<=[)\]]) ?[Uu] ?(?=[(\[][^()]*,)", "∪"),
    (r"\\overline\{([A-Z]{2})\}", r"\1"),
    (r"\b([fgh])\^\{-1\}(?=\()", r"\1_{-1}"),
    (r"\\pmod ?\{?(\d+)\}?$", rf" {WORD}(%\1)"),
    (r"^\*\*(.+)\*\*\.?$", r"\1"),
    (r"\*\*", "^"),
    (r"\^ ?(?:\\circ|\{ ?\\circ ?\}|\{?°\}?|\{o\})|\\circ(?![a-z])", "°"),
    (r"\\(?:mathbf|boldsymbol|bm|mathit|mathsf|vec|underline) ?\{([^{}]*)\}", r" \1 "),
    (r"\\(?:mathbf|boldsymbol|bm)(?= ?\{)|\\(?:[hv]space|phantom|(?:text)?color)\{[^{}]*\}", " "),
    (r"(?:m ?)?(?:\\angle|∠) ?([A-Z]{1,3}|\d)", r"\\angle_{\1}"),
    (r"(?i)(?<=[\d {])([ap])\.m\b\.?", r"\1m"),
    ("[αβγδεθλμρστφψω]", _greek),
]
_W = f"{WORD}?"
_AFTER_SIGNS: list[_Rule] = [
    (r"\s+", " "),
    (r"^ |[ .,;。]+$(?<!\.\.\.)", ""),
    (r"(?<=[\d}]) ?[个個种種元人只次天岁歲本条條]$", ""),  # Chinese words that only count
    # A remark that only names the domain of a variable.
    (
        rf"(?i)[ ,]+{_W}(?:for|where) (?:{_W}(?:all|any|some|every|each|positive|real|integers?|numbers?) ?)+"
        rf"(?:{_W}[a-z]\b)? ?(?:∈ ?{_INTEGERS})?$",
        "",
    ),
    (rf"(?:, ?|,? {_W}(?:for|where) |,? ?\\forall |(?<=\S) ?(\())[a-z] ?∈ ?{_INTEGERS} ?(?(1)\))$", ""),
    (rf"(?i)^(?:{_W}(?:only|exactly|just|approximately|about|option|choice) |≈|=)", ""),
    (rf"(?i)^{_W}(?:grade|day|page|level|step|row|figure|number) (?=\d+$)", ""),
    (rf"(?i){_W}all {_W}real(?:s| {_W}numbers)|\\mathbb ?(?:\{{R\}}|R)", "ℝ"),
    (rf"(?i)^{_W}(?:no (?:{_W}real )?{_W}solutions?|empty {_W}set)$", r"\\{\\}"),
    (rf"(?<=\d)(?:\^ ?\{{ ?{_W}(?:st|nd|rd|th) ?\}}|\^? ?{_W}(?:st|nd|rd|th)\b)", " "),
    (r"(?<=\d) ([kc]?m|ft|mi)/(s|h|hr|sec|min)\b", rf" {WORD}\1/{WORD}\2"),
    (rf"° ?{_W}([CF])\b", rf" {WORD}°\1 "),
    (rf"\( ?({WORD}or [^()]*)\)$", r"\1"),
    (rf"(?<=[\d}}]) ?\( ?((?:{WORD}[a-zA-Z]{{2,}}+ ?)++)\)$", r" \1"),  # 12 (units)
    (rf"(?<=\d_\{{) {WORD}({'|'.join(NUMBERS)}) (?=\}})", lambda found: str(NUMBERS.index(found[1]))),
    (r"(?<![\w}^])(?:\((\d+)\)|(\d+))_ ?(?:\{ ?\(?(\d+)\)? ?\}|(\d+))", rf"\1\2 {WORD}(base\3\4) "),
    (rf"(?<=\d) \(?(?:{_W}in )?{_W}base (\d+) ?\)?", rf" {WORD}(base\1) "),
    (r"(?<![\d.])(\d*)\.(\d*) ?\\(?:overline|bar|dot) ?\{?(\d+)\}?", _repeating),
    (r"(?<![\d.])(\d*)\.(\d{0,6}?)(\d{1,6}?)\3{2,} ?\.\.\.", _repeating),
    # 2e-1 is left as Euler's number, twice, less one.
    (r"(?<![\d.])(\d+\.\d+|1|\d+(?=E|e\d|e[-+]\d\d))[eE]([-+]?\d+)", r"(\1*10^{\2})"),
    (r"(?<![\d.^_/])(\d+) (\d+) ?/ ?(\d+)(?![\d.])", r"\1\\frac{\2}{\3}"),
    (r"(?<=[\d}])\.(?= ?[\])])", ""),
    (r"(\\begin\{array\}) ?\{[lcr| ]*\}", r"\1"),
    (r"(?<=[)\]}]) ?\^ ?(?:\{ ?\\top ?\}|\\top)|(?<=[)\]])\^(?:T|\{T\})$", _transposed),
]


def _apply(rules: list[_Rule], text: str) -> str:
    for pattern, replacement in rules:
        text = re.sub(pattern, replacement, text)
    return text


def _mark_text(found: re.Match[str]) -> str:
    return " " + re.sub(rf"(?<![\\{WORD}a-zA-Z])[a-zA-Z]+", rf"{WORD}\g<0>", found[1]) + " "


def _read_letters(found: re.Match[str]) -> str:
    """Decide whether a run of letters is a function or constant, a word, or a product of variables."""
    run = found[0]
    if run.startswith("\\"):
        return run
    letters = run.removeprefix(WORD)
    before, after = found.string[: found.start()], found.string[found.end() :]
    name = _ALIASES.get(letters, letters)
    is_unit = name in ("min", "sec") and not re.match(r" ?[\w({\\^]", after)
    if name in _NAMED and not is_unit:
        return f"\\{name} "
    if letters.lower() in NUMBERS and letters == found.string.strip(WORD):
        return str(NUMBERS.index(letters.lower()))
    if letters != run:
        return f" {name} " if name in list("eiknrxyz") else run
    if joined := re.fullmatch(r"([abikrxy]?)(sqrt|pi|sin|cos|tan|ln)([irxy]?)", letters):
        return rf"{joined[1]}\{joined[2]} {joined[3]}"
    alone = len(letters) > 2 and not before and not after
    glued = before[-1:].isdigit() and letters not in ("cm", "mm", "km", "kg", "ft", "am", "pm")
    return WORD + letters if alone or (is_word(letters) and not glued) else run


@lru_cache(maxsize=1024)
def normalise(text: str) -> str:
    text = unicodedata.normalize("NFKC", _apply(_BEFORE_FOLDING, text.replace(WORD, " ")))
    text = _apply(_BEFORE_SIGNS, " ".join(text.split()))
    for _ in range(2):  # text within text
        text = _TEXT.sub(_mark_text, text)
    text = _SPELLING.sub(lambda found: _SPELLINGS[found[0]], text)
    return _LETTERS.sub(_read_letters, _apply(_AFTER_SIGNS, text).strip()).strip()


def join_thousands(text: str) -> str:
    """Read 1,234 as one number, except between brackets, where the comma separates."""
    depth = 0

    def join(found: re.Match[str]) -> str:
        nonlocal depth
        depth += (found[0] in ("(", "[", r"\{")) - (found[0] in (")", "]", r"\}"))
        return found[0] if depth > 0 else found[0].replace(",", "")

    return _GROUPED.sub(join, text)


def tokens(text: str) -> list[str]:
    return _TOKEN.findall(text)


def spelling(text: str) -> list[str]:
    """The tokens with words spelt out, for telling whether two answers are written alike."""
    return tokens(re.sub(r"\{ ?(\w) ?\}", r" \1 ", text.replace(WORD, " ")))
