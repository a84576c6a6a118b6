from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena_judges.rules import overlap


# The ROUGE-L values are those of rouge 1.0.1, with jieba 0.42.1 for Chinese.
@pytest.mark.parametrize(
    ("measure", "response", "reference", "expected"),
    [
        (overlap.f1, "The Eiffel Tower, in Paris!", "eiffel tower", 2 / 3),
        (overlap.f1, "", "the", 0),
        (overlap.f1_chinese, "在厦门大学。", "厦门大学", 2 / 3),
        (
            overlap.rouge_l,
            "the cat sat on the mat. it was warm",
            "the cat lay on a mat. the mat was warm",
            0.75,
        ),
        (overlap.rouge_l, "b a", "a b", 0.5),
        (overlap.rouge_l, "...", "a b", 0),
        (overlap.rouge_l_chinese, "今天北京的天气很好。", "北京今天天气不错。", 4 / 11),
        (overlap.number_share, "段落27，或段落2", "段落27", 0.5),
        (overlap.number_share, "Paragraph 127", "Paragraph 27", 0),
        (overlap.code_similarity, "```python\n# add\nreturn a + b\n```", "return a - b", 0.92),
        (
            overlap.recall,
            "KOMABU and 1,234,567; also 76543210",
            ["komabu", "1234567", "7654321", "koma"],
            0.5,
        ),
    ],
)
def test_measure(measure, response, reference, expected):
    assert measure(response, reference) == pytest.approx(expected)


def test_naming_several_classes_shares_the_credit():
    classes = ["City", "Other location", "location"]
    assert overlap.class_share("Other location", "Other location", classes) == 1
    assert overlap.class_share("City or Other location", "Other location", classes) == 0.5
    assert overlap.class_share("location", "Other location", classes) == 0


WORDS = st.lists(st.sampled_from("abcdefghijkl"), min_size=1, unique=True)


@given(WORDS, WORDS)
def test_rouge_l_finds_the_longest_common_subsequence(first, second):
    @cache
    def longest(i, j):
        if not i or not j:
            return 0
        return max(
            longest(i - 1, j), longest(i, j - 1), longest(i - 1, j - 1) + (first[i - 1] == second[j - 1])
        )

    expected = 2 * longest(len(first), len(second)) / (len(first) + len(second))
    assert overlap.rouge_l(" ".join(first), " ".join(second)) == pytest.approx(expected)
