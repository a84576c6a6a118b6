"""Fills prompt templates without ever treating the inserted text as a template."""

import re
from collections.abc import Mapping


def fill(template: str, values: Mapping[str, str]) -> str:
    """Replace each `{name}` in one pass. Other braces, and braces inside the values, stay as they are."""
    if not values:
        return template
    placeholder = "|".join(re.escape(name) for name in values)
    return re.sub(r"\{(" + placeholder + r")\}", lambda found: values[found[1]], template)
