"""A model's reply in a row: a text, or all that a provider's API or batch service sent around it.

Providers nest the same few things under different names. So no provider has a reader of its own: one walk
goes down to the text, and the objects on its way give the finish reason, the tokens and any error.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from arena_benchmarks.files.cells import as_shown, as_text, nested
from arena_benchmarks.files.row import Row
from arena_benchmarks.files.usage import INPUT_TOKENS, first, read_cost, read_usage
from arena_judges.chat import Finish, Reply
from arena_judges.thinking import split_thinking

RESPONSE = (
    *("response", "model_response", "model_output", "model_answer", "output", "completion", "prediction"),
    *("generation", "generated_text", "reply", "responses", "generated_answer", "predicted_answer", "pred"),
    *("回答", "actual_output", "llm_output", "llm_response", "llm_answer", "resps", "answer"),
)
# The names below are those of `_keyed`. Each of these holds the next layer, and the first present is taken.
_INNER = (
    *("body", "choices", "candidates", "generations", "message", "content", "parts", "outputtext", "output"),
    *("outputs", "response", "result", "results", "completion", "completions", "generation", "generatedtext"),
    *("text", "reply", "messages", "kwargs", "data"),
)
_SPEAKERS = ("assistant", "model", "ai", "gpt", "chatbot")
_FINISH = ("finishreason", "stopreason", "donereason", "completionreason", "reason")
_FINISHES: dict[str, Finish] = {
    **dict.fromkeys(("length", "maxtokens", "maxoutputtokens", "modellength"), "length"),
    "modelcontextwindowexceeded": "length",
    **dict.fromkeys(("refusal", "contentfilter", "contentfiltered", "guardrailintervened"), "refusal"),
    **dict.fromkeys(("safety", "recitation", "blocklist", "prohibitedcontent", "spii"), "refusal"),
}
_BESIDE = (  # objects that describe the layer that holds them
    *("usage", "usagemetadata", "tokenusage", "responsemetadata", "incompletedetails", "promptfeedback"),
    *("prompttokensdetails", "inputtokensdetails", "completiontokensdetails", "outputtokensdetails"),
    *("meta", "billedunits", "details"),
)
_SIGNS = {*_FINISH, "blockreason", *INPUT_TOKENS, *_BESIDE, "statuscode", "done"} - {
    "reason",
    "meta",
    "details",
}  # of a provider
_FAILED = (
    "error",
    "errored",
    "failed",
    "canceled",
    "cancelled",
    "expired",
    "queued",
    "inprogress",
    "timeout",
)
_NO_ERROR = ("", "false", "0", "0.0", "none", "null", "nan", "{}", "[]")
# What scripts save in place of a reply: FastChat's mark, or an SDK's exception.
_ERROR_TEXT = re.compile(
    r"\s*(\$ERROR\$\s*$|([\w.]*(error|exception): *)?error code: [45]\d\d\b)", re.IGNORECASE
)
_PRINTED_OBJECT = re.compile(r"(ChatCompletion\w*|Completion|\w*Message|\w*Response)\((id|content|\w+_\w+)=")


@dataclass(slots=True)
class _Walk:
    row: Row
    layers: list[dict[str, Any]] = field(default_factory=list)  # outermost first
    thoughts: list[str] = field(default_factory=list)

    def text(self, value: Any) -> str | None:
        if isinstance(value, dict):
            return self._of_object(_keyed(value), value)
        if not isinstance(value, list):
            return None if value is None else as_shown(value)
        parts = [_keyed(part) for part in value if isinstance(part, dict)]
        if parts and len(parts) == len(value):
            if all(
                part.keys() & {"type", "text", "reasoningcontent"} and not _is_choice(part) for part in parts
            ):
                return "".join(map(self._of_block, parts))
            if all("role" in part for part in parts):  # a conversation, which ends with the reply
                return self.text(value[-1]) if _word(parts[-1]["role"]) in _SPEAKERS else None
        if len(value) > 1:
            raise self.row.error(
                f"the response holds a list of {len(value)}. Write one text there, and give further answers "
                "rows of their own, numbered in a `sample` column."
            )
        return self.text(value[0]) if value else None

    def _of_object(self, layer: dict[str, Any], value: dict[str, Any]) -> str | None:
        inner = [layer[name] for name in _INNER if name in layer]
        if not inner and not _is_envelope(layer) and not _has_failed(layer):
            if "answer" in layer and self.layers[1:]:  # Arena-Hard's content
                return self.text(layer["answer"])
            raise _Unknown(", ".join(value))
        self.layers.append(layer)
        if _has_failed(layer):
            return None
        has_ended = first(list(_described([layer])), *_FINISH, "blockreason")
        if not (inner or has_ended or "role" in layer):
            raise _Unknown(", ".join(value))
        return self.text(
            next((part for part in inner if part not in (None, "", [])), "" if "" in inner else None)
        )

    def _of_block(self, block: dict[str, Any]) -> str:
        kind = _word(block.get("type"))
        if kind in ("thinking", "reasoning") or block.get("thought") is True:
            self.thoughts += (
                text for name in ("thinking", "text") if isinstance(text := block.get(name), str)
            )
        elif kind == "refusal":
            self.layers.append(block)
        elif "role" in block or kind in ("message", "human", "ai", "system"):
            if _word(block.get("role") or kind) in (*_SPEAKERS, "message"):
                return self._of_object(block, block) or ""
        elif "text" in block:
            return self.text(block["text"]) or ""
        return ""


class _Unknown(Exception):
    """An object with none of the usual names of a text."""


def response_column(row: Row) -> str | None:
    """None for a row that holds nothing but a failure."""
    column = row.column(*RESPONSE)
    if column not in (None, "answer"):
        return column
    # The row may itself be a provider's reply, a batch's result or a conversation.
    inner = [name for name in (*_INNER, "prompt_feedback", "promptfeedback") if name in row.values]
    sent = [name for name in inner if _is_sent({name: nested(row.values[name])})]
    if column is None and (_is_envelope(_keyed(row.values)) or inner == ["messages"]):
        sent += inner
    if not (sent or column or _has_failed(_keyed(row.values))):
        raise row.lacks("response", RESPONSE)
    return next(iter(sent), column)


def read_reply(row: Row, key: str | None = None) -> Reply | None:
    """None for a call that failed. `key` shows only whether the question asks for a text or an object."""
    column, outer = response_column(row) or "", _keyed(row.values)
    outer.pop("reason", None)  # a grader's, not the reason that a reply ended
    walk = _Walk(row, [outer])
    value = None if "feedback" in column else row.values.get(column)
    if isinstance(value, str) and _PRINTED_OBJECT.match(value):
        raise row.error(f"the response {value[:30]!r} is a printed Python object. Save its text or its JSON.")
    parsed, wants_object = nested(value), (key or "").startswith(("{", "["))
    is_sent = column not in RESPONSE or _is_sent(parsed)
    is_sent = is_sent or (isinstance(parsed, dict) and list(parsed) == ["error"] and not wants_object)
    value = parsed if is_sent else value
    is_own_object = isinstance(value, dict | list) and not is_sent and wants_object
    try:
        text = as_text(value) if is_own_object and value != [key] else walk.text(value)
    except _Unknown as names:
        if is_sent or (key is not None and "answer" not in str(names).lower()):
            raise row.error(
                f"the response is an object with {str(names)[:80]}, and none of those is known to hold "
                "the model's text. Save that text under `response`."
            ) from None
        text = as_text(value)  # the model's own structured answer
    facts = list(_described(reversed(walk.layers)))  # the innermost first
    reasons = [_word(layer[name]) for layer in facts for name in _FINISH if layer.get(name)]
    finish = next((_FINISHES[reason] for reason in reasons if reason in _FINISHES), None)
    finish = "refusal" if first(facts, "blockreason") else finish  # Gemini would not take the prompt
    if len(walk.layers) > 1 and isinstance(refusal := first(facts, "refusal"), str) and not text:
        text, finish = refusal, "refusal"
    if (
        any(map(_has_failed, walk.layers[1:]))
        or {"error", "abort"} & set(reasons)
        or _is_failed_row(outer, text)
    ):
        return None
    if text is None and not (finish or reasons):
        return None
    text, thinking = split_thinking(text or "")
    beside = first(facts, "reasoning", "reasoningcontent")  # or the settings for it, as an object
    thinking = thinking or "\n".join(walk.thoughts) or (beside if isinstance(beside, str) else "")
    return Reply(text, finish or "stop", thinking, read_usage(row, facts), cost_usd=read_cost(row, facts))


def _keyed(value: dict[str, Any]) -> dict[str, Any]:
    """finishReason and finish_reason are one name."""
    return {str(name).lower().replace("_", ""): inner for name, inner in value.items()}


def _word(value: Any) -> str:
    return "" if value is None else str(value).strip().lower().rpartition(".")[2].replace("_", "")


def _described(layers: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for layer in layers:
        yield layer
        beside = (nested(layer[name]) for name in _BESIDE if name in layer)
        yield from _described(_keyed(inner) for inner in beside if isinstance(inner, dict))


def _is_choice(layer: dict[str, Any]) -> bool:
    return "type" not in layer and ("index" in layer or "finishreason" in layer)


def _is_envelope(layer: dict[str, Any]) -> bool:
    return bool(_SIGNS & layer.keys()) or _word(layer.get("role")) in _SPEAKERS


def _is_sent(value: Any) -> bool:
    """Whether a provider made this object, and not the model, whose own JSON is its answer."""
    if isinstance(value, list):
        return any(_is_sent(part) for part in value)
    if not isinstance(value, dict):
        return False
    layer = _keyed(value)
    error = layer.get("error")
    return (
        (
            _is_envelope(layer)
            and any(name in layer for name in (*_INNER, *_FINISH, "error", "promptfeedback"))
        )
        or (isinstance(error, dict) and "message" in error)
        or (layer.get("type") in ("text", "output_text") and "text" in layer)
        or layer.get("type") in ("succeeded", "errored", "canceled", "expired")
        or "generatedtext" in layer
        or any(isinstance(part, dict) and {"message", "content"} & part.keys() for part in _listed(layer))
        or any(_is_sent(layer[name]) for name in _INNER if name in layer)
    )


def _listed(layer: dict[str, Any]) -> list[Any]:
    parts = layer.get("choices") or layer.get("candidates")
    return parts if isinstance(parts, list) else []


def _has_failed(layer: dict[str, Any]) -> bool:
    states = (_word(layer.get(name)) for name in ("type", "status", "object"))
    return _has_error(layer) or _has_bad_status(layer) or any(state in _FAILED for state in states)


def _has_error(layer: dict[str, Any]) -> bool:
    errors = (layer.get(name) for name in ("error", "errors", "errormessage", "exception"))
    return any(str(error).strip().lower() not in _NO_ERROR for error in errors)


def _has_bad_status(layer: dict[str, Any]) -> bool:
    return any(
        re.fullmatch(r"[45]\d\d(\.0)?", str(layer.get(name)))
        for name in ("statuscode", "httpstatus", "status")
    )


def _is_failed_row(row: dict[str, Any], text: str | None) -> bool:
    """Beside a real reply, `error` or `failed` is some grader's remark. Dropping those lifts the score."""
    text = (text or "").strip()
    if _has_bad_status(row) or _ERROR_TEXT.match(text):
        return True
    is_no_reply = not text or text == row.get("error") or re.match(r"\W*\w*(error|exception)\b", text, re.I)
    return bool(is_no_reply) and _has_failed(row)
