"""A finding in the terminal."""

from collections.abc import Sequence
from typing import Any

from arena.findings.document import Cell, Finding, Listing, Table
from arena_ui.cli.output import out, print_table, say, warn

PIPE_WIDTH = 180


def print_report(report: Finding[Any]) -> None:
    say(report.conclusion, "bold")
    warn(report.warnings)
    say(report.title + "\n", "dim")
    for table in report.shown_parts():
        if isinstance(table, Table):
            rows = ([cell.text if isinstance(cell, Cell) else cell for cell in row] for row in table.rows)
            _print_in_slices(table.title, [table.columns, *rows])
            if table.note:
                say(table.note + "\n", "dim")
        elif isinstance(table, Listing):
            say(f"{table.title}\n\n{table.text}\n")
    for note in report.notes:
        say(note)
    if report.examples:
        say("The items behind these numbers are in the output of --json and --html FILE.", "dim")


def _print_in_slices(title: str, lines: Sequence[Sequence[str]]) -> None:
    """A table that is too wide goes on below, with its first column repeated."""
    widths = [
        3 + max(len(part) for text in column for part in text.split("\n"))
        for column in zip(*lines, strict=True)
    ]
    room = out.width if out.is_terminal else PIPE_WIDTH
    slices = [[0]]
    for at in range(1, len(widths)):
        if len(slices[-1]) > 1 and widths[at] + sum(widths[taken] for taken in slices[-1]) > room:
            slices.append([0])
        slices[-1].append(at)
    for taken in slices:
        header, *rows = ([line[at] for at in taken] for line in lines)
        print_table(header, rows, title if taken is slices[0] else None)
