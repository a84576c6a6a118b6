import json
import zipfile
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import arena
from arena_benchmarks.c_eval import CEval
from arena_benchmarks.errors import InputError
from arena_benchmarks.gpqa import GPQA
from arena_benchmarks.mmlu import MMLU
from arena_benchmarks.mmlu_pro import MMLUPro
from arena_benchmarks.records import Options
from tests.support.fake_server import Answer, prompt_of
from tests.support.grading import grade_recording, own_data_dir, write_csv

OPTIONS = ["None", "NA", "", "007"]
SUBJECTS = {"astronomy": "AAA", "world_religions": "B"}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    return own_data_dir(tmp_path, monkeypatch)


@pytest.fixture
def small_mmlu(folder):
    for subject, keys in SUBJECTS.items():
        rows = ([f"{subject} {at}?", *OPTIONS, key] for at, key in enumerate(keys))
        write_csv(folder / f"mmlu/test/{subject}_test.csv", *rows)
        write_csv(folder / f"mmlu/dev/{subject}_dev.csv", ["Example {subject}?", *"wxyz", "C"])
    return folder


def write_parquet(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.Table.from_pylist(rows), path)


def test_mmlu_asks_five_shot_and_reports_both_averages(small_mmlu, configure, fake):
    configure("m")
    fake.script = lambda body: " A"
    (run,) = arena.run("mmlu", "m")
    assert (run["metrics"]["micro"], run["metrics"]["macro"]) == (75, 50)
    assert {name: group["score"] for name, group in run["breakdowns"]["group"].items()} == {
        "STEM": 100,
        "Humanities": 0,
    }
    assert "mmlu/test/ differs from its pin" in run["departures"]
    assert (
        "The following are multiple choice questions (with answers) about world religions.\n\n"
        "Example {subject}?\nA. w\nB. x\nC. y\nD. z\nAnswer: C\n\n"
        "world_religions 0?\nA. None\nB. NA\nC. \nD. 007\nAnswer:"
    ) in map(prompt_of, fake.requests)


def test_log_probabilities_decide_and_one_token_is_no_truncation(small_mmlu, configure, fake):
    configure("m")
    logprobs = {"The": -0.5, "A": -1.8, " B": -2.0, "B": -2.0}
    fake.script = lambda body: Answer("The", "length", logprobs=logprobs)
    (run,) = arena.run("mmlu", "m", settings={"by": "logprobs"})
    assert (run["score"], run["counts"]["truncated"]) == (25, 0)
    assert {item["extracted"] for item in arena.items(run)} == {"B"}


def test_a_server_without_log_probabilities_is_said_to_be_so(small_mmlu, configure, fake):
    configure("m")
    fake.script = lambda body: Answer("A")
    (run,) = arena.run("mmlu", "m", settings={"by": "logprobs"})
    assert (run["status"], run["score"]) == ("failed", None)
    assert "no log-probabilities" in run["error"]


def test_chain_of_thought_has_no_examples_and_no_first_token(small_mmlu):
    mmlu = MMLU(Options(template="cot"))
    prompt = mmlu.prompt(mmlu.load()[0])
    assert prompt.startswith("astronomy 0?") and "step by step" in prompt
    with pytest.raises(InputError, match="first token"):
        MMLU(Options(template="cot", settings={"by": "logprobs"}))


def test_examples_are_not_stored_and_a_worker_with_others_stops(small_mmlu):
    item = MMLU().load()[0]
    assert "Example" not in repr(item) and "Example" in MMLU().prompt(item)
    write_csv(small_mmlu / "mmlu/dev/astronomy_dev.csv", ["Another?", *"wxyz", "C"])
    with pytest.raises(InputError, match="same ARENA_DATA_DIR"):
        MMLU().prompt(item)


def test_the_hubs_parquet_gives_the_same_items_as_the_csv_files(small_mmlu):
    from_csv = MMLU().load()
    for path in small_mmlu.rglob("*.csv"):
        path.unlink()
    test = [
        {"question": f"{subject} {at}?", "subject": subject, "choices": OPTIONS, "answer": "AB".index(key)}
        for subject, keys in SUBJECTS.items()
        for at, key in enumerate(keys)
    ]
    dev = [
        {"question": "Example {subject}?", "subject": s, "choices": list("wxyz"), "answer": 2}
        for s in SUBJECTS
    ]
    write_parquet(small_mmlu / "mmlu/all/test-00000-of-00001.parquet", test)
    write_parquet(small_mmlu / "mmlu/all/dev-00000-of-00001.parquet", dev)
    assert MMLU().load() == from_csv


