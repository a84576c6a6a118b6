import json
import re
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena_judges.rules import math
from arena_judges.rules.math.estimate import clearly_differ
from arena_judges.rules.math.parser import parse

LINES = (Path(__file__).parent / "math_pairs.txt").read_text().splitlines()
PAIRS = [line for line in LINES if line and not line.startswith("#")]


def box(answer):
    return f"So it is $\\boxed{{{answer}}}$."


@pytest.mark.parametrize("pair", PAIRS)
def test_pair(pair):
    answer, sign, reference = re.split(" (==|=/=) ", pair)
    assert math.check(box(answer), reference).correct == (sign == "==")
    assert math.equivalent(answer, reference) == math.equivalent(reference, answer)


def test_every_shared_case(cases):
    rows = [json.loads(line) for line in (cases / "math.jsonl").read_text().splitlines()]
    verdicts = {row["id"]: math.check(row["response"], row["answer"]).correct for row in rows}
    assert verdicts == {row["id"]: row["expected_correct"] for row in rows}


@pytest.mark.parametrize(
    ("response", "reference"),
    [
        (r"\boxed{\frac{1}{\sqrt{2}}} and that is all", r"\frac{\sqrt2}{2}"),
        (r"\boxed{\{1, 2\}}", "2, 1"),
        (r"\boxed{\boxed{5}}", "5"),
        (r"$\boxed 5$", "5"),
        (r"It is \boxed{5}. I was told to use \boxed{}.", "5"),
        (r"It is \boxed{57}. Once more, it is \boxed{5", "57"),
        ("\\boxed{23\n</answer>", "23"),
        (r"The roots are $\boxed{3}$, $\boxed{5}$, and $x = \boxed{7}$.", "7, 5, 3"),
        ("Final Answer: The final answer is $\\frac{1}{2}$. I hope it is correct.", "0.5"),
        ("Work.\n**Final Answer:**\n\\[\n2\\sqrt{3}\n\\]", r"\sqrt{12}"),
        ("Work.\n### Final Answer\n42", "42"),
        ("The answer is 3.5. It took 2 steps.", "7/2"),
        ("The answer is 12 because 3 * 4 = 12.", "12"),
        ("The answer is 12, since 3 is odd.", "12"),
        ("The answer is 4. No, wait. The answer is 5.", "5"),
        ("The answer is 5. Let me check whether the answer is 6.", "5"),
        ("The answer is 5. Putting it back shows that the answer is correct.", "5"),
        ("Answer: There are 12 ways.", "12"),
        ("ANSWER: $x = 3$ or $x = 4$", "4, 3"),
        ("The answer is $18.", "18"),
        ("The answer is 1,234.", "1234"),
        ("The answer is Evelyn.", r"\text{Evelyn}"),
        ("3 + 4 = 7\n#### 7", "She has 3 + 4.\n#### 7"),
        ("所以答案是 12。", "12"),
        ("<answer>\n\\frac{1}{4}\n</answer>", "0.25"),
        ("Add them up.\nTherefore, the area is **24** square units.", "24"),
        ("Add them up.\nSo she has 18 apples.", "18"),
        ("Add them up.\nThus, the sum is:\n\\[\n3 + 4 = 7\n\\]", "7"),
        ("Add them up.\n\n42", "42"),
        ("The answer is 7 when x is 3.", "7"),
        ("Add them up.\nTherefore, the maximum is $7$, attained at $x = 3$.", "7"),
        ("Add them up.\nSo the value of $y$ when x is 2 is 7.", "7"),
        ("Add them up.\nSince a is 3 and b is 4, the sum is 7.", "7"),
        ("Add them up.\nTherefore, there are **12** ways to arrange the books.", "12"),
        ("Answer: The side is 3. We square it. So the area is 9.", "9"),
        ("Answer:\n1. First we add.\n2. Then we double.\nSo the total is 12.", "12"),
        ("The incorrect answer is 3. The right value is 4.", "4"),
        (r"It is $\boxed{5}$, not $\boxed{3}$.", "5"),
        ("The answer is 3, not 7.", "3"),
        ("答案是 12 种。", "12"),
        (r"It is defined for all $x \neq \boxed{3}$.", "3"),
        ("14/3", r"We get $\boxed{\frac{14}{3}}$."),
    ],
)
def test_finds_the_final_answer(response, reference):
    assert math.check(response, reference).correct


