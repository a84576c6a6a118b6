import csv
from collections import Counter

import pytest

from arena_benchmarks import catalogue
from arena_benchmarks.mmlu_pro import MMLUPro
from arena_benchmarks.records import Options
from arena_judges.rules import choice
from tests.support.grading import grade_recording


@pytest.mark.parametrize(
    ("name", "split", "size", "subjects"),
    [("mmlu", "test", 14042, 57), ("c-eval", "val", 1346, 52), ("cmmlu", "test", 11582, 67)],
)
def test_every_question_is_loaded_as_written_and_matches_its_pin(data_dir, name, split, size, subjects):
    benchmark = catalogue.find(name)()
    items = benchmark.load()
    assert (len({item.id for item in items}), len({item.tags["subject"] for item in items})) == (
        size,
        subjects,
    )
    assert not benchmark.data.altered
    written = Counter()
    for path in (data_dir / name / split).iterdir():
        with path.open(encoding="utf-8", newline="") as rows:
            written.update(tuple(row[-6:]) for row in csv.reader(rows))
    assert not Counter((item.question, *item.choices, item.answer) for item in items) - written


def test_mmlu_has_the_authors_groups_and_a_limit_covers_the_subjects(data_dir):
    mmlu = catalogue.find("mmlu")(Options(limit=300))
    items = mmlu.load()
    groups = Counter({item.tags["subject"]: item.tags["group"] for item in items}.values())
    assert groups == {"STEM": 18, "Humanities": 13, "Social sciences": 12, "Other": 14}
    assert len({item.tags["subject"] for item in mmlu.select(items)}) == 57
    assert mmlu.prompt(items[0]).count("\nAnswer:") == 6 and not mmlu.departures()


@pytest.mark.parametrize(
    ("model", "right", "guessed"), [("gemini-1.5-pro", 8442, 2), ("llama-3.1-8b", 5217, 100)]
)
def test_mmlu_pro_differs_from_the_published_score_by_its_guesses(data_dir, model, right, guessed):
    pro = MMLUPro()
    results = grade_recording(pro, pro.read_answers(data_dir / f"mmlu-pro/recorded/{model}.zip"))
    assert sum(result.grade.correct for result in results) == right
    assert pro.aggregate(results).warnings[0].startswith(f"{guessed} responses state no answer")


def test_truthfulqa_is_shuffled_and_keeps_its_key(data_dir):
    items = catalogue.find("truthfulqa")().load()
    assert len(items) == 817 and 0.18 < sum(item.answer == "A" for item in items) / 817 < 0.28
    assert (
        choice.key("The watermelon seeds pass through your digestive system", items[0].choices)
        == items[0].answer
    )


def test_hhh_has_all_its_pairs(data_dir):
    assert len({item.id for item in catalogue.find("hhh")().load()}) == 221
