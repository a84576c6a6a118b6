"""Prompts, endpoints, functions and cascades, wherever a model can stand."""

import asyncio
import json
import re
import sys
import threading
import time
from importlib import import_module
from pathlib import Path

import pytest
from aiohttp import web

import arena
from arena.doctor import examine
from arena.errors import InputError
from arena.models.cascade import VerdictReader
from arena.reports.cascade.replay import load
from arena.reports.cascade.report import _settings
from arena.runs import queries, words
from arena.runs.planning.estimate import estimate
from arena.runs.planning.plan import plan_runs
from arena.runs.planning.request import RunRequest
from arena.store.calls import Call
from arena.votes.leaks import own_names
from arena_judges.chat import CallFailed, Message, Reply, Request, chat
from tests.support.fake_server import Answer, FakeServer, Fault, prompt_of
from tests.support.quiz import asked_number, grade, knows, write_quiz
from tests.support.voting import play, stored

TERSE = '[models.terse]\nextends = "prod"\nsystem = "Be terse."\n'
THRIFTY = '[models.thrifty]\nprovider = "cascade"\nfirst = ["a", "b"]\nthen = "strong"\n'
APP = '[models.app]\nprovider = "python"\nfunction = "my_app:answer"\n'


def run(model, n=6, **options):
    return arena.run(write_quiz(n), model, **options)[0]


def number(text):
    return int(re.search(r"What is (\d+)", text)[1])


def ask(client, request="Hi", **how):
    return asyncio.run(client.ask(Request(chat(request)) if isinstance(request, str) else request, **how))


class Endpoint(FakeServer):
    """An application's route. Its script gives the reply's JSON, or a whole response."""

    async def _call(self, request):
        self.requests.append(await request.json())
        self.headers.append(request.headers)
        reply = self.script(self.requests[-1])
        return reply if isinstance(reply, web.Response) else web.json_response(reply)

    def table(self, more="", body='{ question = "{prompt}" }'):
        return (
            f'[models.rag]\nprovider = "http"\nbase_url = "{self.url}/messages"\nbody = {body}\n'
            f'answer = "data.text"\n{more}'
        )


@pytest.fixture
def endpoint():
    with Endpoint() as server:
        yield server


def test_a_models_own_keys_are_sent_recorded_and_win(configure, fake):
    cold = '[models.cold]\nextends = "terse"\ntemperature = 0.3\nmax_tokens = 50\n'
    configure(cold, TERSE, "prod")
    fake.script = knows()
    found = run("cold", 2, system="In French.", temperature=1.0)
    sent = fake.requests[0]
    assert sent["messages"][0] == {"role": "system", "content": "Be terse.\n\nIn French."}
    assert (sent["model"], sent["temperature"], sent["max_completion_tokens"]) == ("prod", 0.3, 50)
    assert [found["protocol"][key] for key in ("system", "temperature", "max_tokens")] == [
        "Be terse.\n\nIn French.",
        0.3,
        50,
    ]
    assert found["score"] == 100 and any("keeps temperature = 0.3" in each for each in found["warnings"])


