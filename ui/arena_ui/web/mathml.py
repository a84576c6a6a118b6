"""TeX in Markdown, typeset as MathML, which browsers draw with no script or font download."""

import html
import re
from functools import lru_cache
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

LONGEST = 2000
_BODY = rf"(.{{1,{LONGEST}}}?)"
_DISPLAY = re.compile(rf"\$\${_BODY}\$\$|\\\[{_BODY}\\\]", re.DOTALL)
# A dollar next to a space, or closing before a digit, is money: "$5 and $10".
_INLINE = re.compile(rf"\\\({_BODY}\\\)|\$(?!\s)([^$`\n]{{1,{LONGEST}}})(?<![\s\\])\$(?!\d)", re.DOTALL)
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
    if _MACRO.search(tex):
        return as_written
    tex = re.sub(r"(\\(?:begin|end)\{align)ed\}", r"\1*}", tex)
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


def _inline(state: StateInline, silent: bool) -> bool:
    display = _DISPLAY.match(state.src, state.pos, state.posMax)
    found = display or _INLINE.match(state.src, state.pos, state.posMax)
    if found and not silent:
        state.push("html_inline", "", 0).content = typeset(found[1] or found[2], bool(display))
    if found:
        state.pos = found.end()
    return bool(found)


def _block(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """A formula on lines of its own, where a line such as "- x" or "=" must not be read as Markdown."""
    found = _DISPLAY.match(state.src, state.bMarks[first] + state.tShift[first])
    if not found or state.is_code_block(first) or "\n>" in found[0]:
        return False
    last = first + found[0].count("\n")
    if last >= end or state.src[found.end() : state.eMarks[last]].strip():
        return False
    if not silent:
        state.push("html_block", "", 0).content = typeset(found[1] or found[2], True)
        state.line = last + 1
    return True


def plugin(parser: MarkdownIt) -> None:
    parser.inline.ruler.before("escape", "math", _inline)
    parser.block.ruler.before("fence", "math", _block, {"alt": ["paragraph"]})
