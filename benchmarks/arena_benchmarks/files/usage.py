"""The tokens and the cost of a recorded reply.

`facts` are the row and the objects around its text, the innermost first, with names in lower case and
without underscores.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from arena_benchmarks.files.row import Row
from arena_judges.chat import Usage

Facts = Sequence[Mapping[str, Any]]
INPUT_TOKENS = ("inputtokens", "prompttokens", "prompttokencount", "promptevalcount", "inputtexttokencount")
_OUTPUT = ("outputtokens", "completiontokens", "candidatestokencount", "evalcount", "generationtokencount")


def first(facts: Facts, *names: str) -> Any:
    for layer in facts:
        for name in names:
            if layer.get(name) not in (None, ""):
                return layer[name]
    return None


def read_usage(row: Row, facts: Facts) -> Usage:
    def count(*names: str) -> int | None:
        if (value := first(facts, *names)) is None:
            return None
        label = next((label for name, label in row.labels.items() if name.replace("_", "") in names), "usage")
        return _cell(row, label, value).count(label)

    given, made = count(*INPUT_TOKENS), count(*_OUTPUT)
    # Anthropic counts cached input apart from the rest, and Gemini its thinking.
    read, written = count("cachereadinputtokens") or 0, count("cachecreationinputtokens") or 0
    thought = count("thoughtstokencount") or 0
    return Usage(
        None if given is None else given + read + written,
        (made or 0) + thought if thought else made,
        read or count("cachedtokens", "cachedcontenttokencount") or 0,
        thought or count("reasoningtokens") or 0,
        tier="batch" if _is_batch_result(facts) else "",
    )


def _is_batch_result(facts: Facts) -> bool:
    """A `custom_id` alone may be left over in a table, so the provider's wrapping has to be there too."""
    is_wrapped = any(
        {"statuscode", "body"} <= layer.keys() or layer.get("type") == "succeeded" for layer in facts
    )
    return first(facts, "servicetier") == "batch" or (is_wrapped and first(facts, "customid") is not None)


def read_cost(row: Row, facts: Facts) -> float | None:
    """A bare `cost` column could be in any unit. Inside a reply or its usage it is in dollars."""
    value = first(facts, "costusd", "cost(usd)", "cost($)")
    if isinstance(value, str):
        value = re.sub(r"(?i)us\$|usd|\$", "", value)
    elif value is None and "cost" not in row.values:
        value = inner if isinstance(inner := first(facts, "cost"), int | float) else None
    cost = _cell(row, "cost_usd", value).decimal("cost_usd")
    if cost is not None and cost < 0:
        raise row.error(f"the cost {cost} is below 0. Correct it or leave it blank.")
    return cost


def _cell(row: Row, label: str, value: Any) -> Row:
    return Row(row.number, {label: value}, {label: label}, row.source)
