import json
from pathlib import Path

import pandas as pd
import pytest

from arena.errors import InputError
from arena.votes.files.formats import VoteFile
from tests.support.votes import write_jsonl

VOTE = {"model_a": "x", "model_b": "y", "winner": "model_a"}


def read(rows):
    return list(VoteFile.at(write_jsonl("votes.jsonl", rows)))


def chat(*texts):
    return [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]


def test_fastchat_raw_log():
    def line(kind, shown):
        states = [
            {
                "model_name": name,
                "offset": 1,
                "conv_id": "c",
                "messages": [["U", "shot"], ["U", "Hi"], ["A", name]],
            }
            for name in ("x", "y")
        ]
        return {"tstamp": 1700000000.5, "type": kind, "models": shown, "states": states, "ip": "192.0.2.1"}

    lines = [{"tstamp": 1, "type": "chat", "model": "x"}, line("rightvote", ["", ""])]
    file = VoteFile.at(write_jsonl("log.json", [*lines, line("bothbad_vote", ["x", "y"])]))
    blind, named = file
    assert (blind.model_b, blind.winner, blind.excluded, blind.time) == ("y", "b", None, 1700000000.5)
    assert blind.conversation_b == chat("Hi", "y")
    assert (named.winner, named.excluded) == ("both_bad", "not_blind")
    assert "Skipped 1 log line" in file.warnings[0]


def test_fastchat_clean_battles():
    metadata = {"sum_assistant_a_tokens": 90, "header_count_a": {"h1": 1, "h2": 2}, "bold_count_a": {"**": 4}}
    tags = {
        "math_v0.1": {"math": True},
        "if_v0.1": {"if": False},
        "criteria_v0.1": dict.fromkeys("abcdef", True),
    }
    battle = VOTE | {"question_id": "q", "judge": "arena_user_7", "anony": True, "language": "German"}
    battle |= {
        "conv_metadata": metadata | {"sum_assistant_b_tokens": 5, "list_count_b": 6},
        "category_tag": tags,
    }
    battles = [
        battle,
        battle | {"anony": False},
        battle | {"dedup_tag": {"high_freq": True, "sampled": False}},
    ]
    Path("clean_battle.json").write_text(json.dumps(battles, indent=2))
    first, *others = VoteFile.at(Path("clean_battle.json"))
    assert (first.voter, first.judge, first.category, first.language) == (
        "arena_user_7",
        None,
        "hard|math",
        "German",
    )
    assert (first.style_a, first.style_b) == ([90, 3, 0, 4], [5, 0, 6, 0])
    assert [record.excluded for record in (first, *others)] == [None, "not_blind", "source_duplicate"]


def test_the_55k_csv():
    texts = {"prompt": '["One", "Two"]', "response_a": '["1", null]', "response_b": '["i", "**ii**"]'}
    marks = {"winner_model_a": 0, "winner_model_b": 1, "winner_tie": 0}
    pd.DataFrame([{"id": 30192, "model_a": "x", "model_b": "y", **texts, **marks}]).to_csv(
        "train.csv", index=False
    )
    (record,) = VoteFile.at(Path("train.csv"))
    assert (record.winner, record.conversation_a, record.style_b) == (
        "b",
        chat("One", "1", "Two", ""),
        [7, 0, 0, 1],
    )


def test_the_140k_parquet():
    parts = [[{"type": "text", "text": text}, {"type": "image", "text": None}] for text in ("Hi", "Hello")]
    row = VOTE | {"id": "u", "winner": "both_bad", "evaluation_session_id": "s", "is_code": True}
    row |= {
        "conversation_a": chat(*parts),
        "conversation_b": chat(*parts),
        "timestamp": pd.Timestamp("2025-01-01"),
    }
    pd.DataFrame([row]).to_parquet("train.parquet")
    (record,) = VoteFile.at(Path("train.parquet"))
    assert (record.winner, record.voter, record.category, record.time) == (
        "both_bad",
        "s",
        "coding",
        1735689600,
    )
    assert record.conversation_a == chat("Hi", "Hello")


def test_an_mt_bench_vote_on_turn_one_holds_only_that_turn():
    both = chat("Q1", "A1", "Q2", "A2")
    row = VOTE | {
        "question_id": 81,
        "judge": ["gpt-4", "pair-v2"],
        "conversation_a": both,
        "conversation_b": both,
    }
    first, second = read([row | {"turn": 1}, row | {"turn": 2}])
    assert (first.conversation_a, second.conversation_a, first.judge) == (both[:2], both, "gpt-4")


