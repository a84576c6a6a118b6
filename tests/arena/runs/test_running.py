from pathlib import Path

import pytest
from sqlalchemy import update

import arena
from arena.runs.planning.estimate import estimate
from arena.runs.planning.plan import plan_runs
from arena.runs.planning.request import RunRequest
from arena.runs.start import start_runs
from arena.runs.views import run_view
from arena.store.calls import Call
from tests.support.fake_server import Answer, Fault, default_script, prompt_of
from tests.support.judged import is_probe, one_run, past_probes
from tests.support.quiz import asked_number, grade, knows, write_quiz


def test_a_run_scores_counts_and_costs_and_is_never_paid_twice(either_database, configure, fake):
    configure("a")
    fake.script = knows(lambda number: number < 9)
    (run,) = arena.run(write_quiz(), "a")
    assert (run["status"], run["score"], run["n"]) == ("done", 75.0, 12)
    assert run["interval"] == pytest.approx([46.77, 91.11], abs=0.01)
    assert run["breakdowns"]["category"]["even"]["score"] == pytest.approx(500 / 6)
    tokens = run["tokens"]
    assert run["cost"]["model_usd"] == pytest.approx((tokens["input"] + 2 * tokens["output"]) / 1e6)
    assert run["cost"]["spent_usd"] == pytest.approx(run["cost"]["model_usd"])

    assert arena.run("quiz.csv", "a") == [run]
    (strict,) = arena.run("quiz.csv", "a", rule="strict")
    assert fake.count == 12
    assert (strict["cost"]["model_usd"], strict["cost"]["spent_usd"]) == (run["cost"]["model_usd"], 0)

    (fresh,) = arena.run("quiz.csv", "a", fresh=True)
    assert (fake.count, fresh["score"]) == (24, 75.0)


def test_each_mishap_has_its_outcome(either_database, configure, fake):
    configure("a")
    replies = {
        0: Answer("0", finish="length"),
        1: "",
        2: Answer("No.", finish="content_filter"),
        3: "<think>It could be\n7</think>6",
        4: "Working:\n**8**",
        5: "10\x00\ud800",
        6: Fault(400, "This model's maximum context length is 8 tokens.", param="input_tokens"),
    }
    fake.script = lambda body: replies[asked_number(body)]
    (run,) = arena.run(write_quiz(7), "a")
    items = arena.items(run)
    assert [item["outcome"] for item in items] == [
        "truncated",
        "empty",
        "refused",
        *["scored"] * 3,
        "ungraded",
    ]
    assert (run["status"], run["counts"]["scored"], run["counts"]["total"]) == ("done", 6, 7)
    assert (items[3]["response"], items[5]["response"]) == ("6", replies[5])
    assert [item["id"] for item in arena.items(run, only="badly-formatted")] == ["q4"]
    assert any("context limit of a" in warning for warning in run["warnings"])


def test_a_failed_item_is_left_out_and_only_it_is_retried(configure, fake):
    configure("a")
    fake.script = lambda body: Fault(400, "No.") if asked_number(body) == 3 else knows()(body)
    (run,) = arena.run(write_quiz(), "a")
    assert (run["status"], run["score"], run["counts"]["failed"], run["n"]) == ("incomplete", 100, 1, 11)
    fake.reset()
    fake.script = knows()
    (again,) = arena.run("quiz.csv", "a")
    assert (again["id"], again["status"], again["n"], fake.count) == (run["id"], "done", 12, 1)


def test_a_wrong_key_stops_the_run_at_once(configure, fake):
    configure("a", concurrency=2)
    fake.key = "another"
    (run,) = arena.run(write_quiz(200), "a")
    assert (run["status"], run["score"]) == ("failed", None)
    assert "key" in run["error"]
    assert fake.count <= 6


def test_samples_have_distinct_seeds_and_go_by_majority(configure, fake):
    configure("a")
    right_seeds = {0: (0, 1, 2), 1: (0, 2), 2: (1,), 3: ()}
    fake.script = lambda body: knows(lambda number: body["seed"] in right_seeds[number])(body)
    (run,) = arena.run(write_quiz(4), "a", samples=3)
    assert (run["score"], run["n"], run["counts"]["total"]) == (50, 4, 12)
    assert (run["metrics"]["single_sample"], run["metrics"]["pass_at_k"], run["metrics"]["strict"]) == (
        50,
        75,
        50,
    )
    assert {body["temperature"] for body in fake.requests} == {0.7}