def test_a_bad_mmlu_row_is_named(small_mmlu):
    write_csv(small_mmlu / "mmlu/test/astronomy_test.csv", ["Q", *"wxyz", "A"], ["Q", *"wxyz", "E"])
    with pytest.raises(InputError, match=r"astronomy_test\.csv, row 2"):
        MMLU().load()


def test_c_eval_reads_the_hubs_parquet_and_asks_in_chinese(folder):
    row = {"id": 0, "question": "一加一？", "A": "1", "B": "2", "C": "3", "D": "4", "answer": "B"}
    for split in ("val", "dev"):
        write_parquet(folder / f"c-eval/logic/{split}-00000-of-00001.parquet", [row])
    (folder / "c-eval/subject_mapping.json").write_text(
        json.dumps({"logic": ["Logic", "逻辑学", "Humanities"]})
    )
    (item,) = CEval().load()
    prompt = CEval().prompt(item)
    assert item.id == "logic-0" and "逻辑学" in prompt
    assert prompt.endswith("D. 4\n答案：B\n\n一加一？\nA. 1\nB. 2\nC. 3\nD. 4\n答案：")


def test_gpqa_is_shuffled_the_same_way_under_every_seed(tmp_path):
    header = [
        "Question",
        "Correct Answer",
        *(f"Incorrect Answer {n}" for n in (1, 2, 3)),
        "High-level domain",
    ]
    path = write_csv(
        tmp_path / "gpqa.csv", header, *([f"Q{n}", "yes\n", *"xyz", "Physics"] for n in range(200))
    )
    items, again = (GPQA(Options(seed=seed, settings={"file": str(path)})).load() for seed in (0, 1))
    assert items == again
    assert {item.choices["ABCD".index(item.answer)] for item in items} == {"yes"}
    assert sorted(Counter(item.answer for item in items).values())[-4] > 35


def pro_row(number, **more):
    options = ["x", "y", "z", "N/A"]
    return {
        "question_id": number,
        "question": f"Q{number}",
        "options": options,
        "answer": "B",
        "category": "law",
    } | more


def test_mmlu_pro_shows_worked_examples_of_the_same_subject(folder, configure, fake):
    worked = [
        pro_row(8, cot_content="A: Think. The answer is (B)."),
        pro_row(9, category="math", cot_content="No"),
    ]
    write_parquet(folder / "mmlu-pro/validation-00000-of-00001.parquet", worked)
    write_parquet(folder / "mmlu-pro/test-00000-of-00001.parquet", [pro_row(1)])
    configure("m")
    fake.script = lambda body: "The answer is (A). No: the answer is (B)."
    (run,) = arena.run("mmlu-pro", "m")
    assert (run["score"], run["metrics"]["choice"]) == (0, 100)
    assert prompt_of(fake.requests[0]).endswith(
        "\n\nQuestion: Q8\nA. x\nB. y\nC. z\nAnswer: Think. The answer is (B).\n\n"
        "Question: Q1\nA. x\nB. y\nC. z\nAnswer:"
    )


def test_mmlu_pro_imports_a_zip_alone_and_never_takes_its_guesses(tmp_path):
    rows = [
        pro_row(1, pred="B", model_outputs="The answer is (B)."),
        pro_row(2, pred="B", model_outputs="Hmm"),
    ]
    with zipfile.ZipFile(tmp_path / "outputs.zip", "w") as archive:
        archive.writestr("outputs.json", json.dumps(rows))
    pro = MMLUPro()
    summary = pro.aggregate(grade_recording(pro, pro.read_answers(tmp_path / "outputs.zip")))
    assert summary.headline.score == 50 and "costs 50.00 points" in summary.warnings[0]
    (tmp_path / "cut.zip").write_bytes((tmp_path / "outputs.zip").read_bytes()[:80])
    with pytest.raises(InputError, match=r"Cannot read cut\.zip"):
        pro.read_answers(tmp_path / "cut.zip")
