"""What style control counts in one side of a battle."""

from collections.abc import Iterable, Mapping
from typing import Any

from arena_benchmarks.stats.style import style_of


def count_style(conversation: Iterable[Mapping[str, Any]]) -> list[int]:
    return style_of([message["content"] or "" for message in conversation if message["role"] == "assistant"])
