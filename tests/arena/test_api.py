"""Whatever a command can do, `import arena` can too, with types, and gives the same."""

import ast
import inspect
import json
import pkgutil
from pathlib import Path
from typing import Any, get_args, get_type_hints

import pytest
import typer.main

import arena
from arena.api.options import RunOptions, StudyOptions
from arena.runs.planning.request import RunRequest
from arena.studies.planning import StudyRequest
from arena_ui.cli.main import build
from tests.support.fake_server import Answer, default_script, prompt_of
from tests.support.judged import command, write
from tests.support.quiz import knows, write_quiz

# A command's function has its name, as `report_cost` has that of `arena report cost`, but for these.
FUNCTIONS = {
    "benchmarks": "list_benchmarks",
    "contamination": "report_overlap report_order",
    "demo": "load_demo",
    "doctor": "examine",
    "export answers": "export_results",
    "export items": "export_results",
    "export judgments": "export_results",
    "jobs": "list_jobs",
    "judge": "judge_pool",
    "keys create": "create_key",
    "keys list": "list_keys",
    "keys revoke": "revoke_key",
    "leaderboard": "leaderboard rate",
    "models": "list_models",
    "report agreement": "agreement",
    "runs": "list_runs",
    "show": "get_run items",
    "study close": "close_study",
    "study create": "create_study",
    "study delete": "delete_study",
    "study invite": "invite_raters",
    "study list": "list_studies",
    "study open": "open_study",
    "study revoke": "revoke_rater",
    "study status": "study_status",
}
PROCESSES = {"serve", "worker", "vllm"}
OTHER_NAMES = {
    "--set": "settings",
    "--alias": "aliases",
    "--import": "import_id",
    "--answers": "answer_files",
}
# These choose how a result is shown, or ask first. A dry run is `estimate`.
OF_THE_TERMINAL = {"--json", "--html", "--site", "--csv", "--items", "--yes", "--dry-run"}


def commands(group, name=""):
    for word, inner in group.commands.items():
        path = f"{name} {word}".strip()
        yield from commands(inner, path) if hasattr(inner, "commands") else [(path, inner)]


COMMANDS = dict(commands(typer.main.get_command(build())))


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() - PROCESSES))
def test_each_command_has_a_typed_function_that_takes_its_flags(name):
    taken = {}
    for function in FUNCTIONS.get(name, name.replace(" ", "_").replace("-", "_")).split():
        hints = get_type_hints(getattr(arena, function))
        assert hints.keys() == {*inspect.signature(getattr(arena, function)).parameters, "return"}
        assert Any not in hints.values()
        taken |= hints | (get_type_hints(*get_args(hints["options"])) if "options" in hints else {})
    flags = {each.opts[0] for each in COMMANDS[name].params if each.param_type_name == "option"}
    hidden = {each.opts[0] for each in COMMANDS[name].params if getattr(each, "hidden", False)}
    for flag in flags - hidden - OF_THE_TERMINAL:
        word = OTHER_NAMES.get(flag, flag[2:].replace("-", "_"))
        assert {word, f"{word}s"} & taken.keys(), flag


def test_the_typed_options_are_the_requests_fields():
    assert RunOptions.__optional_keys__ == RunRequest.model_fields.keys() - {"kind", "benchmark", "models"}
    assert StudyOptions.__optional_keys__ == StudyRequest.model_fields.keys() - {
        "name",
        "benchmark",
        "models",
    }


def test_a_type_checker_sees_every_export_and_no_module_hides_one():
    tree = ast.parse(Path(arena.__file__).read_text())
    seen = {node.asname.lstrip("_") for node in ast.walk(tree) if isinstance(node, ast.alias) and node.asname}
    assert seen == set(arena.__all__)
    assert not seen & {module.name for module in pkgutil.iter_modules(arena.__path__)}


def test_the_functions_give_what_the_commands_print(configure, fake):
    configure('[suites.mine]\nbenchmarks = ["quiz.csv"]', "a", "b", "j")

    def script(body):
        if "prompt" in body:
            return Answer()
        is_asked = body["model"] != "j" and "doubled" in prompt_of(body)
        return (
            knows(lambda number: body["model"] == "b" or number % 3)(body)
            if is_asked
            else default_script(body)
        )

    fake.script = script
    quiz = Path(write_quiz())
    assert arena.estimate(quiz, ["a", "b"]) | {"runs": []} == command(
        "run", quiz, "--model", "a", "--model", "b", "--dry-run"
    )
    a, b = arena.run(models=["a", "b"], suite="mine")
    assert arena.estimate(quiz, "j", against=a)["estimates"][0]["answering"]["calls"] == 12
    assert arena.get_run(a["id"]) == a
    assert arena.items(a, item="q1")[0]["calls"]
    assert arena.export_results(a, "answers.jsonl", "answers") == 12
    assert arena.estimate(quiz, "mine", answers="answers.jsonl", judge="j")["usd"] > 0
    assert arena.import_answers(quiz, "answers.jsonl", "mine")["score"] == a["score"]
    assert arena.rescore(b, rule="strict")["protocol"]["rule"] == "strict"
    with pytest.raises(arena.InputError, match="no recorded judgments"):
        arena.import_judgments("starter", "answers.jsonl")

    write("votes.csv", "model_a,model_b,winner\na,b,model_b\nb,a,tie\na,b,model_a\nb,a,model_a\n")
    write("scores.csv", "model,x,y\nm,1,2\nn,2,3\no,3,5\n")
    write("corpus.txt", "Nothing of it.")
    arena.import_votes("votes.csv", "p")
    same = {
        "leaderboard --pool p --cluster none": arena.leaderboard("p", cluster="none"),
        "report judge --judge j --limit 2": arena.report_judge("j", limit=2),
        "report cascade --then b": arena.report_cascade(then="b"),
        f"report panorama --run {b['id']}": arena.report_panorama(runs=[b]),
        "report soundness": arena.report_soundness(),
        "report agreement --pool p": arena.agreement("p"),
        "report history --model a": arena.report_history("a"),
        "report correlation --scores scores.csv --reference x": arena.report_correlation(
            scores="scores.csv", reference="x"
        ),
        "contamination starter --corpus corpus.txt": arena.report_overlap("starter", "corpus.txt"),
        "contamination quiz.csv --model a": arena.report_order(quiz, "a"),
        "report cost --pool p --margin 40": arena.report_cost("p", margin=40),
        "models": {"models": arena.list_models(), "default_judge": None},
        "study list": {"studies": arena.list_studies()},
    }
    for line, result in same.items():
        assert command(*line.split()) == json.loads(json.dumps(result)), line  # a tuple prints as a list
