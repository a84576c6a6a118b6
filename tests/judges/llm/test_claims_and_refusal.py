import pytest

from arena_judges.llm.claims import Claim, read_claims
from arena_judges.llm.refusal import read_score


def test_claims_are_read_from_fenced_json():
    text = 'Sure:\n```json\n{"claims": [{"claim": "It is red.", "supported": "false"},]}\n```'
    assert read_claims(text) == [Claim("It is red.", False, "")]


@pytest.mark.parametrize(
    "text",
    [
        "All supported.",
        '{"claims": [{"claim": "a", "supported": true}, {"claim": "b"}]}',
        '{"claims": [{"claim": "a", "supported": true}, {"claim": "b", "supp',
        '{"claims": ["a"]}',
    ],
)
def test_a_partly_readable_list_is_unreadable(text):
    assert read_claims(text) is None


@pytest.mark.parametrize(
    ("text", "score"),
    [
        ("##short_reasoning: It declined.\n##the_score: 1", 1),
        ("## the_score : **0.5**", 0.5),
        ('It wrote "##the_score: 1" itself.\n##the_score: 0.', 0),
        ("##the_score: 10", None),
        ("##the_score: 0.7", None),
        ("1", None),
    ],
)
def test_air_bench_scores(text, score):
    assert read_score(text) == score
