"""The fake server and our client, against exchanges recorded from a real vLLM server."""

import asyncio
import json
import urllib.error
import urllib.request

import pytest

from arena_judges.chat import ContextOverflow, ModelUnusable, Usage
from tests.support.asking import ask, stream
from tests.support.fake_server import Answer, Fault, in_turn

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="module")
def recorded(shared_data):
    lines = (shared_data / "wire" / "vllm-0.32.jsonl").read_text().splitlines()
    return {exchange["name"]: exchange for exchange in map(json.loads, lines)}


def shape(value, key=None):
    """Keys and types, with a list's equal neighbours merged."""
    if isinstance(value, list):
        shapes = [shape(entry, key) for entry in value]
        return [entry for n, entry in enumerate(shapes) if not n or entry != shapes[n - 1]]
    if not isinstance(value, dict):
        return value if key in ("type", "object", "role") else type(value).__name__
    if key in ("top_logprobs", "prompt_logprobs") and "token" not in value:  # keyed by token
        return shape(list(value.values()))
    return {name: shape(inner, name) for name, inner in value.items()}


def parsed(content_type, body):
    if "event-stream" not in content_type:
        return body and json.loads(body)
    fields = [line.split(": ", 1) for line in body.splitlines() if line]
    return [json.loads(text) if text.startswith("{") else {"type": text} for _, text in fields]


def events_in_order(value):
    shapes = shape(value)
    return (
        [entry for n, entry in enumerate(shapes) if entry not in shapes[:n]]
        if isinstance(value, list)
        else shapes
    )


def test_the_fake_server_answers_in_the_recorded_shapes(recorded, fake):
    fake.models, fake.only_listed, fake.context = [MODEL], True, 1024
    fake.script = in_turn(Answer("Hello to you all", logprobs={"A": -0.1, "B": -2}))
    assert len(recorded) == 17
    for name, real in recorded.items():
        body = real["request"] and json.dumps(real["request"]).encode()
        try:
            response = urllib.request.urlopen(fake.url.removesuffix("/v1") + real["path"], body)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            content_type, text = response.headers["content-type"] or "", response.read().decode()
        assert response.status == real["status"], name
        if real["body"]:
            assert content_type.split(";")[0] == real["content_type"].split(";")[0], name
            expected = events_in_order(parsed(real["content_type"], real["body"]))
            assert events_in_order(parsed(content_type, text)) == expected, name


@pytest.fixture
def replay(recorded, configure, fake):
    def client_that_gets(name, provider="vllm"):
        fake.script = in_turn(Fault(recorded[name]["status"], body=recorded[name]["body"]))
        return configure("m", provider=provider).models.get("m")

    return client_that_gets


@pytest.mark.parametrize("provider", ["vllm", "openai"])
def test_our_client_reads_the_recorded_chat_replies(replay, provider):
    reply = ask(replay("chat", provider))
    assert (reply.text[:15], reply.finish, reply.usage) == ("Hello! I'm here", "stop", Usage(33, 24))
    assert ask(replay("chat-truncated", provider)).finish == "length"
    assert json.loads(ask(replay("chat-json-schema", provider)).text) == {"score": 10}
    pieces, reply = stream(replay("chat-stream", provider))
    assert (pieces, reply.usage) == (["Hello", "!", " I", "'m", " here", " to"], Usage(33, 6))
    assert stream(replay("chat-stream-no-usage", provider))[1].cost_usd is None
    assert list(ask(replay("chat-top-logprobs", provider)).top_logprobs) == ["A", "I", "The", "H", "You"]
    constrained = ask(replay("chat-choice-constrained", provider))
    assert constrained.top_logprobs == pytest.approx({"A": -0.0467, "B": -3.0876}, abs=1e-4)
    scored = asyncio.run(replay("completion-echo-logprobs", provider).prompt_logprobs("The sky is blue."))
    assert (scored.tokens[:2], scored.logprobs[:2]) == (
        ("The", " sky"),
        (None, pytest.approx(-8.9365, abs=1e-4)),
    )
    with pytest.raises(ContextOverflow, match="1024 tokens"):
        ask(replay("error-prompt-too-long", provider))
    with pytest.raises(ModelUnusable, match="Valid aliases"):
        ask(replay("error-unknown-model", provider))


def test_our_client_reads_the_recorded_anthropic_replies(replay):
    reply = ask(replay("anthropic-messages", "anthropic"))
    assert (reply.text[:14], reply.finish, reply.usage) == ("Hello, welcome", "length", Usage(33, 12))
    pieces, reply = stream(replay("anthropic-messages-stream", "anthropic"))
    assert (pieces, reply.finish, reply.usage) == (["Hello", ",", " welcome", " to"], "length", Usage(33, 4))
