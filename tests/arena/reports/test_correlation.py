from dataclasses import replace
from itertools import combinations

import pytest

from arena.errors import InputError
from arena.reports.columns import Column, Score
from arena.reports.correlation.report import correlation_report
from arena.reports.query import ReportQuery
from tests.support.evidence import do_sums, priced, run, store_wins, write_sums


def column(name, **values):
    return Column(name, {model: Score(value, (value - 1, value + 1)) for model, value in values.items()})


def correlate(service, table=None, **query):
    return correlation_report(service, ReportQuery(**query), table).as_json()


def test_separability_agreement_and_misranked_models(service):
    table = [column("Elo", a=50, b=40, c=30, d=20, e=19), column("mine", a=9, b=30, c=20, d=10, e=0)]
    report = correlate(service, table, reference="elo")
    (mine,) = report["benchmarks"]
    # Only a and d overlap in mine, and d and e in Elo. Of the other eight pairs, a loses two wrongly.
    assert (mine["separability"], mine["pairs_both_separate"], mine["agreement_on_separated"]) == (
        0.9,
        8,
        0.75,
    )
    assert mine["misranked"][0] == {"model": "a", "rank": 4, "reference_rank": 1}
    assert (mine["spearman"], report["warnings"]) == (pytest.approx(0.4), [])

    report = correlate(service, table, reference="elo", top=3)
    (top,) = report["benchmarks"]
    assert (top["n"], top["spearman"], top["overall"]["n"]) == (3, pytest.approx(-0.5), 5)
    assert "fewer than five" in report["warnings"][0]
    with pytest.raises(InputError, match="Did you mean 'mine'"):
        correlate(service, table, reference="minee")


def test_names_join_only_through_aliases(configure):
    service = configure('[aliases]\n"B-chat" = "b"')
    store_wins(service, {("gpt-4", "b"): 9, ("b", "c"): 9, ("c", "gpt-4"): 1})
    table = [column("mine", **{"GPT4": 3, "B-chat": 2, "c": 1})]
    report = correlate(service, table)
    assert (report["benchmarks"][0]["n"], report["unmatched"]) == (2, {"GPT4": ["gpt-4"]})
    assert report["benchmarks"][0]["spearman"] is None and "perhaps gpt-4" in report["warnings"][-1]
    (joined,) = correlate(service, table, aliases={"GPT4": "gpt-4"})["benchmarks"]
    assert joined["spearman"] == pytest.approx(1)
    with pytest.raises(InputError, match="makes them one"):
        correlate(service, table, aliases={"GPT4": "c"})


def test_blanks_drop_column_by_column_unless_complete_rows_are_asked_for(service):
    full = column("Elo", a=4, b=3, c=2, d=1)
    table = [full, replace(full, name="x"), column("y", a=1, b=2, c=3)]
    loose, strict = (
        correlate(service, table, reference="Elo", complete_rows=asked) for asked in (False, True)
    )
    assert [[one["n"] for one in report["benchmarks"]] for report in (loose, strict)] == [[4, 3], [3, 3]]
    assert loose["matrix"]["x"]["y"] == {"n": 3, "spearman": pytest.approx(-1)}


def test_runs_against_the_arena(configure, fake):
    models = [f"knows-{n}" for n in (10, 8, 6, 4, 2)]
    service, fake.script = configure(*models), do_sums
    assert "Nothing to correlate" in correlate(service)["conclusion"]
    runs = run(service, write_sums(10), models)
    assert "No correlation yet" in correlate(service)["conclusion"]
    pairs = list(combinations(models, 2))
    store_wins(service, dict.fromkeys(pairs, 80) | {pair[::-1]: 20 for pair in pairs})
    (found,) = correlate(service)["benchmarks"]
    assert (found["benchmark"], found["n"], found["spearman"]) == ("sums.csv", 5, pytest.approx(1))
    assert found["run_usd"] == pytest.approx(runs[0]["cost"]["model_usd"]) and found["run_usd"] > 0


def test_an_edited_question_file_replaces_its_longer_earlier_form(configure, fake):
    models = ["knows-10", "knows-8", "knows-6"]
    service, fake.script = configure(*models), do_sums
    pairs = list(combinations(models, 2))
    store_wins(service, dict.fromkeys(pairs, 80) | {pair[::-1]: 20 for pair in pairs})
    run(service, write_sums(10), models)
    run(service, "sums.csv", models[:1], limit=2)
    report = correlate(service)
    assert report["benchmarks"][0]["spearman"] == pytest.approx(1)
    assert "a newer run of knows-10 is not used" in report["warnings"][0]

    run(service, write_sums(5), models)
    report = correlate(service)
    assert "scores all 3 models alike" in report["conclusion"]
    assert report["benchmarks"][0]["misranked"] == []


def test_direction_noise_and_letter_case_are_noticed(service):
    def column(name, values, spell=str):
        return Column(name, {spell(f"gpt-{at}"): Score(value) for at, value in enumerate(values)})

    table = [column("truth", range(9)), column("noise", [4, 0, 7, 2, 8, 1, 5, 3, 6])]
    query = ReportQuery(reference="truth")
    assert "cannot be told from noise" in correlation_report(service, query, table).conclusion
    report = correlation_report(service, query, [*table, column("errors", range(9, 0, -1), str.upper)])
    assert report.conclusion.startswith("errors follows truth most closely, if lower is better")
    assert (report.figures["benchmarks"][0]["n"], report.figures["benchmarks"][0]["misranked"]) == (9, [])


def test_models_that_are_left_out_count_in_no_figure(configure, fake):
    prices = {"knows-12": 1, "knows-6": 1, "knows-0": 1, "knows-11": 500, "knows-10": 500, "knows-9": 500}
    service = configure(*(priced(*entry) for entry in prices.items()), "knows-99")
    fake.script = do_sums
    runs = run(service, write_sums(12), list(prices))
    run(service, "sums.csv", ["knows-99"], limit=2)
    store_wins(service, {("x", "y"): 9}, "strangers")
    store_wins(service, {("knows-12", "knows-6"): 9, ("knows-6", "knows-0"): 9, ("knows-0", "knows-99"): 9})
    report = correlate(service)
    (found,) = report["benchmarks"]
    assert (found["n"], found["separability"]) == (3, pytest.approx(3 / 3))
    assert found["run_usd"] == pytest.approx(runs[0]["cost"]["model_usd"])
    assert any(warning.endswith("protocol (†): knows-99.") for warning in report["warnings"])
    (unshared,) = correlate(service, pool="strangers")["benchmarks"]
    assert (unshared["separability"], unshared["run_usd"]) == (None, None)


def test_a_column_where_lower_is_better_agrees_in_its_own_direction(service):
    table = [column("Elo", a=50, b=40, c=30, d=20), column("errors", a=10, b=20, c=30, d=40)]
    assert correlate(service, table, reference="Elo")["benchmarks"][0]["agreement_on_separated"] == 1