def test_equal_questions_are_paid_for_once(configure, fake):
    configure("a")
    fake.latency, fake.script = 0.05, knows()
    Path("twins.csv").write_text("id,question,answer\n1,What is 2 doubled?,4\n2,What is 2 doubled?,4\n")
    (run,) = arena.run("twins.csv", "a")
    assert (run["n"], fake.count) == (2, 1)


def test_a_panel_keeps_each_verdict(configure, fake):
    configure("a", "kind", "harsh")
    fake.script = lambda body: {"a": prompt_of(body), "kind": grade(9), "harsh": grade(4)}[body["model"]]
    (run,) = arena.run(write_quiz(3, answers=False), "a", judge=["kind", "harsh"])
    assert (run["score"], run["metrics"]["judge:kind"], run["metrics"]["judge:harsh"]) == (6.5, 9, 4)
    assert [member["score"] for member in arena.items(run)[0]["detail"]["panel"]] == [9, 4]
    probes = 2 * (2 * 1 + 6 * 2) / 1e6  # each judge read two words and wrote six
    assert run["cost"]["spent_usd"] == pytest.approx(
        run["cost"]["model_usd"] + run["cost"]["judge_usd"] + probes
    )


def test_an_unknown_price_is_not_zero(configure, fake):
    configure("a", price=None)
    (run,) = arena.run(write_quiz(2), "a")
    assert (run["cost"]["model_usd"], run["cost"]["spent_usd"]) == (None, None)
    with pytest.raises(arena.InputError, match="price"):
        arena.run(write_quiz(3), "a", budget=5)
    assert fake.count == 2


def test_a_mended_price_or_context_is_not_answered_by_the_stale_run(configure, fake):
    fake.script = lambda body: grade(7) if body["model"] == "j" else prompt_of(body)
    costs = []
    for price in (None, {"input": 10, "output": 20}, {"input": 1, "output": 2}):
        configure("a", "j", price=price)
        cost = arena.run(write_quiz(2, answers=False), "a", judge="j")[0]["cost"]
        costs.append([cost["model_usd"], cost["judge_usd"]])
    assert (costs[0], fake.count) == ([None, None], 4 + 1)  # and the judge's opening question
    assert costs[1] == pytest.approx([10 * usd for usd in costs[2]])
    assert all(costs[2])

    fake.context = 3
    assert arena.run(write_quiz(2), "a")[0]["counts"]["ungraded"] == 2
    fake.context = 1000
    configure("a", max_model_len=1000)
    assert arena.run("quiz.csv", "a")[0]["counts"]["scored"] == 2


def test_what_arena_toml_adds_to_requests_makes_a_run_unofficial(configure):
    def departures(**settings):
        service = configure("a", **settings)
        return plan_runs(service, RunRequest.of(benchmark="starter", models="a"), local=True)[
            0
        ].run.departures

    assert departures() == []
    assert departures(reasoning="high") == ["arena.toml sets the reasoning setting"]
    assert departures(extra_body={"top_k": 3}) == ["arena.toml sets the extra request fields"]


def test_a_gap_in_a_baseline_run_is_not_filled_by_the_tested_model(configure, fake):
    configure("a", "j")
    fake.script = lambda body: grade(7) if body["model"] == "j" else prompt_of(body)
    (earlier,) = arena.run(write_quiz(3, answers=False), "a", judge="j", limit=2)
    fake.script = default_script
    (run,) = arena.run("quiz.csv", "a", judge="j", baseline=earlier["id"], system="Be brief.")
    assert (run["counts"]["scored"], run["counts"]["ungraded"]) == (2, 1)


def test_a_run_that_no_process_serves_says_so(configure):
    service = configure("a")
    (run,) = start_runs(
        service, plan_runs(service, RunRequest.of(benchmark="starter", models="a"), local=True)
    )
    assert "No process is working on it" in run_view(service, run)["waiting_for"]


def test_a_dry_run_counts_a_shared_baseline_once_and_gives_a_total(configure):
    service = configure("a", "b", "base", "j")
    request = RunRequest.of(
        benchmark=write_quiz(5, answers=False), models=["a", "b"], judge="j", baseline="base"
    )
    found = estimate(service, plan_runs(service, request, local=True))
    assert [run["judging"]["calls"] for run in found["estimates"]] == [16, 11]  # with each one's opening
    parts = [run[side]["usd"] for run in found["estimates"] for side in ("answering", "judging")]
    assert found["usd"] == pytest.approx(sum(parts))


