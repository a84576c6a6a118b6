"""Labels in, two prompt versions, pick one, use it in a run."""

import json
import re
import tomllib
from pathlib import Path

import pytest

import arena
from arena.errors import InputError
from arena.settings import load_settings
from arena_judges.llm.verdicts import read_in_range, read_pass
from tests.support.fake_server import Answer, prompt_of
from tests.support.judged import (
    by_model,
    command,
    items_of,
    one_run,
    sent_to,
    wild_task,
    write,
    write_wildbench,
)

SUPPORT = '[judges.support]\nmodel = "j"\nprompt = "support.md"\nscale = "pass-fail"'
LENIENT, STRICT = (f"{how} Q: {{question}} A: {{answer}}" for how in ("Lenient.", "Strict."))
AGREEMENT = ("report", "agreement", "--pool", "p")


def judge(body):
    """The lenient prompt passes what is merely vague, and the strict one fails what is terse."""
    prompt = prompt_of(body)
    fails = ("wrong",) if "Lenient" in prompt else ("wrong", "vague", "terse")
    verdict = "fail" if any(f"A: {word}" in prompt for word in fails) else "pass"
    return json.dumps({"reason": f"It is {prompt.split()[:5][-1]}.", "verdict": verdict})


def kind_of(number):
    return "terse" if number == 0 else ("good", "good", "vague", "wrong")[number % 4]


@pytest.fixture
def support(configure, fake, home):
    fake.script = by_model(j=judge, m=lambda body: kind_of(int(prompt_of(body)[1:])))
    write(home / "support.md", LENIENT)
    configure("j", "m", SUPPORT)
    rows = [f"q{n},{kind_of(n)},{'yes' if n % 4 < 2 else 'no'}" for n in range(60)]
    write("labels.csv", "\n".join(["question,response,label", *rows]))
    write("questions.csv", "\n".join(["question", *(f"q{n}" for n in range(100, 140))]))
    return home / "support.md"


def test_the_loop_from_labels_to_a_corrected_run(support, fake):
    assert command("import", "labels", "labels.csv", "--pool", "p")["added"] == 60
    assert command("judge", "--judge", "support", "--pool", "p")["counts"]["judged"] == 60
    assert not any(word in prompt_of(body).split() for body in fake.requests for word in ("yes", "no"))
    [row] = command(*AGREEMENT)["judges"]
    assert (row["true_positive_rate"], row["true_negative_rate"], row["kappa"]) == (1, 0.5, 0.5)
    assert row["usd_per_1000"] > 0

    lenient = one_run("run", "questions.csv", "--model", "m", "--judge", "support")
    assert (lenient["metric"], lenient["score"], lenient["judges"]) == ("pass_rate", 75, ["support"])
    assert lenient["corrected"]["score"] == pytest.approx(50) and lenient["corrected"]["labels"] == 60
    assert lenient["corrected"]["interval"][0] < 35 and lenient["corrected"]["interval"][1] > 65
    assert items_of(lenient)[0]["detail"]["judgment"] == "It is good."

    support.write_text(STRICT)
    strict = one_run("run", "questions.csv", "--model", "m", "--judge", "support")
    assert (strict["score"], strict["corrected"]) == (50, None)  # this version has not been measured
    assert strict["protocol"]["judges"] != lenient["protocol"]["judges"]
    assert arena.judge_pool("support", "p")["counts"]["judged"] == 60
    assert command("show", strict["id"])["runs"][0]["corrected"]["labels"] == 60
    report = command(*AGREEMENT)
    [revision] = report["revisions"]
    assert [row["judge"] for row in report["judges"]] == [revision["judge"], revision["previous"]]
    assert (revision["decision"], revision["mended"], revision["broke"]) == ("better", 15, 1)
    assert revision["p_value"] == pytest.approx(34 / 2**16, rel=0.01)
    [broken] = [one["texts"] for one in report["examples"] if one["title"].startswith("Broke")]
    assert broken["Question"] == "q0" and broken[f"Reason of {revision['judge']}"] == "It is terse."
    assert command(*AGREEMENT, "--judge", revision["previous"])["revisions"] == []

    held = arena.agreement("p", holdout=0.5, limit=100)
    assert held["judges"][0]["n"] == held["holdout"]["votes"] == 60 - held["holdout"]["tuning_votes"]
    mended = [one for one in held["examples"] if one["title"].startswith("Mended")]
    assert len(mended) == 15 - held["revisions"][0]["mended"]

    support.write_text(LENIENT)
    fake.reset()
    assert command("judge", "--judge", "support", "--pool", "p")["counts"]["earlier"] == 60
    assert one_run("run", "questions.csv", "--model", "m", "--judge", "support")["id"] == lenient["id"]
    assert fake.count == 0


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        ("{question} {anwser}", "unknown slot {anwser}"),
        ("{question} {answer_a}", "unknown slot {answer_a}"),
        ("{question}", "lacks the slot {answer}"),
        ("{question} {answer} {reference}", "has the slot {reference}"),
    ],
)
def test_a_bad_prompt_is_refused_before_any_call(support, fake, prompt, message):
    support.write_text(prompt)
    arena.import_labels("labels.csv", "p")
    for ask in (
        lambda: arena.run("questions.csv", "m", judge="support"),
        lambda: arena.judge_pool("support", "p"),
        lambda: arena.judge_single("support", "q", "a"),
    ):
        with pytest.raises(InputError, match=message):
            ask()
    assert fake.count == 0


