"""Numbers as people read them, the same in the terminal, the pages and the reports."""

import math
import re
from collections.abc import Mapping, Sequence

from arena_benchmarks.errors import InputError


def number(value: float | None, digits: int = 1) -> str:
    return "–" if value is None else f"{value:,.{digits}f}"


def interval(bounds: Sequence[float] | None, digits: int = 1) -> str:
    return "–" if bounds is None else f"{number(bounds[0], digits)} to {number(bounds[1], digits)}"


def dollars(usd: float | None) -> str:
    """Three significant digits for small sums, so that a cheap call never reads as free."""
    if usd is None:
        return "unknown"
    digits = 2 if usd <= 0 else max(2, 2 - math.floor(math.log10(usd)))
    return f"${usd:,.{digits}f}"


def duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return (
        f"{hours} h {minutes} min" if hours else f"{minutes} min {seconds} s" if minutes else f"{seconds} s"
    )


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def by_reason(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{reason.replace('_', ' ')} ({n:,})" for reason, n in counts.items())


def shorten(text: str | None, most: int = 60) -> str:
    text = " ".join((text or "").split())
    return text if len(text) <= most else text[: most - 1] + "…"


def clipped(text: str, most: int) -> str:
    """Its start and its end, with a mark between them."""
    left_out = f"\n[… {len(text) - most:,} characters are not shown …]\n"
    return text if len(text) <= most else text[: most // 2] + left_out + text[-most // 2 :]


def typed_number(text: str | None, what: str) -> float | None:
    """As people type one into a form: 2.5, $2 or 2,50. None if it is empty."""
    bare = (text or "").strip().removeprefix("$").removesuffix("%").strip()
    if bare and not re.fullmatch(r"\d+\.?|\d*\.\d+|\d+,\d\d?", bare):
        raise InputError(f"Write {what} as a number that is 0 or more, such as 2.5.")
    return float(bare.replace(",", ".")) if bare else None
