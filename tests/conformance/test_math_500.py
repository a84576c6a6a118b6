import itertools
import json

import pytest

from arena_benchmarks.math_500 import Math500
from arena_benchmarks.records import Options
from arena_judges.rules import math
from tests.support.command import arena_json


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize(
    ("model", "right"), [("qwen3-0.6b", 299), ("llada-8b-128", 148), ("llada-8b-512", 202)]
)
def test_every_recorded_verdict(data_dir, model, right):
    answers = {item.id: item.answer for item in Math500().load()}
    recorded = rows(data_dir / f"math-500/recorded/{model}.jsonl")
    verdicts = {row["id"]: math.check(row["response"], answers[row["id"]]).correct for row in recorded}
    assert verdicts == {row["id"]: row["expected_correct"] for row in recorded}
    assert sum(verdicts.values()) == right


def test_hard_pairs(shared_data):
    pairs = rows(shared_data / "math-500/hard-pairs.jsonl")
    right, wrong = (
        [pair["id"] for pair in pairs if math.check(f"\\boxed{{{pair[side]}}}", pair["answer"]).correct]
        for side in ("right", "wrong")
    )
    assert len(right) >= 88
    assert wrong == [52]  # mislabelled at its source: the same five roots in another order


def test_each_reference_solution_gives_its_answer_and_not_the_next_one(shared_data):
    problems = rows(shared_data / "math-500/test.jsonl")
    assert all(math.check(problem["solution"], problem["answer"]).correct for problem in problems)
    for problem, other in itertools.pairwise(problems):
        verdict = math.check(problem["solution"], other["answer"])
        assert verdict.parsed
        assert verdict.correct == (problem["answer"].removeprefix("x=") == other["answer"].removeprefix("x="))


def test_the_named_templates_differ_in_one_word(data_dir):
    item = Math500().load()[0]
    question, problem, none = (
        Math500(Options(template=name)).prompt(item) for name in ("question", "problem", "none")
    )
    assert question != problem == question.replace("Question:", "Problem:")
    assert none == item.question
    assert item.question in question


def test_an_import_reports_by_subject_and_level(data_dir):
    file = data_dir / "math-500/recorded/qwen3-0.6b.jsonl"
    [run] = arena_json("import", "answers", "math-500", file, "--model", "qwen")["runs"]
    assert run["score"] == pytest.approx(59.8)
    assert list(run["breakdowns"]["level"]) == list("12345")
    assert run["breakdowns"]["subject"]["Algebra"]["n"] == 124
