"""Anthropic's Messages API. It has no temperature, top-p, seed or log-probabilities."""

from arena.models.dialect import Dialect, Draft, Json, choice_schema, token_count
from arena_judges.chat import Finish, Request, Sampling, Usage

LONGEST_UNSTREAMED = 20_000  # tokens; a longer reply outlasts an idle connection
NO_TEXT = "(no text)"  # the API refuses a blank turn, such as a model's empty first answer
_FINISH: dict[str, Finish] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
}


class AnthropicDialect(Dialect):
    chat_path = "/messages"

    def must_stream(self, sampling: Sampling) -> bool:
        return sampling.max_tokens > LONGEST_UNSTREAMED

    def _required(self, request: Request, stream: bool) -> Json:
        system = "\n\n".join(message.content for message in request.messages if message.role == "system")
        turns = [
            {"role": message.role, "content": message.content if message.content.strip() else NO_TEXT}
            for message in request.messages
            if message.role != "system"
        ]
        body = {"model": self.settings.model, "max_tokens": request.sampling.max_tokens, "messages": turns}
        return body | ({"system": system} if system.strip() else {}) | ({"stream": True} if stream else {})

    def _optional(self, sampling: Sampling, stream: bool) -> dict[str, Json]:
        effort = {"thinking": {"type": "adaptive"}, "output_config": {"effort": sampling.reasoning}}
        parts: dict[str, Json] = {
            "stop": {"stop_sequences": list(sampling.stop)},
            "reasoning": {"thinking": {"type": "disabled"}} if sampling.reasoning == "none" else effort,
        }
        for name, schema in (("json_schema", sampling.json_schema), ("choices", choice_schema(sampling))):
            if schema:
                parts[name] = {"output_config": {"format": {"type": "json_schema", "schema": dict(schema)}}}
        return parts

    def read(self, data: Json, draft: Draft) -> None:
        for block in data["content"] or []:
            _read_block(block, draft)
        draft.finish = _FINISH.get(data.get("stop_reason") or "", "stop")
        _read_usage(data, draft)

    def read_event(self, event: Json, draft: Draft) -> None:
        delta = event.get("delta") or {}
        _read_block(event.get("content_block") or delta, draft)
        if reason := delta.get("stop_reason"):
            draft.finish = _FINISH.get(reason, "stop")
        _read_usage(event.get("message") or event, draft)


def _read_block(block: Json, draft: Draft) -> None:
    draft.text += block.get("text") or ""
    draft.reasoning += block.get("thinking") or ""


def _read_usage(data: Json, draft: Draft) -> None:
    """A stream's counts are running totals, and a later event may leave some out."""
    usage, before = data.get("usage") or {}, draft.usage
    cached = token_count(usage.get("cache_read_input_tokens")) or before.cached_tokens
    uncached = token_count(usage.get("input_tokens"))
    stored = token_count(usage.get("cache_creation_input_tokens")) or 0
    written = token_count(usage.get("output_tokens"))
    thinking = token_count((usage.get("output_tokens_details") or {}).get("thinking_tokens"))
    draft.usage = Usage(
        input_tokens=before.input_tokens if uncached is None else uncached + cached + stored,
        output_tokens=before.output_tokens if written is None else written,
        cached_tokens=cached,
        reasoning_tokens=thinking or before.reasoning_tokens,
    )
