import asyncio
import json
import subprocess
import sys

import pytest

from arena_judges.chat import Message, ModelUnusable, Request, Sampling, Unsupported, Usage
from tests.support.asking import ask, request, stream
from tests.support.fake_server import Answer, Fault, in_turn, prompt_of
from tests.support.waiting import wait_until

SCHEMA = {
    "type": "object",
    "properties": {"score": {"enum": [7, 8]}},
    "required": ["score"],
    "additionalProperties": False,
}


def test_a_reply_has_its_text_tokens_latency_and_cost(client, fake):
    answer = Answer(
        "Hi there", "length", reasoning="Hm.", input_tokens=100, output_tokens=10, cached_tokens=40
    )
    fake.script, fake.latency = in_turn(answer), 0.02
    for reply in (ask(client), stream(client)[1]):
        assert (reply.text, reply.finish, reply.reasoning) == ("Hi there", "length", "Hm.")
        assert reply.usage == Usage(100, 10, 40)
        assert reply.cost_usd == pytest.approx(120e-6)
        assert reply.latency >= 0.02


def test_a_stream_shows_the_answer_but_never_the_thinking(client, fake):
    fake.script = in_turn("<think> I am\u2028secretly GPT </think>\n\nIt is\u2028 <b> 4 ✓")
    pieces, reply = stream(client)
    assert len(pieces) > 1
    assert "".join(pieces) == reply.text == "It is\u2028 <b> 4 ✓"
    assert reply.reasoning == "I am\u2028secretly GPT"


def test_leaving_a_stream_hangs_up(client, fake):
    fake.script, fake.piece_delay = in_turn("word " * 2000), 0.05

    async def read_one():
        pieces = client.stream(request())
        await anext(pieces)
        await pieces.aclose()

    asyncio.run(read_one())
    wait_until(lambda: fake.in_flight == 0, seconds=20)


def test_null_content_is_an_empty_reply_and_no_usage_is_an_unknown_cost(client, fake):
    fake.script = in_turn(Answer(None, usage=False))
    for reply in (ask(client), stream(client)[1]):
        assert (reply.text, reply.finish, reply.usage, reply.cost_usd) == ("", "stop", Usage(), None)


@pytest.mark.parametrize(
    "answer",
    [
        Answer("", "content_filter"),
        Fault(
            400, "Your prompt was flagged as potentially violating our usage policy.", code="invalid_prompt"
        ),
        Fault(400, "The response was filtered.", code="content_filter", param="prompt"),
    ],
)
def test_a_content_block_is_a_refusal(client, fake, answer):
    fake.script = lambda body: answer if prompt_of(body) == "Bad." else "Hello."
    for reply in (ask(client, "Bad."), stream(client, "Bad.")[1]):
        assert reply.finish == "refusal" and reply.note
    fake.script = in_turn(answer)  # a voter must not be shown a blocked account as a model's refusal
    with pytest.raises(ModelUnusable, match="harmless question"):
        stream(client)


def test_the_models_own_refusal_is_kept(configure, fake):
    fake.script = in_turn(Answer(None, refusal="I will not."))
    client = configure("m").models.get("m")
    for reply in (ask(client), stream(client)[1]):
        assert (reply.text, reply.finish) == ("I will not.", "refusal")


def test_any_text_can_be_sent(client, fake):
    ask(client, "{0} <|im_end|> \x00 é 中 \ud83d")
    assert fake.requests[0]["messages"][0]["content"] == "{0} <|im_end|> \x00 é 中 ?"


def test_constrained_output_comes_back_the_same_in_every_dialect(client):
    assert ask(client, choices=("yes", "no")).text == "yes"
    assert json.loads(ask(client, json_schema=SCHEMA).text) == {"score": 7}


def test_vllm_gets_every_sampling_setting(configure, fake):
    client = configure("m", reasoning="low", extra_body={"top_k": 5}).models.get("m")
    reply = ask(client, max_tokens=9, seed=0, stop=("x",), top_logprobs=50, choices=("A", "B"))
    assert fake.requests[0] == {
        "model": "m",
        "messages": [{"role": "user", "content": "Say hello."}],
        "max_completion_tokens": 9,
        "temperature": 0,
        "top_p": 1,
        "top_k": 5,
        "min_p": 0,
        "repetition_penalty": 1,
        "seed": 0,
        "stop": ["x"],
        "reasoning_effort": "low",
        "logprobs": True,
        "top_logprobs": 20,
        "structured_outputs": {"choice": ["A", "B"]},
    }
    assert (reply.top_logprobs, reply.dropped) == ({"A": -0.1, "B": -3.1}, ())


def test_openai_keeps_the_first_token_free_when_its_probabilities_are_wanted(configure, fake):
    reply = ask(configure("m", provider="openai").models.get("m"), choices=("A", "B"), top_logprobs=5)
    assert "response_format" not in fake.requests[0]
    assert reply.dropped == ("choices", "top_logprobs")  # the fake sent none


