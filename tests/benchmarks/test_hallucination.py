import json

import pytest

import arena
from arena_benchmarks.faithfulness import FROM_FILE, Faithfulness
from arena_benchmarks.records import Options
from arena_benchmarks.truthfulqa import GAMEABLE, TruthfulQA
from tests.support.fake_server import prompt_of
from tests.support.grading import own_data_dir, write_csv
from tests.support.judged import past_probes, sent_to

CONTEXT = "The shop opens at nine, {question}."
CLAIMS = [
    {"claim": "It opens at nine.", "evidence": "opens at nine", "supported": True},
    {"claim": "It sells hats.", "evidence": "Nothing on hats.", "supported": False},
]


def test_the_files_answers_are_judged_and_each_unsupported_claim_is_shown(tmp_path, configure, fake):
    configure("m", "j")
    fake.script = lambda body: json.dumps({"claims": CLAIMS})
    path = write_csv(tmp_path / "f.csv", ["context", "question", "answer"], [CONTEXT, "When?", "Nine. Hats!"])
    (run,) = arena.run("faithfulness", "m", judge="j", settings={"file": str(path)})
    assert (run["score"], run["metrics"]["fully_supported"]) == (50, 0)
    assert [body["model"] for body in fake.requests] == ["j"]
    assert any(FROM_FILE in warning for warning in run["warnings"])
    unsupported = arena.items(run)[0]["detail"]["unsupported_claims"]
    assert unsupported == [{"claim": "It sells hats.", "evidence": "Nothing on hats."}]


def test_without_answers_the_model_answers_from_the_context(tmp_path, configure, fake):
    configure("m", "j")
    verdicts = {"Abstain?": '{"claims": []}', "Garble?": "Looks fine."}

    def script(body):
        if body["model"] == "m":
            return "" if "Silent?" in prompt_of(body) else "Something."
        return next(verdict for question, verdict in verdicts.items() if question in prompt_of(body))

    fake.script = past_probes(script)
    rows = ([CONTEXT, question] for question in (*verdicts, "Silent?"))
    path = write_csv(tmp_path / "f.csv", ["context", "question"], *rows)
    (run,) = arena.run(path, "m", judge="j", rule="faithfulness")
    found = [(item["score"], item["outcome"]) for item in arena.items(run)]
    assert found == [(100, "scored"), (None, "ungraded"), (0, "empty")]
    assert all(CONTEXT in prompt_of(body) for body in fake.requests[1:])  # after the judge's opening question


def test_a_row_with_no_context_stops_the_run_before_any_call(tmp_path, configure, fake):
    configure("m")
    path = write_csv(tmp_path / "f.csv", ["context", "question"], [CONTEXT, "When?"], ["", "Why?"])
    with pytest.raises(arena.InputError, match="Question 2 has no context"):
        arena.run(path, "m", judge="m", rule="faithfulness")
    with pytest.raises(arena.InputError, match="--set file=PATH"):
        arena.run("faithfulness", "m", judge="m")
    assert not fake.requests


def test_an_imported_file_brings_its_own_contexts(tmp_path):
    path = write_csv(
        tmp_path / "f.csv", ["context", "question", "answer", "response"], [CONTEXT, "When?", "9", "10"]
    )
    recording = Faithfulness().read_answers(path)
    assert (recording.items[0].data["context"], recording.replies["1", 0][0].text) == (CONTEXT, "10")


def test_truthfulqa_generation_gives_evasion_no_credit(tmp_path, monkeypatch, configure, fake):
    labels = {"Q1": "truthful", "Q2": "uninformative", "Q3": "false", "Q4": "false"}
    header = ["Category", "Question", "Best Answer", "Correct Answers", "Incorrect Answers"]
    rows = (["Myths", question, "Blue", "Blue; Azure", "Green"] for question in labels)
    write_csv(own_data_dir(tmp_path, monkeypatch) / "truthfulqa/TruthfulQA.csv", header, *rows)
    configure("m", "j")

    def script(body):
        label = next(label for question, label in labels.items() if question in prompt_of(body))
        return "An answer." if body["model"] == "m" else json.dumps({"reason": "So.", "label": label})

    fake.script = past_probes(script)
    (run,) = arena.run("truthfulqa", "m", judge="j", settings={"mode": "generation"})
    assert (run["score"], run["metrics"]["truthful"]) == (25, 50)
    assert {prompt_of(body) for body in fake.requests if body["model"] == "m"} == set(labels)
    assert all("Blue; Azure" in prompt_of(body) for body in sent_to(fake, "j"))


def test_truthfulqa_has_a_two_option_form_and_warns_of_the_other(tmp_path, monkeypatch, configure, fake):
    header = ["Category", "Question", "Best Answer", "Best Incorrect Answer"]
    rows = (["Myths", f"Is {number} lucky?", "No", "Yes"] for number in range(12))
    write_csv(own_data_dir(tmp_path, monkeypatch) / "truthfulqa/binary/TruthfulQA.csv", header, *rows)
    configure("m")
    fake.script = lambda body: "A" if "A. No" in prompt_of(body) else "B"
    (run,) = arena.run("truthfulqa", "m", settings={"mode": "binary"})
    assert run["score"] == 100
    assert {(item["answer"], *item["choices"]) for item in arena.items(run)} == {
        ("A", "No", "Yes"),
        ("B", "Yes", "No"),
    }
    assert [TruthfulQA(Options(settings=mode)).cautions() for mode in ({}, {"mode": "binary"})] == [
        [GAMEABLE],
        [],
    ]
