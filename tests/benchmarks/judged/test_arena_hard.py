import gzip
import json

import numpy as np
import pytest

from arena_benchmarks.errors import InputError
from arena_benchmarks.stats.length_control import style_controlled
from arena_judges.llm.arena_hard import read_label
from tests.support.fake_server import prompt_of
from tests.support.judged import by_model, command, exported, one_run, sent_to, write

UTILS = 'P = "Judge."\nJUDGE_SETTINGS = {"hard_prompt": {"system_prompt": P}, "creative_writing": {"system_prompt": "Art."}}\nexit()'  # noqa: E501
CONFIG = 'temperature: 0.0\nmax_tokens: 900\nprompt_template: "Q {QUESTION}\\nA {ANSWER_A}\\nB {ANSWER_B}."'


def answer(uid, text, model="m"):
    return {"uid": uid, "model": model, "messages": [{"role": "assistant", "content": {"answer": text}}]}


def judgment(uid, first, second):
    return {"uid": uid, "model": "m", "judge": "j", "games": [{"score": first}, {"score": second}]}


@pytest.fixture
def files(folder):
    categories = {"q0": "hard_prompt", "q1": "hard_prompt", "q2": "hard_prompt", "art": "creative_writing"}
    questions = [{"uid": uid, "category": kind, "prompt": f"Do {uid}"} for uid, kind in categories.items()]
    write(folder / "arena-hard/v2.0/question.jsonl", questions)
    write(folder / "arena-hard/v2.0/o3-mini-2025-01-31.jsonl", [answer(uid, "old") for uid in categories])
    write(folder / "arena-hard/judge_utils.py", UTILS)
    write(folder / "arena-hard/arena-hard-v2.0.yaml", CONFIG)


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("[[A>B]] no, [[b>>a]]", "B>>A"),
        ("[[A=B]] as in x[A>B]", "A=B"),
        ("[B<A] x[A]", "B<A"),
        ("[[A]]", None),
    ],
)
def test_the_last_label_is_the_verdict(text, label):
    assert read_label(text) == label


def test_both_games_count_a_strong_win_is_three_and_the_files_go_out_and_in(files, configure, fake):
    def judge(body):
        is_a = "A new" in prompt_of(body)
        strong = "[[A>>B]]" if is_a else "[[B>>A]]"
        return {"q0": strong, "q1": "[[A=B]]" if is_a else "[[A>B]]", "q2": strong * is_a}[
            prompt_of(body)[5:7]
        ]

    configure("m", "j")
    fake.script = by_model(m="new {ANSWER_B}", j=judge)
    run = one_run("run", "arena-hard", "--model", "m", "--judge", "j")
    assert (run["score"], run["n"], run["counts"]["ungraded"]) == (100 * 6.5 / 8, 2, 1)
    assert {body["messages"][0]["content"] for body in sent_to(fake, "j")} == {"Judge."}
    assert "Q Do q0\nA new {ANSWER_B}\nB old." in map(prompt_of, sent_to(fake, "j"))
    calls = len(fake.requests)
    judged = one_run("import", "judgments", "arena-hard", exported("judgments", run, "j.jsonl"))
    file = exported("answers", judged, "a.jsonl")
    answered = one_run("import", "answers", "arena-hard", file, "--model", "m", "--judge", "j")
    assert (judged["score"], answered["score"], len(fake.requests)) == (run["score"], run["score"], calls)


def test_each_category_of_a_judgment_file_is_a_run_against_its_own_baseline(files):
    file = write(
        "j.jsonl", [judgment("q0", "B>A", "A>B"), judgment("q1", None, "A>B"), judgment("art", "A>B", "A=B")]
    )
    runs = command("import", "judgments", "arena-hard", file)["runs"]
    assert [(run["score"], run["n"], *run["baselines"]) for run in runs] == [
        (100, 1, "o3-mini-2025-01-31"),
        (25, 1, "gemini-2.0-flash-001"),
    ]


def test_an_answer_to_another_question_is_refused(files, configure):
    configure("j")
    file = write("a.jsonl", [answer("q0", "x"), answer("art", "x"), answer("other", "x")])
    with pytest.raises(InputError, match=r"line 3.*no such question"):
        one_run("import", "answers", "arena-hard", file, "--model", "m", "--judge", "j")


def test_style_control_takes_out_what_length_won():
    generator = np.random.default_rng(0)
    gaps = generator.normal(0.3, 0.3, 2000)
    won = generator.binomial(2, 1 / (1 + np.exp(-4 * gaps)))
    rate, (low, high) = style_controlled(
        range(2000), [[wins, 2, gap, 0] for wins, gap in zip(won, gaps, strict=True)]
    )
    assert won.mean() / 2 > 0.7
    assert 0.45 < low < 0.5 < high < 0.55
    assert low < rate < high


def test_judgebenchs_real_replies_are_all_read_and_give_the_known_score(data_dir):
    with gzip.open(data_dir / "judgebench/recorded/o1-mini.jsonl.gz") as lines:
        rows = [
            {"uid": pair["pair_id"], "model": "m", "judge": "o1-mini"}
            | {"games": [{"judgment": game["judgment"]["response"]} for game in pair["judgments"]]}
            for pair in map(json.loads, lines)
        ]
    run = one_run("import", "judgments", "arena-hard", write("j.jsonl", rows))
    assert (run["score"], run["counts"]["scored"], run["official"]) == (
        pytest.approx(49.148, abs=5e-4),
        350,
        False,
    )


def test_the_official_files_of_the_older_version_are_told_by_their_ids(data_dir, configure, fake):
    older = one_run(
        "import", "judgments", "arena-hard", data_dir / "arena-hard/recorded/older-judgments.jsonl.gz"
    )
    assert (older["n"], older["baselines"]) == (14, ["gpt-4-0314"])
    configure("j")
    fake.script = lambda body: "[[A>B]]"
    file = data_dir / "arena-hard/recorded/gpt-4-0613.jsonl.gz"
    run = one_run("import", "answers", "arena-hard", file, "--model", "m", "--judge", "j", "--limit", "30")
    assert (run["score"], run["baselines"], run["metrics"]["inconsistent"]) == (50, ["gpt-4-0314"], 30)
    assert run["metrics"]["style_controlled_win_rate"] == pytest.approx(50)
    assert prompt_of(fake.requests[0]).startswith("<|User Prompt|>\n")