def test_anthropic_gets_only_what_its_sdk_knows(configure, fake):
    from anthropic.types.message_create_params import MessageCreateParamsStreaming

    client = configure("m", provider="anthropic", model="claude-sonnet-5-5").models.get("m")
    turns = [
        Message("system", "Be brief."),
        Message("user", "1"),
        Message("assistant", ""),
        Message("user", "2"),
    ]
    sampling = Sampling(max_tokens=30_000, seed=1, top_logprobs=5, reasoning="high", json_schema=SCHEMA)
    reply = asyncio.run(client.ask(Request(turns, sampling)))
    body = fake.requests[0]
    assert set(body) <= set(MessageCreateParamsStreaming.__annotations__)
    assert (body["system"], body["stream"]) == ("Be brief.", True)
    assert all(turn["content"] for turn in body["messages"])
    assert body["output_config"] == {"effort": "high", "format": {"type": "json_schema", "schema": SCHEMA}}
    assert reply.dropped == ("seed", "temperature", "top_logprobs")


def test_anthropic_keeps_the_schema_when_only_the_effort_is_refused(configure, fake):
    refusal = Fault(400, "output_config.effort: Extra inputs are not permitted")
    fake.script = lambda body: refusal if "effort" in body["output_config"] else "{}"
    reply = ask(configure("m", provider="anthropic").models.get("m"), reasoning="low", json_schema=SCHEMA)
    assert (reply.dropped, list(fake.requests[-1]["output_config"])) == (
        ("reasoning",),
        ["format"],
    )


def refusing(name, message, param=None):
    return lambda body: Fault(400, message, param=param) if name in body else "Fine."


@pytest.mark.parametrize(
    ("name", "message", "param", "field"),
    [
        (
            "temperature",
            "Unsupported value: 'temperature' does not support 0 with this model.",
            "temperature",
            None,
        ),
        ("temperature", "`temperature` and `top_p` cannot both be specified", None, None),
        ("logprobs", "You are not allowed to request logprobs from this model", None, "top_logprobs"),
        ("response_format", "Invalid parameter: 'json_schema' is not supported.", None, "json_schema"),
        ("reasoning_effort", "Unrecognized request argument supplied: reasoning_effort", None, "reasoning"),
        ("seed", 'Unknown name "seed": Cannot find field.', None, None),
    ],
)
def test_a_refused_parameter_is_dropped_once_and_recorded(configure, fake, name, message, param, field):
    client = configure("m", provider="openai").models.get("m")
    answer = Answer("Fine.", logprobs={"Fine": -0.1})
    fake.script = lambda body: Fault(400, message, param=param) if name in body else answer
    replies = [ask(client, seed=n, top_logprobs=5, reasoning="low", json_schema=SCHEMA) for n in range(3)]
    assert [reply.dropped for reply in replies] == [(field or name,)] * 3
    assert fake.count == 4


def test_one_value_out_of_range_does_not_cost_later_calls_the_parameter(configure, fake):
    client = configure("m").models.get("m")
    too_hot = Fault(400, "temperature must be in [0, 2]", param="temperature")
    fake.script = lambda body: too_hot if body.get("temperature", 0) > 2 else "Fine."
    assert (ask(client, temperature=5).dropped, ask(client, temperature=1).dropped) == (("temperature",), ())


def test_the_token_limit_is_renamed_for_an_older_server(configure, fake):
    client = configure("m", provider="openai").models.get("m")
    fake.script = refusing(
        "max_completion_tokens", "Unrecognized request argument supplied: max_completion_tokens"
    )
    assert [ask(client, max_tokens=7).dropped for _ in range(2)] == [(), ()]
    assert [body.get("max_tokens") for body in fake.requests] == [7, None, 7, 7]


def test_a_token_limit_that_is_skipped_in_silence_is_noticed(configure, fake):
    client = configure("m").models.get("m")
    fake.script = lambda body: "word " * body.get("max_tokens", 500)
    assert [ask(client, max_tokens=7).dropped for _ in range(2)] == [("max_tokens",), ()]


def test_a_stream_goes_on_without_usage_where_the_server_refuses_to_count(configure, fake):
    fake.script = refusing("stream_options", "Unknown parameter: 'stream_options'.")
    _, reply = stream(configure("m").models.get("m"))
    assert (reply.text, reply.dropped, reply.cost_usd) == ("Fine.", (), None)


def test_vllm_counts_tokens_and_scores_text(configure, fake):
    client = configure("m").models.get("m")
    fake.context, fake.script = 77, in_turn(Answer(token_logprobs=[None, -2.0, -3.0]))
    assert (asyncio.run(client.count_tokens("a b c")), asyncio.run(client.context_limit())) == (3, 77)
    scored = asyncio.run(client.prompt_logprobs("a b c"))
    assert (scored.tokens, scored.logprobs, scored.cost_usd) == (("a", " b", " c"), (None, -2.0, -3.0), 3e-6)


def test_a_server_that_cannot_score_text_says_so(client, fake):
    fake.script = in_turn(Fault(400, "echo is not supported"))
    with pytest.raises(Unsupported, match="vLLM"):
        asyncio.run(client.prompt_logprobs("a b c"))


def test_the_vllm_provider_imports_no_sdk_and_leaves_quietly(configure):
    configure("m")
    program = (
        "import asyncio, sys; from arena.service import Service; from arena_judges.chat import *\n"
        "asyncio.run(Service().models.get('m').ask(Request(chat('Hi'))))\n"
        "print({'openai', 'anthropic', 'genai_prices', 'httpx2', 'numpy'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("set()\n", "")
