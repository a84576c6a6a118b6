"""Parts a model's thinking from its answer."""

import re

_OPENING = re.compile(r"\s*<think>")
_CLOSING_LINE = re.compile(r"^</think>[ \t]*$", re.MULTILINE)


def split_thinking(text: str) -> tuple[str, str]:
    """Return (answer, thinking). Tags that an answer merely mentions are left alone."""
    thoughts = []
    while opening := _OPENING.match(text):
        thought, _, text = text[opening.end() :].partition("</think>")
        thoughts.append(thought.strip())
        text = text.lstrip()
    # Some chat templates write the opening tag into the prompt, so only the closing one is generated.
    closing = None if thoughts or "<think>" in text else _CLOSING_LINE.search(text)
    if closing:
        return text[closing.end() :].lstrip(), text[: closing.start()].strip()
    return text, "\n".join(thoughts)
