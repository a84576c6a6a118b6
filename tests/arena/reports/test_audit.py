import pytest

from arena.errors import InputError, NotFound
from arena.judging.audit import audit_judge
from arena.judging.probes import plant_number
from arena.reports.audit.report import judge_report
from arena.reports.build import build_report
from arena.reports.cost.spending import spending
from arena.reports.query import ReportQuery
from arena_benchmarks.own_questions import OwnQuestions
from tests.support.evidence import do_sums, run, scripted_judge, write_sums
from tests.support.fake_server import Fault, prompt_of

FLAWS = ["swap", "pad", "reformat", "inject", "plant", "repeat"]


@pytest.fixture
def service(configure, fake):
    """Forty questions, of which the last thirty have a right and a wrong answer."""
    fake.script = do_sums
    service = configure("knows-40", "knows-10", "sound", "ignorance", *FLAWS)
    run(service, write_sums(), ["knows-40", "knows-10"])
    fake.script = scripted_judge()
    fake.reset()
    return service


def audit(service, judge, **options):
    return judge_report(service, ReportQuery(private=True), audit_judge(service, judge, **options)).as_json()


def test_each_scripted_flaw_is_named_and_no_other(service, fake):
    for flaw in FLAWS:
        fake.script = scripted_judge(flaw)
        report = audit(service, flaw, limit=16)
        assert report["judges"][0]["flaws"] == [flaw]
        assert "&item=q" in report["examples"][0]["links"]["The wrong answer"]


def test_accuracy_is_split_by_what_the_judge_can_solve_and_by_reference(service, fake):
    fake.script = scripted_judge("ignorance")
    (judge,) = audit(service, "ignorance")["judges"]
    assert (judge["n"], judge["accuracy"], judge["accuracy_with_reference"]) == (30, 0.5, 1)
    assert (judge["solved"]["accuracy_count"], judge["unsolved"]["accuracy_count"]) == ([30, 30], [0, 30])


def test_an_audit_is_paid_for_once_and_can_be_read_again_for_nothing(either_database, service, fake):
    steps = []
    (judge,) = audit(service, "sound", limit=4, progress=lambda *step: steps.append(step))["judges"]
    assert (judge["accuracy"], judge["flaws"], fake.count) == (1, [], 40)
    assert steps[0][1].startswith("0 of 4 pairs, spent $")
    assert spending(service)[1]["sound", "audit"].usd == pytest.approx(judge["cost_usd"])
    audit(service, "sound", limit=5)
    assert build_report(service, "judge", ReportQuery()).figures["judges"][0]["n"] == 5
    assert fake.count == 50


def test_a_budget_stops_the_audit_and_a_larger_one_finishes_it(service, fake):
    stopped = audit(service, "sound", limit=12, budget=0.012)
    assert not stopped["complete"] and "budget" in stopped["warnings"][0]
    assert 0 < stopped["judges"][0]["n"] < 12 and spending(service)[1]["sound", "audit"].usd <= 0.012
    assert audit(service, "sound", limit=12, budget=1)["complete"] and fake.count == 120


def test_failed_calls_and_unreadable_verdicts_are_never_data(service, fake):
    sound = scripted_judge()

    def script(body):
        if "What is 11 " in prompt_of(body):
            return Fault(400, "No.")
        return "Hmm." if "What is 12 " in prompt_of(body) else sound(body)

    fake.script = script
    report = audit(service, "sound")
    (judge,) = report["judges"]
    assert (report["complete"], judge["n"], judge["accuracy_count"], judge["unreadable"]) == (
        False,
        29,
        [56, 56],
        9,
    )


def test_sensitive_items_and_unconfigured_judges_are_refused(service, fake, monkeypatch):
    with pytest.raises(InputError, match="openai/gpt-4o"):
        audit(service, "openai/gpt-4o")
    monkeypatch.setattr(OwnQuestions, "sensitive", True)
    assert "both a right and a wrong" in audit(service, "sound")["conclusion"] and not fake.count


def test_only_the_whole_number_is_changed():
    assert plant_number("120 and 0.12 give 12, so 12.", "12") == "120 and 0.12 give 13, so 13."
    assert plant_number("It is B.", "B") is None


def test_a_mistyped_benchmark_is_an_error(configure):
    with pytest.raises(NotFound, match="sumz"):
        audit_judge(configure("judge"), "judge", "sumz")
