import csv
import gzip
import tomllib
from pathlib import Path

import numpy as np
import pytest

from arena.reports.build import build_report
from arena.reports.cascade.replay import Replies, Stored
from arena.reports.query import ReportQuery
from tests.arena.reports.test_cost import priced
from tests.support.command import arena
from tests.support.evidence import do_sums, run, write_sums


def test_the_cheapest_cascade_that_holds_is_advised_with_its_settings(configure, fake):
    service = configure(priced("knows-40", 100), priced("knows-24", 1), priced("knows-25", 2))
    # Each errs in its own way, so the cheap ones agree only where both are right.
    fake.script = lambda body: (said := do_sums(body)) + body["model"][-1] * (said[-3] == "7")
    run(service, write_sums(40), ["knows-40", "knows-24", "knows-25"])
    fake.reset()
    found = build_report(service, "cascade", ReportQuery(margin=20)).figures
    assert found["chosen"]["all_questions"] == {"n": 40, "right": 40, "escalated": 16}
    table = tomllib.loads(found["settings"])["models"]["thrifty"]
    assert (sorted(table["first"]), table["then"], found["n"]) == (["knows-24", "knows-25"], "knows-40", 20)
    assert found["chosen"]["usd"] / found["models"][0]["usd"] == pytest.approx(
        found["chosen"]["escalated"] + 0.03, abs=0.02
    )
    assert 'provider = "cascade"' in arena("report", "cascade", "--margin", 20, "--html", "c.html").stdout
    assert arena("report", "cascade", "--benchmark", "sums.csv").stdout.startswith("Not known yet")
    assert build_report(service, "cascade", ReportQuery(then="knows-24")).conclusion.startswith("None")
    assert not fake.count


def test_runs_from_before_a_corrected_key_give_no_advice(configure, fake):
    service, sums = configure(priced("knows-8", 100), priced("knows-6", 1)), Path(write_sums(8))
    fake.script, right = do_sums, sums.read_text()
    sums.write_text(right.replace(",10", ",90"))
    run(service, sums.name, ["knows-8", "knows-6"])
    sums.write_text(right)
    run(service, sums.name, ["knows-8"])
    report = build_report(service, "cascade", ReportQuery())
    assert not report.figures["models"] and "since the runs of knows-6" in report.warnings[0]
    run(service, sums.name, ["knows-6"])
    report = build_report(service, "cascade", ReportQuery())
    assert {one["all_questions"]["right"] for one in report.figures["models"]} == {8, 6}
    assert not report.warnings


def test_unread_answers_and_samples_that_differ_are_escalated():
    def replies(answers, usd):
        return Replies(answers, np.array([100.0 * (one == "A") for one in answers]), np.full(3, usd))

    samples = [replies(["A", "B", None], 1), replies(["A", "A", None], 1)]
    stored = Stored({"cheap": samples[0], "dear": replies(["A"] * 3, 10)}, {"cheap": samples}, "choice", None)
    found = [(one.first, one.scores.sum(), one.usd.sum()) for one in stored.cascades(["cheap"], "dear")]
    assert found == [(["cheap"], 200, 13), (["cheap", "cheap"], 300, 26)]


def test_the_published_answers_give_the_known_cascade(shared_data):
    with gzip.open(shared_data / "mmlu-pro/recorded/predictions.csv.gz", "rt") as file:
        rows = list(csv.DictReader(file))
    models = ["gemini-1.5-flash-002", "Meta-Llama-3_1-70B-Instruct", "gemini-1.5-pro-002"]
    single = {
        model: Replies(
            [row[model] or None for row in rows],
            np.array([float(row[model] == row["answer"]) for row in rows]),
            np.zeros(len(rows)),
        )
        for model in models
    }
    *_, both = Stored(single, {}, "choice", None).cascades(models[:2], models[2])
    assert (both.scores.sum(), both.escalated.sum()) == (8618, 4559)
