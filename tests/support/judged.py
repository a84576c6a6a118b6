"""Small stand-ins for the judged benchmarks' files, and the `arena` command run in this process."""

import io
import json
from contextlib import redirect_stdout
from pathlib import Path

import pyarrow
import pyarrow.parquet

from arena.models.blocks import PROBE
from arena_ui.cli.main import build
from tests.support.fake_server import prompt_of


def command(*arguments, status=0):
    """The command's --json object. An expected error is raised, not printed."""
    with redirect_stdout(io.StringIO()) as printed:
        code = build()([*map(str, arguments), "--json"], standalone_mode=False)
    assert (code or 0) == status, printed.getvalue()
    return json.loads(printed.getvalue())


def one_run(*arguments, status=0):
    [run] = command(*arguments, status=status)["runs"]
    return run


def items_of(run):
    return command("show", run["id"], "--items")["items"]


def exported(what, run, name):
    command("export", what, run["id"], name)
    return name


def write(path, rows):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(rows, str):
        path.write_text(rows, encoding="utf-8")
    elif path.suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
    else:
        write(path, json.dumps(rows) if path.suffix == ".json" else "\n".join(map(json.dumps, rows)))
    return path


def by_model(**scripts):
    """A script for the fake server with a text, or a function of the request, for each model."""
    return past_probes(lambda body: script(body) if callable(script := scripts[body["model"]]) else script)


def past_probes(script):
    return lambda body: "Hello." if is_probe(body) else script(body)


def is_probe(body):
    """The harmless question that a judge is asked before an answer is bought."""
    return prompt_of(body) == PROBE.messages[0].content


def sent_to(fake, model):
    return [body for body in fake.requests if body["model"] == model and not is_probe(body)]


def mt_answers(turns_by_id, model="m"):
    return [
        {"question_id": number, "model_id": model, "choices": [{"index": 0, "turns": turns}]}
        for number, turns in turns_by_id.items()
    ]


def write_mt_bench(folder):
    questions = [
        {"question_id": number, "category": category, "turns": [f"{category} one", f"{category} two"]}
        for number, category in enumerate(("writing", "math", "stem"), 1)
    ]
    bodies = {
        "single{}-v1": "Q {question} A <{answer}>.",
        "single{}-v1-multi-turn": "Q {question_1} A <{answer_1}> Q {question_2} A <{answer_2}>.",
        "pair{}": "Q {question} A <{answer_a}> B <{answer_b}>.",
        "pair{}-multi-turn": "Q {question_2} A <{answer_a_1}|{answer_a_2}> B <{answer_b_1}|{answer_b_2}>.",
    }
    templates = []
    for name, body in bodies.items():
        plain, guided = ("-v2", "-math-v1") if name.startswith("pair") else ("", "-math")
        for kind, text in ((plain, body), (guided, "R {ref_answer_1} " + body)):
            templates.append({"name": name.format(kind), "system_prompt": "Judge.", "prompt_template": text})
    write(folder / "mt-bench/question.jsonl", questions)
    write(folder / "mt-bench/judge_prompts.jsonl", templates)
    write(folder / "mt-bench/reference_answer/gpt-4.jsonl", mt_answers({2: ["official", "official too"]}))
    baseline = mt_answers({number: ["old", "older"] for number in (1, 2, 3)})
    write(folder / "mt-bench/recorded/answers/gpt-3.5-turbo.jsonl", baseline)


INSTRUCTIONS = [f"Name thing number {number}." for number in range(12)]


def write_alpaca_eval(folder, asking="{ {instruction} } m=({output_1}) M=({output_2})"):
    rows = [
        {"instruction": text, "output": "base " * (1 + number), "dataset": "own"}
        for number, text in enumerate(INSTRUCTIONS)
    ]
    write(folder / "alpaca-eval/alpaca_eval_gpt4_baseline.json", rows)
    template = f"<|im_start|>system\nPick.\n<|im_end|>\n<|im_start|>user\n{asking}\n<|im_end|>"
    write(folder / "alpaca-eval/alpaca_eval_clf.txt", template)


def wild_task(name, *tags, history=()):
    turns = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(history)]
    return {
        "id": name,
        "session_id": name,
        "conversation_input": [*turns, {"role": "user", "content": f"Do {name}."}],
        "checklist": ["Is it right?", "Is it clear?"],
        "primary_tag": tags[0],
        "secondary_tags": list(tags[1:]),
    }


def write_wildbench(folder, tasks, **baselines):
    """Each baseline is a function from a task's name to its answer. Only the needed template is written."""
    write(folder / "wildbench/v2/test-00000-of-00001.parquet", tasks)
    start = "H({$history}) Q({$user_query}) C({$checklist}) "
    if baselines:
        write(
            folder / "wildbench/eval_template.pairwise.v2.md", start + "A({$candidate_A}) B({$candidate_B})"
        )
    else:
        write(folder / "wildbench/eval_template.score.v2.md", start + "O({$model_output})")
    for name, answer in baselines.items():
        rows = [
            {"session_id": task["id"], "output": [answer(task["id"])], "generator": name} for task in tasks
        ]
        write(folder / f"wildbench/baselines/{name}.parquet", rows)
