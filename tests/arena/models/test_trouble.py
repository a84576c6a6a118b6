"""A provider's trouble never becomes a score, and a budget holds whatever the server does."""

import asyncio
import json
import sqlite3
from contextlib import closing
from importlib import import_module
from itertools import count

import pytest

import arena
from arena.store.calls import Budget, Call, Hold
from arena_judges.chat import CallFailed, ContextOverflow, ModelUnusable
from tests.support.asking import ask, ask_all
from tests.support.fake_server import Answer, Fault, in_turn, prompt_of
from tests.support.quiz import asked_number, knows, write_quiz
from tests.support.voting import stored

FLAGGED = Fault(403, "Your account has been flagged for violating our usage policies.")
HOLLOW = Answer(None, finish=None, usage=False)


def error(status, **details):
    return Fault(status, body=json.dumps({"error": details}))


def right(body):
    return knows()(body) if "doubled" in prompt_of(body) else "Hello."


def from_call(first, fault):
    calls = count(1)
    return lambda body: fault if next(calls) >= first else right(body)


def run(**options):
    return arena.run("quiz.csv", "m", **options)[0]


@pytest.mark.parametrize(
    ("first", "fault", "words"),
    [
        (5, FLAGGED, "harmless question"),
        (12, Fault(400, "This organization has been suspended."), "suspended"),
        (5, HOLLOW, "no finish reason"),
        (5, Fault(429, "Request too large for m on tokens per min (TPM): Limit 30."), "account's tier"),
    ],
)
def test_trouble_is_not_scored_and_is_asked_again(configure, fake, first, fault, words):
    service = configure("m", concurrency=2)
    write_quiz(12)
    fake.script = from_call(first, fault)
    broken = run()
    assert broken["status"] != "done" and words in json.dumps(broken)
    assert [call.text for call in stored(service, Call) if not call.text] == []
    fake.script = right
    fake.reset()
    assert (run()["score"], fake.count) == (100, 13 - first)


def test_prompts_that_are_really_blocked_are_refused_for_good(configure, fake):
    service = configure("m", concurrency=4)
    write_quiz(12)
    fake.script = lambda body: FLAGGED if "doubled" in prompt_of(body) else "Hello."
    assert run()["counts"]["refused"] == 12
    calls, probes = stored(service, Call), fake.count - 12
    assert all("flagged" in call.note for call in calls) and 1 <= probes <= 4
    assert sum(call.cost_usd for call in calls) == pytest.approx(probes * 4e-6)
    assert (run(rule="strict")["counts"]["refused"], fake.count) == (12, 12 + probes)


def test_doubtful_replies_of_the_first_release_are_replaced_and_stay_in_the_books(configure, fake, home):
    service = configure("m")
    write_quiz(5)
    fake.script = right
    run()
    with closing(sqlite3.connect(home / "arena.db")) as database, database:
        for text, finish, sent, written in [
            ("0", "refusal", 0, 0),
            ("2", "stop", None, None),
            ("4", "stop", 9, 1),
        ]:
            change = (
                "UPDATE calls SET text = '', finish = ?, input_tokens = ?, output_tokens = ? WHERE text = ?"
            )
            database.execute(change, (finish, sent, written, text))
        database.execute(import_module("arena.store.migrations.versions.0003_calls").MARK_DOUBTFUL)
    assert (run(rule="strict")["score"], fake.count) == (80, 7)  # the model's own empty reply stands
    calls = stored(service, Call)
    assert (len(calls), any(call.doubtful for call in calls)) == (7, False)
    assert {(call.served, call.fingerprint) for call in calls} == {("m", "fake")}


