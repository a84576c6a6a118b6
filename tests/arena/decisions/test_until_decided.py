import asyncio
import json
import random
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from typer.testing import CliRunner

import arena
from arena.decisions.progress import standing
from arena.errors import InputError
from arena.jobs.views import get_job
from arena.jobs.worker import Worker
from arena.reports.query import ReportQuery
from arena.reports.sources import run_columns
from arena_benchmarks.stats.sequential import Race, SequentialTest, compare_stopped
from arena_ui.cli.main import build
from tests.support.fake_server import Fault, prompt_of
from tests.support.quiz import asked_number, grade, write_quiz

SLOTS = 4
RIGHT = {
    "good": lambda number: number % 10 != 0,
    "twin": lambda number: number % 10 != 0,
    "fair": lambda number: number % 2 == 1,
    "poor": lambda number: number % 10 == 1,
}


def answer(body):
    if body["model"] == "judge":
        return grade(2 if "WRONG" in prompt_of(body) else 9)
    number = asked_number(body)
    return str(2 * number) if RIGHT[body["model"]](number) else "-1 | <b>WRONG</b>\x07"


@pytest.fixture
def service(configure, fake):
    fake.script = answer
    write_quiz(200)
    cheap = '[models.twin]\nprovider="vllm"\nmodel="twin"\nbase_url="{url}"\nprice={input=0.1,output=0.2}'
    suite = '[suites.nightly]\nbenchmarks = ["quiz.csv", "other.csv"]'
    return configure(cheap, suite, "good", "fair", "poor", "judge", concurrency=SLOTS)