def test_counts_with_as_many_pairs_as_models():
    counts = {"models": ["x", "y", "z"], "X": [[0, 1], [0, 2], [1, 2]], "Y": [[3, 0, 1, 0]] * 3}
    assert [(record.winner, record.count) for record in read([counts])] == [("a", 3), ("tie", 1)] * 3


def test_names_and_ids_as_spreadsheets_leave_them():
    (record,) = read([VOTE | {"model_a": "Claude\xa0 2", "winner": "Claude 2", "question_id": 81.0}])
    assert (record.model_a, record.winner, record.question) == ("Claude 2", "a", "81")


def scores(rows):
    return [({"a": vote.model_a, "b": vote.model_b}.get(vote.winner), vote.count) for vote in read(rows)]


def test_winners_and_losers():
    rows = [
        {"winner": "y", "loser": "x"},
        {"Winner": "a", "Loser": "b"},
        {"winner": "b", "loser": "c", "tie": 1},
    ]
    assert scores(rows) == [("y", 1), ("a", 1), (None, 1)]


def test_a_weight_is_a_number_of_votes():
    rows = [VOTE | {"weight": weight} for weight in (9, "2.000", 0, None)]
    assert scores([*rows, VOTE | {"weight": 2, "count": 3}]) == [("x", 9), ("x", 2), ("x", 1), ("x", 6)]
    with pytest.raises(InputError, match=r"the weight 0\.5 is not a whole number"):
        read([VOTE | {"weight": 0.5}])


def test_the_verdicts_of_other_tools_judges():
    rows = [VOTE | {"winner": label} for label in ("[[A>>B]]", "B>A", "A=B")]
    pair = {"model_1": "x", "model_2": "y", "g1_winner": "model_2"}
    rows += [pair | {"g2_winner": second} for second in ("model_2", "model_1", "error")]
    assert [winner for winner, _ in scores(rows)] == ["x", "y", None, "y", None]


@pytest.mark.parametrize(
    ("dates", "expected"),
    [
        (["03/04/2024", "2024-01-02", "15/04/2024"], ["2024-04-03", "2024-01-02", "2024-04-15"]),
        (["4/15/24 9:30 AM", "3/4/24 9:30 AM"], ["2024-04-15", "2024-03-04"]),
        (["15.04.2024", "2024/03/04", "3.4.2024 10:00"], ["2024-04-15", "2024-03-04", "2024-04-03"]),
        (["03/04/2024", "05/05/2024"], "line 1: .* no other date in the file shows"),
        (["15/04/2024", "03/04/2024", "04/15/2024"], "line 2: .* use both"),
    ],
)
def test_other_rows_settle_the_order_of_day_and_month(dates, expected):
    rows = [VOTE | {"date": date} for date in dates]
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            read(rows)
    else:
        assert [str(pd.Timestamp(vote.time, unit="s").date()) for vote in read(rows)] == expected


def test_labels_as_people_write_them():
    labels = {"Model A": "a", " B ": "b", "y": "b", "TIE": "tie", "Tie (Both Bad)": "both_bad", "left": "a"}
    assert [record.winner for record in read(VOTE | {"winner": label} for label in labels)] == [
        *labels.values()
    ]


@pytest.mark.parametrize(
    "date",
    [
        1723593600,
        1723593600000,
        "1723593600,0",
        20240814,
        45518,
        "2024-08-14T02:00+02:00",
        "14.08.2024",
        "Aug 14, 2024",
    ],
)
def test_dates_as_people_write_them(date):
    assert read([VOTE | {"date": date}])[0].time == 1723593600


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (VOTE | {"winner": "model_c"}, "'model_c' is unknown"),
        (VOTE | {"winner": 1}, "'1' is unknown"),
        (VOTE | {"winner": None}, "winner is blank"),
        ({"model_a": "b", "model_b": "a", "winner": "a"}, "a side or a model"),
        (VOTE | {"date": "01/02/2024"}, "two ways"),
        ({"model_a": "x", "model_b": "y", "winner_model_a": 1, "winner_tie": 1}, "exactly one"),
        (VOTE | {"conversation_a": "Hello"}, "not valid JSON"),
        ({"type": "leftvote", "tstamp": 1, "models": ["", ""]}, "two `states`"),
        ({"models": ["x", "y"], "X": [[0, 2]], "Y": [[1, 1, 1, 1]]}, r"X\[0\]"),
        ({"question": "?"}, "no model_a column"),
    ],
)
def test_a_bad_row_is_named(row, message):
    with pytest.raises(InputError, match=f"votes.jsonl, line 2: .*{message}"):
        read([VOTE, row])