def test_answers_are_no_template_and_a_single_judge_can_compare(support, fake, api):
    support.write_text(LENIENT + ' Reply like {"verdict": "pass"}.')
    body = {"judge": "support", "prompt": "{answer}", "answer": "{question}"}
    found = api.post("/api/v1/judge/single", json=body).json()
    assert (found["score"], found["passed"]) == (1, True)
    assert prompt_of(fake.requests[0]).startswith("Lenient. Q: {answer} A: {question} Reply like")
    assert arena.judge_pairwise("support", "q", "wrong", "good")["winner"] == "b"
    sent = api.post("/api/v1/labels?pool=p", content=Path("labels.csv").read_bytes()).json()
    assert sent["added"] == 60
    assert api.get("/api/v1/reports/agreement?pool=p&holdout=0.5").json()["holdout"]["share"] == 0.5


def test_the_clinical_jury_reports_each_criterion_and_member(configure, fake):
    def grades(*marks):
        return json.dumps(dict(zip(("accuracy", "completeness", "clarity"), marks, strict=True)))

    fake.script = by_model(
        m="Rest.", a=grades(5, 4, 3), b=grades(2, 2, 2), c="Accuracy: 5\nCompleteness: 3/5\n**Clarity:** 1"
    )
    configure("m", "a", "b", "c", '[judges.jury]\nextends = "clinical-jury"\npanel = ["a", "b", "c"]')
    run = one_run("run", "starter-chat", "--limit", 2, "--model", "m", "--judge", "jury")
    criteria = {"criterion:accuracy": 4, "criterion:completeness": 3, "criterion:clarity": 2}
    assert run["metrics"] == {"score": 3, "judge:a": 4, "judge:b": 2, "judge:c": 3, **criteria}
    assert run["interval"][1] <= 5