def command(line, status=0):
    result = CliRunner().invoke(build(), line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return json.loads(result.stdout) if "--json" in line else result.stdout


def in_drawn_order(a, b, without=(), size=200, **test):
    """What the test gives when it is fed directly."""
    order = list(range(size))
    random.Random("order 0").shuffle(order)
    fed = SequentialTest(**test)
    fed.feed(100 * (RIGHT[b](number) - RIGHT[a](number)) for number in order if number not in without)
    return fed, order


def calls(fake):
    return Counter(body["model"] for body in fake.requests)


def test_it_stops_in_the_drawn_order_though_right_answers_come_late(either_database, service, fake):
    async def slow_when_right(body):
        await asyncio.sleep(0.08 * (body["model"] == "good" and RIGHT["good"](asked_number(body))))
        return answer(body)

    fake.script = slow_when_right
    line = "run quiz.csv --model fair --model good --until-decided"
    found, (expected, _) = command(f"{line} --json"), in_drawn_order("fair", "good")
    assert (found["decision"], found["questions_asked"]) == ("better", expected.n)
    assert found["checks"][0]["interval"] == pytest.approx(expected.interval)
    assert 0 <= fake.count - 2 * expected.n <= 2 * SLOTS <= fake.peak + SLOTS
    assert found["saved_usd"] == pytest.approx(found["spent_usd"] * (400 - fake.count) / fake.count, rel=0.1)
    fair, good = found["runs"]
    assert (good["status"], good["stopped_early"], good["n"]) == ("partial", True, expected.n)
    assert arena.compare(fair, good)["interval"] == pytest.approx(expected.interval)
    assert [column.scores for column in run_columns(service, ReportQuery())] == [{}]
    assert "good is" in standing(service, get_job(service, found["job"]))[0]
    paid = fake.count
    assert command(line).startswith("good is better than fair") and fake.count == paid

    fake.script = answer
    whole = arena.run("quiz.csv", ["fair", "good"])
    assert ([run["score"] for run in whole], whole["decision"], fake.count) == ([50, 90], "better", 400)


def test_a_budget_stops_it_and_resuming_ends_as_if_it_had_not(service, fake):
    stopped = arena.run("quiz.csv", ["good", "fair"], until_decided=True, max_tokens=20, budget=0.0006)
    expected, _ = in_drawn_order("good", "fair")
    assert (stopped["decision"], stopped[0]["status"], stopped["saved_usd"]) == ("undecided", "stopped", 0)
    assert 0 < stopped["questions_asked"] < expected.n and stopped["spent_usd"] <= 0.0006
    found = command(f"resume {stopped[1]['id']} --budget 1 --json")
    assert (found["decision"], found["questions_asked"]) == ("worse", expected.n)
    assert max(Counter((body["model"], asked_number(body)) for body in fake.requests).values()) == 1


def test_a_failed_question_counts_for_no_model_and_takes_its_place_again(service, fake):
    _, order = in_drawn_order("good", "fair")
    broken = order[:6:2]
    fake.script = lambda body: (
        Fault(400, message="Oops")
        if body["model"] == "fair" and asked_number(body) in broken
        else answer(body)
    )
    found = arena.run("quiz.csv", ["good", "fair"], until_decided=True)
    expected, _ = in_drawn_order("good", "fair", without=broken)
    assert (found["status"], found["checks"][0]["left_out"]) == ("done", 3)
    assert [run["n"] for run in found] == [expected.n] * 2

    write_quiz(8, "few.csv")
    fake.script = lambda body: (
        Fault(400) if body["model"] == "twin" and asked_number(body) == 3 else answer(body)
    )
    first = arena.run("few.csv", ["good", "twin"], until_decided=True)
    fake.script = answer
    assert "1 of 8 questions could not be counted" in first["conclusion"]
    again = arena.run("few.csv", ["good", "twin"], until_decided=True)
    assert [(one["status"], one["checks"][0]["n"]) for one in (first, again)] == [
        ("incomplete", 7),
        ("done", 8),
    ]
    assert (again["decision"], again[0]["status"], again[0]["stopped_early"]) == ("undecided", "done", False)


def test_judged_runs_with_samples_are_decided_too(service, fake):
    found = arena.run("quiz.csv", ["poor", "good"], until_decided=True, judge="judge", samples=2)
    assert found["decision"] == "better" and found["questions_asked"] < 40
    assert calls(fake)["good"] <= 2 * found["questions_asked"] + SLOTS


def test_a_race_drops_the_losers_and_names_the_cheapest_that_is_good_enough(service, fake):
    found = command("run quiz.csv --model poor --model good --model fair --until-decided --json")
    asked = found["questions_asked"]
    assert (found["winner"], found["contenders"]) == ("good", ["good"])
    assert asked["poor"] < asked["fair"] == asked["good"] < 100
    assert all(n <= calls(fake)[name] <= n + SLOTS for name, n in asked.items())
    line = "run quiz.csv --model poor --model good --model twin --margin 15"
    assert command(f"{line} --until-decided").startswith(
        "twin is the cheapest that is surely within 15 points"
    )
    plain = command(f"{line} --limit 60 --json")
    assert (plain["winner"], plain["contenders"]) == (None, ["good", "twin"])
    assert plain["leader"]["cheapest_good_enough"] == "twin"


def test_a_check_asks_no_stored_baseline_and_reports_to_the_build(service, fake, monkeypatch):
    Path("other.csv").write_text(Path("quiz.csv").read_text().replace("doubled?", "doubled now?"))
    command("run --suite nightly --model good --limit 100 --tag prod --json")
    fake.reset()
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    line = "check --suite nightly --against prod --limit 100"
    found = command(f"{line} --model poor --margin 5 --junit out/junit.xml --json", 3)
    assert [(one["benchmark"], one["decision"]) for one in found["checks"]] == [
        ("quiz.csv", "worse"),
        ("other.csv", "worse"),
    ]
    broke = [int(item["id"][1:]) for item in found["checks"][0]["broke"]]
    assert len(broke) == found["checks"][0]["only_a"] and all(number % 10 > 1 for number in broke)
    failures = ElementTree.parse("out/junit.xml").findall("testsuite/testcase/failure")
    assert len(failures) == 2 and f"q{broke[0]}: 100 before, 0 now" in failures[0].text
    assert "| quiz.csv | worse |" in Path("summary.md").read_text()
    assert command(f"{line} --model twin --margin 15 --json")["decision"] == "not_worse"
    assert "would settle it" in command(f"{line} --model twin --margin 1", 4)
    assert set(calls(fake)) == {"poor", "twin"}

    same = arena.check("quiz.csv", "good", "prod", margin=15, limit=100)
    assert "--revision or --fresh" in same["warnings"][0]
    with pytest.raises(InputError, match="no fair baseline"):
        arena.check("quiz.csv", "twin", found["runs"][0])
    with pytest.raises(InputError, match=r"quiz\.csv, scored by a judge"):
        arena.check("quiz.csv", "twin", "prod", judge="judge")


@pytest.mark.parametrize("against", ["good", "nightly"])
def test_a_check_that_is_repeated_does_not_pass_against_its_own_run(service, fake, against):
    (before,) = arena.run("quiz.csv", "good", limit=30, revision="old", tags=["nightly"])
    fake.script = lambda body: "-1" if asked_number(body) % 7 == 0 else answer(body)
    options = {"limit": 30, "margin": 20, "revision": "new", "tags": ["nightly"]}
    for fresh in (False, False, True):
        (found,) = arena.check("quiz.csv", "good", against, fresh=fresh, **options)["checks"]
        assert (found["decision"], found["run_a"], found["n"]) == ("undecided", before["id"], 30)


def test_a_corrected_key_is_applied_to_the_baseline(service):
    write_quiz(40)
    Path("quiz.csv").write_text(Path("quiz.csv").read_text().replace("?,", "?,9"))
    (before,) = arena.run("quiz.csv", "good")
    write_quiz(50)
    found = arena.check("quiz.csv", "poor", before)
    assert (before["score"], found["decision"]) == (0, "worse")
    assert "only 40 of the 50" in found["warnings"][0]


def test_the_baseline_may_come_as_an_exported_run(service, fake, home, monkeypatch):
    (before,) = arena.run("quiz.csv", "good", limit=60)
    arena.export_run(before, "baseline.json")
    monkeypatch.setenv("ARENA_CONFIG", str(home / "arena.toml"))
    monkeypatch.setenv("ARENA_HOME", str(home / "build"))
    arena.import_run("baseline.json")
    fake.reset()
    found = arena.check("quiz.csv", "poor", "good", limit=60, junit="check.xml")
    assert (found["decision"], set(calls(fake))) == ("worse", {"poor"})
    assert ElementTree.parse("check.xml").getroot().get("failures") == "1"


def test_over_rest_it_is_started_watched_cancelled_and_resumed(service, api):
    files = {"file": ("quiz.csv", Path("quiz.csv").read_bytes())}
    quiz = api.post("/api/v1/question-sets", files=files).json()["id"]
    asked = {"kind": "check", "benchmark": quiz, "model": "poor", "against": "good"}
    job = api.post("/api/v1/jobs", json=asked).json()["jobs"][0]["id"]
    race = {"benchmark": quiz, "models": ["good", "poor", "fair"], "until_decided": True}
    raced = api.post("/api/v1/runs", json=race).json()["runs"]
    assert api.get(f"/api/v1/decisions/{job}").json()["checks"][0]["n"] == 0
    assert len(api.get(f"/api/v1/decisions/{raced[0]['job']}").json()["contenders"]) == 3
    assert api.post(f"/api/v1/jobs/{job}/cancel").json()["status"] == "cancelled"
    api.post(f"/api/v1/jobs/{job}/resume").raise_for_status()
    with Worker(api.service, "server"):
        for one in (job, raced[0]["job"]):
            api.get(f"/api/v1/jobs/{one}/events")
    assert api.get(f"/api/v1/jobs/{job}/result").json()["decision"] == "worse"
    assert "good is the best of 3" in api.get(f"/api/v1/decisions/{raced[0]['job']}?format=html").text
    assert (
        api.get("/api/v1/leader", params={"run": [run["id"] for run in raced]}).json()["n"]
        == in_drawn_order("good", "poor", alpha=0.05)[0].n
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"models": "good"}, "two models or more"),
        ({"batch": True}, "cannot stop early"),
        ({"margin": 100}, "smaller one"),
        ({"margin": -1}, "margin"),
    ],
)
def test_what_cannot_be_decided_is_refused_for_free(service, fake, options, cause):
    with pytest.raises(InputError, match=cause):
        arena.run("quiz.csv", **{"models": ["good", "poor"], "until_decided": True} | options)
    assert not fake.count


