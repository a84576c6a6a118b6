import re
from pathlib import Path

import pytest

import arena
from arena.decisions import conclusion
from arena.decisions.leader import leader
from arena.runs import unanswered, words
from arena.runs.queries import get_run
from arena.wording import dollars
from arena_benchmarks import catalogue
from tests.support.command import arena as command
from tests.support.command import arena_json
from tests.support.evidence import do_sums, write_sums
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
    assert tolerant["conclusion"] == (
        "Not known yet whether b is better or worse than a: it is 4.2 points ahead (95% interval 4.8 behind "
        f"to 14.3 ahead), at 0.15 times the cost ({dollars(a['cost']['model_usd'] * 0.85)} less); "
        f"about 180 more questions ({dollars(a['cost']['model_usd'] * 1.15 / 48 * 180)}) would settle it."
    )
    assert "The rule changes the conclusion. Under strict: b is better" in tolerant["warnings"][0]
    assert [arena.compare(a, b, margin=m)["decision"] for m in (4, 5)] == ["undecided", "not_worse"]
    shown = command(
        "compare", b["id"], a["id"], "--rule", "strict", "--margin", 0.5, "--html", "c.html"
    ).stdout
    assert shown.startswith(
        "a is worse than b by more than 0.5 points: it is 14.6 points behind (95% interval 0.6"
    )
    assert (
        f"<h1>a against b on questions.csv: rule strict, margin 0.5, run {b['id']}"
        in Path("c.html").read_text()
    )
    assert "0 or more" in command("compare", a["id"], b["id"], "--margin", "nan", status=2).stderr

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
    assert "b is better than a: it is 100.0 points ahead" in shown.stdout
    assert "provider's default" not in shown.stderr  # neither has thought
    Path("mine.txt").write_text("Problem {0}: {question}\r\n", encoding="utf-16")
    shown = command(*pair, "--template", "question", "--template", "mine.txt").stdout
    table = shown.partition("Sensitivity")[2].partition("quiz.csv: accuracy")[0]
    assert [line.split()[-1] for line in table.splitlines() if "quiz.csv" in line] == ["100.0", "0.0"]
    assert "Problem {0}: What is 0 doubled?" in map(prompt_of, fake.requests)


def test_two_system_prompts_show_what_the_gain_cost(configure, fake):
    configure("a")
    fake.script = lambda body: "thinking " * 50 + "\n" + knows()(body) if len(body["messages"]) > 1 else "0"
    (plain,), (careful,) = (arena.run(write_quiz(), "a", system=system) for system in (None, "Be careful."))
    found = arena.compare(plain, careful)
    assert found["cost_ratio"] > 3
    assert "more)" in found["verdict"]
    assert "system prompt (default against 'Be careful.')" in str(found["warnings"])


def test_grades_are_compared_by_resampling_and_another_judge_is_named(configure, fake):
    configure("a", "b", "j", "k")
    fake.script = lambda body: (
        grade(8 if "from b" in prompt_of(body) else 5) if body["model"] in "jk" else f"from {body['model']}"
    )
    (a,), (b,) = arena.run(write_quiz(answers=False), "a", judge="j"), arena.run("quiz.csv", "b", judge="k")
    found = arena.compare(a, b)
    assert (found["difference"], found["test"], found["p_value"] < 0.01) == (3, "paired resampling", True)
    assert found["conclusion"].startswith("The judge differs, so this does not rank the models")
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
    configure("a", provider="anthropic", model="claude-sonnet-5")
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
    rules = [each["rule"] for each in found["rules"]]
    assert (rules[0], "strict" in rules, found["p_value"] < 0.05) == ("math", False, True)
    assert "changes the conclusion" not in str(found["warnings"])
    assert {item["extracted_a"] for item in found["items"]} == {"0.5"}
    assert "The price of a is unknown" in " ".join(found["warnings"])


def test_a_tiny_cost_ratio_does_not_read_as_free():
    assert "0.004 times" in conclusion.price(1.0, 0.004)


