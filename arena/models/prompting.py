"""A model's own `system`, `temperature` and `max_tokens`. They are what its name means, so they win."""

from dataclasses import replace

from arena.settings.models import ModelSettings
from arena_judges.chat import Message, Request


def joined(own: str, other: str | None) -> str:
    """Another system prompt follows its own, since a judge or a benchmark cannot do without theirs."""
    if not other:
        return own
    return other if other == own or other.startswith(f"{own}\n\n") else f"{own}\n\n{other}"


def prompted(settings: ModelSettings, request: Request) -> Request:
    """Doing this twice changes nothing more."""
    messages, sampling, limit = request.messages, request.sampling, request.limit
    if settings.system:
        other = messages[0].content if messages and messages[0].role == "system" else None
        messages = (Message("system", joined(settings.system, other)), *messages[other is not None :])
    if settings.temperature is not None:
        sampling = replace(sampling, temperature=settings.temperature)
    if settings.max_tokens and not (sampling.top_logprobs and sampling.max_tokens == 1):
        limit = min(settings.max_tokens, limit or settings.max_tokens)
        sampling = replace(sampling, max_tokens=limit)
    is_same = messages is request.messages and sampling is request.sampling
    return request if is_same else replace(request, messages=messages, sampling=sampling, limit=limit)


def overruled(name: str, settings: ModelSettings, temperature: float | None, limit: int | None) -> list[str]:
    """A warning for each of a run's options that the model's own key overrules."""
    lost = {
        "temperature": temperature is not None and settings.temperature not in (None, temperature),
        "max_tokens": limit and settings.max_tokens and settings.max_tokens < limit,
    }
    return [
        f"{name} keeps {key} = {getattr(settings, key)} from arena.toml, in place of this run's."
        for key, is_lost in lost.items()
        if is_lost
    ]
