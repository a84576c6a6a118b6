"""Starter: 48 generated questions with computed answers, for a first run with no download."""

import math
import random
from collections.abc import Sequence

from arena_benchmarks.own_questions import OwnQuestions
from arena_benchmarks.records import Item
from arena_judges.chat import Sampling

SEED = 48
PER_CATEGORY = 12


def arithmetic(draw: random.Random, level: int) -> tuple[str, int]:
    first, second, third = (draw.randint(2, 9 * 4**level) for _ in range(3))
    if level == 0:
        return f"What is {first} + {second}?", first + second
    return f"What is {first} * {second} - {third}?", first * second - third


def program_output(draw: random.Random, level: int) -> tuple[str, int]:
    start, factor, stop = draw.randint(1, 9), draw.randint(2, 3), 2 + 2 * level + draw.randint(0, 1)
    total = start
    for step in range(stop):
        total = total * factor + step
    program = f"x = {start}\nfor i in range({stop}):\n    x = x * {factor} + i\nprint(x)"
    return f"What does this Python program print?\n\n```python\n{program}\n```", total


def number_theory(draw: random.Random, level: int) -> tuple[str, int]:
    factor = draw.randint(2, 6 * (level + 1))
    first, second = (factor * multiple for multiple in draw.sample(range(2, 8 * (level + 1)), 2))
    if level == 0:
        return f"What is the greatest common divisor of {first} and {second}?", math.gcd(first, second)
    if level == 1:
        return f"What is the least common multiple of {first} and {second}?", math.lcm(first, second)
    return f"How many positive divisors does {first} have?", sum(first % d == 0 for d in range(1, first + 1))


def modular_powers(draw: random.Random, level: int) -> tuple[str, int]:
    base, modulus = draw.randint(2, 5 * 4**level), draw.randint(5, 10 * (level + 1))
    exponent = draw.randint(2, 3 * 3**level)
    return f"What is {base}^{exponent} mod {modulus}?", pow(base, exponent, modulus)


class Starter(OwnQuestions):
    """Twelve questions each of arithmetic, program output, number theory and modular powers, asked with 256
    tokens to answer.
    """

    name = "starter"
    version = "2"
    description = "48 generated questions with computed answers; needs no download"
    area = "reasoning"
    licence = "part of Arena"
    published = True
    # Small models answer in a sentence. The math rule reads a stated answer; the other two show the gap.
    rules = ("math", "tolerant", "strict")
    sampling = Sampling(max_tokens=256)

    def load(self) -> Sequence[Item]:
        draw = random.Random(SEED)
        items = []
        for generate in (arithmetic, program_output, number_theory, modular_powers):
            category = generate.__name__.replace("_", "-")
            questions: dict[str, int] = {}
            while len(questions) < PER_CATEGORY:
                question, answer = generate(draw, 3 * len(questions) // PER_CATEGORY)
                questions[question] = answer
            items += [
                Item(f"{category}-{number}", question, str(answer), tags={"category": category})
                for number, (question, answer) in enumerate(questions.items(), 1)
            ]
        return items
