import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.errors import InputError
from arena.settings import load_settings

MODEL = '[models.a]\nprovider = "openai"\nmodel = "x"\n'
KEY = "sk-proj-abc123def456ghi789"


def load(content):
    Path("arena.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_settings()


def test_the_file_is_looked_for_in_order(home, tmp_path, monkeypatch):
    assert load_settings().models == {}
    for name, path in (("home", home / "arena.toml"), ("here", Path("arena.toml"))):
        path.write_text(f"[models.{name}]\nprovider = 'local'\nmodel = 'x'")
        assert list(load_settings().models) == [name]
    monkeypatch.setenv("ARENA_CONFIG", "missing.toml")
    with pytest.raises(InputError, match=r"missing\.toml.*ARENA_CONFIG"):
        load_settings()


def test_a_provider_may_be_written_as_its_maker_writes_it():
    assert load(MODEL.replace("openai", "vLLM")).models["a"].provider == "vllm"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_file_saved_on_another_system_reads_the_same(encoding, newline):
    text = f'# Modèle\n{MODEL}family = "Café"\n'
    assert load(text.replace("\n", newline).encode(encoding)) == load(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MODEL + "concurency = 3", "models.a.concurency is not a setting. Rename it to concurrency."),
        (MODEL + "colour = 3", "Remove it, or choose from: provider, model"),
        (MODEL + "concurrency = 0", "models.a.concurrency must be greater than or equal to 1"),
        (MODEL + "concurrency = true", "models.a.concurrency: write a number"),
        (MODEL + "concurrency = 'many'", "models.a.concurrency must be a whole number"),
        (MODEL + "price = 3", "models.a.price must be a table, such as { input"),
        (MODEL + "price = { input = 1 }", "models.a.price: write { input = 0.15, output = 0.60 }"),
        (
            MODEL + "price = { input = 1, outptu = 2 }",
            "models.a.price.outptu is not a setting. Rename it to output",
        ),
        (MODEL + "price = { input = nan, output = 1 }", "models.a.price.input must be a number"),
        (MODEL + "price = { input = 0,15, output = 1 }", "Write decimals with a point"),
        (MODEL + "base_url = 'localhost:8000'", "models.a.base_url: write a URL"),
        (MODEL + "tensor_parallel_size = 2", 'remove tensor_parallel_size, which is for provider = "vllm"'),
        (MODEL + "extra_body = { max_tokens = 2 }", "models.a.extra_body: remove max_tokens"),
        (MODEL + "judge = 'a'", "Move judge to the top of the file"),
        ("judge = 'b'\n" + MODEL, "judge: Unknown model 'b'. Choose from: a."),
        (MODEL + "[voting]\nmodels = ['a', 'b']", "voting.models: Unknown model 'b'"),
        (f"```toml\n{MODEL}```", "Remove the ``` lines"),
        (MODEL + MODEL, "line 4: Cannot declare ('models', 'a') twice"),
        (MODEL.replace(".a", ".gpt-4.1"), 'A name with a dot needs quotes: [models."gpt-4.1"]'),
        (MODEL.replace(".a", ".org/name"), 'in quotes: [models."NAME"]'),
        (MODEL.replace(".a", ""), "Write [models.NAME] above it"),
        (MODEL.replace("models", "model"), "model is not a setting. Rename it to models"),
        (
            MODEL.replace("openai", "ollama"),
            "models.a.provider must be 'openai', 'anthropic', 'vllm', 'local',",
        ),
        (MODEL.replace('"x"', "“x”"), "line 3, model: Invalid value. Use straight quotes"),
        (MODEL.replace('"x"', "x"), "line 3, model: Invalid value. Put text in quotes"),
        (MODEL.replace('"x"', r'"C:\Users\x.gguf"'), "Windows path in single quotes"),
        ("[models.a]\nprovider = 'local'", "models.a.model is missing"),
    ],
)
def test_a_mistake_names_the_key_and_the_fix(text, message):
    with pytest.raises(InputError, match=rf"(?s)^arena\.toml: .*{re.escape(message)}"):
        load(text)


@pytest.mark.parametrize(
    "line",
    [
        f'api_key = "{KEY}"',
        f'api_key_env = "{KEY}"',
        'api_key_env = "gsk_abc123def456ghi789abc123def456"',
        f"api_key_env = {KEY}",
        f'base_url = "https://me:{KEY}@example.org"',
        f'concurrency = "{KEY}"',
        f"{KEY} = 1",
        KEY,
    ],
)
def test_a_pasted_key_is_never_shown(line):
    with pytest.raises(InputError) as raised:
        load(MODEL + line)
    assert "abc123" not in str(raised.value)
    assert raised.value.__cause__ is None


TABLES = st.sampled_from(
    ["", "[models.a]", "[models.a.price]", "[[models]]", "[models]", "[voting]", "[aliases]", MODEL]
)
NAMES = st.sampled_from(["provider", "price", "base_url", "models", "judge", "extra_body", "devices", "x.y"])
VALUES = (
    st.sampled_from(["1", "[]", "[1]", "{}", "{ x = 1 }", "true", "'vllm'", "2020-01-01", "'http://['"])
    | st.text()
)


@given(TABLES, st.dictionaries(NAMES, VALUES, max_size=3))
def test_no_file_gives_a_traceback(table, values):
    try:
        assert load("\n".join([table, *(f"{name} = {value}" for name, value in values.items())])).server
    except InputError as error:
        assert str(error).startswith("arena.toml")