@pytest.mark.parametrize(
    ("first", "outcome"),
    [
        (Answer(None, "content_filter: PROHIBITED_CONTENT"), "refusal"),
        (
            error(403, message="Forbidden", metadata={"reasons": ["x"], "flagged_input": "context size"}),
            "refusal",
        ),
        (Fault(402, "Wait for calls in flight.", retry_after=0), "stop"),
        (error(402, message="No.", metadata={"limit_source": "openrouter_in_flight_budget"}), "stop"),
        (Answer("", input_tokens=0), "stop"),
        (Fault(402, "Insufficient credits."), ModelUnusable),
        (error(429, message="No.", details={"error_code": "enforced_spend_limit_reached"}), ModelUnusable),
        (Fault(429, "No.", code="credit_balance_exhausted"), ModelUnusable),
        (Fault(400, "You have reached your specified API usage limits."), ModelUnusable),
        (Fault(400, "The model `m` has been deprecated."), ModelUnusable),
        (Fault(403, body="<h1>Request blocked</h1>"), ModelUnusable),
        (Fault(500, headers={"x-should-retry": "false"}), CallFailed),
        (error(400, message="Provider error", metadata={"raw": "prompt is too long"}), ContextOverflow),
    ],
)
def test_each_providers_way_of_saying_it(configure, fake, first, outcome):
    client = configure("m").models.get("m")
    fake.script = in_turn(first, "Fine.")
    if isinstance(outcome, str):
        reply = ask(client)
        assert (reply.finish, reply.text) == (outcome, "Fine." if outcome == "stop" else "")
    else:
        with pytest.raises(outcome):
            ask(client)


def test_the_probe_is_paid_from_the_budget_and_finds_a_retired_model(configure, fake):
    service = configure("m")
    with service.store.write() as session:
        session.add(Budget(id="b", cap_usd=1))
    model = service.ledger.model("m", "judge", budget_id="b")
    fake.script = in_turn(Answer("", "length", reasoning="Hm"), Fault(400, "That one has had its day."))
    asyncio.run(model.probe())
    with pytest.raises(ModelUnusable, match="had its day"):
        asyncio.run(model.probe())
    assert stored(service, Budget)[0].spent_usd == stored(service, Call)[0].cost_usd > 0
    assert stored(service, Hold) == []


def test_output_that_failed_its_schema_is_paid_for_but_never_read(configure, fake):
    service = configure("m", provider="anthropic")
    write_quiz(1)
    fake.script = in_turn(Answer("7", "schema_enforcement_failed"), "0")
    assert run(budget=1)["score"] == 100
    assert sorted(("~" in call.key, call.text) for call in stored(service, Call)) == [
        (False, "0"),
        (True, "7"),
    ]


def test_a_hanging_server_is_given_up_on_and_found_again(configure, fake):
    client = configure("m", timeout=0.1, concurrency=2).models.get("m")
    fake.script = in_turn(Answer(delay=60))
    assert {type(each) for each in ask_all(client, map(str, range(50)))} == {ModelUnusable}
    assert fake.count <= 10
    fake.script = in_turn("Back.")
    assert ask(client).text == "Back."


@pytest.mark.parametrize("knows_old_name", [True, False])
def test_a_budget_holds_on_a_server_that_ignores_the_limit(configure, fake, knows_old_name):
    service = configure("m", provider="openai", concurrency=256, price={"input": 1, "output": 75})
    write_quiz(300)
    fake.latency = 0.02
    fake.script = lambda body: Answer(
        "0", output_tokens=body.get("max_tokens", 8000) if knows_old_name else 8000
    )
    assert run(budget=2, max_tokens=1000)["status"] == "stopped"
    assert 0.5 < sum(call.cost_usd for call in stored(service, Call)) <= 2


def test_a_passed_budget_is_told(configure, fake, caplog):
    configure("m", price={"input": 1, "output": 75})
    write_quiz(1)
    fake.script = in_turn(Answer("0", output_tokens=8000))
    run(budget=0.1, max_tokens=10)
    assert "was passed" in caplog.text


@pytest.mark.parametrize(("context", "ungraded"), [(512, 1), (700, 1), (9999, 0)])
def test_a_cut_prompt_is_not_scored(configure, fake, tmp_path, context, ungraded):
    service = configure("m")
    (tmp_path / "quiz.csv").write_text(
        f"question,answer\n{'so ' * 900}What is 1 doubled?,2\nWhat is 2 doubled?,4\n"
    )
    fake.script = lambda body: Answer(
        str(2 * asked_number(body)), input_tokens=min(context, len(prompt_of(body).split()))
    )
    assert run()["counts"]["ungraded"] == ungraded
    assert (len(stored(service, Call)), fake.count) == (2, 2 + ungraded)