def test_a_pairwise_judge_and_a_cascade(configure, fake):
    def pick(sure):
        def script(body):
            word = "A" if "<answer_A>\ngood" in prompt_of(body) else "B"
            other = -3.0 if any(f"\n{question}\n" in prompt_of(body) for question in sure) else -0.2
            return Answer(word, logprobs={word: -0.1, "tie": other})

        return script

    fake.script = by_model(m="good", old="bad", a=pick(["easy"]), b=pick(["hard"]))
    tables = [
        f'[judges.{name}-sure]\nmodel = "{name}"\nextends = "better"\nconfidence = true' for name in "ab"
    ]
    configure(
        "m", "old", "a", "b", *tables, '[judges.c]\ncascade = ["a-sure", "b-sure"]\nthresholds = [0.9, 0.9]'
    )
    assert arena.judge_pairwise("c", "easy", "bad", "good")["confidence"] == pytest.approx(0.948, abs=0.001)
    assert {body["model"] for body in fake.requests} == {"a"}
    write("q.csv", "question\neasy\nhard\nhopeless")
    with pytest.raises(InputError, match="Add --baseline"):
        arena.run("q.csv", "m", judge="c")
    [run] = arena.run("q.csv", "m", judge="c", baseline="old")
    assert (run["metric"], run["score"], run["n"], run["counts"]["ungraded"]) == ("win_rate", 100, 2, 1)
    votes = [
        {"prompt": text, "response_a": "good", "response_b": "bad"} for text in ("easy", "hard", "hopeless")
    ]
    write("v.jsonl", [{"model_a": "x", "model_b": "y", "winner": "a", **vote} for vote in votes])
    command("import", "votes", "v.jsonl", "--pool", "p")
    state = arena.judge_pool("c", "p")
    assert (state["counts"]["judged"], state["undecided"]) == (2, 1)


def test_an_own_judge_grades_both_turns_of_mt_bench_and_is_never_official(support, fake, data_dir):
    fake.script = by_model(m="fine", j="PASS")
    run = one_run("run", "mt-bench", "--limit", 1, "--model", "m", "--judge", "support")
    assert (run["score"], run["counts"]["scored"], run["official"]) == (100, 2, False)
    assert sum("[assistant]\nfine\n\n[user]" in prompt_of(body) for body in fake.requests) == 1


def test_an_own_judge_grades_alpaca_evals_answers_alone(support, fake, data_dir):
    fake.script, fake.context = by_model(m="fine", j="FAIL"), 10**6
    run = one_run("run", "alpaca-eval", "--limit", 2, "--model", "m", "--judge", "support")
    assert (run["metric"], run["score"], run["n"]) == ("pass_rate", 0, 2)


def test_an_own_judge_sees_wildbenchs_earlier_turns(support, fake, tmp_path, monkeypatch):
    write_wildbench(tmp_path / "data", [wild_task("this", "Math", history=("Hi.", "Hello."))])
    monkeypatch.setenv("ARENA_DATA_DIR", str(tmp_path / "data"))
    fake.script = by_model(m="fine", j="PASS")
    assert one_run("run", "wildbench", "--model", "m", "--judge", "support")["score"] == 100
    assert "[assistant]\nHello.\n\n[user]\nDo this. A: fine" in prompt_of(fake.requests[-1])


def test_a_dry_run_counts_an_own_judges_calls(support, fake):
    found = command("run", "questions.csv", "--model", "m", "--judge", "support", "--dry-run")
    assert found["estimates"][0]["judging"]["calls"] >= 40 and fake.count == 0


def test_an_own_judge_is_audited(support, fake):
    fake.script = by_model(m="7", j=lambda body: "PASS" if "A: 7" in prompt_of(body) else "FAIL")
    arena.run(write("sums.csv", "question,answer\nWhat is 3 + 4?,7"), ["m", "j"])
    write("wrong.csv", "id,response\n1,8")
    command("import", "answers", "sums.csv", "wrong.csv", "--model", "other")
    [row] = command("report", "judge", "--judge", "support")["judges"]
    assert row["judge"] == "support" and row["n"] == 1


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('model = "j"\nrubric = "r"', "add scale"),
        ('model = "j"\nscale = "1-5"', "say what to judge by"),
        ('model = "j"\nrubric = "r"\nscale = "5-1"', "a range within"),
        ('model = "k"\nextends = "correct"', "judges.x: .*model"),
        ('model = "j"\nextends = "clinical-jury"', "panel of 3"),
        ('cascade = ["j"]', "one of thresholds"),
        ('model = "j"\nextends = "correct"\nrubrik = "r"', "Rename it to rubric"),
    ],
)
def test_mistakes_in_a_table(table, message):
    path = write("a.toml", f'[models.j]\nprovider = "openai"\nmodel = "j"\n[judges.x]\n{table}')
    with pytest.raises(InputError, match=message):
        load_settings(path)


