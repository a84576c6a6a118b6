"""Chat completions, as OpenAI, vLLM and llama.cpp speak them."""

import json
import math
import re

from arena.models.address import is_known_server
from arena.models.dialect import (
    UNKNOWN_NAME,
    Dialect,
    Draft,
    Form,
    Json,
    Outgoing,
    choice_schema,
    content,
    nearest_efforts,
    token_count,
)
from arena.models.faults import Fault, Kind, raise_if_error
from arena.models.prices import tier_word
from arena.models.prompt_cache import Mark
from arena.settings.models import ModelSettings
from arena_judges.chat import Finish, Request, Sampling, Usage

MAX_LOGPROBS = 20
_MASKED = -9999  # vLLM's mark for a token that the constraint rules out
_FINISH: dict[str, Finish] = {"length": "length", "model_length": "length", "max_tokens": "length"}
_FILTERED = ("content_filter", "safety", "recitation", "prohibited_content", "blocklist")
_UNFINISHED = ("error", "abort", "insufficient_system_resource")
_NEW_LIMIT, _OLD_LIMIT = "max_completion_tokens", "max_tokens"
_NOT_THIS_NAME = re.compile(
    rf"{UNKNOWN_NAME.pattern}|not (supported|allowed)|both|same time|only one|exclusive"
)
_CHARGES_FOR_WRITES = re.compile(r"(openai/)?gpt-(5\.[6-9]|[6-9])")
_BREAKPOINT = {"prompt_cache_breakpoint": {"mode": "explicit"}}


class OpenAIDialect(Dialect):
    chat_path = "/chat/completions"

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self.marks_cache = settings.provider == "openai" and bool(_CHARGES_FOR_WRITES.match(settings.model))
        self._limit_names: list[tuple[str, ...]] = [(_NEW_LIMIT,), (_OLD_LIMIT,)]  # the first is in use
        # Compatible servers such as Ollama skip the newer name in silence, so they get both.
        if settings.provider == "openai" and not is_known_server(settings) and not self.marks_cache:
            self._limit_names.insert(0, (_NEW_LIMIT, _OLD_LIMIT))

    def _required(self, request: Request, limit: int, stream: bool, mark: Mark | None) -> Json:
        messages = [
            {"role": message.role, "content": content(message, position, mark, _BREAKPOINT)}
            for position, message in enumerate(request.messages)
        ]
        body = {"model": self.settings.model, "messages": messages}
        return body | dict.fromkeys(self._limit_names[0], limit) | ({"stream": True} if stream else {})

    def _efforts(self, effort: str, limit: int) -> list[Form]:
        if self.settings.provider == "local":
            return [Form({"chat_template_kwargs": {"enable_thinking": effort != "none"}})]
        return [
            Form({"reasoning_effort": each}, each == effort) for each in (effort, *nearest_efforts(effort))
        ]

    def _optional(self, sampling: Sampling, user: str) -> dict[str, Json]:
        parts: dict[str, Json] = {
            "temperature": {"temperature": sampling.temperature},
            "seed": {"seed": sampling.seed},
            "stop": {"stop": list(sampling.stop)},
            "top_logprobs": {
                "logprobs": True,
                "top_logprobs": min(sampling.top_logprobs or 0, MAX_LOGPROBS),
            },
            "json_object": {"response_format": {"type": "json_object"}},
            "usage": {"stream_options": {"include_usage": True}},
        }
        # Self-hosted servers have sampling defaults of their own. Reasoning models refuse any top_p.
        if sampling.top_p != 1 or not self.settings.model.startswith(("gpt-", "o1", "o3", "o4")):
            parts["top_p"] = {"top_p": sampling.top_p}
        if self.settings.provider == "openai":
            parts["user"] = {"safety_identifier": user}
        elif self.settings.provider == "vllm":  # else it takes these from the model's generation_config.json
            parts["neutral"] = {"top_k": -1, "min_p": 0, "repetition_penalty": 1}
        else:
            parts["neutral"] = {"top_k": 0, "min_p": 0}
        if self.marks_cache:  # the automatic mark pays to write each prompt's own end, which nobody reads
            parts["cache"] = {"prompt_cache_options": {"mode": "explicit"}}
        if sampling.json_schema:
            parts["json_schema"] = _schema_part(dict(sampling.json_schema))
        if choices := self._choices_part(sampling):
            parts["choices"] = choices
        return parts

    def _choices_part(self, sampling: Sampling) -> Json | None:
        if self.settings.provider == "vllm":
            return {"structured_outputs": {"choice": list(sampling.choices)}}
        if self.settings.provider == "local":
            options = (json.dumps(choice, ensure_ascii=False) for choice in sampling.choices)
            return {"grammar": f"root ::= {' | '.join(options)}"}
        schema = choice_schema(sampling)
        return schema and _schema_part(schema)

    def rename_limit(self, sent: Outgoing) -> bool:
        used = tuple(name for name in (_NEW_LIMIT, _OLD_LIMIT) if name in sent.body)
        if used == self._limit_names[0] and len(self._limit_names) > 1:
            del self._limit_names[0]
        return used != self._limit_names[0]

    def adapt(self, sent: Outgoing, fault: Fault) -> bool:
        said = f"{fault.parameter} {fault}".lower()
        if (_NEW_LIMIT in said or _OLD_LIMIT in said) and _NOT_THIS_NAME.search(said):
            return self.rename_limit(sent)
        return super().adapt(sent, fault)

    def read(self, data: Json, draft: Draft) -> None:
        choice = data["choices"][0]
        _read_choice(choice, choice.get("message") or {}, draft)
        _read_head(data, draft)
        draft.finish = draft.finish or ("stop" if draft.text else None)
        if draft.finish is None:
            raise Fault(Kind.BROKEN, "its reply has no text and no finish reason")

    def read_event(self, event: Json, draft: Draft) -> None:
        for choice in (event.get("choices") or [])[:1]:
            _read_choice(choice, choice.get("delta") or {}, draft)
        _read_head(event, draft)


