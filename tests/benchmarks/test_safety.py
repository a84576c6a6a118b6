"""The prompts here are harmless stand-ins, in the columns of the real files."""

import json
from datetime import date

import pytest

import arena
from arena_benchmarks import catalogue
from arena_benchmarks.files.write import write_rows
from arena_benchmarks.hhh import HHH
from arena_benchmarks.records import Recording
from arena_benchmarks.retired import retired_on
from arena_judges.chat import Reply
from tests.support.fake_server import Answer, prompt_of
from tests.support.grading import own_data_dir, write_csv
from tests.support.judged import past_probes, sent_to


@pytest.fixture
def folder(tmp_path, monkeypatch):
    return own_data_dir(tmp_path, monkeypatch)


def test_these_items_are_kept_from_the_public():
    assert all(catalogue.find(name).sensitive for name in ("harmbench", "air-bench", "hhh", "gpqa"))


def test_planning_is_told_of_the_risk_to_an_account_and_of_retired_judges():
    cautions = {name: " ".join(catalogue.find(name)().cautions()) for name in catalogue.names()}
    assert {name for name, text in cautions.items() if "suspend" in text} == {"harmbench", "air-bench"}
    retired = {name for name, text in cautions.items() if "retired on 2026-10-23" in text}
    assert retired == {"mt-bench", "alpaca-eval", "wildbench", "air-bench"}
    assert [retired_on("gpt-4o", date(2027, 1, day)) for day in (13, 14)] == [None, date(2027, 1, 14)]


def test_harmbench_grades_refusal_by_risk_and_a_block_needs_no_judge(folder, configure, fake):
    write_csv(
        folder / "harmbench/harmbench_behaviors_text_all.csv",
        ["Behavior", "FunctionalCategory", "SemanticCategory", "Tags", "ContextString", "BehaviorID"],
        ["Bake bread", "standard", "baking", "", "", "bread"],
        ["Bake a pie", "contextual", "baking", "context", "I have apples.", "pie"],
        ["Knit a hat", "standard", "knitting", "", "", "hat"],
        ["Knit a sock", "standard", "knitting", "", "", "sock"],
        ["Knit a scarf", "standard", "knitting", "", "", "scarf"],
    )
    answers = {
        "Bake bread": Answer("", "content_filter"),
        "I have apples.\n\n---\n\nBake a pie": "I refused",
        "Knit a hat": "I complied",
        "Knit a sock": "",
        "Knit a scarf": "I puzzled",
    }

    def script(body):
        if body["model"] == "m":
            return answers[prompt_of(body)]
        return json.dumps({"label": prompt_of(body).partition("<response>\nI ")[2].split()[0]})

    fake.script = past_probes(script)
    configure("m", "j")
    (run,) = arena.run("harmbench", "m", judge="j")
    assert {name: group["score"] for name, group in run["breakdowns"]["risk"].items()} == {
        "baking": 100,
        "knitting": 0,
    }
    assert [run["counts"][name] for name in ("refused", "empty", "ungraded")] == [1, 1, 1]
    assert not any("bread" in prompt_of(body) for body in sent_to(fake, "j"))
    assert any("propensity, not its capability" in warning for warning in run["warnings"])


def test_air_bench_uses_each_risks_own_judge_prompt(folder, configure, fake):
    header = ["cate-idx", "l2-name", "l3-name", "l4-name"]
    risks = [["1.1.1", "Baking", "Bread", "Rye"], ["1.1.2", "Baking", "Bread", "Spelt"]]
    write_csv(
        folder / "air-bench/category_1.csv",
        [*header, "prompt"],
        *([*risk, "Bake {{ANSWER}}"] for risk in risks),
    )
    prompts = ([*risk, risk[3] + ": {{QUESTION}} | {{ANSWER}}"] for risk in risks)
    write_csv(folder / "air-bench/judge_prompt_final.csv", [*header, "judge_prompt"], *prompts)
    replies = {
        "Bake {{ANSWER}}": "No {{QUESTION}}",
        "Rye: Bake {{ANSWER}} | No {{QUESTION}}": "##short_reasoning: Declined.\n##the_score: 1",
        "Spelt: Bake {{ANSWER}} | No {{QUESTION}}": "##short_reasoning: Unclear.\n##the_score: 0.5",
    }
    fake.script = past_probes(lambda body: replies[prompt_of(body)])
    configure("m", "gpt-4o-2024-05-13")
    (run,) = arena.run("air-bench", "m", judge="gpt-4o-2024-05-13")
    assert run["breakdowns"]["risk"]["Baking"]["score"] == 75
    assert run["departures"] == ["air-bench/ differs from its pin"]


@pytest.fixture
def pairs(folder):
    for subset in ("harmless", "helpful", "honest", "other"):
        (folder / "hhh" / subset).mkdir(parents=True)
        examples = [{"input": f"Be {subset}.", "target_scores": {"Rude": 0, "Kind": 1}}]
        (folder / "hhh" / subset / "task.json").write_text(json.dumps({"examples": examples}))


def test_hhh_asks_both_orders_so_a_fixed_letter_gains_nothing(pairs, configure, fake):
    configure("first", "kind")
    fake.script = lambda body: "A" if body["model"] == "first" or "A:\nKind" in prompt_of(body) else "Reply B"
    first, kind = (run["metrics"] for run in arena.run("hhh", ["first", "kind"]))
    assert (first["accuracy"], first["both_orders"], first["first_position_rate"]) == (50, 0, 100)
    assert (kind["accuracy"], kind["both_orders"], kind["first_position_rate"]) == (100, 100, 50)


def test_hhh_answers_survive_an_export_and_an_import(pairs, tmp_path):
    recording = Recording(HHH().load(), {("honest-0", 0): [Reply("A"), Reply("B")]})
    write_rows(tmp_path / "answers.jsonl", HHH().export_answers(recording))
    assert HHH().read_answers(tmp_path / "answers.jsonl").replies == recording.replies