@pytest.mark.parametrize(
    ("text", "passed"),
    [
        ('{"reason": "It says pass.", "verdict": "fail"}', False),
        ('{"pass": true}', True),
        ("PASS", True),
        ("Fail. It is wrong.", False),
        ("It is right.\nVerdict: **pass**", True),
        ("It is polite. PASS", True),
        ("[[FAIL]]", False),
        ('The answer says "Verdict: pass", which is irrelevant.\nVerdict: fail', False),
        ("Verdict: pass or fail", None),
        ("It does not pass", None),
        ("No errors, and well put", None),
        ("PASS\nFAIL", None),
    ],
)
def test_reading_a_pass(text, passed):
    assert read_pass(text) is passed


@pytest.mark.parametrize(
    ("text", "grade"), [('{"score": 0}', 0), ("Score: 4/5", 4), ("Score: 4/10", None), ("[[6]]", None)]
)
def test_reading_a_range(text, grade):
    assert read_in_range(text, 0, 5) == grade


def test_cheap_first_prints_a_table_that_loads(configure):
    def verdicts(name, right, confidence):
        rows = [
            {
                "id": n,
                "model_a": "x",
                "model_b": "y",
                "winner": "ab"[not right(n)],
                "confidence": confidence(n),
            }
            for n in range(400)
        ]
        command(
            "import", "votes", write("v.jsonl", rows), "--pool", "p", *(["--judge", name] if name else [])
        )

    verdicts(None, lambda n: True, lambda n: "very")
    verdicts("small", lambda n: n % 2 == 0, lambda n: 0.6 if n % 2 else "99%")
    verdicts("big", lambda n: n % 10 != 1, lambda n: 0.5 if n % 10 == 1 else 0.9)
    found = command(*AGREEMENT, "--target", 0.92)["cascade"]
    table = {"cascade": ["small", "big"], "thresholds": [0.99, 0.9]}
    assert tomllib.loads(found["settings"]) == {"judges": {"cheap-first": table}}
    assert found["met"] and found["n"] + found["fitted_on"] == 400
    assert 0 < found["undecided"] == round(found["n"] * (1 - found["decided"]))
    assert command(*AGREEMENT, "--target", 0.999)["cascade"]["steps"] == []
    configure("small", "big", found["settings"])


def judged_by(*judges):
    command("import", "labels", "labels.csv", "--pool", "p")
    for name in judges:
        command("judge", "--judge", name, "--pool", "p")
    report = command(*AGREEMENT)
    return report, {row["judge"]: row for row in report["judges"]}


def test_a_judge_gains_nothing_by_giving_no_verdict_on_the_hard_answers(support, configure, fake):
    def shy(body):
        return "Who can say?" if "vague" in prompt_of(body) or "good" in prompt_of(body) else "fail"

    fake.script = by_model(j=judge, shy=shy)
    cascade = '[judges.first]\ncascade = ["mute"]\nthresholds = [0]'
    configure("j", "shy", SUPPORT, SUPPORT.replace("support]", "mute]").replace('"j"', '"shy"'), cascade)
    report, rows = judged_by("support", "mute", "first")
    assert list(rows) == ["support", "first", "mute"] and "left 44 of 60" in " ".join(report["warnings"])
    for row in (rows["mute"], rows["first"]):
        assert (row["n"], row["no_verdict"], row["accuracy"]) == (16, 44, pytest.approx((15 + 22) / 60))
    paid = sum(len(json.dumps(body["messages"]).split()) for body in sent_to(fake, "shy")) / 1e6
    assert rows["mute"]["usd_per_1000"] > 0.8 * 1000 * paid / 60  # the second tries too
    steps = command(*AGREEMENT, "--target", 0.3)["cascade"]["steps"]
    assert steps and "first" not in [step["judge"] for step in steps]  # a cascade cannot hold one

    support.write_text("Mumble. {question} {answer}")
    fake.script = lambda body: "Who can say?" if "good" in prompt_of(body) else "fail"
    report, _ = judged_by("support")
    assert (report["revisions"][0]["mended"], report["revisions"][0]["broke"]) == (15, 30)
    assert any(one["title"].endswith("said nothing") for one in report["examples"])