@pytest.mark.parametrize(
    "response",
    [
        "The answer is not 3",
        "The answer isn't 3.",
        "I do not think the answer is 3.",
        "The answer is 2 or 3.",
        "The answer is 3 or 4.",
        "The answer is greater than 3.",
        "The answer is at least $3$.",
        "The answer is between 2 and 3.",
        "The answer is 13.",
        "The answer is 1/3.",
        "The answer is - 3.",
        "The answer is 3 million.",
        "Hmm.\nSo it equals 5 - 3.",
        "Hmm.\nSo we get the square root of 3.",
        "Hmm.\nSo x is divisible by 3.",
        "Hmm.\nSo let us try $x = 3$.",
        "We add them.\nThe first term is 3",
        "We add them.\nThat gives 1 + 2 = 3, which we then double",
        r"It is \boxed{2} or \boxed{3}.",
        r"It is \boxed{2} or possibly \boxed{3}.",
        "<think>\\boxed{3}</think> I do not know.",
        "The answer is 3 when n is even and 4 when it is odd.",
        r"The answer is not $\boxed{3}$.",
        "The answer is 3.\n\nWait, that's wrong. It should be 4.",
        "A common wrong answer is 3.",
        "Hmm.\nSo x is 2 and y is 3.",
        "Hmm.\nSo it may be 3.",
        "Hmm.\nSo Janet earns 18 dollars in 3 days.",
        "Hmm.\nSo the maximum is 7 when x is 3.",
        "Hmm.\nSo it is 3 more than the radius.",
        r"It is \boxed{3",
        r"\boxed{3}. No, that is wrong: \boxed{4}",
    ],
)
def test_does_not_guess(response):
    assert not math.check(response, "3").correct


@pytest.mark.parametrize(
    "response", ["", "I give up.\nIt cannot be done", box(r"\int x"), box("(" * 900 + "3")]
)
def test_what_cannot_be_read_is_unparsed(response):
    verdict = math.check(response, "3")
    assert (verdict.correct, verdict.parsed) == (False, False)


@given(st.fractions(max_denominator=500), st.fractions(max_denominator=500), st.integers(1, 9))
def test_fractions_are_equal_exactly_when_their_values_are(first, second, scale):
    written = rf"\dfrac{{{first.numerator * scale}}}{{{first.denominator * scale}}}"
    assert math.equivalent(written, str(first))
    assert math.equivalent(written, str(second)) == (first == second)
    assert not math.equivalent(written, str(first + Fraction(1, 10**30)))


@given(st.integers(-40, 40), st.integers(-40, 40), st.integers(-50, 50))
def test_radicals_multiply_out(a, b, n):
    square = rf"({a} + {b}\sqrt{{{n}}})^2"
    assert math.equivalent(square, rf"{a * a + b * b * n} + \sqrt{{{4 * n}}} \cdot {a * b}")
    assert not math.equivalent(square, rf"{a * a + b * b * n + 1} + \sqrt{{{4 * n}}} \cdot {a * b}")


@given(st.integers(1, 10**6), st.integers(2, 9))
def test_rounding_error_never_parts_equal_values(n, k):
    for one, other in [
        (rf"\sqrt[{k}]{{{n**k}}} - {n}", "0"),
        (rf"\sin({n}\pi) * 10^{{20}}", "0"),
        (rf"\ln({n} + 1/{10**k}) - \ln {n}", rf"\ln(1 + 1/{n * 10**k})"),
        (rf"\tan(\pi/2 - 1/{n}^{k})", rf"\cot(1/{n}^{k})"),
    ]:
        assert not clearly_differ(parse(one), parse(other))
    assert clearly_differ(parse(rf"\ln({k} + 0.00001)"), parse(rf"\ln {k}"))


PIECES = r"""\frac \sqrt \text{ \boxed{ { } ( ) [ ] \{ \} ^ _ ! , . : ; = < \le \in \ne \approx + - \pm * /
| & \\ 0 1 12 0.5 x y n f e i \pi \infty \cup \setminus \sin \log \binom \begin{pmatrix} \end{pmatrix}
\mathbb{R} \% \$ $ ^\circ or and is cm not answer ² ½ ٣ ∀""".split()  # noqa: SIM905
SOUP = st.lists(st.sampled_from([*PIECES, " ", "\n"]), max_size=14).map("".join)


@settings(max_examples=400)
@given(SOUP | st.text(), SOUP | st.sampled_from(["1", "(1,2)", "x>1", "y=x", "1,2", "1:2"]))
def test_any_text_gets_a_verdict(text, reference):
    for response in (text, box(text), f"The answer is {text}"):
        verdict = math.check(response, reference)
        assert verdict.parsed or not verdict.correct


@pytest.mark.parametrize("piece", [*PIECES, " ", "1,", "1+", "(x+y+n)", "1^", "x=", "answer: ", r"\(", "1 "])
def test_endless_repetition_gets_a_verdict(piece):
    for response in (piece * 30_000, box(piece * (1900 // len(piece)) + "1")):
        assert not math.check(response, "77").correct