def test_a_budget_holds_and_the_run_goes_on_when_it_is_raised(either_database, configure, fake):
    configure("a", "b", "j", concurrency=32, price={"input": 1, "output": 1000})
    fake.latency = 0.01
    fake.script = lambda body: (
        grade(7) if body["model"] == "j" else f"{body['model']} {asked_number(body)} " * 10
    )
    wanted = {"judge": "j", "max_tokens": 30}
    runs = arena.run(write_quiz(60, answers=False), ["a", "b"], budget=2.0, **wanted)
    assert "stopped" in {run["status"] for run in runs}
    assert 0.5 < sum(run["cost"]["spent_usd"] for run in runs) <= 2.0
    assert all(run["score"] == 7 for run in runs)
    assert any("not a random sample" in warning for run in runs for warning in run["warnings"])
    runs = arena.run("quiz.csv", ["a", "b"], budget=50, **wanted)
    asked = [body for body in fake.requests if not is_probe(body)]
    assert ([run["status"] for run in runs], len(asked)) == (["done", "done"], 240)


def test_a_dry_run_counts_what_the_real_one_then_calls(configure, fake):
    service = configure("a", "j")
    fake.script = lambda body: grade(7) if body["model"] == "j" else prompt_of(body)
    request = RunRequest.of(benchmark=write_quiz(5, answers=False), models="a", judge="j")
    (before,) = estimate(service, plan_runs(service, request, local=True))["estimates"]
    assert (before["answering"]["calls"], before["judging"]["calls"], fake.count) == (5, 6, 0)
    assert 0 < before["judging"]["usd"] < before["judging"]["most_usd"]
    arena.run("quiz.csv", "a", judge="j")
    (after,) = estimate(service, plan_runs(service, request, local=True))["estimates"]
    assert (after["judging"]["calls"], after["judging"]["stored"], after["judging"]["usd"]) == (0, 5, 0)


@pytest.mark.parametrize(
    ("benchmark", "options", "message"),
    [
        ("statrer", {}, "Did you mean 'starter'"),
        ("missing.csv", {}, "no question file"),
        ("starter", {"rule": "fuzzy"}, "Unknown rule"),
        ("starter", {"template": "Answer this."}, "{question}"),
        ("starter", {"samples": 0}, "samples"),
        ("starter", {"baseline": "a"}, "baseline"),
        ("starter-chat", {"judge": "nobody"}, "nobody"),
    ],
)
def test_mistakes_are_refused_before_any_call(configure, fake, benchmark, options, message):
    configure("a")
    with pytest.raises(arena.InputError, match=message):
        arena.run(benchmark, "a", **options)
    assert fake.count == 0


def test_no_answer_is_bought_for_a_judge_that_does_not_work(configure, fake):
    configure("a", "j")
    fake.script = lambda body: Fault(404, "The model has been retired.") if body["model"] == "j" else "Hi."
    (run,) = arena.run(write_quiz(5, answers=False), "a", judge="j")
    assert (run["status"], [body["model"] for body in fake.requests]) == ("failed", ["j"])


def test_a_stretch_of_bad_prompts_does_not_end_a_run_on_a_server_that_works(configure, fake):
    configure("a", concurrency=1)
    right = knows()

    def script(body):
        if "doubled" not in prompt_of(body):
            return "Hello."
        return Fault(400, "No.") if asked_number(body) < 25 else right(body)

    fake.script = script
    (run,) = arena.run(write_quiz(40), "a")
    assert (run["status"], run["counts"]["failed"], run["counts"]["scored"]) == ("incomplete", 25, 15)


def test_resuming_asks_again_only_the_blocks_that_the_first_release_stored(configure, fake):
    service = configure("a")
    right = knows()
    block = Fault(400, "Flagged by our content policy.")
    fake.script = past_probes(lambda body: block if asked_number(body) < 3 else right(body))
    (run,) = arena.run(write_quiz(8), "a")
    fake.reset()
    fake.script = right
    assert (run["counts"]["refused"], one_run("resume", run["id"])["score"], fake.count) == (3, 62.5, 0)
    with service.store.transaction() as connection:
        connection.execute(update(Call).filter_by(finish="refusal").values(doubtful=True))
    assert (one_run("resume", run["id"])["score"], fake.count) == (100, 3)
