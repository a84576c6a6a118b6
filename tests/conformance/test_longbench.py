import asyncio
import json
import shutil
import zipfile

import pytest

import arena
from arena.models.cut_prompts import PADDING
from arena_benchmarks.errors import InputError
from arena_benchmarks.longbench import LongBench
from arena_benchmarks.records import Attempt, Grade, Item, Options, Result
from arena_judges.chat import Reply
from tests.support.fake_server import prompt_of


def test_a_model_that_gives_the_references_scores_100(data_dir, configure, fake):
    configure("a")
    items = {item.data["prompt"]: item for item in LongBench().load()}
    fake.script = lambda body: items[prompt_of(body).removeprefix(PADDING)].answer
    [run] = arena.run("longbench", "a", limit=9)
    assert run["metrics"] == pytest.approx({"score": 100, "english": 100, "chinese": 100})
    asked = [body for body in fake.requests if not prompt_of(body).startswith(PADDING)]
    assert {body.get("max_tokens") or body["max_completion_tokens"] for body in asked} == {32, 64, 512}
    assert "only 3 of the 21 tasks were scored" in run["departures"]


def test_a_prompt_over_the_limit_is_no_miss(data_dir, configure, fake):
    configure("a")
    fake.context = 100
    [run] = arena.run("longbench", "a", limit=3, settings={"tasks": "multi_news"})
    assert (run["status"], run["score"], run["counts"]["ungraded"]) == ("done", None, 3)
    assert any("over the context limit" in warning for warning in run["warnings"])


def test_categories_weigh_the_same_and_code_counts_in_both_languages():
    scores = [("qasper", 10), ("qasper", 30), ("narrativeqa", 40), ("lcc", 90), ("vcsum", 0)]
    results = [Result(str(at), Grade(score), tags={"task": task}) for at, (task, score) in enumerate(scores)]
    assert LongBench().aggregate(results).metrics == pytest.approx(
        {"score": 40, "english": 60, "chinese": 45}
    )


def test_a_few_shot_task_is_graded_on_its_first_line_and_its_best_reference():
    item = Item("1", "?", tags={"task": "triviaqa"}, data={"answers": ["NYC", "New York"]})
    assert asyncio.run(LongBench().grade(Attempt(item, [Reply("\nNew York\nQuestion: more")]))).score == 100


def test_tasks_are_read_from_the_published_archive(shared_data, tmp_path, monkeypatch):
    shutil.copytree(shared_data / "longbench/config", tmp_path / "longbench/config")
    with zipfile.ZipFile(tmp_path / "longbench/data.zip", "w") as archive:
        archive.write(shared_data / "longbench/data/multi_news.jsonl", "data/multi_news.jsonl")
    monkeypatch.setenv("ARENA_DATA_DIR", str(tmp_path))
    assert len(LongBench(Options(settings={"tasks": "multi_news"})).load()) == 20
    with pytest.raises(InputError, match=r"does not hold data/lcc\.jsonl"):
        LongBench(Options(settings={"tasks": "lcc"})).load()


def test_the_authors_predictions_are_joined_in_any_order(data_dir, tmp_path):
    lines = (data_dir / "longbench/data/passage_retrieval_zh.jsonl").read_text().split("\n")
    rows = [json.loads(line) for line in lines if line]
    path = tmp_path / "passage_retrieval_zh.jsonl"
    predictions = [{"pred": row["_id"], "answers": row["answers"], "length": row["length"]} for row in rows]
    path.write_text("\n".join(map(json.dumps, reversed(predictions))))
    recording = LongBench().read_answers(path)
    assert [recording.replies[item.id, 0][0].text for item in recording.items] == [row["_id"] for row in rows]
    with pytest.raises(InputError, match=r"row 1|line 1"):
        LongBench().read_answers(path.rename(tmp_path / "multi_news.jsonl"))