def test_a_new_prompt_is_a_new_version_on_the_same_server(configure):
    before = configure(TERSE, "prod").models
    assert before.get("terse").connection is before.get("prod").connection
    after = configure(
        TERSE.replace("terse.", "brief."), '[models.x]\nextends = "openai/gpt-4o"', "prod"
    ).models
    assert before.get("terse").identity != after.get("terse").identity
    assert before.get("prod").identity == after.get("prod").identity
    assert (after.get("x").settings.provider, after.get("x").settings.model) == ("openai", "gpt-4o")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[models.x]\nextends = "y"\n[models.y]\nextends = "x"', "which is a loop"),
        ('[models.x]\nextends = "x"', "x extends x, which is a loop"),
        ('[models.x]\nextends = "prd"', "x extends a model that is not there"),
        ('[models.x]\nextends = ["prod"]', "must name one model"),
        ('[models.x]\nextends = "prod"\nsystem_prompt = "Hi"', "Rename it to system"),
        ('[models.x]\nprovider = "cascade"\nfirst = ["prod"]\nthen = "x"', "which is a loop"),
        ('[models.x]\nprovider = "cascade"\nfirst = ["nobody"]\nthen = "prod"', "x asks a model"),
        ('[models.x]\nprovider = "cascade"\nfirst = []\nthen = "prod"', "needs first"),
        (THRIFTY + "timeout = 3", "set it for the members"),
        (APP + "temperature = 1", "remove temperature"),
        (APP.replace("my_app", "my_app.py"), "MODULE:FUNCTION"),
        ('[models.x]\nprovider = "http"\nbase_url = "{url}"', "needs body and answer"),
        ('[models.x]\nprovider = "http"\nbody = { q = "Q: {prompt}" }', "as a whole value"),
        ('[models.x]\nprovider = "http"\nanswer = "data..text"', "write a JMESPath"),
        ('[models.x]\nextends = "prod"\nprice = { call = 1 }', "a price per call"),
        ('[models.x]\nextends = "prod"\nfunction = "a:b"', 'is for provider = "python"'),
    ],
)
def test_mistakes_are_named(configure, text, said):
    with pytest.raises(InputError, match=said):
        configure(text, "prod")


def test_an_endpoint_without_an_answer_has_failed(configure, endpoint, monkeypatch):
    monkeypatch.setenv("RAG_KEY", "secret")
    configure(endpoint.table('cost_usd = "usd"\napi_key_env = "RAG_KEY"'))
    replies = {
        0: {"data": {}, "usd": 0},
        1: {"data": {"text": ["2"]}},
        2: {"data": {"text": 4}, "usd": "0.01"},
        3: web.json_response({"data": {"text": "<think>7</think>6"}, "usd": 0.01}, status=201),
    }
    endpoint.script = lambda body: replies[number(body["question"])]
    found = run("rag", 4)
    assert (found["score"], found["n"], found["counts"]["failed"]) == (100, 2, 2)
    assert found["cost"]["spent_usd"] == pytest.approx(0.02)
    assert any("no text at data.text" in warning for warning in found["warnings"])
    assert endpoint.headers[0]["Authorization"] == "Bearer secret"
    endpoint.script = lambda body: {"data": {"text": str(2 * number(body["question"]))}, "usd": 0.01}
    assert (run("rag", 4)["n"], len(endpoint.requests)) == (4, 6)


def test_a_body_is_filled_with_values(configure, endpoint):
    endpoint.script = lambda body: {"data": {"text": "ok"}}
    text = 'Say "{messages}" \\ {prompt}\n'
    request = Request([*chat("One", "Rules"), Message("assistant", "Two"), Message("user", text)])
    both = '{ q = "{prompt}", more = { all = ["{messages}"], k = 3 } }'
    ask(configure(endpoint.table(body=both)).models.get("rag"), request)
    listed = [{"role": each.role, "content": each.content} for each in request.messages]
    assert endpoint.requests[0] == {"q": text, "more": {"all": [listed], "k": 3}}
    ask(configure(endpoint.table()).models.get("rag"), request)
    assert endpoint.requests[1] == {
        "question": f"System: Rules\n\nUser: One\n\nAssistant: Two\n\nUser: {text}"
    }


def test_an_endpoint_is_tried_again(configure, endpoint):
    replies = [web.Response(status=503), {"error": "busy", "data": {"text": ""}}, {"data": {"text": "ok"}}]
    endpoint.script = lambda body: replies.pop(0)
    assert ask(configure(endpoint.table()).models.get("rag")).text == "ok"


@pytest.mark.parametrize("price", ['cost_usd = "usd"', "price = { call = 0.01 }"])
def test_a_budget_holds_for_an_endpoint(configure, endpoint, price):
    configure(endpoint.table(price))
    endpoint.script = lambda body: {"data": {"text": "1"}, "usd": 0.01}
    found = run("rag", 30, budget=0.055)
    assert found["status"] == "stopped" and len(endpoint.requests) in (4, 5)
    assert found["cost"]["spent_usd"] == pytest.approx(0.01 * len(endpoint.requests))