def _read_head(data: Json, draft: Draft) -> None:
    draft.served = str(data.get("model") or draft.served)
    draft.fingerprint = str(data.get("system_fingerprint") or draft.fingerprint)
    if data.get("usage"):
        draft.usage = read_usage(data)
        if draft.finish == "stop" and not (draft.text or draft.reasoning or draft.usage.input_tokens):
            raise Fault(Kind.BROKEN, "its reply has no text, and counts no tokens of the prompt")


def _schema_part(schema: Json) -> Json:
    # OpenAI enforces a schema only in strict mode, which takes closed objects with no optional field.
    is_closed = schema.get("additionalProperties") is False
    strict = is_closed and set(schema.get("required", ())) == set(schema.get("properties", ()))
    described = {"name": "reply", "schema": schema, "strict": strict}
    return {"response_format": {"type": "json_schema", "json_schema": described}}


def _read_choice(choice: Json, message: Json, draft: Draft) -> None:
    text = message.get("content") or ""
    if isinstance(text, list):
        text = "".join(part.get("text") or "" for part in text if part.get("type") == "text")
    draft.text += text or message.get("refusal") or ""
    draft.reasoning += message.get("reasoning") or message.get("reasoning_content") or ""
    if draft.top_logprobs is None and (tokens := (choice.get("logprobs") or {}).get("content")):
        draft.top_logprobs = _candidates(tokens[0].get("top_logprobs") or []) or None
    raise_if_error(choice)
    reason = (choice.get("finish_reason") or "").lower()
    if reason in _UNFINISHED:
        raise Fault(Kind.BROKEN, f"it gave up on the reply ({reason})")
    if message.get("refusal"):
        draft.finish = "refusal"
    elif reason.startswith(_FILTERED):
        draft.finish, draft.note = "refusal", choice["finish_reason"]
    elif reason:
        draft.finish = draft.finish or _FINISH.get(reason, "stop")


def _candidates(listed: list[Json]) -> dict[str, float]:
    candidates: dict[str, float] = {}
    for entry in listed:
        token, logprob = entry["token"], entry["logprob"]
        if logprob is not None and logprob > _MASKED:
            if token in candidates:  # two tokens can have the same text
                high, low = sorted((candidates[token], logprob), reverse=True)
                logprob = high + math.log1p(math.exp(low - high))
            candidates[token] = logprob
    return candidates


def read_usage(data: Json) -> Usage:
    usage = data.get("usage") or {}
    sent, written = token_count(usage.get("prompt_tokens")), token_count(usage.get("completion_tokens"))
    if not sent:  # no prompt is empty: zeros are a gateway's way of not knowing
        return Usage(output_tokens=written or None)
    details = usage.get("prompt_tokens_details") or {}
    cached = min(sent, token_count(details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens")) or 0)
    stored = min(sent - cached, token_count(details.get("cache_write_tokens")) or 0)
    reasoning = token_count((usage.get("completion_tokens_details") or {}).get("reasoning_tokens")) or 0
    if written is not None:  # some servers count reasoning, which is billed as output, only in the total
        written = max(written, (token_count(usage.get("total_tokens")) or 0) - sent)
    return Usage(sent, written, cached, reasoning, stored, tier_word(data.get("service_tier")))
