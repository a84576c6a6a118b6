"""WildBench through the real commands and engine, on a parquet file of our own tasks."""

import json
import random

import pytest

from arena.errors import InputError
from arena_benchmarks.formats.wildbench import BASELINES
from tests.support.fake_server import prompt_of
from tests.support.judged import (
    by_model,
    command,
    exported,
    items_of,
    one_run,
    sent_to,
    wild_task,
    write,
    write_wildbench,
)

RUN = ("run", "wildbench", "--model", "m", "--judge", "judge")
GPT4, HAIKU, LLAMA = BASELINES


@pytest.fixture(autouse=True)
def models(folder, configure):
    configure("m", "judge")


def scores(breakdown):
    return {group: found["score"] for group, found in breakdown.items()}


def choosing(lead):
    """A judge that finds the answer that starts with "n" better by `lead` steps, wherever it stands."""

    def judge(body):
        steps = lead(prompt_of(body)) * (1 if "A(n" in prompt_of(body) else -1)
        return json.dumps({"choice": ("B++", "B+", "A=B", "A+", "A++")[steps + 2]})

    return judge


def test_a_task_counts_once_in_each_of_its_groups(folder, fake):
    write_wildbench(folder, [wild_task("t", "Math", "Reasoning", "Data Analysis", history=["Hi", "Hello"])])
    fake.script = by_model(m=" {$checklist} done<|endoftext|>", judge='{"strengths": "Right.", "score": "8"}')
    run = one_run(*RUN)
    groups = {name: (found["score"], found["n"]) for name, found in run["breakdowns"]["group"].items()}
    assert groups == {"Math & Data Analysis": (60, 1), "Planning & Reasoning": (60, 1)}
    assert (run["metrics"]["wb_score"], run["metrics"]["task_macro"]) == (60, pytest.approx(60))
    _, asked, judged = fake.requests  # the first is the judge's opening question
    assert [message["content"] for message in asked["messages"]] == ["Hi", "Hello", "Do t."]
    assert judged["response_format"] == {"type": "json_object"}
    assert prompt_of(judged) == (
        "H(USER: Hi\n\nASSISTANT: Hello\n\n) Q(Do t.) "
        "C(- Is it right?\n- Is it clear?\n) O({$checklist} done)"
    )


def test_an_empty_answer_is_in_the_plain_score_but_in_no_group(folder, fake):
    write_wildbench(folder, [wild_task("a", "Editing"), wild_task("b", "Math"), wild_task("c", "Math")])
    grades = {"O(a)": 10, "O(b)": 7, "O()": 1}
    fake.script = by_model(
        m=lambda body: prompt_of(body)[3].replace("c", ""),
        judge=lambda body: json.dumps({"score": grades[prompt_of(body).split()[-1]]}),
    )
    run = one_run(*RUN)
    assert (run["score"], run["counts"]["empty"]) == (20, 1)
    assert run["metrics"]["task_macro"] == pytest.approx((100 * 0.5 + 40 * 1) / 1.5)
    judgments = one_run("import", "judgments", "wildbench", exported("judgments", run, "scores.json"))
    answers = one_run("import", "answers", "wildbench", exported("answers", run, "outputs.json"), *RUN[2:])
    assert judgments["metrics"] == answers["metrics"] == run["metrics"]


def test_the_length_margin(folder, fake):
    cases = {  # the model's length against the baseline's 1,000, the judge's steps, and the reward
        "over": (1501, 1, 0),
        "at": (1500, 1, 50),
        "strong": (1501, 2, 100),
        "loses_to_longer": (499, -1, 0),
        "loses_though_longer": (1501, -1, -50),
        "loses_badly": (499, -2, -100),
    }
    write_wildbench(folder, [wild_task(name, "Math") for name in cases], **{GPT4: lambda _: "o" * 1000})

    def case(prompt):
        return next(cases[name] for name in cases if f"Do {name}." in prompt)

    fake.script = by_model(
        m=lambda body: "n" * case(prompt_of(body))[0], judge=choosing(lambda text: case(text)[1])
    )
    items = items_of(one_run(*RUN, "--baseline", GPT4))
    assert [item["score"] for item in items] == [reward for _, _, reward in cases.values()]
    draws = random.Random(42)
    assert [item["detail"]["games"][0]["slot_a"] == "model" for item in items] == [
        draws.random() < 0.5 for _ in cases
    ]

    fake.reset()
    unlimited = items_of(one_run(*RUN, "--baseline", GPT4, "--set", "margin=-1"))
    assert ([item["score"] for item in unlimited], fake.requests) == ([50, 50, 100, -50, -50, -100], [])


def test_the_mix_of_three_baselines_and_the_pairs_that_are_not_judged(folder, fake):
    tasks = [wild_task(name, "Math") for name in ("one", "two", "long")]
    write_wildbench(folder, tasks, **{name: lambda _, name=name: f"by {name}" for name in BASELINES})
    leads = {GPT4: -1, HAIKU: 1, LLAMA: 2}
    judge = choosing(lambda prompt: next(leads[name] for name in leads if name in prompt))
    fake.script = by_model(
        m=lambda body: "n " * 1001 if "long" in prompt_of(body) else "new",
        judge=lambda body: "Hmm." if LLAMA in prompt_of(body) and "two" in prompt_of(body) else judge(body),
    )
    run = one_run(*RUN, "--set", "mode=pairwise")
    assert scores(run["breakdowns"]["baseline"]) == pytest.approx({GPT4: -100 / 3, HAIKU: 100 / 3, LLAMA: 50})
    assert (run["score"], run["metrics"]["task_macro"]) == pytest.approx((50 / 3, 100 / 3))
    assert len(sent_to(fake, "judge")) == 6 + 1
    assert any("over 1,000 words" in warning for warning in run["warnings"])
    again = one_run("import", "judgments", "wildbench", exported("judgments", run, "pairs.json"))
    assert again["metrics"] == pytest.approx(run["metrics"])


def pair(a, b):
    outputs = {a: "x", b: "y"}
    return {"session_id": "t", "model_A": a, "model_B": b, "winner": a, "extent": 2, "model_outputs": outputs}


def test_the_official_folders_and_file_name_say_who_was_tested():
    rows = [pair(f"openai/{GPT4}", f"anthropic/{HAIKU}")]
    run = one_run("import", "judgments", "wildbench", write(f"eval=j/ref={GPT4}/results.json", rows))
    assert (run["model"], run["score"], run["judges"]) == (f"anthropic/{HAIKU}", -100, ["j"])
    assert one_run("import", "judgments", "wildbench", write(f"{GPT4}.json", rows))["score"] == 100


def test_an_unknown_pair_needs_the_baselines_name():
    path = write("results.json", [pair("x", "y")])
    with pytest.raises(InputError, match="Name it with --baseline"):
        command("import", "judgments", "wildbench", path)
    assert one_run("import", "judgments", "wildbench", path, "--baseline", "x")["score"] == -100


def test_a_margin_must_be_a_number():
    with pytest.raises(InputError, match="number of characters"):
        command(*RUN, "--set", "margin=lots")