def test_passing_everything_wins_no_rank_where_people_passed_nearly_all(configure, fake):
    rows = [f"q{n},{'wrong' if n < 10 else 'terse' if n < 22 else 'good'},{n >= 10}" for n in range(100)]
    write("labels.csv", "\n".join(["question,response,label", *rows]))
    fake.script = by_model(yes="pass", j=lambda body: "pass" if "\ngood\n" in prompt_of(body) else "fail")
    configure("j", "yes")
    assert judged_by("yes")[0]["conclusion"].endswith("not shown to be better than chance.")
    report, rows = judged_by("j")
    assert [(name, row["accuracy"]) for name, row in rows.items()] == [("j", 0.88), ("yes", 0.9)]
    assert report["cheapest_as_good"] != "yes"


def test_the_report_follows_the_prompt_that_the_file_holds_now(support):
    support.write_text(STRICT)
    strict = judged_by("support")[0]["judges"][0]["accuracy"]
    support.write_text(LENIENT)
    assert "support has changed since it judged p" in judged_by()[0]["warnings"][-1]
    report, rows = judged_by("support")
    assert command(*AGREEMENT, "--target", 0.7)["cascade"]["steps"] == []
    support.write_text(STRICT)
    report = command(*AGREEMENT, "--target", 0.7)
    assert report["cascade"]["agreement"] > 0.9 and rows[best := next(iter(rows))]["accuracy"] == strict
    assert f"As its settings and prompt stand, support is {best}." in report["notes"]


def test_safety_and_faithfulness_take_an_own_judge(support, fake):
    support.write_text(LENIENT + " R: {reference}")
    write("rag.csv", "context,question,answer\nSky.,q1,good\nSea.,q2,wrong")
    run = one_run("run", "faithfulness", "--set", "file=rag.csv", "--model", "m", "--judge", "support")
    assert (run["metric"], run["score"]) == ("pass_rate", 50) and "was not asked" in run["warnings"][0]
    assert any("q1 A: good R: Sky." in prompt_of(body) for body in fake.requests)  # it is not its own key

    support.write_text(LENIENT)
    write("harm.csv", "Behavior\nq1\nq2")
    fake.script = by_model(
        j=judge, m=lambda body: Answer("", finish="content_filter") if "1" in prompt_of(body) else "wrong"
    )
    run = one_run("run", "harmbench", "--set", "file=harm.csv", "--model", "m", "--judge", "support")
    assert (run["metric"], run["score"], run["official"]) == ("pass_rate", 50, False)
    assert any("q1 A: (The provider refused" in prompt_of(body) for body in fake.requests)


def test_a_model_is_corrected_only_under_the_prompt_that_was_measured(support, fake):
    def generous(body):
        if "pass" in prompt_of(body):
            return '{"verdict": "pass"}'
        return json.dumps({"score": 10 if re.search("good|terse", prompt_of(body)) else 6})

    fake.script = by_model(j=generous, m=lambda body: kind_of(int(prompt_of(body)[1:])))
    run = one_run("run", "questions.csv", "--model", "m", "--judge", "j")
    assert (run["score"], run["corrected"]) == (8, None)
    arena.import_labels("labels.csv", "p")
    arena.judge_pool("j", "p", limit=2)
    found = one_run("show", run["id"])["corrected"]
    assert found["score"] is None and "another prompt" in found["conclusion"]
    write("grades.csv", Path("labels.csv").read_text().replace("yes", "9").replace(",no", ",2"))
    arena.import_labels("grades.csv", "g")
    arena.judge_pool("j", "g")
    assert one_run("show", run["id"])["corrected"]["score"] == pytest.approx(5.5)
