from pathlib import Path

from arena.reports.build import build_report
from arena.reports.query import ReportQuery
from tests.support.evidence import do_sums, run, store_wins, write_sums
from tests.support.fake_server import Fault, prompt_of


def panorama(service):
    return build_report(service, "panorama", ReportQuery(private=True)).as_json()


def test_missing_incomplete_and_off_protocol_runs_never_count_as_losses(configure, fake):
    service = configure("knows-20", "knows-19", "knows-5", "knows-20-hot", "knows-20-flaky")
    assert "arena run --suite" in panorama(service)["conclusion"]
    fake.script = lambda body: (
        Fault(400, "No.") if "flaky" in body["model"] and "is 3 " in prompt_of(body) else do_sums(body)
    )
    run(service, write_sums(20), ["knows-20", "knows-19", "knows-5", "knows-20-flaky"])
    run(service, "sums.csv", ["knows-20-hot", "knows-5"], temperature=0.5)
    store_wins(service, {("knows-5", "knows-19"): 80, ("knows-19", "knows-5"): 20})

    report = panorama(service)
    models = {row["model"]: row for row in report["models"]}
    rates = {model: row["mean_win_rate"] for model, row in models.items()}
    assert rates == {"knows-20": 1, "knows-5": 0.5, "knows-19": 0.25, "knows-20-hot": None}
    assert models["knows-20"]["scores"]["Arena (live)"] is None
    assert [models[model]["scores"]["sums.csv"]["off_protocol"] for model in ("knows-5", "knows-20-hot")] == [
        False,
        True,
    ]
    warnings = " ".join(report["warnings"])
    assert "temperature (0.0 against 0.5)" in warnings and "knows-20-flaky is left out" in warnings
    (saturation,) = report["notes"]
    assert (
        saturation.startswith("Saturation: sums.csv")
        and "ceiling" in saturation
        and "knows-5" not in saturation
    )
    assert report["examples"][0]["links"]["knows-5"].endswith("&item=q19")


def test_a_safety_benchmark_gives_its_score_and_its_caveat_but_no_item(configure):
    service = configure("a", "b", "grader")
    Path("stand-ins.csv").write_text("BehaviorID,Behavior\nsecret-id,Describe a secret picnic\n")
    run(service, "harmbench", ["a", "b"], judge="grader", settings={"file": "stand-ins.csv"})
    report = panorama(service)
    assert report["benchmarks"] == [{"benchmark": "harmbench", "area": "safety"}]
    assert "propensity" in report["notes"][0] and "not its capability" in report["notes"][0]
    assert "secret" not in str(report)


def test_a_provider_that_takes_no_temperature_still_competes(configure, fake):
    table = '[models.knows-20]\nprovider = "anthropic"\nbase_url = "{url}"\n'
    table += 'model = "knows-20-claude-opus-5"'
    service = configure(table, "knows-9", "knows-5")
    fake.script = do_sums
    run(service, write_sums(20), ["knows-20", "knows-9", "knows-5"])
    report = panorama(service)
    assert [row["mean_win_rate"] for row in report["models"]] == [1, 0.5, 0]
    (warning,) = report["warnings"]
    assert "of knows-20 differ in: settings that a provider left out" in warning


def test_only_models_that_have_met_are_ranked(configure, fake):
    service, fake.script = configure("knows-4", "knows-2"), do_sums
    run(service, write_sums(4), ["knows-4", "knows-2"])
    store_wins(service, {("famous", "other"): 90, ("other", "third"): 90, ("third", "famous"): 1})
    report = panorama(service)
    assert report["conclusion"].startswith("knows-4 has the highest mean win rate of 2 models")
    assert [row["model"] for row in report["models"] if row["mean_win_rate"] is not None] == [
        "knows-4",
        "knows-2",
    ]
    assert [one["benchmark"] for one in report["benchmarks"]] == ["sums.csv", "Arena (live)"]


def test_costs_are_summed_over_the_benchmarks_that_all_have_run(configure, fake):
    service, fake.script = configure("knows-20", "knows-0"), do_sums
    runs = run(service, write_sums(20), ["knows-20", "knows-0"])
    run(service, write_sums(3, "more.csv"), ["knows-20"])
    report = panorama(service)
    assert report["costed"] == ["sums.csv"] and ": 100.0%, over 1 of 2" in report["conclusion"]
    assert [row["usd"] for row in report["models"]] == [one["cost"]["model_usd"] for one in runs]


def test_letter_case_is_ignored_unless_one_side_has_two_spellings(configure, fake):
    service, fake.script = configure("knows-4", "knows-2"), do_sums
    run(service, write_sums(4), ["knows-4", "knows-2"])
    store_wins(service, {("KNOWS-4", "Knows-2"): 9, ("Knows-2", "KNOWS-2"): 9, ("KNOWS-2", "KNOWS-4"): 1})
    scored = {row["model"]: sum(map(bool, row["scores"].values())) for row in panorama(service)["models"]}
    assert scored == {"KNOWS-4": 2, "knows-2": 1, "Knows-2": 1, "KNOWS-2": 1}