def test_a_dry_run_goes_by_stored_replies_and_counts_what_is_then_called(service, fake):
    line = "run quiz.csv --model good --judge judge --limit"
    guess = command(f"{line} 4 --dry-run --json")["estimates"][0]
    command(f"{line} 4")
    assert (guess["answering"]["output_tokens"], guess["judging"]["calls"]) == (1600, calls(fake)["judge"])
    found = command(f"{line} 30 --budget 0.00001 --dry-run --json")
    (run,) = command(f"{line} 30 --json")["runs"]
    assert found["usd"] == pytest.approx(run["cost"]["spent_usd"], rel=0.7)
    assert "over the budget" in found["estimates"][0]["warnings"][-1]


@pytest.mark.parametrize("margin", [0, 5])
def test_nothing_is_decided_sooner_than_promised(margin):
    generator = np.random.default_rng(0)
    for _ in range(10):
        scores = {
            name: 100.0 * (generator.random(300) < share)
            for name, share in zip("abc", (0.9, 0.5, 0.2), strict=True)
        }
        test, race, promised, before = SequentialTest(margin=margin), Race("abc", margin=margin), 0, 0
        for at in range(300):
            if test.decision == "undecided":
                promised = max(promised, at + test.soonest)
                test.feed([scores["b"][at] - scores["a"][at]])
            if not race.dropped:
                before = max(before, at + race.soonest)
                race.feed({name: own[at : at + 1] for name, own in scores.items()})
        assert 0.5 * test.n < promised <= test.n and before <= race.n
        a, b = (dict(enumerate(scores[name][: test.n])) for name in "ab")
        found = compare_stopped(a, b, (0, 100))
        assert found.interval == pytest.approx(test.interval) and found.p_value < 0.05
