"""A judge against the recorded verdicts of a retired one: replaying them, or with known noise and bias."""

import gzip
import json
import random
import re

import numpy as np
import pytest

import arena
from arena.errors import InputError
from arena.jobs.follow import finish_jobs
from arena_benchmarks.official_verdicts import OFFICIAL_VERDICTS
from arena_benchmarks.stats.leaning import leaning
from tests.support.fake_server import Answer, prompt_of
from tests.support.judged import (
    by_model,
    command,
    one_run,
    sent_to,
    wild_task,
    write,
    write_alpaca_eval,
    write_wildbench,
)

AGAINST = ("report", "judge", "--against", "official", "--benchmark")
MODELS = {"best": 8, "good": 6, "poor": 3}


def stand_in(benchmark, *more, judge="j", status=0):
    report = command(*AGAINST, benchmark, "--judge", judge, *more, status=status)
    return report, report["judges"][0]


def within(value, bounds):
    return bounds[0] <= value <= bounds[1]


@pytest.fixture
def folder(home, tmp_path, monkeypatch):
    (folder := tmp_path / "data").mkdir()
    monkeypatch.setenv("ARENA_DATA_DIR", str(folder))
    return folder


@pytest.fixture
def wildbench(folder, configure, fake, monkeypatch):
    """Each answer holds its official grade, which `j` repeats and `upside-down` turns round."""
    write_wildbench(folder, [wild_task(f"t{n}", "Math") for n in range(24)])
    files = OFFICIAL_VERDICTS["wildbench"][:3]
    monkeypatch.setitem(OFFICIAL_VERDICTS, "wildbench", files)
    draw = random.Random(0)
    for file, (model, usual) in zip(files, MODELS.items(), strict=True):
        rows = [
            {"session_id": f"t{n}", "model_test": model, "score": str(grade := usual + n % 2)}
            | {"model_output": f"worth {grade} " + "x" * draw.randrange(50)}
            for n in range(24)
        ]
        write(folder / file.path, rows)

    def graded(change):
        return lambda body: json.dumps({"score": change(int(re.search(r"worth (\d+)", prompt_of(body))[1]))})

    fake.script = by_model(j=graded(int), upside=graded(lambda grade: 11 - grade), new="worth 5")
    configure("j", "upside", "new", '[judges.own]\nmodel = "j"\nrubric = "Grade."\nscale = "0-20"')


def test_replaying_the_recorded_grades_of_mt_bench(data_dir, configure, fake):
    recorded = {}
    for file in OFFICIAL_VERDICTS["mt-bench"]:
        with gzip.open(data_dir / f"{file.path}.gz") as rows:
            recorded |= {row["user_prompt"]: row["judgment"] for row in map(json.loads, rows)}
    fake.script = lambda body: recorded[prompt_of(body)]  # so each prompt is the official one, to the letter
    configure("j")
    report, found = stand_in("mt-bench", "--limit", 20)
    assert (found["answers"], found["agreement"], found["kappa"], found["leniency"]) == (160, 1, 1, 0)
    assert (found["length_bias"], found["side_bias"], report["warnings"]) == (0, None, [])
    assert all(row["score"] == row["official"] for row in found["models"])
    published = {row["model"]: row["published"] for row in found["models"]}
    assert (published["martian"], published["unify"]) == pytest.approx((8.3125, 8.757862))
    assert found["order"]["kept"] == found["order"]["kept_by_official"] and not report["examples"]
    assert found["usd_per_run"] == pytest.approx(found["cost_usd"]) and found["cost_usd"] > 0


def test_a_judge_with_known_noise_and_a_known_side_on_alpaca_eval(folder, configure, fake, monkeypatch):
    write_alpaca_eval(folder)
    items = [{"instruction": f"Say {n}.", "output": "base " * 9} for n in range(100)]
    write(folder / "alpaca-eval/alpaca_eval_gpt4_baseline.json", items)
    monkeypatch.setitem(OFFICIAL_VERDICTS, "alpaca-eval", files := OFFICIAL_VERDICTS["alpaca-eval"][:2])
    draw = random.Random(0)
    for file, share in zip(files, (0.7, 0.3), strict=True):
        rows = [
            {"instruction": item["instruction"], "output_1": item["output"], "generator_2": f"m{share}"}
            | {
                "preference": 1 + (won := draw.random() < share),
                "output_2": f"{won}{'.' * draw.randrange(90)}",
            }
            for item in items
        ]
        write(folder / file.path, rows)

    def judge(body):
        """Picks the first answer blindly three times in ten, and else errs once in ten."""
        prompt = prompt_of(body)
        luck = random.Random(prompt).random
        first = luck() < 0.3 or (("m=(True" in prompt or "M=(False" in prompt) != (luck() < 0.1))
        return Answer("m", logprobs={"m": -9 * (not first), "M": -9 * first})

    fake.script = judge
    configure("j")
    report, found = stand_in("alpaca-eval")
    assert found["comparisons"] == 200 and within(0.3 * 0.5 + 0.7 * 0.9, found["agreement_interval"])
    assert within(0.3, found["side_bias_interval"]) and within(0, found["length_bias_interval"])
    assert "it favours the answer shown first more than that judge did." in report["conclusion"]
    assert (found["order"]["kept"], found["metric"]) == (1, "lc_win_rate")


