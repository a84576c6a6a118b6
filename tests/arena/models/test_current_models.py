"""Models that think, refuse values, cache prompts and bill by tier."""

import asyncio
import json
import re
import tomllib
from pathlib import Path

import pytest

import arena
from arena import doctor
from arena.settings import Settings
from arena.store.calls import Budget, Call
from arena.store.encoding import reply_json
from arena_judges.chat import Reply, Usage
from tests.support.asking import ask, request, stream
from tests.support.fake_server import Answer, Fault, default_script, in_turn, prompt_of
from tests.support.quiz import grade, write_quiz
from tests.support.voting import stored

SHOTS = "".join(f"Question: what is {n} and one?\nAnswer: {n + 1}\n\n" for n in range(100))


def thinker(answer, thoughts=1500, can_stop=True):
    """Behaves as GPT-6 is documented to."""

    def script(body):
        limit, effort = body["max_completion_tokens"], body.get("reasoning_effort")
        if effort == "minimal" or (effort == "none" and not can_stop):
            return Fault(400, f"Unsupported value: '{effort}'.", param="reasoning_effort")
        for name in ("temperature", "logprobs"):
            if name in body and effort != "none":
                return Fault(400, f"Unsupported parameter: '{name}'.", param=name)
        if body.get("top_logprobs", 0) > 5:
            return Fault(400, "Invalid value for 'top_logprobs': must be less than or equal to 5.")
        if limit < 4:
            return Fault(400, "Could not finish the message because model output limit was reached.")
        if effort == "none":
            return Answer(answer(body), logprobs={answer(body): -0.1})
        if limit <= thoughts:
            return Answer("", "length", reasoning="Hm", output_tokens=limit)
        return Answer(answer(body), reasoning="Hm", output_tokens=thoughts + 5)

    return script


def test_needle_works_on_a_thinking_model_within_its_budget(configure, fake):
    service = configure("m", concurrency=2)
    fake.script = thinker(lambda body: re.search(r"is (\d{7})", prompt_of(body))[1])
    options = {"settings": {"lengths": "1000", "repeats": "1"}, "budget": 1}
    (run,) = arena.run("needle", "m", **options)
    assert (run["status"], run["score"]) == ("done", 100)
    calls = stored(service, Call)
    assert stored(service, Budget)[0].spent_usd == pytest.approx(sum(call.cost_usd for call in calls))
    assert 5 < len(calls) < 10  # only the first few are cut
    fake.reset()
    assert (arena.run("needle", "m", limit=3, **options)[0]["score"], fake.count) == (100, 0)


def test_a_judge_that_never_gets_to_answer_stops_the_run_and_a_setting_mends_it(configure, fake):
    judge = thinker(lambda body: grade(10), thoughts=10_000)
    fake.script = lambda body: judge(body) if body["model"] == "j" else default_script(body)
    configure("m", "j", concurrency=2)
    quiz = write_quiz(12, answers=False)
    (run,) = arena.run(quiz, "m", judge="j")
    assert run["status"] == "failed" and "min_token_limit" in json.dumps(run)
    configure("m", "j", min_token_limit=20_000)
    (run,) = arena.run(quiz, "m", judge="j")
    assert (run["status"], run["n"]) == ("done", 12)


def test_a_voter_gets_the_answer_of_a_model_that_thinks_past_the_limit(configure, fake):
    fake.script = thinker(lambda body: "Here it is.")
    pieces, reply = stream(configure("m").models.get("m"))
    assert "".join(pieces) == "Here it is."
    assert reply.cost_usd == pytest.approx((2 * 2 + 2 * (1024 + 1505)) / 1e6)


def test_room_to_think_shrinks_to_what_the_context_has(configure, fake):
    thinks = thinker(lambda body: "Yes.")
    too_long = Fault(400, "This model's maximum context length is 4096 tokens.")
    fake.script = lambda body: too_long if body["max_completion_tokens"] > 4000 else thinks(body)
    assert ask(configure("m").models.get("m")).text == "Yes."


def test_one_token_with_its_probabilities_from_a_thinking_model(configure, fake):
    client = configure("m").models.get("m")
    fake.script = thinker(lambda body: "A")
    assert ask(client).dropped == ("temperature",)
    reply = ask(client, max_tokens=1, top_logprobs=20)
    assert (reply.top_logprobs, reply.dropped) == ({"A": -0.1}, ())


def test_the_probabilities_of_a_thought_are_not_an_answers(configure, fake):
    fake.script = in_turn(Answer("<think>", "length", logprobs={"<think>": 0, "A": -20}))
    reply = ask(configure("m").models.get("m"), max_tokens=1, top_logprobs=5)
    assert (reply.top_logprobs, reply.dropped) == (None, ("top_logprobs",))


def test_a_refused_effort_gives_way_to_the_nearest_and_to_no_other(configure, fake):
    client = configure("m").models.get("m")
    fake.script = thinker(lambda body: "A", thoughts=5, can_stop=False)
    for asked, sent in (("none", "low"), ("high", "high")):
        reply = ask(client, reasoning=asked)
        assert (fake.requests[-1]["reasoning_effort"], "reasoning" in reply.dropped) == (sent, asked != sent)


