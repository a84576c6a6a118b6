"""A check as a build system reads it: an exit status, JUnit XML and a Markdown summary."""

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from arena.decisions.gate import Check, Gate
from arena.errors import InputError
from arena.findings.document import Cell, Finding, Table
from arena.wording import shorten

REGRESSED, UNDECIDED = 3, 4
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_MARKUP = re.compile(r"[\\`*_\[\]<>|&#~$@!]|:(?=\S)|(?<=www)\.")  # the last two would begin links


def exit_status(found: Gate) -> int:
    """A spent budget leaves it undecided. Any other stop is a job that did not complete."""
    if found["decision"] != "undecided":
        return REGRESSED if found["decision"] == "worse" else 0
    return UNDECIDED if found["status"] in ("done", "stopped") else 1


def require_writable(*paths: Path | None) -> None:
    """Before any call is paid for."""
    for path in filter(None, paths):
        _write(path, "", "a")


def write(finding: Finding[Gate], junit: Path | None, summary: Path | None) -> None:
    """The summary is added to its file, which other steps of a build may share."""
    if junit:
        _write(junit, as_junit(finding), "w")
    if summary:
        _write(summary, as_markdown(finding), "a")


def _write(path: Path, text: str, mode: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open(mode, encoding="utf-8") as file:
            file.write(_NOT_XML.sub("\ufffd", text))
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def as_junit(finding: Finding[Gate]) -> str:
    """A case for each benchmark: worse is a failure, and undecided is an error, since it is no pass."""
    checks = finding.figures["checks"]
    decisions = [check["decision"] for check in checks]
    counts = {
        "tests": len(checks),
        "failures": decisions.count("worse"),
        "errors": decisions.count("undecided"),
    }
    totals = {name: str(n) for name, n in counts.items()}
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals, name=finding.subject)
    for check in checks:
        case = SubElement(suite, "testcase", classname="arena.check", name=check["benchmark"])
        if tag := {"worse": "failure", "undecided": "error"}.get(check["decision"]):
            SubElement(case, tag, type=check["decision"], message=check["conclusion"]).text = _broke(check)
        SubElement(case, "system-out").text = check["conclusion"]
    SubElement(suite, "system-err").text = "\n".join(
        filter(None, [finding.figures["error"], *finding.warnings])
    )
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _broke(check: Check) -> str:
    return "\n".join(
        f"{item['id']}: {item['score_a']:g} before, {item['score_b']:g} now. "
        f"{shorten(item['question'], 200)} Now: {shorten(item['extracted_b'] or item['response_b'], 200)}"
        for item in check["broke"]
    )


def as_markdown(finding: Finding[Gate]) -> str:
    decision = finding.figures["decision"].replace("_", " ")
    blocks = [f"## {_text(finding.subject)}: {decision}", _text(finding.conclusion)]
    blocks += [f"> {_text(said)}" for said in filter(None, [finding.figures["error"], *finding.warnings])]
    for table in finding.shown_parts():
        if isinstance(table, Table):
            lines = [_row(table.columns), "|" + " --- |" * len(table.columns), *map(_row, table.rows)]
            blocks += [f"### {_text(table.title)}", "\n".join(lines), _text(table.note)]
    return "\n\n".join(filter(None, [*blocks, *map(_text, finding.notes)])) + "\n\n"


def _row(cells: Sequence[str | Cell]) -> str:
    return "| " + " | ".join(_text(cell.text if isinstance(cell, Cell) else cell) for cell in cells) + " |"


def _text(text: str) -> str:
    """A model's words stay words."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
