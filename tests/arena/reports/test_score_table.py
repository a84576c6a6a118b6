from pathlib import Path

import pytest

from arena.errors import InputError
from arena.reports.correlation.score_table import read_score_table


def read(text):
    Path("scores.csv").write_text(text, encoding="utf-8")
    return {column.name: column for column in read_score_table(Path("scores.csv"))}


def test_blanks_text_columns_and_broken_headers():
    columns = read(',Model,"Elo\n(May)",Maker,Acc\n0,007,1200,Acme,-\n1,b,0,,51.5%\n2,c,,Other,n/a\n')
    values = {
        name: {model: score.value for model, score in one.scores.items()} for name, one in columns.items()
    }
    assert values == {"Elo (May)": {"007": 1200, "b": 0}, "Acc": {"b": 51.5}}
    assert "Maker" in columns["Elo (May)"].warnings[0]


def test_noise_columns_belong_to_their_scores():
    columns = read("model,rating,lower,upper,mine,other,mine_se\na,10,8,13,50,1,1\n")
    assert list(columns) == ["rating", "mine", "other"]
    intervals = [column.scores["a"].interval for column in columns.values()]
    assert intervals == [(8, 13), pytest.approx((48.04, 51.96), abs=0.001), None]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model,x\na,1\na,2\n", "row 3: 'a' is also in row 2"),
        ("model,x\na,1\nb,2\nc,3o\n", "row 4: '3o' under 'x' is not a number"),
        ("model,x\na,1\n,2\n", "row 3: the model has no name"),
        ("model,x\na,1e200\n", "too large"),
        ("model,x,x_low,x_high\na,1,2,3\n", "outside its interval"),
        ("model,x,x\na,1,2\n", "two columns"),
        ("model,maker\na,Acme\n", "no column of numbers"),
        ("x,y\n1,2\n3,4\n", "no model column"),
    ],
)
def test_mistakes_name_their_place(text, message):
    with pytest.raises(InputError, match=message):
        read(text)
