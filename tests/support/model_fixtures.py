"""Fixtures for the fake model server and the real local models."""

import json

import pytest

from tests.support.fake_server import FakeServer
from tests.support.needs import need


@pytest.fixture
def fake():
    with FakeServer() as server:
        yield server


def toml_value(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {toml_value(inner)}" for key, inner in value.items()) + " }"
    return json.dumps(value)


@pytest.fixture
def configure(home, fake):
    """Writes $ARENA_HOME/arena.toml, and returns a Service that has read it.

    configure("a", "b")                                   # vllm models on `fake`, at $1 and $2 a million
    configure("a", provider="openai", price=None, concurrency=4)
    configure('judge = "a"', "a", "[voting]\\n...")        # text with "=" is TOML; {url} in it is the fake's
    """
    from arena.service import Service

    services = []

    def table(name, keys):
        keys = {
            "provider": "vllm",
            "model": name,
            "base_url": fake.url,
            "price": {"input": 1, "output": 2},
        } | keys
        fake.models.append(keys["model"])
        lines = [f"{key} = {toml_value(value)}" for key, value in keys.items() if value is not None]
        return "\n".join([f"[models.{json.dumps(name)}]", *lines])

    def write(*parts, **keys):
        texts = [part.replace("{url}", fake.url) for part in parts if "=" in part]
        tables = [table(part, keys) for part in parts if "=" not in part]
        (home / "arena.toml").write_text("\n\n".join([*texts, *tables]) + "\n", encoding="utf-8")
        services.append(Service())
        return services[-1]

    yield write
    for service in services:
        service.close()


@pytest.fixture(scope="session")
def model_cache():
    """The user's own cache of converted models, filled once for every test and every later test run."""
    from arena.models.hosting.weights import WeightsError, cache_folder, gguf_file
    from arena.settings.models import BUILT_IN

    try:
        for settings in BUILT_IN.values():
            gguf_file(settings.model, lambda **_: None)
    except WeightsError as error:
        need(False, f"the local models: {error}")
    return cache_folder()


@pytest.fixture
def local_models(home, model_cache, monkeypatch):
    """The names of the real SmolLM2 pair, which a Service with no arena.toml has."""
    from arena.settings.models import BUILT_IN

    monkeypatch.setenv("ARENA_MODEL_CACHE", str(model_cache))
    return list(BUILT_IN)
