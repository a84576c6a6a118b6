"""Where a model's server is, and which key it may be sent."""

import ipaddress
import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from arena.settings.models import ModelSettings, is_plain_url
from arena_judges.chat import ModelUnusable

HOSTED = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}


@dataclass(frozen=True, slots=True)
class Address:
    urls: list[str]
    key: str | None = field(default=None, repr=False)


def host(url: str) -> str:
    return urlsplit(url).hostname or ""


def is_loopback(url: str) -> bool:
    try:
        return ipaddress.ip_address(host(url)).is_loopback
    except ValueError:
        return host(url) == "localhost"


def _provider_url(provider: str) -> str:
    """The server that the provider's own key is meant for, as its SDK would find it."""
    variable = f"{provider.upper()}_BASE_URL"
    url = os.environ.get(variable, "").strip().rstrip("/") or HOSTED[provider]
    if not is_plain_url(url):
        raise ModelUnusable(
            f"{variable} must be a URL such as {HOSTED[provider]}, with no password or query."
        )
    return url


def server_urls(settings: ModelSettings) -> list[str]:
    """Empty for a server that Arena launches. A function's name stands for its address."""
    if settings.provider in ("python", "cascade"):
        return [settings.function or ""]
    return [] if settings.is_launched else settings.urls or [_provider_url(settings.provider)]


def is_providers_own(settings: ModelSettings) -> bool:
    if settings.provider not in HOSTED:
        return False
    own = {urlsplit(url)[:2] for url in (HOSTED[settings.provider], _provider_url(settings.provider))}
    return urlsplit(server_urls(settings)[0])[:2] in own


def is_known_server(settings: ModelSettings) -> bool:
    """Whether it is sure to keep a token limit and never to cut a prompt. Any other has to show that."""
    urls = settings.urls or [os.environ.get(f"{settings.provider.upper()}_BASE_URL", "").strip()]
    return settings.is_launched or urls == [""] or urls[0].startswith(tuple(HOSTED.values()))


def key_variable(settings: ModelSettings) -> str | None:
    """A provider's usual key goes to that provider alone. Any other server gets only a key named for it."""
    usual = f"{settings.provider.upper()}_API_KEY" if is_providers_own(settings) else None
    return settings.api_key_env or usual


def configured_address(name: str, settings: ModelSettings) -> Address:
    urls, variable = server_urls(settings), key_variable(settings)
    key = os.environ.get(variable, "").strip() if variable else ""
    if variable and not key and not all(map(is_loopback, urls)):
        raise ModelUnusable(f"{name} needs a key. Set the environment variable {variable}.")
    if not (key.isascii() and key.isprintable()):
        raise ModelUnusable(f"{variable} holds a character that no key has. Copy the key again.")
    return Address(urls, key or None)