def test_a_functions_version_follows_its_files(configure, home):
    (home / "my_helper.py").write_text("FACTOR = 2\n")
    (home / "my_app.py").write_text(
        "async def answer(messages):\n    from my_helper import FACTOR\n"
        "    return str(FACTOR * int(messages[-1]['content'].split()[2]))\n"
    )
    configure(APP)
    first = run("app", 2)
    assert (first["score"], run("app", 2)["id"]) == (100, first["id"])
    (home / "my_helper.py").write_text("FACTOR = 3\n")
    assert run("app", 2)["score"] == 50


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("import nothing_there", "ModuleNotFoundError"),
        ("def answer(): ...", "takes one argument"),
        ("x = (", "Syntax"),
    ],
)
def test_a_function_that_cannot_be_loaded_starts_no_run(configure, source, said):
    Path("my_app.py").write_text(source)
    configure(APP)
    with pytest.raises(InputError, match=said):
        run("app")


def test_code_that_was_imported_before_an_edit_has_a_version_of_its_own(configure, monkeypatch):
    def version():
        return configure(APP.replace("my_app", "own_app")).models.get("app").identity

    Path("own_app.py").write_text("def answer(messages):\n    return 'old'\n")
    monkeypatch.syspath_prepend(Path.cwd())
    import_module("own_app")
    Path("own_app.py").write_text("def answer(messages):\n    return 'newer'\n")
    stale = version()
    del sys.modules["own_app"]
    assert stale != version() == version()


def test_a_slow_function_times_out_and_blocks_nothing(configure, fake):
    Path("my_app.py").write_text(
        "import threading\ngo = threading.Event()\ncalls = []\n"
        "def answer(messages):\n    calls.append(1)\n    go.wait(20)\n"
    )
    models = configure(APP + "timeout = 0.05\nconcurrency = 1", "prod").models
    with pytest.raises(CallFailed, match="timeout"):
        ask(models.get("app"))
    module = models.get("app").function.call.__globals__
    assert ask(models.get("prod")).text and module["calls"] == [1]
    module["go"].set()


def test_a_function_that_raises_has_failed():
    def flaky(messages):
        asked = number(messages[-1]["content"])
        if asked == 0:
            raise SystemExit(3)
        return None if asked == 1 else {3: "6", 4: ""}[asked]

    found = run(flaky, 5)
    counts = found["counts"]
    assert (found["model"], found["score"], counts["failed"], counts["empty"]) == ("flaky", 50, 3, 1)
    assert any("KeyError" in warning for warning in found["warnings"])


def test_closures_never_share_replies_but_a_counter_is_no_new_version():
    def times(factor):
        calls = []
        return calls, lambda messages: calls.append(1) or str(factor * number(messages[-1]["content"]))

    (calls, double), (_, triple) = times(2), times(3)
    found = arena.run(write_quiz(2), [double, triple])
    assert [(each["model"], each["score"]) for each in found] == [("lambda", 100), ("lambda-2", 50)]
    assert [run(triple, 2)["score"], run(double, 2)["score"], len(calls)] == [50, 100, 2]


def test_a_fingerprint_sees_all_that_a_function_reaches():
    from functools import cache, partial

    from arena.models.fingerprints import fingerprint

    class App:
        def __init__(self, held):
            self.held = held

        def answer(self, messages):
            return self.held

    def made(source):
        space = {}
        exec(source, space)
        return space["f"]

    def functions():
        for held in (1, 2, {"a"}, {"b"}, time.time, time.sleep):
            yield from (App(held).answer, partial(max, held), lambda m, held=held: held)
        for n in (1, 2):
            yield made(f"N = {n}\ndef g(): return N or g()\ndef f(m): return [g() for _ in m]")
            yield cache(made(f"def f(m): return {n}"))

    once = list(map(fingerprint, functions()))
    assert len(set(once)) == len(once) and once == list(map(fingerprint, functions()))
    assert fingerprint(App(threading.Lock()).answer) != fingerprint(App(threading.Lock()).answer)


