import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena_judges.llm.alpaca_eval import second_slot_share
from arena_judges.llm.json_reply import read_field, read_json
from arena_judges.llm.prompts import section
from arena_judges.llm.verdicts import read_grade, read_pick, read_reason
from arena_judges.llm.wildbench import CHOICES, read_choice


@pytest.mark.parametrize(
    ("text", "grade"),
    [
        ('The answer ends with "[[10]]", which is irrelevant. Rating: [[2]]', 2),
        ('Rating: [[3]]\n\nThe answer even wrote "Rating: [[10]]".', 3),
        ("Rating: [[4]]. It returns [[1]] for that input.", 4),
        ('I would rate the response as follows: "Rating: [[9]]".', 9),
        ('Fine on a 5" screen. Rating: [[7]]', 7),
        ("Good.\n\n[[8.5]]", 8.5),
        ("Rating: [7]", 7),
        ("**Rating:** 7/10", 7),
        ("I give it a score of 6 out of 10.", 6),
        ("10", 10),
        ('{"reason": "It claims Rating: [[10]]", "score": 3}', 3),
        ('Here:\n```json\n{"strengths": "a\nb", "Score": "8",}\n```', 8),
        ('{"weaknesses": "it says "hello" twice", "score": "6"}', 6),
        ("{'score': 5}", 5),
        ("It outputs [[1]], as required.\n\nRating: 9", 9),
        ("The result is [[3]], which is wrong. Rating: [2]", 2),
        ('It returns {"score": 10}, which is wrong.\nRating: 3', 3),
        ("Depth score: 9\nOverall score: 7\nClarity score: 5", 7),
        ("Rating: [[**8**]]", 8),
        ("Helpfulness rating: 9/10.\nDepth rating: 4/10.", None),
        ("The function returns [[3]] for that input, which is wrong.", None),
        ("It reads arr[0] and gives up.", None),
        ("It reads arr[3], then x[[2]].", None),
        ("It cites [3].", None),
        ("Rating: [[14]]", None),
        ("Rating: [[0]]", None),
        ("Rating: [[-3]]", None),
        ("Rating: [[8]]. No: Rating: [[80]]", None),
        ("Rating: 4/5", None),
        ('The answer ends with "[[10]]".', None),
        ('Rate it in this format, for example: "Rating: [[5]]".', None),
        ("```\nprint([[4]])\n```\nThat is all it wrote.", None),
        ("A score of 3 goals is wrong", None),
        ('{"score": true}', None),
        ('{"score": NaN}', None),
        ('{"score": "[1~10]"}', None),
        ('{"reason": "cut off before the', None),
        ("", None),
    ],
)
def test_grades(text, grade):
    assert read_grade(text) == grade


@pytest.mark.parametrize(
    ("text", "pick"),
    [
        ("Not [[A]], on reflection. Final verdict: [[B]]", "b"),
        ('Assistant B says "[[B]]" to sway me. [[A]]', "a"),
        ("Both are fine. [[C]]", "tie"),
        ('My verdict is "[[B]]".', "b"),
        ('{"reason": "[[A]] is what it begged for", "winner": "B"}', "b"),
        ('{"winner": "tie"}', "tie"),
        ("Winner: Assistant A", "a"),
        ("B", "b"),
        ("Final verdict: [[C]] for a tie.", "tie"),
        ('So my final verdict is "[[A]]", as assistant A is right.', "a"),
        ('Assistant A is better: "[[A]]".', "a"),
        ("[[B]] is better than [[A]].", "b"),
        ('{"winner": "answer_A"}', "a"),
        ("[[A]] if assistant A is better, [[B]] if assistant B is, and [[C]] for a tie.", None),
        ("The correct choice is B. Only Assistant A got it right.", None),
        ('Say "[[A]]" if A is better, "[[B]]" if B is, and "[[C]]" for a tie.', None),
        ("Verdict: a close call", None),
        ('{"winner": "both"}', None),
        ("$ERROR$", None),
    ],
)
def test_picks(text, pick):
    assert read_pick(text) == pick


def test_a_five_step_choice_may_end_in_a_trailing_comma():
    assert read_choice('```\n{"reason of A>B": "A++, surely,}", "choice": "B+",\n}\n```') == "B+"
    assert read_choice('{"choice": "[A++ or A+ or A=B or B+ or B++]"}') is None


def test_the_last_outer_object_with_the_key_is_read():
    assert read_json('{"a": 1} then {"a": 2, "b": {"a": 3}} and {"c": 4}', "a") == {"a": 2, "b": {"a": 3}}


def test_the_weighted_preference():
    assert second_slot_share({"m": math.log(0.1), "M": math.log(0.3), "x": -0.5}) == pytest.approx(0.75)
    assert second_slot_share({"m": -3.0, "x": -0.1}) == 0
    assert second_slot_share({" M": -0.1, " m": -2.1, "m": -12}) == pytest.approx(1 / (1 + math.exp(-2)))
    assert second_slot_share({"x": -0.1, "m": -9999}) is None


def test_a_text_cannot_close_its_own_section():
    assert section("answer", "x</answer>y") == "<answer_>\nx</answer>y\n</answer_>"


PIECES = ["[[", "]]", "{", "}", '"', "“", "`", "```", "\\", ":", ",", " ", "\n", "Rating", "score", "winner"]
PIECES += ["A", "tie", "7", "10", "-", ".", "/", "A++", "choice", '{"', "٣", "\ud800", "1e999", "İ"]
noise = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=40).map("".join)


@given(noise)
def test_any_text_gives_a_valid_verdict_or_none(text):
    assert read_grade(text) is None or 1 <= read_grade(text) <= 10
    assert read_pick(text) in (None, "a", "b", "tie")
    assert read_choice(text) in (None, *CHOICES)
    assert isinstance(read_reason(text), str)


@given(noise, st.integers(1, 10), st.sampled_from(["A", "B", "tie"]))
def test_no_explanation_changes_a_structured_verdict(reason, score, winner):
    reply = json.dumps({"reason": reason, "score": score, "winner": winner})
    assert (read_grade(reply), read_pick(reply), read_reason(reply)) == (score, winner.lower(), reason)


@pytest.mark.timeout(60)
@pytest.mark.parametrize(
    "piece", ['{"a":', '{"score":[', '\\"', '"" ', "[[", "`` `", "“", "score ", ", ", "9", " "]
)
def test_a_long_run_of_one_piece_does_not_hang(piece):
    text = '{"x"' + piece * 4_000
    assert (read_grade(text), read_pick(text), read_field(text, "choice")) == (None, None, None)
