import doctest

import pandas as pd
import pyarrow as pa
import pytest

from arena.errors import InputError
from arena.ratings.style import count_style
from arena.votes import rating
from arena.votes.files.columns import read_columns
from arena.votes.rating import rate
from tests.support.votes import simulate, write_jsonl


def test_every_kind_of_table_gives_the_same_board(home):
    arena = simulate(0, 600, 4, "voter", 30, 0.5, style=(0.3, 0, 0, 0))
    frame = pd.DataFrame(arena.columns)
    frame.to_parquet("votes.parquet")
    frame.to_csv("votes.csv.gz", index=False)
    irregular = frame.assign(note=pd.NA, timestamp=pd.Timestamp("2024-01-01"))
    fastchat = frame.rename(columns={"voter": "judge"}).assign(tstamp=1.7e9)
    assert read_columns(dict(fastchat)) and not read_columns(dict(irregular))
    tables = [
        arena.columns,
        frame,
        frame.astype({"model_a": "category"}),
        irregular,
        fastchat,
        pa.table(frame),
    ]
    tables += [write_jsonl("votes.jsonl", arena.rows()), "votes.parquet", "votes.csv.gz"]
    expected = rate(arena.rows(), style_control=True)["models"]
    for table in tables:
        for row, wanted in zip(rate(table, style_control=True)["models"], expected, strict=True):
            assert row["model"] == wanted["model"] and row["interval"] == pytest.approx(wanted["interval"])
    assert not list(home.iterdir())


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.DataFrame({"model_a": "x", "model_b": "y", "winner": ["tie", "maybe"]}), "row 2.*'maybe'"),
        (pd.DataFrame({"model_a": ["x", None], "model_b": "y", "winner": "tie"}), "row 2: model_a is blank"),
        ({"model_a": ["x"], "model_b": ["y", "z"], "winner": ["tie"]}, "as long as each other"),
        ({"model_a": ["x"], "model_b": ["y"]}, "no winner column"),
        ({"model_a": [], "model_b": [], "winner": []}, "holds no votes"),
        (7, "Give the votes as"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(table, message):
    with pytest.raises(InputError, match=message):
        rate(table)


def test_people_and_judges_in_one_table_are_not_pooled():
    vote = {"model_a": "x", "model_b": "y", "winner": "tie"}
    rows = [vote | {"judge": "expert_1"}, *[vote | {"judge": "gpt4_pair"}] * 2]
    assert (rate(rows)["votes"], rate(rows)["left_out"]) == (1, {"by_a_judge": 2})
    assert rate(pd.DataFrame(rows), judge="gpt4_pair")["votes"] == 2
    assert rate(rows[1:])["judge"] == "gpt4_pair"


def test_the_example_in_the_docstring_holds():
    assert doctest.testmod(rating) == (0, 2)


def test_style_counts_skip_code_and_the_user():
    answer = "# Title\n- one\n2. **two**\n#tag\n```\n# comment\n- **x**\n```\n__bold__"
    conversation = [{"role": "user", "content": "# **no**"}, {"role": "assistant", "content": answer}]
    assert count_style(conversation * 2) == [2 * len(answer), 2, 4, 4]
