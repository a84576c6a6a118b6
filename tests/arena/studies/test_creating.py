import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

import arena
from arena.errors import Conflict, InputError
from arena_ui.cli.main import build
from tests.support.fake_server import Fault, default_script, prompt_of
from tests.support.studies import invite, make_study, rate_all, write_questions


def command(*arguments, status=0):
    done = CliRunner().invoke(build(), list(arguments), catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done


def as_json(*arguments, status=0):
    return json.loads(command(*arguments, "--json", status=status).stdout)


def test_answers_are_priced_made_once_and_shared_with_runs_and_a_judge_is_tried(configure, fake):
    service = configure("aspen", "birch", "judge")
    create = ("study", "create", "tone", write_questions(3), "--model", "aspen", "--model", "birch")
    planned = as_json(*create, "--dry-run")
    assert planned["estimate"]["usd"] > 0 and not fake.requests and as_json("study", "list")["studies"] == []
    assert "Making 6 answers costs about $" in command(*create).stderr
    made = as_json(*create)
    assert (made["status"], made["pairs"], made["votes_needed"], made["votes"]) == ("open", 3, 6, 0)
    assert len(fake.requests) == 6 and made["estimate"]["usd"] == 0
    with pytest.raises(Conflict):
        command(*create, "--raters", "3")
    assert "No winner yet" in command("report", "study", "tone").stdout

    [run] = arena.run("questions.jsonl", "aspen", judge="judge")
    assert sum(request["model"] == "aspen" for request in fake.requests) == 3
    Path("old.csv").write_text("id,response\nq0,Yes\nq1,No\n")
    mixed = as_json("study", "create", "mixed", "--run", run["id"], "--answers", "old.csv")
    assert (mixed["models"], mixed["pairs"]) == (["aspen", "old"], 2)
    assert "old has no answer to 1 prompt, where it is left out." in mixed["warnings"]

    assert "#arena_" in command("study", "invite", "tone", "cy").stdout
    assert "cy (revoked)" in command("study", "revoke", "tone", "cy").stdout
    rate_all(service, dict.fromkeys(invite(service, "ann", "bob"), lambda _: "a"))
    assert as_json("study", "close", "tone")["votes"] == 6
    assert as_json("judge", "--pool", "tone", "--judge", "judge")["status"] == "done"
    assert "judge" in command("report", "agreement", "--pool", "tone").stdout
    assert "Krippendorff's alpha" in command("report", "study", "tone", "--html", "study.html").stdout


def test_a_failed_answer_holds_the_study_until_it_is_made_or_done_without(configure, fake):
    configure("aspen", "birch")
    fake.script = lambda body: (
        Fault(400, "No.") if prompt_of(body) == "Write reply 1." else default_script(body)
    )
    for name in ("tone", "other"):
        create = ("study", "create", name, write_questions(3), "--model", "aspen", "--model", "birch")
        assert as_json(*create, status=1)["status"] == "preparing"
    assert as_json("study", "open", "tone")["pairs"] == 2
    fake.script = default_script
    fake.reset()
    assert as_json(*create)["pairs"] == 3 and len(fake.requests) == 2


def test_from_python_on_a_benchmark_with_a_budget_that_stops_it(configure, fake):
    configure("aspen")

    def terse(messages):
        return "No."

    assert arena.create_study("tone", "starter-chat", ["aspen", terse], dry_run=True)["status"] == "planned"
    configure("aspen", "birch")
    made = arena.create_study("tone", "starter-chat", ["aspen", "birch"], limit=2, budget=0)
    assert (made["status"], made["job"]["status"]) == ("preparing", "stopped")
    assert "none of its 4 votes" in command("resume", made["job"]["id"], "--budget", "1").stdout
    assert arena.open_study("tone")["status"] == arena.study_status("tone")["status"] == "open"
    assert arena.invite_raters("tone", "ann")["invitations"][0]["name"] == "ann"
    assert arena.revoke_rater("tone", "ann")["raters"][0]["revoked"]
    assert arena.close_study("tone")["status"] == arena.report_study("tone")["status"] == "closed"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"name": "live"}, "name"),
        ({"name": "a/b"}, "name"),
        ({"scale": "5-1"}, "scale"),
        ({"raters": 0}, "raters"),
        ({"quality": {"alone": 1}}, "two contestants"),
        ({"prompts": 70, "raters": 100}, "limit is 20,000"),
    ],
)
def test_mistakes(service, options, cause):
    with pytest.raises(InputError, match=cause):
        make_study(service, **options)


def test_a_judge_is_tried_on_a_studys_marks(configure, fake, home):
    (home / "check.md").write_text("Is this good? {question} {answer}")
    service = configure('[judges.check]\nmodel = "j"\nprompt = "check.md"\nscale = "pass-fail"', "j")
    fake.script = lambda body: "Verdict: pass" if "quality 3" in prompt_of(body) else "Verdict: fail"
    make_study(service, 2, scale="pass-fail", raters=1)
    rate_all(service, {invite(service, "ann")[0]: lambda pair: "pass" if pair["a"][-1] == "3" else "fail"})
    assert as_json("judge", "--pool", "tone", "--judge", "check")["status"] == "done"
    [row] = as_json("report", "agreement", "--pool", "tone")["judges"]
    assert (row["true_positive_rate"], row["true_negative_rate"]) == (1, 1)