@pytest.mark.parametrize("rule", [None, "strict", "math"])
def test_a_corrected_key_is_used_for_both_runs(configure, fake, rule):
    configure("a", "b")
    fake.script = knows()
    right = Path(write_quiz(4)).read_text()
    Path("quiz.csv").write_text(right.replace("doubled?,6", "doubled?,7"))
    (a,) = arena.run("quiz.csv", "a")
    Path("quiz.csv").write_text(right)
    (b,) = arena.run("quiz.csv", "b")
    (rescored,) = arena_json("rescore", a["id"], "--rule", "strict")["runs"]
    assert (a["score"], b["score"]) == (75, 100)
    for pair in ((a, b), (b, rescored)):
        found = arena.compare(*pair, rule=rule)
        assert (found["score_a"], found["score_b"], found["n"], found["items"]) == (100, 100, 4, [])
        assert f"id q3. The newer key, that of run {b['id']}" in found["warnings"][0]
        assert "questions (" not in str(found["warnings"])


def test_an_edited_rubric_is_named_and_ranks_no_model(configure, fake):
    configure("c3", "j")
    fake.script = lambda body: (
        grade(9 if "Lenient" in prompt_of(body) else 4) if body["model"] == "j" else "Hi"
    )
    runs = []
    for rubric in ("Harsh", "Lenient"):
        Path("open.csv").write_text("question,rubric\n" + "".join(f"Say {n},{rubric}\n" for n in range(8)))
        runs += arena.run("open.csv", "c3", judge="j")
    found = arena.compare(*runs)
    assert found["conclusion"].startswith("The rubric differs")
    assert not re.search(r"\bc3\b", found["conclusion"])  # as a word, since a run's random id may hold it
    assert found["warnings"] == ["The runs differ in more than the model: rubric."]


@pytest.mark.parametrize(("empty", "reversible"), [(1, False), (20, True)])
def test_replies_that_are_no_answer_may_reverse_a_comparison(configure, fake, empty, reversible):
    service = configure("a", "b")

    def script(body):
        if body["model"] == "a" or asked_number(body) >= 20:
            return knows()(body)
        return "" if asked_number(body) < empty else "-1"

    fake.script = script
    a, b = arena.run(write_quiz(25), ["a", "b"], max_tokens=50)
    found = arena.compare(a, b)
    assert (found["decision"], found["reversible"]) == ("worse", reversible)
    assert ("could reverse this" in found["conclusion"]) == reversible
    runs = [get_run(service, view["id"]) for view in (a, b)]
    assert ("could reverse this" in leader(service, runs).conclusion) == reversible
    line = unanswered.first_line(service, runs[1], b["counts"])
    if reversible:
        assert "(20 empty): if those were right, its score would be 100.0, not 20.0" in line
        assert "--max-tokens 200" in line and words.first_line(b | {"warnings": [line]}) == line
    else:
        assert line is None


def test_the_leader_is_corrected_for_the_number_of_comparisons(configure, fake):
    service, fake.script = configure("knows-40", "knows-39", "knows-34", "knows-9"), do_sums
    best, near, behind, weak = (
        get_run(service, view["id"])
        for view in arena.run(write_sums(), ["knows-40", "knows-39", "knows-34", "knows-9"])
    )
    assert leader(service, [behind, best]).figures["winner"] == "knows-40"  # p = 0.031
    found = leader(service, [weak, behind, best]).figures
    assert (found["winner"], found["contenders"]) == (None, ["knows-40", "knows-34"])
    assert leader(service, [weak, near, best], 20).figures["good_enough"] == ["knows-40", "knows-39"]


@pytest.mark.parametrize(
    ("changed", "key", "differs"),
    [
        ("old", 'revision = "2"', "baseline's version"),
        ("judge", 'revision = "2"', "judge's settings"),
        ("judge", "max_model_len = 9000", None),
    ],
)
def test_a_judge_or_baseline_that_changed_behind_its_name_ranks_nothing(
    configure, home, changed, key, differs
):
    configure("a", "b", "old", "judge")
    options = {"judge": "judge", "baseline": "old"}
    (first,) = arena.run(write_quiz(2, answers=False), "a", **options)
    arena.export_run(first, "first.json")
    arena.delete(first)
    arena.import_run("first.json")
    settings, table = home / "arena.toml", f'[models."{changed}"]'
    settings.write_text(settings.read_text().replace(table, f"{table}\n{key}"))
    (second,) = arena.run("quiz.csv", "b", **options)
    assert arena.compare(first, second)["grading_differs"] == [differs] * bool(differs)
