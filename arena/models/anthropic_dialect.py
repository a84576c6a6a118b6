"""Anthropic's Messages API. It has no seed or log-probabilities, and only older models take a temperature."""

import re

from arena.models.dialect import (
    Dialect,
    Draft,
    Form,
    Json,
    choice_schema,
    content,
    nearest_efforts,
    token_count,
)
from arena.models.faults import Fault, Kind
from arena.models.prices import tier_word
from arena.models.prompt_cache import Mark
from arena_judges.chat import Finish, Request, Sampling, Usage

LONGEST_UNSTREAMED = 20_000  # tokens; a longer reply outlasts an idle connection
NO_TEXT = "(no text)"  # the API refuses a blank turn, such as a model's empty first answer
_FINISH: dict[str, Finish] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
}
_NO_TEMPERATURE = re.compile(r"claude-[a-z]+-(4-[7-9]\b|[5-9])")
_CACHED = {"cache_control": {"type": "ephemeral"}}
LEAST_BUDGET = 1024
_BUDGETS = {
    "minimal": LEAST_BUDGET,
    "low": LEAST_BUDGET,
    "medium": 4096,
}  # higher efforts: 16 times the least


class AnthropicDialect(Dialect):
    chat_path = "/messages"
    marks_cache = True

    def must_stream(self, limit: int) -> bool:
        return limit > LONGEST_UNSTREAMED

    def _required(self, request: Request, limit: int, stream: bool, mark: Mark | None) -> Json:
        turns, system = list[Json](), list[Json]()
        for position, message in enumerate(request.messages):
            text = content(message, position, mark, _CACHED) if message.content.strip() else None
            if message.role != "system":
                turns.append({"role": message.role, "content": text or NO_TEXT})
            elif text:
                system += [{"type": "text", "text": text}] if isinstance(text, str) else text
        body: Json = {"model": self.settings.model, "max_tokens": limit, "messages": turns}
        if system:
            is_marked = any("cache_control" in block for block in system)
            body["system"] = system if is_marked else "\n\n".join(block["text"] for block in system)
        return body | ({"stream": True} if stream else {})

    def _efforts(self, effort: str, limit: int) -> list[Form]:
        forms = [
            Form({"thinking": {"type": "adaptive"}, "output_config": {"effort": each}}, each == effort)
            for each in (effort, *nearest_efforts(effort))
            if each not in ("none", "minimal")
        ]
        if effort == "none":
            return [*(Form({"thinking": {"type": off}}) for off in ("disabled", "between_tools")), *forms]
        if limit > LEAST_BUDGET:  # models before 4.6 know only a budget, which must leave room to answer
            budget = max(LEAST_BUDGET, min(_BUDGETS.get(effort, 16 * LEAST_BUDGET), limit // 2))
            forms.append(Form({"thinking": {"type": "enabled", "budget_tokens": budget}}))
        return forms

    def _optional(self, sampling: Sampling, user: str) -> dict[str, Json]:
        parts: dict[str, Json] = {
            "stop": {"stop_sequences": list(sampling.stop)},
            "user": {"metadata": {"user_id": user}},
            "cache": {},  # its mark is in the messages
        }
        if sampling.temperature == 1:  # the default
            parts["temperature"] = {}
        elif not _NO_TEMPERATURE.search(self.settings.model):
            parts["temperature"] = {"temperature": sampling.temperature}
        for name, schema in (("json_schema", sampling.json_schema), ("choices", choice_schema(sampling))):
            if schema:
                parts[name] = {"output_config": {"format": {"type": "json_schema", "schema": dict(schema)}}}
        return parts

    def read(self, data: Json, draft: Draft) -> None:
        for block in data["content"] or []:
            _read_block(block, draft)
        _read_usage(data, draft)
        _read_ending(data, draft)
        draft.finish = draft.finish or ("stop" if draft.text else None)
        if draft.finish is None:
            raise Fault(Kind.BROKEN, "its reply has no text and no stop reason")

    def read_event(self, event: Json, draft: Draft) -> None:
        delta = event.get("delta") or {}
        _read_block(event.get("content_block") or delta, draft)
        _read_usage(event.get("message") or event, draft)
        _read_ending(delta, draft)


def _read_ending(data: Json, draft: Draft) -> None:
    if not (reason := data.get("stop_reason")):
        return
    draft.finish = _FINISH.get(reason, "stop")
    if draft.finish == "stop" and draft.usage.input_tokens == 0 and not (draft.text or draft.reasoning):
        raise Fault(Kind.BROKEN, "its reply has no text, and counts no tokens of the prompt")
    if reason == "schema_enforcement_failed":
        draft.spoilt = reason
    elif reason == "refusal":
        details = data.get("stop_details") or {}
        draft.note = ": ".join(filter(None, [reason, details.get("category"), details.get("explanation")]))
        if not (draft.text or draft.reasoning or draft.usage.reasoning_tokens):
            draft.usage = Usage(0, 0)  # tokens are reported, but not billed
        draft.text = ""  # the provider says to throw away what came before


def _read_block(block: Json, draft: Draft) -> None:
    draft.text += block.get("text") or ""
    draft.reasoning += block.get("thinking") or ""


def _read_usage(data: Json, draft: Draft) -> None:
    """A stream's counts are running totals, and a later event may leave some out."""
    usage, before = data.get("usage") or {}, draft.usage
    cached = token_count(usage.get("cache_read_input_tokens")) or before.cached_tokens
    uncached = token_count(usage.get("input_tokens"))
    stored = token_count(usage.get("cache_creation_input_tokens")) or before.cache_write_tokens
    is_batch = (
        usage.get("service_tier") == "batch"
    )  # its "priority" is capacity bought ahead, at no surcharge
    tier = map(tier_word, ("batch" if is_batch else "", usage.get("speed"), usage.get("inference_geo")))
    draft.served = str(data.get("model") or draft.served)
    written = token_count(usage.get("output_tokens"))
    thinking = token_count((usage.get("output_tokens_details") or {}).get("thinking_tokens"))
    draft.usage = Usage(
        input_tokens=before.input_tokens if uncached is None else uncached + cached + stored,
        output_tokens=before.output_tokens if written is None else written,
        cached_tokens=cached,
        reasoning_tokens=thinking or before.reasoning_tokens,
        cache_write_tokens=stored,
        tier=" ".join(filter(None, tier)) or before.tier,
    )
