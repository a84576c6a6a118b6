"""Parts a model's thinking from its answer."""

import re

_FINAL_CHANNEL = "<|channel|>final<|message|>"
_CLOSINGS = {  # by the marker that opens the thinking
    **{f"<{name}>": f"</{name}>" for name in ("think", "thinking", "seed:think", "mm:think", "thought")},
    "[think]": "[/think]",
    "◁think▷": "◁/think▷",
    "<|think|>": "<|/think|>",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|start_thinking|>": "<|end_thinking|>",
    "<|inner_prefix|>": "<|inner_suffix|>",
    "<|channel>thought": "<channel|>",
    "<|channel|>analysis": _FINAL_CHANNEL,
    "<|start|>assistant<|channel|>analysis": _FINAL_CHANNEL,
}
# Prompts ask for these too, and then the answer may be inside: they hold thinking only when more follows.
_ASKED_FOR = {f"<{name}>": f"</{name}>" for name in ("reasoning", "reason", "thoughts", "scratchpad")}
_PAIRS = _CLOSINGS | _ASKED_FOR
_OPENING = re.compile("|".join(map(re.escape, _PAIRS)), re.I | re.A)
_CLOSING = {opening: re.compile(re.escape(closing), re.I | re.A) for opening, closing in _PAIRS.items()}
_CLOSING["<|channel|>analysis"] = _CLOSING["<|start|>assistant<|channel|>analysis"] = re.compile(
    r"<\|channel\|>final(?: ?<\|constrain\|>\w{1,20})?<\|message\|>"
)
# gpt-oss, decoded without its special tokens, ends its thinking with "assistantfinal".
_LONE_CLOSING = re.compile("|".join(map(re.escape, {*_CLOSINGS.values(), "assistantfinal"})), re.I | re.A)
_IN_A_SENTENCE = re.compile(r"\w ['\"`(]?\Z|[`\"']\Z")
_RUNS_ON = re.compile(r"[`\"'),.]| [a-z]")
_JSON = re.compile(r'\s*(?:```json\s*)?\{\s*"')
_WRAPPER = re.compile(
    r"\A\s*<\|(?:begin_of_solution|START_RESPONSE)\|>|<\|(?:end_of_solution|END_RESPONSE|return)\|>\s*\Z"
)


def split_thinking(text: str) -> tuple[str, str]:
    """Return (answer, thinking). Tags that an answer merely mentions are left alone."""
    kept: list[str] = []
    thoughts: list[str] = []
    position = fences = counted = 0
    while opening := _OPENING.search(text, max(position, counted)):
        marker, before = opening[0].lower(), text[max(position, opening.start() - 20) : opening.start()]
        fences, counted = fences + text.count("```", max(position, counted), opening.start()), opening.end()
        leads = not before.strip() and not any(kept) and not text[position : opening.start()].strip()
        if not leads and (fences % 2 or marker in _ASKED_FOR or not _starts_afresh(before, text)):
            continue
        closing = _CLOSING[marker].search(text, opening.end())
        if marker in _ASKED_FOR and not (closing and text[closing.end() : closing.end() + 99].strip()):
            break
        kept.append(text[position : opening.start()].strip())
        thoughts.append(text[opening.end() : closing.start() if closing else None].strip())
        position = closing.end() if closing else len(text)
    # Some chat templates write the opening tag into the prompt, so only the closing one is generated.
    if not counted and (closing := _lone_closing(text)):
        thoughts, position = [text[: closing.start()].strip()], closing.end()
    if not thoughts:
        return text, ""
    rest = _WRAPPER.sub("", text[position:]).lstrip()
    return "\n".join(filter(None, [*kept, rest])), "\n".join(thoughts)


def may_open_thinking(text: str) -> bool:
    """Whether the start of a streamed reply could still turn out to be an opening marker."""
    return any(marker.startswith(text.lstrip().lower()) for marker in _CLOSINGS)


def _starts_afresh(before: str, text: str) -> bool:
    return before.rstrip(" \t").endswith(("\n", ".", "!", "。")) and not _JSON.match(text)


def _lone_closing(text: str) -> re.Match[str] | None:
    last, is_json = None, _JSON.match(text)
    for found in _LONE_CLOSING.finditer(text):
        before, after = text[max(0, found.start() - 3) : found.start()], text[found.end() : found.end() + 9]
        is_mention = _IN_A_SENTENCE.search(before) and _RUNS_ON.match(after)
        is_in_json = is_json and not before.endswith(("\n", "}")) and not after.lstrip().startswith("{")
        if not is_mention and not is_in_json and (after.strip() or not last):
            last = found
    return last
