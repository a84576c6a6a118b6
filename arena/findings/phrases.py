"""Figures with their intervals, as the reports write them and as JSON holds them."""

from typing import Any

from arena.wording import interval, number
from arena_benchmarks.records import Interval
from arena_benchmarks.stats.agreement import Mean


def figure(value: float | None, bounds: Interval | None, digits: int = 1) -> str:
    text = number(value, digits)
    return text if value is None or bounds is None else f"{text} ({interval(bounds, digits)})"


def in_percent(bounds: Interval) -> Interval:
    return 100 * bounds[0], 100 * bounds[1]


def percent(share: Mean | None) -> str:
    return "–" if share is None else percent_of(share.value, share.interval)


def percent_of(share: float, bounds: Interval) -> str:
    return f"{share:.1%} ({interval(in_percent(bounds))})"


def fraction(share: Mean | None) -> str:
    return "–" if share is None else f"{share.total:,.0f}/{share.n:,}"


def share_fields(name: str, share: Mean | None) -> dict[str, Any]:
    return {
        name: share and share.value,
        f"{name}_interval": share and share.interval,
        f"{name}_count": [round(share.total), share.n] if share else [0, 0],
    }


def p_value(p: float) -> str:
    """With a third digit near 0.05, which must not read as the threshold itself."""
    return "< 0.001" if p < 0.001 else f"{p:.3g}" if round(p, 3) == 0.05 else f"{p:.2g}"
