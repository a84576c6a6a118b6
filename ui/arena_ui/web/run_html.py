"""Runs and items as HTML. The template escapes everything that it is given."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from arena import wording
from arena.runs import words
from arena_ui import run_words
from arena_ui.web.common import notices, safe, table_html

FOLDER = Path(__file__).parent
CSS = (FOLDER / "runs.css").read_text(encoding="utf-8")


def link(text: object, path: str = "/runs", **query: object) -> Markup:
    known = {name: value for name, value in query.items() if value is not None}
    return Markup('<a href="{}?{}">{}</a>').format(path, urlencode(known, errors="replace"), safe(text))


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)


_environment = Environment(
    loader=FileSystemLoader(FOLDER), autoescape=True, undefined=StrictUndefined, finalize=safe
)
_environment.globals |= {
    "words": words,
    "tables": run_words,
    "wording": wording,
    "table": table_html,
    "notices": notices,
    "link": link,
    "as_text": _as_text,
}
parts: Any = _environment.get_template("runs.html").module
