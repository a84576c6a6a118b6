"""Text and tables as HTML."""

import re
from collections.abc import Iterable, Sequence

from markupsafe import Markup, escape

_UNSENDABLE = re.compile("[\x00\ud800-\udfff]")
_NUMERIC = re.compile(r"(?:[-+−–$%±×~<>≤≥()\[\]/.,\d\s]|to|of|unknown)*")


def safe(text: object) -> Markup:
    """Escaped, unless it is Markup already, and without the characters that cannot reach a browser."""
    return Markup(_UNSENDABLE.sub("\ufffd", escape(text)))


def table_html(columns: Sequence[object], rows: Iterable[Sequence[object]]) -> Markup:
    """Columns of figures are set to the right."""
    body = [[safe("–" if cell is None else cell) for cell in row] for row in rows]
    numeric = [
        bool(body) and all(_NUMERIC.fullmatch(cell.striptags()) for row in body for cell in row[at : at + 1])
        for at in range(len(columns))
    ]

    # A narrow page may lay each row out as a card, where every cell needs its own label.
    marks = [
        f' data-label="{escape(safe(column).striptags())}"' + ' class="number"' * is_numeric
        for column, is_numeric in zip(columns, numeric, strict=True)
    ]

    def line(tag: str, cells: Iterable[Markup]) -> str:
        return "".join(f"<{tag}{mark}>{cell}</{tag}>" for cell, mark in zip(cells, marks, strict=False))

    lines = "".join(f"<tr>{line('td', row)}</tr>" for row in body)
    head = f"<thead><tr>{line('th', map(safe, columns))}</tr></thead>"
    return Markup(f'<div class="table-scroll" tabindex="0"><table>{head}<tbody>{lines}</tbody></table></div>')
