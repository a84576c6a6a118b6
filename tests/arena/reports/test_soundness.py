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
