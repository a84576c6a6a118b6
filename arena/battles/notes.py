"""Tells a voter what a battle waits for, or why it failed, without naming a model or a side."""

import re
from collections.abc import Mapping

from arena.battles.matchmaking import contestants
from arena.errors import ModelError
from arena.service import Service
from arena.votes.leaks import any_of
from arena_judges.chat import ContextOverflow, ModelUnusable


def waiting_for(service: Service) -> str | None:
    """It covers every model that battles, so it says nothing about the pair."""
    statuses = (service.models.get(name).status() for name in contestants(service))
    return " · ".join(sorted({_nameless(service, status) for status in statuses if status})) or None


def why_failed(service: Service, errors: Mapping[str, ModelError]) -> str | None:
    """A provider's error text tells who wrote it, so it goes to the log alone. A local model's is our own."""
    for name, error in errors.items():
        if isinstance(error, ContextOverflow):
            return "The conversation is too long for one of the models, so this battle takes no vote."
        if isinstance(error, ModelUnusable) and service.models.get(name).settings.provider == "local":
            return _nameless(service, str(error).partition("\n")[0])  # the rest is its log
    if errors:
        return "A model could not answer, so this battle takes no vote. The server's log has the cause."
    return None


def _nameless(service: Service, text: str) -> str:
    models = contestants(service)
    names = {*models, *(service.models.get(name).settings.model.rpartition("/")[2] for name in models)}
    text = re.sub(rf"[^\s(]*{any_of(names)}[^\s:,)]*(?<!\.)", "a model", text, flags=re.IGNORECASE)
    return text[:1].upper() + text[1:]