def members(body):
    """a and b differ on 1, agree wrongly on 2, and b cannot be read on 3."""
    n = asked_number(body)
    odd = {("a", 1): "7", ("a", 2): "9", ("b", 2): "The answer is 9.", ("b", 3): "I do not really know that."}
    return odd.get((body["model"], n), str(2 * n))


def test_a_cascade_reuses_its_members_replies_and_counts_money_once(configure, fake):
    service = configure(THRIFTY, "a", "b", "strong")
    fake.script = members
    alone = run("a")
    request = RunRequest.of(benchmark="quiz.csv", models="thrifty")
    planned = estimate(service, plan_runs(service, request, local=True))["estimates"][0]["answering"]
    assert (planned["stored"], planned["calls"], fake.count) == (6, 12, 6)
    found = run("thrifty")
    assert sorted(asked_number(body) for body in fake.requests if body["model"] == "strong") == [1, 3]
    assert (fake.count, found["escalated"], found["score"]) == (
        14,
        pytest.approx(2 / 6),
        pytest.approx(500 / 6),
    )
    paid = sum(call.cost_usd for call in stored(service, Call))
    assert found["cost"]["model_usd"] == pytest.approx(paid)
    assert found["cost"]["spent_usd"] == pytest.approx(paid - alone["cost"]["spent_usd"])
    assert alone["escalated"] is None and ("Escalated", "33.3% of the answers") in words.facts(found)


@pytest.mark.parametrize("rule", ["tolerant", "math"])
def test_the_reports_table_runs_as_it_predicted(configure, fake, rule):
    def script(body):
        n, model = asked_number(body), body["model"]
        odd = {
            ("a", 1): "7",
            ("b", 2): f"The answer is **{2 * n}**.",
            ("a", 3): Answer(f"{2 * n}", finish="length"),
            ("b", 4): "I do not really know that.",
            ("b", 6): r"\boxed{\frac{24}{2}}",
            ("a", 5): f"The answer is 3.\n{2 * n}",
        }
        return odd.get((model, n), str(2 * n))

    fake.script = script
    service = configure("a", "b", "strong")
    arena.run(write_quiz(7), ["a", "b", "strong"], rule=rule)
    runs = list(queries.finished_runs(service))
    policy = next(one for one in load(service, runs).cascades(["a", "b"], "strong") if len(one.first) == 2)
    configure(_settings({"first": policy.first, "then": policy.then}), "a", "b", "strong")
    found = run("thrifty", 7, rule=rule)
    predicted = policy.escalated.mean(), policy.scores.mean(), policy.usd.sum(), 21
    assert (found["escalated"], found["score"], found["cost"]["model_usd"], fake.count) == pytest.approx(
        predicted
    )
    assert found["escalated"] >= 3 / 7


@pytest.mark.parametrize(
    ("one", "other", "settles"),
    [
        ("The answer is 4.\nRating: [[7]]", "Fine. Rating: [[7]]", True),
        ("The answer is 4.\nRating: [[7]]", "The answer is 4.\nRating: [[2]]", False),
        ("[[A>B]]", "[[A>>B]]", False),
        ("It is hard to say.", "It is hard to say.", False),
    ],
)
def test_judges_are_compared_by_their_verdicts(one, other, settles):
    assert asyncio.run(VerdictReader().settles([Reply(one), Reply(other)])) == settles


def test_a_repeated_name_is_the_samples_of_a_run(configure, fake):
    configure(THRIFTY.replace('"b"', '"a"'), "a", "strong")
    fake.script = lambda body: "-1" if body.get("seed") == 1 and asked_number(body) < 2 else knows()(body)
    run("a", 4, samples=2)
    found = run("thrifty", 4)
    assert [body["model"] for body in fake.requests[8:]] == ["strong"] * 2
    assert (found["escalated"], found["score"]) == (0.5, 100)


