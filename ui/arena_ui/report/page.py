"""A finding as HTML: pieces for the pages, and one file that fetches nothing."""

import re
from datetime import date
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader
from markupsafe import Markup, escape

from arena.findings.document import Chart, Finding
from arena_ui import plots
from arena_ui.report import charts

_HERE = Path(__file__).parent
_TEMPLATES = Environment(
    loader=FileSystemLoader(_HERE), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
# The fields that stand for the commands' flags. Any other has its flag's name.
_FIELDS = {
    "alias": "Join names",
    "complete-rows": "Only models with every score",
    "human": "People cast these votes",
    "run": "Runs that count",
    "set": "Settings",
    "then": "Strong model",
}
# The commands that a page has a button or a place for.
_BUTTONS = {
    r"Repeat the command, or run `arena resume \w+`,": "Press “Retry”",
    r"`arena resume [\w ]+`": "“Continue”",
    r"`arena cancel \w+`": "“Cancel”",
    r"`arena rescore \w+ --extractor MODEL`": "“Rescore” with an extractor",
    r"`arena rescore \w+ --rule (\w+)`": r"“Rescore” with the rule \1",
    r"`arena show \w+ --only ([\w-]+)`": r"its items that are “\1”",
    r"`arena check` tests": "“Did it get worse?” tests",
    r"`arena runs` lists": "The Runs page lists",
    r"Run `arena judge --judge NAME --pool [^`]+`": "Have a judge decide them, on the Judges page",
    r"([Uu]se) `arena import answers`": r"\1 “Recorded answers”",
    r"is no file of `arena export run`": "is no exported run",
    r"See `arena import --help` for others": "The other tabs take other files",
    r"with `arena import votes`": "on the Import page",
    r"`arena report judge --judge NAME`": "press “Audit a judge”",
    r"Run `arena report judge [^`]+ B`, where B is": "Press “Try a stand-in”, and choose",
    r"Try `arena run`": "Start one on the Runs page",
    r", as in `arena run --suite quick[^`]+`": ", on the Runs page",
    r"`arena run --suite core[^`]+`": "Running the suite core",
    r"First use `arena rescore RUN --rule (\w+)`": r"First press “Rescore”, with the rule \1,",
    r"`arena study open`": "“Go ahead”",
    r"`arena study delete`": "Its own page",
    r"`arena study list`": "The Studies page",
    r"`arena export votes` shows": "The pool's file, on the Data page, shows",
    r"`arena judge --pool [^`]+`, then `arena report agreement[^`]+`": "use the Judges page",
    r"with `arena judge`": "on the Judges page",
    r"`arena judge` has": "The Judges page has",
    r"`arena jobs` lists": "The Jobs page lists",
    r"\brun (?=“Continue”|“Cancel”)": "press ",
}
_COMMAND_OR_FLAG = re.compile(r"`(arena [^`]+)`|(?<![^\s(])--([a-z]+(?:-[a-z]+)*)(?: [A-Z_=]{2,}\b)?")


def in_page_words(text: object) -> Markup:
    """Messages name flags, where a page has fields. A command with no button stays as it is."""

    def shown(found: re.Match[str]) -> str:
        if found[1]:
            return f"<code>{found[1]}</code>"
        return f"“{_FIELDS.get(found[2]) or found[2].replace('-', ' ').capitalize()}”"

    if isinstance(text, Markup):
        return text
    said = str(escape(text))
    for command, button in _BUTTONS.items() if "`arena" in said else ():
        said = re.sub(command, button, said)
    return Markup(_COMMAND_OR_FLAG.sub(shown, said))


_TEMPLATES.filters["page_words"] = in_page_words
_TEMPLATES.globals["plot"] = lambda chart: plots.embedded(charts.figure(chart))
CSS = (_HERE / "report.css").read_text(encoding="utf-8")
show: Any = _TEMPLATES.get_template("parts.html").module  # its macros, as functions


def whole_file(report: Finding[Any], site: str = "") -> bytes:
    """`site` is the address that links to runs and items lead to."""
    has_charts = any(isinstance(part, Chart) for part in report.shown_parts())
    text = _TEMPLATES.get_template("file.html").render(
        report=report,
        site=site.rstrip("/"),
        css=Markup(CSS),
        script=Markup(plots.script()) if has_charts else None,
        today=date.today().isoformat(),
    )
    return text.encode(errors="replace")  # a model's text may hold a lone surrogate
