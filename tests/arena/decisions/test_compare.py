from pathlib import Path

import pytest

import arena
from arena.decisions import conclusion
from arena_benchmarks import catalogue
from arena_benchmarks.stats.paired import compare_scores
from tests.support.command import arena as command
from tests.support.command import arena_json
from tests.support.fake_server import Fault, prompt_of
from tests.support.quiz import asked_number, grade, knows, write_quiz


def test_the_cheaper_model_case_gives_its_stated_values(cases, monkeypatch):
    folder = cases / "cheaper-model"
    monkeypatch.setenv("ARENA_CONFIG", str(folder / "arena.toml"))
    a, b = (
        arena_json(
            "import", "answers", folder / "questions.csv", folder / f"answers-{name}.jsonl", "--model", name
        )["runs"][0]
        for name in "ab"
    )
    right = {rule: [round(run["metrics"][rule] * 0.48) for run in (a, b)] for rule in ("strict", "tolerant")}
    assert right == {"strict": [40, 47], "tolerant": [46, 48]}

    strict = arena_json("compare", a["id"], b["id"], "--rule", "strict")
    assert (strict["only_a"], strict["only_b"], round(strict["p_value"], 3)) == (1, 8, 0.039)
    assert (strict["difference"], strict["cost_ratio"]) == pytest.approx((700 / 48, 0.15), abs=0.001)

    tolerant = arena.compare(a, b)
    assert (tolerant["p_value"], [item["id"] for item in tolerant["items"]]) == (0.5, ["q18", "q45"])
    assert tolerant["b"]["cost_per_correct_usd"] == pytest.approx(b["cost"]["model_usd"] / 48)
    for words in ("no difference was detected", "The rule changes the conclusion", "these 48 questions"):
        assert words in tolerant["verdict"]
    assert "equal" not in tolerant["verdict"]

    (rescored,) = arena_json("rescore", a["id"], "--rule", "strict")["runs"]
    assert (rescored["score"], rescored["cost"]["model_usd"]) == (
        a["metrics"]["strict"],
        a["cost"]["model_usd"],
    )


def test_one_command_compares_two_models_under_several_templates(configure, fake):
    configure("a", "b")
    fake.script = lambda body: knows(lambda _: body["model"] == "b" or "Problem" in prompt_of(body))(body)
    pair = ("run", write_quiz(), "--model", "a", "--model", "b")
    shown = command(*pair, "--samples", 3)
    assert "b scored higher than a, by 100.0 points" in shown.stdout
    assert "provider's default" in shown.stderr
    Path("mine.txt").write_text("Problem {0}: {question}\r\n", encoding="utf-16")
    table = command(*pair, "--template", "question", "--template", "mine.txt").stdout.partition(
        "Sensitivity"
    )[2]
    assert [line.split()[-1] for line in table.splitlines() if "quiz.csv" in line] == ["100.0", "0.0"]
    assert "Problem {0}: What is 0 doubled?" in map(prompt_of, fake.requests)


def test_two_system_prompts_show_what_the_gain_cost(configure, fake):
    configure("a")
    fake.script = lambda body: "thinking " * 50 + "\n" + knows()(body) if len(body["messages"]) > 1 else "0"
    (plain,), (careful,) = (arena.run(write_quiz(), "a", system=system) for system in (None, "Be careful."))
    found = arena.compare(plain, careful)
    assert found["cost_ratio"] > 3
    assert "more)" in found["verdict"]
    assert "system prompt (default against 'Be careful.')" in found["warnings"][0]


def test_grades_are_compared_by_resampling_and_another_judge_is_named(configure, fake):
    configure("a", "b", "j", "k")
    fake.script = lambda body: (
        grade(8 if "from b" in prompt_of(body) else 5) if body["model"] in "jk" else f"from {body['model']}"
    )
    (a,), (b,) = arena.run(write_quiz(answers=False), "a", judge="j"), arena.run("quiz.csv", "b", judge="k")
    found = arena.compare(a, b)
    assert (found["difference"], found["test"], found["p_value"] < 0.01) == (3, "paired resampling", True)
    assert "judge (j against k)" in found["warnings"][0]


def test_equal_ids_of_different_questions_are_not_paired(configure, fake):
    configure("a")
    fake.script = knows()
    Path("other.csv").write_text("id,question,answer\nq0,What is 70 doubled?,140\n")
    with pytest.raises(arena.InputError, match="no scored question in common"):
        arena.compare(arena.run(write_quiz(), "a")[0], arena.run("other.csv", "a")[0])


def test_rescoring_cannot_make_an_incomplete_run_look_complete(configure, fake):
    configure("a")
    fake.script = lambda body: (
        Fault(400, "No.") if asked_number(body) == 3 else f"So \\boxed{{{knows()(body)}}}."
    )
    (run,) = arena.run(write_quiz(), "a")
    fake.reset()
    (rescored,) = arena_json("rescore", run["id"], "--rule", "math", status=1)["runs"]
    assert (rescored["status"], rescored["score"], rescored["counts"]["failed"], fake.count) == (
        "incomplete",
        100,
        1,
        0,
    )


def test_rescoring_keeps_what_a_provider_left_out(configure, fake):
    configure("a", provider="anthropic")
    (run,) = arena.run(write_quiz(2), "a")
    (rescored,) = arena_json("rescore", run["id"], "--rule", "strict")["runs"]
    assert "a provider left out temperature" in rescored["departures"]


def test_a_rule_that_reads_neither_run_does_not_change_the_conclusion(configure, fake):
    configure("a", "b", price=None)
    answers = {item.question: item.answer for item in catalogue.find("starter")().load()}

    def script(body):
        answer = next(answer for question, answer in answers.items() if question in prompt_of(body))
        return f"So \\boxed{{{answer if body['model'] == 'b' or len(prompt_of(body)) % 2 else 0.5}}}."

    fake.script = script
    found = arena.compare(*arena.run("starter", ["a", "b"]))
    assert ([each["rule"] for each in found["rules"]], found["p_value"] < 0.05) == (["math"], True)
    assert "changes the conclusion" not in found["verdict"]
    assert {item["extracted_a"] for item in found["items"]} == {"0.5"}
    assert "The price of a is unknown" in " ".join(found["warnings"])


def test_a_verdict_shows_a_tiny_cost_ratio_and_an_interval_that_includes_zero():
    found = compare_scores(dict.fromkeys("abcdefgh", 6), dict.fromkeys("abcdefgh", 7), (1, 10))
    verdict = conclusion.overall({"": found}, ("a", "b"), 1.0, 0.004)
    assert "interval still includes 0" in verdict
    assert "0.004 times" in verdict
