import asyncio
import re

import pytest

from arena.errors import InputError
from arena.models.transport import SdkTransport
from arena_judges.chat import ModelUnusable
from tests.support.asking import ask

PER_CALL = re.compile("x-stainless-(retry|read-timeout|timeout)|connection|accept-encoding", re.IGNORECASE)


@pytest.fixture(autouse=True)
def secrets_in_the_environment(home, monkeypatch):
    for name in (
        "OPENAI_API_KEY",
        "OPENAI_ADMIN_KEY",
        "OPENAI_ORG_ID",
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
    ):
        monkeypatch.setenv(name, f"secret-of-{name}")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Gateway: secret-header\nAuthorization: Bearer secret-token")


def test_another_server_gets_no_providers_secret(client, fake):
    ask(client)
    assert "secret" not in str(fake.headers[0])


@pytest.mark.parametrize("is_providers_own", [True, False])
@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_busy_model_sends_the_headers_that_the_sdk_does(fake, provider, is_providers_own):
    async def send():
        sdk = SdkTransport(provider, fake.url, "open-sesame", is_providers_own=is_providers_own)
        for transport in (sdk, sdk.lean(fake.url)):
            question = {"model": "m", "messages": [{"role": "user", "content": "Hi"}]}
            await transport.fetch(f"{fake.url}/chat/completions", question)
            await transport.close()

    asyncio.run(send())
    by_sdk, lean = (
        {name.lower(): value for name, value in sent.items() if not PER_CALL.match(name)}
        for sent in fake.headers
    )
    assert lean == by_sdk
    assert ("secret" in str(lean)) == is_providers_own


@pytest.mark.parametrize("concurrency", [4, 64])
@pytest.mark.parametrize("provider", ["vllm", "openai", "anthropic"])
def test_a_named_key_is_sent_and_never_shown(configure, fake, monkeypatch, provider, concurrency):
    monkeypatch.setenv("MY_KEY", "open-sesame\n")
    client = configure("m", provider=provider, api_key_env="MY_KEY", concurrency=concurrency).models.get("m")
    fake.key = "open-sesame"
    assert ask(client).text
    fake.key = "changed"
    with pytest.raises(ModelUnusable, match=r"provided: \[key\].*MY_KEY") as raised:
        ask(client)
    assert raised.value.__cause__ is None


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_hosted_model_needs_no_settings_file(service, fake, monkeypatch, provider):
    monkeypatch.delenv(f"{provider.upper()}_CUSTOM_HEADERS")
    monkeypatch.setenv(f"{provider.upper()}_BASE_URL", fake.url.removesuffix("/v1"))
    fake.key = f"secret-of-{provider.upper()}_API_KEY"
    assert ask(service.models.get(f"{provider}/some/model")).text
    assert fake.requests[0]["model"] == "some/model"


def test_a_missing_key_is_reported_before_any_call(service, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(ModelUnusable, match="Set the environment variable OPENAI_API_KEY"):
        asyncio.run(service.models.get("openai/gpt-4o-mini").prepare())


def test_a_loopback_server_needs_no_key(configure):
    assert ask(configure("m", provider="openai", api_key_env="NOT_SET").models.get("m")).text


def test_an_unknown_name_gets_a_hint(configure):
    with pytest.raises(InputError, match=r"Did you mean 'cheap'.*openai/NAME"):
        configure("cheap").models.get("chaep")
