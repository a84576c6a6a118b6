"""Twenty short prompts of our own, graded from 1 to 10. No download, and minutes on a CPU."""

from arena_benchmarks.open_questions import OpenQuestions
from arena_benchmarks.records import Item
from arena_judges.chat import Sampling

# Each prompt comes with a model-written reference where it has one right answer.
PROMPTS: dict[str, list[tuple[str, str | None]]] = {
    "writing": [
        ("Write a two-sentence note that thanks a neighbour for watering my plants for a week.", None),
        ("Write a four-line rhyming poem about a lighthouse in fog.", None),
        ("Suggest three names for a bakery that opens only at night. Give just the names.", None),
        ("Make this polite, in one sentence: 'Your report is late again. Send it now.'", None),
        ("Tell a story of exactly three sentences in which a lost key turns out to be good luck.", None),
    ],
    "explaining": [
        (
            "In two sentences, why does ice float on water?",
            "Freezing locks water molecules into an open lattice, so ice is less dense than liquid water.",
        ),
        (
            "Explain to a ten-year-old, in three sentences at most, why we have seasons.",
            "The Earth is tilted, so each half leans towards the Sun for part of the year.",
        ),
        (
            "In two sentences, how does the median differ from the mean?",
            "The mean is the sum divided by the count. The median is the middle value, and resists outliers.",
        ),
        (
            "Why do we see lightning before we hear thunder? Answer briefly.",
            "Light travels far faster than sound.",
        ),
        (
            "In two sentences, why do antibiotics not cure a cold?",
            "Colds are caused by viruses, and antibiotics act only on bacteria.",
        ),
    ],
    "reasoning": [
        ("A train leaves at 9:40 and the trip takes 95 minutes. When does it arrive? Be brief.", "At 11:15."),
        ("Mia is taller than Omar, and Omar is taller than Lena. Who is shortest, and why?", "Lena."),
        ("A coat costs 80 dollars and is reduced by 15%. What is the new price? Be brief.", "68 dollars."),
        (
            "All my cousins play chess. Priya plays chess. Must Priya be my cousin? Say why in one sentence.",
            "No. People who are not my cousins can play chess too.",
        ),
        (
            "One towel dries on the line in 2 hours. How long do three take, side by side? Be brief.",
            "2 hours, since they dry at the same time.",
        ),
    ],
    "practical": [
        (
            "Write a Python function that returns the largest number in a list. Give only the code.",
            "def largest(numbers):\n    return max(numbers)",
        ),
        (
            "Write one SQL query that counts the rows of the table orders whose status is 'open'.",
            "SELECT COUNT(*) FROM orders WHERE status = 'open';",
        ),
        (
            "Give only a JSON object with the keys name and age for this: 'Tomas turned 41 last week.'",
            '{"name": "Tomas", "age": 41}',
        ),
        ("Translate into French: 'The library closes at six.'", "La bibliothèque ferme à six heures."),
        ("My soup is too salty. Give two ways to save it, one line each.", None),
    ],
}


class StarterChat(OpenQuestions):
    """It shows the judged path in minutes on a CPU. Answers get 200 tokens, so give a reasoning model more
    with `--max-tokens`. The judge's output is constrained to a grade. The prompts and their references are
    model-written.
    """

    name = "starter-chat"
    version = "2"
    description = "20 short prompts of our own, graded 1-10 by a judge; no download"
    licence = "part of Arena"
    sampling = Sampling(max_tokens=200)
    explain = False  # the grade alone is a few constrained tokens, which even a tiny judge gets right in form

    def load(self) -> list[Item]:
        return [
            Item(f"{category}-{number}", prompt, reference, tags={"category": category})
            for category, prompts in PROMPTS.items()
            for number, (prompt, reference) in enumerate(prompts, 1)
        ]
