import subprocess
import sys

import pytest
import typer.main

from arena_ui.cli.main import BY_JOB, build
from tests.support.command import arena
from tests.support.fake_server import Answer
from tests.support.judged import write
from tests.support.quiz import knows, write_quiz


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "arena_ui.cli.main", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"gradio", "openai", "anthropic", "sympy", "dbos", "sqlalchemy", "scipy", "fastapi"}


def test_bad_input_exits_with_2_and_says_what_to_do():
    done = arena("show", "nothing", "--json", status=2)
    assert (done.stdout, "arena runs" in done.stderr) == ("", True)


def test_help_lists_every_command_under_its_job():
    assert sorted(" ".join(BY_JOB.values()).split()) == sorted(typer.main.get_command(build()).commands)
    shown = arena("--help").stdout
    places = [shown.index(text) for job, names in BY_JOB.items() for text in (job, f"│ {names.split()[0]} ")]
    assert places == sorted(places)


@pytest.mark.parametrize("thinking", ["", "Let me see."])
def test_a_run_leads_with_its_answer_and_gives_once_each_warning_that_applies(configure, fake, thinking):
    configure("a", "b")
    fake.script = lambda body: Answer(knows(lambda _: body["model"] == "b")(body), reasoning=thinking)
    rows = "".join(f"What is {n} doubled?,x,{2 * n}\n" for n in range(8))
    shown = arena(
        "run", write("q.csv", f"question,answer,ground_truth\n{rows}"), "--model", "a", "--model", "b"
    )
    assert shown.stdout.startswith("b is better than a")
    assert shown.stderr.count("has both `answer` and `ground_truth`") == 1
    assert "official" not in shown.stdout + shown.stderr
    assert ("Reasoning was left" in shown.stderr) == bool(thinking)


def test_one_run_leads_with_its_score_and_a_log_is_never_called_unofficial(configure, fake):
    configure("a", price={"input": 0, "output": 1000})
    fake.script = knows(lambda number: number < 9)
    first = arena("run", write_quiz(12), "--model", "a").stdout.splitlines()[0]
    assert first == "a scores 75.00 on quiz.csv (95% interval 46.8 to 91.1, 12 questions), for $0.0120."
    log = write("a.first.json", '{"resolved_ids": ["x"], "unresolved_ids": ["y"], "error_ids": []}')
    shown = arena("import", "log", log).stdout
    assert shown.startswith("a scores 50.00 on swe-bench") and "official" not in shown


def test_a_dry_run_leads_with_the_cost_of_what_was_asked_for(configure):
    configure('[models.hosted]\nprovider = "openai"\nmodel = "x"\nprice = { input = 0, output = 100 }', "own")
    run = ("run", write_quiz(10), "--dry-run", "--model")
    assert arena(*run, "hosted").stdout.startswith("It would make 10 calls, for about $0.400")
    assert arena(*run, "hosted", "--batch").stdout.startswith(
        "It would make 10 calls in batches, for about $0.200"
    )
    assert "own has no batch API" in arena(*run, "own", "--batch").stderr
    assert "for a question file" in arena(*run, "own", "--judge", "own", "--template", "x", status=2).stderr