@pytest.mark.parametrize(
    ("effort", "known", "sent"),
    [("none", "between_tools", None), ("none", "adaptive", "low"), ("high", "enabled", None)],
)
def test_each_claude_is_asked_in_its_own_way(configure, fake, effort, known, sent):
    refusal = Fault(400, "thinking.type: this value is not supported for this model")
    fake.script = lambda body: "Fine." if body["thinking"]["type"] == known else refusal
    ask(configure("m", provider="anthropic").models.get("m"), reasoning=effort, max_tokens=4000)
    body = fake.requests[-1]
    assert (body.get("output_config", {}).get("effort"), body["temperature"]) == (sent, 0)


def test_a_voter_is_named_by_a_hash(configure, fake):
    client = configure("m", provider="openai").models.get("m")
    for user in ("ann", "ann", "bob", ""):
        asyncio.run(client.ask(request(), live=True, user=user))
    first, again, other, nobody = (body.get("safety_identifier") for body in fake.requests)
    assert first == again != other and "ann" not in first and nobody is None


@pytest.mark.parametrize(
    ("provider", "model", "marker"),
    [("anthropic", "claude-sonnet-5-5", "cache_control"), ("openai", "gpt-6-sol", "prompt_cache_breakpoint")],
)
def test_only_a_shared_start_is_cached_and_one_call_writes_it(configure, fake, provider, model, marker):
    configure("m", provider=provider, model=model, concurrency=4)

    def run(questions):
        fake.reset()
        Path("quiz.jsonl").write_text(
            "\n".join(json.dumps({"question": q, "answer": "1"}) for q in questions)
        )
        arena.run("quiz.jsonl", "m")

    run(f"{n} {SHOTS}" for n in range(6))
    assert marker not in json.dumps(fake.requests)
    assert provider == "anthropic" or fake.requests[0]["prompt_cache_options"] == {"mode": "explicit"}
    fake.latency = 0.1
    run(f"{SHOTS}Question: {n}?" for n in range(6))
    starts = [body["messages"][0]["content"][0] for body in fake.requests]
    assert all(start["text"].endswith(SHOTS) and marker in start for start in starts)
    assert all(f"{SHOTS}Question: " in prompt_of(body) for body in fake.requests)
    assert fake.times[1] - fake.times[0] >= 0.1


@pytest.mark.parametrize("price", [None, {"input": 2, "output": 10, "cached_input": 0.2}])
@pytest.mark.parametrize(("tier", "factor"), [("default", 1), ("flex", 0.5), ("priority", 2)])
def test_cache_writes_and_tiers_are_counted(configure, fake, price, tier, factor):
    details = {"cached_tokens": 1000, "cache_write_tokens": 2000}
    usage = {"prompt_tokens": 4000, "completion_tokens": 100, "prompt_tokens_details": details}
    body = {"choices": [{"message": {"content": "Hi"}}], "usage": usage, "service_tier": tier}
    fake.script = in_turn(Fault(200, body=json.dumps(body)))
    reply = ask(configure("gpt-6-sol", provider="openai", price=price).models.get("gpt-6-sol"))
    assert reply.cost_usd == pytest.approx(factor * (2000 + 200 + 5000 + 1000) / 1e6)


def test_new_fields_do_not_move_stored_hashes():
    usage = {"input_tokens": 1, "output_tokens": 2, "cached_tokens": 0, "reasoning_tokens": 0}
    first_release = {"text": "a", "finish": "stop", "reasoning": "", "usage": usage, "latency": 0.0}
    assert reply_json(Reply("a", usage=Usage(1, 2))) == first_release


def test_the_full_doctor_tells_what_a_server_lacks(configure, fake):
    configure("m", price=None)
    fake.context = 600
    fake.script = lambda body: "word " * 200 if "Count" in prompt_of(body) else default_script(body)
    checks = list(doctor.examine(full=True))
    lacking = {check.ability: check.status for check in checks if check.ability and check.status != "ok"}
    assert lacking == {"limits": "failed", "log-probabilities": "warning"}
    assert "daily_usd cannot count m" in checks[-1].detail


def documented_services():
    page = (Path(__file__).parents[3] / "docs" / "settings.md").read_text()
    return tomllib.loads(page.split("### Other hosted services")[1].split("```")[1].removeprefix("toml"))


@pytest.mark.parametrize("name", ["azure", "openrouter", "gemini", "deepseek"])
def test_the_documented_services_get_their_own_key(configure, fake, monkeypatch, name):
    table = documented_services()["models"][name]
    assert Settings.model_validate({"models": {name: table}}).models[name].urls[0].startswith("https://")
    monkeypatch.setenv(table["api_key_env"], fake_key := f"key-of-{name}")
    fake.key = fake_key
    both = Fault(400, "max_tokens and max_completion_tokens cannot both be set")
    fake.script = lambda body: both if {"max_tokens", "max_completion_tokens"} <= set(body) else "Fine."
    assert ask(configure(name, **table | {"base_url": fake.url}).models.get(name)).text == "Fine."
