"""Chat completions, as OpenAI, vLLM and llama.cpp speak them."""

import json
import math
import re
from dataclasses import replace

from arena.models.dialect import Dialect, Draft, Json, Outgoing, choice_schema, token_count
from arena.models.faults import Fault, Kind
from arena.settings.models import ModelSettings
from arena_judges.chat import Finish, Reply, Request, Sampling, Usage

MAX_LOGPROBS = 20
_MASKED = -9999  # vLLM's mark for a token that the constraint rules out
_FINISH: dict[str, Finish] = {"length": "length", "model_length": "length", "content_filter": "refusal"}
_UNFINISHED = ("error", "abort", "insufficient_system_resource")
_UNKNOWN_NAME = re.compile(
    r"unsupported|not supported|unrecogni[sz]ed|unknown|unexpected|extra|not (permitted|allowed)"
)
_NEW_LIMIT, _OLD_LIMIT = "max_completion_tokens", "max_tokens"


class OpenAIDialect(Dialect):
    chat_path = "/chat/completions"

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self._limit_name = _NEW_LIMIT

    def _required(self, request: Request, stream: bool) -> Json:
        return {
            "model": self.settings.model,
            "messages": [{"role": message.role, "content": message.content} for message in request.messages],
            self._limit_name: request.sampling.max_tokens,
        } | ({"stream": True} if stream else {})

    def _optional(self, sampling: Sampling, stream: bool) -> dict[str, Json]:
        parts: dict[str, Json] = {
            "temperature": {"temperature": sampling.temperature},
            "seed": {"seed": sampling.seed},
            "stop": {"stop": list(sampling.stop)},
            "reasoning": {"reasoning_effort": sampling.reasoning},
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
        if self.settings.provider == "local":
            parts["temperature"] |= {"top_k": 0, "min_p": 0}
            parts["reasoning"] = {"chat_template_kwargs": {"enable_thinking": sampling.reasoning != "none"}}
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

    def adapt(self, sent: Outgoing, fault: Fault) -> bool:
        said = f"{fault.parameter} {fault}".lower()
        if _NEW_LIMIT in sent.body and _NEW_LIMIT in said and _UNKNOWN_NAME.search(said):
            self._limit_name = _OLD_LIMIT
            return True
        return super().adapt(sent, fault)

    def reply(self, sent: Outgoing, draft: Draft, latency: float, cost_usd: float | None) -> Reply:
        reply = super().reply(sent, draft, latency, cost_usd)
        # Some compatible servers skip the newer name in silence, which shows as a reply far over the limit.
        written = (reply.usage.output_tokens or 0) - reply.usage.reasoning_tokens
        if written > sent.body.get(_NEW_LIMIT, math.inf) + 100 and self.settings.provider == "openai":
            self._limit_name = _OLD_LIMIT
            return replace(reply, dropped=(*reply.dropped, "max_tokens"))
        return reply

    def read(self, data: Json, draft: Draft) -> None:
        choice = data["choices"][0]
        _read_choice(choice, choice.get("message") or {}, draft)
        draft.finish = draft.finish or ("stop" if choice.get("message") else None)
        draft.usage = read_usage(data)

    def read_event(self, event: Json, draft: Draft) -> None:
        for choice in (event.get("choices") or [])[:1]:
            _read_choice(choice, choice.get("delta") or {}, draft)
        if event.get("usage"):
            draft.usage = read_usage(event)


def _schema_part(schema: Json) -> Json:
    # OpenAI enforces a schema only in strict mode, which takes closed objects with no optional field.
    is_closed = schema.get("additionalProperties") is False
    strict = is_closed and set(schema.get("required", ())) == set(schema.get("properties", ()))
    described = {"name": "reply", "schema": schema, "strict": strict}
    return {"response_format": {"type": "json_schema", "json_schema": described}}


def _read_choice(choice: Json, message: Json, draft: Draft) -> None:
    content = message.get("content") or ""
    if isinstance(content, list):
        content = "".join(part.get("text") or "" for part in content if part.get("type") == "text")
    draft.text += content or message.get("refusal") or ""
    draft.reasoning += message.get("reasoning") or message.get("reasoning_content") or ""
    if draft.top_logprobs is None and (tokens := (choice.get("logprobs") or {}).get("content")):
        draft.top_logprobs = _candidates(tokens[0].get("top_logprobs") or []) or None
    reason = choice.get("finish_reason")
    if reason in _UNFINISHED:
        raise Fault(Kind.BROKEN, f"it gave up on the reply ({reason})")
    if message.get("refusal"):
        draft.finish = "refusal"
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
    cached = token_count((usage.get("prompt_tokens_details") or {}).get("cached_tokens")) or 0
    reasoning = token_count((usage.get("completion_tokens_details") or {}).get("reasoning_tokens")) or 0
    if written is not None:  # some servers count reasoning, which is billed as output, only in the total
        written = max(written, (token_count(usage.get("total_tokens")) or 0) - sent)
    return Usage(sent, written, min(cached, sent), reasoning)
