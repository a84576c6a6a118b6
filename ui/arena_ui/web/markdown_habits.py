"""What models write, and CommonMark would show as something else."""

import html
import re
from unicodedata import east_asian_width

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline, emphasis

_HIDDEN_PIPE = "\ufdd0"  # a non-character
_PIPE = re.compile(r"(?<!\\)\|")
_RULER = re.compile(r"[ \t:|]*-[-\s:|]*")  # under a table's head
_ROW = re.compile(r"([\s>]*\|?)(.*)", re.DOTALL)
_SPAN = re.compile(
    r"`[^`]{1,500}`|\$\$[^$]{1,500}\$\$|\\\(.{1,500}?\\\)"
    r"|\$(?! )[^$]{1,500}(?<! )\$(?!\d)|\$ (?!\| )[^$]{1,500} \$(?!\d)"
)
_BREAK = re.compile(r"&lt;br ?/?&gt;", re.IGNORECASE)


def _cjk_emphasis(state: StateInline, silent: bool) -> bool:
    """CommonMark wants a space beside `**优点：**`, and Chinese, Japanese and Korean put none there."""
    start, known = state.pos, len(state.delimiters)
    if state.src[start] != "*" or not emphasis.tokenize(state, silent):
        return False
    before, after = state.src[start - 1 : start] or " ", state.src[state.pos : state.pos + 1] or " "
    if any(east_asian_width(neighbour) in ("W", "F", "H") for neighbour in (before, after)):
        for delimiter in state.delimiters[known:]:
            delimiter.open, delimiter.close = not after.isspace(), not before.isspace()
    return True


def _split_row(line: str) -> tuple[str, str, str]:
    """What stands before the first cell, the cells, and what stands after the last."""
    found = _ROW.fullmatch(line)
    assert found is not None
    cells = found[2].rstrip().removesuffix("|")
    return found[1], cells, found[2][len(cells) :]


def _fit(line: str, borders: int) -> str:
    """A row's surplus cells would be dropped. The pipes in its formulas and code are the likely cause."""
    start, cells, end = _split_row(line)
    if len(_PIPE.findall(cells)) > borders:
        cells = _SPAN.sub(lambda span: _PIPE.sub(_HIDDEN_PIPE, span[0]), cells)
    return start + cells + end


def _keep_surplus(line: str, borders: int) -> str:
    start, cells, end = _split_row(_fit(line, borders))
    parts = _PIPE.split(cells)
    return start + "|".join([*parts[:borders], _HIDDEN_PIPE.join(parts[borders:])][: len(parts)]) + end


def _hide_pipes(state: StateCore) -> None:
    lines, borders = state.src.split("\n"), None
    for at, line in enumerate(lines):
        if not line.strip("> \t"):
            borders = None
        elif borders is not None:
            lines[at] = _keep_surplus(line, borders)
        elif at and "|" in line and _RULER.fullmatch(line.lstrip("> ")):
            borders = _split_row(line)[1].count("|")
            lines[at - 1] = _fit(lines[at - 1], borders)
    state.src = "\n".join(lines)


def _show_pipes(state: StateCore) -> None:
    for token in state.tokens:
        token.content = token.content.replace(_HIDDEN_PIPE, "|")


def _break_cells(state: StateCore) -> None:
    """A cell has no other way to start a line. Elsewhere `<br>` is more likely what the answer is about."""
    for opening, inside in zip(state.tokens, state.tokens[1:], strict=False):
        for token in inside.children or () if opening.type in ("td_open", "th_open") else ():
            if token.type == "text":
                token.type, token.content = "html_inline", _BREAK.sub("<br>", html.escape(token.content))


def plugin(parser: MarkdownIt) -> None:
    parser.inline.ruler.before("emphasis", "cjk_emphasis", _cjk_emphasis)
    parser.core.ruler.before("block", "hide_pipes", _hide_pipes)
    parser.core.ruler.after("block", "show_pipes", _show_pipes)
    parser.core.ruler.push("break_cells", _break_cells)