def test_a_later_run_stands_among_the_models_that_its_judge_graded(wildbench, configure, fake):
    early = one_run("run", "wildbench", "--model", "new", "--judge", "j")
    assert early["among_published"] is None
    _, found = stand_in("wildbench")
    assert [(row["model"], row["score"]) for row in found["models"]] == [
        ("best", 70),
        ("good", 30),
        ("poor", -30),
    ]
    run = one_run("show", early["id"])
    placed = run["among_published"]
    assert [(row["model"], row["published"]) for row in placed["models"]][1:3] == [
        ("good", 30),
        ("new", None),
    ]
    assert (placed["rank"], run["official"]) == (3, False) and "not official" in placed["conclusion"]

    assert one_run("run", "wildbench", "--model", "new", "--judge", "upside")["among_published"] is None
    assert (
        one_run("run", "wildbench", "--model", "new", "--judge", "j", "--judge", "upside")["among_published"]
        is None
    )
    configure("j", "new", revision="2")
    assert one_run("run", "wildbench", "--model", "new", "--judge", "j")["among_published"] is None


def test_a_judge_that_turns_the_order_round_and_one_with_a_scale_of_its_own(wildbench):
    report, found = stand_in("wildbench", judge="upside")
    assert (found["agreement"], found["order"]["kept"], found["order"]["kendall"]) == (0, 0, -1)
    assert ["best", "poor"] in found["order"]["reversed"] and "not known to be a stand-in" in report[
        "conclusion"
    ]
    assert report["examples"][0]["texts"]["Answer"].startswith("worth")
    _, found = stand_in("wildbench", judge="own")
    assert (found["agreement"], found["leniency"], found["models"][0]["score"]) == (1, None, 8.5)
    assert one_run("run", "wildbench", "--model", "new", "--judge", "own")["among_published"]["rank"] == 3
    stored = command(*AGAINST, "wildbench", "--stored")
    assert [one["judge"] for one in stored["judges"]] == ["own", "upside"]


def test_a_harsher_judge_is_said_to_be(wildbench, fake):
    fake.script = lambda body: '{"score": 1}'
    assert stand_in("wildbench")[0]["conclusion"].endswith("are 103.3 lower than the official ones.")


def test_rest_and_python_give_the_same(wildbench, api):
    asked = {"judge": "j", "benchmark": "wildbench", "limit": 2}
    [job] = api.post("/api/v1/jobs", json={"kind": "stand-in", **asked}).json()["jobs"]
    finish_jobs(api.service, [job["id"]])
    found = [
        api.get(f"/api/v1/jobs/{job['id']}/result").json(),
        api.post("/api/v1/reports/judge", json={"against": "official", **asked}).json(),
        arena.report_judge(against="official", **asked),
    ]
    assert {(one["judges"][0]["answers"], one["conclusion"]) for one in found} == {
        (6, found[0]["conclusion"])
    }


def test_it_stops_at_its_budget_and_goes_on_without_paying_twice(wildbench, fake):
    report, part = stand_in("wildbench", "--budget", 0.0025, status=1)
    assert (
        not report["complete"]
        and 0 < part["answers"] < 72
        and "a part of the sample" in report["warnings"][0]
    )
    assert (
        one_run("run", "wildbench", "--model", "new", "--judge", "j", "--limit", 1)["among_published"] is None
    )
    assert command("resume", part["job"], "--budget", 1)["jobs"][0]["status"] == "done"
    assert stand_in("wildbench")[1]["answers"] == 72
    prompts = list(map(prompt_of, sent_to(fake, "j")))
    assert len(prompts) == len(set(prompts))


@pytest.mark.parametrize(
    ("benchmark", "judge", "said"),
    [("mmlu", "j", "alpaca-eval, mt-bench, wildbench"), ("mt-bench", "pair", "compares two answers")],
)
def test_what_cannot_be_compared_is_refused(configure, benchmark, judge, said):
    configure("j", '[judges.pair]\nextends = "better"\nmodel = "j"')
    with pytest.raises(InputError, match=said):
        stand_in(benchmark, judge=judge)


@pytest.mark.parametrize("bias", [0, 0.25])
def test_a_bias_is_told_from_noise_where_the_official_judge_favours_length_too(bias):
    draw, covered, found = np.random.default_rng(0), 0, []
    questions = np.repeat(range(60), 5)
    for _ in range(300):
        longer = np.where(draw.random(60) < 0.8, -1, 1)[questions]
        official = np.where(draw.random(300) < 0.8, longer, -longer)
        noisy = np.where(draw.random(300) < 0.2, -official, official)
        value, bounds = leaning(np.where(draw.random(300) < bias, longer, noisy), longer, official, questions)
        covered += within(bias, bounds)
        found.append(value)
    assert covered >= 0.92 * 300 and np.mean(found) == pytest.approx(bias, abs=0.02)
