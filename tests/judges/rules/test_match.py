import csv
import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena_judges.rules.match import strict, tolerant


@pytest.mark.parametrize(
    ("response", "answer"),
    [
        ("２８８０", "2880"),
        ("Working:\n```text\n7\n```", "7"),
        ("`16`", "16"),
        ("```16```", "16"),
        ("**Paris**", "Paris"),
        ("__Paris__", "Paris"),
        ("**`2*3`**", "2*3"),
        ("35\nThat is the value.", "35"),
        ("臺灣", "台湾"),
        ("看着", "看著"),
        ("⼈", "人"),
        ("−3", "-3"),
        ("cafe\u0301\u200b", "café"),
        ("a\r\nb\r\nDone.", "a\nb"),
    ],
)
def test_format_is_tolerated_but_not_strictly(response, answer):
    assert tolerant(response, answer).correct
    assert not strict(response, answer).correct


@pytest.mark.parametrize(
    ("response", "answer"),
    [
        ("The answer is not 3", "3"),
        ("320", "32"),
        ("2²", "22"),
        ("1½", "11⁄2"),
        ("①②", "12"),
        ("-3", "3"),
        ("－3", "3"),
        ("2**3**2", "232"),
        ("__init__", "init"),
        ("```python\nprint(1)\n```", "python"),
        ("CO", "Co"),
        ("a\nx\nb", "a\nb"),
        ("", ""),
    ],
)
def test_meaning_is_never_tolerated(response, answer):
    assert not tolerant(response, answer).correct


@given(st.text("ab `*_~\n２灣"), st.text("ab `*_~\n２灣"))
def test_tolerant_accepts_whatever_strict_does(working, answer):
    response = f"{working}\n{answer}"
    assert tolerant(response, answer).correct >= strict(response, answer).correct == bool(answer.strip())


@pytest.mark.parametrize(("model", "expected"), [("a", [40, 46]), ("b", [47, 48])])
def test_the_cheaper_model_case(cases, model, expected):
    folder = cases / "cheaper-model"
    keys = {
        row["id"]: row["answer"]
        for row in csv.DictReader((folder / "questions.csv").read_text().splitlines())
    }
    rows = list(map(json.loads, (folder / f"answers-{model}.jsonl").read_text("utf-8").splitlines()))
    right = [
        sum(rule(row["response"], keys[row["id"]]).correct for row in rows) for rule in (strict, tolerant)
    ]
    assert right == expected


def test_the_chinese_tables_load_only_for_chinese():
    code = "import sys; from arena_judges.rules.match import fold; fold('é ２')"
    code += "; assert 'opencc' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
