"""RULER: retrieval, tracing and aggregation at each length, and the longest length that a model handles."""

import random
from collections.abc import Callable, Sequence
from functools import partial

from arena_benchmarks.common.haystack import (
    Haystack,
    Puzzle,
    code_sentence,
    filler,
    made_up_words,
    secret_code,
)
from arena_benchmarks.common.tasked import TASKS_SETTING, chosen_tasks
from arena_benchmarks.records import Item, Result, Setting, Summary

THRESHOLD = 85.6  # the authors' bar: Llama 2 7B at 4,096 tokens
HOPS = 4


def _scatter(generator: random.Random, facts: Sequence[str], sentences: list[str]) -> str:
    """Hide the facts at random places, in their own order."""
    places = sorted(generator.randint(0, len(sentences)) for _ in facts)
    for place, fact in zip(reversed(places), reversed(facts), strict=True):
        sentences.insert(place, fact)
    return " ".join(sentences)


def _retrieval(generator: random.Random, size: int, keys: int = 1, values: int = 1, asked: int = 1) -> Puzzle:
    names = made_up_words(generator, keys)
    codes = [(name, secret_code(generator)) for name in names for _ in range(values)]
    answers = [code for name, code in codes if name in names[:asked]]
    generator.shuffle(codes)
    text = _scatter(generator, [code_sentence(*pair) for pair in codes], filler(generator, size))
    what, reply = (
        ("is the secret code", "code") if len(answers) == 1 else ("are all the secret codes", "codes")
    )
    return Puzzle(text, f"What {what} for {', '.join(names[:asked])}? Reply with the {reply} only.", answers)


def _among_keys(generator: random.Random, size: int) -> Puzzle:
    """The whole text is made of other keys' codes."""
    code = secret_code(generator)
    key, *others = made_up_words(generator, 1 + size)
    sentences = [code_sentence(other, secret_code(generator)) for other in others]
    text = _scatter(generator, [code_sentence(key, code)], sentences)
    return Puzzle(text, f"What is the secret code for {key}? Reply with the code only.", [code])


def _variables(generator: random.Random, size: int) -> Puzzle:
    value = str(generator.randrange(10_000, 100_000))
    names = [word.upper() for word in made_up_words(generator, HOPS + 1, syllables=3)]
    steps = [f"Set {name} = {source}." for name, source in zip(names, [value, *names], strict=False)]
    question = f"Which variables hold {value}, directly or through others? Reply with all their names only."
    return Puzzle(_scatter(generator, steps, filler(generator, size)), question, names)


def _common_words(generator: random.Random, size: int, is_short: bool = False) -> Puzzle:
    common, rare = (6, 1) if is_short else (30, 3)
    words = made_up_words(generator, 10 + size)
    listed = words[:10] * common + words[10:] * rare
    generator.shuffle(listed)
    text = " ".join(f"{number}. {word}" for number, word in enumerate(listed, 1))
    return Puzzle(
        text, "Which 10 words occur most often in the list? Reply with those words only.", words[:10]
    )


def _frequent_words(generator: random.Random, size: int) -> Puzzle:
    """Counts fall with the square of a word's rank, and the first rank is noise."""
    words = ["...", *made_up_words(generator, 200, syllables=3)]
    listed = [word for rank, word in enumerate(words, 1) for _ in range((50 + 4 * size) // rank**2)]
    generator.shuffle(listed)
    question = (
        "Leaving out the dots, which 3 words occur most often in the text? Reply with those words only."
    )
    return Puzzle(" ".join(listed), question, words[1:4])


TASKS: dict[str, Callable[[random.Random, int], Puzzle]] = {
    "single": _retrieval,
    "multi-key": partial(_retrieval, keys=4),
    "multi-key-dense": _among_keys,
    "multi-value": partial(_retrieval, values=4),
    "multi-query": partial(_retrieval, keys=4, asked=4),
    "variable-tracking": _variables,
    "common-words": _common_words,
    "frequent-words": _frequent_words,
}


class Ruler(Haystack):
    """Lengths and limits are as in `needle`. The tasks, each with the authors' nearest one:

    - `single` (`niah_single_1`): one key's code
    - `multi-key`, `multi-key-dense` (`niah_multikey_1`, `_2`): one code among 4 keys, or in a text made of
      others
    - `multi-value` (`niah_multivalue`): all 4 codes of one key
    - `multi-query` (`niah_multiquery`): the codes of 4 keys
    - `variable-tracking` (`vt`): the 5 variables in a chain of assignments
    - `common-words` (`cwe`): the 10 words that occur 30 times among others that occur 3 times (6 and 1 below
      4,096 tokens)
    - `frequent-words` (`fwe`): the 3 most frequent words, under a Zipf law with exponent 2

    An item scores the share of its answers that the reply holds, and as in the original, extra guesses cost
    nothing. `effective_length` is the longest length that, with every shorter one, scores the authors' bar of
    85.6, which is Llama 2 7B's at 4,096 tokens. The original has 13 tasks, with essays, UUIDs and prompts of
    its own, so our scores do not compare with its leaderboard and no run is official.
    """

    name = "ruler"
    version = "2"
    description = "Retrieval, variable tracking and aggregation, with the effective context length"
    licence = "generated, with no download; the method's own code is Apache-2.0"
    citation = "Hsieh et al. 2024, RULER: What's the Real Context Size of Your Long-Context Language Models?"
    settings = {
        "lengths": Setting("4096,8192,16384,32768", "context lengths, in tokens"),
        "tasks": TASKS_SETTING,
        "repeats": Setting("10", "different texts for each length and task"),
    }

    def load(self) -> list[Item]:
        return [
            self.item(f"{task}-{length}-{repeat}", length, _tags(length, task), task=task)
            for length in self.lengths
            for task in chosen_tasks(self.setting("tasks"), TASKS)
            for repeat in range(self.repeats)
        ]

    def puzzle(self, item: Item, generator: random.Random, size: int) -> Puzzle:
        if item.data["task"] == "common-words":
            return _common_words(generator, size, is_short=item.data["length"] < 4096)
        return TASKS[item.data["task"]](generator, size)

    def aggregate(self, results: Sequence[Result]) -> Summary:
        """The effective length is the longest that reaches the bar, with every shorter one."""
        summary = super().aggregate(results)
        if summary.headline.score is None:
            return summary
        effective = 0
        for length, found in summary.breakdowns["length"].items():
            if found.score is None or found.score < THRESHOLD:
                break
            effective = int(length)
        else:
            summary.warnings.append(f"Every length passed, so the effective length is at least {effective}.")
        summary.metrics["effective_length"] = effective
        return summary


def _tags(length: int, task: str) -> dict[str, str]:
    return {"length × task": f"{length} × {task}", "length": str(length), "task": task}
