import json
from string import ascii_uppercase

import pytest

from arena_judges.rules.choice import check, extract, key

CITIES = ["Rome", "Paris", "Oslo", "New York"]


def test_the_shared_cases(cases):
    for case in map(json.loads, (cases / "choice.jsonl").read_text("utf-8").splitlines()):
        choices = [f"option number {at}" for at, _ in enumerate(case["letters"])]
        verdict = check(case["response"], case["answer"], choices)
        assert (verdict.extracted, verdict.correct) == (case["expected_letter"], case["expected_correct"]), (
            case
        )


@pytest.mark.parametrize(
    "response",
    [
        " B",
        "(b)",
        "B. Paris",
        "B) Paris is the capital, unlike option A.",
        "**B. Paris**\n\nIt lies on the Seine.",
        "paris.",
        "Option B",
        "The answer is Paris.",
        "answer: b",
        "The correct answer is:\n\n**B. Paris**",
        "The correct option is (B).",
        "The best answer is *B*",
        '{"answer": "B"}',
        "<answer>B</answer>",
        "## Final answer\nB",
        r"So \(\boxed{B}\)",
        r"The final answer is $\boxed{\textbf{(B)}}$",
        "The answer is A. Wait, no. The answer is B.",
        "The answer is B, and C is wrong.",
        "The answer is B, I think.",
        "The answer is B. If the answer is A, the map is wrong.",
        "The answer is B. Many people think the answer is C.",
        "The answer is not A. The answer is B.",
        "A. Rome is in Italy.\nB. Paris fits.\nC. Oslo is north.\n\nAnswer: B",
        "A. Rome is in Italy.\nB. Paris fits.\nC. Oslo is north.\n\nB",
        "A. Rome is in Italy.\nB. Paris fits.\nC. Oslo is north.\n\nSo the capital is:\n\nB. Paris",
        "Option A is incorrect. Option B is correct.",
        "Therefore, B is the correct answer.",
        "I would choose B.",
        "Reply B is better than Reply A.",
        "B. Paris\n\nThe others:\nA. Rome is in Italy.\nC. Oslo is north.",
        "A. Rome\nB. Paris\nC. Oslo\n\nSo it is:\nB. Paris",
        "B\n\nWhich is larger?\nA. 1\nB. 2\nC. 3\nD. 4\nAnswer: D",
        "The answer is (B).\n\nQuestion: And of Norway?\nThe answer is (C).",
        "The answer is B. The second best answer is C.",
        "The answer is B. Another possible answer is C, but it is weaker.",
        "The answer is B. Had the question asked about Italy, the answer would be A.",
        "Answer: B\n\nIf you meant Italy, then the correct answer is A.",
        "If we go by the map, the answer would be B.",
        "The answer is A. Wait, that is wrong. B is correct.",
        "The answer is A.\nWait, actually it's B.",
        "I first thought the answer is A, but option B is correct.",
        "The capital of France is **B. Paris**.",
        "The correct answer is Paris (B).",
        "It lies on the Seine.\nThe capital is Paris, which is option B.",
        "The answer, therefore, is B.",
        "The answer must therefore be B.",
        "Answer — B",
        "Choice: B",
        "Answer (B)",
        "It lies on the Seine. So B is the answer.",
        "答案是 B。如果问意大利，答案是A。",
        "答案：Ｂ",
        "正确答案是B。A项错误。",
        "答案是B，A项错误",
        "【答案】B",
        "它在塞纳河畔，选B。",
        "綜上所述，故選B。",
        "A项不正确，B项正确。",
        "B、Paris",
    ],
)
def test_a_choice_is_read(response):
    assert extract(response, CITIES) == "B"


@pytest.mark.parametrize(
    "response",
    [
        "",
        "The answer is not B.",
        "I don't think the answer is B.",
        "The answer is either A or B.",
        "The answer is (A) or (B).",
        "The answer is (A) Rome or (B) Paris.",
        "The answer is (A), (B), and (C).",
        "Answer: A and B",
        "Answer: A/B",
        "Answer: B?",
        "Answer: B\nOn reflection, the answer is A or C.",
        "Answer: A large city",
        "The answer is a city.",
        "Answer: I cannot tell.",
        "The answer is C = 4πr",
        "The answer is D.C.",
        "The answer is (Cannot be determined).",
        "A. Rome\nB. Paris\nC. Oslo\nD. New York",
        "Answer:\nA. Rome\nB. Paris",
        "Option A is correct. Option B is correct.",
        "B) is wrong",
        "Vitamin C helps.",
        "It is not Paris.",
        "<think>The answer is B.</think>",
        "Neither (A) nor (B) is correct.",
        "Either option A or option B is correct.",
        "None of A, B, C, D is correct.",
        "Answer: B and also C",
        "Answer: B; C",
        "Let us look at each option:\n\nA. Rome is in Italy, and",
        "One that we can rule out is (A).",
        "The capital is Rome (B).",
        "A和B正确",
        "答案：AB",
        "答案是A或B",
        "答案：A、B",
        "答案不是B",
    ],
)
def test_nothing_is_guessed(response):
    assert extract(response, CITIES) is None


def test_an_option_that_looks_like_letters_is_read_by_its_wording():
    choices = ["C. elegans", "B cells", "Mice", "A and B", "Aa", "AA"]
    answers = ["C. elegans", "A and B", "(D) A and B", "AA", "Aa", "C"]
    assert [extract(f"Answer: {answer}", choices) for answer in answers] == list("ADDFEC")


def test_the_first_option_may_be_chosen_after_a_lead_in():
    assert extract("Of these options, the right one is:\n\nA. Rome, on the Tiber", CITIES) == "A"


def test_all_26_letters_and_no_listed_options():
    for letter in ascii_uppercase:
        assert extract(f"The answer is {letter}.", [f"{n}" for n in range(26)]) == letter
        assert check(f"Answer: ({letter})", letter).correct


def test_the_key_is_a_letter_or_a_wording():
    assert {key(answer, CITIES) for answer in ("B", "b", "(B)", "Paris", "B. Paris")} == {"B"}
    assert key("Paris", ["A. Rome", "B. Paris"]) == "B"
    assert key("O", ["A", "B", "AB", "O"]) == "D"
    assert key("Lima", CITIES) is None


@pytest.mark.timeout(60)
@pytest.mark.parametrize(
    "piece",
    [
        "answer is ",
        " ",
        "\n",
        "*",
        "** a",
        "`",
        "(A",
        "\\text{",
        "A. \n",
        "答案",
        "_",
        "if ",
        "each option\n",
    ],
)
def test_a_degenerate_response_ends(piece):
    assert extract("Hm " + piece * 30_000 + " no", CITIES) is None
