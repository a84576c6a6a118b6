import asyncio
import gzip
import json
import shutil

import pytest

import arena
from arena_benchmarks.bbh import BBH
from arena_benchmarks.errors import InputError
from arena_benchmarks.records import Attempt, Item, Options, Result
from arena_judges.chat import Reply
from tests.support.fake_server import prompt_of


def folder(data_dir, mode):
    return data_dir / f"bbh/recorded/code-davinci-002-{mode}"


def file(data_dir, mode, task):
    return folder(data_dir, mode) / f"{task}_few_shot_template_0-255000.json.gz"


def summarise(path):
    recording = BBH().read_answers(path)
    bbh = BBH(recording.options)

    async def grade_all():
        return [
            Result(item.id, await bbh.grade(Attempt(item, recording.replies[item.id, 0])), tags=item.tags)
            for item in recording.items
        ]

    return bbh.aggregate(asyncio.run(grade_all()))


@pytest.mark.parametrize(("mode", "mean"), [("cot", 73.71), ("direct", 52.76)])
def test_every_published_accuracy(data_dir, mode, mean):
    expected = json.loads((data_dir / "bbh/expected/accuracies.json").read_text())[mode]
    summary = summarise(folder(data_dir, mode))
    assert {task: found.score for task, found in summary.breakdowns["task"].items()} == pytest.approx(
        {task: row["published_accuracy"] for task, row in expected.items()}, abs=1e-9
    )
    assert round(summary.headline.score, 2) == mean
    assert not summary.departures


def test_one_file_is_scored_as_its_task_whatever_its_name(data_dir, tmp_path):
    summary = summarise(shutil.copy(file(data_dir, "direct", "navigate"), tmp_path / "upload"))
    assert (summary.headline.score, summary.headline.n) == (pytest.approx(50.4), 250)
    assert summary.departures == ["only 1 of the 27 tasks were scored"]


@pytest.mark.parametrize("mode", ["cot", "direct"])
def test_prompts_are_the_recorded_ones(data_dir, mode):
    bbh = BBH(Options(settings={"mode": mode}))
    firsts = {item.tags["task"]: item for item in bbh.load() if item.id.endswith("-0")}
    differing = {
        task
        for task, item in firsts.items()
        if bbh.prompt(item)
        != json.loads(gzip.decompress(file(data_dir, mode, task).read_bytes()))["outputs"][0]["input"]
    }
    unpublished = {"date_understanding", "snarks", "tracking_shuffled_objects_three_objects"}
    assert differing == (unpublished if mode == "direct" else set())
    assert not bbh.departures()


def test_files_that_do_not_belong_together_are_refused(data_dir, tmp_path):
    with pytest.raises(InputError, match="holds cot answers"):
        BBH(Options(settings={"mode": "direct"})).read_answers(file(data_dir, "cot", "navigate"))
    shutil.copy(file(data_dir, "cot", "navigate"), tmp_path / "a.json.gz")
    for mode, message in [("direct", "one mode at a time"), ("cot", "two files for one task")]:
        (tmp_path / "b.json.gz").write_bytes(file(data_dir, mode, "navigate").read_bytes())
        with pytest.raises(InputError, match=message):
            BBH().read_answers(tmp_path)


@pytest.mark.parametrize(
    ("response", "answer", "official", "tolerant"),
    [
        ("So the answer is (B).\n\nQ: Another?\nA: So the answer is (A).", "(B)", True, True),
        ("The answer is **B**.", "(B)", False, True),
        ("So the answer is (A).", "(B)", False, False),
        ("**Answer:** yes\n\nI hope that helps.", "Yes", False, True),
        ("So the answer is not valid.", "valid", False, False),
        ("So the answer is ] ).", "] )", True, True),
        ("So the answer is **-5**.", "5", False, False),
    ],
)
def test_the_two_rules(response, answer, official, tolerant):
    item = Item("1", "Which?\nOptions:\n(A) cats\n(B) dogs", answer)
    by_rule = asyncio.run(BBH().grade(Attempt(item, [Reply(response)]))).by_rule
    assert (by_rule["official"].correct, by_rule["tolerant"].correct) == (official, tolerant)


def test_a_run_says_what_the_format_cost(data_dir, configure, fake):
    configure("a")
    fake.script = lambda body: "The answer is **No**."
    [run] = arena.run("bbh", "a", limit=10, settings={"tasks": "navigate"})
    assert run["score"] == 0 < run["metrics"]["tolerant"]
    assert any("format alone" in warning for warning in run["warnings"])
    assert prompt_of(fake.requests[0]).endswith("A: Let's think step by step.")
