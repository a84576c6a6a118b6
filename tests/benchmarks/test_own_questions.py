import asyncio

import pytest

from arena_benchmarks.own_questions import OwnQuestions
from arena_benchmarks.records import Attempt, Item, Options
from arena_judges.chat import Reply

ITEM = Item("1", "Capital of France?", "B", ("Rome", "Paris", "Oslo"))
LISTED = "A. Rome\nB. Paris\nC. Oslo\n\n"


@pytest.mark.parametrize(
    ("response", "correct"),
    [
        ("**B. Paris**\nIt lies on the Seine.", True),
        (LISTED + "**B. Paris**", True),
        (LISTED + "B\nIt lies on the Seine.", True),
        (LISTED + "A", False),
        (LISTED + "I cannot tell.", False),
    ],
)
def test_repeating_the_options_is_no_answer(response, correct):
    grade = asyncio.run(OwnQuestions().grade(Attempt(ITEM, [Reply(response)])))
    assert grade.by_rule["tolerant"].correct == correct


@pytest.mark.parametrize(
    ("question", "answer", "response", "correct"),
    [
        ("What is 92 * 113 - 46?", "10350", "92 * 113 - 46", False),
        ("What is 17 × 3?", "51", r"\boxed{17 \times 3}", False),
        ("What is 17 * 3?", "51", "17 * 3 = 51", True),
        ("Which is less, -3 or 2?", "-3", "-3", True),
        ("Which is more, 1/2 or 1/3?", "0.5", "1/2", True),
        ("What is 2^5 mod 7?", "4", "2^5 mod 7 = 32 mod 7 = 4", True),
        ("What is 2^5 mod 7?", "4", r"$2^5 \equiv 4 \pmod{7}$", True),
        ("What is 2^5 mod 7?", "4", "2^5 mod 7 = 3", False),
        ("What is 4 mod 7?", "4", "4 mod 7", False),
    ],
)
def test_the_math_rule_wants_a_sum_worked_out(question, answer, response, correct):
    attempt = Attempt(Item("1", question, answer), [Reply(response)])
    assert asyncio.run(OwnQuestions(Options(rule="math")).grade(attempt)).correct == correct
