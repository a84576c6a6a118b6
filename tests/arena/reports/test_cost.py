import shutil

import pytest
from sqlalchemy import event
from sqlmodel import select

from arena.reports.build import build_report
from arena.reports.query import ReportQuery
from arena.runs.planning.recorded import plan_answers
from arena.runs.start import run_to_end
from arena.service import Service
from arena.store.calls import Call
from arena_benchmarks.records import Options
from tests.support.evidence import do_sums, priced, run, store_wins, write_sums


def cost(service, private=True, margin=35):
    return build_report(service, "cost", ReportQuery(private=private, margin=margin)).as_json()


def test_spending_is_the_stored_calls_and_an_unknown_price_is_not_zero(either_database, configure, fake):
    prices = {"knows-20": 10, "knows-18": 2, "knows-5": 1, "knows-4": 5, "knows-19": None}
    service, fake.script = configure(*(priced(*entry) for entry in prices.items())), do_sums
    run(service, write_sums(20), list(prices), limit=10)
    runs = {view["model"]: view for view in run(service, "sums.csv", list(prices))}
    with service.store.read() as session:
        calls = session.exec(select(Call)).all()

    report = cost(service)
    total = report["total"]
    assert (total["calls"], total["unpriced_calls"], total["usd"]) == (100, 20, None)
    assert total["known_usd"] == pytest.approx(sum(call.cost_usd or 0 for call in calls))
    assert total["output_tokens"] == sum(call.output_tokens for call in calls)

    (contest,) = report["contests"]
    models = {row["model"]: row for row in contest["models"]}
    assert (contest["best"], contest["cheapest_as_good"]) == ("knows-20", "knows-18")
    assert 10 < contest["gap_allowed"] < 40 and f"{contest['gap_allowed']:.1f} points" in report["conclusion"]
    assert [model for model, row in models.items() if row["on_frontier"]] == [
        "knows-20",
        "knows-18",
        "knows-5",
    ]
    assert models["knows-19"]["usd_per_unit"] is None
    # Half of this run's replies were reused, and count all the same.
    assert models["knows-5"]["usd_per_correct"] * 5 == pytest.approx(2 * runs["knows-5"]["cost"]["spent_usd"])
    assert [example["title"].split()[2] for example in report["examples"]] == ["q18:", "q19:"]

    strict = cost(service, margin=None)
    assert strict["contests"][0]["cheapest_as_good"] is None and "not known yet" in strict["conclusion"]

    public = cost(service, private=False)
    assert "total" not in public and not public["examples"] and public["contests"] == report["contests"]


def test_judge_spending_stands_apart(configure):
    service = configure("model", "grader")
    (view,) = run(service, "starter-chat", "model", judge="grader", limit=2)
    report = cost(service)
    assert [(row["model"], row["usd"]) for row in report["models"]] == [
        ("model", pytest.approx(view["cost"]["model_usd"]))
    ]
    judging = {(row["model"], row["purpose"]): row["usd"] for row in report["judges"]}
    assert judging.keys() == {("grader", "judge"), ("grader", "probe")}
    assert judging["grader", "judge"] == pytest.approx(view["cost"]["judge_usd"])
    assert report["contests"][0]["models"][0]["usd_per_correct"] is None


def test_imported_replies_have_a_cost_but_nothing_was_spent(cases, home):
    folder = cases / "cheaper-model"
    shutil.copy(folder / "arena.toml", home)
    with Service() as service:
        questions = str(folder / "questions.csv")
        run_to_end(
            service,
            [
                plan_answers(service, questions, folder / f"answers-{m}.jsonl", m, Options(), True)
                for m in "ab"
            ],
        )
        report = cost(service)
    b, a = report["contests"][0]["models"]
    assert b["usd_per_unit"] / a["usd_per_unit"] == pytest.approx(0.15)
    assert (report["total"]["usd"], report["contests"][0]["cheapest_as_good"]) == (0, "b")


def test_the_arena_is_priced_by_the_battle(service):
    assert "Nothing has been spent" in cost(service)["conclusion"]
    wins = {("dear", "fair"): 52, ("fair", "dear"): 48, ("fair", "poor"): 90, ("poor", "fair"): 10}
    store_wins(service, wins, costs={"dear": 0.03, "fair": 0.01, "poor": 0.001})
    (arena,) = cost(service, margin=15)["contests"]
    assert (arena["unit"], arena["best"], arena["cheapest_as_good"]) == ("battle", "dear", "fair")
    assert [row["usd_per_unit"] for row in arena["models"]] == pytest.approx([0.03, 0.01, 0.001])
    assert arena["gap_allowed"] == pytest.approx(82, abs=2)  # 14 points, and 1.96 standard errors of 35


def test_full_runs_count_before_a_trial_on_more_models(configure, fake):
    service, fake.script = (
        configure(priced("knows-12", 9), priced("knows-11", 5), priced("knows-99", 1)),
        do_sums,
    )
    trial = run(service, write_sums(12), ["knows-12", "knows-11", "knows-99"], limit=2)
    run(service, "sums.csv", ["knows-12", "knows-11"])
    (contest,) = cost(service, margin=50)["contests"]
    assert (contest["best"], contest["cheapest_as_good"]) == ("knows-12", "knows-11")
    chosen = build_report(service, "cost", ReportQuery(runs=[trial[0]["id"]]))
    assert {one["id"] for one in chosen.covers["runs"]} == {one["id"] for one in trial}


def test_figures_are_kept_for_the_next_process_and_wait_for_no_writer(either_database, configure, fake):
    service, fake.script = configure(priced("knows-20", 10), priced("knows-18", 2)), do_sums
    run(service, write_sums(20), ["knows-20", "knows-18"])
    with Service() as other, other.store.write():
        fresh = cost(service)
    assert cost(service) == fresh
    with Service() as later:
        asked = []
        event.listen(later.store.engine, "before_cursor_execute", lambda *call: asked.append(call[2]))
        assert cost(later) == fresh
    assert asked and not [statement for statement in asked if "FROM results" in statement]


def test_each_benchmark_is_named_and_a_lead_on_few_questions_is_no_advice(configure, fake):
    service, fake.script = configure(priced("knows-12", 1), priced("knows-3", 9)), do_sums
    run(service, write_sums(3, "few.csv"), ["knows-12", "knows-3"])
    said = cost(service)["conclusion"]
    assert "not known yet" in said and "knows-3 may be up to 7" in said
    run(service, write_sums(12), ["knows-12", "knows-3"])
    assert "on few.csv, not known yet; on sums.csv, knows-12." in cost(service)["conclusion"]
