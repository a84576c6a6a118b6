from pathlib import Path

import pytest

import arena
from arena.reports.build import build_report
from arena.reports.query import ReportQuery
from tests.support.quiz import asked_number, write_quiz


def test_strong_models_that_agree_on_a_wrong_answer_point_at_the_label(configure, fake):
    service = configure("a", "b", "c", "weak")

    def script(body):
        number, model = asked_number(body), body["model"]
        if model == "weak":
            return "777"
        return {3: "777", 4: f"unsure {model}", 5: "1" if model != "c" else "10"}.get(number, str(2 * number))

    fake.script = script
    arena.run(write_quiz(20), ["a", "b", "c", "weak"])
    report = build_report(service, "soundness", ReportQuery(private=True))
    (found,) = report.figures["benchmarks"]
    assert [(item["id"], item["agreed"], item["answer"]) for item in found["items"]] == [("q3", "777", "6")]
    assert (sorted(found["models"]), found["saturated"]) == (["a", "b", "c"], True)

    public = build_report(service, "soundness", ReportQuery()).as_json()
    assert public["benchmarks"][0]["suspects"] == 1
    assert "doubled" not in str(public)


def suspects(service):
    (found,) = build_report(service, "soundness", ReportQuery(private=True)).figures["benchmarks"]
    return found["suspects"] and [item["id"] for item in found["items"]]


def test_a_corrected_label_is_no_suspect_though_only_one_model_was_run_again(configure, fake):
    service, quiz = configure("a", "b", "c", "d"), Path(write_quiz(10))
    fake.script = lambda body: str(2 * asked_number(body) + (body["model"] == "d" and asked_number(body) < 4))
    right = quiz.read_text()
    quiz.write_text(right.replace(",6,", ",7,").replace(",10,", ",11,"))
    arena.run(quiz, ["a", "b", "c", "d"])
    assert suspects(service) == ["q3", "q5"]  # three of four are enough
    quiz.write_text(right.replace(",10,", ",11,"))
    arena.run(quiz, "d")
    assert suspects(service) == ["q5"]
    with pytest.raises(arena.InputError, match="Did you mean"):
        build_report(service, "soundness", ReportQuery(benchmark="quiz"))


@pytest.mark.parametrize(("reply", "found"), [(lambda n: 2 * n + 2, 10), (lambda n: 0, None)])
def test_a_shifted_key_is_told_from_weak_models_with_one_stock_answer(configure, fake, reply, found):
    service = configure("a", "b", "c")
    fake.script = lambda body: str(reply(asked_number(body)))
    arena.run(write_quiz(10), ["a", "b", "c"])
    report = build_report(service, "soundness", ReportQuery())
    assert (report.figures["benchmarks"][0]["suspects"], len(report.warnings)) == (found, bool(found))
