"""Model text as HTML: Markdown, code and math. Nothing in it can run, be fetched or be followed."""

import html
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from arena_ui.web import markdown_habits, mathml

CSS = Path(__file__).with_name("markdown.css").read_text(encoding="utf-8")
# Lexers are regular expressions run on hostile text, so only the well-worn ones get any, and not much.
LONGEST_COLOURED = 8000
_LANGUAGES = {
    *("bash", "c", "c++", "cpp", "csharp", "css", "diff", "go", "html", "java", "javascript", "js", "json"),
    *("kotlin", "php", "py", "python", "r", "ruby", "rust", "sh", "shell", "sql", "swift", "toml", "ts"),
    *("typescript", "xml", "yaml"),
}
_FORMATTER = HtmlFormatter(nowrap=True, classprefix="code-")


def render(text: str) -> Markup:
    readable = text.encode(errors="replace").decode()  # a lone surrogate cannot be sent
    return Markup(f'<div class="model-text" dir="auto">{_PARSER.render(readable)}</div>')


@lru_cache(maxsize=128)
def _colour(code: str, language: str, _attributes: str) -> str:
    if language.lower() not in _LANGUAGES or len(code) > LONGEST_COLOURED:
        return ""
    return highlight(code, get_lexer_by_name(language.lower()), _FORMATTER)


def _link_open(_: Any, tokens: Sequence[Token], at: int, _options: Any, env: dict[str, str]) -> str:
    env["address"] = "" if tokens[at].markup == "autolink" else str(tokens[at].attrs["href"])
    return "<u>"


def _link_close(_: Any, _tokens: Sequence[Token], _at: int, _options: Any, env: dict[str, str]) -> str:
    return "</u>" + (f" <small>({html.escape(env['address'])})</small>" if env["address"] else "")


def _image(_: Any, tokens: Sequence[Token], at: int, _options: Any, _env: Any) -> str:
    described = f"{tokens[at].content} {tokens[at].attrs['src']}"
    return f"<small>[image: {html.escape(described)}]</small>"


_PARSER = MarkdownIt("commonmark", {"html": False, "breaks": True, "highlight": _colour})
_PARSER.enable(["table", "strikethrough"]).disable("reference").use(mathml.plugin).use(markdown_habits.plugin)
_PARSER.add_render_rule("link_open", _link_open)
_PARSER.add_render_rule("link_close", _link_close)
_PARSER.add_render_rule("image", _image)