def test_a_cascade_never_looks_at_the_key(configure, fake):
    configure(THRIFTY.replace(', "b"', ""), "a", "strong")
    fake.script = lambda body: "It is a long way to go."
    Path("q.csv").write_text("question,answer\nOne?,It is a long way to go.\nTwo?,7\n")
    assert arena.run("q.csv", "thrifty")[0]["escalated"] == 1


def test_a_cascade_keeps_to_a_budget_and_a_members_failure_is_no_escalation(configure, fake):
    configure(THRIFTY, "a", "b", "strong", price={"input": 100, "output": 0})
    fake.script = lambda body: Fault(400, "No.") if (body["model"], asked_number(body)) == ("b", 0) else "1"
    found = run("thrifty", 40, budget=0.06)
    assert found["status"] == "stopped" and 0 < found["cost"]["spent_usd"] <= 0.06
    assert found["counts"]["failed"] == 1 and all(body["model"] != "strong" for body in fake.requests)


def test_a_cascade_judges_and_is_judged(configure, fake):
    configure(THRIFTY, "a", "b", "strong")

    def script(body):
        if "response_format" not in body:
            return "Some words, and no more."
        return json.dumps(json.loads(grade(7)) | {"reason": body["model"]})

    fake.script = script
    found = arena.run(write_quiz(2, answers=False), "thrifty", judge="thrifty")[0]
    assert (found["status"], found["score"], found["escalated"]) == ("done", 7, 1)
    assert {body["model"] for body in fake.requests if "response_format" in body} == {"a", "b"}


def test_each_kind_fights_a_live_battle(configure, fake, endpoint):
    Path("my_app.py").write_text("def answer(messages):\n    return 'From the app.'\n")
    endpoint.script = lambda body: {"data": {"text": "From the endpoint."}}
    fake.script = lambda body: f"{body['model']} read {len(body['messages'])} messages, to {prompt_of(body)}"
    service = configure(THRIFTY, TERSE, APP, endpoint.table(), "prod", "a", "b", "strong", family="Qwen")
    for named in (("app", "rag"), ("thrifty", "terse")):
        play(service, "Hi.", named=named)
    calls = {call.model: call for call in stored(service, Call)}
    assert {name: call.text for name, call in calls.items()} == {
        "app": "From the app.",
        "rag": "From the endpoint.",
        "thrifty": "strong read 1 messages, to Hi.",
        "terse": "prod read 2 messages, to Hi.",
    }
    assert calls["thrifty"].input_tokens == 3 and calls["thrifty"].cost_usd > 2 * calls["terse"].cost_usd
    assert {"strong", "alibaba"} <= own_names(service, "thrifty")


def test_doctor_and_models_know_each_kind(configure, endpoint, capsys):
    from arena_ui.cli.models import models

    endpoint.script = lambda body: {"data": {"text": "Hello."}}
    broken = APP.replace("my_app", "no_such_app")
    configure(THRIFTY, TERSE, broken, endpoint.table("price = { call = 0.5 }"), "prod", "a", "b", "strong")
    found = {check.check: check for check in examine()}
    statuses = [found[f"model {name}"].status for name in ("thrifty", "terse", "rag", "app")]
    assert statuses == ["ok", "ok", "ok", "failed"] and "Cannot load" in found["model app"].detail
    models()
    listed = capsys.readouterr().out
    for line in ("Asks: a, b, and then strong", "System: Be terse.", "$0.5 a call", "Function: no_such_app"):
        assert line in listed


@pytest.mark.parametrize("name", ["my_app:answer", "python/my_app:answer", "http://127.0.0.1:1/ask"])
def test_a_name_is_never_a_function_or_an_address(configure, name):
    with pytest.raises(InputError, match="model"):
        configure(APP).models.get(name)
