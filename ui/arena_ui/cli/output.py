"""What all commands share: the --json flag, plain-text tables and messages."""

import json
import re
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

# Markup is off, so that a model's "[bold]" or ":smile:" stays text.
out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]

LOG_SECONDS = 10
warned: deque[str] = deque(maxlen=1000)  # by this command, which may be a server that never ends
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def plain(text: object) -> str:
    """Text that cannot steer the terminal."""
    return _CONTROL.sub("\ufffd", str(text))


def say(text: str, style: str | None = None) -> None:
    out.print(plain(text), style=style, soft_wrap=True)


def note(text: str, style: str | None = None) -> None:
    err.print(plain(text), style=style, soft_wrap=True)


def warn(warnings: Iterable[str]) -> None:
    """A command gives each warning once."""
    for warning in warnings:
        if warning not in warned:
            warned.append(warning)
            note(f"Warning: {warning}", "yellow")


@contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
    """Says how long work is going: in place on a terminal, elsewhere in a line now and then."""
    pause = 0.2 if err.is_terminal else LOG_SECONDS
    due = time.monotonic() + pause
    with err.status("") as status:

        def show(text: str) -> None:
            nonlocal due
            if time.monotonic() >= due:
                due = time.monotonic() + pause
                status.update(Text(plain(text))) if err.is_terminal else note(text)

        yield show


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    if title:  # as the table's own, it would be folded to the table's width
        say(title, "italic")
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for column in columns:
        table.add_column(plain(column), overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    # A pipe or a log has no width to fit.
    (out if out.is_terminal else Console(markup=False, emoji=False, highlight=False, width=200)).print(table)
