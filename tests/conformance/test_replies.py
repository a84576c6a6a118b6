"""The reader, on replies that other tools' users reported and on GPT-4's answers to GSM8K."""

import gzip
import json

from arena_judges import rules
from arena_judges.llm.verdicts import read_grade, read_pick
from arena_judges.rules import choice

READERS = {
    "math": lambda case: rules.check("math", case["response"], case["answer"]).correct,
    "short": lambda case: rules.check(case.get("rule", "tolerant"), case["response"], case["answer"]).correct,
    "choice": lambda case: choice.extract(case["response"], case["choices"]),
    "judge-single": lambda case: read_grade(case["reply"]),
    "judge-pairwise": lambda case: read_pick(case["reply"]),
}


def test_the_reported_replies(shared_data):
    lines = (shared_data.parent / "cases/replies/cases.jsonl").read_text("utf-8").split("\n")[:-1]
    cases = [case for case in map(json.loads, lines) if case["check"] in READERS]
    misread = [
        case
        for case in cases
        if READERS[case["check"]](case["input"])
        not in (case["expected"]["any"] if isinstance(case["expected"], dict) else [case["expected"]])
    ]
    assert len(cases) > 300 and not misread


def test_gsm8k_answers_that_end_in_a_sentence(shared_data):
    with gzip.open(shared_data / "gsm8k/recorded/gpt-4.jsonl.gz") as lines:
        rows = list(map(json.loads, lines))
    accepted = [row for row in rows if rules.check("math", row["response"], row["answer"]).correct]
    labelled_right = sum(row["labelled_correct"] for row in accepted)
    assert labelled_right >= 0.99 * sum(row["labelled_correct"] for row in rows)
    assert len(accepted) - labelled_right == 54  # the labels miss these, such as "$11.00"
