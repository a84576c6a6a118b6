import json

import pytest

import arena
from arena.errors import InputError
from tests.support.fake_server import Fault, prompt_of
from tests.support.judged import one_run
from tests.support.quiz import asked_number, write_quiz

REPLIES = {1: "Between 2 and 9 I lean to the former, or 7 at a push", 2: "Either 5 or 6", 3: "Either 8 or 9"}


def script(body):
    number = asked_number(body)
    if body["model"] == "a":
        return REPLIES.get(number, str(2 * number))
    return json.dumps({"answer": {1: "2", 2: "5", 3: "6"}[number]})  # the last is right, but not in the reply


def test_only_unparsed_replies_are_read_and_only_their_own_words_count(configure, fake):
    configure("a", "x")
    fake.script = script
    (plain,) = arena.run(write_quiz(5), "a", rule="math")
    assert (plain["score"], plain["counts"]["unparsed"]) == (40, 3)
    assert f"arena rescore {plain['id']} --extractor" in plain["warnings"][0]

    fake.reset()
    fake.script = lambda body: Fault(400, "No.") if asked_number(body) == 1 else script(body)
    assert one_run("rescore", plain["id"], "--extractor", "x", status=1)["counts"]["failed"] == 1
    fake.script = script
    run = one_run("rescore", plain["id"], "--extractor", "x")
    assert (run["score"], run["counts"]["unparsed"], fake.count) == (60, 1, 4)
    assert run["extractor"] == {
        "model": "x",
        "asked": 3,
        "read": 2,
        "usd": pytest.approx(run["cost"]["spent_usd"]),
    }
    assert (run["cost"]["model_usd"], run["cost"]["judge_usd"]) == (plain["cost"]["model_usd"], 0)
    assert not any("4" in prompt_of(body) for body in fake.requests if asked_number(body) == 2)
    assert (arena.run("quiz.csv", "a", rule="math", extractor="x")[0]["score"], fake.count) == (60, 4)


def test_a_rule_about_format_takes_no_extractor(configure):
    configure("a", "x")
    with pytest.raises(InputError, match="strict"):
        arena.run(write_quiz(), "a", rule="strict", extractor="x")
