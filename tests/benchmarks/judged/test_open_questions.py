"""A user's own open questions, and starter-chat, through the real commands and engine."""

import json

import pytest

from tests.support.fake_server import Answer, Fault, prompt_of
from tests.support.judged import by_model, items_of, one_run, sent_to, write


@pytest.fixture(autouse=True)
def models(configure):
    configure("m", "old", "judge")


def test_the_judge_sees_the_guidance_but_no_thinking(fake):
    row = {
        "question": "Why?",
        "answer": "Because.",
        "context": "A tale.",
        "rubric": "Be kind.",
        "checklist": ["Short"],
    }
    fake.script = by_model(m=Answer("So {0}.", reasoning="secret"), judge='{"reason": "Terse.", "score": 7}')
    run = one_run("run", write("own.jsonl", [row]), "--model", "m", "--judge", "judge")
    assert (run["score"], items_of(run)[0]["detail"]["judgment"]) == (7, "Terse.")
    _, asked, judged = fake.requests  # the first is the judge's opening question
    assert prompt_of(asked) == "A tale.\n\nWhy?"
    for text in (
        "A tale.\n\nWhy?",
        "<reference>\nBecause.",
        "<rubric>\nBe kind.",
        "- Short",
        "<answer>\nSo {0}.\n",
    ):
        assert text in prompt_of(judged)
    assert "secret" not in prompt_of(judged)


def test_two_grades_and_a_failed_call_are_two_of_three(fake):
    path = write("own.jsonl", [{"question": text} for text in ("eight", "six", "fails")])
    verdicts = {"eight": "8", "six": "6", "fails": Fault(400, "No.")}
    fake.script = by_model(m="x", judge=lambda body: verdicts[prompt_of(body).split()[1]])
    run = one_run("run", path, "--model", "m", "--judge", "judge", status=1)
    assert run["score"] == 7.0
    assert any("2 of 3 graded" in warning for warning in run["warnings"])
    fake.reset()
    verdicts["fails"] = "7"
    assert (one_run("run", path, "--model", "m", "--judge", "judge")["n"], len(fake.requests)) == (3, 1)


def test_against_a_baseline_with_length_control(fake):
    def prefers_longer(body):
        a, b = (prompt_of(body).split(f"answer_{slot}>")[1] for slot in "AB")
        return json.dumps({"reason": "Longer.", "winner": "A" if len(a) > len(b) else "B"})

    path = write("own.jsonl", [{"question": str(length)} for length in (2, 4, 6, 14, 16, 18, 20, 22, 24, 26)])
    fake.script = by_model(m=lambda body: "n" * int(prompt_of(body)), old="o" * 10, judge=prefers_longer)
    run = one_run("run", path, "--model", "m", "--judge", "judge", "--baseline", "old")
    assert (run["score"], run["metrics"]["wins"], len(sent_to(fake, "judge"))) == (70, 7, 20)
    assert run["metrics"]["lc_win_rate"] < 65
    assert any("without the official difficulties" in warning for warning in run["warnings"])


def test_starter_chat_constrains_the_grade(fake):
    run = one_run("run", "starter-chat", "--model", "m", "--judge", "judge")
    assert (run["counts"]["scored"], len(run["breakdowns"]["category"])) == (20, 4)
    schema = sent_to(fake, "judge")[0]["response_format"]["json_schema"]["schema"]
    assert schema["properties"] == {"score": {"type": "integer", "enum": list(range(1, 11))}}
