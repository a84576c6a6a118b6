"""Finds answers that give their model away."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from arena.service import Service

# A word in a model's name: the other words by which such a model names itself or its maker.
_LINES = {
    "gpt": ("chatgpt", "openai"),
    "claude": ("anthropic",),
    "gemini": ("google", "deepmind", "bard"),
    "gemma": ("google", "deepmind"),
    "palm": ("google", "bard"),
    "llama": ("meta", "meta ai"),
    "mistral": ("mistral ai",),
    "mixtral": ("mistral", "mistral ai"),
    "qwen": ("alibaba", "tongyi", "通义千问", "阿里云"),
    "deepseek": ("深度求索",),
    "grok": ("xai",),
    "phi": ("microsoft",),
    "command": ("cohere",),
    "kimi": ("moonshot", "moonshot ai", "月之暗面"),
    "glm": ("chatglm", "zhipu", "智谱"),
    "chatglm": ("zhipu", "tsinghua", "智谱"),
    "nemotron": ("nvidia",),
    "smollm": ("hugging face", "huggingface"),
    "vicuna": ("lmsys", "large model systems organization"),
    "oasst": ("open assistant", "laion"),
    "dolly": ("databricks",),
    "stablelm": ("stability ai",),
    "mpt": ("mosaicml",),
    "koala": ("bair",),
    "alpaca": (),
    "rwkv": (),
}
_KNOWN = frozenset(word for line, words in _LINES.items() for word in (line, *words))
# These have everyday meanings, so they count only where an answer introduces itself.
_EVERYDAY = {
    *("alibaba", "alpaca", "bard", "claude", "cohere", "command", "databricks", "dolly", "gemini", "gemma"),
    *("google", "gpt", "grok", "kimi", "koala", "llama", "meta", "microsoft", "mistral", "moonshot", "mpt"),
    *("glm", "nvidia", "palm", "phi", "tsinghua", "vicuna", "xai"),
}
_SELF = r"(?:\bI am|\bI['’]m|\bI was|\bI have been|\bI['’]ve been|\bas an? (?:AI|(?:large )?language model))"
_BY = r"(?:(?:made|created|developed|trained|built|designed|powered) (?:by|at)|named|called|based on)"
_INTRODUCTION = (
    rf"(?:\bI am|\bI['’]m|\bmy name is|\bcall me|\bje suis|\bich bin|\bsoy)[ *\"“]+"
    rf"|{_SELF}[^.!?\n]{{0,80}}?\b(?:{_BY}|(?:model|assistant|AI) from) (?:[\w*]+ ){{0,4}}?[*\"“]*"
    r"|(?:我是|我叫|我由)[^。！？\n]{0,20}?"
)


def own_names(service: Service, model: str) -> frozenset[str]:
    """What a model may call itself or its maker: its names, aliases, family and that family's words."""
    names = {model, *(alias for alias, name in service.settings.aliases.items() if name == model)}
    for client in service.models.get(model).involved if model in service.models.names() else ():
        configured = client.settings
        names |= {client.name, configured.model, configured.model.rpartition("/")[2], configured.family or ""}
    names = {name.lower() for name in names if name}
    words = {word for name in names for word in re.findall("[a-z]+", name)}
    for line, others in _LINES.items():
        if line in words or names.intersection(others):
            names |= {line, *others}
    return frozenset(names)


def any_of(names: Iterable[str]) -> str:
    """A pattern for whole words, which a version may follow: "Qwen2" is found, and "coherent" is not."""
    choices = "|".join(re.escape(name) for name in sorted(names, key=lambda name: (-len(name), name)))
    return rf"(?<![a-z0-9])(?:{choices or '(?!)'})(?![a-z])"


@lru_cache(maxsize=1024)
def _patterns(names: frozenset[str]) -> tuple[re.Pattern[str], re.Pattern[str]]:
    # An operator's name for a model, such as "cheap", is an everyday word too.
    telling = {
        name
        for name in names
        if name not in _EVERYDAY and (name in _KNOWN or (len(name) > 3 and not name.isalpha()))
    }
    introduced = any_of(_KNOWN | {name for name in names if len(name) > 2})
    return re.compile(any_of(telling), re.I), re.compile(f"(?:{_INTRODUCTION}){introduced}", re.I)


def gives_away(conversation: Sequence[Mapping[str, str]], names: frozenset[str]) -> bool:
    """Whether an answer introduces itself as any known model, or brings up its own name or maker."""
    mention, introduction = _patterns(names)
    asked: set[str] = set()
    for message in conversation:
        mentioned = {name.lower() for name in mention.findall(message["content"])}
        if message["role"] != "assistant":
            asked |= mentioned
        elif mentioned - asked or introduction.search(message["content"]):
            return True
    return False
