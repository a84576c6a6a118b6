"""TeX in Markdown, typeset as MathML, which browsers draw with no script."""

import html
import re
from functools import lru_cache
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath.index import math_inline_dollar

LONGEST = 2000
_BODY = rf"(.{{1,{LONGEST}}}?)"
_BARE = r"\\begin\{(?P<name>(?:align|gather|equation|eqnarray|[pbBvV]?matrix|cases|array)[a-z]*\*?)\}"
_DISPLAY = re.compile(rf"\$\${_BODY}\$\$|\\\[{_BODY}\\\]|({_BARE}{_BODY}\\end\{{(?P=name)\}})", re.DOTALL)
_PARENTHESES = re.compile(rf"\\\({_BODY}\\\)", re.DOTALL)
_WORD = re.compile(r"(?<![\w)])[^\W\d_]{2,}(?![\w(])")
_find_dollars = math_inline_dollar()
_MACRO = re.compile(r"\\(?:(?:re)?new[a-z]+|[gex]?def|let|DeclareMathOperator)(?![a-zA-Z])")
_TAG = re.compile(
    "m(?:ath|row|i|n|o|text|space|frac|sqrt|root|style|padded|phantom|sub|sup|subsup"
    "|under|over|underover|table|tr|td|enclose)"
)
# Nothing that links, colours, or moves text out of its box.
_ATTRIBUTE = re.compile(
    "display|displaystyle|mathvariant|stretchy|fence|form|accent|largeop|movablelimits|columnalign|notation"
)
_SIZE = re.compile(r"(?:width|linethickness)=[0-2](?:\.\d+)?(?:em)?")


@lru_cache(maxsize=512)
def typeset(tex: str, display: bool) -> str:
    """An unreadable formula is shown as written. So is one with macros, which can expand without bound."""
    as_written = f"<code>{html.escape(tex)}</code>"
    if len(tex) > 2 * LONGEST or _MACRO.search(tex):
        return as_written
    tex = re.sub(r"\\(?:begin|end)\{equation\*?\}|\\label\{[^{}]*\}|\\no(?:number|tag)\b", "", tex)
    tex = re.sub(r"(\\(?:begin|end))\{(?:aligned|eqnarray\*?)\}", r"\1{align*}", tex)
    tex = re.sub(r"(\\(?:begin|end))\{(?:gather|multline)(?:ed|\*)?\}", r"\1{matrix}", tex)
    try:
        return _serialise(convert_to_element(tex, display="block" if display else "inline"))
    except Exception:  # the converter's errors share no base class
        return as_written


def _serialise(element: Element) -> str:
    """The converter's own output leaves `<` in \\text unescaped, and passes \\href and \\style on."""
    tag = element.tag if _TAG.fullmatch(element.tag) else "mrow"
    attributes = "".join(
        f' {name}="{html.escape(value)}"'
        for name, value in element.attrib.items()
        if _ATTRIBUTE.fullmatch(name) or _SIZE.fullmatch(f"{name}={value}")
    )
    text = html.escape(html.unescape(element.text or ""))
    return f"<{tag}{attributes}>{text}{''.join(map(_serialise, element))}</{tag}>"


def _is_formula(before: str, body: str, after: str) -> bool:
    """Dollars also stand before prices and variables: "$5 and $10", "$HOME/$USER", "5 $ or 6 $"."""
    if len(body) > LONGEST or "`" in body or "\n" in body or not body.strip():
        return False
    is_tex = re.search(r"\\[a-zA-Z]|\^|^_", body) is not None
    if re.match(r"(?!(?:st|nd|rd|th|s)\b)[\w{(]", after, re.ASCII):  # the closing dollar starts something
        return is_tex and body == body.strip()
    if is_tex or body == body.strip():
        return is_tex or not before[-1:].isdigit()
    is_padded = body[0].isspace() and body[-1].isspace()
    return "=" in body or (is_padded and not before.rstrip()[-1:].isdigit() and not _WORD.search(body))


def _dollars(state: StateInline, silent: bool) -> bool:
    start = state.pos
    if not _find_dollars(state, True):
        return False
    body, end = state.src[start + 1 : state.pos - 1], state.pos
    if end > state.posMax or not _is_formula(
        state.src[max(0, start - 2) : start], body, state.src[end : end + 3]
    ):
        state.pos = start
        return False
    if not silent:
        state.push("html_inline", "", 0).content = typeset(body, False)
    return True


def _inline(state: StateInline, silent: bool) -> bool:
    display = _DISPLAY.match(state.src, state.pos, state.posMax)
    found = display or _PARENTHESES.match(state.src, state.pos, state.posMax)
    if not found:
        return _dollars(state, silent)
    if not silent:
        state.push("html_inline", "", 0).content = typeset(_tex(found), bool(display))
    state.pos = found.end()
    return True


def _tex(found: re.Match[str]) -> str:
    return next(filter(None, found.groups()))


def _block(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """A formula on lines of its own, where a line such as "- x" or "=" must not be read as Markdown."""
    found = _DISPLAY.match(state.src, state.bMarks[first] + state.tShift[first])
    if not found or state.is_code_block(first) or "\n>" in found[0]:
        return False
    last = first + found[0].count("\n")
    if last >= end or state.src[found.end() : state.eMarks[last]].strip():
        return False
    if not silent:
        state.push("html_block", "", 0).content = typeset(_tex(found), True)
        state.line = last + 1
    return True


def plugin(parser: MarkdownIt) -> None:
    parser.use(amsmath_plugin, renderer=lambda tex: typeset(tex, True))
    parser.inline.ruler.before("escape", "math", _inline)
    parser.block.ruler.before("fence", "math", _block, {"alt": ["paragraph"]})
